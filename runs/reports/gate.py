"""Gates for CI. Undecided cases never settle one: a gate that they could tip says so."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from judges.core.errors import BadInput
from runs.reports.compare import Comparison, compare
from runs.reports.findings import change, names
from runs.reports.rates import Rate, counted, percent
from runs.reports.statistics.paired import Difference
from runs.results.lookup import run_named
from runs.results.models import Run

PINNED = "pinned"


class Status(IntEnum):
    """The values are exit statuses."""

    PASSED = 0
    FAILED = 1
    UNDECIDED = 3


class Check(NamedTuple):
    name: str
    status: Status
    reason: str


@dataclass(frozen=True, slots=True)
class Gate:
    """The checks asked of one run. With none, it passes."""

    run: Run
    checks: list[Check]
    comparison: Comparison | None = None

    @property
    def status(self) -> Status:
        return _worst(check.status for check in self.checks)

    @property
    def reasons(self) -> list[str]:
        return [f"Gate {check.status.name.lower()}: {check.reason}" for check in self.checks]

    def as_json(self) -> dict[str, Any]:
        return {
            "run": self.run.pk,
            "status": self.status.name.lower(),
            "exit_status": int(self.status),
            "checks": [
                {"name": name, "status": status.name.lower(), "reason": reason}
                for name, status, reason in self.checks
            ],
        }


def exit_status(gates: Iterable[Gate]) -> int:
    return int(_worst(gate.status for gate in gates))


def _worst(statuses: Iterable[Status]) -> Status:
    order = [Status.PASSED, Status.UNDECIDED, Status.FAILED]
    return max(statuses, key=order.index, default=Status.PASSED)


def read_rate(text: str | float) -> float:
    """A rate as a user writes it: 0.8 or 80%."""
    written = str(text).strip()
    try:
        rate = float(written[:-1]) / 100 if written.endswith("%") else float(written)
    except ValueError:
        rate = -1
    if not 0 <= rate <= 1:
        raise BadInput(f"{written!r} is not a rate. Write it like 0.8 or 80%.")
    return rate


def baseline_named(reference: str, suite: int) -> Run:
    """A run by its number or name, or the one pinned for this suite if the word is `pinned`."""
    if reference != PINNED:
        return run_named(reference)
    if run := Run.objects.filter(suite_version__head=suite, baseline=True).first():
        return run
    raise BadInput("This suite has no pinned baseline. Pin a run on the suite's page.")


def check(run: Run, fail_under: float | None = None, baseline: Run | None = None) -> Gate:
    checks, comparison = [], None
    if fail_under is not None:
        checks.append(_floor(Rate.of(run.counts, run.total), read_rate(fail_under)))
    if baseline:
        comparison = compare(baseline, run)
        checks.append(_regression(comparison))
    return Gate(run, checks, comparison)


def _floor(rate: Rate, floor: float) -> Check:
    # 7.1% read as a float is a little under 71 in 1,000, or a little over.
    wanted, shown = floor - 1e-12, f"{floor * 100:g}%"
    if rate.value >= wanted:
        status, reason = Status.PASSED, f"{percent(rate.value)} pass, which meets {shown}."
    elif rate.most < wanted:
        status, reason = Status.FAILED, f"{rate.sentence}, which is under {shown}."
    else:
        status, reason = Status.UNDECIDED, f"{rate.sentence}: {shown} is still within reach."
    return Check("fail-under", status, reason)


def _regression(comparison: Comparison) -> Check:
    def worse(difference: Difference) -> bool:
        return difference.significant and difference.value < 0

    base, _ = names([comparison.base, comparison.other])
    seen = change(comparison.difference)
    worst, best = comparison.extremes
    if worse(best):
        return Check("baseline", Status.FAILED, f"significantly worse than {base} ({seen}).")
    if not worse(worst):
        return Check("baseline", Status.PASSED, f"not significantly worse than {base} ({seen}).")
    cases = counted(comparison.undecided.bit_count(), "undecided case")
    reason = f"whether it is significantly worse than {base} depends on {cases}."
    return Check("baseline", Status.UNDECIDED, reason)
