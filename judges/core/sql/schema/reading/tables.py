"""Turns drafts into `Table`s, with only what is sure to be true of the rows that a query sees."""

from dataclasses import replace
from itertools import zip_longest

from sqlglot import exp

from judges.core.sql.errors import SqlError, Unparsable
from judges.core.sql.schema import Column, Declaration, ForeignKey, Kind, Table
from judges.core.sql.schema.clauses import domain_check, formula_check, mentions
from judges.core.sql.schema.ddl import quoted
from judges.core.sql.schema.names import Name, parts_of
from judges.core.sql.schema.reading import partitions, views
from judges.core.sql.schema.reading.drafts import (
    KEYS,
    TEMPORARY,
    Draft,
    Drafts,
    Rule,
    RuleKind,
    Scope,
)
from judges.core.sql.schema.reading.statements import NotUnderstood
from judges.core.sql.syntax.parse import parse


class Tables:
    """The drafts as they stand now."""

    def __init__(self, drafts: Drafts) -> None:
        self._drafts = drafts
        self._made: dict[Draft, Table] = {}
        # The views that read a table whose rows a policy hides or changes.
        self._guarded: set[Draft] = set()

    def all(self) -> list[Table]:
        return [self.of(draft) for draft in self._drafts if draft.place.namespace != TEMPORARY]

    def of(self, draft: Draft) -> Table:
        if draft not in self._made:
            table = self._bare(draft)
            # This stands while a view is being read, in case it reaches itself.
            self._made[draft] = replace(table, withdrawn=draft.withdrawn or "it reads itself")
            try:
                if not draft.withdrawn:
                    finish = self._with_query if draft.query else self._with_rules
                    self._made[draft] = finish(table, draft)
            except (SqlError, NotUnderstood, RecursionError) as error:
                self._made[draft] = replace(table, withdrawn=str(error) or "it cannot be read")
        return self._made[draft]

    def source(self, parts: list[Name], view: Draft) -> Draft | None:
        """The table that a name in a view's query stands for."""
        drafts = self._drafts
        own = Scope(view.place.catalog, (view.place.namespace,))
        if drafts.rules.own_namespace_first and (found := drafts.find(parts, own)):
            return found
        found = drafts.meant(parts, view.scope) or drafts.find(parts, own)
        if found not in view.saw and any(o in view.saw for o in drafts.named(parts[-1].text)):
            raise Unparsable(f"it may read either of two tables named {parts[-1].text}")
        return found

    def _bare(self, draft: Draft) -> Table:
        catalog, namespace, name = draft.place
        plain = self._drafts.rules.plain_collation
        columns = tuple(
            Column(
                c.name,
                c.plain_type,
                c.kind,
                collation="" if c.collation.lower() == plain else c.collation,
                description=c.description,
            )
            for c in draft.columns
        )
        return Table(
            name,
            columns,
            namespace=namespace,
            catalog=catalog,
            description=draft.description,
            exact_names=True,
        )

    def _with_rules(self, table: Table, draft: Draft) -> Table:
        drafts = self._drafts
        if not draft.columns:
            raise Unparsable("its columns are not declared")
        # Each declaration, and whether some rule that makes it is enforced.
        declared: dict[Declaration, bool] = {}
        checks = []
        rules = sorted(self._in_force(draft), key=lambda rule: rule.kind is not RuleKind.PRIMARY)
        for rule in rules:
            names = tuple(column.name for column in rule.columns)
            enforced = rule.enforced and drafts.rules.enforces_keys
            made: list[Declaration] = []
            if rule.kind is RuleKind.NOT_NULL:
                made, enforced = list(names), rule.enforced
            elif rule.kind in KEYS and not drafts.rules.keys_only_sort:
                made = [*([names] * rule.plain), *(names if rule.kind is RuleKind.PRIMARY else ())]
            elif rule.kind is RuleKind.FOREIGN and (key := self._foreign_key(rule)):
                made, enforced = [key], enforced and draft.enforces_references
            elif rule.kind is RuleKind.CHECK and rule.enforced:
                checks.append(rule.check)
            for each in made:
                declared[each] = enforced or declared.get(each, False)
        formulas = [c for c in draft.columns if c.formula]
        checks += [
            formula_check(quoted(c.name, drafts.dialect), f"({c.formula})") for c in formulas
        ]
        checks += [
            domain_check(quoted(c.name, drafts.dialect), check)
            for c in draft.columns
            for domain in c.with_bases()
            for check in domain.checks
        ]
        checks += partitions.bounds_of(draft, drafts)
        loose_keys = (
            tuple(c.name for c in draft.columns if c in r.columns or mentions(r.wording, c.name))
            for r in rules
            if r.kind in KEYS and not r.plain and not drafts.rules.keys_only_sort
        )
        return replace(
            table,
            loose_keys=tuple(filter(None, loose_keys)),
            columns=tuple(
                replace(c, not_null=True) if c.name in declared else c for c in table.columns
            ),
            keys=tuple(each for each in declared if isinstance(each, tuple)),
            foreign_keys=tuple(each for each in declared if isinstance(each, ForeignKey)),
            checks=tuple(dict.fromkeys(checks)),
            heirs=tuple(self._bare(heir).path for heir in draft.family()[1:]),
            lacks_primary_key=not any(r.kind is RuleKind.PRIMARY and r.plain for r in rules),
            assumed=frozenset(each for each, enforced in declared.items() if not enforced),
        )

    def _in_force(self, draft: Draft) -> list[Rule]:
        """With its parents'. Only CHECKs bind heirs' rows, and nothing binds masked values."""
        has_heirs = not draft.partitioned and any(c in self._drafts.all for c in draft.children)
        rules = [*draft.rules, *(rule for each in draft.parents for rule in self._in_force(each))]
        return [
            r for r in rules if r.valid and not draft.masked and (r.is_inherited or not has_heirs)
        ]

    def _foreign_key(self, rule: Rule) -> ForeignKey | None:
        parent = rule.parent
        if parent not in self._drafts.all or parent.withdrawn or parent.filtered or parent.masked:
            return None
        whole = rule.plain and len(rule.columns) == len(rule.references)
        if not whole or not all(column in parent.columns for column in rule.references):
            return None
        own, theirs = (tuple(c.name for c in each) for each in (rule.columns, rule.references))
        catalog, namespace, name = parent.place
        return ForeignKey(own, name, theirs, namespace, catalog)

    def _with_query(self, table: Table, draft: Draft) -> Table:
        dialect = self._drafts.dialect
        tree = parse(draft.query, dialect)
        for node in views.stored_tables(tree):
            source = self.source(parts_of(node), draft)
            if source is None and node.name.lower() != "dual":
                raise Unparsable(f"it reads {node.name}, which is not in the schema")
            if source:
                self._check_source(source, draft, tree)

        def find(parts: list[Name]) -> Table | None:
            source = self.source(parts, draft) if parts else None
            return self.of(source) if source else None

        found = views.renamed(
            views.Outputs(dialect, find).of(tree), [c.name for c in draft.columns]
        )
        if not all(column.name for column in found):
            raise Unparsable("one of its columns has no name of its own")
        listed = zip_longest(found, table.columns, fillvalue=Column("", "", Kind.OTHER))
        if draft.filtered or draft.masked or draft.collation:
            self._guarded.add(draft)
        return replace(
            table,
            columns=tuple(replace(c, description=given.description) for c, given in listed),
            view=views.with_full_names(draft.query, dialect, find),
            opaque=draft.materialized or draft in self._guarded,
        )

    def _check_source(self, source: Draft, view: Draft, tree: exp.Expr) -> None:
        """Engines differ on what a view means once a column that it may read has changed."""
        table = self.of(source)
        if table.withdrawn:
            raise Unparsable(f"it reads {table.name}, whose definition is not known")
        # A view reads with its owner's rights, which a policy may not limit.
        if source.filtered or source.masked or source in self._guarded:
            self._guarded.add(view)
        earlier = [
            names for old, names in view.saw.items() if old is source or old.place == source.place
        ]
        pairs = (
            zip_longest(earlier[0], (c.name for c in source.columns), fillvalue="")
            if earlier
            else ()
        )
        changed = {name for pair in pairs if pair[0] != pair[1] for name in pair if name}
        reads_all = any(not isinstance(star.parent, exp.Count) for star in tree.find_all(exp.Star))
        reads_all |= any(join.method for join in tree.find_all(exp.Join))
        if changed and (reads_all or any(mentions(view.query, name) for name in changed)):
            raise Unparsable(f"the columns of {table.name} changed after it was defined")
