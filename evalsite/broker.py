"""kombu's filesystem transport, made safe for consumers that poll quickly."""

import time
import uuid
from pathlib import Path
from typing import Any

from kombu.transport import filesystem, virtual  # type: ignore[attr-defined]
from kombu.utils.json import dumps


class Channel(filesystem.Channel):  # type: ignore[misc]
    # Every message goes straight to one queue, so no table of exchanges need be kept on disk.
    supports_fanout = False
    get_table = virtual.Channel.get_table
    _delete = virtual.Channel._delete

    def _put(self, queue: str, payload: Any, **kwargs: Any) -> None:
        """Write under another name first: the stock method lets a consumer read half a file."""
        draft = Path(self.data_folder_out, f"{time.time_ns()}_{uuid.uuid4().hex}")
        draft.write_text(dumps(payload))
        draft.rename(f"{draft}.{queue}.msg")


class Transport(filesystem.Transport):  # type: ignore[misc]
    Channel = Channel
