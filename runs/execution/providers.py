"""Keeping a run's calls with the provider that its command or script was set up for.

A provider's address, key and region are environment variables, and a worker has its own. A run
stores hashes of those that its command had set, and only a worker with the same ones may score it.
"""

from contextlib import suppress
from typing import Any

from judges.core.errors import BadInput
from judges.core.llm.identity import provider_settings
from judges.core.llm.parameters import routed
from judges.core.registry import build
from judges.library.definitions import parts
from judges.library.endpoints import route
from judges.library.models import Endpoint
from runs.results.models import Run


def models_of(run: Run) -> set[str]:
    """The models that the run's solver and judges may call."""
    return _graders_of(run) | {run.solver_model} - {""}


def _graders_of(run: Run) -> set[str]:
    models: set[str] = set()
    for spec in run.judges.values_list("spec", flat=True):
        # A script's own kind of judge is unknown to other processes.
        with suppress(BadInput):
            models.update(model or run.grader for model in build(spec).most_calls())
    return models - {""}


def record_endpoint_parameters(run: Run) -> None:
    """Note on the run the parameters that its endpoints now have."""
    endpoints = dict(Endpoint.objects.exclude(parameters={}).values_list("name", "parameters"))
    if endpoints or run.endpoint_parameters:
        # A re-scored run does not call its solver.
        called = _graders_of(run) if run.outputs_of else models_of(run)
        run.endpoint_parameters = {name: endpoints[name] for name in called & endpoints.keys()}
        run.save(update_fields=["endpoint_parameters"])


def require_own_settings(run: Run) -> None:
    """Tie the run to this process's settings, for each model that it has any for."""
    own = {model: _own_settings(run, model) for model in models_of(run)}
    run.provider_settings = {
        model: settings
        for model in own
        if (settings := own[model] or run.provider_settings.get(model))
    }
    run.save(update_fields=["provider_settings"])


def differing_variables(run: Run) -> list[str]:
    """The variables in which this process differs from what the run requires."""
    names = set()
    for model, required in run.provider_settings.items():
        own = _own_settings(run, model)
        names |= {name for name, _ in own.items() ^ required.items()}
    return sorted(names)


def _own_settings(run: Run, model: str) -> dict[str, str]:
    """This process's settings for each way in which the run calls the model."""
    for_grader = run.grader_parameters if model == run.grader else {}
    ways: list[tuple[dict[str, Any], dict[str, Any]]] = []
    if model == run.solver_model:
        ways.append((run.parameters, {}))
    if not ways or model in _graders_of(run):
        judges = (part for judge in run.judges.all() for part in parts(judge.spec))
        own = [each.get("parameters", {}) for each in judges if each.get("model") == model]
        ways += [(each, for_grader) for each in own + [{}] * (model == run.grader or not own)]
    routes = (routed(route(model), *layers) for layers in ways)
    return {name: value for each in routes for name, value in provider_settings(each).items()}
