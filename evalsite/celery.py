"""The Celery app. A message only says that there is work; the database says what."""

from celery import Celery
from django.conf import settings

app = Celery("evalsite", fixups=[])
app.conf.update(
    task_ignore_result=True,
    task_publish_retry=False,
    worker_enable_remote_control=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
)
if settings.BROKER_URL:
    app.conf.update(
        broker_url=settings.BROKER_URL,
        broker_transport_options={"socket_connect_timeout": 2, "socket_timeout": 10},
    )
else:
    _folder = settings.HOME / "messages"
    app.conf.update(
        broker_url="filesystem://localhost",
        broker_transport="evalsite.broker:Transport",
        broker_transport_options={
            "data_folder_in": str(_folder),
            "data_folder_out": str(_folder),
            "polling_interval": 0.05,
        },
    )
