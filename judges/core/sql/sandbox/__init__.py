"""Untrusted SQL is parsed and run only in child processes, which can be ended and replaced."""

from judges.core.sql.jobs import Description
from judges.core.sql.sandbox.pool import Sandbox

__all__ = ["Description", "Sandbox"]
