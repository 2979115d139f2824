"""A ROS 2 robot written on Cyclone DDS's Python binding: a base, a laser, and servers like Nav2's and a
joint trajectory controller's. It is no real ROS 2 node.

Each argument, and each line of input, is `NAME JSON` and sets one of `SETTINGS`.
The line `where` prints its state.
"""

import json
import math
import os
import queue
import socket
import sys
import threading
import time
from types import SimpleNamespace

from cyclonedds.core import Policy, Qos
from cyclonedds.domain import DomainParticipant
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic
from ros_messages import message, message_type

assert [name for _, name in socket.if_nameindex()] == ["lo"], "DDS must reach no real robot"
os.environ["CYCLONEDDS_URI"] = (
    '<General><Interfaces><NetworkInterface name="lo"/></Interfaces>'
    "<AllowMulticast>false</AllowMulticast></General>"
    "<Discovery><ParticipantIndex>auto</ParticipantIndex>"
    '<Peers><Peer address="127.0.0.1"/></Peers></Discovery>'
)
SETTINGS = SimpleNamespace(
    is_stamped=False,
    timeout_s=0.5,
    clock_offset_s=0,
    is_stuck=False,
    is_cut_off=False,
    scan="live",  # or "frozen", "silent", "nan"
    wall_x=7.0,
    server="works",  # or "lies", "rejects", "aborts"
    cancels_to_lose=0,
    reads_cancels=True,
)
EXECUTING, SUCCEEDED, CANCELED, ABORTED = 2, 4, 5, 6
PERIOD_S = 0.02
CLASSIC_CDR = Policy.DataRepresentation(use_cdrv0_representation=True)
RELIABLE = Qos(Policy.Reliability.Reliable(10**8), Policy.History.KeepLast(50), CLASSIC_CDR)
SENSOR = Qos(Policy.Reliability.BestEffort, Policy.History.KeepLast(5), CLASSIC_CDR)
LATCHED = Qos(Policy.Reliability.Reliable(10**8), Policy.Durability.TransientLocal, CLASSIC_CDR)
PARTICIPANT = DomainParticipant(0)


def endpoint(kind, topic, name, qos=RELIABLE):
    return kind(PARTICIPANT, Topic(PARTICIPANT, topic, message_type(name)), qos)


def received(reader):
    return [sample for sample in reader.take(50) if sample.sample_info.valid_data]


def now():
    return time.time() + SETTINGS.clock_offset_s


def header(frame):
    seconds, fraction = divmod(now(), 1)
    stamp = message("builtin_interfaces/msg/Time", sec=int(seconds), nanosec=int(fraction * 1e9))
    return message("std_msgs/msg/Header", stamp=stamp, frame_id=frame)


def seconds(stamp):
    return stamp.sec + stamp.nanosec / 1e9


class ActionServer:
    def __init__(self, name, kind):
        self.acceptance, cancel = f"{kind}_SendGoal_Response", "action_msgs/srv/CancelGoal"
        self.goals = endpoint(DataReader, f"rq/{name}/_action/send_goalRequest", f"{kind}_SendGoal_Request")
        self.acceptances = endpoint(DataWriter, f"rr/{name}/_action/send_goalReply", self.acceptance)
        self.cancels = endpoint(DataReader, f"rq/{name}/_action/cancel_goalRequest", f"{cancel}_Request")
        self.cancel_replies = endpoint(
            DataWriter, f"rr/{name}/_action/cancel_goalReply", f"{cancel}_Response"
        )
        self.statuses = endpoint(
            DataWriter, f"rt/{name}/_action/status", "action_msgs/msg/GoalStatusArray", LATCHED
        )
        self.goal, self.status, self.began = None, None, 0

    def report(self, status):
        info = message("action_msgs/msg/GoalInfo", goal_id=self.goal.goal_id)
        listed = message("action_msgs/msg/GoalStatus", goal_info=info, status=status)
        self.statuses.write(message("action_msgs/msg/GoalStatusArray", status_list=[listed]))
        self.status = status

    def serve(self):
        """Returns the goal that is to be worked on."""
        for goal in received(self.goals):
            is_accepted = SETTINGS.server != "rejects"
            self.acceptances.write(
                message(self.acceptance, client=goal.client, sequence=goal.sequence, accepted=is_accepted)
            )
            if is_accepted:
                self.goal, self.began = goal, time.monotonic()
                self.report({"lies": SUCCEEDED, "aborts": ABORTED}.get(SETTINGS.server, EXECUTING))
        for cancel in received(self.cancels) if SETTINGS.reads_cancels else []:
            self.cancel_replies.write(
                message("action_msgs/srv/CancelGoal_Response", client=cancel.client, sequence=cancel.sequence)
            )
            if self.status == EXECUTING and SETTINGS.cancels_to_lose:
                SETTINGS.cancels_to_lose -= 1
            elif self.status == EXECUTING and not any(cancel.goal_info.goal_id.uuid):
                self.report(CANCELED)
        return self.goal if self.status == EXECUTING else None


class Robot:
    def __init__(self):
        twist = "geometry_msgs/msg/TwistStamped" if SETTINGS.is_stamped else "geometry_msgs/msg/Twist"
        self.commands = endpoint(DataReader, "rt/cmd_vel", twist)
        self.speed_limits = endpoint(DataReader, "rt/speed_limit", "nav2_msgs/msg/SpeedLimit")
        self.odometry = endpoint(DataWriter, "rt/odom", "nav_msgs/msg/Odometry")
        self.scans = endpoint(DataWriter, "rt/scan", "sensor_msgs/msg/LaserScan", SENSOR)
        self.joint_states = endpoint(DataWriter, "rt/joint_states", "sensor_msgs/msg/JointState", SENSOR)
        self.nav2 = ActionServer("navigate_to_pose", "nav2_msgs/action/NavigateToPose")
        self.controller = ActionServer(
            "head/follow_joint_trajectory", "control_msgs/action/FollowJointTrajectory"
        )
        self.x = self.y = self.yaw = self.forward = self.turn = self.speed_limit = self.commanded = 0.0
        self.heard = self.zeros = self.ticks = 0
        self.joints, self.scan = {"tilt": 0.0, "pan": 0.0}, None

    def obey(self):
        for command in received(self.commands):
            if SETTINGS.is_cut_off or (
                SETTINGS.is_stamped and abs(now() - seconds(command.header.stamp)) > 0.5
            ):
                continue
            twist = command.twist if SETTINGS.is_stamped else command
            self.forward, self.turn, self.commanded = twist.linear.x, twist.angular.z, time.monotonic()
            self.heard, self.zeros = self.heard + 1, 0 if self.forward or self.turn else self.zeros + 1
        if SETTINGS.timeout_s and time.monotonic() - self.commanded > SETTINGS.timeout_s:
            self.forward = self.turn = 0.0
        for limit in received(self.speed_limits):
            self.speed_limit = limit.speed_limit

    def navigate(self):
        """Like Nav2, it overrules other commands, and is content 0.2 m from its goal."""
        if goal := self.nav2.serve():
            assert goal.pose.header.frame_id == "odom"
            dx, dy = goal.pose.pose.position.x - self.x, goal.pose.pose.position.y - self.y
            error = math.remainder(math.atan2(dy, dx) - self.yaw, math.tau)
            self.forward, self.turn = (
                (self.speed_limit or 0.5) * (abs(error) < 0.3),
                max(-1, min(1, 2 * error)),
            )
            self.commanded = time.monotonic()
            if math.hypot(dx, dy) < 0.2:
                self.nav2.report(SUCCEEDED)

    def follow_trajectory(self, passed_s):
        if goal := self.controller.serve():
            at_s = time.monotonic() - self.controller.began
            ahead = [point for point in goal.trajectory.points if seconds(point.time_from_start) > at_s]
            point = (ahead or goal.trajectory.points[-1:])[0]
            share = min(1, passed_s / max(seconds(point.time_from_start) - at_s, 1e-9))
            for name, position in zip(goal.trajectory.joint_names, point.positions, strict=True):
                self.joints[name] += (position - self.joints[name]) * share
            if not ahead:
                self.controller.report(SUCCEEDED)

    def measure_scan(self):
        def beam(degrees):
            toward = math.cos(self.yaw + math.radians(degrees))
            distance = (SETTINGS.wall_x - self.x) / toward if toward > 0 else math.inf
            return (
                math.nan
                if SETTINGS.scan == "nan" and abs(degrees) < 10
                else distance
                if distance < 5
                else math.inf
            )

        ranges = [beam(degrees) for degrees in range(-180, 180, 2)]
        angles = {"angle_min": -math.pi, "angle_increment": math.radians(2)}
        return message(
            "sensor_msgs/msg/LaserScan",
            header=header("laser"),
            range_min=0.05,
            range_max=5,
            ranges=ranges,
            **angles,
        )

    def step(self, passed_s):
        self.obey()
        self.navigate()
        self.follow_trajectory(passed_s)
        forward, turn = (0.0, 0.0) if SETTINGS.is_stuck else (self.forward, self.turn)
        self.x += forward * math.cos(self.yaw) * passed_s
        self.y += forward * math.sin(self.yaw) * passed_s
        self.yaw, self.ticks = self.yaw + turn * passed_s, self.ticks + 1
        if SETTINGS.is_cut_off:
            return
        odometry = message("nav_msgs/msg/Odometry", header=header("odom"), child_frame_id="base_link")
        pose, twist = odometry.pose.pose, odometry.twist.twist
        pose.position.x, pose.position.y, twist.linear.x, twist.angular.z = self.x, self.y, forward, turn
        pose.orientation.z, pose.orientation.w = math.sin(self.yaw / 2), math.cos(self.yaw / 2)
        self.odometry.write(odometry)
        states = {"name": list(self.joints), "position": list(self.joints.values())}
        self.joint_states.write(message("sensor_msgs/msg/JointState", header=header(""), **states))
        if self.ticks % 4 == 1 and SETTINGS.scan != "silent":
            self.scan = self.scan if SETTINGS.scan == "frozen" else self.measure_scan()
            self.scans.write(self.scan)

    def state(self):
        own = {
            name: getattr(self, name)
            for name in "x y yaw forward turn heard zeros ticks joints speed_limit".split()
        }
        commanders = self.commands.get_subscription_matched_status().current_count
        return own | {
            "commanders": commanders,
            "nav2": self.nav2.status,
            "controller": self.controller.status,
        }


def change(line):
    name, value = line.split(maxsplit=1)
    assert hasattr(SETTINGS, name), name
    setattr(SETTINGS, name, json.loads(value))
    return "ok"


def main():
    for argument in sys.argv[1:]:
        change(argument)
    robot, lines, last = Robot(), queue.SimpleQueue(), time.monotonic()
    reader = threading.Thread(target=lambda: [lines.put(line.strip()) for line in sys.stdin], daemon=True)
    reader.start()
    while reader.is_alive():
        time.sleep(max(0, last + PERIOD_S - time.monotonic()))
        earlier, last = last, time.monotonic()
        robot.step(last - earlier)
        while not lines.empty():
            line = lines.get()
            print(json.dumps(robot.state()) if line == "where" else change(line), flush=True)


main()
