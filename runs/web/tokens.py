"""The page on which a person makes and revokes their own API tokens."""

import secrets

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from runs.accounts import tokens
from runs.accounts.roles import person
from runs.accounts.signing import browser_secret
from runs.web.parameters import errors_on


class TokenForm(forms.Form):
    name = forms.CharField(
        label="What will use it?",
        max_length=tokens.NAME_CHARACTERS,
        widget=forms.TextInput({"placeholder": "Nightly CI"}),
    )


def show(request: HttpRequest) -> HttpResponse:
    form = TokenForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        seed = secrets.token_urlsafe()
        with errors_on(form, "name"):
            tokens.create(person(request), form.cleaned_data["name"], browser_secret(request, seed))
            return redirect(reverse("tokens", query={"new": seed}))
    secret = tokens.PREFIX + browser_secret(request, request.GET.get("new", ""))
    if not tokens.is_new(person(request), secret):
        secret = ""
    context = {"form": form, "secret": secret, "tokens": person(request).tokens.order_by("-pk")}
    return render(request, "tokens/tokens.html", context)


@require_POST
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    token = get_object_or_404(person(request).tokens, pk=pk)
    tokens.revoke(person(request), token.pk)
    messages.success(request, f"Revoked {token.name}.")
    return redirect("tokens")
