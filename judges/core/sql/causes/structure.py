"""What can be said of an output that no small repair mends."""

from judges.core.outcome import Cause, CauseKind
from judges.core.sql.causes import unrepaired
from judges.core.sql.causes.edits import Edit
from judges.core.sql.causes.outline import Outline
from judges.core.sql.causes.wording import Wording, quoted
from judges.core.sql.rows import series

MOST_NAMES = 4
LONGEST_NAME = 40


def structural_cause(output: Outline, gold: Outline, edits: list[Edit]) -> Cause | None:
    """Names the tables and constructs that only one query has, or else their main difference."""
    tables = _contrast(_tables(output), _tables(gold), "read")
    constructs = _contrast(_constructs(output), _constructs(gold), "use")
    found = [each for each in (tables, constructs) if each]
    if found:
        return unrepaired(" ".join(text for text, _ in found), found[0][1])
    if not edits:
        return None
    kinds = list(CauseKind)
    main = Wording(output, gold).cause(min(edits, key=lambda edit: kinds.index(edit.kind)))
    others = f" The queries differ in {len(edits):,} places." if len(edits) > 1 else ""
    return unrepaired(main.text + others, "the gold's tables, used in another way")


def _contrast(ours: list[str], theirs: list[str], verb: str) -> tuple[str, str] | None:
    """A sentence and a pattern for what is in only one of the lists."""
    only_ours, only_theirs = (
        [n for n in a if n not in b] for a, b in ((ours, theirs), (theirs, ours))
    )
    extra, missing = _listed(only_ours), _listed(only_theirs)
    does = f"{verb.capitalize()}s"
    if extra and missing:
        return f"{does} {extra} where the gold {verb}s {missing}.", f"{extra} for {missing}"
    if extra:
        return f"{does} {extra}, which the gold does not.", f"with {extra}"
    if missing:
        neither = _listed(only_theirs, "or")
        return f"Does not {verb} {neither}, which the gold does.", f"without {missing}"
    return None


def _tables(outline: Outline) -> list[str]:
    names = {source.name for source in outline.sources if source.name and not source.query}
    return [quoted(name, LONGEST_NAME) for name in sorted(names)]


def _constructs(outline: Outline) -> list[str]:
    selects, words = outline.selects, set(outline.text.words)
    found = [quoted(word) for word in ("UNION", "INTERSECT", "EXCEPT") if word in words]
    found += ["a join"] * any(len(select.sources) > 1 for select in selects)
    found += ["a subquery"] * (len(selects) > len(outline.query.selects))
    found += ["a window"] * ("OVER" in words)
    return found + [quoted(w) for w in ("GROUP BY", "HAVING", "ORDER BY", "LIMIT") if w in words]


def _listed(names: list[str], conjunction: str = "and") -> str:
    if len(names) > MOST_NAMES:
        names = [*names[: MOST_NAMES - 1], f"{len(names) - MOST_NAMES + 1} more"]
    return series(names, f" {conjunction} ")
