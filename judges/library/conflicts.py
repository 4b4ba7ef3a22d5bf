"""The base of the admin's forms, which never overwrite an edit that their author has not seen."""

from typing import Any
from urllib.parse import parse_qsl, urlencode

from django import forms
from django.utils.functional import cached_property


class ConflictCheckingForm(forms.ModelForm):  # type: ignore[type-arg]
    """Saves only the fields that the person changed. The others keep what is now stored.

    admin/change_form.html sends `seen` back as `_seen`. If someone else has changed one of the
    same fields, the form is refused with the stored value, and can then be saved.
    """

    @cached_property
    def seen(self) -> str:
        """The stored values that the person has been shown, as a query string."""
        return self.data.get("_seen") or urlencode(_as_text(self))

    def full_clean(self) -> None:
        clashes = self._merge() if self.data.get("_seen") and self.instance.pk else []
        super().full_clean()
        if clashes:
            self.add_error(
                None,
                "Not saved: this was changed while you were editing. "
                f"{' '.join(clashes)} Save again to replace that with yours.",
            )

    def _merge(self) -> list[str]:
        """Give untouched fields their stored values, and describe those that both have changed."""
        row = type(self.instance).objects.select_for_update().get(pk=self.instance.pk)
        stored = _as_text(type(self)(instance=row))
        seen, data = dict(parse_qsl(self.data["_seen"])), dict(self.data.items())
        clashes = []
        for name, field in self.fields.items():
            was, now, sent = (_value(field, name, each) for each in (seen, stored, data))
            if sent == was:
                data[name] = stored[name]
            elif now not in (was, sent):
                choices = {str(key): label for key, label in getattr(field, "choices", ())}
                words = choices.get(stored[name], stored[name])
                clashes.append(f"{self[name].label} is now {f'“{words}”' if words else 'empty'}.")
        self.data, self.seen = data, urlencode(stored)
        return clashes


def _as_text(form: forms.BaseForm) -> dict[str, str]:
    """What a form's fields open with, as a browser would send it."""
    return {each.name: "" if each.initial is None else str(each.initial) for each in form}


def _value(field: forms.Field, name: str, data: dict[str, Any]) -> Any:
    """A field's value in a form's data, or the bare text if that is not a valid one."""
    text = field.widget.value_from_datadict(data, {}, name)
    try:
        return field.to_python(text)
    except forms.ValidationError:
        return text
