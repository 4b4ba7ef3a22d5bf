"""A model provider on loopback that speaks the OpenAI and the Anthropic wire formats.

In a test:

    with Endpoint(lambda request: "yes" if "Paris" in request.prompt else Reply(status=500)) as e:
        ...  # "openai/any" and "anthropic/any" reach it under the variables in e.environment
        assert len(e.requests) == 3

As a process, which prints its address: python -m tests.support.endpoint --delay 0.2
"""

import argparse
import asyncio
import threading
from dataclasses import dataclass, field

import orjson

KEY = "sk-loopback-0123456789abcdef"
GRADE = '{"reason": "It matches.", "score": 1}'


@dataclass
class Reply:
    """With an error status, `text` is the error's message. `drip` is the pause between bytes."""

    text: str | None = GRADE
    status: int = 200
    delay: float = 0
    drip: float = 0
    truncated: bool = False
    finish: str = "stop"
    refusal: str | None = None
    usage: bool = True
    code: str | None = None
    headers: dict = field(default_factory=dict)
    body: bytes | None = None


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        """The text of all the messages."""
        contents = [self.body.get("system", ""), *(m["content"] for m in self.body["messages"])]
        parts = (
            content if isinstance(content, str) else "".join(block["text"] for block in content)
            for content in contents
        )
        return "\n".join(part for part in parts if part)

    @property
    def key(self):
        bearer = self.headers.get("authorization", "").removeprefix("Bearer ")
        return self.headers.get("x-api-key", bearer)


class Endpoint:
    """`script` is text, a Reply, a list of them (the last repeats) or a function of the request.

    It can be changed while the endpoint runs. `peak` is the most requests ever held at once.
    """

    def __init__(self, script=GRADE, *, delay=0.0, record=True):
        self.script, self.delay, self.record = script, delay, record
        self.requests = []
        self.count = self.held = self.peak = 0
        self._listening = threading.Event()

    @property
    def url(self):
        """The base URL for OpenAI's format. Anthropic's is `origin`."""
        return f"{self.origin}/v1"

    @property
    def origin(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def environment(self):
        return {
            "OPENAI_BASE_URL": self.url,
            "OPENAI_API_KEY": KEY,
            "ANTHROPIC_API_BASE": self.origin,
            "ANTHROPIC_API_KEY": KEY,
        }

    def __enter__(self):
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve()], daemon=True)
        self._thread.start()
        assert self._listening.wait(30), "the endpoint did not start"
        return self

    def __exit__(self, *exception):
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    async def _serve(self):
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._converse, "127.0.0.1", 0, backlog=1024)
        self.port = server.sockets[0].getsockname()[1]
        self._listening.set()
        await self._stopping.wait()
        server.close()

    async def _converse(self, reader, writer):
        try:
            while True:
                await self._answer(await _read(reader), writer)
        except (asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
            pass
        finally:
            writer.close()

    async def _answer(self, request, writer):
        reply = self._next(request)
        self.held += 1
        self.peak = max(self.peak, self.held)
        if delay := self.delay + reply.delay:
            await asyncio.sleep(delay)
        self.held -= 1
        body = orjson.dumps(_body(request, reply)) if reply.body is None else reply.body
        headers = {"content-type": "application/json", "content-length": len(body)} | reply.headers
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        head = f"HTTP/1.1 {reply.status} Status\r\n{lines}\r\n".encode()
        if not reply.drip:
            writer.write(head + body)
            return
        writer.write(head)
        for byte in body:
            writer.write(bytes([byte]))
            await writer.drain()
            await asyncio.sleep(reply.drip)

    def _next(self, request):
        reply = self.script
        if self.record:
            self.requests.append(request)
        if callable(reply):
            reply = reply(request)
        elif isinstance(reply, list):
            reply = reply[min(self.count, len(reply) - 1)]
        self.count += 1
        return reply if isinstance(reply, Reply) else Reply(reply)


async def _read(reader):
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
    pairs = (line.partition(":") for line in lines)
    headers = {name.lower(): value.strip() for name, _, value in pairs}
    body = await reader.readexactly(int(headers.get("content-length", 0)))
    is_form = "urlencoded" in headers.get("content-type", "")
    return Request(first.split()[1], headers, {} if is_form else orjson.loads(body or b"{}"))


def _body(request, reply):
    if reply.status != 200:
        error = {"type": reply.code or "error", "code": reply.code, "message": reply.text}
        return {"type": "error", "error": error}
    return (_anthropic if request.path.endswith("/messages") else _openai)(request, reply)


def _openai(request, reply):
    message = {"role": "assistant", "content": reply.text, "refusal": reply.refusal}
    finish = "length" if reply.truncated else reply.finish
    usage = {"usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": request.body.get("model"),
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
    } | (usage if reply.usage else {})


def _anthropic(request, reply):
    content = [] if reply.text is None else [{"type": "text", "text": reply.text}]
    stop = "max_tokens" if reply.truncated else "refusal" if reply.refusal else "end_turn"
    # A model without native structured output is made to answer through a tool.
    if (tool := request.body.get("tool_choice", {}).get("name")) and stop == "end_turn":
        arguments = orjson.loads(reply.text)
        content = [{"type": "tool_use", "id": "toolu_1", "name": tool, "input": arguments}]
        stop = "tool_use"
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": request.body.get("model"),
        "content": content,
        "stop_reason": stop,
        "usage": {"input_tokens": 100, "output_tokens": 20},
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Serve one reply until interrupted.")
    parser.add_argument("--delay", type=float, default=0, help="seconds before each reply")
    with Endpoint(delay=parser.parse_args().delay, record=False) as endpoint:
        print(endpoint.url, flush=True)
        threading.Event().wait()
