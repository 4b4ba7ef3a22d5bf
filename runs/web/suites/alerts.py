"""A suite's Alerts page: its webhook, a test of it, and the record of deliveries."""

from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.vary import vary_on_headers

from judges.core.llm.secrets import checked_url
from runs.accounts.models import Role
from runs.accounts.roles import person, requires
from runs.alerts.models import Progress, Webhook
from runs.alerts.sending import send_test
from runs.execution import presence
from runs.results.models import Run
from runs.suites.models import Suite

DELIVERIES_SHOWN = 50


class WebhookForm(forms.Form):
    address = forms.CharField(
        label="Webhook address",
        max_length=2000,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Slack’s incoming webhook, or anything that takes the same. It is a secret, so "
        "it is never shown again.",
    )
    on_regression = forms.BooleanField(
        label="When a finished run is significantly worse than the pinned baseline", required=False
    )
    on_pause = forms.BooleanField(label="When a run pauses", required=False)

    def __init__(self, data: Any, stored: Webhook | None) -> None:
        shown = stored or Webhook()
        initial = {"on_regression": shown.on_regression, "on_pause": shown.on_pause}
        super().__init__(data, initial=initial)
        if stored:
            self.fields["address"].required = False
            kept = f"Saved, at {urlsplit(stored.address).hostname}. Leave empty to keep it."
            self.fields["address"].widget.attrs["placeholder"] = kept

    def clean_address(self) -> str:
        address = self.cleaned_data["address"]
        try:
            if address and not checked_url(address).isascii():
                raise ValueError("Give the address as it was issued: it holds only ASCII.")
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None
        return str(address)


@sensitive_post_parameters("address")
@requires(Role.ADMIN)
@vary_on_headers("HX-Target")
def page(request: HttpRequest, pk: int) -> HttpResponse:
    suite = get_object_or_404(Suite, pk=pk)
    stored = Webhook.objects.filter(suite=suite).first()
    if "remove" in request.POST:
        Webhook.objects.filter(suite=suite).delete()
        messages.success(request, "The webhook is removed.")
        return redirect("suite-alerts", pk)
    form = WebhookForm(request.POST if request.method == "POST" else None, stored)
    if form.is_valid():
        fields = {name: value for name, value in form.cleaned_data.items() if value != ""}
        stored, _ = Webhook.objects.update_or_create(fields, suite=suite)
        if "test" in request.POST:
            send_test(stored, person(request).username)
        messages.success(request, "Saved.")
        return redirect("suite-alerts", pk)
    told = stored.deliveries.exclude(text="").order_by("-pk") if stored else ()
    deliveries = list(told[:DELIVERIES_SHOWN])
    is_waiting = any(each.progress == Progress.WAITING for each in deliveries)
    context: dict[str, object] = {
        "suite": suite,
        "webhook": stored,
        "deliveries": deliveries,
        "is_waiting": is_waiting,
        "no_worker": is_waiting and all(worker.private for worker in presence.live_workers()),
    }
    if request.headers.get("HX-Target") == "deliveries":
        return render(request, "suites/_deliveries.html", context)
    pinned = Run.objects.filter(suite_version__head=suite, baseline=True).first()
    context |= {"form": form, "pinned": pinned, "is_public": bool(settings.PUBLIC_URL)}
    return render(request, "suites/alerts.html", context)
