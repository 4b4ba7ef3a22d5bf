from django.apps import AppConfig


class IdempotencyConfig(AppConfig):
    name = "runs.idempotency"
    # Stored databases and backups know its table and its migrations by this label.
    label = "api"
