"""A simulator in a process and a temporary workspace of its own."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import socket
import subprocess
import tempfile
import weakref
from pathlib import Path
from typing import Any

from phy_console import program

_BAD_INPUT = 2
_ENDING_TIMEOUT_S = 10


class Simulator:
    """It ends, and removes its workspace, when it is closed or when this process ends in any way."""

    def __init__(self, scenario: str, seed: int) -> None:
        with tempfile.TemporaryFile("w+") as errors:
            process = subprocess.Popen(
                [program.find(), "simulate", "--seed", str(seed), "--", scenario],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                # A kill of this process's group must leave it time to clean up.
                start_new_session=True,
            )
            leftovers: list[Path] = []
            self._end = weakref.finalize(self, _end, process, os.getpid(), leftovers)
            line = process.stdout.readline() if process.stdout else b""
            if not line:
                kind = ValueError if process.wait() == _BAD_INPUT else RuntimeError
                self._end()
                errors.seek(0)
                raise kind(errors.read().strip() or "the simulator ended as it started")
        ready = json.loads(line)
        self.workspace = Path(ready["workspace"])
        self.instruction: str = ready["instruction"]
        leftovers += [self.workspace, Path(ready["socket"])]
        with socket.socket(socket.AF_UNIX) as control:
            control.connect(ready["socket"])
            self._control = control.makefile("rwb")

    def goals(self) -> dict[str, bool]:
        """Whether each goal of the scenario is truly met."""
        return {goal["id"]: goal["is_met"] for goal in self._ask("truth")["goals"]}

    def stop_source(self) -> str | None:
        """What has latched the stop, if anything has."""
        stop = self._ask("status")["stop"]
        return stop["source"] if stop else None

    def close(self) -> None:
        with contextlib.suppress(ConnectionError):
            self._control.close()
        self._end()

    def _ask(self, request: str) -> Any:
        self._control.write(json.dumps({"request": request}).encode() + b"\n")
        self._control.flush()
        line = self._control.readline()
        if not line:
            raise ConnectionError("the simulator has ended")
        return json.loads(line)


def _end(process: subprocess.Popen[bytes], owner: int, leftovers: list[Path]) -> None:
    # A forked worker has a copy of this object, but the simulator is not its own.
    if os.getpid() != owner:
        return
    with process:
        process.terminate()
        try:
            process.wait(_ENDING_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            process.kill()
    # These are gone, unless it was killed.
    for path in leftovers:
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)
