"""The demo's stand-in grader has a reply for all that its RAG and agent suites ask."""

from evalsite import demo
from evalsite.demo.suites import demo_suites
from runs.results.models import Judgement


def test_each_system_gets_the_verdicts_that_its_script_gives_it(worker, monkeypatch):
    monkeypatch.setattr(demo, "demo_suites", lambda: demo_suites()[2:])
    runs = [worker.work(run) for run in demo.load_demo("")]
    assert [(run.counts["pass"], run.counts["fail"]) for run in runs] == [
        (7, 1),
        (3, 5),
        (5, 1),
        (2, 4),
    ]
    assert not Judgement.objects.exclude(fault="").exists()
    assert set(demo.load_demo("")) == set(runs)
