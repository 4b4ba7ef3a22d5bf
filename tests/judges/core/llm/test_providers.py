"""What each provider says in its own way, through real litellm to a stand-in on loopback."""

import asyncio
import json
import os
import re
import time

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from judges.core.errors import Halt
from judges.core.llm.client import ModelClient, ModelError
from judges.core.llm.host import Route
from judges.core.outcome import Fault
from runs.solvers.base import Question, SolverServices
from runs.solvers.prompt import PromptSolver
from tests.support.endpoint import Endpoint, Reply
from tests.support.models import MemoryHost, alone

OPENAI, ANTHROPIC, GEMINI = "openai/m", "anthropic/claude-haiku-4-5", "gemini/gemini-2.5-flash"
OPENROUTER, BEDROCK = "openrouter/maker/m", "bedrock/amazon.nova-lite-v1:0"
VERTEX = "vertex_ai/gemini-2.5-flash"


@pytest.fixture(scope="module")
def default_ollama():
    """In place of Ollama's usual port, where litellm looks up a model if it is given no address."""
    with Endpoint(sent({})) as running:
        yield running


@pytest.fixture(autouse=True)
def _dummy_cloud_account(monkeypatch, default_ollama):
    """No real profile, role or token may be found, as litellm would go and exchange it."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "AZURE_", "GOOGLE_", "VERTEX", "OLLAMA_", "OPENROUTER_")):
            monkeypatch.delenv(name)
    for name, value in {
        "OLLAMA_API_BASE": default_ollama.origin,
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_ACCESS_KEY_ID": "AKIADUMMY",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_REGION_NAME": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_GCE_CHECK": "true",
    }.items():
        monkeypatch.setenv(name, value)


def sent(body, status=200):
    return Reply(body=json.dumps(body).encode(), status=status)


def google_error(status, message, name="RESOURCE_EXHAUSTED", **detail):
    error = {"code": status, "message": message, "status": name, "details": [detail]}
    return sent({"error": error}, status)


def gemini_reply(finish="STOP"):
    content = {"role": "model", "parts": [{"text": "Par"}]}
    usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
    return sent(
        {"candidates": [{"content": content, "finishReason": finish}], "usageMetadata": usage}
    )


def bedrock_reply(finish="end_turn"):
    message = {"role": "assistant", "content": [{"text": "Par"}]}
    usage = {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2}
    return sent({"output": {"message": message}, "stopReason": finish, "usage": usage})


def host_of(endpoint, model, **fields):
    return MemoryHost(Route(model, endpoint.origin, name="it", **fields))


def ask(endpoint, model, **fields):
    client = ModelClient(host_of(endpoint, model, **fields))
    return alone(client.complete("it", [{"role": "user", "content": "Hello"}]))


QUOTA = "You exceeded your current quota, please check your plan and billing details."
DAILY = [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]


@pytest.mark.parametrize(
    ("model", "reply"),
    [
        (ANTHROPIC, Reply("You have reached your specified API usage limits.", status=400)),
        (ANTHROPIC, Reply("This organization has been disabled.", status=400)),
        (GEMINI, google_error(400, "API key expired. Please renew it.", "INVALID_ARGUMENT")),
        (GEMINI, google_error(400, "User location is not supported.", "FAILED_PRECONDITION")),
        (GEMINI, google_error(429, QUOTA, violations=DAILY, retryDelay="20s")),
        (BEDROCK, sent({"message": "The provided model identifier is invalid."}, 400)),
        (BEDROCK, sent({"message": "Invocation with on-demand throughput isn’t supported."}, 400)),
        (OPENROUTER, Reply("Rate limit exceeded: free-models-per-day", status=429)),
        (OPENAI, Reply("That is gone.", status=400, code="model_not_found")),
    ],
)
def test_an_error_that_no_retry_can_mend_halts_at_once(endpoint, model, reply):
    endpoint.script = reply
    with pytest.raises(Halt, match=rf"failed \({reply.status}\)"):
        ask(endpoint, model)
    assert endpoint.count == 1


@pytest.mark.parametrize(
    ("model", "reply"),
    [
        (OPENAI, Reply("The prompt was filtered.", status=400, code="content_filter")),
        (BEDROCK, sent({"message": "Input is too long for requested model."}, 400)),
    ],
)
def test_a_prompt_that_is_blocked_or_too_long_costs_only_its_case(endpoint, model, reply):
    endpoint.script = reply
    with pytest.raises(ModelError) as raised:
        ask(endpoint, model)
    assert (raised.value.fault, endpoint.count) == (Fault.LIMIT, 1)


def limited(message="Slow down.", **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Reply(message, status=429, headers=named)


def openrouter_limit(request):
    metadata = {"headers": {"X-RateLimit-Reset": str(int((time.time() + 90) * 1000))}}
    return sent({"error": {"code": 429, "message": "Slow down.", "metadata": metadata}}, 429)


@pytest.mark.parametrize(
    ("model", "script"),
    [
        (OPENAI, limited(retry_after_ms="90000", retry_after="1")),
        (OPENAI, limited("Limit on requests per day reached. Please try again in 1m30s.")),
        (OPENAI, limited(x_ratelimit_remaining_tokens="0", x_ratelimit_reset_tokens="1m30s")),
        (GEMINI, google_error(429, QUOTA, retryDelay="90s")),
        (OPENROUTER, openrouter_limit),
    ],
)
def test_each_way_of_naming_a_wait_is_obeyed(endpoint, monkeypatch, model, script):
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: waits.append(seconds) or sleep(0))
    endpoint.script = script
    with pytest.raises(ModelError):
        ask(endpoint, model)
    assert 80 < max(waits) <= 90


@pytest.mark.parametrize(
    ("model", "reply", "fault"),
    [
        (OPENAI, Reply("Par", finish="content_filter"), Fault.LIMIT),
        (OPENAI, sent({"choices": []}), Fault.OUTAGE),
        ("hosted_vllm/m", Reply("Par", finish="abort"), Fault.OUTAGE),
        (OPENROUTER, Reply("Par", finish="error"), Fault.OUTAGE),
        ("ollama/m", sent({"response": "Par", "done": True, "done_reason": "length"}), Fault.LIMIT),
        ("ollama/m", sent({"response": "Paris", "done": True, "done_reason": "stop"}), None),
        (GEMINI, gemini_reply("RECITATION"), Fault.LIMIT),
        (BEDROCK, bedrock_reply("guardrail_intervened"), Fault.LIMIT),
        (OPENAI, Reply(None, refusal="I cannot help with that."), None),
    ],
)
def test_a_solvers_reply_that_was_cut_short_is_no_answer(endpoint, model, reply, fault):
    endpoint.script, host = reply, host_of(endpoint, model)
    services = SolverServices(ModelClient(host), None)
    output = alone(PromptSolver(model="it").solve(Question("Capital?"), services))
    assert (output.fault, bool(host.replies)) == (fault, fault is None)


@pytest.mark.parametrize(
    ("reported", "prices", "cost"),
    [
        ({"cost": 0.25}, {}, 0.25),
        ({"cost": 0}, {}, 0),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, {}, 5.25),
        ({"cost": 0.25}, {"input_price": 1e6, "output_price": 2e6}, 3),
        ({}, {}, None),
    ],
)
def test_openrouters_reported_cost_is_used(endpoint, reported, prices, cost):
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2} | reported
    choice = {"index": 0, "message": {"role": "assistant", "content": "a"}, "finish_reason": "stop"}
    endpoint.script = sent({"choices": [choice], "usage": usage})
    assert ask(endpoint, OPENROUTER, **prices).cost == cost


def test_bedrock_signs_with_aws_keys_unless_its_endpoint_names_a_key(endpoint, monkeypatch):
    monkeypatch.setenv("OWN_KEY", "sesame")
    endpoint.script = bedrock_reply()
    assert ask(endpoint, BEDROCK).reply == ask(endpoint, BEDROCK, key_variable="OWN_KEY").reply
    signed, keyed = (request.key for request in endpoint.requests)
    assert (signed.split("/")[0], keyed) == ("AWS4-HMAC-SHA256 Credential=AKIADUMMY", "sesame")


def service_account(endpoint):
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {"type": "service_account", "project_id": "p", "client_email": "a@p.example"}
    signing = {"private_key": key.decode(), "token_uri": f"{endpoint.origin}/token"}
    return json.dumps(account | signing)


def test_vertex_signs_in_with_a_service_account(endpoint, monkeypatch, tmp_path):
    file = tmp_path / "account.json"
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(file))
    with pytest.raises(Halt, match="not found"):
        ask(endpoint, VERTEX)

    file.write_text(service_account(endpoint))
    endpoint.script = sent({"error": "invalid_grant", "error_description": "Bad signature."}, 400)
    with pytest.raises(Halt, match="Bad signature"):
        ask(endpoint, VERTEX)

    token = sent({"access_token": "granted", "expires_in": 3600})
    endpoint.script = lambda request: token if request.path == "/token" else gemini_reply()
    assert (ask(endpoint, VERTEX).reply, endpoint.requests[-1].key) == ("Par", "granted")


def test_azure_gets_its_deployment_version_and_key(endpoint, monkeypatch):
    monkeypatch.setenv("AZURE_KEY", "sesame")
    parameters = {"api_version": "2024-10-21", "max_tokens": 9}
    assert ask(endpoint, "azure/chat", key_variable="AZURE_KEY", parameters=parameters).reply
    [request] = endpoint.requests
    assert request.path == "/openai/deployments/chat/chat/completions?api-version=2024-10-21"
    assert (request.headers["api-key"], request.body["max_tokens"]) == ("sesame", 9)


def test_azure_takes_an_entra_token(endpoint, monkeypatch):
    monkeypatch.setenv("ENTRA", "sesame")
    monkeypatch.setenv("AZURE_API_KEY", "for-another-address")
    parameters = {"api_version": "2024-10-21", "azure_ad_token": "os.environ/ENTRA"}
    assert ask(endpoint, "azure/chat", parameters=parameters).sent.items() >= parameters.items()
    [request] = endpoint.requests
    assert (request.key, request.headers.get("api-key")) == ("sesame", None)


def test_bedrock_gets_its_region_and_another_accounts_keys(endpoint, monkeypatch):
    monkeypatch.setenv("OTHER_ID", "AKIAOTHER")
    monkeypatch.setenv("OTHER_SECRET", "other-secret")
    endpoint.script = bedrock_reply()
    parameters = {
        "aws_region_name": "eu-west-1",
        "aws_access_key_id": "os.environ/OTHER_ID",
        "aws_secret_access_key": "os.environ/OTHER_SECRET",
        "max_tokens": 9,
    }
    assert ask(endpoint, BEDROCK, parameters=parameters).reply == "Par"
    [request] = endpoint.requests
    assert request.path == "/model/amazon.nova-lite-v1%3A0/converse"
    assert re.search(r"Credential=AKIAOTHER/\d+/eu-west-1/bedrock/", request.key)
    assert request.body["inferenceConfig"]["maxTokens"] == 9
    assert "other-secret" not in json.dumps(request.body)


def test_vertex_gets_its_project_and_location(endpoint, monkeypatch):
    monkeypatch.setenv("ACCOUNT", service_account(endpoint))
    token = sent({"access_token": "granted", "expires_in": 3600})
    endpoint.script = lambda request: token if request.path == "/token" else gemini_reply()
    parameters = {
        "vertex_project": "evals",
        "vertex_location": "europe-west4",
        "vertex_credentials": "os.environ/ACCOUNT",
        "max_tokens": 9,
    }
    assert ask(endpoint, VERTEX, parameters=parameters).reply == "Par"
    _, request = endpoint.requests
    assert "/projects/evals/locations/europe-west4/" in request.path
    assert (request.key, request.body["generationConfig"]["max_output_tokens"]) == ("granted", 9)


def test_openrouter_gets_its_routing_and_headers(endpoint, monkeypatch):
    monkeypatch.setenv("ROUTER_KEY", "sesame")
    routing = {"order": ["together"], "allow_fallbacks": False}
    parameters = {"provider": routing, "extra_headers": {"X-Title": "Evals"}, "top_k": 5}
    assert ask(endpoint, OPENROUTER, key_variable="ROUTER_KEY", parameters=parameters).reply
    [request] = endpoint.requests
    assert (request.key, request.headers["x-title"]) == ("sesame", "Evals")
    assert request.body.items() >= {"model": "maker/m", "provider": routing, "top_k": 5}.items()


def test_ollama_gets_its_options(endpoint, default_ollama):
    message = {"role": "assistant", "content": "Par"}
    endpoint.script = sent(
        {"model": "m", "message": message, "done": True, "done_reason": "length"}
    )
    call = ask(endpoint, "ollama_chat/m", parameters={"num_ctx": 8192, "max_tokens": 9})
    assert (call.reply, call.finish_reason) == ("Par", "length")
    [request] = (each for each in endpoint.requests if each.path == "/api/chat")
    assert request.body["options"] == {"num_ctx": 8192, "num_predict": 9, "temperature": 0}
    assert not default_ollama.requests
