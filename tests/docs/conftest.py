"""Follows a page as a reader would, on a server and a worker in this process.

Blocks tagged `sh` and `python` are run, and so are the commands in untagged ones. `sh exit=1` must
end with that status. An `output` block's lines must be among those that the last block printed.
"""

import logging
import re
import shlex
import subprocess
import threading
from pathlib import Path

import pytest
from django.db import connection

from tests.support.commands import call_command
from tests.support.docs import commands, fences, surprises

ADDRESSES = ("http://127.0.0.1:8000", "https://evals.example.com")


@pytest.fixture
def follow(live_server, worker, provider, tmp_path, monkeypatch, capfd, caplog, recwarn):
    """Follows a page with its placeholders filled in, and gives what it printed.

    It fails on any warning, and on anything but progress on standard error.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("evalsite.commands.shared.base.prepare", lambda: None)

    def shell(line, status=0):
        if exported := re.fullmatch(r"export (\w+)=\$\((.*)\)", line):
            monkeypatch.setenv(exported[1], shell(exported[2]).strip())
            return ""
        if line.startswith("curl "):
            return subprocess.run(line, shell=True, check=True, capture_output=True).stdout.decode()
        program, *words = shlex.split(line)
        assert program == "evalsite"
        assert _status_of(words) == status, line
        printed = capfd.readouterr()
        assert surprises(printed.err) == [], line
        return printed.out

    def follow(name, placeholders=()):
        printed, last, names = "", "", {}
        for language, file, text in fences(name):
            for old, new in (
                dict.fromkeys(ADDRESSES, live_server.url) | dict(placeholders)
            ).items():
                text = text.replace(old, new)
            if language == "output":
                assert set(text.splitlines()) <= set(last.splitlines()), last
            elif file and language != "sh":
                Path(file).write_text(text)
            elif language in ("sh", "python", ""):
                assert text.count("://") == text.count(live_server.url)
                if language == "python" and "evalsite" not in text:
                    exec(text, names)
                status = int(file.removeprefix("exit=") or 0)
                last = "".join(shell(line, status) for line in commands(language, text))
                printed += last
        assert surprises(capfd.readouterr().err) == []
        assert [each.message for each in caplog.records if each.levelno >= logging.WARNING] == []
        assert [str(each.message) for each in recwarn if _is_shown(each)] == []
        return printed

    done = threading.Event()

    def work():
        while not done.wait(0.03):
            worker.drain()
        connection.close()

    thread = threading.Thread(target=work)
    thread.start()
    yield follow
    done.set()
    thread.join()


def _status_of(words):
    try:
        call_command(*words)
    except SystemExit as ended:
        return ended.code
    return 0


def _is_shown(warning):
    """Python hides these kinds from a user."""
    hidden = (DeprecationWarning, PendingDeprecationWarning, ResourceWarning, ImportWarning)
    return not issubclass(warning.category, hidden)
