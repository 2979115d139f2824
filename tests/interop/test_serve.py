"""`python -m phy_console.serve`, with sessions, the console and `bench` as its clients."""

import contextlib
import json
import math
import os
import random
import subprocess
import sys
from pathlib import Path

import msgpack
import numpy as np
import pytest
from conftest import Lab, expect, running, wait_until
from test_sessions import array, message, policy, read, session, write  # noqa: F401 (`policy` is a fixture)
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "scripts"))
from terminal import Terminal  # noqa: E402

TOKEN = {"PHY_TARGET_TOKEN": "a-token-for-the-environment"}
HEADERS = {"Authorization": f"Bearer {TOKEN['PHY_TARGET_TOKEN']}"}
SERVE = [os.environ.get("PHY_METAWORLD_PYTHON"), "-m", "phy_console.serve", "--listen=0"]
VARIABLES = {**os.environ, **TOKEN, "PYTHONPATH": f"{ROOT / 'console/python/src'}:{ROOT / 'tests/interop'}"}
CLOCK = ["served_worlds:Clock-v0", "--slice=steps=count.both:1:2"]


@contextlib.contextmanager
def served(*arguments):
    with running([*SERVE, *arguments], stdout=subprocess.PIPE, text=True, env=VARIABLES) as process:
        last = next(line for line in process.stdout if line.startswith("listening"))
        yield last.split()[-1].replace("targetws", "ws")
    assert process.returncode == 0


@contextlib.contextmanager
def client(address):
    with connect(address, additional_headers=HEADERS) as link:

        def call(kind, **payload):
            link.send(message(f"target.{kind}", payload, "env"))
            return msgpack.unpackb(link.recv())["payload"]

        yield call


def bench(tmp_path, *options):
    command = [os.environ["PHY_CONSOLE"], "bench", tmp_path / "ws", "--json", *options]
    ran = subprocess.run(command, env={**Lab(tmp_path).environment, **TOKEN}, capture_output=True, text=True)
    expect(ran, 0, "")
    return json.loads(ran.stdout)


def test_the_files_that_it_writes_run_as_they_are(tmp_path):
    ws = tmp_path / "ws"
    with served("Pendulum-v1", f"--workspace={ws}", "--slice=speed=2:3") as address, client(address) as call:
        expect(Lab(tmp_path).run("sessions", **TOKEN), 1, "MAX_STEPS_EXCEEDED")
        after, audit = call("observe"), call("audit")
        assert (audit["seed"], audit["session_id"], audit["success"]) == (1, "first", None)
        call("reset", benchmark={"seed": 1})
        assert call("action_chunk", actions=[[0.0]] * audit["steps"])["obs"] == after
        assert array(after["speed"]) == array(after["state"])[2] != 0
        assert call("action_chunk", actions=[[0.0]] * 200)["done"] and call("audit")["steps"] == 200
    (ws / "TARGETS.md").write_text("mine")
    with served("Pendulum-v1", f"--workspace={ws}"):
        assert (ws / "TARGETS.md").read_text() == "mine"


def test_no_reply_tells_a_won_episode_from_a_lost_one():
    heard, audits = [], []
    for wins_at in [3, 1000]:
        options = [f"--kwarg=wins_at={wins_at}", "--kwarg=max_episode_steps=8", "--render"]
        with served(*CLOCK, *options) as address, client(address) as call:
            replies = [call("describe"), call("reset", benchmark={"seed": 5})]
            for _ in range(5):
                replies += [
                    call("action_chunk", actions=[[0, 0]] * 2),
                    call("execution_status"),
                    call("observe"),
                ]
            heard.append([*replies, call("cancel"), call("close")])
            audits.append(call("audit"))
            assert "it is over" in call("action_chunk", actions=[[0, 0]])["message"]
    assert heard[0] == heard[1]
    assert [(it["success"], it["first_success_step"], it["steps"]) for it in audits] == [
        (True, 3, 8),
        (False, None, 8),
    ]
    last = {key: array(value) for key, value in heard[0][-3].items()}
    assert last.keys() == {"count.both", "parity", "top", "image", "steps"}
    assert last["count.both"].tolist() == [5, 8] and last["top"].dtype == np.uint8
    assert last["image"].shape == (4, 6, 3) and (last["image"] == 8).all()


def test_the_flag_reaches_bench_and_no_file_of_a_workspace(tmp_path):
    ws, outcomes, endings = tmp_path / "ws", [], []
    for wins_at in [3, 1000]:
        (ws / "TARGETS.md").unlink(missing_ok=True)
        with served(*CLOCK, f"--kwarg=wins_at={wins_at}", f"--workspace={ws}"):
            [first] = read(ws / "SESSIONS.md")["sessions"][:1]
            sessions = [
                {**first, "session_id": "credulous", "verification_profile": "audit"},
                {**first, "session_id": "lax", "expect": [{"key": "steps", "near": [1000], "within": 990}]},
            ]
            write(ws / "SESSIONS.md", {"sessions": sessions})
            episodes = bench(tmp_path, "--seed=4", f"--keep={tmp_path / str(wins_at)}")["episodes"]
            write(ws / "SESSIONS.md", {"sessions": [first]})
        outcomes.append([(it["outcome"], it["environment"]["success"]) for it in episodes])
        results = [read(Path(it["workspace"]) / "SESSIONS.md")["sessions"][0]["result"] for it in episodes]
        endings.append([{**result, "mean_policy_latency_ms": 0} for result in results])
    assert outcomes == [
        [("failed", True), ("first_try", True)],
        [("failed", False), ("false_success", False)],
    ]
    assert endings[0] == endings[1]
    kept = b"".join(file.read_bytes() for file in (tmp_path / "3").rglob("*") if file.is_file())
    assert not any(
        word in kept for word in [b"7654321", b"first_success", TOKEN["PHY_TARGET_TOKEN"].encode()]
    )


def test_it_takes_no_stranger_no_bad_chunk_and_no_second_driver():
    with served("Pendulum-v1") as address, client(address) as call, client(address) as other:
        for options in [{}, {"additional_headers": HEADERS, "origin": "http://127.0.0.1"}]:
            with pytest.raises(InvalidStatus), connect(address, **options):
                pass
        before = call("reset")
        for actions in [[[0], [2.1]], [[math.nan]], [[0, 0]], [0], [["a"]], None, {"data": b"1"}]:
            assert "error_code" in call("action_chunk", actions=actions)
        assert "whole number" in call("reset", benchmark={"seed": -1})["message"]
        assert "another session" in other("reset")["message"]
        draws, sound = random.Random(1), message("target.action_chunk", {"actions": [[9.0]]}, "env")
        with connect(address, additional_headers=HEADERS) as link:
            for at in draws.choices(range(len(sound)), k=200):
                link.send(sound[:at] + draws.randbytes(draws.randrange(3)))
                assert msgpack.unpackb(link.recv())["type"] == "runtime.error"
        assert other("observe") == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["CartPole-v1"], "only a Box"),
        (["Pendulu-v1"], "Did you mean"),
        (["Pendulum-v1", "--kwarg=gravity=1"], "gravity"),
        (["Pendulum-v1", "--slice=hand=0:4"], "there is state [3]"),
        (["Pendulum-v1", "--slice=hand=3"], "NAME=START:END"),
        (["Pendulum-v1", "--actions=a,b"], "needs 1 different"),
    ],
)
def test_what_cannot_be_served_is_refused(arguments, words):
    expect(
        subprocess.run([*SERVE, *arguments], env=VARIABLES, capture_output=True, text=True, timeout=60),
        2,
        words,
    )


def test_it_needs_a_token():
    variables = {**VARIABLES, "PHY_TARGET_TOKEN": ""}
    ran = subprocess.run([*SERVE, "Pendulum-v1"], env=variables, capture_output=True, text=True, timeout=60)
    expect(ran, 2, "export PHY_TARGET_TOKEN")


def test_a_mujoco_arm_is_driven_and_stopped_from_the_console(tmp_path, policy):  # noqa: F811
    ws = tmp_path / "ws"
    with (
        served("served_worlds:Arm-v0", "--real-time", f"--workspace={ws}") as address,
        client(address) as call,
    ):
        tip = [0.3 * (math.cos(0.5) + math.cos(0.2)), 0.3 * (math.sin(0.5) + math.sin(0.2)), 0]
        arrives = [{"key": "tip", "near": tip, "within": 0.01}]
        reach = session("reach", "env", "policy", "[0.5, -0.3]", policy[0], expect=arrives)
        spin = session("spin", "env", "policy", "[500, 0]", policy[0], execution={"max_steps": 10**6})
        write(ws / "SESSIONS.md", {"sessions": [reach, spin]})
        command = [os.environ["PHY_CONSOLE"], "sessions", "--workspace", str(ws)]
        console = Terminal(
            command, (140, 40), {"HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path), **TOKEN}
        )
        try:
            console.wait_for("reach: succeeded")
            wait_until(lambda: console.watch(0.05) or array(call("observe")["state"])[0] > 1)
            console.press(" ")
            console.wait_for("STOPPED")
            stopped = call("observe")
            console.wait_for("spin: cancelled")
            assert call("observe") == stopped
        finally:
            console.close()
    wait_until(lambda: read(ws / "SESSIONS.md")["sessions"][1]["status"] == "cancelled")
    assert [entry["status"] for entry in read(ws / "LOG.md")["sessions"].values()] == [
        "succeeded",
        "cancelled",
    ]
    assert json.loads((ws / "artifacts/runtime/reach/episode.json").read_text())["metadata"][
        "read_as_float32"
    ]


def test_the_meta_world_campaign_on_one_task(tmp_path):
    command = [
        ROOT / "tests/peers/meta_world/run",
        tmp_path,
        "--tasks=dial-turn",
        "--seeds=3",
        "--first-seed=1001",
    ]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=600)
    expect(ran, 0, "| Supervised |")
    alone, supervised = (
        sorted(
            map(json.loads, (tmp_path / f"{way}.jsonl").read_text().splitlines()[1:]),
            key=lambda it: it["seed"],
        )
        for way in ["alone", "supervised"]
    )
    assert [it["environment"]["steps"] for it in alone] == [500] * 3
    assert "first_try" in {it["outcome"] for it in supervised}
    for one, other in zip(alone, supervised, strict=True):
        assert "false_success" not in (one["outcome"], other["outcome"])
        assert other["supervision"][0]["steps"] == other["environment"]["steps"]
        if other["outcome"] == "first_try":
            # The same episode until the goal is met, and no further.
            assert one["environment"]["first_success_step"] == other["environment"]["first_success_step"]
            assert other["environment"]["steps"] < 500
    assert subprocess.run(command, capture_output=True, text=True, timeout=600).stdout == ran.stdout
