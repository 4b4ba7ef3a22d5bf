"""Find the corrections that release 0.1.0 kept only as versions.

It did not record where a version came from. The dashboard changes one case at a time and names
the author, so a version is taken for an edit if it has an author and differs from an earlier one
in one case.
"""

import hashlib

import orjson
from django.db import migrations

FIELDS = ("input", "expected", "output", "database", "context", "messages", "metadata")


def contents(version):
    return {
        key: hashlib.sha256(orjson.dumps(rest, option=orjson.OPT_SORT_KEYS)).digest()
        for key, *rest in version.cases.values_list("key", *FIELDS).iterator()
    }


def edited_from(version):
    """The version that this one is an edit of, and the ids that differ; or None."""
    if version.digest.startswith("live "):
        return None
    near = version.head.versions.filter(
        number__lt=version.number, size__range=(version.size - 1, version.size + 1)
    )
    now = None
    for earlier in near.exclude(digest__startswith="live ").order_by("-number"):
        places = [(each.database_id, each.schema_id, each.dialect) for each in (version, earlier)]
        moved = places[0] != places[1]
        if not moved and not version.author_id:
            continue
        now, then = now or contents(version), contents(earlier)
        keys = {key for key, _ in now.items() ^ then.items()}
        # A version that only moved the cases to another database keeps their corrections.
        if len(keys) != (0 if moved else 1):
            continue
        # A suite of one case that was sent again with another question was not edited.
        if (
            version.size == earlier.size == 1
            and version.cases.get().input != earlier.cases.get().input
        ):
            continue
        return earlier, keys
    return None


def find_corrections(apps, schema_editor):
    for suite in apps.get_model("suites", "Suite").objects.exclude(current=None):
        original, edits = suite.current, {}
        while found := edited_from(original):
            edits = dict.fromkeys(found[1], original) | edits
            original = found[0]
        if not edits:
            continue
        suite.original = original
        suite.save()
        for key, edit in edits.items():
            old, new = (each.cases.filter(key=key).first() for each in (original, suite.current))
            changes = new and {
                field: getattr(new, field)
                for field in FIELDS
                if not old or getattr(old, field) != getattr(new, field)
            }
            if changes or (old and not new):
                suite.corrections.create(
                    case=old, key=key, changes=changes, author=edit.author, made=edit.created
                )


class Migration(migrations.Migration):
    dependencies = [("suites", "0002_corrections")]

    operations = [migrations.RunPython(find_corrections, migrations.RunPython.noop)]
