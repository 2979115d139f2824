"""Our requests against the types of the official SDKs, and over real TLS. The server is a stand-in."""

import contextlib
import itertools
import json
import os
import socket
import socketserver
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from conftest import Lab, expect

SIGNATURE = "c2lnbmF0dXJl"
IDS = itertools.count()
VARIABLES = {"azure": "AZURE_OPENAI", "anthropic": "ANTHROPIC", "gemini": "GEMINI", "openai": "OPENAI"}
FORMATS = {"azure": "responses", "anthropic": "anthropic", "gemini": "gemini", "openai": "chat"}
STEPS = [
    ("achieve", {"goals": [{"kind": "inspected", "object": "table"}]}),
    ("query_camera", {"ref": "table"}),
    None,
]


def chat(step, is_signed):
    delta = {"content": "Done."}
    if step:
        call = {"index": 0, "id": f"call_{next(IDS)}", "type": "function"}
        call["function"] = {"name": step[0], "arguments": json.dumps(step[1])}
        signed = {"extra_content": {"google": {"thought_signature": SIGNATURE}}}
        delta = {"tool_calls": [call | signed if is_signed else call]}
    return [{"choices": [{"delta": delta, "finish_reason": "tool_calls" if step else "stop"}]}]


def responses(step):
    number = next(IDS)
    text = {"type": "output_text", "text": "Done.", "annotations": []}
    item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": [text]}
    if step:
        item = {"type": "function_call", "id": f"fc_{number}", "call_id": f"call_{number}"}
        item |= {"name": step[0], "arguments": json.dumps(step[1])}
    thought = {"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": SIGNATURE}
    response = {"status": "completed", "output": [thought, item | {"status": "completed"}]}
    return [{"type": "response.completed", "response": response}]


def anthropic(step):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    if step:
        block = {"type": "tool_use", "id": f"toolu_{next(IDS)}", "name": step[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}
    signed = {"type": "signature_delta", "signature": SIGNATURE}
    return [
        {"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": ""}},
        {"type": "content_block_delta", "index": 0, "delta": signed},
        {"type": "content_block_start", "index": 1, "content_block": block},
        {"type": "content_block_delta", "index": 1, "delta": delta},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if step else "end_turn"}},
        {"type": "message_stop"},
    ]


@contextlib.contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


def provider(requests, steps=STEPS, tls=None):
    script = itertools.cycle(steps)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append(request)
            if self.path == "/openai/v1/responses" and self.headers["api-key"]:
                events = responses(next(script))
            elif self.path == "/v1/messages" and self.headers["x-api-key"]:
                events = anthropic(next(script))
            else:
                assert self.path == "/chat/completions" and self.headers["Authorization"], self.path
                events = chat(next(script), "gemini" in request["model"])
            body = "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(body)

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    return serving(server)


def ask(lab, name, url, **more):
    variables = {f"{VARIABLES[name]}_BASE_URL": url, f"{VARIABLES[name]}_API_KEY": "sk-interop-5c1d7e0a9b"}
    instruction = "have a good look at that table please"
    return lab.ask(f"{name}/{name}-model", "retries = 0\n", instruction, **variables, **more)


def validate(name, requests):
    command = [os.environ["PHY_SDK_PYTHON"], Path(__file__).with_name("sdk_types.py"), FORMATS[name]]
    return subprocess.run(command, input=json.dumps(requests), capture_output=True, text=True)


@pytest.fixture
def table(tmp_path):
    with Lab(tmp_path).served("--sim", "tabletop", "--speed", "max") as lab:
        yield lab


def test_three_tasks_each_fit_the_sdks_types_also_after_other_models(table):
    for name in FORMATS:
        requests = []
        with provider(requests) as port:
            for _ in range(3):
                expect(ask(table, name, f"http://127.0.0.1:{port}"), 0, "success")
        last = json.dumps(requests[-1])
        assert len(requests) == 9 and "iVBOR" in last
        assert last.count(SIGNATURE) == {"openai": 0, "gemini": 6}.get(name, 8), name
        expect(validate(name, requests), 0, "")
        expect(validate(name, [requests[-1] | {"tool": []}]), 1, "the unknown key tool")
        expect(validate(name, [json.loads(last.replace('"user"', '"human"'))]), 1, "AssertionError")


def socks_proxy(port, asked):
    """Whatever host is asked for, it connects to this port of the loopback."""

    class Handler(socketserver.StreamRequestHandler):
        rbufsize = 0

        def handle(self):
            self.rfile.read(self.rfile.read(2)[1])
            self.wfile.write(b"\x05\x00")
            asked.append(self.rfile.read(self.rfile.read(5)[4] + 2)[:-2].decode())
            self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
            with socket.create_connection(("127.0.0.1", port)) as server:
                threading.Thread(target=relay, args=(self.request, server), daemon=True).start()
                relay(server, self.request)

    def relay(source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)

    return serving(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler))


def test_https_with_a_private_ca_directly_and_through_a_socks_proxy(table, tmp_path):
    def certificate(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        command = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem", *options]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        return str(tmp_path / f"{name}.pem")

    ours, other = certificate("ca"), certificate("other")
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=critical,CA:FALSE"]
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    names = ["-addext", "subjectAltName=DNS:model.test,IP:127.0.0.1"]
    tls.load_cert_chain(certificate("server", *signed, *names), tmp_path / "server.key")

    requests, asked = [], []
    with provider(requests, [STEPS[0], None], tls) as port, socks_proxy(port, asked) as proxy:
        url = f"https://127.0.0.1:{port}"
        expect(ask(table, "openai", url, SSL_CERT_FILE=other), 1, "certificate")
        assert not requests
        expect(ask(table, "openai", url, SSL_CERT_FILE=ours), 0, "success")
        through = {"SSL_CERT_FILE": ours, "ALL_PROXY": f"socks5h://127.0.0.1:{proxy}"}
        expect(ask(table, "openai", "https://model.test", **through), 0, "success")
    assert set(asked) == {"model.test"}
