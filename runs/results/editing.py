"""Renaming, retagging and archiving runs. Each change is made to all of the runs or to none."""

from collections.abc import Collection, Mapping

from judges.core.errors import BadInput
from judges.core.text import storable
from runs.results.models import Run, State
from runs.results.writing import writing
from runs.suites import bulk

MOST_TAGS = 100
NAME_CHARACTERS = KEY_CHARACTERS = 200
VALUE_CHARACTERS = 1000
# By these an imported log is known again, and its cost is counted.
IMPORT_TAGS = ("imported", "log", "log_run")


@writing()
def change_runs(
    numbers: Collection[int],
    name: str | None = None,
    tags: Mapping[str, str | None] | None = None,
    archived: bool | None = None,
) -> None:
    """Leaves alone what is None, and the tags that are not named. A tag set to None is removed."""
    rows = Run.objects.filter(pk__in=bulk.among(numbers))
    runs = list(rows.select_for_update().order_by("pk").only("name", "tags", "state", "baseline"))
    if gone := set(numbers).difference(run.pk for run in runs):
        raise BadInput(f"There is no run {min(gone)}, so nothing was changed.")
    if name is not None:
        rows.update(name=_checked_name(name))
    if tags:
        for run in runs:
            run.tags = _retagged(run, tags)
        Run.objects.bulk_update(runs, ["tags"], batch_size=200)
    if archived is not None:
        for run in runs if archived else ():
            _check_archivable(run)
        rows.update(archived=archived)


def _checked_name(name: str) -> str:
    if not 0 < len(name := " ".join(storable(name).split())) <= NAME_CHARACTERS:
        raise BadInput(f"A run's name has from 1 to {NAME_CHARACTERS} characters.")
    return name


def _retagged(run: Run, changes: Mapping[str, str | None]) -> dict[str, str]:
    tags = dict(run.tags)
    for key, value in changes.items():
        if value == tags.get(key):
            continue
        if key == "imported" or (key in IMPORT_TAGS and "imported" in tags):
            raise BadInput(f"The tag {key} records an import, and cannot be changed.")
        if value is None:
            del tags[key]
        elif key.strip() and len(key) <= KEY_CHARACTERS and len(value) <= VALUE_CHARACTERS:
            tags[storable(key)] = storable(value)
        else:
            raise BadInput(
                f"A tag's key has from 1 to {KEY_CHARACTERS} characters, and its value at most "
                f"{VALUE_CHARACTERS:,}."
            )
    if len(tags) > max(MOST_TAGS, len(run.tags)):
        raise BadInput(f"Run {run.pk} would have more than {MOST_TAGS} tags.")
    return tags


def _check_archivable(run: Run) -> None:
    if run.baseline:
        raise BadInput(
            f"Run {run.pk} ({run}) is its suite's pinned baseline. Unpin it before you archive it."
        )
    if run.state == State.RUNNING:
        raise BadInput(f"Run {run.pk} ({run}) is running. Stop it before you archive it.")
