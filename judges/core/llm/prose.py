"""Where plain text states a verdict, as opposed to merely mentioning a value."""

import re
from collections.abc import Iterator
from functools import lru_cache

from judges.core.llm.scales import Discrete, Percentage, Scale

_OPEN = r"""["'“‘(\[]{0,2}"""
_CLOSE = r"""["'”’)\]]{0,2}"""
# A value stands alone if its clause ends there. "3-4", "3, 4", "0,8" and "yes?" do not.
_HEDGE = r" ?(?:(?:or|maybe|perhaps|possibly) )*(?:an? )?[0-9]"
_ALONE = (
    rf"(?= ?$|[.!](?: |$)|(?:[,;:]| ?[–—]| -+ )(?!{_HEDGE})| \((?!(?:or|maybe) )| ?\}}| because )"
)
_UNPUNCTUATED = r"(?:(?<=^yes)|(?<=^no))(?= (?:the|it|this)\b)"
_SENTENCE_START = r"(?:^|(?<=[.!?] ))(?:[-+•] |[0-9][.)] )?"
_CLAUSE_START = rf"(?:{_SENTENCE_START}|(?<=[,;] )|(?<=[{{(,—])|(?<=[-–—{{] )|(?<=[{{,]\n ))"
_QUALIFIER = r"(?:(?:my|the) )?(?:(?:final|overall) )?"
_VERDICT = r"(?:score|verdict|rating|grade|judge?ment|final answer)"
# These also introduce the answer to the case's own question, so any text may follow them.
_MAYBE_VERDICT = r"(?:answer|result|decision|category|label|classification|conclusion)"
_SEPARATOR = r"""["'”’]?(?: \([^()\n]{1,20}\))?(?: ?[:=] ?| [-–—] )\n{0,2}"""
_SECOND_THOUGHT = r"(?:on reflection|on second thoughts?|correction|wait|actually|i mean)[,:]? "
_CONCLUSION = r"(?:(?:so|therefore|thus|hence|overall|in conclusion),? )?"
_LIST_MARKER = re.compile(r"^[0-9]{1,2}[.)] (?=\S)", re.M)

_END = r"-?[0-9]{1,3}(?:\.0)?"
_GLOSS = r"(?: \([^()\n]{1,30}\))?"
_RANGE = rf"(?P<low>{_END}){_GLOSS} ?(?:to|through|[-–]) ?(?P<high>{_END}){_GLOSS}"
_MEANING = r" ?(?:is|being|means|=) ?[a-z\"' -]{1,40}"
_LEGEND = rf"(?:,? ?\(?(?:(?:where|with|and) )?{_END}{_MEANING}\)?){{0,5}}"
# The ways in which a reply restates a scale.
_RESTATEMENTS = [
    re.compile(pattern)
    for pattern in (
        rf"[(\[]?\b(?:(?:on|using) (?:an?|the) )?scale:? (?:of |from )?{_RANGE}{_LEGEND}[)\]]?",
        rf"[(\[]?\b(?:(?:on|using) (?:an?|the) )?{_RANGE} scale\b{_LEGEND}[)\]]?",
        rf"[(\[]?\b(?:on|using) (?:an?|the) (?P<high>{_END})[- ](?:point|star) scale\b[)\]]?",
        rf"\((?P<low>{_END}){_MEANING}[,;] (?P<high>{_END}){_MEANING}\)",
        rf"(?<=[a-z] )[(\[]?(?:from )?{_RANGE}[)\]]?(?=:)",
        rf"(?:(?<=[a-z] )|^)[(\[]?out of (?P<high>{_END})[)\]]?(?=[:,])",
    )
]
_RATED = r"(?:(?:this|it|the \w+) (?:is|gets|rates|earns|deserves|would be) |it's )?(?:an? )?"


class Patterns:
    """The compiled forms of a verdict on one scale."""

    def __init__(self, scale: Scale) -> None:
        value = rf"(?:\\boxed\{{)?{_OPEN}(?P<value>{scale.pattern})(?: stars?)?{_CLOSE}"
        label = rf"""{_CLAUSE_START}["'“‘]?{_QUALIFIER}"""
        self.labelled = [
            re.compile(pattern, re.M)
            for pattern in (
                rf"{label}{_VERDICT}{_SEPARATOR}(?:{value}{_ALONE}|(?P<other>[^\n]{{1,80}}))",
                rf"{label}{_MAYBE_VERDICT}{_SEPARATOR}{value}{_ALONE}",
                rf"^{_QUALIFIER}{_VERDICT}(?: |\n{{1,2}}){value}\.?$",
                rf"{_SENTENCE_START}{_CONCLUSION}(?:it|the \w+) scores {value}{_ALONE}",
                rf"{_SENTENCE_START}{_CONCLUSION}{_QUALIFIER}{_VERDICT} is:? {value}{_ALONE}",
                rf"{_SENTENCE_START}{_CONCLUSION}i(?: would|'d)? (?:rate|give|score|grade) "
                rf"(?:it|this|(?:the|this) \w+) (?:as )?(?:an? )?(?:\w+ of )?{value}{_ALONE}",
            )
        ]
        self.leading = re.compile(rf"{value}(?:{_ALONE}|{_UNPUNCTUATED})", re.M)
        self.revision = re.compile(
            rf"{_CLAUSE_START}{_SECOND_THOUGHT}(?:(?:it|the \w+|my \w+) is )?{value}{_ALONE}", re.M
        )
        self.closing = re.compile(rf"(?:\n|[.!] ){_CONCLUSION}{value}[.!]?\Z")
        self.sole = re.compile(rf"(?:the )?(?P<subject>\w+)(?: score| rating)?(?::| is) {value}\.?")
        self.sentence = re.compile(rf"{_SENTENCE_START}{value}(?=[.!](?: |$)|$)", re.M)
        self.clause = re.compile(
            rf"(?:{_CLAUSE_START}|\b(?:actually|rather|or|also|maybe|perhaps) ){value}{_ALONE}",
            re.M,
        )


patterns = lru_cache(maxsize=128)(Patterns)


def without_restated_scale(text: str, scale: Scale) -> str:
    """The text with "4 on a scale of 1 to 5" as "4", if that is the scale.

    Another scale is left as words beside its value, so that the value is not read.
    """
    if not isinstance(scale, Discrete | Percentage) or not re.search("[0-9]", text):
        return text

    def replacement(match: re.Match[str]) -> str:
        low = match.groupdict().get("low") or scale.low
        is_ours = (float(low), float(match["high"])) == (scale.low, scale.high)
        # Plain text holds no NUL, so one can mark the place.
        return "\0" if is_ours else "on another scale"

    text = re.sub(rf"(?<=[0-9])(?: stars?| points?)? \(?out of ({_END})\b\)?", r"/\1", text)
    text = re.sub(rf"(?<=[0-9]) of (?={scale.high}\b)", "/", text)
    for restatement in _RESTATEMENTS:
        text = restatement.sub(replacement, text)
    text = re.sub(r"on another scale[,:]\s*", "on another scale ", text)
    opening = rf"{_SENTENCE_START}\x00[,:]?\s*"
    text = re.sub(rf"(?m){opening}{_RATED}(?=(?:{scale.pattern}){_ALONE})", "score: ", text)
    return re.sub(rf"(?m){opening}|, \x00,|,? ?\x00", "", text)


def labelled_values(text: str, scale: Scale, output: str) -> list[str]:
    """What follows "Score:" and the like, unless the graded output has those very words."""
    distinct = {m[0]: m for pattern in patterns(scale).labelled for m in pattern.finditer(text)}
    return [m["value"] or m["other"] for m in distinct.values() if not _is_quoted(m, text, output)]


def leading_value(text: str, scale: Scale) -> list[str]:
    """A value that opens the reply. The "1." of a numbered list is not one."""
    if (marker := _LIST_MARKER.match(text)) and (
        text.startswith("1") or _LIST_MARKER.search(text, marker.end())
    ):
        return []
    match = patterns(scale).leading.match(text)
    return [match["value"]] if match else []


def revised_values(text: str, scale: Scale) -> list[str]:
    """Values after "wait", "correction" and the like, which may contradict the verdict."""
    return [match["value"] for match in patterns(scale).revision.finditer(text)]


def bare_values(text: str, scale: Scale, output: str, task: str) -> list[str]:
    """A value that opens or closes the reply, and with it any other that stands alone."""
    found = patterns(scale)
    values = leading_value(text, scale)
    if (closing := found.closing.search(text)) and not _is_quoted(closing, text, output, "value"):
        values.append(closing["value"])
    if values:
        # After "No", a stray "1." is part of a list.
        values += _other_values(_LIST_MARKER.sub("", text), found, scale)
        return [value for value in values if value[0].isalpha() or not values[0][0].isalpha()]
    # "Tone: friendly" answers a task about tone. "Errors: no" could mean either verdict.
    sole = found.sole.fullmatch(text)
    if sole and sole["subject"] not in ("answer", "verdict"):
        is_truth = sole["value"] in ("yes", "no", "true", "false")
        return [sole["value"]] if not is_truth and sole["subject"] in task else []
    return [sole["value"]] if sole else []


def _other_values(text: str, found: Patterns, scale: Scale) -> Iterator[str]:
    """Other values that stand alone in the text. A number must be a sentence of its own."""
    for pattern in (found.sentence, found.clause):
        for match in pattern.finditer(text):
            value = match["value"]
            if scale.grade(value) and (pattern is found.sentence or value[0].isalpha()):
                yield value


def _is_quoted(match: re.Match[str], text: str, output: str, group: str | int = 0) -> bool:
    words = match[group].strip("\"' ")
    if words == text.rstrip(".") or words not in output:
        return False
    return bool(re.search(rf"(?<!\w){re.escape(words)}(?!\w)", output))
