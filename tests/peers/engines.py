"""Builds the scene of `physics_trace.rs` in MuJoCo and PyBullet, and plays its motor targets and grips.

Each has the same bodies, shapes, masses, joints and step, its own default solver, and sleeping switched on.
Only the call of the step is timed.
"""

from __future__ import annotations

import json
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import mujoco  # type: ignore[import-untyped]
import pybullet  # type: ignore[import-not-found]

# x, y, z, and a quaternion with w last.
Place = list[float]
# A hand, what it holds, and where that is in the hand.
Grip = tuple[int, int, Place]
FRICTION = 0.8
NOWHERE: Place = [0, 0, 0, 0, 0, 0, 1]


@dataclass(frozen=True)
class Shape:
    """One half size makes a sphere, two a cylinder along z, and three a box."""

    half: list[float]
    place: Place

    def kind(self) -> str:
        return ["sphere", "cylinder", "box"][len(self.half) - 1]

    def urdf_sizes(self) -> str:
        if self.kind() == "box":
            return f'size="{spaced([2 * half for half in self.half])}"'
        return " ".join([f'radius="{self.half[0]}"', *(f'length="{2 * half}"' for half in self.half[1:])])


@dataclass(frozen=True)
class Body:
    number: int
    is_fixed: bool
    place: Place
    kg: float
    center: Place
    inertia: list[float]
    shapes: list[Shape]


@dataclass(frozen=True)
class Motor:
    body: int
    parent: int
    origin: Place
    axis: list[float]
    slides: bool
    start: float
    stiffness: float
    damping: float
    max_force: float


@dataclass(frozen=True)
class Step:
    targets: list[tuple[int, tuple[float, float]]]
    grips: list[Grip] | None


@dataclass(frozen=True)
class Trace:
    step_s: float
    bodies: list[Body]
    motors: list[Motor]
    steps: list[Step]
    stepping_s: float
    ends: list[list[float]]

    @staticmethod
    def parse(text: str) -> Trace:
        raw = json.loads(text)
        raw["bodies"] = [
            Body(**body | {"shapes": [Shape(**s) for s in body["shapes"]]}) for body in raw["bodies"]
        ]
        raw["motors"] = [Motor(**motor) for motor in raw["motors"]]
        return Trace(**raw | {"steps": [Step(**step) for step in raw["steps"]]})

    def roots(self) -> list[Body]:
        driven = {motor.body for motor in self.motors}
        return [body for body in self.bodies if body.number not in driven]

    def children(self, parent: Body) -> list[tuple[Body, list[tuple[int, Motor]]]]:
        """Each with its numbered motors."""
        found = defaultdict(list)
        for number, motor in enumerate(self.motors):
            if motor.parent == parent.number:
                found[motor.body].append((number, motor))
        return [(self.bodies[body], motors) for body, motors in found.items()]


class Engine(Protocol):
    def drive(self, motor: int, position: float, velocity: float) -> None: ...
    def grip(self, grips: list[Grip]) -> None: ...
    def step(self) -> None: ...
    def position(self, body: int) -> Sequence[float]: ...


def replay(trace: Trace, engine: Engine) -> tuple[float, list[float]]:
    """The mean seconds of a step, and how far each body that can move ends from where ours did."""
    for number, motor in enumerate(trace.motors):
        engine.drive(number, motor.start, 0)
    spent_s = 0.0
    for step in trace.steps:
        if step.grips is not None:
            engine.grip(step.grips)
        for number, target in step.targets:
            engine.drive(number, *target)
        began = time.perf_counter()
        engine.step()
        spent_s += time.perf_counter() - began
    loose = [body.number for body in trace.bodies if not body.is_fixed]
    return spent_s / len(trace.steps), [math.dist(engine.position(body), trace.ends[body]) for body in loose]


def spaced(numbers: Sequence[float]) -> str:
    return " ".join(map(str, numbers))


class Mujoco:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        pairs = sorted({(hand, held) for step in trace.steps for hand, held, _ in step.grips or []})
        self.welds = {pair: number for number, pair in enumerate(pairs)}
        bodies = "".join(self.body_xml(body, body.place, [], body.number + 1) for body in trace.roots())
        actuators = "".join(
            f'<position joint="j{n}" kp="{m.stiffness}" kv="{m.damping}" '
            f'forcerange="-{m.max_force} {m.max_force}"/>'
            for n, m in enumerate(trace.motors)
        )
        welds = "".join(f'<weld body1="b{hand}" body2="b{held}" active="false"/>' for hand, held in pairs)
        self.model = mujoco.MjModel.from_xml_string(
            '<mujoco><compiler balanceinertia="true"/>'
            f'<option timestep="{trace.step_s}" integrator="implicitfast"><flag sleep="enable"/></option>'
            f"<worldbody>{bodies}</worldbody><actuator>{actuators}</actuator>"
            f"<equality>{welds}</equality></mujoco>"
        )
        self.data = mujoco.MjData(self.model)
        self.joints = [self.data.joint(f"j{number}") for number in range(len(trace.motors))]
        for joint, motor in zip(self.joints, trace.motors, strict=True):
            joint.qpos = motor.start

    @staticmethod
    def at(place: Place) -> str:
        return f'pos="{spaced(place[:3])}" quat="{spaced([place[6], *place[3:6]])}"'

    def body_xml(self, body: Body, place: Place, motors: list[tuple[int, Motor]], root: int) -> str:
        inner = "".join(
            f'<joint name="j{n}" type="{"slide" if m.slides else "hinge"}" axis="{spaced(m.axis)}"/>'
            for n, m in motors
        )
        if not body.is_fixed:
            inner += "" if motors else "<freejoint/>"
            inner += (
                f'<inertial {self.at(body.center)} mass="{body.kg}" diaginertia="{spaced(body.inertia)}"/>'
            )
        # The links of one robot do not collide with each other: they have one bit, and meet all the others.
        robots = sorted(
            {motor.parent + 1 for motor in self.trace.motors if self.trace.bodies[motor.parent].is_fixed}
        )
        bit = 2 << robots.index(root) if motors else 1
        for shape in body.shapes:
            inner += (
                f'<geom type="{shape.kind()}" size="{spaced(shape.half)}" '
                f'{self.at(shape.place)} friction="{FRICTION}" '
                f'contype="{bit}" conaffinity="{0xFFFF ^ bit | 1}"/>'
            )
        for child, own in self.trace.children(body):
            inner += self.body_xml(child, own[0][1].origin, own, root)
        sleep = ' sleep="allowed"' if motors and self.trace.bodies[motors[0][1].parent].is_fixed else ""
        lifted = f'gravcomp="{int(bool(motors))}"'
        return f'<body name="b{body.number}" {self.at(place)} {lifted}{sleep}>{inner}</body>'

    def wake(self, body: int) -> None:
        """A sleeping tree wakes when a velocity of its is anything but +0."""
        tree = self.model.body_treeid[self.model.body(f"b{body}").id]
        if self.data.tree_asleep[tree] >= 0:
            self.data.qvel[self.model.tree_dofadr[tree]] = -0.0

    def drive(self, motor: int, position: float, velocity: float) -> None:
        told = self.trace.motors[motor]
        self.data.ctrl[motor] = position + velocity * told.damping / told.stiffness
        self.wake(told.body)

    def grip(self, grips: list[Grip]) -> None:
        self.data.eq_active[:] = 0
        for hand, held, place in grips:
            weld = self.welds[hand, held]
            self.model.eq_data[weld, :10] = [0, 0, 0, *place[:3], place[6], *place[3:6]]
            self.data.eq_active[weld] = 1
            self.wake(held)

    def step(self) -> None:
        mujoco.mj_step(self.model, self.data)

    def position(self, body: int) -> Sequence[float]:
        return list(self.data.body(f"b{body}").xpos)


class Bullet:
    def __init__(self, trace: Trace, folder: Path) -> None:
        self.trace = trace
        # Its id in PyBullet and its link there, for each body; and the same for each motor.
        self.links: dict[int, tuple[int, int]] = {}
        self.joints: dict[int, tuple[int, int]] = {}
        self.held: dict[tuple[int, int], int] = {}
        pybullet.connect(pybullet.DIRECT)
        pybullet.setGravity(0, 0, -9.81)
        pybullet.setTimeStep(trace.step_s)
        flags = (
            pybullet.URDF_ENABLE_SLEEPING
            | pybullet.URDF_USE_INERTIA_FROM_FILE
            | pybullet.URDF_USE_IMPLICIT_CYLINDER
        )
        for root in trace.roots():
            file = folder / f"{root.number}.urdf"
            file.write_text(f'<robot name="r">{self.link_xml(root)}</robot>')
            own = pybullet.loadURDF(
                str(file), root.place[:3], root.place[3:], useFixedBase=root.is_fixed, flags=flags
            )
            self.links[root.number] = own, -1
            for link in range(pybullet.getNumJoints(own)):
                info = pybullet.getJointInfo(own, link)
                motor = int(info[1][1:])
                self.joints[motor] = self.links[trace.motors[motor].body] = own, link
                pybullet.resetJointState(own, link, trace.motors[motor].start)
        for own, link in self.links.values():
            pybullet.changeDynamics(own, link, lateralFriction=math.sqrt(FRICTION))

    @staticmethod
    def at(place: Place) -> str:
        return (
            f'<origin xyz="{spaced(place[:3])}" rpy="{spaced(pybullet.getEulerFromQuaternion(place[3:]))}"/>'
        )

    def bare_link_xml(
        self, name: str, center: Place, kg: float, inertia: list[float], shapes: str = ""
    ) -> str:
        moments = 'ixx="{}" iyy="{}" izz="{}" ixy="0" ixz="0" iyz="0"'.format(*inertia)
        inertial = f'<inertial>{self.at(center)}<mass value="{kg}"/><inertia {moments}/></inertial>'
        return f'<link name="{name}">{inertial}{shapes}</link>'

    def link_xml(self, body: Body) -> str:
        shapes = ""
        for shape in body.shapes:
            form = f"{shape.kind()} {shape.urdf_sizes()}"
            shapes += f"<collision>{self.at(shape.place)}<geometry><{form}/></geometry></collision>"
        xml = self.bare_link_xml(
            f"b{body.number}", body.center, 0 if body.is_fixed else body.kg, body.inertia, shapes
        )
        for child, motors in self.trace.children(body):
            # A joint has one axis here, so a base's three need two light links between them.
            parent, origin = f"b{body.number}", motors[0][1].origin
            for number, motor in motors:
                is_last = number == motors[-1][0]
                name = f"b{child.number}" if is_last else f"between{number}"
                xml += (
                    self.link_xml(child) if is_last else self.bare_link_xml(name, NOWHERE, 0.01, [1e-4] * 3)
                )
                xml += (
                    f'<joint name="j{number}" type="{"prismatic" if motor.slides else "continuous"}">'
                    f'<parent link="{parent}"/><child link="{name}"/>{self.at(origin)}'
                    f'<axis xyz="{spaced(motor.axis)}"/>'
                    '<limit lower="1" upper="-1" effort="0" velocity="100"/></joint>'
                )
                parent, origin = name, NOWHERE
        return xml

    @staticmethod
    def wake(own: int) -> None:
        pybullet.changeDynamics(own, -1, activationState=pybullet.ACTIVATION_STATE_WAKE_UP)

    def drive(self, motor: int, position: float, velocity: float) -> None:
        force = self.trace.motors[motor].max_force
        pybullet.setJointMotorControl2(
            *self.joints[motor], pybullet.POSITION_CONTROL, position, velocity, force
        )
        self.wake(self.joints[motor][0])

    def grip(self, grips: list[Grip]) -> None:
        for pair in set(self.held) - {(hand, held) for hand, held, _ in grips}:
            pybullet.removeConstraint(self.held.pop(pair))
        for hand, held, place in grips:
            if (hand, held) not in self.held:
                # A constraint's frames count from the centres of mass.
                hand_center, held_center = (self.trace.bodies[body].center for body in (hand, held))
                in_hand = pybullet.multiplyTransforms(place[:3], place[3:], held_center[:3], held_center[3:])
                at, turned = pybullet.multiplyTransforms(
                    *pybullet.invertTransform(hand_center[:3], hand_center[3:]), *in_hand
                )
                self.held[hand, held] = pybullet.createConstraint(
                    *self.links[hand],
                    *self.links[held],
                    pybullet.JOINT_FIXED,
                    [0, 0, 0],
                    at,
                    [0, 0, 0],
                    turned,
                )
                self.wake(self.links[held][0])

    def step(self) -> None:
        pybullet.stepSimulation()

    def position(self, body: int) -> Sequence[float]:
        (own, link), center = self.links[body], self.trace.bodies[body].center
        at, turned = (
            pybullet.getLinkState(own, link)[:2] if link >= 0 else pybullet.getBasePositionAndOrientation(own)
        )
        return list(
            pybullet.multiplyTransforms(at, turned, *pybullet.invertTransform(center[:3], center[3:]))[0]
        )
