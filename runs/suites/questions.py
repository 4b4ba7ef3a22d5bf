"""Finding a suite's cases by what they ask, for conversations and traces that name no case."""

from collections import defaultdict
from typing import Any

from runs.suites.fields import messages_in
from runs.suites.models import SuiteVersion
from runs.suites.readers.values import as_text


def question_hashes(asked: Any) -> tuple[int, int]:
    """Stand-ins for all of the user's turns in an input, and for the first. Spacing is ignored."""
    turns = messages_in(asked) or [{"role": "user", "content": as_text(asked)}]
    said = [tuple(as_text(turn["content"]).split()) for turn in turns if turn["role"] == "user"]
    return hash(tuple(said)), hash(tuple(said[:1]))


class CasesByQuestion:
    """A conversation answers a case that has the same turns of the user's, or only its first.

    `ambiguous` has the ids of cases that share those turns, though a solver is given other things.
    """

    def __init__(self, version: SuiteVersion) -> None:
        self._keys: defaultdict[int, list[str]] = defaultdict(list)
        given: dict[int, int] = {}
        shared = set()
        cases = version.ordered_cases().values_list(
            "key", "input", "messages", "context", "database"
        )
        for key, text, messages, *rest in cases.iterator(200):
            question, whole = question_hashes(messages or text)[0], hash((*text.split(), *rest))
            self._keys[question].append(key)
            if given.setdefault(question, whole) != whole:
                shared.add(question)
        self.ambiguous = {key for question in shared for key in self._keys[question]}

    def asking(self, hashes: tuple[int, int]) -> list[str]:
        """The ids of the cases that fit these `question_hashes`, in the suite's order."""
        return self._keys.get(hashes[0]) or self._keys.get(hashes[1]) or []
