// Writing a prompt: a variable's button puts it at the cursor, in the text that was last in use.

(() => {
  let text;
  addEventListener("focusin", ({ target }) => {
    if (target.matches("[name=system], [name=template], [name=sql_template]")) text = target;
  });
  addEventListener("click", ({ target }) => {
    if (!target.matches("[data-insert]")) return;
    const field = text?.isConnected ? text : target.form.elements.template;
    const { selectionStart, selectionEnd, value } = field;
    const place = field === text ? [selectionStart, selectionEnd] : [value.length, value.length];
    field.setRangeText(target.textContent, ...place, "end");
    field.focus();
    field.dispatchEvent(new Event("input", { bubbles: true }));
  });
})();
