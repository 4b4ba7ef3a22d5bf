from dataclasses import asdict
from typing import Any

from django.db import Error

from evalsite.commands.shared.base import EvalsiteCommand
from evalsite.start import prepare
from judges import __version__
from judges.core.errors import BadInput
from judges.core.text import printable
from runs.execution import outages
from runs.health.checks import Checkup, HealthCheck, examine, without_database


class Command(EvalsiteCommand):
    help = "Check workers, the queue, endpoints and databases"

    def needs_installation(self, options: dict[str, Any]) -> bool:
        return False

    def perform(self, **options: Any) -> int:
        try:
            prepare()
            found = examine()
        except (BadInput, Error, OSError) as error:
            found = without_database(outages.explain(error) or outages.first_line(error))
        sections = {name: [*map(asdict, checks)] for name, checks in found.sections.items()}
        self.answer({"healthy": found.healthy, "release": __version__, **sections}, _text(found))
        return 0 if found.healthy else 1


def _text(found: Checkup) -> str:
    lines = [f"Evalsite {__version__}"]
    for name, checks in found.sections.items():
        lines += ["", name.capitalize(), *(map(_line, checks) if checks else ["  none"])]
    return "\n".join([*lines, "", found.sentence])


def _line(check: HealthCheck) -> str:
    place = f" ({check.place})" if check.place else ""
    lines = [f"  {check.state:<8} {check.name}: {check.detail}{place}", check.trouble]
    shown = (printable(line) for line in lines if line)
    return f"\n{'':11}".join(shown)
