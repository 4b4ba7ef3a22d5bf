"""Probes for window functions whose value depends on the order of tied rows."""

from collections.abc import Iterator

from sqlglot import exp

from judges.core.sql.generate.choices.terms import Fixed, Probe, Terms, is_orderless, listed


def window_probes(terms: Terms) -> Iterator[Probe]:
    for window in terms.nodes:
        if isinstance(window, exp.Window) and window.arg_key != "windows":
            specs = _specs(window, terms)
            function = window.this.this if isinstance(window.this, exp.Filter) else window.this
            if not is_orderless(function) or any(map(_counts_rows, specs)):
                yield Probe(_probe(terms, specs), _fixed(terms, window))


def _probe(terms: Terms, specs: list[exp.Expr]) -> str:
    """Finds rows that the window ties and that the rest of the query can tell apart."""
    keys = [key for spec in specs for key in spec.args.get("partition_by") or []]
    keys += [
        t.this for spec in specs if (order := spec.args.get("order")) for t in order.expressions
    ]
    tied = [terms.sql(key) for key in keys]
    ways = f"COUNT(*) OVER ({listed('PARTITION BY', tied)})"
    if not terms.has("group"):
        parts = [*terms.projections(), *terms.clauses("order", "qualify"), *specs]
        shown = [terms.sql(node) for part in parts for node in part.walk() if terms.is_own(node)]
        ways += f" + 1 - COUNT(*) OVER ({listed('PARTITION BY', [*dict.fromkeys(tied + shown)])})"
    body = terms.rewritten([f"{ways} AS ways_"], without=["distinct", "qualify"])
    return f"SELECT ways_ FROM ({body}) AS windowed_ WHERE ways_ > 1"


def _fixed(terms: Terms, window: exp.Window) -> Fixed:
    if terms.has("distinct", "qualify"):
        return Fixed.NOTHING
    shown = any(item is window for item in terms.projections())
    numbers = isinstance(window.this, exp.RowNumber | exp.Ntile)
    return Fixed.COLUMNS if shown and numbers and not terms.has("limit", "offset") else Fixed.COUNT


def _counts_rows(spec: exp.Expr) -> bool:
    frame = spec.args.get("spec")
    return frame is not None and frame.text("kind").lower() == "rows"


def _specs(window: exp.Expr, terms: Terms) -> list[exp.Expr]:
    """The window and the named windows that it builds on."""
    named = {each.name.lower(): each for each in terms.query.args.get("windows") or []}
    specs = [window]
    while base := named.pop(specs[-1].text("alias").lower(), None):
        specs.append(base)
    return specs
