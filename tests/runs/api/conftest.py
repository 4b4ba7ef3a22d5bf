import pytest
from django.core.management import CommandError

from evalsite.remote import commands
from runs.accounts import tokens
from tests.support.commands import call_command

CASES = "input,expected\n" + "".join(f"q{n},a\n" for n in range(12))


@pytest.fixture
def evalsite(
    live_server, worker, editor, tmp_path, monkeypatch, capsys, settings, already_prepared
):
    """Runs a command and gives its status, output and errors. Work is done while it waits."""
    settings.PUBLIC_URL = live_server.url
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EVALSITE_TOKEN", tokens.create(editor, "ci")[1])
    refresh = commands._refresh
    monkeypatch.setattr(
        commands, "_refresh", lambda *args: (command.meanwhile(), refresh(*args))[1]
    )
    for name, text in {"c.csv": CASES, "good.txt": "a\n" * 12, "bad.txt": "b\n" * 12}.items():
        (tmp_path / name).write_text(text)

    def command(line, server=live_server.url):
        status, refusal = 0, ""
        try:
            call_command(*line.split(), *([] if server is None else ["--server", server]))
        except SystemExit as end:
            status = end.code
        except CommandError as error:
            status, refusal = error.returncode, str(error)
        printed = capsys.readouterr()
        return status, printed.out, printed.err + refusal

    command.meanwhile = worker.drain
    return command
