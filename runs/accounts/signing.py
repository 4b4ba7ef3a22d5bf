"""One secret key for servers that share no disk, so that each accepts the others' sessions."""

from django.conf import settings

from runs.accounts.models import SigningKey


def share_secret_key() -> None:
    """Sign with the key of the first server that started on this database."""
    if settings.SHARE_SECRET_KEY:
        key, _ = SigningKey.objects.get_or_create(pk=1, defaults={"value": settings.SECRET_KEY})
        settings.SECRET_KEY = key.value
