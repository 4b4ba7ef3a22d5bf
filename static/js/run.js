// Filtering a run's results in place.

(() => {
  const filters = document.getElementById("filters");
  const by = document.getElementById("by");

  filters.addEventListener("htmx:configRequest", ({ detail: { formData } }) => {
    if (by?.selectedIndex) formData.set("by", by.value);
  });

  // htmx sends an event to each element that it removes, which takes longer than drawing new rows.
  document.addEventListener("htmx:beforeSwap", ({ detail, defaultPrevented }) => {
    if (detail.target.id !== "list" || !detail.shouldSwap || defaultPrevented) return;
    detail.target.querySelector("tbody")?.remove();
  });

  // The Export menu and “Why it fails” are outside the list, and follow what it shows.
  function followFilter() {
    const { query, words } = document.querySelector("#list [data-query]").dataset;
    for (const link of document.querySelectorAll("#exports a")) link.search = query;
    Object.assign(document.querySelector("#exports p"), { hidden: !query, textContent: `Only: ${words}` });
    const sorted = (search) => String([...new URLSearchParams(search)].sort());
    for (const link of document.querySelectorAll(".reasons a")) {
      link.ariaCurrent = sorted(link.search) === sorted(query) ? "true" : null;
      // An open fold would keep a running run's figures from being refreshed.
      if (link.ariaCurrent && !document.querySelector("#overview[data-live]")) link.closest("details")?.setAttribute("open", "");
    }
  }
  document.addEventListener("htmx:afterSwap", followFilter);
  followFilter();

  by?.addEventListener("change", () => {
    const address = new URL(location);
    address.searchParams.set("by", by.value);
    history.replaceState(history.state, "", address);
  });

  document.addEventListener("change", ({ target }) => {
    if (!target.matches("[data-tick-all]")) return;
    for (const box of document.querySelectorAll("#list td.tick input")) box.checked = target.checked;
  });
})();
