"""The messages of `phyagentos.runtime_rpc.v2`."""

import time
from typing import Any

import msgpack
import numpy as np
from numpy.typing import NDArray

from .observations import Frame

Message = dict[str, Any]
ERROR = "runtime.error"
ECHOED = ("seq", "session_id", "target_id", "skillruntime_id", "episode_id", "trace_id")


def read_request(data: bytes | str) -> Message:
    try:
        request = msgpack.unpackb(data)
    except (ValueError, TypeError) as error:
        raise ValueError("the message is not msgpack") from error
    if not isinstance(request, dict) or not isinstance(request.get("type"), str):
        raise ValueError("a request is a map with a `type`")
    if not isinstance(request.setdefault("payload", {}), dict):
        raise ValueError("`payload` must be a map")
    return request


def write_reply(request: Message, kind: str, payload: Message) -> bytes:
    envelope = {"version": "phyagentos.runtime_rpc.v2", **{key: request.get(key) for key in ECHOED}}
    return bytes(
        msgpack.packb({**envelope, "type": kind, "timestamp_ns": time.time_ns(), "payload": payload})
    )


def read_rows(actions: Any) -> NDArray[np.float32]:
    """From a packed array or from lists."""
    try:
        if isinstance(actions, dict):
            actions = np.frombuffer(actions["data"], actions["dtype"]).reshape(actions["shape"])
        with np.errstate(over="ignore"):
            return np.asarray(actions).astype(np.float32, casting="same_kind")
    except (KeyError, TypeError, ValueError, SyntaxError) as error:
        raise ValueError("`actions` is no array of numbers") from error


def read_seed(entry: Message) -> int | None:
    """A reset carries its session's entry."""
    benchmark = entry.get("benchmark")
    seed = benchmark.get("seed") if isinstance(benchmark, dict) else None
    if seed is None or (type(seed) is int and seed >= 0):
        return seed
    raise ValueError("`benchmark.seed` must be a whole number, 0 or more")


def write_frame(frame: Frame) -> Message:
    return {
        key: {"__ndarray__": True, "data": array.tobytes(), "dtype": array.dtype.str, "shape": array.shape}
        for key, array in frame.items()
    }
