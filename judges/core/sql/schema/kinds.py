"""The family of a declared type."""

import re

from judges.core.sql.schema import Kind

FAMILIES = {
    Kind.INTEGER: r"u?(tiny|small|medium|big|huge)?int(eger|\d+)?|(small|big)?serial",
    Kind.DECIMAL: r"decimal|numeric|number",
    Kind.FLOAT: r"real|float\d*|double( precision)?",
    Kind.TEXT: r"text|string|n?(var|bp)?char|character( varying)?",
    Kind.BOOLEAN: r"bool(ean)?",
    Kind.DATE: r"date",
    Kind.TIME: r"time(tz| with(out)? time zone)?",
    Kind.TIMESTAMP: r"datetime|timestamp(tz|_[mn]?s| with(out)? time zone)?",
}
# SQLite's own rules, in its order.
AFFINITIES = {
    Kind.INTEGER: "int",
    Kind.TEXT: "char|clob|text",
    Kind.OTHER: "blob|^$|^any$",
    Kind.FLOAT: "real|floa|doub",
}


def kind_of(type_name: str) -> Kind:
    bare = re.sub(r"\s*\([\d, ]*\)", "", type_name.strip().lower())
    return next((kind for kind, names in FAMILIES.items() if re.fullmatch(names, bare)), Kind.OTHER)


def affinity_of(type_name: str) -> Kind:
    name = type_name.lower()
    return next((kind for kind, part in AFFINITIES.items() if re.search(part, name)), Kind.DECIMAL)
