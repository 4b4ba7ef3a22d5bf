"""A `RunRequest` and its files, as the form that a server's /runs/upload takes."""

import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import orjson

from judges.core.errors import BadInput
from judges.core.llm.scripted import is_scripted
from judges.core.paths import typed_path
from judges.core.policy import Choice
from judges.library import definitions
from judges.library.files import judge_named
from runs.execution.request import RunRequest
from runs.solvers.prompts import NamedPrompt
from runs.suites import limits
from runs.suites.databases import dbt
from runs.suites.databases.addresses import is_url
from runs.suites.databases.catalog import checked_path
from runs.suites.databases.layout import Layout, list_files
from runs.suites.readers import SUFFIXES, InputFile
from runs.suites.result_files import files_in

Part = tuple[str, tuple[str | None, IO[bytes] | bytes]]

_AS_GIVEN = (
    "name", "dialect", "columns", "limit", "sample", "seed", "trials", "tags", "concurrency",
    "budget", "cache",
)  # fmt: skip
_IF_GIVEN = ("parameters", "grader_parameters", *(choice.value for choice in Choice))


@contextmanager
def upload_form(request: RunRequest, **others: object) -> Iterator[list[Part]]:
    """The form's parts, with any other settings. Its files are open until this ends."""
    with ExitStack() as stack:
        files = _Files(stack)
        settings = {name: getattr(request, name) for name in _AS_GIVEN} | {
            "judges": [_judge(choice) for choice in request.judges],
            "advisory": [_judge(choice) for choice in request.advisory],
            "grader": _model("--grader", request.grader or ""),
            **files.suite(request.cases),
            "database": files.place("database", str(request.database)),
            "schema": files.place("schema", str(request.schema)),
            **({"dbt": files.place("dbt", str(request.dbt))} if request.dbt else {}),
            "sources": [
                files.outputs(each.outputs)
                if each.solver is None
                else {"solver": _model("--solver", str(each.solver))}
                for each in request.sources
            ],
            **{name: value for name in _IF_GIVEN if (value := getattr(request, name))},
            **({"prompts": [*map(_prompt, request.prompts)]} if request.prompts else {}),
            **others,
        }
        if request.expected_rows:
            files.results("expected_rows", request.expected_rows)
        try:
            content = orjson.dumps(settings)
        except orjson.JSONEncodeError as error:
            raise BadInput(f"The options cannot be sent: {error}.") from None
        yield [("settings", (None, content)), *files.parts]


def preference_body(request: RunRequest, base: str, others: list[str]) -> dict[str, Any]:
    """What `POST /preferences` takes."""
    if len(request.judges) > 1:
        raise BadInput("A preference takes one judge.")
    as_given = ("grader_parameters", "concurrency", "budget", "cache")
    return {name: getattr(request, name) for name in as_given} | {
        "base": base,
        "others": others,
        "judge": next(map(_judge, request.judges), None),
        "grader": request.grader and _model("--grader", request.grader),
    }


def measuring_body(judge: str, grader: str) -> dict[str, Any]:
    """The judge and the grader of `agreement`, as the API takes them."""
    return {"judge": _judge(judge), "grader": _model("--grader", grader)}


def _judge(choice: str) -> Any:
    judge = judge_named(choice)
    for part in definitions.parts(judge) if isinstance(judge, dict) else ():
        _model(f"The model of {choice}", str(part.get("model", "")))
    return judge


def _prompt(choice: Any) -> Any:
    if isinstance(choice, NamedPrompt):
        return {"name": choice.name, **choice.spec.model_dump()}
    return choice if isinstance(choice, str) else choice.model_dump()


def _model(what: str, model: str) -> str:
    if is_scripted(model.strip()):
        raise BadInput(
            f"{what} names a script on this machine, which --server cannot read. Have an admin "
            "make an endpoint for a script on the server, and name that endpoint."
        )
    return model


class _Files:
    """Collects the form's files. Each method returns what the settings say in their place."""

    def __init__(self, stack: ExitStack) -> None:
        self.parts: list[Part] = []
        self._stack = stack
        self._bytes = 0

    def suite(self, reference: str) -> dict[str, str]:
        path = typed_path(reference)
        if not (path.is_file() or path.suffix.lower() in SUFFIXES):
            return {"suite": reference}
        self._add("cases", path.name, InputFile.at(reference).path)
        return {"origin": str(path.resolve())}

    def outputs(self, name: str) -> dict[str, int]:
        place = sum(part == "outputs" for part, _ in self.parts)
        self.results("outputs", name)
        return {"file": place}

    def results(self, part: str, name: str) -> None:
        """A file, or a folder's results and queries as an archive."""
        if (path := typed_path(name)).is_dir():
            self._add(part, f"{path.resolve().name}.zip", self._zipped(files_in(path)))
        else:
            source = InputFile.at(name)
            self._add(part, source.name, source.path)

    def place(self, part: str, given: str) -> str:
        """Send what is on this machine. A URL or a stored one's name is left to the server."""
        is_name = "/" not in given and not Path(given).exists()
        if not given or is_url(given) or is_name:
            return given
        if part == "dbt" or (part == "schema" and dbt.is_project(typed_path(given))):
            # The manifest itself, with its paths and settings, stays on this machine.
            path = self._stack.enter_context(dbt.as_file(dbt.project_at(given)))
            self._add(part, path.name, path)
            return ""
        path = checked_path(given, schema=part == "schema")
        files = list_files(path)
        if path.is_dir():
            # Only the folder's databases leave this machine, not whatever lies beside them.
            layout = Layout(files, schemas=part == "schema")
            names = (name for entry in layout.entries.values() for name in layout.files_of(entry))
            files = {f"{path.name}.zip": self._zipped({name: files[name] for name in names})}
        for name, file in files.items():
            self._add(part, name, file)
        return ""

    def _zipped(self, files: dict[str, Path]) -> Path:
        path = Path(self._stack.enter_context(tempfile.TemporaryDirectory()), "folder.zip")
        with zipfile.ZipFile(
            path, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive:
            for name, file in files.items():
                with _readable(name):
                    archive.write(file, name)
        return path

    def _add(self, part: str, name: str, path: Path) -> None:
        self._bytes += path.stat().st_size
        if self._bytes > limits.UPLOAD_BYTES:
            most = limits.megabytes(limits.UPLOAD_BYTES)
            raise BadInput(f"With {name}, the files are over the {most} that a server takes.")
        with _readable(name):
            self.parts.append((part, (name, self._stack.enter_context(path.open("rb")))))


@contextmanager
def _readable(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(f"{name} cannot be sent: {error.strerror}.") from None
