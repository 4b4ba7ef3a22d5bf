// Behaviour that every page has. Listeners sit on the document, so swapped-in content gets it too.

(() => {
  const toast = document.getElementById("toast");
  const say = (text) => { if (toast) toast.textContent = text; };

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
  document.addEventListener("htmx:responseError", (event) => fail(event, `That did not work. ${reason(event.detail.xhr)}`));
  for (const name of ["htmx:sendError", "htmx:timeout"]) {
    document.addEventListener(name, (event) => fail(event, "The server did not answer, so this page may be out of date."));
  }

  document.addEventListener("htmx:beforeOnLoad", (event) => {
    const { xhr, pathInfo } = event.detail;
    // A session that has ended leads to the sign-in page, which must not land inside a fragment.
    if (new URL(xhr.responseURL).pathname === document.body.dataset.signIn) {
      event.preventDefault();
      location.reload();
    } else if (xhr.status < 400 && pathInfo.requestPath === failedPath) {
      say("");
    }
  });

  // A part that refreshes itself holds still while someone is using it or the tab is hidden.
  for (const name of ["htmx:beforeRequest", "htmx:beforeSwap"]) {
    document.addEventListener(name, (event) => {
      const source = event.detail.requestConfig.elt;
      if (!source.matches("[data-live]")) return;
      const inUse = source.querySelector("[open], :focus-visible, :checked:not([hx-preserve], option)");
      if (inUse || document.hidden) event.preventDefault();
    });
  }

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

  function closeMenus(except) {
    for (const menu of document.querySelectorAll("details.menu[open]")) {
      if (!menu.contains(except)) menu.open = false;
    }
  }

  document.addEventListener("click", (event) => {
    const { target } = event;
    closeMenus(target);
    if (target === toast) say("");
    const copier = target.closest("[data-copy]");
    if (copier) copy(copier);
    const opener = target.closest("[data-open]");
    if (opener) document.getElementById(opener.dataset.open).showModal();
    if (target.closest("[data-close]")) target.closest("dialog").close();
    const row = target.closest("tr[data-href]");
    if (row && !target.closest("a, button, input, label, .tick") && getSelection().isCollapsed) {
      if (event.metaKey || event.ctrlKey) window.open(row.dataset.href);
      else location.href = row.dataset.href;
    }
  });

  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      closeMenus(null);
      say("");
    }
    const typing = event.target.matches("input:not([type=checkbox]), select, textarea");
    if (typing || event.metaKey || event.ctrlKey || event.altKey) return;
    const control = document.querySelector(`[data-shortcut="${CSS.escape(event.key)}"]`);
    if (!control || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    if (control.matches("input")) control.focus();
    else control.click();
  });

  document.addEventListener("submit", (event) => {
    const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
    if (question && !confirm(question)) event.preventDefault();
  });
})();
