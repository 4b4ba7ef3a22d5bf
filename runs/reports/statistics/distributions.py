"""Tail areas and quantiles that the standard library lacks."""

from collections.abc import Callable
from functools import lru_cache
from math import exp, lgamma, log, log1p
from statistics import NormalDist

ALPHA = 0.05
NORMAL = NormalDist()
Z = NORMAL.inv_cdf(1 - ALPHA / 2)


def boundary(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    """The last point at which `holds` is true, going from `inside` towards `outside`."""
    for _ in range(60):
        middle = (inside + outside) / 2
        if holds(middle):
            inside = middle
        else:
            outside = middle
    return inside


def fair_coin_tail(heads: int, tosses: int) -> float:
    """The chance of at most this many heads."""
    return 1.0 if heads >= tosses else _beta_area(tosses - heads, heads + 1, 0.5)


@lru_cache(maxsize=1024)
def student(degrees: int) -> float:
    """How many standard errors a two-sided 95% t interval spans on each side."""

    def likely(t: float) -> bool:
        return _beta_area(degrees / 2, 0.5, degrees / (degrees + t * t)) >= ALPHA

    return boundary(likely, Z, 13.0)


def _beta_area(a: float, b: float, x: float) -> float:
    """The regularised incomplete beta function, for 0 < x < 1."""
    if x > (a + 1) / (a + b + 2):
        # The continued fraction converges quickly only on the near side of the mean.
        return 1 - _beta_area(b, a, 1 - x)
    front = exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x)) / a
    return front / _beta_fraction(a, b, x)


def _beta_fraction(a: float, b: float, x: float) -> float:
    """1 + d1/(1 + d2/(1 + ...)), evaluated from the front by Lentz's method."""
    tiny = 1e-300
    value, upper, lower = 1.0, 1.0, 0.0
    for step in range(1, 20_000):
        m = step // 2
        rise = -(a + m) * (a + b + m) if step % 2 else m * (b - m)
        term = rise * x / ((a + step - 1) * (a + step))
        lower = 1 / (1 + term * lower or tiny)
        upper = 1 + term / upper or tiny
        value *= upper * lower
        if abs(upper * lower - 1) < 1e-15:
            break
    return value
