// The override bar asks for the words that an act needs before it is sent, and Enter sends it.
// It asks at once, so that the next keys typed are words and never shortcuts.
// On a result's page it also says whether the server has stored the act.

(() => {
  function wanted(form, act) {
    if (form.elements.reason.value.trim()) return "";
    if (act === "note") return "Type the note. Enter saves it and Esc cancels.";
    const { judge } = form.elements;
    const now = (judge?.value ? judge.selectedOptions[0] : form).dataset.verdict;
    const reverses = (now === "pass" || now === "fail") && act !== now && act !== "undo";
    if (form.dataset.dissent?.split(" ").includes(act)) return "";
    return reverses ? `This reverses a ${now}, so say why. Enter saves it as ${act} and Esc cancels.` : "";
  }

  function intend(form, button, hint = "") {
    form.querySelector(".intended")?.classList.remove("intended");
    button?.classList.add("intended");
    form.querySelector(".hint").textContent = hint;
  }

  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (!form.matches(".decide")) return;
    const hint = wanted(form, event.submitter.value);
    intend(form, hint ? event.submitter : null, hint);
    if (!hint) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    form.elements.reason.focus();
  }, true);

  let sending = false;
  function report(form, text, failed) {
    sending = Boolean(text) && !failed;
    Object.assign(form.querySelector(".sending"), { textContent: text, hidden: !text, className: `sending ${failed ? "notice error" : "help"}` });
  }
  document.addEventListener("htmx:beforeSend", ({ target }) => {
    if (target.matches(".decide")) report(target, "Not saved yet: waiting for the server…");
  });
  document.addEventListener("htmx:beforeOnLoad", () => { sending = false; }, true);
  for (const name of ["htmx:sendError", "htmx:timeout", "htmx:responseError"]) {
    document.addEventListener(name, ({ target, detail }) => {
      const cause = detail.xhr.status ? `answered ${detail.xhr.status}` : "did not answer";
      if (target.matches(".decide")) report(target, `Not saved: the server ${cause}. Try again; it will be stored only once.`, true);
    });
  }
  addEventListener("beforeunload", (event) => { if (sending) event.preventDefault(); });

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
