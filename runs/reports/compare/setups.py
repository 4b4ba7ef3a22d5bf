"""What differs in how runs were set up: model, prompt, parameters, judges and grader."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import prefetch_related_objects

from judges.core.llm.parameters import as_lines
from judges.core.outcome import NO_JUDGE
from judges.library.differences import DiffLine, changed_lines
from judges.library.files import as_yaml
from runs.reports.compare.findings import names
from runs.results.models import Run, RunJudge
from runs.solvers.template import PromptSpec

NONE = "none"
SOLVER_AND_PROMPT = ("solver_version__head", "prompt_version__head")


class Setting(NamedTuple):
    """One part of a run's set-up in a few words and, if it has one, its whole text."""

    words: str
    text: str = ""


@dataclass(frozen=True, slots=True)
class Variant:
    """One value of a setting, the runs that have it, and its text's diff from the first run's."""

    value: str
    runs: list[Run]
    names: list[str]
    changes: list[DiffLine]

    @property
    def diff(self) -> str:
        return "\n".join(map(str, self.changes))


@dataclass(frozen=True, slots=True)
class SetupDifference:
    """A setting that is not the same in all of the runs. The first variant is the first run's."""

    setting: str
    variants: list[Variant]

    @property
    def sentence(self) -> str:
        if all(len(each.runs) == 1 for each in self.variants) and len(self.variants) == 2:
            values = ", then ".join(each.value for each in self.variants)
        else:
            values = "; ".join(f"{each.value} in {', '.join(each.names)}" for each in self.variants)
        return f"{self.setting}: {values}"

    @property
    def lines(self) -> list[str]:
        lines = [self.sentence]
        for each in self.variants:
            if each.changes and self.variants[2:]:
                lines.append(f"  From {self.variants[0].value} to {each.value}:")
            lines += [f"  {line}" for line in each.changes]
        return lines

    def as_json(self) -> dict[str, Any]:
        values = [
            {"value": each.value, "runs": [run.pk for run in each.runs], "diff": each.diff}
            for each in self.variants
        ]
        return {"setting": self.setting, "values": values}


def setup_differences(runs: Sequence[Run]) -> list[SetupDifference]:
    """Each setting in which these runs are not all alike. Empty if they were set up the same."""
    prefetch_related_objects(runs, *SOLVER_AND_PROMPT)
    setups = {run.pk: _setup(run) for run in runs}
    judges = RunJudge.objects.filter(run__in=setups).exclude(name=NO_JUDGE)
    judges = judges.select_related("version")
    specs = {(judge.name, judge.digest): judge.spec for judge in judges}
    # YAML is slow to write, and is shown only where a judge has several definitions.
    definitions = Counter(name for name, _ in specs)
    texts = {key: as_yaml(spec) for key, spec in specs.items() if definitions[key[0]] > 1}
    for judge in judges:
        text = texts.get((judge.name, judge.digest), "")
        setups[judge.run_id][f"Judge {judge.name}"] = Setting(_judge(judge), text)
    named, found = dict(zip(runs, names(runs), strict=True)), []
    for setting in dict.fromkeys(name for setup in setups.values() for name in setup):
        having: dict[Setting, list[Run]] = {}
        for run in runs:
            having.setdefault(setups[run.pk].get(setting, Setting(NONE)), []).append(run)
        if len(having) > 1:
            first = next(iter(having)).text
            variants = [
                Variant(words, its, [named[run] for run in its], _changes(first, text))
                for (words, text), its in having.items()
            ]
            found.append(SetupDifference(setting, variants))
    return found


def difference_lines(runs: Sequence[Run]) -> list[str]:
    return [line for difference in setup_differences(runs) for line in difference.lines]


def prompt_text(run: Run) -> str:
    """The parts of the run's prompt that its suite uses, without the parameters."""
    if not (use := run.prompt_use):
        return ""
    template = use.spec.template_for(run.suite_version.is_sql)
    return PromptSpec.model_construct(system=use.spec.system, template=template).as_text()


def _parameters(parameters: Mapping[str, Any]) -> Setting:
    return Setting(", ".join(as_lines(parameters)) or NONE)


def _setup(run: Run) -> dict[str, Setting]:
    solver, model = run.solver_version, run.shown_model
    source = "" if model else str(solver or run.source)
    return {
        "Outputs from": Setting(source or "a model"),
        "Model": Setting(model or NONE),
        "Prompt": Setting(run.prompt_name or NONE, prompt_text(run)),
        "Parameters": _parameters(run.shown_parameters),
        "Trials": Setting(str(run.trials)),
        "Grader": Setting(run.shown_grader or NONE),
        "Grader's parameters": _parameters(run.shown_grader_parameters),
    }


def _judge(judge: RunJudge) -> str:
    version = f"v{judge.version.number}" if judge.version else "imported"
    return f"{version}, {'required' if judge.required else 'advisory'}"


def _changes(first: str, text: str) -> list[DiffLine]:
    return changed_lines(first, text) if first and text else []
