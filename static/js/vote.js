// The voting page. It holds the next few pairs, so one is shown at once while the vote is stored.

(() => {
  const ballots = document.getElementById("ballots");
  const { url, held } = ballots.dataset;
  const button = (side) => document.querySelector(`[data-side=${side}]`);
  const subjectOf = (ballot) => ballot.dataset.subject;
  // What Undo can take back, and what the server has yet to answer. Requests go one at a time.
  let done = [];
  const sending = [];
  let after = ballots.lastElementChild?.dataset.subject ?? "";

  function show() {
    const waiting = ballots.children.length > 0;
    for (const side of ["left", "right", "tie", "skip"]) button(side).disabled = !waiting;
    button("undo").disabled = !done.length;
    document.getElementById("finished").hidden = waiting || sending.length > 0;
  }

  function bringBack(ballot) {
    ballots.querySelector(`[data-subject="${subjectOf(ballot)}"]`)?.remove();
    ballots.prepend(ballot);
  }

  async function post({ ballot, side }) {
    const body = new URLSearchParams({ subject: subjectOf(ballot), side, after });
    body.set("wanted", Math.max(held - ballots.children.length, 0));
    const unsent = sending.slice(1).map((each) => each.ballot);
    for (const each of [...ballots.children, ...unsent]) body.append("held", subjectOf(each));
    const headers = { ...JSON.parse(document.body.getAttribute("hx-headers")), "HX-Request": "true" };
    const response = await fetch(url, { method: "POST", body, headers });
    if (response.headers.get("Evalsite-Session")) document.dispatchEvent(new Event("evalsite:refused"));
    if (!response.ok) throw new Error(response.statusText);
    const answer = new DOMParser().parseFromString(await response.text(), "text/html");
    document.getElementById("to-vote").textContent = answer.querySelector("[data-to-vote]").dataset.toVote;
    for (const next of answer.querySelectorAll(".ballot")) {
      after = subjectOf(next);
      if (!ballots.querySelector(`[data-subject="${after}"]`)) ballots.append(next);
    }
  }

  async function send(step) {
    if (sending.push(step) > 1) return;
    while (sending.length) {
      const [first] = sending;
      try {
        await post(first);
      } catch {
        done = done.filter((each) => each !== first);
        bringBack(first.ballot);
        say(first.side === "undo"
          ? "Your vote on this pair was not taken back. Voting again replaces it."
          : "That was not saved, so here is the pair again.");
      }
      sending.shift();
      show();
    }
  }

  document.addEventListener("click", ({ target }) => {
    const side = target.closest("[data-side]")?.dataset.side;
    if (!side) return;
    say("");
    if (side === "undo") {
      const last = done.pop();
      bringBack(last.ballot);
      if (last.side) send({ ballot: last.ballot, side });
    } else {
      const step = { ballot: ballots.firstElementChild, side: side === "skip" ? "" : side };
      step.ballot.remove();
      done.push(step);
      send(step);
    }
    scrollTo(0, 0);
    show();
  });

  addEventListener("beforeunload", (event) => {
    if (sending.some((step) => step.side)) event.preventDefault();
  });
  show();
})();
