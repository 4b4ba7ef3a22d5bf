"""How many failures get a repair, how large the repairs are, and whether each one replays.

Run as `python -m benchmarks.causes FOLDER`, where the folder holds `spider/` and `bird/`. The
status is 1 if a repair does not replay, or if fewer than 80% of a Spider system's fails have one.
"""

import asyncio
import sys
from collections import Counter
from difflib import SequenceMatcher
from pathlib import Path
from statistics import median

from benchmarks.public_data import Case, bird, spider
from judges.core.outcome import Outcome, Verdict
from judges.core.sql.causes import with_causes
from judges.core.sql.compare.settings import Comparison
from judges.core.sql.jobs import Execute, Prove
from judges.core.sql.limits import DEFAULT_LIMITS
from judges.core.sql.sandbox.pool import Sandbox

TARGET = 0.8


async def judged(sandbox: Sandbox, case: Case) -> Outcome:
    """As `sql-observed` judges it."""
    proof = await sandbox.decide(Prove(*case, DEFAULT_LIMITS))
    if proof.decided:
        return proof
    job = Execute(*case, DEFAULT_LIMITS, Comparison())
    return await with_causes(job, await sandbox.decide(job), sandbox)


def share_kept(output: str, repair: str) -> float:
    """How many of the output's words are still in the repair."""
    words = output.split()
    blocks = SequenceMatcher(None, words, repair.split(), autojunk=False).get_matching_blocks()
    return sum(block.size for block in blocks) / len(words)


async def report(sandbox: Sandbox, name: str, cases: list[Case]) -> bool:
    outcomes = await asyncio.gather(*(judged(sandbox, case) for case in cases))
    fails = [(c, o) for c, o in zip(cases, outcomes, strict=True) if o.verdict is Verdict.FAIL]
    repairs = [(case, outcome.repair) for case, outcome in fails if outcome.repair]
    replays = await asyncio.gather(*(judged(sandbox, c._replace(output=sql)) for c, sql in repairs))
    has_rows = bool(cases[0].target.database)
    # With only a schema, a repair that is not proven is undecided, and has no causes.
    broken = sum(bool(r.causes) or (has_rows and r.verdict is not Verdict.PASS) for r in replays)
    edits = Counter(len(outcome.causes) for _, outcome in fails if outcome.repair)
    kinds = Counter(outcome.causes[0].kind.value for _, outcome in fails)
    kept = median(share_kept(case.output, sql) for case, sql in repairs)
    print(
        f"{name}: {len(repairs)} of {len(fails)} fails repaired ({len(repairs) / len(fails):.0%}); "
        f"by 1, 2 and 3 edits: {edits[1]}, {edits[2]}, {edits[3]}; "
        f"median share of words kept {kept:.0%}; "
        f"{broken} do not replay\n  {dict(kinds.most_common())}",
        flush=True,
    )
    return not broken and (not has_rows or len(repairs) >= TARGET * len(fails))


async def main(folder: Path) -> int:
    sandbox = Sandbox()
    try:
        met = [await report(sandbox, *system) for system in (*spider(folder), *bird(folder))]
    finally:
        await sandbox.close()
    return int(not all(met))


if __name__ == "__main__":
    raise SystemExit(asyncio.run(main(Path(sys.argv[1]))))
