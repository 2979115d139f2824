"""What we write, read by the libraries that PhyAgentOS and other tools read it with.

The releases of PhyAgentOS that use these files are on no package registry, so its reading rules are
applied here with its own libraries: Python's json, and PyYAML, which reads YAML 1.1.
"""

import json
import os
import re
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml
from PIL import Image

BINARY = os.environ["PHY_CONSOLE"]
PROBE = Path(__file__).parent.parent / "peers" / "file_protocol_probe.py"
AWKWARD = [
    "no",
    "off",
    "2026-01-01",
    "1e3",
    "a: b # c",
    "```json",
    "机械臂 → 试管",
    "x\u2028y\x85z",
    "- [",
    "~",
]


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))


@pytest.fixture(scope="module")
def rainbow(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rainbow")
    environment = {**os.environ, "XDG_DATA_HOME": str(folder / "data")}
    command = [BINARY, "--sim", "ph_rainbow", "--json", "--workspace", folder / "ws"]
    return folder / "ws", json.loads(subprocess.check_output(command, env=environment))


def json_block(path):
    """From the first lower-case json fence to the next three backticks, wherever they are."""
    block = re.search(r"```json(.*?)```", path.read_text(encoding="utf-8"), re.DOTALL)
    return json.loads(block[1], parse_constant=pytest.fail)


def yaml_block(path):
    return yaml.safe_load(re.search(r"```yaml\n(.*?)```", path.read_text(encoding="utf-8"), re.DOTALL)[1])


def test_queues_and_environment_read_as_the_original_reads_them(rainbow):
    workspace, report = rainbow
    for robot in ("dog", "humanoid", "arms"):
        queue = json_block(workspace / robot / "ACTION.md")
        assert queue["schema_version"] == "PhyAgentOS.action_queue.v1"
        assert [entry["id"] for entry in queue["actions"]] == [
            action["id"] for action in report["actions"] if action["robot"] == robot
        ]
        for entry in queue["actions"]:
            assert (entry["status"], entry["parameters"]["robot_id"]) == ("completed", robot)
        section = (
            (workspace / robot / "EMBODIED.md").read_text().split("## Supported Actions")[1].split("\n## ")[0]
        )
        assert {entry["action_type"] for entry in queue["actions"]} <= set(re.findall(r"`(\w+)`", section))
    environment = json_block(workspace / "shared" / "ENVIRONMENT.md")
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", environment["updated_at"])
    nodes = {node["id"] for node in environment["scene_graph"]["nodes"]} | set(environment["robots"])
    assert all({edge["source"], edge["target"]} <= nodes for edge in environment["scene_graph"]["edges"])
    assert environment["robots"]["dog"]["robot_pose"].keys() >= {"frame", "x", "y", "z", "yaw"}


def test_sessions_name_a_declared_target_and_skill(rainbow):
    shared = rainbow[0] / "shared"
    [session] = yaml_block(shared / "SESSIONS.md")["sessions"]
    [target] = yaml_block(shared / "TARGETS.md")["targets"]
    [skill] = yaml_block(shared / "SKILLRUNTIME.md")["skillruntimes"]
    assert session["target_ref"] == f"target://{target['id']}"
    assert session["skillruntime_ref"] == f"skillruntime://{skill['id']}"
    assert isinstance(session["updated_at"], str), "YAML 1.1 would read a bare timestamp as a date"
    contract = yaml.safe_load((shared / target["runtime"]["runtime_contract_ref"]).read_text())
    assert (contract["target_id"], contract["target_adapter"]) == (
        target["id"],
        target["runtime"]["target_adapter"],
    )


def test_the_journal_is_sqlite_and_each_picture_is_a_png(rainbow):
    workspace, report = rainbow
    journal = sqlite3.connect(workspace / "journal.sqlite")
    assert journal.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    verdicts = journal.execute("SELECT verdict ->> 'decision' FROM verdicts ORDER BY seq").fetchall()
    assert verdicts == [("replan_required",), ("success",)]
    pictures = [row[0] for row in journal.execute("SELECT picture FROM evidence ORDER BY seq")]
    assert len(pictures) == 2 * len(report["actions"])
    for picture in pictures:
        assert len(Image.open(workspace / picture).getcolors(1 << 16)) > 8, f"{picture} shows nothing"
    colors = [color for _, color in Image.open(workspace / pictures[-1]).getcolors(1 << 16)]
    assert any(blue > red > 1.8 * green for red, green, blue in colors), "the corrected tube is violet"


def test_sessions_written_by_pyyaml_come_back_unchanged(tmp_path):
    common = {"target_ref": "workspace", "skillruntime_ref": "other", "timeouts": {"queue_timeout_s": 1e-7}}
    theirs = [{"session_id": f"s{n}", "task_description": text, **common} for n, text in enumerate(AWKWARD)]
    path = tmp_path / "SESSIONS.md"
    path.write_text(f"# Runtime Sessions\n\n```yaml\n{yaml.safe_dump({'sessions': theirs})}```\n")
    watchdog = subprocess.Popen([BINARY, "watchdog", "--driver", "simulation", "--workspace", tmp_path])
    try:
        deadline = time.monotonic() + 60
        while subprocess.run([BINARY, "act", "--workspace", tmp_path, "observe"]).returncode != 0:
            assert time.monotonic() < deadline
        assert subprocess.run([BINARY, "ask", "--workspace", tmp_path, "inspect table"]).returncode == 1
    finally:
        watchdog.terminate()
        watchdog.wait()
    *kept, ours = yaml_block(path)["sessions"]
    assert kept == theirs
    assert (ours["status"], ours["result"]["success"]) == ("failed", False)


def test_a_python_client_that_takes_no_lock_loses_nothing():
    options = "--checks lost,torn --appends 100 --append-gap 0.005 --torn-seconds 2".split()
    action = ["--action-type", "wait", "--parameters", '{"seconds": 0}']
    watchdog = [BINARY, "watchdog", "--driver", "simulation", "--workspace", "{workspace}"]
    found = json.loads(subprocess.check_output([sys.executable, PROBE, *action, *options, "--", *watchdog]))
    assert (found["lost"]["lost"], found["lost"]["statuses"]) == (0, {"completed": 100})
    assert found["torn"]["ACTION.md"]["episodes"] == found["torn"]["ENVIRONMENT.md"]["episodes"] == 0
