"""What runs that start together are called."""

from dataclasses import replace

from runs.execution.launch import Source
from runs.suites.models import SuiteVersion


def named(sources: list[Source], name: str, version: SuiteVersion) -> list[Source]:
    """The sources under the user's name for them. With none, the suite's own outputs are one."""
    if len(sources) > 1:
        return [replace(each, name=f"{name} {each.name}".lstrip()) for each in sources]
    source = sources[0] if sources else Source(version.head.name)
    return [replace(source, name=name or source.name)]
