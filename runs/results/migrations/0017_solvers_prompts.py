"""Give each run the prompt that it used, and each solver with templates of its own a prompt.

The prompt takes the solver's name. The solver's versions stay as they are.
"""

import re

from django.db import migrations

from judges.core.digest import digest

TEXT = "{context}\n\n{question}"
SQL = """\
Write one {dialect} query that answers the question. Reply with the query and nothing else.

The database's tables:
{schema}

Context: {context}

Question: {question}"""
BRACED = re.compile(r"(?<!\{)(\{++)(metadata\.[^{}\n]++|\w++(?:[ .\-]\w++)*+)(\}++)")


def escaped(template):
    """Only a single word was a variable, and no brace was an escape. Now doubled ones are."""

    def escape(match):
        added = min(len(match[1]), len(match[3])) - bool(re.fullmatch(r"\w+", match[2]))
        return "{" * added + match[0] + "}" * added

    return BRACED.sub(escape, template)


def prompt_of(spec):
    return {
        "system": "",
        "template": escaped(spec.get("text_prompt", TEXT)),
        "sql_template": escaped(spec.get("sql_prompt", SQL)),
        "parameters": {},
    }


def move_prompts(apps, schema_editor):
    Prompt, Run = apps.get_model("solvers", "Prompt"), apps.get_model("results", "Run")
    for solver in apps.get_model("solvers", "Solver").objects.all():
        versions = [v for v in solver.versions.order_by("number") if v.spec["kind"] == "prompt"]
        prompt = None
        if any(prompt_of(version.spec) != prompt_of({}) for version in versions):
            prompt = solver.prompt = Prompt.objects.create(name=solver.name)
            solver.save(update_fields=["prompt"])
        for version in versions:
            spec, temperature = prompt_of(version.spec), version.spec.get("temperature")
            if prompt and not (prompt.current and prompt.current.spec == spec):
                prompt.current = prompt.versions.create(
                    number=prompt.versions.count() + 1,
                    digest=digest(spec),
                    spec=spec,
                    author_id=version.author_id,
                )
                prompt.versions.filter(pk=prompt.current.pk).update(created=version.created)
                prompt.save(update_fields=["current"])
            Run.objects.filter(solver_version=version).update(
                prompt=spec,
                prompt_version=prompt and prompt.current,
                parameters={} if temperature is None else {"temperature": temperature},
            )


class Migration(migrations.Migration):

    dependencies = [
        ('results', '0016_prompts'),
    ]

    operations = [
        migrations.RunPython(move_prompts, migrations.RunPython.noop),
    ]
