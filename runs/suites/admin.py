"""Databases and suites in the admin, the only page on which a path or a URL can be named."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest

from judges.core.errors import BadInput
from judges.library.conflicts import ConflictCheckingForm
from runs.suites.databases import addresses, catalog, opening
from runs.suites.models import Database, Suite


class _LocationInput(forms.TextInput):
    def format_value(self, value: Any) -> str | None:
        """A form that is shown again does not give back a password that was typed in its URL."""
        try:
            return addresses.split_password(value)[0] if addresses.is_url(value or "") else value
        except BadInput:
            return None


class DatabaseForm(ConflictCheckingForm):
    location = forms.CharField(
        widget=_LocationInput({"size": 80}),
        help_text="A path that every worker can read, or postgresql://USER@HOST:PORT/NAME. With "
        "no NAME, each case names its own database. Editors upload files on the New run page.",
    )
    new_password = forms.CharField(
        label="Password",
        required=False,
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="For a URL. It is never shown; leave this empty to keep it.",
    )

    class Meta:
        model = Database
        fields = ["name", "location"]

    def clean_location(self) -> str:
        location = self.cleaned_data["location"]
        try:
            if not addresses.is_url(location):
                self.instance.password = ""
                return str(catalog.checked_path(location))
            url, password = addresses.split_password(location)
        except BadInput as error:
            raise forms.ValidationError(str(error)) from None
        self.instance.password = password or self.instance.password
        return url

    def clean(self) -> dict[str, Any]:
        data = super().clean() or {}
        self.instance.password = data.get("new_password") or self.instance.password
        # Only the name may change while a server is down or a file is away.
        if "location" in data and {"location", "new_password"} & set(self.changed_data):
            named = data.get("name", "It")
            tried = Database(name=named, location=data["location"], password=self.instance.password)
            try:
                opening.check_location(tried)
            except BadInput as error:
                self.add_error("location", str(error))
        return data


@admin.register(Database)
class DatabaseAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    list_display = ["name", "place", "created"]
    search_fields = ["name"]

    @admin.display(description="Where")
    def place(self, database: Database) -> str:
        count = len(database.files)
        return database.location or f"{count} stored {'file' if count == 1 else 'files'}"

    def get_form(
        self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any
    ) -> Any:
        """Stored files are known by their hashes, so only their name can change."""
        if obj and obj.files:
            return forms.modelform_factory(Database, ConflictCheckingForm, fields=["name"])
        return DatabaseForm

    def save_model(self, request: HttpRequest, obj: Database, form: Any, change: bool) -> None:
        obj.digest = catalog.identity(obj)
        obj.save()

    def delete_model(self, request: HttpRequest, obj: Database) -> None:
        catalog.delete(obj)

    def delete_queryset(self, request: HttpRequest, queryset: Iterable[Database]) -> None:
        for database in queryset:
            catalog.delete(database)


@admin.register(Suite)
class SuiteAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """Renames and archives. Runs rest on a suite's versions, so it is never deleted."""

    form = ConflictCheckingForm
    fields = ["name", "archived"]
    list_display = ["name", "archived", "created"]
    search_fields = ["name"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Suite | None = None) -> bool:
        return False
