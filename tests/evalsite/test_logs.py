import json
import logging

import pytest

from evalsite import logs
from runs.accounts import links, tokens


@pytest.mark.parametrize("formatter", [logs.JsonFormatter(), logs.TextFormatter(timed=True)])
def test_no_key_password_or_token_reaches_a_log(formatter, admin, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-from-the-environment")
    link, (_, token) = links.issue(admin), tokens.create(admin, "mine")
    text = f"sk-from-the-environment /sign-in/{link}/ {token} redis://:hush@host password=shh"
    record = logging.makeLogRecord(
        {"msg": "Saw %s", "args": (text,), "path": text, "exc_info": (OSError, OSError(text), None)}
        | {"levelname": "ERROR"}
    )
    line = formatter.format(record)
    assert "Saw [hidden] /sign-in/[hidden]/" in line
    assert not [secret for secret in ("sk-from", link, token, "hush", "shh") if secret in line]


def test_a_record_is_one_line_of_json_whatever_its_text():
    record = logging.makeLogRecord({"msg": 'a\n"b" \udc80', "status": 404, "levelname": "INFO"})
    line = logs.JsonFormatter().format(record)
    assert "\n" not in line
    assert json.loads(line).items() >= {"message": 'a\n"b" \\udc80', "status": 404}.items()
