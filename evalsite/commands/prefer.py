"""The `prefer` command."""

from argparse import ArgumentParser
from collections.abc import Sequence
from typing import Any

from evalsite.address import dashboard_url
from evalsite.commands.shared.base import UNFINISHED, EvalsiteCommand, add_run_argument
from evalsite.commands.shared.reporting import resume_command
from evalsite.commands.shared.run_options import add_grader_arguments, request_from
from evalsite.remote import add_server_argument, is_remote
from evalsite.waiting import Waiter
from judges.library.definitions import DEFAULT_PREFERENCE
from runs.execution.preferences import prefer
from runs.reports.compare.baselines import base_for
from runs.reports.preferences.figures import Figures, with_adjusted
from runs.results.lookup import run_named
from runs.results.models import Preference, Run, State


class Command(EvalsiteCommand):
    help = "Ask a grader, in both orders, whether other runs' outputs are better than a base run's"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_run_argument(parser, "base")
        add_run_argument(parser, "other", nargs="+")
        parser.add_argument(
            "--judge",
            dest="judges",
            metavar="J",
            action="append",
            default=[],
            help="a preference judge's name or YAML file, or `none` for people's votes alone; "
            f"default: {DEFAULT_PREFERENCE}",
        )
        add_grader_arguments(parser.add_argument)
        add_server_argument(parser)

    def perform(self, **options: Any) -> int:
        request = request_from(options)
        if is_remote(options):
            from evalsite.remote import commands

            return print_preferences(self, commands.prefer(self, options, request))
        others = [run_named(reference) for reference in options["other"]]
        base, note = base_for(options["base"], others)
        if note:
            self.tell(note)
        waiter = Waiter()
        runs = waiter.start(lambda: [each.run for each in prefer(base, others, request)])
        waiter.wait()
        return print_preferences(self, list(map(described, runs)))


def described(run: Run) -> dict[str, Any]:
    """The figures of a preference's run, with its `text` and `url`."""
    figures = Figures(Preference.objects.get(run=run))
    text, url = figures.in_words(), dashboard_url(run.get_absolute_url())
    if run.state != State.DONE:
        text += f"\n  To go on: {resume_command(run)}"
    elif figures.errors:
        text += f"\n  To ask those again: {resume_command(run)} --retry-errors"
    return figures.as_json() | {"text": text, "url": url}


def print_preferences(command: EvalsiteCommand, found: Sequence[dict[str, Any]]) -> int:
    """Print preferences as `described` gives them, and return the exit status."""
    found = with_adjusted(found)
    texts = [f"{each.pop('text')}\n  {each['url']}" for each in found]
    if len(found) > 1:
        adjusted = ", ".join(f"{each['adjusted_p_value']:.3f}" for each in found)
        texts.append(f"Allowing for {len(found)} comparisons, the p-values are {adjusted}.")
    command.answer({"preferences": found}, "\n\n".join(texts))
    unfinished = [
        n for n, each in enumerate(found) if each["state"] != State.DONE or each["errors"]
    ]
    for number in unfinished if command.as_json else ():
        command.tell(texts[number])
    return UNFINISHED if unfinished else 0
