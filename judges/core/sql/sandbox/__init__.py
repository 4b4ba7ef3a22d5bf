"""Untrusted SQL is parsed and run only in child processes, which can be ended and replaced.

`pool`, `backlog` and `process` run in the parent, and the other modules in a child.
"""
