from argparse import ArgumentParser
from typing import Any

from evalsite.commands.shared.base import EvalsiteCommand
from judges.core.errors import BadInput
from runs.suites.corrections import described
from runs.suites.editing import discard_corrections
from runs.suites.store import suite_named


class Command(EvalsiteCommand):
    help = "List or discard the changes that the dashboard made to a suite's cases"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("suite", metavar="SUITE", help="a stored suite's name")
        parser.add_argument(
            "--discard", metavar="ID", nargs="*", help="take these cases, or all, back to the file"
        )

    def perform(self, **options: Any) -> None:
        if not (version := suite_named(options["suite"])):
            raise BadInput(f"No suite has the name {options['suite']!r}.")
        if options["discard"] is not None:
            version = discard_corrections(version.head, options["discard"] or None)
            self.tell(f"Discarded. The suite is now at version {version.number}.")
        found = described(version.head)
        self.answer({"corrections": found}, "\n".join(map(_in_words, found)) or "No corrections.")


def _in_words(correction: dict[str, Any]) -> str:
    by = f" by {correction['by']}" if correction["by"] else ""
    lines = [f"Case {correction['id']}, {correction['action']}{by}: {correction['input'][:200]!r}"]
    if not correction["applies"]:
        return f"{lines[0]}\n  Set aside while the file has changed this case."
    for field, value in correction["changes"].items():
        lines.append(f"  {field}: {value['now']!r}; the file has {value['file']!r}")
    return "\n".join(lines)
