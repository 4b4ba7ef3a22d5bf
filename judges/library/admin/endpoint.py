"""Endpoints: a model's address, key variable, prices and limits under one name."""

from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from judges.library.admin.parameters import ParametersField
from judges.library.conflicts import ConflictCheckingForm
from judges.library.models import Endpoint

if TYPE_CHECKING:
    Base = admin.ModelAdmin[Endpoint]
else:
    Base = admin.ModelAdmin


class KeyVariableForm(ConflictCheckingForm):
    """Neither sends back nor lets the browser keep what may be a key, pasted as its variable."""

    def full_clean(self) -> None:
        super().full_clean()
        if field := self.fields.get("key_variable"):
            field.widget.attrs["autocomplete"] = "off"
        if "key_variable" in self.errors:
            self.data = {**dict(self.data.items()), "key_variable": ""}


class EndpointForm(KeyVariableForm):
    parameters = ParametersField()


class EndpointAdmin(Base):
    form = EndpointForm
    list_display = ["name", "model", "base_url", "concurrency", "requests_per_minute"]
    search_fields = ["name", "model"]
    fieldsets = [
        (None, {"fields": ["name", "model", "base_url", "key_variable", "parameters"]}),
        ("Prices", {"fields": ["input_price", "output_price"]}),
        ("Limits", {"fields": ["concurrency", "requests_per_minute"]}),
    ]

    def get_readonly_fields(self, request: HttpRequest, obj: Endpoint | None = None) -> list[str]:
        """Judges and runs refer to an endpoint by its name."""
        return ["name"] if obj else []

    def get_deleted_objects(
        self, objs: Any, request: HttpRequest
    ) -> tuple[list[str], dict[str, int], set[str], list[str]]:
        """The admin refuses to delete, singly or in bulk, while the last of these is not empty."""
        deleted, counts, permissions, protected = super().get_deleted_objects(objs, request)
        users = [f"{user} uses {endpoint}" for endpoint in objs for user in endpoint.users()]
        return deleted, counts, permissions, [*protected, *users]

    def response_add(
        self, request: HttpRequest, obj: Endpoint, post_url_continue: str | None = None
    ) -> HttpResponse:
        return to_test(request, "endpoint-test", obj) or super().response_add(
            request, obj, post_url_continue
        )

    def response_change(self, request: HttpRequest, obj: Endpoint) -> HttpResponse:
        return to_test(request, "endpoint-test", obj) or super().response_change(request, obj)


def to_test(request: HttpRequest, page: str, saved: Model) -> HttpResponse | None:
    """Answers Save and test. A 307 keeps this a POST, which a page that spends money insists on."""
    if "_test" in request.POST:
        return redirect(page, saved.pk, preserve_request=True)
    return None
