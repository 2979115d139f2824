"""A policy server on the real openpi-client's packer. It turns the joints to the prompt's angles.

It prints what it has unpacked, and runs in an environment of its own, since that package pins NumPy 1.
"""

import hashlib
import json
import sys

import numpy as np
from openpi_client import msgpack_numpy
from websockets.sync.server import serve


def policy(link):
    link.send(msgpack_numpy.packb({"name": "turn"}))
    for message in link:
        seen = msgpack_numpy.unpackb(message)
        arrays = {key: value for key, value in seen.items() if isinstance(value, np.ndarray)}
        facts = {
            key: [str(a.dtype), a.shape, hashlib.sha256(a.tobytes()).hexdigest()] for key, a in arrays.items()
        }
        print(json.dumps(facts), flush=True)
        if seen["prompt"] == "echo":
            actions, is_done = arrays["observation/state"][4:].reshape(1, 4) / np.float32(128), True
        else:
            left = np.array(json.loads(seen["prompt"])) - arrays["observation/state"]
            # In float64, as served policies often answer.
            actions, is_done = np.tile(np.clip(left / 10, -0.04, 0.04), (10, 1)), np.abs(left).max() < 0.005
        meta = {"done": np.bool_(is_done), "policy_seq": np.int64(1)}
        link.send(msgpack_numpy.packb({"actions": actions, "policy_meta": meta}))


with serve(policy, "127.0.0.1", int(sys.argv[1]), max_size=None) as server:
    print("listening", flush=True)
    server.serve_forever()
