"""Reads what a workspace has recorded."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import program


@dataclass(frozen=True)
class Step:
    seconds: float
    """On the robot's clock."""
    observation: dict[str, list[float]]
    pictures: dict[str, bytes]
    """Each a JPEG or a PNG. A camera that was late has none."""
    action: list[float]
    """Where the joints were told to go, laid out like `joint_state`."""
    is_intervention: bool


@dataclass(frozen=True)
class Recording:
    """One action of one robot."""

    folder: Path
    robot: str
    control_hz: float
    joints: tuple[str, ...]

    def steps(self) -> Iterator[Step]:
        with (
            (self.folder / "steps.jsonl").open("rb") as lines,
            (self.folder / "pictures.bin").open("rb") as file,
        ):
            # A kill may have cut the last line short.
            for step in (json.loads(line) for line in lines if line.endswith(b"\n")):
                pictures = {
                    key: os.pread(file.fileno(), length, offset)
                    for key, (offset, length) in step["pictures"].items()
                }
                yield Step(
                    step["seconds"], step["observation"], pictures, step["action"], step["is_intervention"]
                )


@dataclass(frozen=True)
class Episode:
    """A task or a session. `verdict` is `success`, `failure` or `unverified`."""

    id: str
    instruction: str
    verdict: str
    recordings: tuple[Recording, ...]


def episodes(workspace: str | os.PathLike[str]) -> list[Episode]:
    command = [str(program.find()), "episodes", "--workspace", os.fspath(workspace), "--json"]
    listed = subprocess.run(command, capture_output=True, text=True, check=False)
    if listed.returncode != 0:
        raise RuntimeError(listed.stderr.strip())
    return [
        Episode(
            episode["id"],
            episode["instruction"],
            episode["verdict"],
            tuple(
                Recording(Path(it["folder"]), it["robot"], it["control_hz"], tuple(it["joints"]))
                for it in episode["recordings"]
            ),
        )
        for episode in json.loads(listed.stdout)
    ]
