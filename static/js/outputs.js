// An output's long parts are fetched when they are asked for.

(() => {
  // A conversation is laid out from its end, so a part that grows would move what was clicked.
  function holdStill(element, change) {
    const { top } = element.getBoundingClientRect();
    change();
    element.closest(".conversation")?.scrollBy(0, element.getBoundingClientRect().top - top);
  }

  document.addEventListener("click", async (event) => {
    const summary = event.target.closest(".conversation summary");
    if (summary) {
      event.preventDefault();
      holdStill(summary, () => summary.parentElement.toggleAttribute("open"));
    }
    const link = event.target.closest("[data-passage]");
    if (link) {
      event.preventDefault();
      const passage = document.querySelector(link.hash);
      passage.open = true;
      passage.firstElementChild.focus({ preventScroll: true });
      passage.scrollIntoView({ block: "nearest" });
    }
    const button = event.target.closest("[data-earlier]");
    if (button) {
      button.closest(".conversation").focus({ preventScroll: true });
      await htmx.ajax("GET", button.dataset.earlier, { source: button, target: button.parentElement, swap: "outerHTML" }).catch(() => {});
    }
  });

  document.addEventListener("toggle", ({ target: fold }) => {
    if (!fold.open) return;
    for (const part of fold.querySelectorAll(":scope > [data-rest]")) {
      htmx.ajax("GET", part.dataset.rest, { source: part, target: part, swap: "textContent" }).catch(() => {});
    }
  }, true);
})();
