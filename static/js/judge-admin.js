// The judge's form: adding rows, showing only the fields that apply, and a live prompt.

(() => {
  const form = document.getElementById("judge-form");
  const preview = document.getElementById("preview");
  const NEEDED_BY = { range: "discrete", categories: "categorical" };

  form.addEventListener("click", ({ target }) => {
    if (!target.matches("[data-add]")) return;
    const group = target.closest("[data-group]");
    const total = form.elements[`${group.dataset.group}-TOTAL_FORMS`];
    const list = group.querySelector(".items");
    list.insertAdjacentHTML("beforeend", group.querySelector("template").innerHTML.replaceAll("__prefix__", total.value++));
    list.lastElementChild.querySelector("input, select, textarea").focus();
  });

  // A hidden field is disabled too, so that what it holds is not sent.
  function showWhatApplies() {
    if (!form.elements.output_type) return;
    for (const [name, type] of Object.entries(NEEDED_BY)) {
      const entry = form.querySelector(`[data-field="${name}"]`);
      if (!entry) continue;
      entry.hidden = form.elements.output_type.value !== type;
      for (const input of entry.querySelectorAll("input, textarea")) input.disabled = entry.hidden;
    }
  }

  let latest = 0;
  async function refresh(turn) {
    if (turn !== latest) return;
    const body = new FormData(form);
    body.set("_preview", "alone");
    const response = await fetch(location.href, { method: "POST", body, redirect: "manual" }).catch(() => null);
    const html = response?.ok && await response.text();
    if (html && turn === latest) preview.innerHTML = html;
  }

  form.addEventListener("input", () => {
    showWhatApplies();
    setTimeout(refresh, 300, ++latest);
  });
  showWhatApplies();
})();
