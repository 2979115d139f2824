"""An export, as MCAP's own reader sees it."""

import base64
import io
import json
import os
import shutil
import subprocess
from pathlib import Path

import jsonschema
import pytest
from conftest import Lab, expect
from mcap.reader import make_reader
from PIL import Image

ROOT = Path(__file__).parents[2]
NAME = '</title><script>document.title="run"</script>'
INSTRUCTION = "<img src=x onerror=\"document.title='run'\"> &lt; '--> 彩虹"
OBJECT = '"></title></svg><iframe srcdoc=hello>'


def export(lab):
    command = [os.environ["PHY_CONSOLE"], "export", lab.home / "ws"]
    expect(subprocess.run(command, env=lab.environment, capture_output=True, text=True), 0, "wrote")
    return lab.home / "ws/export"


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """The shipped scenario under hostile names, with the run's own report."""
    lab = Lab(tmp_path_factory.mktemp("export"))
    lines = (ROOT / "scenarios/ph_rainbow.toml").read_text().splitlines()
    instruction = f"instruction = {json.dumps(INSTRUCTION)}"
    (lab.home / "lab.toml").write_text(
        "\n".join(instruction if line.startswith("instruction =") else line for line in lines)
    )
    command = [os.environ["PHY_CONSOLE"], "--sim", "lab.toml", "--workspace", "ws", "--json"]
    ran = subprocess.run(command, cwd=lab.home, env=lab.environment, capture_output=True, text=True)
    expect(ran, 0, "success")
    with lab.served("--sim", lab.home / "lab.toml", "--speed", "max"):
        expect(
            lab.run("act", "--robot", "dog", "scan", json.dumps({"target": OBJECT})), 1, "not in the scene"
        )
        lab.run("ask", NAME)
    # A scenario's ids are plain, but whoever writes ENVIRONMENT.md may call a thing anything.
    scene = lab.home / "ws/shared/ENVIRONMENT.md"
    scene.write_text(scene.read_text().replace('"island"', json.dumps(OBJECT)))
    return export(lab), json.loads(ran.stdout)


def read_topics(folder):
    """Each topic's schema and messages, after the file's checksums and every message have been checked."""
    topics, validators, times = {}, {}, []
    with open(folder / "run.mcap", "rb") as file:
        reader = make_reader(file, validate_crcs=True)
        for schema, channel, message in reader.iter_messages(log_time_order=False):
            assert (schema.encoding, channel.message_encoding) == ("jsonschema", "json")
            if schema.id not in validators:
                definition = json.loads(schema.data)
                jsonschema.Draft202012Validator.check_schema(definition)
                validators[schema.id] = jsonschema.Draft202012Validator(
                    {**definition, "additionalProperties": False}
                )
            body = json.loads(message.data)
            messages = topics.setdefault(channel.topic, (schema.name, []))[1]
            if len(messages) < 50 or channel.topic != "/scene":
                validators[schema.id].validate(body)
            messages.append(body)
            times.append(message.log_time)
        assert times == sorted(times) and reader.get_summary().statistics.message_count == len(times)
        assert next(reader.iter_metadata()).metadata["format"] == "1"
    return topics


def test_the_official_reader_opens_an_export(exported):
    folder, report = exported
    topics = read_topics(folder)
    for topic, schema in [
        ("/log", "Log"),
        ("/tf", "FrameTransform"),
        ("/scene", "SceneUpdate"),
        ("/robots/dog/pose", "PoseInFrame"),
        ("/robots/arms/camera", "CompressedImage"),
    ]:
        assert topics[topic][0] == f"foxglove.{schema}"
    assert topics["/log"][1][0]["message"] == INSTRUCTION
    assert topics["/robots/dog/pose"][1][0]["pose"]["position"] == {"x": 0, "y": -1.8, "z": 0}
    assert Image.open(io.BytesIO(base64.b64decode(topics["/robots/arms/camera"][1][-1]["data"]))).width == 320
    verdicts = topics["/verdicts"][1]
    assert [verdict["decision"] for verdict in verdicts] == ["replan_required", "success"]
    assert verdicts[-1]["timestamp"]["sec"] == int(report["sim_seconds"])
    # The topic has the raw reading, and the verdict has taken off the probe's offset.
    for goal in report["goals"]:
        assert topics[f"/ph/{goal['id']}"][1][-1]["value"] == pytest.approx(goal["measured"], abs=0.03)


def test_the_official_reader_opens_the_export_of_an_old_workspace(tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/workspace-v1", tmp_path / "ws")
    assert len(read_topics(export(Lab(tmp_path)))["/log"][1]) == 21


def test_the_export_of_a_real_arm_is_on_that_arms_clock(tmp_path, arm):
    with Lab(tmp_path).served("--robot", next(tmp_path.glob("*.toml")), "--unattended") as lab:
        expect(lab.run("act", "wait", '{"seconds": 1}'), 0, "completed")
    ((_, steps),) = (found for topic, found in read_topics(export(lab)).items() if topic.endswith("/action"))
    start, end = (step["timestamp"]["sec"] + step["timestamp"]["nsec"] / 1e9 for step in steps)
    assert end - start == pytest.approx(1, abs=0.3)
