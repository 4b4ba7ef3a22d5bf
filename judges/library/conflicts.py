"""The base of the admin's forms, which never overwrite an edit that their author has not seen."""

from typing import Any

from django import forms
from django.utils.functional import cached_property

from judges.core.digest import digest


class ConflictCheckingForm(forms.ModelForm):  # type: ignore[type-arg]
    """Refuses to save if the stored values are no longer those that the form opened with.

    admin/change_form.html sends `seen` back as `_seen`. The refusal gives the stored values, and
    the form that comes with it can then be saved.
    """

    @cached_property
    def seen(self) -> str:
        """A hash of the stored values that the person has been shown."""
        return self.data.get("_seen") or digest(dict(self.initial))

    def full_clean(self) -> None:
        stored = self._stored() if self.data.get("_seen") and self.instance.pk else None
        super().full_clean()
        if stored is None or self.errors or digest(stored) == self.seen:
            return
        self.seen = digest(stored)
        differing = [
            f"{self[name].label}: {'empty' if stored[name] in (None, '') else stored[name]}"
            for name, field in self.fields.items()
            if name in stored and field.has_changed(stored[name], self[name].data)
        ]
        if differing:
            self.add_error(
                None,
                "Not saved: this was changed while you were editing. Save again to replace what "
                f"is now stored, which is {'; '.join(differing)}",
            )

    def _stored(self) -> dict[str, Any]:
        """The values that a new form would open with. The row stays locked until it is saved."""
        rows = type(self.instance).objects.select_for_update()
        return dict(type(self)(instance=rows.get(pk=self.instance.pk)).initial)
