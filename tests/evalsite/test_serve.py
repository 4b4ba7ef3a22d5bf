import json
import signal

import httpx
import psutil
import pytest

from tests.support.installation import eventually, is_alive, survivors


@pytest.mark.new_home
def test_first_start_signs_in_once_by_link_and_its_worker_serves_commands(installation):
    with installation.serve() as server, httpx.Client(base_url=server.url) as client:
        assert server.url.startswith("http://127.0.0.1:")
        assert client.get("/").headers["location"].startswith("/sign-in/")
        assert client.get(server.sign_in).headers["location"] == "/"
        assert client.get("/").status_code == 200
        assert httpx.get(server.sign_in).headers["location"] == "/sign-in/"
        assert "Traceback" not in client.get("/no-such-page/").text
        port = server.url.rpartition(":")[2]
        assert "Cannot listen" in installation.run("serve", "--port", port, status=2).stderr

        master = psutil.Process(server.pid)
        eventually(lambda: len(master.children()) == 4)
        for child in master.children():
            child.kill()
        eventually(lambda: sum(map(is_alive, master.children())) == 4)
        suite = installation.write("cases.jsonl", [{"input": "?", "expected": "a", "output": "a"}])
        assert f"{server.url}/runs/1/" in installation.run("run", suite).stdout

        children = master.children(recursive=True)
        server.send_signal(signal.SIGINT)
        assert server.wait(20) == 0
        assert not survivors(children)

    lines = [json.loads(line) for line in server.log.read_text().splitlines()]
    requests = [(line["path"], line["status"]) for line in lines if "path" in line]
    assert {("/sign-in/[hidden]/", 302), ("/no-such-page/", 404)} <= set(requests)
