// The cases of a report in one file. Every text is set as text, and the view is kept in the address.

(() => {
  const PAGE = 25;
  const PRINTED = 200;
  const $ = (id) => document.getElementById(id);
  const { sql, runs, filters, cases } = JSON.parse($("data").textContent);
  const number = (count) => count.toLocaleString("en");
  let searchable = null;

  function element(name, className, ...children) {
    const made = document.createElement(name);
    if (className) made.className = className;
    made.append(...children.filter(Boolean));
    return made;
  }

  function view() {
    const asked = new URLSearchParams(location.hash.slice(1));
    const only = filters[asked.get("only")]?.cases ? asked.get("only") : "";
    return { only, q: asked.get("q") ?? "", page: Math.max(parseInt(asked.get("page"), 10) || 1, 1) };
  }

  function address(changes) {
    const { only, q, page } = { ...view(), page: 1, ...changes };
    return `#${new URLSearchParams({ only, ...(q && { q }), ...(page > 1 && { page }) })}`;
  }

  function link(className, words, changes) {
    return Object.assign(element("a", className, ...words), { href: address(changes) });
  }

  function matching({ only, q }) {
    const listed = filters[only]?.cases ?? [...cases.keys()];
    const words = q.trim().toLowerCase();
    if (!words) return listed;
    searchable ??= cases.map((each) => {
      const said = each.runs.flatMap((side) => (side ? [side.output, side.query, side.calls, side.why, ...side.tags] : []));
      return [each.id, each.question, each.expected, ...said].join("\n").toLowerCase();
    });
    return listed.filter((place) => searchable[place].includes(words));
  }

  // A cause quotes parts of a query in backticks. Anywhere else, they are someone's own text.
  function rationale(words) {
    return words.split(/^(Cause \(.*)$/m).flatMap((lines, isCause) => (
      isCause % 2 ? lines.split(/`([^`]+)`/).map((part, isCode) => (isCode % 2 ? element("code", "", part) : part)) : lines
    ));
  }

  function text(label, words, isCode, parts = [words]) {
    if (!words) return null;
    const made = element("div", "prose bounded", label && element("span", "label", `${label} `), element("span", isCode && "mono", ...parts));
    made.tabIndex = 0;
    return made;
  }

  function side(result, place) {
    const whose = runs.length > 1 && element("b", "small push whose", runs[place]);
    if (!result) return element("div", "", element("div", "row", element("span", "muted", "Not run"), whose));
    const word = result.verdict === "inconclusive" ? "undecided" : result.verdict;
    const badge = element("span", `badge verdict ${result.verdict}`, word[0].toUpperCase() + word.slice(1));
    const isEmpty = !(result.output || result.calls);
    return element(
      "div", "stack tight",
      element("div", "row", badge, ...result.tags.map((tag) => element("span", "tag", tag)), whose),
      text("Calls", result.calls, true),
      text("", result.output, sql && !result.query),
      isEmpty && element("p", "muted", result.answered ? "The output is empty." : "There is no output."),
      text("Query", result.query, true),
      element("div", "muted small", text("", result.why, false, rationale(result.why))),
    );
  }

  function article(place) {
    const { id, turns, question, expected, runs: results } = cases[place];
    const heading = element("h3", "prose bounded", element("span", "case-id", `${id} `), question);
    heading.tabIndex = 0;
    const header = element(
      "header", "", heading,
      turns > 1 && element("p", "small muted", `The last of ${number(turns)} turns`),
      element("div", "small", text("Expected", expected, sql)),
    );
    return element("article", "case", header, element("div", "results", ...results.map(side)));
  }

  function draw({ printing = false } = {}) {
    const asked = view();
    const found = matching(asked);
    const pages = Math.max(Math.ceil(found.length / PAGE), 1);
    const page = Math.min(asked.page, pages);
    const first = (page - 1) * PAGE;
    const shown = found.slice(first, first + (printing ? PRINTED : PAGE));
    const chosen = filters[asked.only];
    const terms = [chosen?.label, asked.q && `with “${asked.q}”`].filter(Boolean).join(", ");
    const range = found.length ? `${number(first + 1)} to ${number(first + shown.length)} of ${number(found.length)}` : "No case";
    $("count").textContent = `${range}${terms && `: ${terms}`}.`;
    $("listed").replaceChildren(...shown.map(article));

    const tabs = [["", { label: "All", cases }], ...Object.entries(filters).filter(([, each]) => each.tab)];
    $("tabs").replaceChildren(...tabs.map(([only, each]) => {
      const tab = link("", [`${each.label} `, element("span", "count", number(each.cases.length))], { only });
      tab.ariaCurrent = only === asked.only ? "true" : null;
      return tab;
    }));
    $("narrow").value = chosen && !chosen.tab ? asked.only : "";
    if ($("search").value !== asked.q) $("search").value = asked.q;
    const steps = [["First", 1], ["Previous", page - 1], ["Next", page + 1], ["Last", pages]];
    $("pages").hidden = pages === 1;
    $("pages").replaceChildren(
      element("span", "muted small", `Page ${number(page)} of ${number(pages)}`),
      ...steps.filter(([, to]) => to >= 1 && to <= pages && to !== page).map(([word, to]) => link("button", [word], { page: to })),
    );
  }

  const others = Object.entries(filters).filter(([, each]) => !each.tab);
  $("narrow").hidden = !others.length;
  $("narrow").append(new Option("Narrow to…", ""), ...others.map(([only, each]) => new Option(`${each.label} (${number(each.cases.length)})`, only)));
  $("narrow").addEventListener("change", () => { location.hash = address({ only: $("narrow").value }); });
  $("search").addEventListener("input", () => location.replace(address({ q: $("search").value })));
  addEventListener("hashchange", () => {
    // A link that had the focus is drawn again, and the keyboard must not lose its place.
    const { parentElement: within, textContent: words } = document.activeElement;
    draw();
    if (within?.matches("nav")) [...within.children].find((each) => each.textContent === words)?.focus({ preventScroll: true });
    if (!within?.closest("#cases .card-head")) $("cases").scrollIntoView();
  });
  addEventListener("beforeprint", () => {
    for (const fold of document.querySelectorAll("details")) fold.open = true;
    draw({ printing: true });
  });
  addEventListener("afterprint", () => draw());
  draw();
})();
