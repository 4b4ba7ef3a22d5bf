"""kombu's filesystem transport, made safe for several consumers that poll quickly."""

import os
import uuid
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import filesystem, virtual
from kombu.utils.json import dumps, loads


class Channel(filesystem.Channel):
    # Every message goes straight to one queue, so no table of exchanges need be kept on disk.
    supports_fanout = False
    get_table = virtual.Channel.get_table  # type: ignore[assignment]
    _delete = virtual.Channel._delete

    def _size(self, queue: str) -> int:
        """Every client asks this as it connects, so the folder is made here."""
        Path(self.data_folder_in).mkdir(exist_ok=True)
        return int(super()._size(queue))

    def _put(self, queue: str, payload: Any, **kwargs: Any) -> None:  # type: ignore[override]
        """Write under another name first: the stock method lets a consumer read half a file."""
        draft = Path(self.data_folder_out, uuid.uuid4().hex)
        draft.parent.mkdir(exist_ok=True)
        try:
            draft.write_text(dumps(payload))
            draft.rename(f"{draft}.{queue}.msg")
        finally:
            draft.unlink(missing_ok=True)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        """Whoever removes a file has its message. They are all alike, so any will do.

        The stock method moves it to the system's temporary folder, where consumers collide.
        """
        with suppress(FileNotFoundError):
            for name in os.listdir(self.data_folder_in):  # noqa: PTH208 - polled often
                if name.partition(".")[2] == f"{queue}.msg":
                    path = Path(self.data_folder_in, name)
                    # A power cut can leave a file empty.
                    with suppress(FileNotFoundError, ValueError):
                        text = path.read_bytes()
                        path.unlink()
                        return loads(text)
        raise Empty


class Transport(filesystem.Transport):
    Channel = Channel

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:  # type: ignore[override]
        """Celery looks for a signal to stop only between these calls, which it gives 2 seconds."""
        super().drain_events(connection, min(timeout or 0.2, 0.2))
