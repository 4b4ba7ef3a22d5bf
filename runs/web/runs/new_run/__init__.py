"""Starting a run in two steps: the suite, then its outputs and judges."""

from django.urls import path

from runs.web.runs.new_run import start, suite

urlpatterns = [
    path("runs/new/", start.new_run, name="new-run"),
    path("runs/new/cost/", start.cost, name="new-run-cost"),
    path("runs/new/preview/", suite.preview, name="new-run-preview"),
]
