"""ROS 2's messages as Cyclone DDS types, made from their definitions.

The common ones come from the `rosbags` package.
Those of actions are restated here from Nav2 and control_msgs.
"""

from functools import cache

from cyclonedds.idl import make_idl_struct, types
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

STORE = get_typestore(Stores.ROS2_JAZZY)
# Cyclone's ROS layer puts this in front of each request and reply.
CALL = "uint64 client\nint64 sequence\n"
GOAL = CALL + "unique_identifier_msgs/UUID goal_id\n"
ACCEPTANCE = CALL + "bool accepted\nbuiltin_interfaces/Time stamp"
DEFINITIONS = {
    "action_msgs/srv/CancelGoal_Request": CALL + "action_msgs/GoalInfo goal_info",
    "action_msgs/srv/CancelGoal_Response": CALL + "int8 return_code\naction_msgs/GoalInfo[] goals_canceling",
    "nav2_msgs/msg/SpeedLimit": "std_msgs/Header header\nbool percentage\nfloat64 speed_limit",
    "nav2_msgs/action/NavigateToPose_SendGoal_Request": GOAL
    + "geometry_msgs/PoseStamped pose\nstring behavior_tree",
    "nav2_msgs/action/NavigateToPose_SendGoal_Response": ACCEPTANCE,
    "control_msgs/msg/JointTolerance": "string name\nfloat64 position\n"
    "float64 velocity\nfloat64 acceleration",
    "control_msgs/msg/JointComponentTolerance": "string joint_name\nuint16 component\nfloat64 position\n"
    "float64 velocity\nfloat64 acceleration",
    "control_msgs/action/FollowJointTrajectory_SendGoal_Request": GOAL
    + """trajectory_msgs/JointTrajectory trajectory
trajectory_msgs/MultiDOFJointTrajectory multi_dof_trajectory
control_msgs/JointTolerance[] path_tolerance
control_msgs/JointComponentTolerance[] component_path_tolerance
control_msgs/JointTolerance[] goal_tolerance
control_msgs/JointComponentTolerance[] component_goal_tolerance
builtin_interfaces/Duration goal_time_tolerance""",
    "control_msgs/action/FollowJointTrajectory_SendGoal_Response": ACCEPTANCE,
}


def fields(name):
    if name in DEFINITIONS:
        ((_, own),) = get_types_from_msg(DEFINITIONS[name], "any/msg/Any").values()
        return own
    return STORE.fielddefs[name][1]


def idl_type(description):
    kind, detail = description
    if kind == Nodetype.BASE:
        return {"string": str, "bool": bool}.get(detail[0]) or getattr(types, detail[0])
    if kind == Nodetype.NAME:
        return message_type(detail)
    return (
        types.array[idl_type(detail[0]), detail[1]]
        if kind == Nodetype.ARRAY
        else types.sequence[idl_type(detail[0])]
    )


@cache
def message_type(name):
    package, space, short = name.split("/")
    members = {field: idl_type(description) for field, description in fields(name)}
    return make_idl_struct(short, f"{package}::{space}::dds_::{short}_", members)


def blank(description):
    kind, detail = description
    if kind == Nodetype.BASE:
        return "" if detail[0] == "string" else 0
    if kind == Nodetype.NAME:
        return message(detail)
    return [blank(detail[0])] * detail[1] if kind == Nodetype.ARRAY else []


def message(name, /, **values):
    return message_type(name)(**{field: blank(description) for field, description in fields(name)} | values)
