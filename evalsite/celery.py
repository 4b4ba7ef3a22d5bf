"""The Celery app: `celery -A evalsite.celery worker` starts a worker."""

from pathlib import Path
from typing import Any

from celery import Celery
from django.conf import settings
from kombu import Exchange, Queue

from evalsite.start import set_up_django

TASKS_AT_ONCE = 16


def create_app(queue: str, broker: str, **options: Any) -> Celery:
    made = Celery("evalsite", fixups=[], set_as_current=False)
    made.conf.update(
        # Unlike `broker_url`, these do not give way to another program's CELERY_BROKER_URL.
        broker_read_url=broker,
        broker_write_url=broker,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        task_default_queue=queue,
        task_ignore_result=True,
        task_publish_retry=False,
        # Tasks wait for models and the sandbox, so one process and one event loop serve them all.
        worker_pool="evalsite.worker:Pool",
        worker_concurrency=TASKS_AT_ONCE,
        worker_prefetch_multiplier=1,
        worker_consumer="evalsite.worker:Consumer",
        worker_enable_remote_control=broker.startswith("redis"),
        worker_enable_prefetch_count_reduction=False,
        worker_cancel_long_running_tasks_on_connection_loss=True,
        **options,
    )
    return made


set_up_django()
# The queue carries the database's name, so that installations can share a broker.
_queue = f"evalsite-{Path(str(settings.DATABASES['default']['NAME'])).stem}"
if settings.BROKER_URL:
    _timeouts = {"socket_connect_timeout": 2, "socket_timeout": 10}
    app = create_app(_queue, settings.BROKER_URL, broker_transport_options=_timeouts)
else:
    _folder = str(settings.HOME / "messages")
    app = create_app(
        _queue,
        "filesystem://localhost",
        broker_transport="evalsite.broker:Transport",
        broker_transport_options={
            "data_folder_in": _folder,
            "data_folder_out": _folder,
            "polling_interval": 0.05,
        },
    )
# Alerts have a queue of their own, as the batches' messages are counted and must be all alike.
app.conf.task_queues = [Queue(name, Exchange(name), name) for name in (_queue, f"{_queue}-alerts")]
app.steps["worker"].add("evalsite.worker:Scoring")
