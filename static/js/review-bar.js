// The override bar asks for the words that an act needs before it is sent, and Enter sends it.
// It asks at once, so that the next keys typed are words and never shortcuts.

(() => {
  function wanted(form, act) {
    if (form.elements.reason.value.trim()) return "";
    if (act === "note") return "Type the note. Enter saves it and Esc cancels.";
    const { judge } = form.elements;
    const now = (judge?.value ? judge.selectedOptions[0] : form).dataset.verdict;
    const reverses = (now === "pass" || now === "fail") && act !== now && act !== "undo";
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

  document.addEventListener("keydown", (event) => {
    const field = event.target;
    if (!field.matches(".decide :is(textarea, input, select)") || event.isComposing) return;
    const { form } = field;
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
