"""Tables as a script has defined them so far, and the session that finds them by name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from judges.core.sql.dialects import TRAITS, ddl_rules
from judges.core.sql.schema import Kind
from judges.core.sql.schema.clauses import mentions
from judges.core.sql.schema.names import Name
from judges.core.sql.schema.reading.statements import NotUnderstood

# The namespace of tables that end with the script's session.
TEMPORARY = "#temporary"


@dataclass(eq=False, slots=True)
class DraftColumn:
    """`default` and `formula` are SQL in the script's dialect."""

    name: str
    type: str = ""
    kind: Kind = Kind.OTHER
    collation: str = ""
    description: str = ""
    default: str = ""
    formula: str = ""
    numbered: bool = False
    first_number: int = 1
    step: int = 1
    # The column that it inherits, if it draws its numbers from that one's sequence.
    numbered_with: "DraftColumn | None" = None
    # How its values were converted when its type last changed.
    conversion: str = ""
    # What its type stands for, if that is an enum or a domain of the script's own.
    base: "DraftColumn | None" = None
    # If it is a domain, its conditions on VALUE.
    checks: Sequence[str] = ()

    def with_bases(self) -> list["DraftColumn"]:
        """The column, its domain, that one's domain and so on."""
        return [self, *(self.base.with_bases() if self.base else ())]

    @property
    def plain_type(self) -> str:
        """Its type, with no name of the script's own."""
        return next((each.type for each in reversed(self.with_bases()) if each.type), "")


class RuleKind(Enum):
    NOT_NULL = auto()
    PRIMARY = auto()
    UNIQUE = auto()
    FOREIGN = auto()
    CHECK = auto()
    # One that says nothing usable about rows, kept so that dropping it by name drops no other.
    INDEX = auto()
    # Its `check` lists the expressions by which the table is partitioned.
    PARTITION_KEY = auto()
    # Its `check` is true of the rows that a partition takes. Empty for the default partition.
    BOUNDS = auto()


KEYS = (RuleKind.PRIMARY, RuleKind.UNIQUE)


@dataclass(eq=False, slots=True)
class Rule:
    """A constraint or an index. It is not `valid` while rows are known to be free to break it."""

    kind: RuleKind
    name: str = ""
    columns: Sequence[DraftColumn] = ()
    check: str = ""
    valid: bool = True
    enforced: bool = True
    # False for a key that is deferrable, or on something other than whole columns.
    plain: bool = True
    # The text of a unique index's expressions and condition.
    wording: str = ""
    is_index: bool = False
    parent: "Draft | None" = None
    references: Sequence[DraftColumn] = ()
    # What a foreign key does to its rows, such as CASCADE, on a DELETE or an UPDATE of its parent.
    actions: dict[str, str] = field(default_factory=dict)
    # Whether it is a CHECK that binds the table's heirs too.
    is_inherited: bool = False


class Place(NamedTuple):
    catalog: str
    namespace: str
    name: str


class Scope(NamedTuple):
    """Where a session looks for a name that lacks these parts."""

    catalog: str = ""
    namespaces: tuple[str, ...] = ()


@dataclass(eq=False, slots=True)
class Draft:
    """A table, or with a `query` a view."""

    place: Place
    columns: list[DraftColumn] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    # The default for text columns that are added from now on.
    collation: str = ""
    description: str = ""
    withdrawn: str = ""
    # The tables whose rows a query of this one reads too: its heirs or partitions.
    children: list["Draft"] = field(default_factory=list)
    parents: list["Draft"] = field(default_factory=list)
    partitioned: bool = False
    # Whether a policy hides some of its rows, or changes what some of its columns show.
    filtered: bool = False
    masked: bool = False
    enforces_references: bool = True
    # What MySQL's AUTO_INCREMENT option has last said, until a row is given that number.
    next_number: int = 0
    query: str = ""
    materialized: bool = False
    # The query of CREATE TABLE AS.
    first_rows: str = ""
    # The scope of `query`, and the columns that the tables which it may name had at the time.
    scope: Scope = field(default_factory=Scope)
    saw: dict["Draft", list[str]] = field(default_factory=dict)

    def family(self) -> list["Draft"]:
        """The table and all that descend from it."""
        found = [self]
        for draft in found:
            found += [child for child in draft.children if child not in found]
        return found


def words_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


class Drafts:
    def __init__(self, dialect: str) -> None:
        self.dialect, self.traits, self.rules = dialect, TRAITS[dialect], ddl_rules(dialect)
        self.scope = Scope()
        self.all: dict[Draft, None] = {}
        # The default collations of catalogs and namespaces.
        self.collations: dict[str, str] = {}
        # The types that the script defines, each as a column of what it stands for.
        self.types: dict[Place, DraftColumn] = {}
        # The names that renaming has given to constraints and indexes.
        self.new_names: set[str] = set()
        # Those that the statement being read may have changed.
        self.touched: list[Draft] = []
        self._named: dict[str, list[Draft]] = defaultdict(list)
        self._unbound: dict[str, list[tuple[Rule, list[Name], list[Name], Scope]]] = {}

    def __iter__(self) -> Iterator[Draft]:
        return iter(list(self.all))

    def stored(self, name: Name) -> str:
        """The name as the server would keep it."""
        return self.traits.fold(*name) if self.traits.folds_to else name.text

    def same(self, one: str, other: str) -> bool:
        return one == other or (not self.traits.folds_to and one.lower() == other.lower())

    def column(self, draft: Draft, name: Name) -> DraftColumn | None:
        stored = self.stored(name)
        return next((c for c in draft.columns if self.same(c.name, stored)), None)

    def has_rule(self, draft: Draft, name: str) -> bool:
        return any(self.same(rule.name, name) for rule in draft.rules if rule.name)

    def known_column(self, draft: Draft, name: Name) -> DraftColumn:
        if column := self.column(draft, name):
            return column
        raise NotUnderstood

    def written(self, parts: Sequence[Name]) -> Place:
        """The parts that a name states."""
        texts = [self.stored(part) for part in parts]
        if self.rules.dotted_names:
            texts = ".".join(texts).split(".")
        if len(texts) > 3:
            raise NotUnderstood
        return Place(*[""] * (3 - len(texts)), *texts)

    def place(self, parts: Sequence[Name]) -> Place:
        """Where a new table of this name goes."""
        catalog, namespace, name = self.written(parts)
        namespace = namespace or ("" if catalog else next(iter(self.scope.namespaces), ""))
        catalog = catalog or self.scope.catalog
        return Place(catalog, namespace or (catalog and self.traits.default_namespace), name)

    def type_place(self, parts: Sequence[Name]) -> Place | None:
        """Where the script's own type of this name is, if it can mean only one."""
        name = parts[-1].text.lower()
        alike = [place for place in self.types if place.name.lower() == name]
        return self.type_at(self.place(parts)) if alike[1:] else next(iter(alike), None)

    def type_at(self, place: Place) -> Place | None:
        return next((own for own in self.types if self._is_at(own, place)), None)

    def named(self, name: str) -> list[Draft]:
        return self._named.get(name.lower(), [])

    def at(self, place: Place) -> Draft | None:
        found = [draft for draft in self.named(place.name) if self._is_at(draft.place, place)]
        return max(found, key=lambda draft: draft.place == place, default=None)

    def _is_at(self, own: Place, place: Place) -> bool:
        default = self.traits.default_namespace
        return (
            self.same(own.name, place.name)
            and (own.name == place.name or not self.traits.exact_table_names)
            and self.same(own.namespace or default, place.namespace or default)
            and (self.same(own.catalog, place.catalog) or not (own.catalog and place.catalog))
        )

    def find(self, parts: Sequence[Name], scope: Scope | None = None) -> Draft | None:
        """The table that a statement would reach by this name."""
        catalog, namespace, name = self.written(parts)
        scope = scope or self.scope
        path = (namespace,) if namespace or catalog else (TEMPORARY, *(scope.namespaces or ("",)))
        found = (self.at(Place(catalog or scope.catalog, each, name)) for each in path)
        return next(filter(None, found), None)

    def meant(self, parts: Sequence[Name], scope: Scope | None = None) -> Draft | None:
        """As `find`, for a table that must exist, in a session whose own namespace is unknown."""
        if found := self.find(parts, scope):
            return found
        _, namespace, name = self.written(parts)
        alike = self.named(name)
        is_open = not namespace and not (scope or self.scope).namespaces
        return alike[0] if is_open and len(alike) == 1 else None

    def scope_of(self, draft: Draft) -> Scope:
        """The table's own namespace, and then the session's."""
        catalog, namespace, _ = draft.place
        return Scope(catalog, (namespace, *(self.scope.namespaces or ("",))))

    def mentioned(self, text: str) -> list[Draft]:
        words = words_in(text)
        odd = [name for name in self._named if not name.isidentifier() and mentions(text, name)]
        return [draft for name in (*words, *odd) for draft in self.named(name)]

    def add(self, draft: Draft) -> Draft:
        if earlier := self.at(draft.place):
            self.remove(earlier)
        self.all[draft] = None
        self._named[draft.place.name.lower()].append(draft)
        self.touched.append(draft)
        return draft

    def remove(self, draft: Draft) -> None:
        if draft in self.all:
            del self.all[draft]
            self._named[draft.place.name.lower()].remove(draft)
            self.touched.append(draft)

    def move(self, draft: Draft, place: Place) -> None:
        """Some engines' views follow a table to its new name, and others' keep the old name."""
        name = draft.place.name
        self.withdraw(self.readers(draft), f"it reads {name}, which was renamed")
        self.remove(draft)
        draft.place = place
        self.add(draft)

    def rename(self, draft: Draft, parts: Sequence[Name]) -> None:
        """A bare name keeps the table where it is in some dialects, and moves it in others."""
        place = self.place(parts)
        if not (self.written(parts).namespace or self.rules.renaming_moves):
            place = draft.place._replace(name=place.name)
        self.move(draft, place)

    def readers(self, draft: Draft) -> list[Draft]:
        return [view for view in self.all if draft in view.saw]

    def withdraw(self, drafts: Iterable[Draft], reason: str) -> None:
        for draft in drafts:
            for each in draft.family():
                each.withdrawn = each.withdrawn or reason

    def refer(self, child: Draft, rule: Rule, parent: list[Name], columns: list[Name]) -> None:
        """Tie a foreign key to its parent, as soon as there is one."""
        name, scope = self.written(parent).name.lower(), self.scope
        if self.rules.own_namespace_first:
            scope = self.scope_of(child)
        self._unbound.setdefault(name, []).append((rule, parent, columns, scope))
        self.touched += self.named(name)

    def bind_references(self) -> None:
        for name in {draft.place.name.lower() for draft in self.touched}:
            for entry in self._unbound.pop(name, ()):
                rule, parts, names, scope = entry
                parent = self.find(parts, scope)
                if parent is None:
                    self._unbound.setdefault(name, []).append(entry)
                    continue
                found = [self.column(parent, name) for name in names]
                primary = (r.columns for r in parent.rules if r.kind is RuleKind.PRIMARY)
                rule.parent = parent
                rule.references = [c for c in found if c] if names else next(primary, ())

    def drop_rules(self, draft: Draft, dropped: Sequence[Rule]) -> None:
        """With a key go the foreign keys that refer to it."""
        draft.rules = [rule for rule in draft.rules if rule not in dropped]
        keys = [set(r.columns) for r in dropped if r.kind in KEYS]
        for other in self.all if keys else ():
            other.rules = [r for r in other.rules if set(r.references) not in keys or not r.parent]
