"""A data frame in each form that pandas can write it, or hand it over."""

import gzip
import io
import json
from collections.abc import Callable
from typing import NamedTuple


class Form(NamedTuple):
    """`make` gives a Python value or, if the form's name has an ending, a file's content."""

    make: Callable
    keeps_index: bool = True


def _written(write):
    write(file := io.BytesIO())
    return file.getvalue()


FORMS = {
    "columns.json": Form(lambda frame: frame.to_json()),
    "index.json": Form(lambda frame: frame.to_json(orient="index")),
    "split.json": Form(lambda frame: frame.to_json(orient="split")),
    "table.json": Form(lambda frame: frame.to_json(orient="table")),
    "records.json": Form(lambda frame: frame.to_json(orient="records"), False),
    "lines.jsonl": Form(lambda frame: frame.to_json(orient="records", lines=True), False),
    "lists.json": Form(lambda frame: json.dumps(frame.to_dict("list")), False),
    "index.csv": Form(lambda frame: frame.to_csv()),
    "index.xlsx": Form(lambda frame: _written(frame.to_excel)),
    "index.parquet": Form(lambda frame: frame.to_parquet()),
    "packed.csv.gz": Form(lambda frame: gzip.compress(frame.to_csv().encode())),
    "packed.xlsx.gz": Form(lambda frame: gzip.compress(_written(frame.to_excel))),
    "frame": Form(lambda frame: frame),
    "dict": Form(lambda frame: frame.to_dict()),
    "lists": Form(lambda frame: frame.to_dict("list"), False),
    "records": Form(lambda frame: frame.to_dict("records"), False),
}


def in_form(frame, form, folder):
    """The Python value, or the path of the file."""
    made = FORMS[form].make(frame)
    if "." not in form:
        return made
    (folder / form).write_bytes(made if isinstance(made, bytes) else made.encode())
    return folder / form
