import shutil

from tests.faults.harness import storm
from tests.support.needs import missing


def test_a_short_storm_loses_nothing(installation):
    if installation.team and not shutil.which("redis-server"):
        missing("redis-server on the PATH")
    figures = storm(
        installation, cases=150, kills=2, workers=1, concurrency=4, outage=0.5, busy=True
    )
    assert not figures.faults, str(figures)
    assert figures.kills_after_the_end < 2
    assert figures.errors and figures.repeated_messages and figures.overrides_acknowledged
