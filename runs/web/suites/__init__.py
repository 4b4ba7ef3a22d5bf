"""The pages of suites and their cases."""
