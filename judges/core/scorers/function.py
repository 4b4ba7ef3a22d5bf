"""A Python function as a judge. Only its name is stored: it runs in the script that gave it."""

import ast
import inspect
import re
import threading
import traceback
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from types import CodeType
from typing import Any

from judges.core import registry
from judges.core.attempt import Attempt
from judges.core.digest import digest
from judges.core.errors import BadInput, FunctionRaised, Halt
from judges.core.judge import Judge, Services
from judges.core.llm.host import Route
from judges.core.outcome import Basis, Fault, Outcome, abstain, decide, faulted
from judges.core.output import DETAILS
from judges.core.threads import call_in_thread

THRESHOLD = 0.5

# What a parameter of each name is given.
_PARTS = {
    **{name: name for name in ("attempt", "services", "context", "metadata", "trial", *DETAILS)},
    **dict.fromkeys(("input", "question", "prompt"), "input"),
    **dict.fromkeys(("output", "actual", "actual_output", "prediction", "response"), "output"),
    **dict.fromkeys(("expected", "expected_output", "gold", "reference", "target"), "expected"),
}
# What parameters of other names are given, by how many of these parts the function takes.
_BY_POSITION = {1: ["output"], 2: ["output", "expected"], 3: ["input", "output", "expected"]}

_functions: dict[str, Callable[..., Any]] = {}
_lock = threading.Lock()


class Function(Judge):
    """A Python function that a script gave as a judge."""

    kind: str = "function"
    function: str

    async def assess(self, attempt: Attempt, services: Services) -> Outcome:
        if (function := _functions.get(self.function)) is None:
            return faulted(Fault.CRASH, "Only the script that gave this function can call it.")
        call = inspect.signature(function).bind_partial()
        for parameter, part in _parts_wanted(function).items():
            call.arguments[parameter] = _part(part, attempt, services)
        call.apply_defaults()
        try:
            async with services.models.host.turn(Route(self.function)):
                value = await call_in_thread(partial(function, *call.args, **call.kwargs))
        except AssertionError as failed:
            value = False, str(failed) or "An assertion failed."
        except Halt:
            raise
        except (Exception, SystemExit) as error:
            raise FunctionRaised(_what_it_raised(function, error)) from error
        if value is None and (code := _code_of(function)) and _only_asserts(code):
            value = True, "Its assertions held."
        # Its code can change while its name stays the same.
        return replace(_outcome(value), reusable=False)


def as_judge(given: Any) -> Judge:
    """A judge that was built in code, or a function as one. This process can then run it."""
    if not isinstance(given, Judge):
        if isinstance(given, type) or not callable(given):
            raise BadInput(
                f"{given!r} is not a judge. Give a name, a file, a dict, a function or an instance "
                "of a judge."
            )
        _parts_wanted(given)
        name = getattr(given, "__name__", "")
        given = Function(name=name if name.isidentifier() else "", function=_registered(given))
    registry.register(type(given))
    judge: Judge = given
    return judge


def _registered(function: Callable[..., Any]) -> str:
    """A key for the function, which is the same in the script's next run if its code is."""
    inner = function.func if isinstance(function, partial) else function
    name = getattr(inner, "__name__", type(inner).__name__)
    code = getattr(inner, "__code__", None)
    body = code and [code.co_code.hex(), code.co_names, _constants(code.co_consts)]
    key = f"{name} {digest(body, _constants(_captured(function)))[:8]}"
    with _lock:
        while not _is_same(_functions.setdefault(key, function), function):
            key = f"{name} {digest(key)[:8]}"
    return key


def _captured(function: Callable[..., Any]) -> list[Any]:
    """The values, other than its arguments and globals, that a function works with."""
    if isinstance(function, partial):
        return [*function.args, *function.keywords.values(), function.func]
    if not inspect.isfunction(function):
        return [function]
    defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    return [*defaults, *inspect.getclosurevars(function).nonlocals.values(), function.__globals__]


def _constants(values: Any) -> list[str]:
    return [repr(value) for value in values if isinstance(value, str | int | float)]


def _is_same(one: Callable[..., Any], other: Callable[..., Any]) -> bool:
    """Whether they are one function, though a loop or a notebook may have defined it again."""
    same_code = getattr(one, "__code__", None) == getattr(other, "__code__", None)
    same_values = [*map(id, _captured(one))] == [*map(id, _captured(other))]
    return one == other or (same_code and same_values)


def _parts_wanted(function: Callable[..., Any]) -> dict[str, str]:
    """The part of an attempt that each parameter is given. Raises BadInput if one has none."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        raise BadInput(f"The parameters of {function!r} cannot be read.") from None
    wanted, unnamed = {}, []
    for each in parameters:
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            continue
        is_bound = isinstance(function, partial) and each.name in function.keywords
        if each.annotation is Attempt or re.search(r"\bAttempt$", str(each.annotation)):
            wanted[each.name] = "attempt"
        elif each.name in _PARTS and not is_bound:
            wanted[each.name] = _PARTS[each.name]
        elif each.default is each.empty:
            unnamed.append(each.name)
    named = set(wanted.values()).intersection(_BY_POSITION[3])
    free = [part for part in _BY_POSITION.get(len(named) + len(unnamed), ()) if part not in named]
    if len(free) < len(unnamed) or not (wanted or unnamed):
        raise BadInput(
            f"{getattr(function, '__name__', 'The function')} cannot be a judge. Its parameters "
            "can be output, expected, input, context, metadata or attempt."
        )
    return wanted | dict(zip(unnamed, free, strict=False))


def _part(name: str, attempt: Attempt, services: Services) -> Any:
    if name in ("attempt", "services"):
        return attempt if name == "attempt" else services
    return getattr(attempt.answer if name in DETAILS else attempt, name)


def _code_of(function: Callable[..., Any]) -> CodeType | None:
    inner = inspect.unwrap(function.func if isinstance(function, partial) else function)
    return getattr(inner, "__code__", None) or getattr(type(inner).__call__, "__code__", None)


def _what_it_raised(function: Callable[..., Any], error: BaseException) -> str:
    code = _code_of(function)
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_code is code:
            return (
                f"The function raised {error!r}, at line {line} of {Path(code.co_filename).name}."
            )
    return f"The function raised {error!r}."


@cache
def _only_asserts(code: CodeType) -> bool:
    """Whether a function ends in an `assert` and returns no value, so that getting through passes.

    One with a forgotten `return` ends in something else. Under `python -O` nothing is asserted.
    """
    try:
        source = inspect.getsource(code)
        # A nested function's source is indented, so it parses only as a block.
        tree = ast.parse(f"if True:\n{source}" if source[0].isspace() else source)
    except (OSError, SyntaxError):
        return False
    returns = any(isinstance(node, ast.Return) and node.value for node in ast.walk(tree))
    is_lambda = code.co_name == "<lambda>"
    return __debug__ and not (returns or is_lambda) and _ends_in_assert(tree)


def _ends_in_assert(node: ast.AST) -> bool:
    """Whether it is an `assert`, or each of its blocks of statements ends in one."""
    blocks = [block for name in ("body", "orelse") if (block := getattr(node, name, None))]
    if not blocks or hasattr(node, "handlers"):
        return isinstance(node, ast.Assert)
    return all(_ends_in_assert(block[-1]) for block in blocks)


def _outcome(returned: Any) -> Outcome:
    if isinstance(returned, Outcome):
        return returned
    value, reason, score = returned, "", None
    if isinstance(value, Mapping):
        reason, score = value.get("reason", ""), value.get("score")
        value = value.get("pass", value.get("passed", returned if score is None else score))
    elif isinstance(value, tuple) and len(value) == 2:
        value, reason = value
    value, score = _from_numpy(value), _from_numpy(score)
    explanation = str(reason or f"The function returned {value!r}.")
    if value is None:
        return abstain(explanation if reason else f"{explanation} To pass, it must `return True`.")
    scores = [value] if score is None else [value, score]
    if not all(isinstance(each, int | float) and 0 <= each <= 1 for each in scores):
        wanted = "true, false or a score from 0 to 1"
        return faulted(Fault.CRASH, f"The function returned {returned!r:.80}, not {wanted}.")
    return decide(value >= THRESHOLD, Basis.OBSERVED, explanation, score=float(scores[-1]))


def _from_numpy(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value
