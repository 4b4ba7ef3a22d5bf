"""What a script's foreign keys do when it deletes or changes the rows that they refer to."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count

from judges.core.sql.engines.duckdb import quote
from judges.core.sql.engines.duckdb.script_tables import ScriptTables
from judges.core.sql.errors import Untranslatable
from judges.core.sql.schema.reading.drafts import Draft, Drafts, Rule


@dataclass
class References:
    drafts: Drafts
    tables: ScriptTables
    _numbers: Iterator[int] = field(default_factory=count)

    def to(self, parent: Draft) -> list[tuple[Draft, Rule]]:
        """The enforced foreign keys that refer to the table, each with a table that it binds."""
        owners = (parent, *(each for each in parent.parents if each.partitioned))
        return [
            (each, rule)
            for child in (self.drafts if self.drafts.rules.enforces_keys else ())
            for rule in child.rules
            if rule.parent in owners and rule.enforced and child.enforces_references
            for each in (child.family() if child.partitioned else [child])
        ]

    @contextmanager
    def acting(self, draft: Draft, assigned: set[str]) -> Iterator[None]:
        """Around an UPDATE of the `assigned` columns, in lower case, or with none a DELETE."""
        event, watched = "UPDATE" if assigned else "DELETE", []
        for child, rule in self.to(draft):
            names = [column.name for column in rule.references]
            is_spared = assigned and assigned.isdisjoint(map(str.lower, names))
            if event in rule.actions and names and child in self.tables.made and not is_spared:
                keys, before = ", ".join(map(quote, names)), f'"#keys {next(self._numbers)}"'
                # An UPDATE may give one row the key that another had.
                now = f"SELECT {keys}{', rowid' * bool(assigned)} FROM {self.tables.make(draft)}"
                self.tables.execute(f"CREATE TABLE {before} AS {now}")
                lost = f"SELECT {keys} FROM (FROM {before} EXCEPT {now})"
                watched.append((child, rule, before, lost))
        yield
        for child, rule, before, lost in watched:
            self._act(child, rule, event, lost)
            self.tables.execute(f"DROP TABLE {before}")

    def _act(self, child: Draft, rule: Rule, event: str, lost: str) -> None:
        """Delete or change the rows that refer to a key which the query `lost` gives."""
        names = [quote(column.name) for column in rule.columns]
        table, where = self.tables.make(child), f"WHERE ({', '.join(names)}) IN ({lost})"
        if not self.tables.execute(f"SELECT 1 FROM {table} {where} LIMIT 1"):
            return
        action = rule.actions[event]
        if (event, action) == ("DELETE", "CASCADE") and rule.valid:
            self.tables.keep_numbers(child)
            with self.acting(child, set()):
                self.tables.execute(f"DELETE FROM {table} {where}")
        elif action in ("SET NULL", "SET DEFAULT") and rule.valid:
            values = ", ".join(f"{name} = {action.removeprefix('SET ')}" for name in names)
            with self.acting(child, {column.name.lower() for column in rule.columns}):
                self.tables.execute(f"UPDATE {table} SET {values} {where}")
        else:
            raise Untranslatable(
                f"ON {event} {action} would change rows of {child.place.name}. Change them first"
            )
