"""Where the marks and ticks of a chart go. The templates in charts/ draw them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import ceil, floor, log10
from typing import Any, Self

from runs.reports.rates import Rate
from runs.results.models import Run

WIDTH, HEIGHT = 620, 230
LEFT, RIGHT, TOP, BOTTOM = 46, 596, 10, 204
SMALLEST_STEP = 0.001
COLOURS = 6
# Series differ in shape as well as in colour.
SHAPES = (
    "m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0",
    "m-4-4h8v8h-8z",
    "m0-5.5l5.5 5.5-5.5 5.5-5.5-5.5z",
    "m0-5.5l5.5 9.5h-11z",
    "m0 5.5l5.5-9.5h-11z",
)


@dataclass(frozen=True, slots=True)
class Scale:
    """A linear axis that starts and ends on a round number."""

    ticks: tuple[float, ...]

    @classmethod
    def over(cls, values: Iterable[float]) -> Self:
        listed = list(values) or [0.0, 1.0]
        low, high = min(listed), max(listed)
        rough = max((high - low) / 5, SMALLEST_STEP)
        unit = 10.0 ** floor(log10(rough))
        step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= rough * 0.999)
        first = floor(round(low / step, 6))
        last = max(ceil(round(high / step, 6)), first + 1)
        return cls(tuple(round(place * step, 12) for place in range(first, last + 1)))

    @classmethod
    def of_rates(cls, rates: Iterable[Rate]) -> Self:
        return cls.over(end for rate in rates for end in (*rate.interval, rate.most))

    def place(self, value: float, start: float = 0, end: float = 100) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(start + share * (end - start), 1)


@dataclass(frozen=True, slots=True)
class Point:
    """One run's pass rate, at some place along the horizontal axis."""

    x: float
    x_text: str
    rate: Rate
    run: Run


def rate_plot(
    points: Sequence[Point],
    names: Sequence[str],
    across: Scale,
    label: Callable[[float], str],
    *,
    joined: bool = False,
) -> dict[str, Any]:
    """What charts/plot.html needs to draw pass rates with their intervals.

    Runs of one name are a series, which takes its look from the name's place in `names`.
    """
    up = Scale.over(end for point in points for end in point.rate.interval)
    series = []
    for number, name in enumerate(names):
        if not (members := [point for point in points if point.run.name == name]):
            continue
        marks = [_mark(point, across, up) for point in members]
        series.append(
            {
                "name": name,
                "colour": number % COLOURS + 1,
                "shape": SHAPES[number % len(SHAPES)],
                "marks": marks,
                "line": " ".join(f"{m['x']},{m['y']}" for m in marks) if joined else "",
            }
        )
    return {
        "box": {"width": WIDTH, "height": HEIGHT, "left": LEFT, "right": RIGHT, "bottom": BOTTOM},
        "x_ticks": [(across.place(tick, LEFT + 16, RIGHT), label(tick)) for tick in across.ticks],
        "y_ticks": [(up.place(tick, BOTTOM, TOP), f"{tick * 100:g}%") for tick in up.ticks],
        "series": series,
        "points": points,
    }


def _mark(point: Point, across: Scale, up: Scale) -> dict[str, Any]:
    return {
        "point": point,
        "label": f"{point.run.name} #{point.run.pk}, {point.x_text}: {point.rate.sentence}",
        "x": across.place(point.x, LEFT + 16, RIGHT),
        "y": up.place(point.rate.value, BOTTOM, TOP),
        "low": up.place(point.rate.interval.low, BOTTOM, TOP),
        "high": up.place(point.rate.interval.high, BOTTOM, TOP),
    }
