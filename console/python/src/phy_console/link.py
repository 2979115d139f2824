"""One robot of a workspace, over the control socket of the watchdog that serves it.

Every action passes the watchdog's gate. Closing the link, or the end of this process, stops the robot.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import math
import os
import socket
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Any

import numpy as np
from numpy.typing import NDArray

Observation = dict[str, NDArray[Any]]


class LinkError(RuntimeError):
    """The watchdog cannot be reached, or has ended the stream. `code` is a session's error code."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Component:
    name: str
    min: float
    max: float


@dataclass(frozen=True)
class Space:
    """What the numbers of a row mean."""

    representation: str
    control_hz: float
    components: tuple[Component, ...]


@dataclass(frozen=True)
class Robot:
    id: str
    driver: str
    is_simulated: bool
    spaces: tuple[Space, ...]

    def space(self, representation: str) -> Space:
        """The widest of that name, which is for all arms."""
        named = [space for space in self.spaces if space.representation == representation]
        if not named:
            known = ", ".join(sorted({space.representation for space in self.spaces})) or "none"
            raise ValueError(f"{self.id} takes no `{representation}`; it takes {known}")
        return named[-1]


@dataclass(frozen=True)
class Refusal:
    """Why rows moved nothing. `limit` is the check that they failed; `age` is their observation's."""

    limit: str
    message: str


def sockets(workspace: Path) -> list[str]:
    """Those that the robots' leases name. A copied workspace carries the leases of its original."""
    root = workspace.resolve()
    folders = [root, *root.glob("*/"), *root.glob("targets/*/"), *root.glob("shared/targets/*/")]
    found = []
    for lease in (folder / ".watchdog.lock" for folder in folders):
        try:
            with lease.open() as file:
                if _is_held(file.fileno()) and (path := json.load(file).get("socket")):
                    found.append(path)
        except (OSError, ValueError):
            continue
    return sorted(set(found))


def _is_held(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False


class Link:
    """With no `robot`, it is the first that takes streams. It serves nobody else while this is open."""

    def __init__(self, workspace: str | os.PathLike[str], robot: str | None = None) -> None:
        self.is_overridden = False
        """Whether an operator had taken over at the last `act`."""
        failure = LinkError(
            "TARGET_CONNECTION", f"no watchdog serves {workspace}; start phy-console on that workspace first"
        )
        for path in sockets(Path(workspace).expanduser()):
            self._socket = socket.socket(socket.AF_UNIX)
            self._reader = self._socket.makefile("rb")
            try:
                self._socket.connect(path)
                reply = self._call(request="stream", robot=robot)
            except (OSError, LinkError) as error:
                self.close()
                failure = error if isinstance(error, LinkError) else failure
                continue
            spaces = (
                Space(it["representation"], it["control_hz"], tuple(Component(**c) for c in it["components"]))
                for it in reply["spaces"]
            )
            self.robot = Robot(reply["id"], reply["driver"], reply["is_simulated"], tuple(spaces))
            return
        raise failure

    def observe(self, pictures: bool = True) -> Observation:
        observation = {}
        headings = self._call(request="observe", pictures=pictures)["arrays"]
        with self._awaiting_reply():
            for heading in headings:
                array = np.empty(heading["shape"], heading["dtype"])
                if array.nbytes and self._reader.readinto(array.data.cast("B")) != array.nbytes:
                    raise _lost()
                observation[heading["key"]] = array
        return observation

    def begin(
        self,
        representation: str,
        control_hz: float | None = None,
        live: bool = False,
        task: str = "",
        record: bool = True,
    ) -> None:
        """Starts a stream, once an operator has approved it if that is needed. It ends the one before.

        In a `live` stream, rows take the place of those before and are answered at once. Otherwise they are
        answered when they have run, and simulated time waits for the next.
        """
        stream = {
            "representation": representation,
            "width": len(self.robot.space(representation).components),
            "control_hz": control_hz,
            "is_live": live,
            "is_unrecorded": not record,
        }
        self._call(request="begin", stream=stream, task=task)

    def act(self, rows: Iterable[Iterable[float]]) -> Refusal | None:
        """After a refusal the robot holds still, and the stream goes on."""
        numbers = [[float(it) if math.isfinite(it) else None for it in row] for row in rows]
        reply = self._exchange({"request": "act", "rows": numbers})
        if reply["reply"] == "fault" and (reply["limit"] or reply["code"] == "STALE_CHUNK"):
            return Refusal(reply["limit"] or "age", reply["message"])
        self.is_overridden = _checked(reply)["is_overridden"]
        return None

    def finish(self) -> None:
        """Ends the stream, and waits until the robot stands still."""
        self._call(request="finish")

    def close(self) -> None:
        self._reader.close()
        self._socket.close()

    def __enter__(self) -> Link:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def _call(self, **request: object) -> dict[str, Any]:
        return _checked(self._exchange(request))

    def _exchange(self, request: dict[str, object]) -> dict[str, Any]:
        message = json.dumps(request).encode() + b"\n"
        with self._awaiting_reply():
            self._socket.sendall(message)
            line = self._reader.readline()
        if not line.endswith(b"\n"):
            raise _lost()
        reply: dict[str, Any] = json.loads(line)
        return reply

    @contextlib.contextmanager
    def _awaiting_reply(self) -> Iterator[None]:
        """A reply that is left unread, as by Ctrl-C, would pass for the next. So that closes the link."""
        if self._reader.closed:
            raise LinkError("TARGET_CONNECTION", "the link is closed")
        try:
            yield
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise _lost() from error
            raise


def _checked(reply: dict[str, Any]) -> dict[str, Any]:
    if reply["reply"] == "fault":
        raise LinkError(reply["code"], reply["message"])
    if reply["reply"] == "refused":
        raise LinkError("TARGET_PROTOCOL", reply["reason"])
    return reply


def _lost() -> LinkError:
    return LinkError("TARGET_CONNECTION", "the watchdog has ended")
