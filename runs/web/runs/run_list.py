"""The Runs page: finding runs, and renaming, retagging, archiving and deleting them."""

from collections import Counter
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.http import require_POST, require_safe
from django.views.decorators.vary import vary_on_headers

from judges.core.errors import BadInput
from judges.core.text import counted
from runs.accounts.models import Role, User
from runs.accounts.roles import requires
from runs.execution import control
from runs.execution.request import parse_tags
from runs.reports.compare.leaderboard import MOST_RUNS
from runs.reports.rates import Rate
from runs.reports.summary import before_review
from runs.results.editing import IMPORT_TAGS, NAME_CHARACTERS, change_runs
from runs.results.index.runs import NEWEST_FIRST, RunFilter, solver_names
from runs.results.models import Run, RunJudge, State
from runs.suites import bulk
from runs.suites.models import Suite
from runs.web.forms import go_to, is_posted_by_htmx
from runs.web.paging import page_of
from runs.web.parameters import errors_on, whole_number
from runs.web.runs.run import trouble

MOST_NAMED = 12
MOST_TAGS_OFFERED = 60
TAGGED_RUNS_READ = 500
# Each column that sorts, with its order at the first press.
FIRST_ORDERS = ("name", "suite", "-pass_rate", NEWEST_FIRST)


@require_safe
@vary_on_headers("HX-Target")
def index(request: HttpRequest) -> HttpResponse:
    chosen = _filter(request.GET)
    page = page_of(request, chosen.ordered().only("pk"), chosen.order)
    judges = Prefetch("judges", RunJudge.objects.only("run", "name", "required"))
    whole = Run.objects.select_related("suite_version__head", "solver_version", "author")
    found = whole.prefetch_related(judges).in_bulk([run.pk for run in page.rows])
    runs = [found[run.pk] for run in page.rows if run.pk in found]
    context = {
        "page": page,
        "filter": chosen,
        "query": _query(chosen),
        "is_filtered": bool(chosen.conditions.keys() - {"sort"}),
        "count": len(runs) if page.is_whole else chosen.matching().count(),
        "any_archived": not runs and Run.objects.listed(archived=True).exists(),
        "sorts": _sorts(chosen),
        "rows": [
            (run, Rate.of(run.counts, run.total, run.unlabelled), before_review(run), trouble(run))
            for run in runs
        ],
        "running": any(run.state == State.RUNNING for run in runs),
    }
    if request.headers.get("HX-Target") == "runs":
        return render(request, "runs/table.html", context)
    return render(request, "runs/runs.html", context | {"menus": _menus(chosen), "most": MOST_RUNS})


def _filter(query: QueryDict) -> RunFilter:
    given = {name: query.get(name) for name in RunFilter.model_fields}
    return RunFilter.of(given | {"tag": [*filter(None, query.getlist("tag"))]})


def _query(chosen: RunFilter) -> str:
    return urlencode(chosen.conditions, doseq=True)


def _address(chosen: RunFilter) -> str:
    return reverse("runs", query=chosen.conditions)


def _sorts(chosen: RunFilter) -> dict[str, dict[str, str]]:
    """By column: the address that sorts by it, and its `aria-sort` if it is in force."""
    sorts = {}
    for order in FIRST_ORDERS:
        column, direction = order.removeprefix("-"), ""
        if chosen.sort.removeprefix("-") == column:
            is_descending = chosen.sort.startswith("-")
            direction = "descending" if is_descending else "ascending"
            order = column if is_descending else f"-{column}"
        url = _address(chosen.model_copy(update={"sort": order}))
        sorts[column] = {"url": url, "direction": direction}
    return sorts


def _menus(chosen: RunFilter) -> list[tuple[str, str, list[str]]]:
    """Each menu's name, choice and options. A tag that is chosen keeps a menu to itself."""
    latest = Run.objects.exclude(tags={}).order_by("-pk").values_list("tags", flat=True)
    pairs = Counter(pair for tags in latest[:TAGGED_RUNS_READ] for pair in tags.items())
    tags = [
        f"{key}={value}" for (key, value), _ in pairs.most_common() if key not in IMPORT_TAGS[1:]
    ]
    tags = [tag for tag in tags if tag not in chosen.tag][:MOST_TAGS_OFFERED]
    used = set(Run.objects.values_list("solver_version", flat=True).distinct())
    models = {model for pk, (model, _) in solver_names().items() if pk in used}
    people = User.objects.filter(pk__in=Run.objects.values("author"))
    menus = [
        ("suite", chosen.suite, Suite.objects.values_list("name", flat=True)),
        ("model", chosen.model, models | {value for key, value in pairs if key == "model"}),
        ("person", chosen.person, people.values_list("username", flat=True)),
        *(("tag", tag, ()) for tag in chosen.tag),
        ("tag", "", tags),
    ]
    return [
        (name, choice, options)
        for name, choice, offered in menus
        if (options := sorted({*offered, choice} - {""}, key=str.casefold))
    ]


class EditForm(forms.Form):
    """Only what differs from the `shown_` fields is changed, so a colleague's change stays."""

    name = forms.CharField(
        max_length=NAME_CHARACTERS,
        required=False,
        help_text="The leaderboard shows the latest run of each name, and a gate's baseline can "
        "be a name.",
    )
    tags = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 5, "class": "mono", "placeholder": "team=data"}),
        help_text="One KEY=VALUE on each line. Remove a line to remove its tag.",
    )
    shown_name = forms.CharField(required=False, widget=forms.HiddenInput)
    shown_tags = forms.CharField(required=False, widget=forms.HiddenInput)

    def changes(self) -> dict[str, Any]:
        data = self.cleaned_data
        before, after = (_tags_in(data[field]) for field in ("shown_tags", "tags"))
        changed = {key: value for key, value in after.items() if before.get(key) != value}
        return {
            "name": None if data["name"] == data["shown_name"] else data["name"],
            "tags": dict.fromkeys(before.keys() - after.keys()) | changed,
        }


def _tags_in(lines: str) -> dict[str, str]:
    return parse_tags([line for line in lines.splitlines() if line.strip()])


@requires(Role.EDITOR)
def edit(request: HttpRequest) -> HttpResponse:
    context = _chosen(request)
    runs = context["runs"]
    names = {run.name for run in runs}
    shared = [
        line
        for key, value in runs[0].tags.items()
        if all(run.tags.get(key) == value for run in runs)
        if not (key in IMPORT_TAGS and "imported" in runs[0].tags)
        if len((line := f"{key}={value}").splitlines()) == 1
    ]
    shown = {"name": names.pop() if len(names) == 1 else "", "tags": "\n".join(shared)}
    initial = shown | {f"shown_{field}": value for field, value in shown.items()}
    form = EditForm(request.POST if request.method == "POST" else None, initial=initial)
    if not shown["name"]:
        form.fields["name"].widget.attrs["placeholder"] = "Each keeps its own"
    if form.is_valid():
        with errors_on(form):
            change_runs([run.pk for run in runs], **form.changes())
            messages.success(request, f"Saved {counted(len(runs), 'run')}.")
            return redirect(context["back"])
    return render(request, "runs/edit.html", context | {"form": form})


@require_POST
@requires(Role.EDITOR)
def archive(request: HttpRequest) -> HttpResponse:
    context, archived = _chosen(request), request.POST.get("archived") != "no"
    runs = context["runs"]
    try:
        change_runs([run.pk for run in runs], archived=archived)
        done = "Archived {}." if archived else "Brought {} back from the archive."
        messages.success(request, done.format(_in_words(runs)))
    except BadInput as error:
        if is_posted_by_htmx(request):
            raise
        messages.error(request, str(error))
    return go_to(request, context["back"])


@requires(Role.EDITOR)
def delete(request: HttpRequest) -> HttpResponse:
    """Asks first. Its form names each run, so one that starts meanwhile is not deleted."""
    context = _chosen(request)
    runs = context["runs"]
    if request.method == "POST":
        control.delete_all([run.pk for run in runs])
        messages.success(request, f"Deleted {_in_words(runs)}.")
        return redirect(context["back"] if "list" in request.POST else "runs")
    context |= {
        "results": sum(run.total for run in runs),
        "pinned": [run for run in runs if run.baseline],
        "unfinished": sum(run.state == State.RUNNING for run in runs),
    }
    return render(request, "runs/delete.html", context)


def _chosen(request: HttpRequest) -> dict[str, Any]:
    """The runs in `run` or, with `all`, those that the filter in `list` finds, and the way back."""
    given = request.POST if request.method == "POST" else request.GET
    listed = _filter(QueryDict(given.get("list", "")))
    numbers = [whole_number("run", each) for text in given.getlist("run") for each in text.split()]
    ticked = Run.objects.filter(pk__in=bulk.among(numbers))
    found = listed.matching() if given.get("all") else ticked
    if not (runs := list(found.order_by("-pk").only("name", "tags", "state", "baseline", "total"))):
        raise BadInput("No run is chosen, or those that were have been deleted.")
    hidden, back = {"run": " ".join(str(run.pk) for run in runs)}, runs[0].get_absolute_url()
    if "list" in given:
        hidden["list"], back = _query(listed), _address(listed)
    named, unnamed = runs[:MOST_NAMED], len(runs[MOST_NAMED:])
    return {"runs": runs, "named": named, "unnamed": unnamed, "hidden": hidden, "back": back}


def _in_words(runs: list[Run]) -> str:
    return counted(len(runs), "run") if runs[1:] else runs[0].name
