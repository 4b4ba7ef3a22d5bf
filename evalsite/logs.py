"""The command's log, on standard error: JSON lines for a machine, or plain lines for a person."""

import logging
import os
import re
import sys
import threading
from datetime import UTC, datetime
from typing import Any

import orjson

from judges.core.errors import BadInput
from judges.core.llm.host import Route
from judges.core.llm.secrets import Secrets

OURS = ("evalsite", "runs", "judges")
LEVELS = ("debug", "info", "warning", "error")
FIELDS = ("run", "worker", "method", "path", "status", "ms", "client")
REPEAT_SECONDS = 10

_TOKEN = re.compile(r"(?<=/)[\w-]{40,}|\bevs_[\w-]+|(?<=[Bb]earer )\S+|(?<=password=)[^\s&]+")

logger = logging.getLogger(__name__)


def configure(service: bool) -> None:
    """A `service` runs until stopped, and logs JSON unless a person is watching."""
    usual = "json" if service and not sys.stderr.isatty() else "text"
    as_json = _choice("EVALSITE_LOG_FORMAT", ("json", "text"), usual) == "json"
    level = _choice("EVALSITE_LOG_LEVEL", LEVELS, "info" if as_json else "warning").upper()
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter() if as_json else TextFormatter(timed=service))
    handler.setLevel(level)
    handler.addFilter(Repeats())
    # Below a warning, libraries repeat whole requests. Refused requests have lines of their own.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("django.request").setLevel(logging.ERROR)
    for name in OURS:
        logging.getLogger(name).setLevel(level)
    logging.captureWarnings(True)
    sys.excepthook = _log_crash
    threading.excepthook = lambda crash: _log_crash(*crash[:3])


def hidden(text: str) -> str:
    """Without the environment's keys, the passwords in URLs, and sign-in and API tokens."""
    return _TOKEN.sub("[hidden]", Secrets(Route("")).hidden_in_error(text))


class Repeats(logging.Filter):
    """Drops a warning that was just given: one outage is met in many places, many times."""

    def __init__(self) -> None:
        super().__init__()
        self._last = ("", 0.0)

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING or record.exc_info:
            return True
        message, since = self._last
        if record.getMessage() == message and record.created - since < REPEAT_SECONDS:
            return False
        self._last = (record.getMessage(), record.created)
        return True


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
        }
        line |= {name: getattr(record, name) for name in FIELDS if hasattr(record, name)}
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return orjson.dumps({name: _plain(value) for name, value in line.items()}).decode()


class TextFormatter(logging.Formatter):
    def __init__(self, timed: bool) -> None:
        super().__init__()
        self._timed = timed

    def format(self, record: logging.LogRecord) -> str:
        time = f"{self.formatTime(record, '%Y-%m-%d %H:%M:%SZ')} " if self._timed else ""
        return hidden(f"{time}{record.levelname.lower()}: {super().format(record)}")


def _plain(value: object) -> object:
    if isinstance(value, int | float):
        return value
    return hidden(str(value)).encode(errors="backslashreplace").decode()


def _choice(variable: str, choices: tuple[str, ...], default: str) -> str:
    chosen = os.environ.get(variable, "").strip().lower() or default
    if chosen not in choices:
        raise BadInput(f"{variable} must be one of {', '.join(choices)}.")
    return chosen


def _log_crash(*exception: Any) -> None:
    logger.critical("Evalsite broke", exc_info=exception)
