"""OpenTelemetry's protocol over HTTP, by which an instrumented application feeds an open run."""

import gzip
import io
import zlib
from typing import Any

import orjson
from django.http import HttpRequest, HttpResponse
from ninja import Router
from ninja.errors import HttpError

from judges.core.errors import BadInput
from runs.accounts.models import Role
from runs.api.access import needs
from runs.api.http import JSON
from runs.api.runs import run_numbered
from runs.execution import traces
from runs.suites import limits
from runs.suites.other_tools import otlp

PROTOBUF = "application/x-protobuf"

router = Router()

_SENDER = needs(Role.EDITOR, keyed=False, chunked=True)


@router.post("runs/{int:run}/v1/traces", response=dict[str, Any], **_SENDER)
def send_traces(request: HttpRequest, run: int) -> HttpResponse:
    """Add spans to an open run, as OTLP in protobuf or JSON. Each trace becomes a result.

    Set `OTEL_EXPORTER_OTLP_ENDPOINT` to the run's address in the API, which ends in its number.
    """
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    return _receive(request, run, TracesData())


@router.post("runs/{int:run}/v1/logs", response=dict[str, Any], **_SENDER)
def send_log_records(request: HttpRequest, run: int) -> HttpResponse:
    """The same for a library that sends a span's messages as log records. Others are dropped."""
    from opentelemetry.proto.logs.v1.logs_pb2 import LogsData

    return _receive(request, run, LogsData())


def _receive(request: HttpRequest, pk: int, message: Any) -> HttpResponse:
    """The answer is OTLP's for full success: an empty message, encoded as the request was."""
    run = run_numbered(pk)
    if request.content_type not in (PROTOBUF, JSON):
        raise HttpError(415, f"This address takes OTLP, as {PROTOBUF} or {JSON}.")
    body = _body(request)
    is_json = request.content_type == JSON
    traces.receive(run, otlp.steps_in(_from_json(body) if is_json else _decoded(body, message)))
    return HttpResponse(b"{}" if is_json else b"", request.content_type)


def _body(request: HttpRequest) -> bytes:
    """Some exporters send chunks with no length, which the web server joins but Django ignores."""
    is_chunked = request.META.get("wsgi.input_terminated")
    body = (request.META["wsgi.input"] if is_chunked else request).read(limits.OTLP_BYTES + 1)
    encoding = request.headers.get("Content-Encoding", "identity").lower()
    if encoding not in ("gzip", "identity"):
        raise HttpError(415, "The body may be compressed only with gzip.")
    if encoding == "gzip" and len(body) <= limits.OTLP_BYTES:
        try:
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(limits.OTLP_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            raise BadInput("The body is not gzip, or it is incomplete.") from None
    if len(body) > limits.OTLP_BYTES:
        most = limits.megabytes(limits.OTLP_BYTES)
        raise HttpError(413, f"The body is over {most}. Lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE.")
    return bytes(body)


def _from_json(body: bytes) -> dict[str, Any]:
    try:
        export = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise BadInput(f"The body is not valid JSON: {error}.") from None
    if not isinstance(export, dict) or (export and not otlp.is_export(export)):
        raise BadInput("The body must be one object of OTLP, with resourceSpans or resourceLogs.")
    return export


def _decoded(body: bytes, message: Any) -> dict[str, Any]:
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError

    try:
        message.ParseFromString(body)
    except DecodeError:
        raise BadInput("The body is not a message of OTLP in protobuf.") from None
    return dict(MessageToDict(message))
