"""The fields that several forms have, and leaving a form that htmx may have sent."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django_htmx.http import HttpResponseClientRedirect

from judges.core.llm.scripted import shown


class _GraderInput(forms.TextInput):
    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        own = {"list": "endpoints", "placeholder": shown(settings.GRADER) or "None"}
        return super().get_context(name, value, own | (attrs or {}))


def grader_field(help_text: str = "") -> forms.CharField:
    """Left empty, it means the installation's grader. The page lists the `endpoints`."""
    return forms.CharField(
        max_length=1000, required=False, widget=_GraderInput, help_text=help_text
    )


def budget_field(help_text: str = "") -> forms.FloatField:
    return forms.FloatField(
        label="Budget in US dollars",
        min_value=0,
        required=False,
        widget=forms.NumberInput({"placeholder": "None"}),
        help_text=help_text,
    )


def is_posted_by_htmx(request: HttpRequest) -> bool:
    return request.method == "POST" and "HX-Request" in request.headers


def go_to(request: HttpRequest, address: str, warnings: Iterable[str] = ()) -> HttpResponse:
    for warning in warnings:
        messages.warning(request, warning)
    return HttpResponseClientRedirect(address) if is_posted_by_htmx(request) else redirect(address)
