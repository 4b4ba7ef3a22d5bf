"""What happens inside a worker once Celery has given it a task. Start at `runtime.py`."""
