"""What a query could have returned instead, had the engine ordered its tied rows otherwise."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain, islice, product

from judges.core.sql.columns import Pairing, by_name
from judges.core.sql.compare import contains
from judges.core.sql.engines.base import Runner, attempt
from judges.core.sql.probes import is_limited, probe, tie_breaks
from judges.core.sql.ranking import ranked_rows
from judges.core.sql.rows import Row, Rows
from judges.core.sql.settings import Comparison
from judges.core.sql.values import Tolerance, Vector, vectors

LONGEST_TIE = 10_000
MOST_PAIRINGS = 200
POSITIONAL = Comparison(columns="position")


@dataclass(frozen=True, slots=True)
class Choices:
    """A result holds every `certain` row, and is filled up to `size` from the `tied` ones.

    `endless` means that the tie runs on past the rows that were read.
    """

    certain: Rows
    tied: Rows
    size: int
    endless: bool = False


def tie_ranks(engine: Runner, sql: str, result: Rows) -> list[int] | None:
    """A number for each row of the result, shared by rows that tie. None if that is unknown."""
    plan = probe(sql, engine.dialect)
    ranked = plan and ranked_rows(engine, plan, plan.stop)
    if not plan or not ranked:
        return None
    ranks = ranked[1][plan.start : plan.start + len(result.rows)]
    return ranks if len(ranks) == len(result.rows) else None


def cut_tie(engine: Runner, sql: str) -> Choices | None:
    """The choice left by an outermost LIMIT or OFFSET that falls among tied rows which differ."""
    plan = probe(sql, engine.dialect) if is_limited(sql, engine.dialect) else None
    if plan is None:
        return None
    stop = plan.stop
    ranked = ranked_rows(engine, plan, None if stop is None else stop + 1)
    if ranked and stop is not None and _splits(ranked[1], stop):
        ranked = ranked_rows(engine, plan, stop + LONGEST_TIE)
    if not ranked:
        return None
    result, ranks = ranked
    cut = {ranks[edge] for edge in (plan.start, stop or 0) if _splits(ranks, edge)}
    pairs = list(zip(result.rows, ranks, strict=True))
    window = pairs[plan.start : stop]
    tied = result.holding([row for row, rank in pairs if rank in cut])
    kinds = zip((rank for rank in ranks if rank in cut), *vectors(tied), strict=True)
    endless = stop is not None and len(ranks) == stop + LONGEST_TIE and ranks[-1] in cut
    if not window or (len(set(kinds)) == len(cut) and not endless):
        return None
    certain = result.holding([row for row, rank in window if rank not in cut])
    return Choices(certain, tied, len(window), endless)


def hangs_on_inner_tie(engine: Runner, sql: str) -> bool:
    """Whether the result changes with how the LIMIT of a subquery breaks a tie."""
    variants = tie_breaks(sql, engine.dialect)
    results = [result for variant in variants if (result := attempt(engine, variant))]
    return len(results) == 2 and not contains(results[0], results[1], POSITIONAL)


def no_choice(result: Rows) -> Choices:
    return Choices(result, result.holding([]), len(result.rows))


def could_agree(gold: Choices, output: Choices, settings: Comparison) -> bool:
    """Whether the two pick from the same tie: other rows of it, or all of it against a part.

    `output` may have columns that `gold` lacks.
    """
    parts = (gold.certain, gold.tied, output.certain, output.tied)
    columns = [vectors(part) for part in parts]
    clusters = Tolerance.of(settings, *parts).clusters(chain(*columns))
    ours, our_tied, theirs, their_tied = (clusters.snap(part) for part in columns)
    must = _bag(ours)
    may = must + _bag(our_tied)
    for pairing in _pairings(gold, output, [ours, our_tied], [theirs, their_tied], settings):
        their_must = _bag([theirs[at] for at in pairing])
        their_may = their_must + _bag([their_tied[at] for at in pairing])
        if gold.endless or output.endless:
            fits = (gold.endless or their_must <= may) and (output.endless or must <= their_may)
            if fits and (must <= their_may or their_must <= may):
                return True
            continue
        needed, shared = must | their_must, may & their_may
        if gold.size == output.size:
            if needed <= shared and needed.total() <= gold.size <= shared.total():
                return True
        elif may == their_may and may.total() in (gold.size, output.size):
            return True
    return False


def _pairings(
    gold: Choices,
    output: Choices,
    ours: list[list[Vector]],
    theirs: list[list[Vector]],
    settings: Comparison,
) -> list[Pairing]:
    if settings.columns == "name":
        named = by_name(gold.certain, output.certain)
        return [named] if named else []
    pairings = [tuple(range(len(gold.certain.columns)))]
    if settings.columns == "content":
        left, right = ([{*a, *b} for a, b in zip(*side, strict=True)] for side in (ours, theirs))
        options = [[at for at, other in enumerate(right) if values & other] for values in left]
        pairings += [p for p in islice(product(*options), MOST_PAIRINGS) if len({*p}) == len(p)]
    return list(dict.fromkeys(pairings))


def _bag(columns: list[Vector]) -> Counter[Row]:
    return Counter(zip(*columns, strict=True))


def _splits(ranks: list[int], edge: int) -> bool:
    return 0 < edge < len(ranks) and ranks[edge - 1] == ranks[edge]
