"""The options and files of `evalsite run`, as one request."""

import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import orjson

from evalsite.choices import judge_named
from evalsite.scoring_options import tags_of
from judges.core.errors import BadInput
from judges.core.llm.scripted import is_scripted
from judges.core.paths import typed_path
from judges.library import definitions
from runs.suites import limits
from runs.suites.columns import parse_mapping
from runs.suites.databases.addresses import is_url
from runs.suites.databases.catalog import checked_path
from runs.suites.databases.layout import Layout, list_files
from runs.suites.readers import SUFFIXES, Source

Part = tuple[str, tuple[str | None, IO[bytes] | bytes]]

_AS_GIVEN = ("name", "dialect", "limit", "sample", "seed", "trials", "concurrency", "budget")


@contextmanager
def parcel(options: dict[str, Any]) -> Iterator[list[Part]]:
    """The parts of the form that /runs/upload takes. Its files are open until this ends."""
    with ExitStack() as stack:
        packer = _Packer(stack)
        settings = _settings(options) | packer.suite(options["suite"])
        for part in ("database", "schema"):
            settings[part] = packer.place(part, options[part])
        settings["sources"] = [
            packer.outputs(value) if kind == "outputs" else {"solver": _model("--solver", value)}
            for kind, value in options["sources"]
        ]
        try:
            content = orjson.dumps(settings)
        except orjson.JSONEncodeError as error:
            raise BadInput(f"The options cannot be sent: {error}.") from None
        yield [("settings", (None, content)), *packer.parts]


def _settings(options: dict[str, Any]) -> dict[str, Any]:
    # JSON would send these as no budget at all.
    if options["budget"] is not None and not options["budget"] < float("inf"):
        raise BadInput("A budget must be a number of US dollars, 0 or more.")
    return {name: options[name] for name in _AS_GIVEN} | {
        "judges": [_judge(choice) for choice in options["judge"]],
        "advisory": [_judge(choice) for choice in options["advisory"]],
        "grader": _model("--grader", options["grader"]),
        "tags": tags_of(options),
        "cache": not options["no_cache"],
        "columns": parse_mapping(options["column"]),
        "baseline": options["baseline"],
        "fail_under": options["fail_under"],
    }


def _judge(choice: str) -> Any:
    judge = judge_named(choice)
    for part in definitions.parts(judge) if isinstance(judge, dict) else ():
        _model(f"The model of {choice}", str(part.get("model", "")))
    return judge


def _model(what: str, model: str) -> str:
    if is_scripted(model.strip()):
        raise BadInput(
            f"{what} names a script on this machine, which --server cannot read. Have an admin "
            "make an endpoint for a script on the server, and name that endpoint."
        )
    return model


class _Packer:
    def __init__(self, stack: ExitStack) -> None:
        self.parts: list[Part] = []
        self._stack = stack
        self._bytes = 0

    def suite(self, reference: str) -> dict[str, str]:
        path = typed_path(reference)
        if not (path.is_file() or path.suffix.lower() in SUFFIXES):
            return {"suite": reference}
        self._add("cases", path.name, Source.at(reference).path)
        return {"origin": str(path.resolve())}

    def outputs(self, name: str) -> dict[str, int]:
        place = sum(part == "outputs" for part, _ in self.parts)
        source = Source.at(name)
        self._add("outputs", source.name, source.path)
        return {"file": place}

    def place(self, part: str, given: str) -> str:
        """Send what is on this machine. A URL or a stored one's name is left to the server."""
        is_name = "/" not in given and not Path(given).exists()
        if not given or is_url(given) or is_name:
            return given
        path = checked_path(given, schema=part == "schema")
        files = list_files(path)
        if path.is_dir():
            files = {f"{path.name}.zip": self._zipped(files, part == "schema")}
        for name, file in files.items():
            self._add(part, name, file)
        return ""

    def _zipped(self, files: dict[str, Path], schemas: bool) -> Path:
        """Only the folder's databases leave this machine, not whatever lies beside them."""
        layout = Layout(files, schemas=schemas)
        path = Path(self._stack.enter_context(tempfile.TemporaryDirectory()), "folder.zip")
        with zipfile.ZipFile(
            path, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive:
            for entry in layout.entries.values():
                for name in layout.files_of(entry):
                    with _readable(name):
                        archive.write(files[name], name)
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
