// Acts that the server has not yet answered for, in the order in which they were made.
// They are sent until it does, and they outlive a reload. Sending one twice stores it once.

class ReviewOutbox {
  static MOST_AT_ONCE = 20;

  constructor({ sync, sitting, person, csrf }) {
    Object.assign(this, { address: sync, csrf, name: `review ${person} ${sync}` });
    const kept = JSON.parse(sessionStorage.getItem(this.name));
    this.acts = kept?.acts ?? [];
    this.sitting = kept?.sitting ?? sitting;
    this.prefix = sitting;
    this.made = 0;
  }

  add(act) {
    this.acts.push({ ...act, token: `${this.prefix}-${++this.made}` });
    this.keep();
  }

  keep() {
    if (!this.acts.length) sessionStorage.removeItem(this.name);
    else sessionStorage.setItem(this.name, JSON.stringify({ sitting: this.sitting, acts: this.acts }));
  }

  // Resolves to the server's reply with each answer's `act` beside it, or throws what to tell people.
  async exchange(asked, options = {}) {
    const acts = this.acts.slice(0, ReviewOutbox.MOST_AT_ONCE);
    const reply = await this.post({ ...asked, sitting: this.sitting, acts }, options);
    this.acts = this.acts.filter((act) => !acts.includes(act));
    this.keep();
    reply.answers.forEach((answer, place) => { answer.act = acts[place]; });
    return reply;
  }

  async post(body, options) {
    const response = await fetch(this.address, {
      method: "POST",
      headers: { "Content-Type": "application/json", "X-CSRFToken": this.csrf },
      body: JSON.stringify(body, (_, value) => value?.toWellFormed?.() ?? value),
      redirect: "manual",
      signal: AbortSignal.timeout(30_000),
      ...options,
    }).catch(() => { throw new Error("The server did not answer. Trying again…"); });
    if (response.type === "opaqueredirect" || response.status === 403) {
      throw new Error("You are no longer signed in as a reviewer. Reload this page to sign in and carry on.");
    }
    if (!response.ok) throw new Error(`The server answered ${response.status}. Trying again…`);
    return response.json();
  }
}
