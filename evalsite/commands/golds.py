"""The `golds` command."""

from argparse import ArgumentParser
from typing import Any

from evalsite.commands.shared.base import EvalsiteCommand, add_run_argument
from evalsite.remote import add_server_argument, is_remote
from runs.results.lookup import run_named
from runs.review import golds


class Command(EvalsiteCommand):
    help = "Make golds of the outputs that people passed in a run, as one new version of its suite"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_run_argument(parser)
        add = parser.add_argument
        add("--only-missing", action="store_true", help="leave alone the cases that have a gold")
        add("--text", action="store_true", help="take the text of an output that called tools")
        add_server_argument(parser)

    def perform(self, **options: Any) -> None:
        choices = {name: options[name] for name in ("only_missing", "text")}
        if is_remote(options):
            from evalsite.remote import commands

            saved = commands.golds(self, options, choices)
        else:
            saved = golds.save(run_named(options["run"]), None, **choices).as_json()
        text = saved.pop("text")
        self.answer(saved, text)
