"""The library of judges: finding, saving and installing them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import chain, count
from pathlib import Path
from typing import Any

from django.db import transaction

from judges.core import judge as core
from judges.core import registry
from judges.core.digest import digest
from judges.core.errors import BadInput
from judges.core.outcome import NO_JUDGE
from judges.core.scorers.function import as_judge
from judges.library import definitions
from judges.library.definitions import Definition
from judges.library.endpoints import checked_model
from judges.library.files import members_first, parse_definitions
from judges.library.models import Judge, JudgeVersion
from judges.library.versioned import publish

BUILT_IN = Path(__file__).with_name("builtin")
# Given in place of a judge's name, for a run that people label.
NONE = "none"


@dataclass(frozen=True, slots=True)
class Resolved:
    """A judge as a run takes it: its stored version, the name it goes by, and its spec.

    Only `NONE` has no version.
    """

    version: JudgeVersion | None
    name: str
    spec: Definition


class SavedMeanwhile(BadInput):
    """An edit was refused because the judge has a version that its author has not seen."""

    def __init__(self, current: JudgeVersion) -> None:
        by = f" by {current.author}" if current.author else ""
        super().__init__(f"Version {current.number} was made{by} while this page was open.")
        self.current = current


def resolve(
    judge: str | Definition | core.Judge | Callable[..., Any] | JudgeVersion, author: Any = None
) -> Resolved:
    """Find or save the judge that a run is given. Text is a name in the library, never a path.

    A judge given by its definition is saved, but never over one that is built in or an admin's.
    """
    if judge == NONE:
        return Resolved(None, NO_JUDGE, {"kind": NONE, "name": NO_JUDGE})
    if isinstance(judge, str):
        head = find(judge)
        if head.archived:
            raise BadInput(f"The judge '{judge}' is archived. An admin can bring it back.")
        return Resolved(head.latest, head.name, head.latest.spec)
    if not isinstance(judge, dict | JudgeVersion):
        judge = registry.spec_of(as_judge(judge))
    version = judge if isinstance(judge, JudgeVersion) else _save_ad_hoc(judge, author)
    return Resolved(version, version.spec.get("name") or version.head.name, version.spec)


def find(name: str) -> Judge:
    """The judge of this name, archived or not. Raises BadInput that suggests a close name."""
    if name.isprintable() and (head := Judge.objects.select_related("current").filter(name=name)):
        return head[0]
    names = list(Judge.objects.filter(archived=False).values_list("name", flat=True))
    close = get_close_matches(name, names, n=1)
    hint = f"Did you mean '{close[0]}'?" if close else f"The judges are {', '.join(names)}."
    raise BadInput(f"There is no judge named {name!r}. {hint}")


def spec_for(definition: Definition) -> Definition:
    """The definition with each member's name replaced by that judge's current definition."""
    return definitions.inlined(definition, lambda name: find(name).latest.definition)


def checked(definition: Definition, author: Any = None) -> Definition:
    """The definition as it would be stored. Raises BadInput."""
    definition = definitions.without_file(definition)
    definition = definitions.canonical(definition, registry.build(spec_for(definition)))
    definitions.check_storable(definition)
    for part in definitions.parts(definition):
        if isinstance(part.get("model"), str):
            part["model"] = checked_model(part["model"], author)
    return definition


@transaction.atomic
def save(definition: Definition, author: Any = None) -> JudgeVersion:
    """Make this the current version of the judge that it names. Those that contain it follow."""
    definition = checked(definition, author)
    head, _ = Judge.objects.get_or_create(name=definition["name"])
    Judge.objects.filter(name__in=[head.name, *definitions.named(definition)]).update(ad_hoc=False)
    _publish(head, definition, author)
    return head.latest


@transaction.atomic
def save_edit(
    definition: Definition, author: Any, seen: JudgeVersion | None
) -> tuple[JudgeVersion, bool]:
    """Save a person's edit of the version `seen`, or their new judge if that is None.

    Returns the current version and whether it is new. Raises SavedMeanwhile rather than replace
    another definition. A later version that only followed its members replaces nothing.
    """
    stored = Judge.objects.select_for_update().filter(name=definition["name"]).first()
    if stored and (not seen or seen.definition != stored.latest.definition):
        raise SavedMeanwhile(stored.latest)
    version = save(definition, author)
    return version, not stored or version.pk != stored.current_id


def as_it_was(definition: Definition, spec: Definition) -> Definition:
    """A definition that gives this earlier spec today.

    A member that has changed since is written inside it as it was, so no other judge is touched.
    """
    members = []
    for member, then in zip(
        definitions.members(definition), definitions.members(spec), strict=True
    ):
        if isinstance(member, dict):
            members.append(as_it_was(member, then))
        else:
            members.append(member if find(member).latest.spec == then else then)
    return definition | {"judges": members} if members else definition


def edited_members(definition: Definition) -> list[Judge]:
    """The judges that it names, at any depth, other than built-in ones that are unedited."""
    found = []
    for member in map(find, definitions.named(definition)):
        if member.latest.definition != member.shipped:
            found.append(member)
        found += edited_members(member.latest.definition)
    return list(dict.fromkeys(found))


@transaction.atomic
def save_all(
    listed: list[Definition], author: Any = None, replace: bool = True
) -> list[JudgeVersion]:
    """Save all of them or none. They may name each other in any order."""
    heads = Judge.objects.filter(ad_hoc=False)
    before = dict(heads.values_list("name", "current"))
    versions = [save(definition, author) for definition in members_first(listed)]
    changed = [v.head.name for v in versions if before.get(v.head.name, v.pk) != v.pk]
    if changed and not replace:
        raise BadInput(f"This would replace {', '.join(changed)}, so nothing was imported.")
    return versions


@transaction.atomic
def install_builtins() -> None:
    """Add or upgrade the judges that this release ships. One that was edited keeps its edit.

    A new one whose name someone has already used is added as "NAME (built in)".
    """
    paths = sorted(BUILT_IN.glob("*.yaml"))
    shipped = [d for path in paths for d in parse_definitions(path.read_text("utf-8"), str(path))]
    taken = set(Judge.objects.filter(shipped__isnull=True).values_list("name", flat=True))
    for definition in members_first(shipped):
        while definition["name"] in taken:
            definition["name"] += " (built in)"
        head = Judge.objects.select_related("current").filter(name=definition["name"]).first()
        if not head:
            head = Judge.objects.create(name=definition["name"], shipped=checked(definition))
            _publish(head, head.shipped, None)
            continue
        # An admin's edits can make a new definition impossible, as by closing a loop.
        with suppress(BadInput), transaction.atomic():
            untouched = head.latest.definition == head.shipped
            head.shipped = checked(definition)
            head.save(update_fields=["shipped"])
            if untouched:
                _publish(head, head.shipped, None)


def containing(name: str) -> list[Judge]:
    """The judges that name this one as a member."""
    combinations = Judge.objects.select_related("current").filter(
        current__definition__has_key="judges"
    )
    return [head for head in combinations if name in definitions.named(head.latest.definition)]


@transaction.atomic
def _save_ad_hoc(definition: Definition, author: Any) -> JudgeVersion:
    """Save a judge that came with a run, under another name if its own is a library judge's."""
    if file := definition.get("from_file"):
        return _save_from_file(checked(definition, author), digest(str(file)), author)
    nameless = not definition.get("name")
    definition = checked(definition | {"name": "unnamed"} if nameless else definition, author)
    if nameless:
        definition["name"] = f"{definition['kind']}-{digest(definition)[:6]}"
    name = definition["name"]
    while True:
        head, _ = Judge.objects.get_or_create(name=name, defaults={"ad_hoc": True})
        if head.ad_hoc:
            _publish(head, definition, author)
        if head.latest.definition == definition:
            return head.latest
        name = f"{name} (from a run)"


def _save_from_file(definition: Definition, file: str, author: Any) -> JudgeVersion:
    """Save the judge of a file that gives it no name.

    An edit of the file is a new version. Another file of the same name is another judge, unless
    it holds a version that the library already has.
    """
    name = definition["name"]
    head = earlier = Judge.objects.filter(file=file).order_by("pk").last()
    if not head or not head.ad_hoc:
        content = digest(definition, spec_for(definition))
        if known := JudgeVersion.objects.filter(digest=content).order_by("pk").last():
            unclaimed = Judge.objects.filter(pk=known.head_id, name=name, ad_hoc=True, file="")
            unclaimed.update(file=file, identity=name)
            return known
        taken = set(Judge.objects.filter(name__startswith=name).values_list("name", flat=True))
        numbered = (f"{name} ({number})" for number in count(2))
        free = next(each for each in chain([name], numbered) if each not in taken)
        identity = earlier.identity if earlier else free
        head = Judge.objects.create(name=free, ad_hoc=True, file=file, identity=identity)
    _publish(head, definition, author)
    return head.latest


def _publish(head: Judge, definition: Definition, author: Any) -> None:
    """Make this the judge's current version, and give each judge that contains it a new one."""
    spec = spec_for(definition)
    registry.check_size(spec)
    changed = publish(
        head, digest(definition, spec), definition=definition, spec=spec, author=author
    )
    if changed and head.latest.number > 1:
        for parent in containing(head.name):
            _publish(parent, parent.latest.definition, author)
