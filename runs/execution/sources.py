"""Where the outputs of runs that start together come from, and what the runs are called."""

from dataclasses import replace

from judges.core.llm.scripted import shown
from runs.accounts.models import User
from runs.execution.launch import Source
from runs.solvers import catalog
from runs.suites.models import SuiteVersion


def solver_source(name: str, author: User | None = None) -> Source:
    return Source(shown(name), solver=catalog.resolve(name, author))


def named(sources: list[Source], name: str, version: SuiteVersion) -> list[Source]:
    """The sources under the user's name for them. With none, the suite's own outputs are one."""
    if len(sources) > 1:
        return [replace(each, name=f"{name} {each.name}".lstrip()) for each in sources]
    source = sources[0] if sources else Source(version.head.name)
    return [replace(source, name=name or source.name)]
