"""scripts/open_vocabulary.py with the real OWL-ViT, on pictures that PyBullet renders of its own models."""

import base64
import contextlib
import http.client
import io
import json
import math
import os
import random
import subprocess
import threading
import time
from collections import Counter
from pathlib import Path

import msgpack
import numpy as np
import pybullet
import pybullet_data
import pytest
import yaml
from conftest import Lab, expect, running
from PIL import Image
from websockets.sync.server import serve

SCRIPT = Path(__file__).parents[2] / "scripts/open_vocabulary.py"
TOKEN = "a-token-for-the-detector"
WIDTH, HEIGHT, FOCAL = 640, 480, 600
EYE = np.array([0, -0.55, 0.55])
# Its file, its scale, and its roll.
MODELS = {
    "rubber duck": ("duck_vhacd.urdf", 1, math.pi / 2),
    "soccer ball": ("soccerball.urdf", 0.08, 0),
    "mug": ("objects/mug.urdf", 0.9, 0),
    "teddy bear": ("teddy_vhacd.urdf", 1, math.pi / 2),
    "tray": ("tray/traybox.urdf", 0.4, 0),
}


@pytest.fixture(scope="module")
def port():
    command = [os.environ["PHY_OWL_PYTHON"], SCRIPT, "--port", "0", "--model", os.environ["PHY_OWL_MODEL"]]
    environment = {**os.environ, "PHY_DETECTOR_TOKEN": TOKEN}
    with running(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        start, _, port = server.stdout.readline().rpartition(":")
        assert start == "listening on http://127.0.0.1"
        yield int(port)


def post(port, query, token=TOKEN, **headers):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as link:
        link.request("POST", "/detect", json.dumps(query), {"Authorization": f"Bearer {token}", **headers})
        response = link.getresponse()
        return response.status, json.load(response)


def encoded(image):
    file = io.BytesIO()
    image.save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


def photograph(places):
    """An observation of things on a table, each at (x, y, yaw), and the true box of each."""
    pybullet.connect(pybullet.DIRECT)
    pybullet.setAdditionalSearchPath(pybullet_data.getDataPath())
    pybullet.loadURDF("table/table.urdf", [0, 0.1, -0.625])
    pybullet.setGravity(0, 0, -9.8)
    bodies = {}
    for name, (x, y, yaw) in places.items():
        file, scale, roll = MODELS[name]
        turn = pybullet.getQuaternionFromEuler([roll, 0, yaw])
        body = bodies[name] = pybullet.loadURDF(file, [0, 0, 0], turn, globalScaling=scale)
        low, high = np.array(pybullet.getAABB(body))
        middle = np.array(pybullet.getBasePositionAndOrientation(body)[0])
        shift = np.array([x, y, 0.005]) - [*(low + high)[:2] / 2, low[2]]
        pybullet.resetBasePositionAndOrientation(body, middle + shift, turn)
    for _ in range(60):
        pybullet.stepSimulation()
    near, far, field = 0.1, 3, 2 * math.degrees(math.atan(HEIGHT / 2 / FOCAL))
    view = pybullet.computeViewMatrix(EYE, [0, 0, 0], [0, 0, 1])
    lens = pybullet.computeProjectionMatrixFOV(field, WIDTH / HEIGHT, near, far)
    *_, colors, buffer, owners = pybullet.getCameraImage(WIDTH, HEIGHT, view, lens, lightDirection=[1, -2, 3])
    pybullet.disconnect()
    owners, buffer = np.reshape(owners, (HEIGHT, WIDTH)), np.reshape(buffer, (HEIGHT, WIDTH))
    observation = {
        "image": np.reshape(colors, (HEIGHT, WIDTH, 4))[..., :3].astype("u1"),
        "depth": (far * near / (far - (far - near) * buffer)).astype("f4"),
        "camera_intrinsics": np.array([[FOCAL, 0, WIDTH / 2], [0, FOCAL, HEIGHT / 2], [0, 0, 1]], "f4"),
        "camera_pose": (np.linalg.inv(np.reshape(view, (4, 4)).T) @ np.diag([1, -1, -1, 1])).astype("f4"),
    }
    return observation, {name: Image.fromarray(owners == body).getbbox() for name, body in bodies.items()}


def overlap(a, b):
    def area(left, top, right, bottom):
        return max(right - left, 0) * max(bottom - top, 0)

    shared = area(*np.maximum(a, b)[:2], *np.minimum(a, b)[2:])
    return shared / (area(*a) + area(*b) - shared)


def outcomes(port, places):
    """For each model's name, what the client would make of the answer."""
    observation, truth = photograph(places)
    status, answer = post(port, {"image": encoded(Image.fromarray(observation["image"])), "names": [*MODELS]})
    assert status == 200
    for name in MODELS:
        match [it["box"] for it in answer["found"] if it["name"] == name], truth.get(name):
            case [], None:
                yield name, "absent"
            case [], _:
                yield name, "missed"
            case [box], true:
                yield name, "right" if true and overlap(box, true) > 0.5 else "wrong"
            case _:
                yield name, "ambiguous"


def test_bad_requests_are_refused(port):
    good = {"image": encoded(Image.new("RGB", (8, 8))), "names": ["banana"]}
    assert post(port, good, token="another")[0] == 401
    assert post(port, good, **{"Content-Length": str(1 << 25)})[0] == 413
    for key, value in [
        ("image", good["image"][:60]),
        ("image", encoded(Image.new("1", (5000, 1)))),
        ("names", []),
        ("names", [7]),
        ("min_score", math.nan),
    ]:
        assert post(port, {**good, key: value})[0] == 400
    untokened = subprocess.run([os.environ["PHY_OWL_PYTHON"], SCRIPT], env={}, capture_output=True, text=True)
    expect(untokened, 2, "set PHY_DETECTOR_TOKEN")


@contextlib.contextmanager
def robot(before, after):
    """A server of the target RPC, whose camera shows `after` once it has had a command."""

    def converse(link):
        observation = before
        for request in map(msgpack.unpackb, link):
            kind, payload = request["type"], {}
            if kind == "agent_tool.call":
                observation, kind, payload = after, "agent_tool.result", {"result": {"success": True}}
            elif kind in ["target.observe", "target.reset"]:
                kind = kind.replace("observe", "observation")
                payload = {
                    key: {"__ndarray__": True, "data": it.tobytes(), "dtype": it.dtype.str, "shape": it.shape}
                    for key, it in observation.items()
                }
            link.send(msgpack.packb({**request, "type": kind, "payload": payload}))

    with serve(converse, "127.0.0.1", 0, compression=None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.socket.getsockname()[1]


def write_workspace(ws, robot_port, port):
    runtime = {"target_runtime": "RemoteTargetProxy", "target_adapter": "target_adapter://identity"}
    target = {"id": "bot", "target_class": "remote", "target_kind": "simulation"}
    target["runtime"] = {**runtime, "target_endpoint": f"targetws://127.0.0.1:{robot_port}"}
    target["runtime"]["runtime_contract_ref"] = "contract.yaml"
    actions = {"id": "none", "accepted_representations": ["delta"], "shape": ["T", 1], "control_hz": 1}
    actions |= {"dtype": "float32", "normalized": False, "frame": "base"}
    contract = {"target_id": "bot", "target_adapter": runtime["target_adapter"], "action_contract": actions}
    target["perception"] = {"enabled": True, "perception_config_ref": "perception.yaml"}
    target |= {"supported_skillruntimes": ["commands"], "config": {"supported_commands": ["tidy"]}}
    session = {"session_id": "tidy", "task_description": "Tidy up", "target_ref": "target://bot"}
    session |= {"skillruntime_ref": "skillruntime://commands", "execution": {"steps": [{"command": "tidy"}]}}
    session["runtime_hints"] = {"force_environment_refresh": True}
    session["goals"] = [{"id": "away", "kind": "in", "object": "soccer_ball", "container": "tray"}]
    config = {"url": f"http://127.0.0.1:{port}", "names": ["soccer ball", "tray"], "timeout_s": 30}
    plugins = [
        {"id": kind, "type": kind} for kind in ["open_vocabulary", "depth_segmenter", "object_3d_builder"]
    ]
    plugins[0]["config"] = config
    pipeline = {"id": "all", "required_outputs": ["objects_3d"], "use_plugins": [it["id"] for it in plugins]}
    ws.mkdir()
    for name, data in {
        "TARGETS.md": {"targets": [target]},
        "contract.yaml": {**contract, "safety": {}},
        "SESSIONS.md": {"sessions": [session]},
        "perception.yaml": {"target_id": "bot", "plugin_candidates": plugins, "pipelines": [pipeline]},
    }.items():
        (ws / name).write_text(f"```yaml\n{yaml.safe_dump(data)}```\n")


@pytest.mark.parametrize(
    ("ball", "code", "words"),
    [
        ((0.13, 0.05, 0), 0, "tidy: succeeded"),
        ((-0.12, 0.1, 0), 1, "want soccer_ball in tray, but it was seen"),
    ],
)
def test_a_session_is_judged_by_what_the_model_finds(tmp_path, port, ball, code, words):
    before, after = (
        photograph({"tray": (0.13, 0.05, 0), "soccer ball": place})[0] for place in [(-0.2, -0.1, 0), ball]
    )
    with robot(before, after) as robot_port:
        write_workspace(tmp_path / "ws", robot_port, port)
        expect(Lab(tmp_path).run("watchdog", "--once", "--unattended", PHY_DETECTOR_TOKEN=TOKEN), code, words)
    episode = json.loads((tmp_path / "ws/artifacts/runtime/tidy/episode.json").read_text())
    perceived = episode["metadata"]["attempt_log"][0]["perceived"]
    found = perceived["things"]["soccer_ball"]
    assert math.dist([found["center"]["x"], found["center"]["y"]], ball[:2]) < found["accuracy_m"] < 0.02
    assert Image.open(tmp_path / "ws" / perceived["picture"]).size == (WIDTH, HEIGHT)


@pytest.mark.campaign
def test_how_well_it_finds_things(port):
    """Three of the five models are in each picture, and all five are asked for."""
    dice, counts, began = random.Random(1), Counter(), time.monotonic()
    for _ in range(20):
        names = dice.sample([*MODELS], 3)
        spots = [(x + dice.uniform(-0.02, 0.02), dice.uniform(0, 0.2)) for x in [-0.24, 0, 0.24]]
        places = {name: (*spot, dice.uniform(0, math.tau)) for name, spot in zip(names, spots, strict=True)}
        counts.update(outcomes(port, places))
    print(sorted(counts.items()), f"{(time.monotonic() - began) / 20:.1f} s a picture")
    right, wrong = (sum(counts[name, outcome] for name in MODELS) for outcome in ["right", "wrong"])
    assert right >= 30 and wrong <= 3
