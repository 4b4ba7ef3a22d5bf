"""A judge's scores by what people said: their passes above the axis, their fails below it."""

from typing import Any

from runs.reports.agreement.calibration import Calibration
from runs.results.tally import BINS

LEFT, STEP, AXIS, TALLEST = 20, 38, 84, 52


def score_chart(calibration: Calibration) -> dict[str, Any] | None:
    """What judges/scores.html draws. Scores that are all 0 or 1 say no more than the verdicts."""
    if all(score in (0, 1) for score, _ in calibration.scores):
        return None
    bins = calibration.bins
    most = max(max(each.passed, each.failed) for each in bins)
    bars = []
    for place, each in enumerate(bins):
        for human, count in (("pass", each.passed), ("fail", each.failed)):
            height = round(max(TALLEST * count / most, 2), 1)
            top = AXIS - height if human == "pass" else AXIS
            label = top - 4 if human == "pass" else top + height + 12
            bar = {"x": LEFT + place * STEP + 2, "y": top, "height": height, "label": label}
            if count:
                bars.append(bar | {"bin": each, "place": place, "human": human, "count": count})
    current, best = calibration.current, calibration.best
    return {
        "bars": bars,
        "ticks": [(_across(n / BINS), f"{n / BINS:g}") for n in range(0, BINS + 1, 2)],
        "current": current and _across(current.threshold),
        "best": best != current and best and _across(best.threshold),
    }


def _across(score: float) -> float:
    return round(LEFT + score * BINS * STEP, 1)
