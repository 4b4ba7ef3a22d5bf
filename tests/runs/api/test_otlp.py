import gzip
import io
import json
import random
from datetime import timedelta

import pytest
from django.db.models.functions import Now
from opentelemetry import trace as tracing
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from runs.execution import control, traces
from runs.execution.models import Span, Trace, TraceCounts
from runs.results.models import Run
from runs.suites import limits
from tests.support.installation import eventually
from tests.support.traces import (
    AGENT,
    ANSWER,
    ANSWERS,
    ASKS,
    CALLS,
    QUESTION,
    agent,
    chat,
    export,
    span,
)

CASES = [{"id": "rain", "input": QUESTION, "expected": ANSWER}]


def opened(api, **more):
    run = api.post("runs", {"suite": "live", "open": True, "judges": ["exact"], **more}, 201)
    return f"runs/{run['id']}"


def send(api, path, *spans, status=200):
    return api.post(f"{path}/v1/traces", export(*spans), status)


def time_passes():
    Trace.objects.exclude(due=None).update(due=Now() - timedelta(seconds=1))
    traces.take_due()


def counted(api, path):
    return {name: count for name, count in api.get(path)["traces"].items() if count}


def test_the_real_exporter_is_judged_with_only_the_standard_variables(
    live_server, worker, api, client_of, viewer, monkeypatch
):
    monkeypatch.setattr(traces, "QUIET", timedelta(seconds=0.2))
    path = opened(api, cases=CASES)
    page = client_of(viewer).get(f"/{path}/", HTTP_HOST=live_server.url.partition("//")[2]).text
    for line in page.split("export ")[1:4]:
        monkeypatch.setenv(*line.strip().replace("TOKEN", api.secret).split("=", 1))
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
    tracer = provider.get_tracer("shop")
    caller = tracing.SpanContext(7, 7, is_remote=True, trace_flags=tracing.TraceFlags(1))
    remote = tracing.set_span_in_context(tracing.NonRecordingSpan(caller))
    with tracer.start_as_current_span("request", remote):
        for attributes in AGENT[1:]:
            tracer.start_span("step", attributes=attributes).end()
    provider.shutdown()

    eventually(lambda: Run.objects.get().total)
    worker.drain()
    [result] = api.everything(f"{path}/results")
    assert (result["id"], result["verdict"], result["output"]) == ("rain", "pass", ANSWER)
    assert (result["tool_calls"], result["tokens"]) == (CALLS, 30)


@pytest.mark.parametrize("seed", range(3))
def test_spans_in_any_order_and_any_number_of_times_give_each_trace_once(api, seed):
    path, dice = opened(api), random.Random(seed)
    spans = [each for trace in range(1, 6) for each in agent(trace)]
    sent = spans + dice.choices(spans, k=10)
    dice.shuffle(sent)
    for start in range(0, len(sent), 4):
        send(api, path, *sent[start : start + 4])
        traces.take_due()
    assert counted(api, path) == {"waiting": 5}
    time_passes()
    send(api, path, *spans)
    api.post(f"{path}/close")
    results = api.everything(f"{path}/results")
    assert [(r["input"], r["output"], r["tool_calls"]) for r in results] == [
        (QUESTION, ANSWER, CALLS)
    ] * 5
    assert counted(api, path) == {"taken": 5}
    assert not Span.objects.exists()


def test_an_incomplete_trace_waits_longer_and_closing_takes_what_is_left(api, client_of, viewer):
    path = opened(api)
    failed = span(1, chat([ASKS]), trace=4, status={"code": 2, "message": "Rate limited"})
    send(api, path, *agent(1)[1:], agent(2)[0], span(1, trace=3), failed)
    time_passes()
    assert counted(api, path) == {"waiting": 3, "taken": 1}
    send(api, path, *agent(2)[1:], span(2, trace=4))
    assert api.post(f"{path}/close")["total"] == 3
    assert counted(api, path) == {"taken": 3, "no_question": 1, "late_spans": 1}
    answers = Run.objects.get().results.order_by("key").values_list("answer__text", "answer__error")
    assert list(answers) == [(ANSWER, ""), (ANSWER, ""), ("", "Rate limited")]
    assert "1 passed over with no question" in client_of(viewer).get(f"/{path}/").text
    assert "is closed" in send(api, path, *agent(5), status=409)["error"]
    control.delete(Run.objects.get())
    assert not (Trace.objects.exists() or TraceCounts.objects.exists())


def test_a_trace_finds_its_case_and_a_bad_one_spoils_no_other(api, monkeypatch):
    monkeypatch.setattr(limits, "TRACE_BYTES", 5_000)
    path = opened(api, cases=[*CASES, {"id": "named", "input": "Other?"}])
    named = chat([ASKS], ANSWERS) | {"evalsite.case_id": "named"}
    own = chat([ASKS], ANSWERS) | {"evalsite.expected": "No.\0", "evalsite.plan": "free"}
    long = chat([ASKS] * 200, ANSWERS)
    send(
        api,
        path,
        *agent(),
        *(span(1, a, trace=n) for n, a in enumerate([named, named, own, long], 2)),
    )
    time_passes()
    found = [(r["id"], r["expected"]) for r in api.everything(f"{path}/results")]
    assert found == [("rain", ANSWER), ("named", None), (f"{4:032x}", "No.\ufffd")]
    counts = counted(api, path)
    assert (counts["refused"], "come to more than" in counts["last_refusal"]) == (2, True)


def test_a_cancelled_run_keeps_its_waiting_traces_until_it_is_resumed(api):
    path = opened(api)
    send(api, path, *agent())
    api.post(f"{path}/cancel")
    time_passes()
    assert counted(api, path) == {"waiting": 1}
    api.post(f"{path}/resume")
    time_passes()
    assert counted(api, path) == {"taken": 1}


def test_bodies_that_cannot_be_used_are_refused_and_chunks_are_read(api, monkeypatch):
    monkeypatch.setattr(limits, "OTLP_BYTES", 10_000)
    path = opened(api)
    packed = {"HTTP_CONTENT_ENCODING": "gzip"}

    def post(body, kind="application/json", **more):
        return api.client.post(f"/api/v1/{path}/v1/traces", body, kind, **more).status_code

    assert post(gzip.compress(b" " * 10_001), **packed) == post(b" " * 10_001) == 413
    assert post(b"{}", "text/plain") == post(b"{}", HTTP_CONTENT_ENCODING="br") == 415
    assert post(b"{}", **packed) == post(b"\xff\xff", "application/x-protobuf") == 400
    for body in (b"{", b"[]", b'{"spans": []}', b'{"resourceSpans": [3]}', export({"name": "x"})):
        assert post(body) == 400
    assert post(b"{}") == 200
    assert api.get(path)["traces"] is None
    chunks = {"wsgi.input": io.BytesIO(json.dumps(export(*agent())).encode())}
    assert (
        post(
            b"",
            HTTP_TRANSFER_ENCODING="chunked",
            CONTENT_TYPE="application/json",
            **chunks,
            **{"wsgi.input_terminated": True},
        )
        == 200
    )
    assert counted(api, path) == {"waiting": 1}
