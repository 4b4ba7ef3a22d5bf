"""Finding and counting results without reading a whole run.

`filters` defines a filter and `search` applies one to a run. The other modules give a run's
verdicts and its cases' fields in forms that are small enough to cache.
"""
