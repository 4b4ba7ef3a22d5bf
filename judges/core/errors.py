"""The two ways in which work is refused."""


class BadInput(ValueError):
    """Something that a user gave is wrong. The message names the cause and is shown as it is."""


class Halt(Exception):
    """No further model call can succeed, so the run pauses and its open cases stay open."""
