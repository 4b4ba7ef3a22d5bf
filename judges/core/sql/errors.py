"""The ways in which a query can fail to give rows. Each message is fit to show."""

from judges.core.outcome import Fault


class SqlError(Exception):
    """A query gave no usable result."""


class Rejected(SqlError):
    """The engine refuses the query, or the query tries to write."""


class Unparsable(SqlError):
    """The parser cannot read the text as one query. An engine still might."""


class NotAQuery(Unparsable):
    """The text is SQL, but it writes or holds several statements."""


class Untranslatable(SqlError):
    """The query may be right in its own dialect, but cannot be run on the engine at hand."""


class LimitReached(SqlError):
    """The query is too long, deep, slow or large to judge."""


class TooManyRows(LimitReached):
    """The query runs, but its result is past the row limit."""


class Unavailable(SqlError):
    """The database cannot be opened or reached, for now."""

    fault = Fault.NO_DATABASE


class Broken(Unavailable):
    """The database is damaged or does not load, so trying again cannot help."""

    fault = Fault.BROKEN_DATABASE


def sentence(error: object) -> str:
    """The error's message with a closing stop."""
    return str(error).rstrip(".") + ("" if str(error).endswith(("!", "?")) else ".")
