"""The processes in which litellm runs."""

import asyncio
import subprocess
import sys

import psutil

from judges.core.llm import processes
from judges.core.llm.client import ModelClient
from tests.support.endpoint import GRADE, Reply
from tests.support.installation import eventually, is_alive, survivors
from tests.support.models import MemoryHost, alone, together


def children_of(parent=None):
    children = filter(is_alive, psutil.Process(parent).children(recursive=True))
    return [child for child in children if "llm.child" in " ".join(child.cmdline())]


def ask(client, text="Hello"):
    return client.complete("openai/m", [{"role": "user", "content": text}])


def test_long_prompts_and_replies_each_reach_their_own_caller(endpoint):
    endpoint.script, client = lambda request: request.prompt, ModelClient(MemoryHost())
    texts = [f"{n} " + "é" * 300_000 for n in range(2 * processes.FIRST_SHARE + 1)]
    assert [call.reply for call in together(*(ask(client, text) for text in texts))] == texts


def test_a_killed_child_costs_a_retry_and_idle_ones_end(endpoint, monkeypatch):
    endpoint.script = [Reply(delay=60), GRADE]

    async def kill_meanwhile():
        call = asyncio.create_task(ask(ModelClient(MemoryHost())))
        while not endpoint.count:
            await asyncio.sleep(0.01)
        first = children_of()
        monkeypatch.setattr(processes, "IDLE_SECONDS", 0.5)
        first[-1].kill()
        return first, await call

    first, call = alone(kill_meanwhile())
    assert (call.reply, endpoint.count) == (GRADE, 2)
    assert not survivors(first)
    eventually(lambda: not children_of())


def test_a_stopped_child_is_replaced(endpoint):
    """The prompt fills the connection, so that sending it blocks."""
    alone(ask(ModelClient(MemoryHost())))
    stopped = children_of()
    for child in stopped:
        child.suspend()
    call = alone(asyncio.wait_for(ask(ModelClient(MemoryHost()), "a" * 2_000_000), 60))
    assert call.reply == GRADE
    assert not survivors(stopped)


def test_children_end_with_a_parent_that_is_killed_while_they_load():
    program = "from judges.core.llm import processes; processes.start(); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as parent:
        parent.stdout.readline()
        children = children_of(parent.pid)
        parent.kill()
    assert children
    assert not survivors(children)


def test_a_provider_that_counts_tokens_itself_gets_the_tokenizer(endpoint, monkeypatch):
    monkeypatch.setenv("OLLAMA_API_BASE", endpoint.origin)
    endpoint.script = Reply(body=b'{"response": "one two three", "done": true}')
    call = alone(ModelClient(MemoryHost()).complete("ollama/m", [{"role": "user", "content": "?"}]))
    assert call.reply == "one two three"
    assert call.input_tokens > 0


def test_a_fork_of_a_program_that_has_called_a_model_can_call_one(endpoint):
    program = """
import os
from tests.support.models import judged
judged({"criteria": "Right"})
if not os.fork():
    print(judged({"criteria": "Right"}).score, flush=True)
    os._exit(0)
os.wait()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120)
    assert done.stdout == b"1.0\n"
