"""Runs to set against each other, and a grader that chooses between their outputs."""

import json
import re

from runs.execution.preferences import prefer
from runs.execution.request import RunRequest
from runs.reports.preferences.figures import Figures
from runs.results.models import Preference
from tests.support.launching import GRADER
from tests.support.runs import make_run, make_suite


def two_runs(base, other):
    """Two runs of one suite, with these outputs."""
    suite = make_suite(len(base))
    return [
        make_run("p" * len(outputs), name=name, suite=suite, outputs=outputs)
        for name, outputs in (("elder", base), ("younger", other))
    ]


def shown(request):
    """The outputs A and B of a request to the grader."""
    return re.findall(r"<output_[ab]>\n(.*?)\n</output_[ab]>", request.prompt, re.S)


def choosing(winner, reason="Because."):
    return json.dumps({"reason": reason, "winner": winner})


def likes_good(request):
    """It chooses a `good` output, calls two `fair` ones a tie, and otherwise chooses the first."""
    first, second = shown(request)
    if "fair" in first and "fair" in second:
        return choosing("tie")
    return choosing("B" if "good" in second else "A", f"I compared {first} with {second}.")


def started(base, other, **options):
    [preference] = prefer(base, [other], RunRequest(**{"grader": GRADER} | options))
    return preference


def figures_of(preference):
    return Figures(Preference.objects.get(pk=preference.pk))


def counts(preference):
    """Its wins, losses, ties and inconsistent pairs."""
    return tuple(figures_of(preference).counts.values())
