"""The options that `run` and `rescore` share."""

from argparse import ArgumentParser
from typing import Any

from evalsite.choices import judge_named
from judges.core.errors import BadInput
from runs.execution.launch import Options
from runs.results.models.run import DEFAULT_CONCURRENCY


def add_scoring_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("scoring").add_argument
    many: dict[str, Any] = {"action": "append", "default": []}
    add(
        "--judge", metavar="J", help="a library name or a YAML file; default: sql or answer", **many
    )
    add("--advisory", metavar="J", help="a judge that is only reported", **many)
    add("--grader", metavar="MODEL", default="", help="for judges that name no model")
    add("--name", default="", help="the run's name")
    add("--tag", metavar="K=V", help="a label on the run", **many)
    add(
        "--concurrency",
        metavar="N",
        type=int,
        help=f"model calls in flight over all workers; default: {DEFAULT_CONCURRENCY}",
    )
    add("--budget", metavar="USD", type=float, help="pause once this much is spent in all")
    add("--no-cache", action="store_true", help="reuse no stored verdict or reply")


def scoring_options(options: dict[str, Any]) -> Options:
    return Options(
        judges=[judge_named(choice) for choice in options["judge"]],
        advisory=[judge_named(choice) for choice in options["advisory"]],
        grader=options["grader"],
        tags=tags_of(options),
        concurrency=options["concurrency"],
        budget=options["budget"],
        use_cache=not options["no_cache"],
    )


def tags_of(options: dict[str, Any]) -> dict[str, str]:
    return dict(map(_tag, options["tag"]))


def _tag(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key.strip() and equals):
        raise BadInput(f"--tag {text!r} should be written KEY=VALUE.")
    return key.strip(), value.strip()
