"""The command-line options that say what to run, and the `RunRequest` that they fill in."""

from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from judges.core.llm import parameters
from judges.core.policy import LENIENT_FLAGS
from runs.execution.request import OutputSource, RunRequest, parse_tags
from runs.results.models.run import DEFAULT_CONCURRENCY
from runs.suites.columns import parse_mapping

_REPEATED: dict[str, Any] = {"action": "append", "default": []}


def add_suite_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--database",
        metavar="X",
        default="",
        help="a SQLite or DuckDB file, a .sql script, a folder of tables or of databases, or the "
        "URL of a server or warehouse",
    )
    add(
        "--schema",
        metavar="X",
        default="",
        help="DDL: a file, or a folder of NAME.sql or migrations",
    )
    add("--dbt", metavar="PATH", default="", help="a dbt project's folder, or its manifest.json")
    add(
        "--expected-rows",
        metavar="FOLDER",
        help="recorded results: a folder or zip of ID.csv or ID.parquet",
    )
    add("--dialect", metavar="D", default="", help="the queries' sqlglot dialect")
    add(
        "--column",
        metavar="FIELD=HEADER",
        help="the column that holds a field, such as input=text or input=a.b.0; repeatable",
        **_REPEATED,
    )


def add_run_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("cases", metavar="SUITE", help="a file, or a stored suite's name")
    add = parser.add_argument_group("outputs (default: the suite's `output` column)").add_argument
    # One list for both, as runs are reported in the order of the options.
    source = {"dest": "sources", **_REPEATED}
    add(
        "--outputs",
        metavar="FILE",
        type=OutputSource,
        help="ready-made, in a file or a folder of ID.csv or ID.sql; one run each",
        **source,
    )
    add("--solver", metavar="MODEL", type=_solver, help="writes them; one run each", **source)
    add(
        "--prompt",
        dest="prompts",
        metavar="FILE",
        help="text or YAML, or a stored prompt's name; one run each, with each solver",
        **_REPEATED,
    )
    add("--param", metavar="K=V", help="for the solvers, such as max_tokens=500", **_REPEATED)
    add("--trials", metavar="N", type=int, default=1, help="repeat each case")
    add_suite_arguments(parser)
    add = parser.add_argument_group("sampling").add_argument
    add("--limit", metavar="N", type=int, help="only the first N cases")
    add("--sample", metavar="N", type=int, help="only N cases, drawn at random")
    add("--seed", metavar="S", type=int, help="for --sample")
    add_scoring_arguments(parser, "sql or answer")


def add_scoring_arguments(parser: ArgumentParser, default_judges: str) -> None:
    add = parser.add_argument_group("scoring").add_argument
    judge = f"a library name or a YAML file; default: {default_judges}"
    add("--judge", dest="judges", metavar="J", help=judge, **_REPEATED)
    add("--advisory", metavar="J", help="a judge that is only reported", **_REPEATED)
    add("--name", default="", help="the run's name")
    add("--tag", metavar="K=V", help="a label on the run", **_REPEATED)
    add_grader_arguments(add)
    flags = f"Stored with the suite, for this and later runs. FLAG: {', '.join(LENIENT_FLAGS)}."
    add = parser.add_argument_group("lenient differences in SQL results", flags).add_argument
    add("--accept", metavar="FLAG", help="it passes; repeatable", **_REPEATED)
    add("--reject", metavar="FLAG", help="it fails; repeatable", **_REPEATED)
    add("--ask", metavar="FLAG", help="a grader or a person decides: the default", **_REPEATED)


def add_grader_arguments(add: Callable[..., object]) -> None:
    """The grader and the limits on its calls. `add` is a parser's or a group's `add_argument`."""
    add("--grader", metavar="MODEL", help="for judges that name no model")
    add("--grader-param", metavar="K=V", help="a litellm parameter for that model", **_REPEATED)
    add(
        "--concurrency",
        metavar="N",
        type=int,
        help=f"model calls in flight over all workers; default: {DEFAULT_CONCURRENCY}",
    )
    add("--budget", metavar="USD", type=float, help="pause once this much is spent in all")
    add("--no-cache", dest="cache", action="store_false", help="reuse no stored verdict or reply")


def request_from(options: dict[str, Any]) -> RunRequest:
    given = {each.name: options[each.name] for each in fields(RunRequest) if each.name in options}
    columns = parse_mapping(options.get("column", []))
    return RunRequest(
        **given,
        columns=columns,
        tags=parse_tags(options.get("tag", [])),
        parameters=parameters.parse(options.get("param", [])),
        grader_parameters=parameters.parse(options.get("grader_param", [])),
    )


def _solver(model: str) -> OutputSource:
    return OutputSource(solver=model)
