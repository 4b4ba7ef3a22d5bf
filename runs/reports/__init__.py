"""Read-only views of runs: statistics, comparisons, agreement and export."""
