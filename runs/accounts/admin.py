"""People in the admin. No admin sees or sets another's password: they pass on a link."""

import secrets
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.auth import SESSION_KEY
from django.contrib.auth import admin as auth_admin  # noqa: F401 - it registers Group
from django.contrib.auth.models import Group
from django.contrib.sessions.models import Session
from django.db import models
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import URLPattern, path, reverse
from django.utils import timezone

from judges.library.conflicts import ConflictCheckingForm
from runs.accounts import links
from runs.accounts.models import Role, User
from runs.accounts.signing import browser_secret

# Roles take the place of groups.
admin.site.unregister(Group)

ROLES = {
    Role.VIEWER: "Viewer: reads and exports everything",
    Role.REVIEWER: "Reviewer: also decides verdicts",
    Role.EDITOR: "Editor: also adds suites and starts runs",
    Role.ADMIN: "Admin: also manages judges, endpoints, databases and people",
}


class PersonForm(ConflictCheckingForm):
    editor: User
    role = forms.TypedChoiceField(
        choices=ROLES,
        coerce=int,
        initial=Role.REVIEWER,
        widget=forms.RadioSelect({"class": "radiolist"}),
    )

    class Meta:
        model = User
        fields = ["username", "role", "is_active"]
        labels = {"username": "Name"}
        help_texts = {
            "username": "They sign in with it, and it stands beside their decisions.",
            "is_active": "Untick to shut them out at once. Their decisions stay.",
        }

    def clean_username(self) -> str:
        name: str = User.normalize_username(self.cleaned_data["username"])
        if User.objects.exclude(pk=self.instance.pk).filter(username__iexact=name).exists():
            raise forms.ValidationError("Someone already has that name.")
        return name

    def clean(self) -> None:
        super().clean()
        data = self.cleaned_data
        stays = data.get("role") == Role.ADMIN and data.get("is_active")
        if stays or not (self.instance.can_admin and self.instance.is_active):
            return
        # Locked, or two admins could each remove the other at the same moment.
        admins = User.objects.select_for_update().filter(role=Role.ADMIN, is_active=True)
        others = [user for user in admins.order_by("pk") if user != self.instance]
        if not any(user == self.editor or user.has_usable_password() for user in others):
            raise forms.ValidationError(
                "This is the last admin who can sign in. First make someone else an admin, and "
                "let them choose their password."
            )


@admin.register(User)
class PersonAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    form = PersonForm
    list_display = ["username", "role", "state", "last_login"]
    list_filter = ["role", "is_active"]
    search_fields = ["username"]
    ordering = ["-is_active", "username"]
    actions = None

    def state(self, user: User) -> str:
        if not user.is_active:
            return "Deactivated"
        return "Active" if user.last_login else "Invited"

    def get_fields(self, request: HttpRequest, obj: User | None = None) -> list[Any]:
        return ["username", "role", "is_active"] if obj else ["username", "role"]

    def get_form(self, request: HttpRequest, *args: Any, **options: Any) -> Any:
        form: Any = super().get_form(request, *args, **options)
        form.editor = request.user
        return form

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        """Whoever has made or decided anything is deactivated instead, to keep their name on it."""
        return obj is not None and obj != request.user and not _is_an_author(obj)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Names what a person would miss, and leaves out the rows that only keep track of them."""
        (user,) = objs
        tokens = [f"API token: {token}" for token in user.tokens.all()]
        return [f"Person: {user}", tokens], {"people": 1, "API tokens": len(tokens)}, set(), []

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        if not change:
            obj.set_unusable_password()
        obj.save()
        # Also on reactivating, so that nothing from before works again.
        if "is_active" in form.changed_data:
            links.revoke(obj)
            obj.tokens.all().delete()
            _end_sessions(obj)

    def response_add(
        self, request: HttpRequest, obj: User, post_url_continue: str | None = None
    ) -> HttpResponse:
        return self._invite(request, obj)

    def response_change(self, request: HttpRequest, obj: User) -> HttpResponse:
        if "_link" in request.POST and obj.is_active:
            return self._invite(request, obj)
        return super().response_change(request, obj)

    def _invite(self, request: HttpRequest, user: User) -> HttpResponse:
        seed = secrets.token_urlsafe()
        links.issue(user, links.Purpose.INVITATION, browser_secret(request, seed))
        return redirect(reverse("admin:accounts_user_invited", query={"new": seed}))

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(_show_invitation)
        return [path("invited/", view, name="accounts_user_invited"), *super().get_urls()]


def _show_invitation(request: HttpRequest) -> HttpResponse:
    token = browser_secret(request, request.GET.get("new", ""))
    if not (invitation := links.find(token, links.Purpose.INVITATION)):
        messages.warning(request, "That link was used, replaced or made in another session.")
        return redirect("admin:accounts_user_changelist")
    link = request.build_absolute_uri(settings.PUBLIC_URL + reverse("invitation", args=[token]))
    context = {"who": invitation.user, "link": link, "days": links.LIFETIME.days}
    return render(request, "registration/invited.html", context)


def _end_sessions(user: User) -> None:
    current = Session.objects.filter(expire_date__gt=timezone.now())
    for session in current.iterator():
        if session.get_decoded().get(SESSION_KEY) == str(user.pk):
            session.delete()


def _is_an_author(user: User) -> bool:
    return any(
        relation.field.model._base_manager.filter(**{relation.field.name: user}).exists()
        for relation in User._meta.get_fields(include_hidden=True)
        if isinstance(relation, models.ManyToOneRel) and relation.on_delete is not models.CASCADE
    )
