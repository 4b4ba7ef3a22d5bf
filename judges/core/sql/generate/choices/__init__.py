"""Queries that tell whether, on some database, a query leaves the engine a choice of result.

SQL leaves open which tied rows a LIMIT keeps, which row a bare column comes from, how a window
numbers tied rows and in what order an aggregate joins its values. Each such place gets a probe.
Where no probe finds anything, the query has one right result, however an engine goes about it.
"""

from sqlglot import exp

from judges.core.sql.generate.choices.cuts import cut_probes, order_probe
from judges.core.sql.generate.choices.picks import pick_probes
from judges.core.sql.generate.choices.terms import Fixed, Probe, Terms
from judges.core.sql.generate.choices.windows import window_probes
from judges.core.sql.generate.lineage import Lineage

__all__ = ["Fixed", "Probe", "choice_probes", "outermost", "tie_probe"]


def choice_probes(lineage: Lineage) -> list[Probe]:
    root = outermost(lineage.trees[0])
    probes = []
    for query in lineage.nodes:
        if isinstance(query, exp.Query):
            terms = Terms(query, lineage)
            found = [*cut_probes(terms)]
            if isinstance(query, exp.Select):
                found += [*window_probes(terms), *pick_probes(terms)]
            for sql, fixed in found:
                probes.append(Probe(terms.in_place(sql), fixed if query is root else Fixed.NOTHING))
    return probes


def tie_probe(lineage: Lineage) -> Probe:
    """For ties in the order of the whole result."""
    terms = Terms(outermost(lineage.trees[0]), lineage)
    return Probe(terms.in_place(order_probe(terms)), Fixed.COLUMNS)


def outermost(tree: exp.Query) -> exp.Query:
    """The query inside any brackets that add nothing."""
    while isinstance(tree, exp.Subquery) and not (tree.args.get("order") or tree.args.get("limit")):
        tree = tree.this
    return tree
