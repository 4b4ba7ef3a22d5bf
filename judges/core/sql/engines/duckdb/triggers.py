"""A script's triggers. They are not run, so the tables that they would write are withdrawn."""

import re
from collections.abc import Callable
from copy import copy
from typing import NamedTuple

from judges.core.sql.schema.reading.creations import kind_of_object
from judges.core.sql.schema.reading.drafts import Draft, Drafts
from judges.core.sql.schema.reading.statements import Words

EVENTS = ("INSERT", "UPDATE", "DELETE")
_WRITTEN = re.compile(
    r"\b(?:into|insert|update|delete(?:\s+from)?|truncate(?:\s+table)?|merge)\s+"
    r"(?=(?:only\s+)?([\w.`\"\[\]]+))",
    re.IGNORECASE,
)
# Stamping a row with the time is left out, as no question can rest on when a script is loaded.
_SETS_OWN_ROW = re.compile(
    r"(?:\b(?:set|begin|then|else)\s|[;,])\s*new\.[\w`\"]+\s*:?=(?!\s*(?:now\(|current_timestamp))"
    r"|\binstead\s+of\b",
    re.IGNORECASE,
)


class _Trigger(NamedTuple):
    events: set[str]
    text: str


class Triggers:
    """`called_in` gives the text of the routines that a text calls."""

    def __init__(self, drafts: Drafts, called_in: Callable[[str], str]) -> None:
        self._drafts, self._called_in = drafts, called_in
        self._named: dict[tuple[str, Draft], _Trigger] = {}

    def follow(self, statement: Words) -> None:
        """Take note of a statement that creates or drops a trigger."""
        verb = statement.has("TRIGGER") and statement.take("CREATE", "ALTER", "DROP")
        if not verb or kind_of_object(statement)[1] != "TRIGGER":
            return
        statement.take("IF NOT EXISTS", "IF EXISTS")
        name, text = statement.dotted()[-1].text.lower(), copy(statement).rest()
        events, table = set(), None
        while statement and not statement.take("AS", "FOR EACH", "EXECUTE", "BEGIN"):
            if (word := statement.next().word) == "ON":
                table = self._drafts.meant(statement.dotted())
            events.add(word)
        if verb == "DROP":
            self._named = {
                key: each
                for key, each in self._named.items()
                if key[0] != name or table not in (None, key[1])
            }
        elif table:
            self._named[name, table] = _Trigger(events.intersection(EVENTS), text)

    def fire(self, table: Draft, *events: str) -> None:
        """Withdraw the tables whose rows its triggers on these events could change."""
        for (name, own), trigger in self._named.items():
            if own is table and trigger.events.intersection(events):
                text = f"{trigger.text}\n{self._called_in(trigger.text)}"
                names = " ".join(name.rpartition(".")[2] for name in _WRITTEN.findall(text))
                written = self._drafts.mentioned(names) + [table] * bool(_SETS_OWN_ROW.search(text))
                for each in (each for each in written if not each.withdrawn):
                    self._drafts.withdraw([each], f"the trigger {name} would change its rows")
                    self.fire(each, *EVENTS)
