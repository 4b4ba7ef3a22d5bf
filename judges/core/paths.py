"""Paths as users type them."""

import os
from pathlib import Path

from judges.core.errors import BadInput


def typed_path(given: str | Path) -> Path:
    """The path with `~` expanded. It need not exist, but one that never could is `BadInput`."""
    path = Path(os.path.expanduser(given))  # noqa: PTH111 - pathlib raises for an unknown user
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        raise BadInput(f"{given} cannot be used: {error.strerror}.") from None
    except ValueError:
        raise BadInput(f"{str(given)!r} holds a character that no path can.") from None
    return path
