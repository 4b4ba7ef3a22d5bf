"""The built-in judges, checked once for each test process and from then on copied."""

from copy import deepcopy

from django.db import transaction

from judges.library.catalog import install_builtins
from judges.library.models import Judge, JudgeVersion

_rows = {}


@transaction.atomic
def copy_builtins():
    """Does what `install_builtins` does, to a library that is empty or has had this call."""
    if Judge.objects.exclude(shipped__isnull=True).exists():
        return
    assert not Judge.objects.exists()
    if _rows:
        for model, rows in deepcopy(_rows).items():
            model.objects.bulk_create(model(**row) for row in rows)
    else:
        install_builtins()
        _rows.update({model: list(model.objects.values()) for model in (Judge, JudgeVersion)})
