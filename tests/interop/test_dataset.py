"""How recorded steps become a dataset's frames. LeRobot's writer is in test_lerobot.py."""

import io
import json
import sys
from pathlib import Path

from PIL import Image

sys.path.append(str(Path(__file__).parents[2] / "console/python/src"))
from phy_console import dataset  # noqa: E402
from phy_console.features import Features  # noqa: E402
from phy_console.recording import Episode, Recording  # noqa: E402

FPS = 4


def record(folder, seconds, pictured):
    """Each step's number is its action, and the shade of the pictures that `pictured` gives it."""
    pictures, lines = io.BytesIO(), []
    for number, at in enumerate(seconds):
        places = {}
        for camera in (camera for camera, numbers in pictured.items() if number in numbers):
            offset = pictures.tell()
            Image.new("L", (1, 1), number).save(pictures, "PNG")
            places[camera] = [offset, pictures.tell() - offset]
        step = {"seconds": at, "observation": {"joint_state": [0]}, "pictures": places}
        lines.append(json.dumps({**step, "action": [number], "is_intervention": False}) + "\n")
    (folder / "pictures.bin").write_bytes(pictures.getvalue())
    (folder / "steps.jsonl").write_text("".join(lines))
    return Episode("any", "Wave", "success", (Recording(folder, "arm", FPS, ("pan",)),))


def frames(episode, *cameras):
    """Of each, the number of its step, and of the steps that its pictures are from."""
    return [
        (frame["action"][0], *(frame[f"observation.images.{camera}"][0, 0, 0] for camera in cameras))
        for frame in dataset.frames(episode, Features(("pan",)), cameras, FPS)
    ]


def test_a_late_cameras_picture_stands_in_for_less_than_a_second(tmp_path):
    episode = record(tmp_path, [step / FPS for step in range(9)], {"top": range(9), "wrist": [1, 7]})
    expected = [(1, 1, 1), (2, 2, 1), (3, 3, 1), (4, 4, 1), (7, 7, 7), (8, 8, 7)]
    assert frames(episode, "top", "wrist") == expected
    assert len(frames(episode, "top")) == len(frames(episode)) == 9


def test_a_pause_adds_no_frames_but_ages_a_picture(tmp_path):
    episode = record(tmp_path, [0, 0.25, 5, 5.25], {"top": [0, 3]})
    assert frames(episode) == [(0,), (1,), (2,), (3,)]
    assert frames(episode, "top") == [(0, 0), (1, 0), (3, 3)]
