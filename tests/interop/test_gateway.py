"""The official MCP client, Python's own HTTP client and a WebSocket client, on our doors."""

import asyncio
import base64
import contextlib
import io
import json
import os
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import jsonschema
import pytest
from conftest import Lab, expect, free_port, running, wait_until
from mcp import Client, StdioServerParameters
from PIL import Image
from websockets.sync.client import connect

TOKEN = "a-token-of-the-interop-tests"
FAR = {"x": 1.0, "y": -1.5}
WALK = {"robot_id": "dog", "action_type": "navigate_to", "parameters": FAR}
FETCH = {"goals": [{"kind": "on", "object": "water", "support": "shelf_b"}], "unseen": ["water"]}


def status(lab):
    return json.loads(lab.run("status", "--json").stdout)


def is_walking(lab):
    return status(lab)["robots"][0]["moving"]


def mcp_client(lab, *options, mode="auto"):
    program, *arguments = lab.command("mcp", *options)
    return Client(StdioServerParameters(command=program, args=arguments, env=lab.environment), mode=mode)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_mcp_client_finishes_a_task(tmp_path, mode):
    async def work():
        async with mcp_client(Lab(tmp_path), "--sim", "ph_rainbow", "--speed", "max", mode=mode) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert {"query_scene", "query_camera", "execute_robot_action", "verify", "estop"} <= set(tools)
            assert not [name for name in tools if "reset" in name or "resume" in name]
            for name, arguments in [("achieve", FETCH), ("execute_robot_action", WALK)]:
                jsonschema.validate(arguments, tools[name].input_schema)
            assert "bench" in (await client.call_tool("query_scene", {})).content[0].text
            refused = await client.call_tool(
                "execute_robot_action", {**WALK, "parameters": {"x": 99, "y": 0}}
            )
            assert refused.is_error and "refused by the critic" in refused.content[0].text
            assert (await client.call_tool("verify", FETCH)).structured_content["verdict"] != "success"
            done = await client.call_tool("achieve", FETCH)
            assert not done.is_error and done.structured_content["verdict"] == "success", done
            assert (await client.call_tool("verify", FETCH)).structured_content["verdict"] == "success"
            picture = (await client.call_tool("query_camera", {"ref": "water"})).content[0]
            Image.open(io.BytesIO(base64.b64decode(picture.data))).verify()

    asyncio.run(work())
    wait_until(lambda: status(Lab(tmp_path))["watchdog"] == "absent")


def test_loose_arguments_are_understood_and_a_long_call_reports_progress(tmp_path):
    async def work():
        async with mcp_client(Lab(tmp_path), "--sim", "tabletop", "--speed", "1") as client:
            progress = []

            async def note(seconds, total, message):
                progress.append(seconds)

            pause = {"action_type": "wait", "parameters": '{"seconds": "5"}', "robot_id": None}
            loose = {**pause, "toolCallId": "c1", "wait": "true"}
            done = await client.call_tool("execute_robot_action", loose, progress_callback=note)
            assert not done.is_error and done.structured_content["status"] == "completed", done
            assert len(progress) >= 2 and progress == sorted(set(progress))
            goal = json.dumps({"kind": "inspected", "object": "table"})
            assert not (await client.call_tool("achieve", {"goals": goal})).is_error
            assert not (await client.call_tool("query_status", {"anything": 1})).is_error
            for unknown in ({"speed": 0.1}, {"parameters": {"seconds": 1, "speed": 0.1}}):
                refused = await client.call_tool("execute_robot_action", {**pause, **unknown})
                assert refused.is_error and "speed" in refused.content[0].text

    asyncio.run(work())


@pytest.mark.parametrize(("tool", "arguments"), [("execute_robot_action", WALK), ("achieve", FETCH)])
def test_the_mcp_client_stops_a_moving_robot(tmp_path, tool, arguments):
    def is_moving():
        return any(robot["moving"] and robot["running"] for robot in status(lab)["robots"])

    async def work():
        async with mcp_client(lab) as client:
            abandoned = asyncio.create_task(client.call_tool(tool, arguments))
            await asyncio.to_thread(wait_until, is_moving)
            abandoned.cancel()
            await asyncio.to_thread(wait_until, lambda: not is_moving())
            await client.call_tool(tool, {**arguments, "wait": False})
            await asyncio.to_thread(wait_until, is_moving)
        wait_until(lambda: not is_moving())
        async with mcp_client(lab) as client:
            call = asyncio.create_task(client.call_tool(tool, arguments))
            await asyncio.to_thread(wait_until, is_moving)
            assert (await client.call_tool("estop", {})).structured_content["confirmed"]
            assert status(lab)["estop"] and not is_moving()
            assert (await call).is_error and "e-stop" in (await call).content[0].text
            assert "latched" in (await client.call_tool(tool, arguments)).content[0].text

    with Lab(tmp_path).served("--sim", "ph_rainbow", "--speed", "0.2") as lab:
        asyncio.run(work())
        assert '"status": "completed"' not in "".join(
            json.dumps(action)
            for path in (lab.home / "ws").glob("*/ACTION.md")
            for action in json.loads(path.read_text().split("```json")[1].split("```")[0])["actions"]
            if action["action_type"] == "navigate_to"
        )


@contextlib.contextmanager
def gateway(lab, *options):
    port = free_port()

    def call(method, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
        try:
            return urllib.request.urlopen(
                urllib.request.Request(f"http://127.0.0.1:{port}{path}", data, headers, method=method),
                timeout=120,
            )
        except urllib.error.HTTPError as refusal:
            return refusal

    def is_ready():
        with contextlib.suppress(OSError):
            return call("GET", "/ready").status == 200

    command = lab.command("gateway", "--listen", str(port), "--sim", "ph_rainbow", *options)
    with running(command, env={**lab.environment, "PHY_CONSOLE_TOKEN": TOKEN}, stderr=subprocess.DEVNULL):
        wait_until(is_ready)
        call.port = port
        yield call


def begin(call, tool, arguments):
    answer = call("POST", f"/tools/{tool}:invoke", {"arguments": arguments, "caller_id": "paos:test"})
    assert answer.status == 202
    return f"/invocations/{json.load(answer)['data']['invocation_id']}"


def result(call, invocation):
    events = [
        json.loads(line[5:]) for line in call("GET", f"{invocation}/events") if line.startswith(b"data:")
    ]
    ended = json.load(call("GET", f"{invocation}/result"))["data"]["result"]
    assert [event["sequence"] for event in events] == list(range(len(events))) and events[-1]["data"] == ended
    return ended


def test_a_plain_http_client_finishes_a_task(tmp_path):
    with gateway(Lab(tmp_path), "--speed", "max") as call:
        for tool in json.load(call("GET", "/tools"))["data"]["tools"]:
            jsonschema.Draft202012Validator.check_schema(tool["input_schema"])
        assert call("POST", "/tools/dog.wait:invoke", {"arguments": {"pad": "x" * 20_000_000}}).status == 413
        ended = result(call, begin(call, "workspace.achieve", FETCH))
        assert ended["status"] == "succeeded" and ended["outputs"]["verdict"] == "success"
        headers = {"Authorization": f"Bearer {TOKEN}"}
        with connect(f"ws://127.0.0.1:{call.port}/ws/state", additional_headers=headers) as socket:
            assert json.loads(socket.recv(60))["robots"][0]["id"] == "dog"
        with connect(f"ws://127.0.0.1:{call.port}/ws/images", additional_headers=headers) as socket:
            Image.open(io.BytesIO(base64.b64decode(json.loads(socket.recv(60))["data"]))).verify()


def test_a_plain_http_client_stops_a_moving_robot(tmp_path):
    lab = Lab(tmp_path)
    with gateway(lab, "--speed", "0.2") as call:
        walk = begin(call, "dog.navigate_to", FAR)
        wait_until(lambda: is_walking(lab))
        assert result(call, begin(call, "workspace.estop", {}))["status"] == "succeeded"
        assert status(lab)["estop"] and not is_walking(lab)
        assert result(call, walk)["status"] == "cancelled"


def test_the_example_of_a_channel(tmp_path, monkeypatch):
    lab, settings = Lab(tmp_path), tmp_path / "gateway.toml"
    settings.write_text(
        f"format = 1\n[[channels]]\nkind = 'folder'\nfolder = '{tmp_path}'\nallow = ['ada']\n"
    )
    expect(
        lab.run("gateway", "--config", settings),
        2,
        "gateway.toml:3: there is no channel of the kind `folder`",
    )
    for name in ["in", "out"]:
        (tmp_path / name).mkdir()
    (tmp_path / "in/ada.1").write_text("send dog to 1, -1.5")
    monkeypatch.setenv("PHY_CONSOLE", str(Path(os.environ["PHY_CONSOLE"]).parent / "examples/plugins"))
    with gateway(lab, "--speed", "max", "--config", settings):
        wait_until(lambda: list(tmp_path.glob("out/*.png")))
    assert any("Success" in path.read_text() for path in tmp_path.glob("out/*.txt"))
