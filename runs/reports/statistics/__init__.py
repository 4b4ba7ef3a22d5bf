"""Statistics on plain numbers.

SciPy takes longer to import than `evalsite report` takes to run, so only the functions that need
it import it. A plain pass rate does not.
"""
