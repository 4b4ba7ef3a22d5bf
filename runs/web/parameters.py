"""Values read from an address or a form."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.forms import BaseForm
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from judges.core.errors import BadInput
from judges.core.text import whole_number_in
from runs.results.models import Result


def whole_number(name: str, text: str) -> int:
    if (number := whole_number_in(text)) is None:
        raise BadInput(f"{name} must be a whole number, not {text[:40]!r}.")
    return number


def distinct_numbers(request: HttpRequest, name: str) -> list[int]:
    """The values of a repeatable parameter, in the address's order."""
    return list(dict.fromkeys(whole_number(name, text) for text in request.GET.getlist(name)))


def result_or_404(pk: int, *related: str) -> Result:
    """A run's result, with these relations loaded. A preference's have no page of their own."""
    results = Result.objects.filter(run__is_preference=False)
    return get_object_or_404(results.select_related("run", *related), pk=pk)


@contextmanager
def errors_on(form: BaseForm, field: str | None = None) -> Iterator[None]:
    """If the block raises `BadInput`, show it on the form and go on after the block."""
    try:
        yield
    except BadInput as error:
        form.add_error(field, str(error))
