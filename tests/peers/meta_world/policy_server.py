"""The policies on openpi's wire. The prompt names the task. Usage: policy_server.py FOLDER PORT"""

import sys
from pathlib import Path

import msgpack
import numpy as np
from mlp import Mlp
from websockets.sync.server import serve

POLICIES = {path.stem: Mlp.load(path) for path in Path(sys.argv[1]).glob("*.npz")}


def answer(link):
    link.send(msgpack.packb({}))
    for message in link:
        seen = msgpack.unpackb(message)
        state = seen["observation/state"]
        rows = POLICIES[seen["prompt"]].act(np.frombuffer(state[b"data"], state[b"dtype"]))
        packed = {
            b"__ndarray__": True,
            b"data": rows.tobytes(),
            b"dtype": rows.dtype.str,
            b"shape": rows.shape,
        }
        link.send(msgpack.packb({"actions": packed}))


with serve(answer, "127.0.0.1", int(sys.argv[2]), compression=None) as server:
    print("listening", flush=True)
    server.serve_forever()
