"""The rows that an outermost LIMIT could have kept, had the engine broken a tie otherwise."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain, islice, product

from judges.core.sql.compare.columns import Pairing, by_name
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.compare.values import Tolerance, Vector, vectors
from judges.core.sql.engines.session import Session
from judges.core.sql.rows import Row, Rows
from judges.core.sql.ties.choices import Choices
from judges.core.sql.ties.ranking import ranked_rows

LONGEST_TIE = 10_000
MOST_PAIRINGS = 200


@dataclass(frozen=True, slots=True)
class TiedRows:
    """A result holds every `certain` row, and is filled up to `size` from the `tied` ones.

    `endless` means that the tie runs on past the rows that were read.
    """

    certain: Rows
    tied: Rows
    size: int
    endless: bool = False


def tie_ranks(session: Session, query: Choices, result: Rows) -> list[int] | None:
    """A number for each row of the result, shared by rows that tie. None if that is unknown."""
    if not query.kept or not (ranked := ranked_rows(session, query, query.kept[1])):
        return None
    ranks = ranked[1][query.kept[0] :][: len(result.rows)]
    return ranks if len(ranks) == len(result.rows) else None


def cut_tie(session: Session, query: Choices) -> TiedRows | None:
    """The choice left by an outermost LIMIT or OFFSET that falls among tied rows which differ."""
    if not (query.kept and query.cuts_rows):
        return None
    start, stop = query.kept
    ranked = ranked_rows(session, query, None if stop is None else stop + 1)
    if ranked and stop is not None and _splits(ranked[1], stop):
        ranked = ranked_rows(session, query, stop + LONGEST_TIE)
    if not ranked:
        return None
    result, ranks = ranked
    cut = {ranks[edge] for edge in (start, stop or 0) if _splits(ranks, edge)}
    pairs = list(zip(result.rows, ranks, strict=True))
    window = pairs[start:stop]
    tied = result.holding([row for row, rank in pairs if rank in cut])
    kinds = zip((rank for rank in ranks if rank in cut), *vectors(tied), strict=True)
    endless = stop is not None and len(ranks) == stop + LONGEST_TIE and ranks[-1] in cut
    if not window or (len(set(kinds)) == len(cut) and not endless):
        return None
    certain = result.holding([row for row, rank in window if rank not in cut])
    return TiedRows(certain, tied, len(window), endless)


def no_choice(result: Rows) -> TiedRows:
    return TiedRows(result, result.holding([]), len(result.rows))


def could_agree(gold: TiedRows, output: TiedRows, settings: Comparison) -> bool:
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
    gold: TiedRows,
    output: TiedRows,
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
