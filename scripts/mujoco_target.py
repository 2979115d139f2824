"""A MuJoCo arm as a server of the target RPC. An action is the change of each joint, in radians.

Usage: pip install mujoco msgpack websockets; PHY_ARM_TOKEN=... python mujoco_target.py PORT
"""

import hmac
import os
import sys
import time
from typing import Any

import msgpack  # type: ignore[import-untyped]
import mujoco  # type: ignore[import-untyped]
import numpy as np
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

CONTROL_HZ = 20
MODEL = """<mujoco><option integrator="implicitfast"/><worldbody>
  <body><joint name="shoulder" axis="0 0 1" damping="20"/>
    <geom type="capsule" fromto="0 0 0 .3 0 0" size=".02"/>
    <body pos=".3 0 0"><joint name="elbow" axis="0 0 1" damping="20"/>
      <geom type="capsule" fromto="0 0 0 .3 0 0" size=".02"/><site name="tip" pos=".3 0 0"/>
  </body></body></worldbody>
  <actuator><position joint="shoulder" kp="2000"/><position joint="elbow" kp="2000"/></actuator></mujoco>"""
REPLY_TYPES = {"target.observe": "target.observation"}
model = mujoco.MjModel.from_xml_string(MODEL)
data = mujoco.MjData(model)
mujoco.mj_forward(model, data)


def observation() -> dict[str, Any]:
    arrays = {"state": data.qpos, "speed": data.qvel, "tip": data.site("tip").xpos}
    return {
        key: {
            "__ndarray__": True,
            "data": array.astype("<f4").tobytes(),
            "dtype": "<f4",
            "shape": array.shape,
        }
        for key, array in arrays.items()
    }


def step() -> None:
    mujoco.mj_step(model, data, round(1 / CONTROL_HZ / model.opt.timestep))


def hold() -> None:
    data.ctrl[:] = data.qpos
    while np.abs(data.qvel).max() > 1e-3:
        step()


def run_chunk(packed: dict[str, Any], link: ServerConnection, waiting: list[Any]) -> dict[str, Any]:
    """Runs in real time and listens meanwhile, so that a cancel takes effect at once."""
    rows = np.frombuffer(packed["data"], packed["dtype"]).reshape(packed["shape"])
    if rows.shape[1:] != (2,) or not (np.abs(rows) <= 0.05).all():
        raise ValueError("each row is two numbers from -0.05 to 0.05")
    for row in rows:
        data.ctrl += row
        step()
        try:
            waiting.append(link.recv(timeout=1 / CONTROL_HZ))
            return {"accepted": False, "safety_status": "stopped"}
        except TimeoutError:
            pass
    return {"accepted": True, "success": False, "done": False, "obs": observation()}


def answer(request: dict[str, Any], link: ServerConnection, waiting: list[Any]) -> dict[str, Any]:
    match request["type"]:
        case "target.describe":
            return {"runtime": "mujoco", "action_contract": {"shape": ["T", 2], "dtype": "float32"}}
        case "target.configure_session" | "target.start_session" | "target.close":
            return {}
        case "target.reset" | "target.observe":
            return observation()
        case "target.action_chunk":
            return run_chunk(request["payload"]["actions"], link, waiting)
        case "target.execution_status":
            return {"success": False, "done": False}
        case "target.cancel":
            hold()
            return {"cancelled": True}
    raise ValueError(f"unknown request {request['type']}")


def session(link: ServerConnection) -> None:
    waiting: list[Any] = []
    try:
        for message in link:
            waiting.append(message)
            while waiting:
                request = msgpack.unpackb(waiting.pop(0))
                kind = REPLY_TYPES.get(request["type"], request["type"])
                try:
                    payload = answer(request, link, waiting)
                except (KeyError, ValueError) as error:
                    kind, payload = "runtime.error", {"error_code": "BAD_REQUEST", "message": str(error)}
                link.send(
                    msgpack.packb(
                        {**request, "type": kind, "timestamp_ns": time.time_ns(), "payload": payload}
                    )
                )
    finally:
        hold()


def require_token(link: ServerConnection, request: Request) -> Response | None:
    wanted, given = f"Bearer {TOKEN}", request.headers.get("Authorization", "")
    return None if hmac.compare_digest(wanted.encode(), given.encode()) else link.respond(401, "")


TOKEN = os.environ["PHY_ARM_TOKEN"]
with serve(session, "127.0.0.1", int(sys.argv[1]), process_request=require_token, compression=None) as server:
    print("listening", flush=True)
    server.serve_forever()
