// The Runs page: ticking runs, and the bar of what can be done to them.

(() => {
  const bar = document.getElementById("compare");
  const all = bar.elements.all;
  const boxes = () => [...document.querySelectorAll("[form=compare]")];

  function update() {
    const ticked = boxes().filter((box) => box.checked);
    const count = Number(document.getElementById("runs").dataset.count);
    const isWholePage = ticked.length > 0 && ticked.length === boxes().length;
    const tickAll = document.getElementById("tick-all");
    if (tickAll) tickAll.checked = isWholePage;
    if (all) {
      all.parentElement.hidden = !isWholePage || count <= ticked.length;
      all.checked &&= !all.parentElement.hidden;
      all.nextElementSibling.textContent = `All ${count.toLocaleString("en")} that match, on every page`;
      for (const button of bar.elements.archived) {
        button.hidden = !ticked.some((box) => ("archived" in box.dataset) === (button.value === "no"));
      }
    }
    bar.hidden = !ticked.length;
    bar.querySelector("[data-ticked]").textContent = `${(all?.checked ? count : ticked.length).toLocaleString("en")} ticked`;
    const compare = bar.elements.ticked;
    compare.disabled = ticked.length < 2 || ticked.length > compare.dataset.most || Boolean(all?.checked);
    compare.textContent = compare.disabled ? "Compare" : `Compare ${ticked.length} runs`;
  }

  document.addEventListener("change", ({ target }) => {
    if (target.id === "tick-all") for (const box of boxes()) box.checked = target.checked;
    update();
  });
  document.addEventListener("htmx:afterSettle", update);
  addEventListener("pageshow", update);

  // An action is told the list's filter, to come back to it. Compare has no use for that.
  let isComparing = false;
  bar.addEventListener("click", ({ target }) => { isComparing = target === bar.elements.ticked; }, true);
  bar.addEventListener("formdata", ({ formData }) => {
    if (!isComparing) formData.set("list", document.getElementById("runs").dataset.query);
  });
})();
