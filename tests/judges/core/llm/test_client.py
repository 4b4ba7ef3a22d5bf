import asyncio
import logging
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from judges.core.errors import Halt
from judges.core.llm.client import ModelClient, ModelError
from judges.core.llm.host import Route
from judges.core.llm.identity import provider_settings
from judges.core.llm.prices import prices
from judges.core.outcome import Fault
from tests.support.endpoint import GRADE, KEY, Endpoint, Reply
from tests.support.models import MemoryHost, alone, together

SCHEMA = {"type": "object", "properties": {"score": {"type": "number"}}}
OPENAI, ANTHROPIC = "openai/gpt-4o-mini", "anthropic/claude-haiku-4-5"
# Reached on litellm's own connection, unlike the other two.
OTHER = "lm_studio/local"


@pytest.fixture(params=[OPENAI, ANTHROPIC, OTHER])
def model(request, endpoint, monkeypatch):
    monkeypatch.setenv("LM_STUDIO_API_BASE", endpoint.url)
    return request.param


def said(text="Hello"):
    return [{"role": "system", "content": "Be brief."}, {"role": "user", "content": text}]


def ask(model=OPENAI, host=None, text="Hello", **options):
    return alone(ModelClient(host or MemoryHost()).complete(model, said(text), **options))


@pytest.mark.parametrize(
    ("model", "path"), [(OPENAI, "/chat/completions"), (ANTHROPIC, "/messages")]
)
def test_each_wire_format_carries_the_prompt_and_reports_usage(endpoint, model, path):
    host = MemoryHost()
    call = ask(model, host, "a < 3 AND b = 'R&D' in Łódź")
    [request] = endpoint.requests
    assert (request.path, request.key) == (f"/v1{path}", KEY)
    assert request.prompt == "Be brief.\na < 3 AND b = 'R&D' in Łódź"
    assert (call.reply, call.input_tokens, call.output_tokens) == (GRADE, 100, 20)
    per_input, per_output = prices(Route(model))
    assert call.cost == pytest.approx((100 * per_input + 20 * per_output) / 1e6)
    assert call.seconds > 0
    assert call.sent == {"temperature": 0}
    assert host.calls == [call]


@pytest.mark.filterwarnings("ignore:.*`ReadOnly` qualifier")
def test_structured_output_is_asked_for(endpoint, model):
    call = ask(model, schema=SCHEMA)
    assert "'score': {'type': 'number'}" in str(endpoint.requests[0].body)
    assert '"score"' in call.reply


def test_truncation_and_null_content_are_reported_and_not_cached(endpoint, model):
    host = MemoryHost()
    endpoint.script = [Reply("The qu", truncated=True), Reply(None), Reply(None, refusal="Sorry")]
    assert ask(model, host).finish_reason == "length"
    assert not ask(model, host).reply
    assert ask(model, host).finish_reason == ("content_filter" if model == ANTHROPIC else "refusal")
    assert (len(host.replies), len(host.calls)) == (model != ANTHROPIC, 3)


def test_unknown_cost_is_none_and_an_endpoint_can_supply_prices(endpoint):
    assert ask("openai/unlisted").cost is None
    assert prices(Route("openai/unlisted")) is None
    priced = MemoryHost(Route("openai/unlisted", input_price=2, output_price=10, name="own"))
    assert ask("own", priced).cost == pytest.approx(0.0004)
    endpoint.script = Reply(usage=False)
    call = ask()
    assert (call.cost, call.input_tokens) == (None, None)


def test_two_retries_make_three_requests(endpoint, model):
    host = MemoryHost()
    endpoint.script = Reply("It broke", status=500)
    with pytest.raises(ModelError, match="It broke") as raised:
        ask(model, host)
    assert len(endpoint.requests) == 3
    assert (raised.value.fault, raised.value.call.messages) == (Fault.OUTAGE, said())
    assert host.replies == {}


@pytest.mark.parametrize("body", [b"<html>Gateway</html>", b"[]", b'{"choices": 3}'])
def test_a_malformed_response_is_an_outage(endpoint, model, body):
    endpoint.script = Reply(body=body)
    with pytest.raises(ModelError):
        ask(model)


def test_a_server_that_is_down_is_an_outage(closed_port):
    host = MemoryHost(Route("openai/local", f"http://127.0.0.1:{closed_port}/v1", name="local"))
    with pytest.raises(ModelError, match="local failed: Cannot connect"):
        alone(ModelClient(host, retries=0).complete("local", said()))


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_obeyed(endpoint, model, monkeypatch, as_date):
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: waits.append(seconds) or sleep(0))
    later = format_datetime(datetime.now(UTC) + timedelta(seconds=100), usegmt=True)
    headers = {"retry-after": later if as_date else "100"}
    endpoint.script = [Reply("Slow down", status=429, headers=headers), "Done"]
    assert ask(model).reply == "Done"
    assert any(60 < wait <= 100 for wait in waits)


def test_a_wait_of_an_hour_is_not_sat_out(endpoint):
    endpoint.script = Reply("Slow down", status=429, headers={"retry-after": "3600"})
    with pytest.raises(ModelError, match="429"):
        ask()
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize(
    "reply",
    [
        Reply("Incorrect API key", status=401),
        Reply("No such model", status=404),
        Reply("You exceeded your current quota", status=429, code="insufficient_quota"),
        Reply("Your credit balance is too low", status=400),
    ],
)
def test_a_permanent_error_halts_after_one_call_for_many_cases(endpoint, model, reply, monkeypatch):
    monkeypatch.setattr("judges.core.llm.retries.HEAD_START", 30)
    endpoint.script = reply
    client = ModelClient(MemoryHost())
    results = together(*(client.complete(model, said(str(n))) for n in range(20)))
    assert all(isinstance(result, Halt) and reply.text in str(result) for result in results)
    assert len(endpoint.requests) == 1


def test_a_model_that_litellm_cannot_place_halts():
    with pytest.raises(Halt, match="no-such-model"):
        ask("no-such-model")


@pytest.mark.parametrize("model", [OPENAI, ANTHROPIC, "gemini/gemini-2.5-flash"])
def test_a_missing_key_halts(endpoint, model, monkeypatch):
    monkeypatch.setenv("GEMINI_API_BASE", endpoint.url)
    for provider in ("OPENAI", "ANTHROPIC", "GEMINI", "GOOGLE"):
        monkeypatch.delenv(f"{provider}_API_KEY", raising=False)
    endpoint.script = Reply("You gave no API key", status=401)
    with pytest.raises(Halt, match=r"(?i)key"):
        ask(model)


def test_a_prompt_that_is_too_long_is_a_limit_and_is_not_retried(endpoint, model):
    endpoint.script = Reply("This exceeds the maximum context length", status=400)
    with pytest.raises(ModelError) as raised:
        ask(model, schema=SCHEMA)
    assert (raised.value.fault, len(endpoint.requests)) == (Fault.LIMIT, 1)


def test_the_timeout_is_a_deadline_even_for_a_dripping_reply(endpoint, model):
    endpoint.script = Reply(drip=0.02)
    with pytest.raises(ModelError, match=r"within 0\.2 seconds"):
        alone(ModelClient(MemoryHost(), retries=0).complete(model, said(), timeout=0.2))


def test_refused_parameters_are_dropped_once_and_what_was_sent_is_recorded(endpoint):
    def picky(request):
        if "temperature" in request.body:
            return Reply("Unsupported value: 'temperature'", status=400)
        return Reply("Bad request", status=400) if "response_format" in request.body else "Fine"

    async def twice(client):
        return [await client.complete("openai/picky", said(t), schema=SCHEMA) for t in "ab"]

    endpoint.script = picky
    calls = alone(twice(ModelClient(MemoryHost())))
    assert [(call.reply, call.sent) for call in calls] == [("Fine", {})] * 2
    assert len(endpoint.requests) == 4


def test_a_reasoning_model_that_takes_no_temperature_works(endpoint):
    assert ask("openai/o3-mini").sent == {}
    assert "temperature" not in endpoint.requests[0].body


def test_the_cache_is_keyed_on_all_that_could_change_the_reply(endpoint, monkeypatch):
    host = MemoryHost()
    first, again = ask(host=host), ask(host=host)
    assert (first.cached, again.cached, again.reply) == (False, True, first.reply)
    changes = [{"text": "Hi"}, {"model": "openai/b"}, {"temperature": 1}, {"schema": SCHEMA}]
    for change in [*changes, {"temperature": None}, {"trial": 2}]:
        assert not ask(host=host, **change).cached
    with Endpoint() as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        assert not ask(host=host).cached
    assert (len(endpoint.requests), len(other.requests)) == (7, 1)


@pytest.mark.parametrize(
    ("model", "variable"),
    [
        ("openai/local", "OPENAI_BASE_URL"),
        ("openai/local", "OPENAI_API_KEY"),
        ("bedrock/m", "AWS_ACCESS_KEY_ID"),
        ("gpt-4o-mini", "OPENAI_API_BASE"),
        ("claude-haiku-4-5", "ANTHROPIC_BASE_URL"),
        ("ollama_chat/llama3", "OLLAMA_API_BASE"),
        ("fireworks_ai/m", "FIREWORKS_API_BASE"),
        ("bedrock/converse/m", "AWS_BEDROCK_RUNTIME_ENDPOINT"),
        ("amazon.nova-lite-v1:0", "AWS_REGION_NAME"),
        ("vertex_ai/gemini-2.5-pro", "VERTEXAI_PROJECT"),
    ],
)
def test_only_a_models_own_variables_decide_its_address_and_account(model, variable, monkeypatch):
    address = "http://ann:sesame@127.0.0.1:1"
    others = ["APP_BASE_URL", "GROQ_API_BASE", "OPENAI_LIKE_API_BASE", "GROQ_API_KEY"]
    monkeypatch.setattr(os, "environ", dict.fromkeys([variable, *others], address))
    settings = provider_settings(Route(model))
    assert list(settings) == [variable]
    assert "sesame" not in str(settings)
    own = Route(model, "http://127.0.0.1:2", "GROQ_API_KEY")
    assert list(provider_settings(own)) == ["GROQ_API_KEY"]


def test_three_trials_run_twice_make_three_calls(endpoint):
    host = MemoryHost()
    endpoint.script = ["a", "b", "c", "d"]
    replies = [ask(host=host, trial=trial).reply for trial in (1, 2, 3) * 2]
    assert (replies, len(host.replies)) == (["a", "b", "c"] * 2, 3)


def test_without_the_cache_only_calls_in_flight_are_shared(endpoint):
    host = MemoryHost()
    ask(host=host)
    client = ModelClient(host, cache=False)
    calls = together(*(client.complete(OPENAI, said()) for _ in range(5)))
    assert [call.cached for call in calls] == [False, True, True, True, True]
    assert len(endpoint.requests) == 2


def test_a_shared_call_survives_the_cancelling_of_its_first_caller(endpoint):
    async def race(client):
        first, second = (asyncio.create_task(client.complete(OPENAI, said())) for _ in "ab")
        await asyncio.sleep(0)
        first.cancel()
        return await second

    assert alone(race(ModelClient(MemoryHost()))).reply == GRADE


def test_a_key_that_is_echoed_reaches_no_error_reply_or_log(endpoint, model, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    endpoint.script = [f"Yours is {KEY}", Reply(f"Bad key {KEY}", status=401)]
    call = ask(model)
    with pytest.raises(Halt, match="Bad key") as raised:
        ask(model)
    assert KEY not in f"{call} {raised.value} {caplog.text}"
    assert raised.value.__suppress_context__
    assert capfd.readouterr() == ("", "")


def test_an_endpoint_gets_its_own_key_and_never_the_providers(endpoint, monkeypatch):
    with Endpoint() as own:
        host = MemoryHost(
            Route("openai/m", own.url, name="open"),
            Route("openai/n", own.url, "OWN_PASS", name="locked"),
        )
        with pytest.raises(Halt, match="OWN_PASS"):
            ask("locked", host)
        monkeypatch.setenv("OWN_PASS", "sesame\n")
        ask("open", host)
        ask("locked", host)
    assert [request.key for request in own.requests] == ["none", "sesame"]
    assert endpoint.requests == []


def test_a_redirect_is_not_followed(endpoint):
    with Endpoint() as elsewhere:
        location = {"location": f"{elsewhere.url}/chat/completions"}
        endpoint.script = Reply("Moved", status=307, headers=location)
        with pytest.raises(Halt, match="307"):
            ask()
    assert elsewhere.requests == []


def test_a_call_connects_to_the_endpoint_alone_and_litellm_loads_only_then(endpoint, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("""
import os, sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print(arguments[1][0] if event == "socket.connect" else arguments[0], file=sys.stderr)
sys.addaudithook(watch)
""")
    program = """
import psutil, sys
from tests.support.models import judged
assert judged({"kind": "exact"}, expected="Paris").score == 1
assert not judged({"criteria": "Right"}, grader="").decided
assert not psutil.Process().children()
for grader in ("openai/gpt-4o-mini", "anthropic/claude-haiku-4-5"):
    assert judged({"criteria": "Right"}, grader=grader).score == 1
assert not {"litellm", "jsonschema", "sqlglot"} & set(sys.modules)
"""
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, env=env)
    assert (done.returncode, done.stdout, set(done.stderr.split())) == (0, "", {"127.0.0.1"})
