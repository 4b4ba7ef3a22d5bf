// Behaviour that every page has. Listeners sit on the document, so swapped-in content gets it too.

// Shows a problem at the foot of the page until it is dismissed. No text takes it away.
function say(text) {
  document.getElementById("toast").textContent = text;
}

// What pages call a verdict, as `verdict_word` does on the server.
function verdictWord(verdict) {
  return verdict === "inconclusive" ? "undecided" : verdict;
}

(() => {
  // A refusal that comes as plain text is written for people; anything else gets its status.
  function reason(xhr) {
    const plain = (xhr.getResponseHeader("Content-Type") || "").startsWith("text/plain");
    return plain ? xhr.responseText.slice(0, 400) : `The server answered ${xhr.status} ${xhr.statusText}.`;
  }

  let failedPath = null;
  function fail(event, text) {
    failedPath = event.detail.pathInfo?.requestPath;
    say(text);
  }
  let deleted = false;
  document.addEventListener("htmx:responseError", (event) => {
    const { xhr, requestConfig } = event.detail;
    const refreshing = requestConfig.elt.matches(REFRESHING);
    if (refreshing && xhr.status === 404) showDeleted();
    else if (!xhr.getResponseHeader("Evalsite-Session")) fail(event, `That did not work. ${reason(xhr)}`);
    else if (refreshing) fail(event, "You are signed out, so this page may be out of date.");
  });
  for (const name of ["htmx:sendError", "htmx:timeout"]) {
    document.addEventListener(name, (event) => fail(event, "The server did not answer, so this page may be out of date."));
  }
  document.addEventListener("htmx:beforeOnLoad", ({ detail: { xhr, pathInfo } }) => {
    if (xhr.status < 400 && pathInfo.requestPath === failedPath) say("");
  });

  function showDeleted() {
    if (deleted) return;
    deleted = true;
    const main = document.querySelector("main");
    for (const part of main.children) part.inert = true;
    main.prepend(document.getElementById("deleted").content);
  }

  // A part that refreshes itself holds still while someone is using it or the tab is hidden.
  // A click is lost if its button is replaced between the press and the release.
  const REFRESHING = "[data-live]";
  const IN_USE = "[open], [aria-busy], :focus-visible, :checked:not([hx-preserve], option)";
  let pressed = false;
  // A native menu swallows the release, so a move also says whether the button is still down.
  for (const name of ["pointerdown", "pointermove"]) {
    addEventListener(name, ({ buttons }) => { pressed = buttons === 1; }, true);
  }
  for (const name of ["pointerup", "pointercancel", "blur"]) {
    addEventListener(name, () => setTimeout(() => { pressed = false; }));
  }
  function inUse(part) {
    const selection = getSelection();
    return part.querySelector(IN_USE) || (!selection.isCollapsed && selection.containsNode(part, true));
  }
  for (const name of ["htmx:beforeRequest", "htmx:beforeSwap"]) {
    document.addEventListener(name, (event) => {
      const source = event.detail.requestConfig.elt;
      if (!source.matches(REFRESHING)) return;
      // The attribute's value selects any other parts that the same answer replaces.
      const parts = [source, ...document.querySelectorAll(source.dataset.live || null)];
      const covered = document.hidden || document.querySelector("#session[open]");
      if (deleted || pressed || covered || parts.some(inUse)) event.preventDefault();
    });
  }

  // A form of filters is sent as it changes, and its address names only what is in force.
  // An empty metadata value is a condition.
  const FILTERS = "form[role=search][hx-push-url]";
  let typing;
  document.addEventListener("input", ({ target }) => {
    if (!target.form?.matches(FILTERS)) return;
    clearTimeout(typing);
    const send = () => target.form.checkValidity() && target.form.requestSubmit();
    if (target.type === "search") typing = setTimeout(send, 250);
    else send();
  });
  document.addEventListener("htmx:configRequest", ({ detail: { elt, formData } }) => {
    if (!elt.matches(FILTERS)) return;
    for (const name of new Set(formData.keys())) {
      if (name.startsWith("meta.")) continue;
      const given = formData.getAll(name).filter(Boolean);
      formData.delete(name);
      for (const value of given) formData.append(name, value);
    }
  });

  async function copy(button) {
    const source = document.getElementById(button.dataset.copy);
    // Browsers offer the clipboard only over HTTPS and on loopback.
    if (!navigator.clipboard) {
      source.closest("details")?.setAttribute("open", "");
      getSelection().selectAllChildren(source);
      return;
    }
    await navigator.clipboard.writeText(source.textContent);
    button.dataset.label ??= button.textContent;
    button.textContent = "Copied";
    setTimeout(() => { button.textContent = button.dataset.label; }, 1500);
  }

  // A pointer at rest shows a title, but a tap and the keyboard do not, so they get it here.
  const HINTED = "[title][tabindex]";
  const hint = Object.assign(document.createElement("div"), { id: "hint", role: "tooltip", hidden: true });
  document.body.append(hint);
  function showHint(target) {
    const source = target?.closest?.(HINTED);
    hint.hidden = !source;
    if (!source) return;
    hint.textContent = source.title;
    hint.style.left = 0;
    const { left, top, bottom } = source.getBoundingClientRect();
    const fitsBelow = bottom + hint.offsetHeight + 8 < innerHeight;
    hint.style.left = `${scrollX + Math.max(8, Math.min(left, innerWidth - hint.offsetWidth - 8))}px`;
    hint.style.top = `${scrollY + (fitsBelow ? bottom + 4 : top - hint.offsetHeight - 4)}px`;
  }
  document.addEventListener("focusin", ({ target }) => showHint(target));
  document.addEventListener("focusout", () => showHint(null));

  function closeMenus(except) {
    for (const menu of document.querySelectorAll("details.menu[open]")) {
      if (!menu.contains(except)) menu.open = false;
    }
  }

  document.addEventListener("click", (event) => {
    const { target } = event;
    closeMenus(target);
    showHint(target);
    if (target.id === "toast") say("");
    const copier = target.closest("[data-copy]");
    if (copier) copy(copier);
    if (target.closest("[data-close]")) target.closest("dialog").close();
    const row = target.closest("tr[data-href]");
    if (row && !target.closest(`a, button, input, label, .tick, ${HINTED}`) && getSelection().isCollapsed) {
      if (event.metaKey || event.ctrlKey) window.open(row.dataset.href);
      else location.href = row.dataset.href;
    }
  });

  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      closeMenus(null);
      showHint(null);
      say("");
    }
    const typing = event.target.matches("input:not([type=checkbox]), select, textarea");
    if (typing || event.metaKey || event.ctrlKey || event.altKey) return;
    const control = document.querySelector(`[data-shortcut="${CSS.escape(event.key)}"]`);
    if (!control || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    if (control.matches("input")) control.focus();
    else if (!event.repeat || control.matches("a")) control.click();
  });
})();
