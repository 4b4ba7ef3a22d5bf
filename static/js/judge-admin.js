// The judge's form: adding rows, showing only the fields that apply, and a live prompt.

(() => {
  const form = document.getElementById("judge-form");
  const preview = document.getElementById("preview");
  const NEEDED_BY = { range: "discrete", categories: "categorical" };

  const counter = (group) => `${group.dataset.group}-TOTAL_FORMS`;

  function addRow(group) {
    const total = form.elements[counter(group)];
    const list = group.querySelector(".items");
    list.insertAdjacentHTML("beforeend", group.querySelector("template").innerHTML.replaceAll("__prefix__", total.value++));
    return list.lastElementChild;
  }

  form.addEventListener("click", ({ target }) => {
    if (target.matches("[data-add]")) addRow(target.closest("[data-group]")).querySelector("input, select, textarea").focus();
  });

  // history.js is about to put back what was typed, which needs as many rows as there were.
  form.addEventListener("restore", ({ detail: typed }) => {
    for (const group of form.querySelectorAll("[data-group]")) {
      const rows = group.querySelector(".items").children;
      const wanted = Number(typed.get(counter(group)));
      while (rows.length > wanted) rows[wanted].remove();
      form.elements[counter(group)].value = rows.length;
      while (rows.length < wanted) addRow(group);
    }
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
    // With its token in a header, the server keeps no record of the request.
    const headers = { "X-CSRFToken": body.get("csrfmiddlewaretoken") };
    body.delete("csrfmiddlewaretoken");
    const response = await fetch(location.href, { method: "POST", body, headers, redirect: "manual" }).catch(() => null);
    const html = response?.ok && await response.text();
    if (html && turn === latest) preview.innerHTML = html;
  }

  form.addEventListener("input", () => {
    showWhatApplies();
    setTimeout(refresh, 300, ++latest);
  });
  showWhatApplies();
})();
