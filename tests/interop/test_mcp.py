"""A real MCP server. The model is scripted, since the tiny one cannot be relied on to pick a tool."""

import contextlib
import json
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from conftest import free_port, running, wait_until

SERVER = [sys.executable, str(Path(__file__).with_name("inventory_server.py"))]
CALLS = [("mcp_store_stock", {"reagent": "naoh"}), ("mcp_store_order", {"bottles": "many"})]


@contextlib.contextmanager
def scripted_model():
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            calls = [{"function": {"name": name, "arguments": arguments}} for name, arguments in CALLS]
            message = {"tool_calls": calls} if len(requests) == 1 else {"content": "Noted."}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield (
            f"[providers.lab]\nbase_url = '{url}'\nkey_variable = 'LAB_API_KEY'\n",
            requests,
        )
        server.shutdown()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_tools_are_listed_and_called(lab, transport):
    with scripted_model() as (provider, requests), contextlib.ExitStack() as stack:
        place = f"command = {json.dumps(SERVER)}"
        if transport == "http":
            port = free_port()
            stack.enter_context(running([*SERVER, str(port)], stderr=subprocess.DEVNULL))
            wait_until(lambda: is_listening(port))
            place = f"url = 'http://127.0.0.1:{port}/mcp'"
        ran = lab.ask(
            "lab/x",
            f"{provider}[mcp.store]\n{place}\n",
            "how much base is left?",
            LAB_API_KEY="sk-lab-12345678",
        )
    assert "tools of store: mcp_store_stock, mcp_store_order" in ran.stdout, ran.stdout + ran.stderr
    assert ran.returncode == 1 and "panicked" not in ran.stderr
    listed = {tool["function"]["name"]: tool["function"] for tool in requests[0]["tools"]}
    assert listed["mcp_store_stock"]["parameters"]["required"] == ["reagent"]
    found, refused = (message["content"] for message in requests[1]["messages"] if message["role"] == "tool")
    assert found == "4 bottles of naoh; the provider's key is not here"
    assert "bottles" in refused and "✗ mcp_store_order" in ran.stdout


def test_a_server_that_does_not_start_is_named(lab):
    ran = lab.ask("ollama/x", "[mcp.store]\ncommand = ['false']\n", "hello")
    assert ran.returncode == 2 and "cannot use the MCP server `store`" in ran.stderr
