"""Writes the verified episodes of workspaces as a LeRobot dataset, with LeRobot's own writer."""

from __future__ import annotations

import argparse
import dataclasses
import io
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .features import Features
from .recording import Episode, Recording, Step, episodes

# A longer time between two steps is a pause, which a policy should not learn.
_PAUSE_S = 0.5
_STAND_IN_S = 1.0
_FLAG = {"dtype": "bool", "shape": (1,), "names": None}


def paced(recording: Recording, fps: int) -> Iterator[Step]:
    """A step for each frame. A sender may be faster or slower than it said; mere jitter changes nothing."""
    owed, before = 0.0, None
    for step in recording.steps():
        gap_s = _PAUSE_S if before is None else step.seconds - before
        owed, before = owed + (gap_s * fps if gap_s < _PAUSE_S else 1), step.seconds
        frames = max(int(owed), int(owed > 0.01))
        owed -= frames
        yield from [step] * frames


def frames(
    episode: Episode, features: Features, cameras: Sequence[str], fps: int
) -> Iterator[dict[str, Any]]:
    """A late camera's last picture stands in for a while. Steps that have none so new are left out."""
    pictures: dict[str, Any] = {}
    taken_s: dict[str, float] = {}
    for step in (step for recording in episode.recordings for step in paced(recording, fps)):
        pictures |= {key: _decoded(step.pictures[key]) for key in cameras if key in step.pictures}
        taken_s |= dict.fromkeys(step.pictures, step.seconds)
        if all(key in pictures and step.seconds - taken_s[key] < _STAND_IN_S for key in cameras):
            yield {
                "observation.state": np.array([*features.state(step.observation).values()], np.float32),
                **{f"observation.images.{key}": picture for key, picture in pictures.items()},
                "action": np.array([*features.action(step.action).values()], np.float32),
                "intervention": np.array([step.is_intervention]),
                "is_verified": np.array([episode.verdict == "success"]),
                "task": episode.instruction,
            }


def write(chosen: Sequence[Episode], out: Path, objects: Sequence[str], has_pictures: bool) -> Any:
    """Returns the `LeRobotDataset`. After an error, nothing is left at `out`."""
    from lerobot.datasets import LeRobotDataset
    from lerobot.utils.feature_utils import hw_to_dataset_features

    first = chosen[0].recordings[0]
    features, fps = Features(first.joints, tuple(objects)), round(first.control_hz)
    cameras = _cameras(chosen[0]) if has_pictures else {}
    columns = {
        **hw_to_dataset_features(dict.fromkeys(features.action_names, float), "action"),
        **hw_to_dataset_features({**dict.fromkeys(features.state_names, float), **cameras}, "observation"),
        "intervention": _FLAG,
        "is_verified": _FLAG,
    }
    dataset = LeRobotDataset.create(
        f"local/{out.name}", fps, columns, root=out, robot_type=features.robot_type, use_videos=bool(cameras)
    )
    try:
        for episode in chosen:
            try:
                _add(dataset, episode, features, list(cameras))
            except ValueError as error:
                raise ValueError(f"{episode.recordings[0].folder}: {error}") from error
        dataset.finalize()
    except BaseException:
        dataset.finalize()
        shutil.rmtree(out)
        raise
    return dataset


def _add(dataset: Any, episode: Episode, features: Features, cameras: list[str]) -> None:
    if any(recording.joints != features.joints for recording in episode.recordings):
        raise ValueError(f"its joints are not those of the first episode, {', '.join(features.joints)}")
    for frame in frames(episode, features, cameras, dataset.fps):
        dataset.add_frame(frame)
    if not dataset.has_pending_frames():
        raise ValueError(f"it lacks a camera of the first episode ({', '.join(cameras)}); try --no-pictures")
    dataset.save_episode()


def _cameras(episode: Episode) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {}
    for step in (step for recording in episode.recordings for step in recording.steps()):
        shapes |= {
            key: _decoded(picture).shape for key, picture in step.pictures.items() if key not in shapes
        }
    return shapes


def _decoded(picture: bytes) -> Any:
    from PIL import Image

    return np.asarray(Image.open(io.BytesIO(picture)).convert("RGB"))


def _moves(recording: Recording) -> bool:
    """A look round may move no joint, and would teach a policy to wait."""
    steps = recording.steps()
    first = next(steps, None)
    return first is not None and any(not np.allclose(it.action, first.action, atol=1e-3) for it in steps)


def _motions(episode: Episode, robot: str | None) -> Episode:
    own = tuple(it for it in episode.recordings if robot in (None, it.robot) and _moves(it))
    if len(robots := sorted({recording.robot for recording in own})) > 1:
        raise ValueError(f"{episode.id} has the robots {', '.join(robots)}; choose one with --robot")
    return dataclasses.replace(episode, recordings=own)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m phy_console.dataset", description=__doc__)
    add = parser.add_argument
    add("workspaces", nargs="+", type=Path, metavar="DIR")
    add("--out", required=True, type=Path, metavar="FOLDER", help="a new folder for the dataset")
    add(
        "--also",
        action="append",
        default=[],
        choices=["failure", "unverified"],
        help="take such episodes too",
    )
    add(
        "--objects",
        nargs="+",
        default=[],
        metavar="REF",
        help="add their places, from the tool, to the state",
    )
    add("--no-pictures", action="store_true", help="leave the cameras out")
    add("--robot", metavar="REF", help="which one, if an episode has several")
    return parser


def _export(options: argparse.Namespace) -> str:
    if options.out.exists():
        raise ValueError(f"{options.out} exists already; name a new folder")
    found = [_motions(it, options.robot) for workspace in options.workspaces for it in episodes(workspace)]
    found = [episode for episode in found if episode.recordings]
    if not found:
        raise ValueError("no motion was recorded there. The planner's motions are kept only with --record")
    wanted = {"success", *options.also}
    others = Counter(episode.verdict for episode in found if episode.verdict not in wanted)
    left_out = "".join(
        f"\nLeft out: {count} that --also {verdict} takes" for verdict, count in others.items()
    )
    if not (chosen := [episode for episode in found if episode.verdict in wanted]):
        raise ValueError(f"no episode is verified{left_out}")
    dataset = write(chosen, options.out, options.objects, not options.no_pictures)
    return f"Wrote {options.out}: {dataset.num_episodes} episodes, {dataset.num_frames} frames{left_out}"


def main() -> None:
    parser = _parser()
    try:
        print(_export(parser.parse_args()))
    except ModuleNotFoundError as error:
        parser.exit(2, f"error: {error}. Install this package with its extra `lerobot`\n")
    except (OSError, RuntimeError, ValueError) as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
