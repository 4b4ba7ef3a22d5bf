"""Every page at a million results, while a run is scored and twenty people review."""

from benchmarks.scale.measuring import measure

__all__ = ["measure"]
