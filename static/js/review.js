// The review queue. Cases are loaded ahead, so a key acts on the case in view and shows the next
// before the server hears of it. Each act names its own case, whenever it comes to be sent.

(() => {
  const AHEAD = 8;
  const RENEW_EVERY = 30_000;
  const IDLE_AFTER = 600_000;
  const $ = (id) => document.getElementById(id);
  const outbox = new ReviewOutbox($("review").dataset);

  const deck = []; // every case given so far: {id, key, seen, html, element, decisions}
  const decided = []; // what `u` takes back, from the end
  const typedAhead = []; // keys pressed while the next case was on its way
  let at = 0;
  let left = null;
  let exhausted = false;
  let exchanging = false;
  let failures = 0;
  let retry = null;
  let lastActive = Date.now();

  const isOpen = (card) => !card.decisions.length;
  const ahead = () => deck.slice(at).filter(isOpen);
  const skipped = () => deck.slice(0, at).filter(isOpen);
  const currentForm = () => deck[at]?.element.querySelector(".decide");
  const cases = (count) => `${count.toLocaleString("en")} ${count === 1 ? "case" : "cases"}`;

  // Showing

  function show(place) {
    at = place;
    const card = deck[at];
    if (card) dress(card);
    $("stage").replaceChildren(...(card ? [card.element] : []));
    $("stage").focus({ preventScroll: true });
    $("announce").textContent = card ? `Case ${card.key}` : "";
    scrollTo(0, 0);
    report();
  }

  function dress(card) {
    if (card.html) {
      const template = document.createElement("template");
      template.innerHTML = card.html;
      card.element = document.adoptNode(template.content.firstElementChild);
      card.verdict = card.element.querySelector(".decide").dataset.verdict;
      card.html = null;
    }
    const form = card.element.querySelector(".decide");
    const yours = card.decisions.at(-1);
    if (card.verdict) form.dataset.verdict = yours ?? card.verdict;
    if (card.draft) form.elements.reason.value = card.draft;
    card.draft = "";
    Object.assign(card.element.querySelector(".yours"), { hidden: !yours, textContent: `You said ${yours}` });
  }

  function report() {
    const done = deck.length - deck.filter(isOpen).length;
    const passedOver = skipped().length;
    const remaining = Math.max(left ?? 0, ahead().length + passedOver);
    Object.assign($("progress"), { max: done + remaining || 1, value: done });
    $("tally").textContent = left === null ? "" : `${done.toLocaleString("en")} decided, ${remaining.toLocaleString("en")} left`;
    $("saving").textContent = outbox.acts.length ? "Saving…" : outbox.made ? "All saved" : "";
    $("loading").hidden = at < deck.length || exhausted;
    $("typed").textContent = typedAhead.length ? `Typed ahead: ${typedAhead.join(" ")}. Esc drops these keys.` : "";
    $("finished").hidden = at < deck.length || !exhausted;
    $("again").hidden = !passedOver;
    $("remainder").textContent = [
      done && `You decided ${cases(done)}.`,
      passedOver && `You skipped ${cases(passedOver)}.`,
      remaining > passedOver && `Others have ${cases(remaining - passedOver)} open; any that they leave will appear here.`,
    ].filter(Boolean).join(" ");
  }

  function complain(text, card) {
    const notice = Object.assign(document.createElement("div"), { className: "notice error row problem" });
    const button = Object.assign(document.createElement("button"), { className: "button small push" });
    button.textContent = card ? "Show the case (e)" : "Dismiss (e)";
    button.addEventListener("click", () => {
      notice.remove();
      if (card) show(deck.indexOf(card));
    });
    notice.append(text, button);
    $("problems").append(notice);
  }

  // Acting

  function advance() {
    const next = deck.findIndex((card, place) => place > at && isOpen(card));
    show(next < 0 ? deck.length : next);
    // Others may have left cases, or a run may have scored more, since the queue ran dry.
    if (next < 0 && left > skipped().length) exhausted = false;
    sync();
  }

  // `change` is what the act does to the number left.
  function send(card, fields, change) {
    outbox.add({ ...fields, result: card.id, key: card.key, seen: card.seen, change });
    left += change;
  }

  function submit(form, act) {
    const card = deck[at];
    const fields = { ...Object.fromEntries(new FormData(form)), act };
    // A note leaves the case in view, and so does a word on a judge that the queue is not about.
    const stays = act === "note" || Boolean(fields.judge && !form.elements.judge.selectedOptions[0].defaultSelected);
    send(card, { ...fields, refresh: stays }, !stays && isOpen(card) ? -1 : 0);
    form.reset();
    if (act !== "note") decided.push({ card, stays });
    if (stays) {
      show(at);
      sync();
    } else {
      card.decisions.push(act);
      advance();
    }
  }

  function undo() {
    if (!decided.length) return;
    const { card, stays, refused } = decided.pop();
    if (!refused) {
      if (!stays) card.decisions.pop();
      send(card, { act: "undo", refresh: true }, !stays && isOpen(card) ? 1 : 0);
    }
    show(deck.indexOf(card));
    sync();
  }

  const click = (act) => () => currentForm()?.querySelector(`[value=${act}]`).click();
  const ON_A_CASE = {
    p: click("pass"),
    f: click("fail"),
    n: () => currentForm()?.elements.reason.focus(),
    s: advance,
    j: () => { show(Math.min(at + 1, deck.length)); sync(); },
  };
  const KEYS = {
    ...ON_A_CASE,
    u: undo,
    k: () => show(Math.max(at - 1, 0)),
    r: () => skipped().length && show(deck.indexOf(skipped()[0])),
    e: () => document.querySelector(".problem button")?.click(),
    "?": () => $("keys").showModal(),
  };

  const waiting = () => at === deck.length && !exhausted && !failures;
  const commandOf = (key) => (key.length === 1 ? KEYS[key.toLowerCase()] : null);

  function press(key) {
    if (typedAhead.length || (waiting() && key.toLowerCase() in ON_A_CASE)) typedAhead.push(key);
    else commandOf(key)?.();
    if (key === "Escape") typedAhead.length = 0;
    report();
  }

  // Keys that were typed ahead go where they would have gone, into a reason if one is asked for.
  function catchUp() {
    while (typedAhead.length && !waiting()) {
      const key = typedAhead.shift();
      const field = document.activeElement;
      if (!field.matches("textarea")) commandOf(key)?.();
      else if (key.length === 1) field.value += key;
      else if (key === "Backspace") field.value = field.value.slice(0, -1);
      else field.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    }
  }

  // Talking to the server

  function wanted() {
    const held = ahead().length;
    if (exhausted || held > AHEAD / 2) return 0;
    // The first case comes with few others, so that it comes soon.
    return deck.length ? AHEAD - held : 2;
  }

  async function sync(regardless = false) {
    report();
    if (exchanging || retry || !(regardless || outbox.acts.length || wanted())) return;
    exchanging = true;
    const want = wanted();
    const unsent = outbox.acts.slice(ReviewOutbox.MOST_AT_ONCE).map((act) => act.result);
    const holding = [...unsent, ...ahead().map((card) => card.id)].slice(0, 100);
    try {
      receive(await outbox.exchange({ want, holding, given: deck.map((card) => card.id), count: left === null }), want);
    } catch (error) {
      fail(error);
    }
    exchanging = false;
    catchUp();
    sync();
  }

  function receive(reply, want) {
    failures = 0;
    $("unsaved").hidden = true;
    for (const answer of reply.answers) settle(answer, reply.seen);
    const arrived = at === deck.length && reply.cards.length;
    deck.push(...reply.cards.map((card) => ({ ...card, seen: reply.seen, decisions: [] })));
    if (reply.cards.length < want) exhausted = true;
    if (reply.left !== null) left = outbox.acts.reduce((sum, act) => sum + act.change, reply.left);
    if (arrived) show(at);
  }

  function settle({ act, refusal, card: fresh }, seen) {
    const card = deck.find(({ id }) => id === act.result);
    if (refusal) complain(`Case ${act.key}: ${refusal}`, card);
    if (!card) return;
    if (refusal && act.act !== "note") {
      Object.assign(card, { seen, decisions: [] });
      // It keeps its place, so that a `u` meant for it does not undo the case before.
      for (const each of decided) each.refused ||= each.card === card;
      left -= act.change;
    }
    if (refusal) card.draft = act.reason;
    if (!fresh) return;
    card.html = fresh.html;
    const form = card === deck[at] && currentForm();
    if (form && !form.contains(document.activeElement) && !form.elements.reason.value) {
      dress(card);
      $("stage").replaceChildren(card.element);
    }
  }

  function fail(error) {
    const count = outbox.acts.length;
    const unsaved = count ? `${count} ${count === 1 ? "change is" : "changes are"} not saved yet, and kept in this tab. ` : "";
    const dropped = typedAhead.splice(0).length ? "Keys pressed with no case in view were ignored. " : "";
    Object.assign($("unsaved"), { hidden: false, textContent: unsaved + dropped + error.message });
    retry = setTimeout(() => { retry = null; sync(true); }, Math.min(250 * 2 ** failures++, 8000));
  }

  document.addEventListener("keydown", (event) => {
    lastActive = Date.now();
    const elsewhere = event.target.matches("input, select, textarea") || $("keys").open;
    if (elsewhere || event.metaKey || event.ctrlKey || event.altKey) return;
    if (!typedAhead.length && !commandOf(event.key)) return;
    event.preventDefault();
    // A key that is held down moves, but decides only once.
    if (!event.repeat || "jk".includes(event.key)) press(event.key);
  });
  document.addEventListener("click", (event) => {
    lastActive = Date.now();
    const key = event.target.closest("[data-key]")?.dataset.key;
    if (key) press(key);
  });
  $("stage").addEventListener("submit", (event) => {
    event.preventDefault();
    submit(event.target, event.submitter.value);
  });
  addEventListener("beforeunload", (event) => {
    if (failures && outbox.acts.length) event.preventDefault();
  });
  addEventListener("pagehide", () => outbox.post({ sitting: outbox.sitting, acts: outbox.acts.slice(0, 100) }, { keepalive: true }).catch(() => {}));
  setInterval(() => {
    if (Date.now() - lastActive > IDLE_AFTER) return;
    if (at === deck.length && !document.hidden) exhausted = false;
    sync(true);
  }, RENEW_EVERY);

  sync();
})();
