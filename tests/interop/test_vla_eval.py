"""Sessions against the model server of vla-eval."""

import hashlib
import json
import os

import numpy as np
import pytest
from conftest import Lab
from PIL import Image
from test_sessions import example, read, server, session, write  # noqa: F401


@pytest.fixture
def play(tmp_path, example):  # noqa: F811
    """Runs one session, and gives its result and all that the server heard."""
    skills = read(example / "SKILLRUNTIME.md")
    cameras = ["observation/wrist_image", "observation/image"]
    skills["skillruntimes"][0]["input_contract"] = {"images": cameras, "state": "observation/eef_position"}
    write(example / "SKILLRUNTIME.md", skills)
    with server(os.environ["PHY_VLA_EVAL_PYTHON"], "tests/interop/vla_eval_policy.py") as (port, process):

        def run(prompt, scheme="vlaeval", **more):
            entry = session("try", "arms", "grasp_by_color", prompt, port, **more)
            entry["routing"]["policy_endpoint"] = f"{scheme}://127.0.0.1:{port}"
            write(example / "SESSIONS.md", {"sessions": [entry]})
            Lab(tmp_path).run("watchdog", "--once", "--speed", "max")
            process.terminate()
            return read(example / "SESSIONS.md")["sessions"][0], [json.loads(line) for line in process.stdout]

        yield run


def test_its_policy_brings_the_hand_to_a_point(play, tmp_path):
    point = [0.45, 0.1, 0.95]
    expected = [{"key": "eef_position", "near": point, "within": 0.01}]
    entry, heard = play(json.dumps(point), expect=expected, supervision="off", execution={"max_steps": 80})
    assert entry["status"] == "succeeded", entry
    assert heard[0] == {"event": "start", "name": json.dumps(point)}
    assert [event["step"] for event in heard if event["event"] == "predict"] == list(range(0, 80, 4))
    assert heard[-1] == {"event": "end", "steps": 80}
    assert heard[1]["keys"] == ["images", "state", "task_description"]
    kept = tmp_path / "ws/shared/artifacts/runtime/try"
    assert heard[1]["images"] == [
        [name, hashlib.sha256(np.asarray(Image.open(kept / f"{name}_before.png")).tobytes()).hexdigest()]
        for name in ["wrist_image", "image"]
    ]


def test_no_row_of_a_late_first_chunk_runs(play, tmp_path):
    _, heard = play("warm up", timeouts={"policy_timeout_s": 2}, execution={"max_steps": 4})
    assert [event["event"] for event in heard[:5]] == ["start", "predict", "end", "start", "predict"]
    trace = (tmp_path / "ws/shared/artifacts/runtime/try/trace.jsonl").read_text().splitlines()
    assert [json.loads(line)["actions"] for line in trace] == [[[0, 0, 0, -1]]] * 4


@pytest.mark.parametrize(
    ("prompt", "reason"), [("fail", "out of memory"), ("fail to start", "no such suite")]
)
def test_its_error_ends_the_session_and_a_retry_is_a_new_episode(play, prompt, reason):
    entry, heard = play(prompt, retry={"max_retries": 1})
    assert entry["result"]["error_code"] == "POLICY_PROTOCOL" and reason in json.dumps(entry["result"]), entry
    assert [event["event"] for event in heard].count("start") == 2


def test_the_scheme_of_openpi_moves_nothing(play):
    entry, heard = play("[0, 0, 0]", "openpi", timeouts={"preflight_timeout_s": 2})
    assert entry["status"] == "rejected" and heard == [], entry
