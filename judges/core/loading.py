"""Starting a process without the garbage collector in the way."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading(threshold: int | None = None) -> Iterator[None]:
    """For imports, which make many lasting objects and no garbage. No collection walks those.

    Afterwards the collector comes once in `threshold` new objects, if that is given.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if threshold:
            gc.set_threshold(threshold)
        gc.enable()
