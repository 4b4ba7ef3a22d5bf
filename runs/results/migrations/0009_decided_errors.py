"""A result whose errors a person has decided no longer waits for a retry."""

from collections import Counter
from typing import Any

from django.db import migrations
from django.db.models import Exists, F, OuterRef, Q

BLOCK = 512


def drop_decided_errors(apps: Any, schema_editor: Any) -> None:
    results, judgements, blocks, runs = (
        apps.get_model("results", name).objects for name in ("Result", "Judgement", "Block", "Run")
    )
    errors = judgements.filter(result=OuterRef("pk"), retryable=True).exclude(basis="human")
    decided = results.filter(Q(basis="human") | ~Exists(errors), retryable=True)
    for (run, number), count in Counter(decided.values_list("run", F("position") / BLOCK)).items():
        for row in (blocks.get(run=run, number=number), runs.get(pk=run)):
            if left := row.tally.pop("errors") - count:
                row.tally["errors"] = left
            row.save(update_fields=["tally"])
    decided.update(retryable=False)


class Migration(migrations.Migration):
    dependencies = [("results", "0008_output_details")]

    operations = [migrations.RunPython(drop_decided_errors, migrations.RunPython.noop)]
