"""Makes the environment, tells a workspace of it, and serves it until it is ended."""

import argparse
import asyncio
import contextlib
import os
import signal
import sys
from typing import Any

try:
    import gymnasium

    from .server import Target
except ImportError as missing:
    sys.exit(f"error: {missing}; install this package with its extra `serve`")

from . import files, options
from .body import USUAL_FLAGS, Body, Reading
from .observations import shapes

MIN_TOKEN_LENGTH = 16


def read_token() -> str:
    token = os.environ.get(files.TOKEN_VARIABLE, "").strip()
    if len(token) < MIN_TOKEN_LENGTH:
        raise ValueError(
            f"it needs a token of {MIN_TOKEN_LENGTH} characters or more, and phy-console needs the same: "
            f"export {files.TOKEN_VARIABLE}=$(openssl rand -hex 16)"
        )
    return token


def components(body: Body, written: str | None) -> list[tuple[str, float, float]]:
    width = len(body.low)
    names = [name.strip() for name in written.split(",")] if written else [f"a{at}" for at in range(width)]
    if len(names) != width or len(set(names) - {""}) != width:
        raise ValueError(f"--actions needs {width} different names")
    return list(zip(names, body.low.tolist(), body.high.tolist(), strict=True))


async def host(env: "gymnasium.Env[Any, Any]", given: argparse.Namespace, token: str) -> None:
    flags = [given.success] if given.success else USUAL_FLAGS
    body = Body(env, Reading(given.slice, given.render, flags, given.success_on_termination))
    frame, actions = body.observe(), components(body, given.actions)
    inputs = [key for key in frame if all(key != part.name for part in given.slice)]
    if not inputs:
        raise ValueError("its observation has no numbers")
    if not body.follows_seed():
        print("warning: two resets with one seed differ, so its episodes will not repeat", file=sys.stderr)
    control_hz = float(given.hz or env.metadata.get("render_fps") or 30)
    (ip, port), target = given.listen, Target(body, 1 / control_hz if given.real_time else 0)
    async with await target.listen(ip.strip("[]"), port, token) as server:
        endpoint = f"targetws://{ip}:{next(iter(server.sockets)).getsockname()[1]}"
        offer = files.Offer(given.id, endpoint, given.representation, control_hz, actions, inputs)
        for text in files.write(offer, given.workspace) if given.workspace else files.show(offer):
            print(text)
        print(f"it observes {shapes(frame)}\nlistening on {endpoint}", flush=True)
        is_ended = asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, is_ended.set)
        await is_ended.wait()


def main() -> int:
    given = options.parser().parse_args()
    keywords = {**({"render_mode": "rgb_array"} if given.render else {}), **dict(given.kwarg)}
    try:
        token = read_token()
        with gymnasium.make(given.env_id, **keywords) as env, contextlib.suppress(KeyboardInterrupt):
            asyncio.run(host(env, given, token))
    except (ValueError, TypeError, ImportError, OSError, gymnasium.error.Error) as error:
        print(f"error: cannot serve {given.env_id}: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
