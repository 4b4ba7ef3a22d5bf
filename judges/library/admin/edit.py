"""Creating, duplicating and editing a judge."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from judges.core import registry
from judges.core.attempt import Attempt
from judges.core.errors import BadInput
from judges.core.judge import Judge
from judges.core.llm.parts import COLUMN
from judges.core.outcome import abstain
from judges.core.output import Output
from judges.core.recorded import recorded_from
from judges.core.scorers.combination import Combination
from judges.core.scorers.graded import Messages, ModelJudge
from judges.library import catalog, definitions, drafts
from judges.library.admin.form import JudgeForm
from judges.library.admin.pages import judge_page, posted_version, stored_judge
from judges.library.definitions import Definition
from judges.library.differences import differences
from judges.library.models import Draft, Endpoint, JudgeVersion

# What stands for each of an output's details in a preview of the prompt.
_DETAILS: dict[str, Any] = {
    "contexts": ["‹a passage that was retrieved›", "‹the next passage›"],
    "output_sql": "‹the output's query›",
    "output_rows": recorded_from([{"‹column›": "‹value›"}]),
    "tool_calls": [{"name": "‹tool›", "arguments": "‹its arguments›", "result": "‹its result›"}],
    "cost": "‹the cost›",
    "tokens": "‹the tokens›",
    "latency": "‹the latency›",
}


def add(request: HttpRequest) -> HttpResponse:
    if draft := _draft(request):
        return _edit(request, draft.definition)
    if kind := request.GET.get("kind"):
        return _edit(request, {"kind": kind})
    kinds = [(kind, _about(kind)) for kind in registry.kinds()]
    return judge_page(request, "kinds", "Add a judge", kinds=kinds)


def duplicate(request: HttpRequest, pk: int) -> HttpResponse:
    original = stored_judge(pk)
    return _edit(request, original.latest.definition | {"name": f"{original.name}-copy"})


def change(request: HttpRequest, pk: int) -> HttpResponse:
    head, draft = stored_judge(pk), _draft(request)
    started = posted_version(request, head, "_version")
    if draft and not started:
        started = head.versions.filter(number=draft.started_from).first()
    started = started or head.latest
    return _edit(request, (draft or started).definition | {"name": head.name}, started)


def change_member(request: HttpRequest, pk: int, position: int) -> HttpResponse:
    """Edit a member that is written inside its cascade or panel, and so has no page of its own."""
    head = stored_judge(pk)
    started = posted_version(request, head, "_version") or head.latest
    whole: Definition = started.definition | {"name": head.name}
    if not (member := _inline_members(whole).get(position)):
        raise Http404

    def within_whole(edited: Definition) -> Definition:
        before, after = whole["judges"][: position - 1], whole["judges"][position:]
        return whole | {"judges": [*before, edited, *after]}

    return _edit(request, {"name": member["kind"]} | member, started, within_whole)


def _draft(request: HttpRequest) -> Draft | None:
    token = request.GET.get("draft", "")
    draft = drafts.find(request, token)
    if token and not draft and request.method == "GET":
        messages.warning(request, drafts.GONE)
    return draft


def _inline_members(definition: Definition) -> dict[int, Definition]:
    members = enumerate(definitions.members(definition), 1)
    return {position: member for position, member in members if isinstance(member, dict)}


def _edit(
    request: HttpRequest,
    start: Definition,
    started: JudgeVersion | None = None,
    within_whole: Callable[[Definition], Definition] | None = None,
) -> HttpResponse:
    """Show the form that opens with `start`, or check, try or save what it sent.

    `started` is the version being edited, if any. The form carries it as `_version`, and as
    `_seen` the newest version whose changes its author has been shown. `within_whole` gives the
    whole definition when the form is for one member of it.
    """
    try:
        form = JudgeForm(start, request.POST or None)
    except BadInput as error:
        messages.error(request, str(error))
        return redirect("admin:library_judge_changelist")
    head = started.head if started else None
    seen = (posted_version(request, head, "_seen") or started) if head else None
    form.plain.fields["name"].disabled = bool(head)
    shown: Definition | None = start
    missed = []
    if request.POST:
        saving = not {"_preview", "_try"} & request.POST.keys()
        shown = form.definition(request.user, default_name="" if saving else "draft")
        whole = shown and (within_whole(shown) if within_whole else shown)
        if whole and started and seen:
            whole = _with_later_changes(whole, started.definition, seen.definition)
        if whole and "_try" in request.POST:
            token = drafts.keep(request, whole, seen.number if seen else 0)
            query = {"draft": token, "judge": head.pk if head else ""}
            return redirect(reverse("playground", query=query))
        try:
            if whole and saving:
                return _save(request, whole, seen)
        except catalog.SavedMeanwhile as conflict:
            if seen:
                missed, seen = differences(seen, conflict.current), conflict.current
                form.plain.add_error(
                    None, f"{conflict} Save again to make your changes on top of it."
                )
            else:
                form.plain.add_error("name", "There is already a judge with this name.")
        except BadInput as error:
            form.plain.add_error(None, str(error))
    context: dict[str, Any] = {"form": form, "prompts": _prompts(shown)}
    if request.POST.get("_preview") == "alone":
        return render(request, "admin/library/judge/preview.html", context)
    context |= {
        "judge": head,
        "started": started,
        "seen": seen,
        "changes": missed,
        "failed": bool(request.POST) and not shown,
        "about": _about(form.kind),
        "containing": catalog.containing(head.name) if head else [],
        "inline_members": _inline_members(head.latest.definition)
        if head and not within_whole
        else {},
        "endpoints": Endpoint.objects.values_list("name", flat=True),
    }
    title = f"{start['name']} in {head}" if within_whole else str(head or "Add a judge")
    return judge_page(request, "edit", title, **context)


def _with_later_changes(edited: Definition, started: Definition, later: Definition) -> Definition:
    """An edit of `started`, in which the fields that it left alone are as in `later`."""
    if later["kind"] != edited["kind"]:
        return edited
    changed = {name for name in edited | started if edited.get(name) != started.get(name)}
    kept = {name: value for name, value in later.items() if name not in changed}
    return kept | {name: value for name, value in edited.items() if name in changed}


def _save(request: HttpRequest, definition: Definition, seen: JudgeVersion | None) -> HttpResponse:
    version, changed = catalog.save_edit(definition, request.user, seen)
    if changed:
        messages.success(request, f"Saved {version.head.name} as version {version.number}.")
    else:
        messages.info(request, "Nothing changed, so there is no new version.")
    return redirect("admin:library_judge_change", version.head_id)


def _prompts(definition: Definition | None) -> list[Any] | None:
    """The prompts that the judge would send, or None while its definition is incomplete."""
    with suppress(BadInput):
        if definition:
            return list(_prompts_of(registry.build(catalog.spec_for(definition))))
    return None


def _prompts_of(judge: Judge) -> Iterator[tuple[str, Messages]]:
    """Each prompt that the judge would send, with the name of the member that sends it."""
    if isinstance(judge, ModelJudge):
        case = replace(_placeholders(judge.shown), rival=Output("‹the other output›"))
        yield judge.name, judge.messages(case, "‹the database's schema›")
    elif isinstance(judge, Combination):
        for member in judge.judges:
            yield from _prompts_of(member)


def _placeholders(shown: tuple[str, ...]) -> Attempt:
    """A case that has these parts, each a few words that say what would stand there."""
    columns = [name.removeprefix(COLUMN) for name in shown if name.startswith(COLUMN)]
    details = {name: value for name, value in _DETAILS.items() if name in shown}
    own_context = "‹the case's context›"
    return Attempt(
        input="‹the case's input›",
        output="‹the output being graded›",
        expected="‹the expected answer›",
        context=own_context if "contexts" in shown else f"‹the output's passages› or {own_context}",
        metadata={name: f"‹the case's {name}›" for name in columns} or {"‹column›": "‹its value›"},
        earlier=(abstain("‹the rows and counterexample from earlier steps›", flags=("shown",)),),
        answer=Output.stored("", details),
    )


def _about(kind: str) -> str:
    try:
        cls = registry.kind_class(kind)
    except BadInput as error:
        return str(error)
    return (cls.__doc__ or inspect.getmodule(cls).__doc__ or "").strip().partition("\n\n")[0]
