"""A policy behind vla-eval's server. It moves the hand to its prompt's point, and tells what it hears."""

import hashlib
import json
import sys
import time

import anyio
import numpy as np
from vla_eval.model_servers.predict import PredictModelServer
from vla_eval.model_servers.serve import serve_async

ROWS = 4


def tell(event, **facts):
    print(json.dumps({"event": event, **facts}), flush=True)


class Reach(PredictModelServer):
    is_warm = False

    async def on_episode_start(self, config, ctx):
        tell("start", name=config["task"]["name"])
        if config["task"]["name"] == "fail to start":
            raise ValueError("no such suite")
        await super().on_episode_start(config, ctx)

    async def on_episode_end(self, result, ctx):
        tell("end", **result)
        await super().on_episode_end(result, ctx)

    def predict(self, obs, ctx):
        images = [
            [name, hashlib.sha256(image.tobytes()).hexdigest()] for name, image in obs["images"].items()
        ]
        tell("predict", step=ctx.step, images=images, keys=sorted(obs))
        if obs["task_description"] == "fail":
            raise ValueError("out of memory")
        if obs["task_description"] == "warm up":
            if not self.is_warm:
                self.is_warm = True
                time.sleep(2.5)
                return {"actions": np.tile([0.01, 0, 0, -1], (ROWS, 1))}
            return {"actions": np.tile([0, 0, 0, -1], (ROWS, 1))}
        left = np.array(json.loads(obs["task_description"])) - obs["state"]
        return {"actions": np.tile([*np.clip(left / ROWS / 2, -0.008, 0.008), -1], (ROWS, 1))}


async def main():
    async with anyio.create_task_group() as tasks:
        await tasks.start(serve_async, Reach(chunk_size=ROWS), "127.0.0.1", int(sys.argv[1]))
        print("listening", flush=True)


anyio.run(main)
