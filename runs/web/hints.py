"""A plain explanation of each word on a page that a first-time user would have to look up."""

from judges.core.outcome import Basis, Fault

TERMS = {
    "solver": "What writes the outputs: a model with a prompt, or your own application.",
    "tryout": "An edited prompt on a few chosen cases of a run. Its rate is not the suite's.",
    "basis": "What a verdict rests on: a proof, a check on data, a grader's opinion or a person.",
    "flag": "A note on a verdict, such as a reason to doubt it or the gold. It is not a fail.",
    "cause": "A part of a query that is wrong. A failure is counted once, under its weightiest.",
    "repair": "The output with the fewest edits that make it give the gold's result.",
    "tag": "A reviewer's name for why a case fails. It is counted unless the case passes.",
    "held out": "Labels that are kept from whatever drafts a judge, so that they can measure it.",
    "win rate": "The share of cases in which this run's output is the better. A tie, or a choice "
    "that changed with the order, counts as half.",
    "inconsistent": "The grader is asked twice, with the outputs swapped, and its answers differ.",
    "longer won": "How often the grader chose the longer output, or with no grader, people did. "
    "Graders and people tend to favour length.",
    "kappa": "Agreement beyond chance: 1 is perfect, and 0 is no better than guessing.",
    "doubted": "The judge's later steps get a turn. This stands if none of them decides.",
}

BASES: dict[str, str] = {
    Basis.PROVEN: "True on every database that fits the schema.",
    Basis.OBSERVED: "Seen on data, or by a deterministic check.",
    Basis.JUDGED: "A grader model's opinion.",
    Basis.HUMAN: "A reviewer's decision.",
}

FAULTS: dict[str, str] = {
    Fault.OUTAGE: "A model or a service did not answer.",
    Fault.UNREADABLE: "The grader's reply held no verdict that could be read.",
    Fault.BROKEN_GOLD: "The gold query does not run.",
    Fault.NO_DATABASE: "The case's database could not be reached.",
    Fault.BROKEN_DATABASE: "The case's database is missing or cannot be opened.",
    Fault.BROKEN_JUDGE: "The judge cannot work as it is set up.",
    Fault.NO_OUTPUT: "There is no output to judge.",
    Fault.LIMIT: "A limit on time, size or memory was reached.",
    Fault.CRASH: "The judge or its process stopped with an error.",
}

FLAGS = {
    "fragile": "The rows match here, but the two queries differ on other data.",
    "empty-match": "Both results are empty, and the two queries differ on other data.",
    "empty-gold": "The gold query returns no rows.",
    "duplicates": "The results differ only in duplicate rows.",
    "extra-columns": "The output returns the expected columns and more.",
    "missing-columns": "The output returns only some of the expected columns.",
    "tie": "The difference comes from a choice among tied rows, or a list in no stated order.",
    "rounding": "One result has the other's numbers, rounded.",
    "scale": "One result has a fraction where the other has a percentage.",
    "format": "The same values are written another way, such as a number as text or yes for true.",
    "joined-columns": "One result has some of the other's columns joined into one text.",
    "unmatched-rows": "One result also has the rows with no partner, with zero or NULL.",
    "column-names": "The values match only if columns are paired against their names.",
    "edge-case": "The queries differ only on unusual data, or if a guess about the data is wrong.",
    "wrong-numbers": "The output's prose gives a number that its own query does not return.",
    "unchecked-numbers": "A number in the output's prose could not be traced to its query's rows.",
    "unanswerable": "The question cannot be answered, so the case expects a refusal.",
    "missed-refusal": "The output answers a question that cannot be answered.",
    "needless-refusal": "The output declines, or has no query, though there is an answer.",
    "no-claims": "The answer states no fact, as in a refusal, so none was checked.",
    "several-queries": "The output has several queries, and does not say which it means.",
    "suspect-gold": "A slip in the gold query explains the mismatch. The editor can mend it.",
    "assumed-key": "The proof needs a key or constraint that nothing enforces or has checked.",
    "gold-tie": "The gold query's LIMIT cuts through a tie.",
    "broken-gold": FAULTS[Fault.BROKEN_GOLD],
    "clock": "The result depends on today's date or time.",
    "transpiled": "The queries were translated to another dialect in order to run.",
    "unsure-translation": (
        "A query uses something that may work differently on the engine that ran its translation."
    ),
    "random": "The result depends on chance.",
    "mismatch": "The rows differ, and a grader is asked whether that matters.",
    "disputed": "The result differs from the gold's, but the grader would accept it.",
    "split": "The judges on the panel disagreed.",
    "near-threshold": "The score is close to the judge's threshold.",
    "grader-error": "The grader failed in the tool that these results were imported from.",
    "identical": "Two runs wrote the same output, so a preference counts a tie.",
    "longer-won": "Of two runs' outputs, the grader chose the longer.",
    "shorter-won": "Of two runs' outputs, the grader chose the shorter.",
    "scripted": "This came from a script, not from a model.",
}
CUSTOM_FLAG = "A note that the judge added. Its explanation says more."
