// The override bar asks for the words or the consent that an act needs, and Enter sends it.
// It asks at once, so that the next keys typed are words and never shortcuts.
// It and the bar under a run's results also say when the server has not stored an act.

(() => {
  let shifted = false;
  for (const name of ["keydown", "keyup", "click"]) {
    document.addEventListener(name, (event) => { if (event.isTrusted) shifted = event.shiftKey; }, true);
  }

  function wanted(form, act) {
    if (form.elements.reason.value.trim()) return "";
    if (act === "note") return "Type the note. Enter saves it and Esc cancels.";
    if (shifted && "labelling" in form.dataset && act !== "undo") return `Say why. Enter saves it as ${verdictWord(act)} and Esc cancels.`;
    const { judge } = form.elements;
    const now = (judge?.value ? judge.selectedOptions[0] : form).dataset.verdict;
    const reverses = (now === "pass" || now === "fail") && act !== now && act !== "undo";
    if (form.dataset.dissent?.split(" ").includes(act)) return "";
    return reverses ? `This reverses a ${now}, so say why. Enter saves it as ${verdictWord(act)} and Esc cancels.` : "";
  }

  // Asks once, before an act that could take away someone else's decision.
  function theirs(form, button) {
    if (button.value === "note" || button.matches(".intended")) return "";
    const judge = form.elements.judge?.value;
    const decisions = [...form.querySelectorAll("[data-decided-by]")].filter(({ dataset }) => !judge || dataset.judge === judge);
    const names = [...new Set(decisions.map(({ dataset }) => dataset.decidedBy))].join(" and ");
    return names && `${names} decided this, and you may take that away in every run. `;
  }

  function intend(form, button, hint = "") {
    form.querySelector(".intended")?.classList.remove("intended");
    button?.classList.add("intended");
    form.querySelector(".hint").textContent = hint;
  }

  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (!form.matches(".decide")) return;
    const [warning, question] = [theirs(form, event.submitter), wanted(form, event.submitter.value)];
    const hint = warning + (question || (warning && "Enter goes ahead and Esc cancels."));
    intend(form, hint ? event.submitter : null, hint);
    if (!hint) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    form.elements.reason.focus();
  }, true);

  // "sending" until the server answers, and "stored" while the page reloads after a success.
  let state = "";
  function report(form, text, className) {
    if (!form.matches(".decide, #bulk")) return;
    Object.assign(form.querySelector(".sending"), { textContent: text, hidden: !text, className: `sending ${className}` });
    state = className === "help" ? "sending" : "";
  }
  document.addEventListener("htmx:beforeSend", ({ target }) => report(target, "Not saved yet: waiting for the server…", "help"));
  document.addEventListener("htmx:beforeOnLoad", ({ target, detail }) => {
    report(target, "", "");
    if (detail.xhr.getResponseHeader("HX-Refresh")) state = "stored";
  }, true);
  for (const name of ["htmx:sendError", "htmx:timeout", "htmx:responseError"]) {
    document.addEventListener(name, ({ target, detail: { xhr } }) => {
      if (xhr.getResponseHeader("Evalsite-Session")) return;
      const cause = { 0: "the server did not answer", 403: "you are no longer a reviewer" }[xhr.status] ?? `the server answered ${xhr.status}`;
      const text = xhr.status === 404 ? "the run has been deleted." : `${cause}. Try again; it will be stored only once.`;
      report(target, `Not saved: ${text}`, "notice error");
    });
  }
  addEventListener("beforeunload", (event) => {
    const typed = document.querySelector(".decide textarea")?.value.trim();
    if (state === "sending" || (typed && state !== "stored")) event.preventDefault();
  });

  // The bar under a run's results acts on the verdicts that the list shows.
  document.addEventListener("input", ({ target }) => {
    const choice = document.querySelector("#bulk select");
    if (choice && target.matches("#filters [name=judge]")) choice.value = target.value;
    // A question was about the rows that were ticked when it was asked.
    document.querySelector("#bulk-refused:has([name=confirmed])")?.replaceChildren();
  });

  document.addEventListener("keydown", (event) => {
    const field = event.target;
    if (!field.matches(".decide :is(textarea, input, select)") || event.isComposing) return;
    const { form } = field;
    // The key that asked for a reason is no part of it, however long it is held.
    if (event.repeat && !field.value && event.key.length === 1) event.preventDefault();
    if (event.key === "Escape") {
      intend(form, null);
      field.blur();
    } else if (event.key === "Enter" && !event.shiftKey && !field.matches("select")) {
      event.preventDefault();
      const button = form.querySelector(".intended") ?? (field.matches("textarea") && form.querySelector("[value=note]"));
      if (button) button.click();
      else field.blur();
    }
  });
})();
