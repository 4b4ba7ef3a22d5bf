"""The ways in which work is refused."""

from judges.core.outcome import Fault


class BadInput(ValueError):
    """Something that a user gave is wrong. The message names the cause and is shown as it is."""


class BadDatabase(BadInput):
    """A case's database cannot be used. `fault` tells one that is away from one that is broken."""

    def __init__(self, message: str, fault: Fault = Fault.BROKEN_DATABASE) -> None:
        super().__init__(message)
        self.fault = fault


class Halt(Exception):
    """No further model call can succeed, so the run pauses and its open cases stay open."""


class FunctionRaised(Exception):
    """A user's function broke as a judge. The message says how and where, so it needs no log."""
