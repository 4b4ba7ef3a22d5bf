"""The settings and transactions of a script's session that bear on its rows."""

import re
from collections.abc import Callable
from contextlib import suppress

from judges.core.sql.dialects import DdlRules
from judges.core.sql.engines.base import literal
from judges.core.sql.errors import Rejected, Untranslatable
from judges.core.sql.schema.reading.statements import Words

_BEFORE_A_SETTING = ("ALTER SESSION", "SET", "RESET", "SESSION", "LOCAL", "@ @", ".")
_UTC = re.compile(r"|@.*|default|local|system|[+-]?[0:]+", re.IGNORECASE)
_ENDINGS = ("BEGIN", "START", "COMMIT", "END")


class ScriptSession:
    """`execute` runs a statement on DuckDB."""

    def __init__(self, rules: DdlRules, execute: Callable[[str], object]) -> None:
        self._rules, self._execute = rules, execute
        # How many statements have changed rows, and how many had at each point to roll back to.
        self.changes = 0
        self._marks = {"": 0}
        self._settings: dict[str, str] = {}
        # The session's settings, while SET LOCAL gives it others.
        self._lasting: dict[str, str] = {}
        # The script's time zone, if DuckDB cannot take it.
        self.unknown_zone = ""

    @property
    def follows_references(self) -> bool:
        """Whether foreign keys act, as with ON DELETE CASCADE."""
        return self._settings.get("references", "").lower() not in ("0", "off", "replica")

    @property
    def runs_triggers(self) -> bool:
        return self._settings.get("references", "").lower() != "replica"

    def follow(self, statement: Words) -> None:
        last = statement.items[-1].text.lower()
        if statement.peek() in ("SET", "RESET") or statement.has("ALTER SESSION"):
            is_local = statement.peek(1) == "LOCAL" and not self._rules.mysql_scripts
            for part in statement.split():
                self._read_setting(part, is_local)
        elif statement.take("SAVEPOINT", "SAVE"):
            self._marks[last] = self.changes
        elif verb := statement.take("ROLLBACK", "ABORT", *_ENDINGS):
            if verb not in _ENDINGS and self._marks.get(last, self._marks[""]) < self.changes:
                raise Untranslatable(f"its {verb} undoes changes to rows. Leave those changes out")
            if last not in self._marks:
                self._marks = {"": self.changes}
                while self._lasting:
                    self._set(*self._lasting.popitem())

    def _read_setting(self, words: Words, is_local: bool) -> None:
        while words.take(*_BEFORE_A_SETTING):
            pass
        if words.take("TIME ZONE", "TIMEZONE", "TIME_ZONE"):
            name = "zone"
        elif words.take("FOREIGN_KEY_CHECKS", "SESSION_REPLICATION_ROLE"):
            name = "references"
        else:
            return
        if is_local:
            self._lasting.setdefault(name, self._settings.get(name, ""))
        words.take("=", "TO")
        self._set(name, words.rest().strip("'\""))

    def _set(self, name: str, value: str) -> None:
        self._settings[name] = value
        if name == "zone":
            self.enter_zone(value)

    def enter_zone(self, zone: str) -> None:
        """The server's own zone is taken to be UTC, as is one that a variable restores."""
        name = "UTC" if _UTC.fullmatch(zone) else zone if re.match(r"[^\d]+(/|$)", zone) else ""
        if self._rules.mysql_scripts and (hours := re.fullmatch(r"([+-]\d+):00", zone)):
            name = f"Etc/GMT{-int(hours[1]):+}"
        self.unknown_zone = zone
        with suppress(Rejected):
            self._execute(f"SET TimeZone = {literal(name or '?')}")
            self.unknown_zone = ""
