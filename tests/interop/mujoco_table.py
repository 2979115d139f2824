"""MuJoCo's pictures of the makers' SO-101 on a table, and what our detector makes of them."""

import io
import json
import os
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

# Mesa's software rasteriser, with no display.
os.environ.setdefault("MUJOCO_GL", "egl")
os.environ.setdefault("EGL_PLATFORM", "surfaceless")

import mujoco
import numpy as np
from PIL import Image, ImageFilter

SIZE = (640, 480)
POSTURES = 20
# As in watchdog/perception/src/plane/wave.rs. The makers' jaw is closed at its lower limit.
JAW_RAD, CLOSED_RAD = (0.35, 1.15), -0.1745
# Each joint is this far from where it is said to be, as the backlash in the makers' model allows.
BACKLASH_RAD = 0.0087
TABLE = [[-0.1, -0.35], [0.45, 0.35]]
THINGS = [
    {"id": "cube", "kind": "object", "size": [0.025, 0.025, 0.025], "rgb": [214, 64, 52]},
    {"id": "bowl", "kind": "container", "size": [0.11, 0.11, 0.03], "rgb": [70, 120, 200]},
]
SCENE = """
<mujoco>
  <include file="{arm}"/>
  <compiler meshdir="{meshes}"/>
  <visual>
    <headlight ambient=".35 .35 .35" diffuse=".15 .15 .15" specular="0 0 0"/>
    <quality shadowsize="1024" offsamples="0"/>
    <map znear=".05"/>
  </visual>
  <statistic extent=".6" center=".2 0 0"/>
  <asset>
    <texture name="wood" type="2d" builtin="flat" rgb1=".72 .57 .4" mark="random" random=".3"
      markrgb=".62 .47 .32" width="48" height="512"/>
    <material name="wood" texture="wood" specular=".1"/>
    <texture name="tiles" type="2d" builtin="checker" rgb1=".2 .3 .4" rgb2=".5 .5 .5" width="64" height="64"/>
    <material name="tiles" texture="tiles" texrepeat="12 12"/>
  </asset>
  <worldbody>
    <light name="sun" directional="true" pos=".2 0 1" diffuse=".6 .6 .6" specular=".1 .1 .1"/>
    <camera name="webcam" pos="{eye}" xyaxes="{axes}" fovy="{fovy}"/>
    <geom type="plane" size="3 3 .1" pos="0 0 -.7" material="tiles"/>
    <geom type="box" size=".275 .35 .01" pos=".175 0 -.01" material="wood"/>
    <body name="cube" mocap="true"><geom type="box" size=".0125 .0125 .0125" rgba=".84 .25 .2 1"/></body>
    <body name="bowl" mocap="true">
      <geom type="box" size=".055 .055 .002" pos="0 0 .002" rgba=".27 .47 .78 1"/>
      <geom type="box" size=".055 .002 .015" pos="0 .053 .015" rgba=".27 .47 .78 1"/>
      <geom type="box" size=".055 .002 .015" pos="0 -.053 .015" rgba=".27 .47 .78 1"/>
      <geom type="box" size=".002 .055 .015" pos=".053 0 .015" rgba=".27 .47 .78 1"/>
      <geom type="box" size=".002 .055 .015" pos="-.053 0 .015" rgba=".27 .47 .78 1"/>
    </body>
  </worldbody>
</mujoco>
"""


class Outcome(NamedTuple):
    """Of one picture. The first three are None if the cube was not found. The times are the processor's."""

    miss_m: float | None
    deviation_m: float | None
    is_seen_in: bool | None
    is_in: bool
    mounting: str
    detect_ms: float
    check_ms: float


class Table:
    """The camera's place and lens are drawn from the seed, and our side is told neither."""

    def __init__(self, arms: Path, folder: Path, seed: int):
        self.dice, self.folder, self.count = np.random.default_rng(seed), folder, 0
        around, up, far = self.dice.uniform([-1.4, 0.7, 0.55], [1.4, 1.2, 0.65])
        back = np.array([np.cos(around) * np.cos(up), np.sin(around) * np.cos(up), np.sin(up)])
        right = np.cross([0, 0, 1], back) + [0, 0, self.dice.uniform(-0.05, 0.05)]
        arm = arms / "so101_nexus/assets/SO101"
        scene = SCENE.format(
            arm=arm / "so101_new_calib.xml",
            meshes=arm / "assets",
            eye=" ".join(map(str, [0.2, 0, 0.03] + far * back)),
            axes=" ".join(map(str, [*right, *np.cross(back, right)])),
            fovy=self.dice.uniform(42, 52),
        )
        self.model = mujoco.MjModel.from_xml_string(scene)
        self.data = mujoco.MjData(self.model)
        self.renderer = mujoco.Renderer(self.model, SIZE[1], SIZE[0])

    def change_light(self) -> None:
        self.model.light("sun").dir = [*self.dice.uniform(-0.7, 0.7, 2), -1]
        self.gains = self.dice.uniform([0.88, 1, 0.88], [1.12, 1, 1.12]) * self.dice.uniform(0.65, 1.15)

    def posture(self, least: list[float], most: list[float]) -> list[float]:
        """With the fingertip in a box. It leaves the arm there, but for its backlash."""
        while True:
            joints = self.dice.uniform([-1, -1.7, -1.2, 0.2, -2], [1, 1, 1.6, 1.6, 2])
            self.data.qpos[:5] = joints + self.dice.uniform(-BACKLASH_RAD, BACKLASH_RAD, 5)
            mujoco.mj_kinematics(self.model, self.data)
            tip = self.data.site("gripperframe").xpos
            if np.all(tip > least) and np.all(tip < most):
                return joints.tolist()

    def put(self, name: str, place: Any, yaw: float) -> None:
        body = self.model.body(name).mocapid[0]
        self.data.mocap_pos[body], self.data.mocap_quat[body] = (
            place,
            [np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)],
        )

    def lay_out(self, is_in: bool) -> Any:
        """Puts the bowl and the cube anywhere in reach, and returns the cube's middle."""

        def anywhere() -> Any:
            reach, bearing = self.dice.uniform([0.16, -0.8], [0.3, 0.8])
            return np.array([reach * np.cos(bearing), reach * np.sin(bearing), 0])

        bowl, yaw = anywhere(), self.dice.uniform(0, np.pi)
        turn = np.array([[np.cos(yaw), -np.sin(yaw), 0], [np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]])
        cube = bowl + turn @ [*self.dice.uniform(-0.033, 0.033, 2), 0.004]
        while not is_in and np.abs(turn.T @ (cube - bowl)).max() < 0.073:
            cube = anywhere()
        cube[2] += 0.0125
        self.put("bowl", bowl, yaw)
        self.put("cube", cube, self.dice.uniform(0, np.pi))
        return cube

    def picture(self, joints: list[float], jaw_rad: float) -> dict[str, Any]:
        """With a webcam's colour cast, blur, noise and JPEG."""
        self.data.qpos[5] = CLOSED_RAD + jaw_rad
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_comPos(self.model, self.data)
        mujoco.mj_camlight(self.model, self.data)
        self.renderer.update_scene(self.data, "webcam")
        blurred = Image.fromarray(self.renderer.render()).filter(ImageFilter.GaussianBlur(0.7))
        levels = np.asarray(blurred) * self.gains + 3 * self.dice.standard_normal(
            (*SIZE[::-1], 3), np.float32
        )
        jpeg, file = io.BytesIO(), self.folder / f"{self.count}.rgb"
        Image.fromarray(levels.clip(0, 255).astype(np.uint8)).save(jpeg, "JPEG", quality=80)
        file.write_bytes(Image.open(jpeg).tobytes())
        self.count += 1
        return {"file": str(file), "joints": joints}


def draw(arms: Path, folder: Path, seed: int, count: int) -> None:
    """Writes job.json for the example, and truth.json. Every third cube is in the bowl."""
    table, waves, pictures, truths = Table(arms, folder, seed), [], [], []
    table.change_light()
    table.lay_out(False)
    for _ in range(POSTURES):
        joints = table.posture([0.12, -0.2, 0.04], [0.32, 0.2, 0.15])
        waves.append([table.picture(joints, angle) for angle in JAW_RAD])
    for index in range(count):
        table.change_light()
        truths.append({"at": table.lay_out(index % 3 == 2).tolist(), "is_in": index % 3 == 2})
        # Drawn back, as for a look. It may still hide the cube, and that counts as a miss.
        pictures.append(table.picture(table.posture([0.08, -0.1, 0.08], [0.16, 0.1, 0.2]), 0))
    table.renderer.close()
    job = {"size": SIZE, "table": TABLE, "things": THINGS, "waves": waves, "pictures": pictures}
    (folder / "job.json").write_text(json.dumps(job))
    (folder / "truth.json").write_text(json.dumps(truths))


def read(example: Path, folder: Path) -> tuple[dict[str, Any], list[Outcome]]:
    """The calibration, and each picture's outcome."""
    result = json.loads(
        subprocess.run([example, folder / "job.json"], check=True, stdout=subprocess.PIPE).stdout
    )
    outcomes = []
    for look, truth in zip(result["looks"], json.loads((folder / "truth.json").read_text()), strict=True):
        rest = truth["is_in"], look["mounting"], look["detect_ms"], look["check_ms"]
        cube = next((it for it in look["things"] if it["node"]["id"] == "cube"), None)
        if cube is None:
            outcomes.append(Outcome(None, None, None, *rest))
        else:
            miss = np.linalg.norm(np.subtract([cube["node"]["center"][axis] for axis in "xyz"], truth["at"]))
            outcomes.append(Outcome(float(miss), cube["deviation_m"], cube.get("support") == "bowl", *rest))
    return result["calibration"], outcomes
