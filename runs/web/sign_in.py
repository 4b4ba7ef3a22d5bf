"""Signing in and out, by password, by one-time link or by invitation, and setting a password."""

import time

from axes.utils import reset
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from runs.accounts import links
from runs.accounts.links import Purpose
from runs.accounts.models import Role, User
from runs.accounts.roles import check_role, person

# For this long after following a link, someone who has forgotten their password may replace it.
LINK_GRACE_SECONDS = 15 * 60
_LINKED_AT = "linked-at"
_PASSWORD_HELP = "At least 8 characters. Not a common one, all digits, or close to your name."


@login_not_required
@require_GET
def follow_link(request: HttpRequest, token: str) -> HttpResponse:
    user = links.redeem(token)
    if user is None:
        return _spent(request)
    _sign_in(request, user)
    request.session[_LINKED_AT] = time.time()
    return redirect("/")


@login_not_required
@never_cache
def accept_invitation(request: HttpRequest, token: str) -> HttpResponse:
    """Only sending the form uses the link up: chat and mail programs fetch links to show them."""
    link = links.find(token, Purpose.INVITATION)
    if link is None:
        return _spent(request)
    form = _password_form(request, link.user, asks_old=False)
    if not form.is_valid():
        return render(request, "registration/invitation.html", {"form": form, "who": link.user})
    if not links.redeem(token, Purpose.INVITATION):
        return _spent(request)
    _sign_in(request, _save_password(form))
    return redirect("/")


@never_cache
def change_password(request: HttpRequest) -> HttpResponse:
    user = person(request)
    just_linked = time.time() - request.session.get(_LINKED_AT, 0) < LINK_GRACE_SECONDS
    form = _password_form(request, user, asks_old=user.has_usable_password() and not just_linked)
    if not form.is_valid():
        return render(request, "registration/password.html", {"form": form})
    update_session_auth_hash(request, _save_password(form))
    request.session.pop(_LINKED_AT, None)
    messages.success(request, "Your password is set, and you are signed out everywhere else.")
    return redirect("/")


@login_not_required
def admin_sign_in(request: HttpRequest) -> HttpResponse:
    """Stands in for the admin's own form, so that passwords are taken in one place."""
    if request.user.is_authenticated:
        check_role(person(request), Role.ADMIN)
        return redirect("admin:index")
    return redirect(reverse("login", query=request.GET))


def name_tried(request: HttpRequest, credentials: dict[str, str] | None) -> str:
    """What django-axes counts failures under. The form takes longer names than its table does."""
    return ((credentials or {}).get("username") or "")[:255]


def locked_out(request: HttpRequest, response: HttpResponse, credentials: object) -> HttpResponse:
    """The answer after too many wrong passwords, which django-axes asks for."""
    seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
    context = {
        "form": AuthenticationForm(request),
        "next": request.POST.get("next", ""),
        "locked_minutes": seconds // 60,
    }
    refusal = render(request, "registration/login.html", context, status=429)
    refusal["Retry-After"] = str(seconds)
    return refusal


def _password_form(request: HttpRequest, user: User, *, asks_old: bool) -> "SetPasswordForm[User]":
    kind = PasswordChangeForm if asks_old else SetPasswordForm
    form = kind(user, request.POST if request.method == "POST" else None)
    form.fields["new_password1"].help_text = _PASSWORD_HELP
    form.fields["new_password2"].label = "The same again"
    form.fields["new_password2"].help_text = ""
    return form


def _save_password(form: "SetPasswordForm[User]") -> User:
    """Only the password is written, since an admin may just have changed the person's role."""
    user = form.save(commit=False)
    user.save(update_fields=["password"])
    links.revoke(user)
    reset(username=user.username)
    return user


def _sign_in(request: HttpRequest, user: User) -> None:
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")


def _spent(request: HttpRequest) -> HttpResponse:
    messages.error(request, "This link has been used or has expired.")
    return redirect("login")
