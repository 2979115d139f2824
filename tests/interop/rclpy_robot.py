"""A robot on real rclpy, with ROS 2's default middleware and settings. The node, its action servers and its
parameter service are ROS 2's own. What they do is ours: a base, a lidar, and stand-ins for Nav2 and a
trajectory controller.

Each argument, and each line of input, is `NAME JSON` and sets one of `SETTINGS`, or `vx_max`.
The line `where` prints its state.
"""

import contextlib
import json
import math
import queue
import random
import socket
import sys
import threading
import time
from types import SimpleNamespace

import rclpy
from control_msgs.action import FollowJointTrajectory
from geometry_msgs.msg import TwistStamped
from nav2_msgs.action import NavigateToPose
from nav2_msgs.msg import SpeedLimit
from nav_msgs.msg import Odometry
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.task import Future
from sensor_msgs.msg import JointState, LaserScan
from trajectory_msgs.msg import JointTrajectory

assert [name for _, name in socket.if_nameindex()] == ["lo"], "DDS must reach no real robot"
# The scan may be "frozen" or "covered".
SETTINGS = SimpleNamespace(no_return=0.0, scan="live", wall_x=9.0, jammed=False)
PERIOD_S = 0.04
CORRIDOR_M, RANGE_M = 1.0, 3.5
# MPPI runs at 20 Hz and forgets its limit as it starts, which is once the planner has found a way.
PLANNING_S = 0.55


class Server:
    """`work` takes a request and its age on each step, and says whether it is done."""

    def __init__(self, node, kind, name, work):
        self.kind, self.work, self.goal, self.endings = kind, work, None, []
        options = {
            "cancel_callback": lambda _: CancelResponse.ACCEPT,
            "callback_group": ReentrantCallbackGroup(),
        }
        self.server = ActionServer(node, kind, name, self.execute, **options)

    async def execute(self, goal):
        self.goal, self.began, self.ending = goal, time.monotonic(), Future()
        ending = await self.ending
        getattr(goal, ending)()
        self.endings.append(ending)
        return self.kind.Result()

    def step(self):
        if goal := self.goal:
            if goal.is_cancel_requested or self.work(goal.request, time.monotonic() - self.began):
                self.goal = None
                self.ending.set_result("canceled" if goal.is_cancel_requested else "succeed")


class Robot(Node):
    def __init__(self):
        super().__init__("controller_server")
        self.declare_parameter("controller_plugins", ["FollowPath"])
        self.declare_parameter("FollowPath.vx_max", 0.5)
        self.create_subscription(TwistStamped, "cmd_vel", self.obey, 10)
        self.create_subscription(SpeedLimit, "speed_limit", self.limit, 10)
        self.create_subscription(JointTrajectory, "head/joint_trajectory", self.replace_point, 1)
        self.point, self.points = None, []
        self.odometry = self.create_publisher(Odometry, "odom", 10)
        self.scans = self.create_publisher(LaserScan, "scan", qos_profile_sensor_data)
        self.joint_states = self.create_publisher(JointState, "joint_states", 10)
        self.nav2 = Server(self, NavigateToPose, "navigate_to_pose", self.navigate)
        self.controller = Server(self, FollowJointTrajectory, "head/follow_joint_trajectory", self.follow)
        self.x = self.y = self.yaw = self.forward = self.turn = self.pan = self.passed_s = 0.0
        self.ticks, self.last, self.ranges, self.noise = 0, time.monotonic(), [], random.Random(1)
        self.share, self.planned, self.speeds, self.goal_stamps = 1.0, None, [], []
        self.writers = {"ros_discovery_info": set(), "rt/cmd_vel": set()}

    def replace_point(self, trajectory):
        """As joint_trajectory_controller does on its topic: from where the joint is, and then it holds."""
        [point] = trajectory.points
        assert trajectory.joint_names == ["pan"] and not any(point.velocities)
        assert (trajectory.header.stamp.sec, trajectory.header.stamp.nanosec) == (0, 0)
        self.glide()
        seconds = point.time_from_start.sec + point.time_from_start.nanosec / 1e9
        self.point = (self.pan, point.positions[0], time.monotonic(), seconds)
        self.points.append([point.positions[0], seconds])

    def glide(self):
        if self.point and not SETTINGS.jammed:
            start, goal, began, seconds = self.point
            share = min(1, (time.monotonic() - began) / seconds)
            self.pan, self.point = start + (goal - start) * share, self.point if share < 1 else None

    def obey(self, command):
        self.forward, self.turn = command.twist.linear.x, command.twist.angular.z

    def own_m_s(self):
        return self.get_parameter("FollowPath.vx_max").value

    def limit(self, limit):
        """Like MPPI, it takes a limit above its own top speed."""
        self.share = limit.speed_limit / (100 if limit.percentage else self.own_m_s()) or 1.0

    def navigate(self, request, age_s):
        if age_s < PLANNING_S:
            return False
        if self.planned is not request:
            self.planned, self.share, self.speeds = request, 1.0, []
            self.goal_stamps.append([request.pose.header.stamp.sec, request.pose.header.stamp.nanosec])
            return False
        left = request.pose.pose.position.x - self.x
        self.forward = min(self.own_m_s() * self.share, self.forward + 0.05)
        self.speeds.append(self.own_m_s() * self.share)
        return left < 0.1

    def follow(self, request, age_s):
        def due_in(point):
            return point.time_from_start.sec + point.time_from_start.nanosec / 1e9 - age_s

        points = request.trajectory.points
        assert request.trajectory.joint_names == ["pan"] and list(points[-1].velocities) == [0]
        point = next((point for point in points if due_in(point) > 0), points[-1])
        left_s = due_in(point)
        self.pan += (point.positions[0] - self.pan) * min(1, self.passed_s / max(left_s, 1e-9))
        return left_s <= 0

    def beam(self, degrees):
        """In a corridor along x, which is open behind."""
        ahead, aside = (turn(self.yaw + math.radians(degrees)) for turn in (math.cos, math.sin))
        walls = [
            (SETTINGS.wall_x - self.x, ahead),
            (CORRIDOR_M - self.y, aside),
            (CORRIDOR_M + self.y, -aside),
        ]
        metres = min((gap / share for gap, share in walls if share > 0), default=math.inf)
        is_echo = metres < RANGE_M and SETTINGS.scan != "covered"
        return metres + self.noise.uniform(0, 0.005) if is_echo else SETTINGS.no_return

    def step(self):
        self.passed_s, self.last = time.monotonic() - self.last, time.monotonic()
        self.nav2.step()
        self.controller.step()
        self.glide()
        self.x += self.forward * self.passed_s * math.cos(self.yaw)
        self.y += self.forward * self.passed_s * math.sin(self.yaw)
        self.yaw += self.turn * self.passed_s
        odometry = Odometry(child_frame_id="base_link")
        odometry.header.stamp, odometry.header.frame_id = self.get_clock().now().to_msg(), "odom"
        at, heading = odometry.pose.pose.position, odometry.pose.pose.orientation
        at.x, at.y, heading.z, heading.w = self.x, self.y, math.sin(self.yaw / 2), math.cos(self.yaw / 2)
        odometry.twist.twist.linear.x, odometry.twist.twist.angular.z = self.forward, self.turn
        self.odometry.publish(odometry)
        self.joint_states.publish(JointState(header=odometry.header, name=["pan"], position=[self.pan]))
        if self.ticks % 3 == 0:
            if SETTINGS.scan != "frozen":
                self.ranges = [self.beam(degrees) for degrees in range(360)]
            reach = {"angle_increment": math.radians(1), "range_min": 0.12, "range_max": RANGE_M}
            self.scans.publish(LaserScan(header=odometry.header, ranges=self.ranges, **reach))
            for topic, seen in self.writers.items():
                found = self.get_publishers_info_by_topic(topic, no_mangle=True)
                seen.update(
                    bytes(one.endpoint_gid).hex() for one in found if one.node_name != self.get_name()
                )
        self.ticks += 1

    def answer(self, line):
        if line != "where":
            name, value = line.split(maxsplit=1)
            if name == "vx_max":
                self.set_parameters([rclpy.Parameter("FollowPath.vx_max", value=float(value))])
            else:
                vars(SETTINGS)[name] = type(vars(SETTINGS)[name])(json.loads(value))
            return "ok"
        state = {
            name: getattr(self, name) for name in "x forward pan points ticks speeds goal_stamps".split()
        }
        state |= {"nav2": self.nav2.endings, "controller": self.controller.endings}
        state |= {topic: len(seen) for topic, seen in self.writers.items()}
        return json.dumps(state | {"middleware": rclpy.get_rmw_implementation_identifier()})


def main():
    rclpy.init(args=[])
    robot, lines = Robot(), queue.SimpleQueue()
    for argument in sys.argv[1:]:
        robot.answer(argument)

    def tick():
        robot.step()
        while not lines.empty():
            print(robot.answer(lines.get()), flush=True)

    threading.Thread(target=lambda: [lines.put(line.strip()) for line in sys.stdin], daemon=True).start()
    robot.create_timer(PERIOD_S, tick)
    with contextlib.suppress(ExternalShutdownException):
        rclpy.spin(robot)


main()
