// Going back: the page is read afresh, its forms get back what was typed, and a breadcrumb leads to
// the filter and page that were left. A form opts out with autocomplete="off".

(() => {
  const TYPED = `typed ${document.querySelector("meta[name=session]").dataset.person} `;
  const stored = (name) => JSON.parse(sessionStorage.getItem(name));
  const forms = () => [...document.querySelectorAll("form[method=post]:not([autocomplete=off])")];
  const fields = (form) => [...form.elements].filter((field) => (
    field.name && field.name !== "csrfmiddlewaretoken" && field.autocomplete !== "off"
    && !field.matches("button, fieldset, [type=submit], [type=password], [type=file]")));
  const ticks = (field) => field.matches("[type=checkbox], [type=radio]");
  const edited = new WeakSet();

  document.addEventListener("input", ({ target }) => target.form && edited.add(target.form));
  addEventListener("submit", ({ target: form, defaultPrevented }) => {
    if (defaultPrevented || !forms().includes(form)) return;
    if (!fields(form).some((field) => field.type !== "hidden" && !ticks(field))) {
      // A lone button, such as Archive, may lead back here while another form is half filled in.
      sessionStorage.setItem("returning", location.href);
      return;
    }
    edited.add(form);
    // If this page answered a POST, Back must read it again and not offer to send that again.
    if (!form.hasAttribute("action")) history.replaceState(history.state, "", location.href);
  });

  // Hidden fields are kept too, as they say which version the typing started from.
  addEventListener("pagehide", () => {
    const typed = forms().map((form) => edited.has(form) && fields(form)
      .filter((field) => !ticks(field) || field.checked)
      .map((field) => [field.name, field.value]));
    if (typed.some(Boolean)) sessionStorage.setItem(TYPED + location.href, JSON.stringify(typed));
    else sessionStorage.removeItem(TYPED + location.href);
  });

  function restore(form, pairs) {
    const typed = new URLSearchParams(pairs);
    // A form whose script adds fields adds them now.
    form.dispatchEvent(new CustomEvent("restore", { detail: typed }));
    for (const field of fields(form)) {
      if (ticks(field)) field.checked = typed.getAll(field.name).includes(field.value);
      else if (typed.has(field.name)) field.value = typed.get(field.name);
    }
    form.dispatchEvent(new Event("input", { bubbles: true }));
    edited.add(form);
  }

  addEventListener("pageshow", ({ persisted }) => {
    // Some browsers keep a page in memory even though it is marked no-store.
    if (persisted) {
      sessionStorage.setItem("returning", location.href);
      location.reload();
      return;
    }
    const returning = sessionStorage.getItem("returning") === location.href
      || performance.getEntriesByType("navigation")[0]?.type === "back_forward";
    sessionStorage.removeItem("returning");
    const typed = (returning && stored(TYPED + location.href)) || [];
    forms().forEach((form, place) => typed[place] && restore(form, typed[place]));
  });

  // The queries of the pages above this one, for as long as each page visited lies below them.
  const CRUMBS = ".crumbs a, .breadcrumbs a";
  const left = stored("crumbs") ?? {};
  const from = new URL(document.referrer || location);
  if (from.origin === location.origin) left[from.pathname] = from.search;
  function followCrumbs() {
    const kept = {};
    for (const link of document.querySelectorAll(CRUMBS)) {
      if (left[link.pathname]) link.search = kept[link.pathname] = left[link.pathname];
    }
    sessionStorage.setItem("crumbs", JSON.stringify(kept));
  }
  followCrumbs();
  document.addEventListener("htmx:afterSettle", followCrumbs);
})();
