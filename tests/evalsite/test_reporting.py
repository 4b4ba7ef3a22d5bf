import re

import pytest

from evalsite.commands.shared.reporting import Report, in_words
from judges.core.errors import BadInput
from runs.solvers import catalog
from tests.support.endpoint import Reply
from tests.support.launching import start


@pytest.mark.parametrize(
    "reads",
    [{"suite": "a.json"}, {"sources": [("outputs", "a.json")]}, {"judge": ["exact", "a.json"]}],
)
def test_a_report_is_never_written_over_an_input(reads, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "a.json").touch()
    options = {"export": str(path), "junit": None, "markdown": None, "fail_under": None}
    options["baseline"] = None
    assert Report(options | {"suite": "stored"}).files == {"export": path}
    with pytest.raises(BadInput, match="one of this command's inputs"):
        Report(options | reads)


def test_a_run_with_errors_names_the_first_ones_cause(worker, provider):
    provider.script = Reply(status=500)
    solver = catalog.save("app", {"kind": "http", "url": provider.url})
    run = worker.work(start(2, solver, judges=["exact"]))
    assert re.search("The first: .* it answered 500", in_words(run))
