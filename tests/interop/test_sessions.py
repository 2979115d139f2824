"""The session runtime against openpi-client's packer, Python's WebSocket clients and PyYAML."""

import contextlib
import hashlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import msgpack
import numpy as np
import pytest
import websocket
import yaml
from conftest import Lab, expect, free_port, running
from PIL import Image

ROOT = Path(__file__).parents[2]


@contextlib.contextmanager
def server(python, script):
    port = free_port()
    with running([python, ROOT / script, str(port)], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "listening\n"
        yield port, process


@pytest.fixture
def policy():
    with server(os.environ["PHY_OPENPI_PYTHON"], "tests/interop/openpi_policy.py") as served:
        yield served


def write(path, data):
    path.write_text(f"```yaml\n{yaml.safe_dump(data)}```\n")


def read(path):
    return yaml.safe_load(path.read_text().split("```yaml")[1].split("```")[0])


def session(name, target, skill, prompt, port, **more):
    refs = {"target_ref": f"target://{target}", "skillruntime_ref": f"skillruntime://{skill}"}
    routing = {"policy_endpoint": f"openpi://127.0.0.1:{port}"}
    return {"session_id": name, "task_description": prompt, **refs, "routing": routing, **more}


def message(kind, payload, target):
    return msgpack.packb({"type": kind, "seq": 1, "timestamp_ns": 0, "target_id": target, "payload": payload})


def array(packed):
    return np.frombuffer(packed["data"], packed["dtype"]).reshape(packed["shape"])


@pytest.fixture
def example(tmp_path):
    shutil.copytree(ROOT / "scenarios/sessions", tmp_path / "ws")
    write(tmp_path / "ws/shared/SESSIONS.md", {"sessions": []})
    return tmp_path / "ws/shared"


def test_arrays_round_trip_with_the_packer_of_openpi_client(tmp_path, example, policy):
    port, process = policy
    write(example / "SESSIONS.md", {"sessions": [session("echo", "arms", "grasp_by_color", "echo", port)]})
    skills = example / "SKILLRUNTIME.md"
    skills.write_text(skills.read_text().replace("openpi_adapter", "openpi_pi05_adapter"))
    expect(Lab(tmp_path).run("watchdog", "--once", "--speed", "max"), 1, "UNVERIFIED")
    seen = json.loads(process.stdout.readline())
    for key in ["image", "wrist_image"]:
        kept = np.asarray(Image.open(example / f"artifacts/runtime/echo/{key}_before.png"))
        assert seen[f"observation/{key}"] == [
            "uint8",
            [224, 224, 3],
            hashlib.sha256(kept.tobytes()).hexdigest(),
        ]
        assert kept.std() > 10
    assert seen["observation/state"][:2] == ["float32", [8]]
    [row] = json.loads((example / "artifacts/runtime/echo/trace.jsonl").read_text())["actions"]
    assert [128 * value for value in row] == pytest.approx([0, 1.4, 0.05, -0.05], abs=0.002)


def test_python_drives_our_simulator_with_the_client_library_of_the_original(tmp_path, example):
    port = free_port()
    with Lab(tmp_path).served("--listen", str(port), "--no-token", "--speed", "max"):
        link = websocket.create_connection(f"ws://127.0.0.1:{port}")

        def call(kind, payload):
            link.send_binary(message(kind, payload, "arms"))
            return msgpack.unpackb(link.recv())["payload"]

        before = call("target.reset", {})
        assert array(before["image"]).shape == (224, 224, 3) and 0.3 < np.median(array(before["depth"])) < 3
        after = call("target.action_chunk", {"actions": [[0.01, 0, 0, 0]] * 10})["obs"]
        moved = array(after["eef_position"]) - array(before["eef_position"])
        assert moved == pytest.approx([0.1, 0, 0], abs=0.01)
        assert call("target.close", {})["closed"]


def test_pyyaml_reads_what_the_example_leaves(tmp_path):
    expect(Lab(tmp_path).run("sessions", "--example"), 0, "5 of 5")
    sessions = read(tmp_path / "ws/shared/SESSIONS.md")["sessions"]
    assert {
        (entry["status"], len(entry["claim_token"]), type(entry["updated_at"])) for entry in sessions
    } == {("succeeded", 32, str)}
    assert read(tmp_path / "ws/shared/LOG.md")["sessions"].keys() == {
        entry["session_id"] for entry in sessions
    }


def test_the_example_of_plug_ins(tmp_path, monkeypatch):
    stock = Lab(tmp_path / "stock")
    for home in [tmp_path, stock.home]:
        shutil.copytree(ROOT / "console/examples/plugins/workspace", home / "ws")
    expect(stock.run("sessions"), 1, "TARGET_RUNTIME_UNKNOWN")
    monkeypatch.setenv("PHY_CONSOLE", str(Path(os.environ["PHY_CONSOLE"]).parent / "examples/plugins"))
    expect(Lab(tmp_path).run("sessions"), 0, "find_lamp: succeeded")
    environment = json.loads((tmp_path / "ws/ENVIRONMENT.md").read_text().split("```json")[1].split("```")[0])
    assert environment["objects"]["slider::lamp"]["bbox_2d"] == [50, 0, 51, 1]
