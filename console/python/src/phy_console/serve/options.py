"""The command line."""

import argparse
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from .files import TOKEN_VARIABLE
from .observations import Slice

T = TypeVar("T")


def keyword(text: str) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    if not equals or not name.isidentifier():
        raise ValueError("write NAME=VALUE")
    try:
        return name, json.loads({"True": "true", "False": "false", "None": "null"}.get(value, value))
    except (ValueError, RecursionError):
        return name, value


def address(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:([^:]+|\[.+\]):)?([0-9]{1,5})", text)
    if not match or int(match[2]) > 65535:
        raise ValueError("write PORT or IP:PORT")
    return match[1] or "127.0.0.1", int(match[2])


def rate(text: str) -> float:
    hertz = float(text)
    if not 0.01 <= hertz <= 10_000:
        raise ValueError("a rate is from 0.01 to 10,000")
    return hertz


def plain_id(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", text):
        raise ValueError("use up to 64 letters, digits, `_`, `-` and `.`")
    return text


def explained(parse: Callable[[str], T]) -> Callable[[str], T]:
    """argparse shows the message of no other error."""

    def read(text: str) -> T:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(f"{text!r}: {error}") from None

    return read


def parser() -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(
        prog="python -m phy_console.serve",
        description=f"Serves a Gymnasium environment to phy-console. The token is ${TOKEN_VARIABLE}.",
    )
    add = made.add_argument
    add("env_id", metavar="ENV_ID", help="as for gymnasium.make; MODULE:ID imports the module first")
    add("--workspace", type=Path, metavar="DIR", help="write the files that fit here, and do not print them")
    add(
        "--listen",
        type=explained(address),
        default="9010",
        metavar="[IP:]PORT",
        help="default: 127.0.0.1:9010",
    )
    add("--id", type=explained(plain_id), default="env", help="the target's id; default: env")
    add(
        "--kwarg", type=explained(keyword), action="append", default=[], metavar="NAME=VALUE", help="for make"
    )
    add(
        "--slice",
        type=explained(Slice.parse),
        action="append",
        default=[],
        metavar="NAME=[KEY:]START:END",
        help="name a part of `state`, or of another flat array",
    )
    add("--render", action="store_true", help="add what it renders to the observation, as `image`")
    add("--actions", metavar="NAME,…", help="the names of an action's numbers, such as dx,dy,dz,gripper")
    add("--representation", default="env_action", metavar="NAME", help="what its actions are called")
    add("--hz", type=explained(rate), help="its steps a second; default: its render_fps, or 30")
    add("--real-time", action="store_true", help="step no faster than that")
    truth = made.add_mutually_exclusive_group().add_argument
    truth("--success", metavar="KEY", help="the flag in `info`; default: success or is_success")
    truth(
        "--success-on-termination",
        action="store_true",
        help="it has no flag, and terminates only at its goal",
    )
    return made
