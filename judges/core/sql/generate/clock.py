"""Queries with the clock stopped."""

from sqlglot import exp

from judges.core.sql.dialects import TRAITS
from judges.core.sql.syntax.parse import uses_clock

# Far enough apart that a difference seen at both is not one of today's date.
MOMENTS = ("1990-01-01 00:00:00", "2090-07-16 13:45:10")


def at_moment(tree: exp.Query, moment: str, dialect: str) -> str:
    """The query as it would run at that moment."""
    copy = tree.copy()
    for node in list(copy.find_all(exp.Func, exp.Literal)):
        if uses_clock(node) and not any(map(uses_clock, node.iter_expressions())):
            _stop(node, moment, dialect)
    return copy.sql(dialect, copy=False)


def _stop(node: exp.Expr, moment: str, dialect: str) -> None:
    day, time = moment.split()
    dates_are_text = TRAITS[dialect].dynamic
    name = node.name.lower() if isinstance(node, exp.Anonymous) else ""
    if isinstance(node, exp.CurrentDate | exp.UtcDate | exp.Date) or name in ("curdate", "today"):
        text, kind = day, "date"
    elif isinstance(node, exp.CurrentTime | exp.Localtime | exp.UtcTime | exp.Time):
        text, kind = time, "time"
    else:
        text, kind = moment, "timestamp"
    stopped: exp.Expr = exp.Literal.string(text)
    if not dates_are_text and not isinstance(node, exp.Literal):
        stopped = exp.cast(stopped, kind)
    if name == "age":
        node.set("expressions", [stopped, *node.expressions])
    elif name and dates_are_text:
        node.append("expressions", stopped)
    elif dates_are_text and isinstance(node.parent, exp.AtTimeZone):
        node.parent.replace(stopped)  # The parser's spelling of 'now'.
    else:
        node.replace(stopped)
