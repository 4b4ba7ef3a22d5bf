"""Whether the endpoints that were configured can be reached from this host."""

import socket
from urllib.parse import urlsplit

from runs.execution.outages import first_line

TIMEOUT = 2


def address_trouble(url: str) -> str:
    """Opens a connection and sends nothing, so it costs nothing."""
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    try:
        socket.create_connection((parts.hostname, port), TIMEOUT).close()
    except (OSError, UnicodeError) as error:
        return f"Its address cannot be reached from here: {first_line(error)}."
    return ""
