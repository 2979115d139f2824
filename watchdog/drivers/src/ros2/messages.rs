//! The ROS 2 messages that we send and read. CDR has no field names, so only the order and the types count.

use serde::{Deserialize, Serialize};

/// Also a duration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Time {
    sec: i32,
    nanosec: u32,
}

impl Time {
    pub fn of(seconds: f64) -> Self {
        Self { sec: seconds.floor() as i32, nanosec: (seconds.rem_euclid(1.0) * 1e9) as u32 }
    }

    pub fn seconds(self) -> f64 {
        f64::from(self.sec) + f64::from(self.nanosec) / 1e9
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Header {
    pub stamp: Time,
    pub frame_id: String,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Twist {
    pub linear: [f64; 3],
    pub angular: [f64; 3],
}

#[derive(Serialize)]
pub(super) struct TwistStamped {
    pub header: Header,
    pub twist: Twist,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Pose {
    pub position: [f64; 3],
    /// x, y, z, w.
    pub orientation: [f64; 4],
}

impl From<phy_workspaces::geometry::Pose> for Pose {
    fn from(pose: phy_workspaces::geometry::Pose) -> Self {
        let (sin, cos) = (pose.yaw / 2.0).sin_cos();
        Self { position: [pose.x, pose.y, 0.0], orientation: [0.0, 0.0, sin, cos] }
    }
}

impl From<Pose> for phy_workspaces::geometry::Pose {
    fn from(Pose { position, orientation: [x, y, z, w] }: Pose) -> Self {
        Self::new(position[0], position[1], (2.0 * (w * z + x * y)).atan2(w * w + x * x - y * y - z * z))
    }
}

#[derive(Deserialize)]
pub(super) struct Odometry {
    pub header: Header,
    pub child_frame_id: String,
    pub pose: Pose,
    _pose_covariance: [[f64; 6]; 6],
    pub twist: Twist,
    _twist_covariance: [[f64; 6]; 6],
}

#[derive(Default, Deserialize)]
pub(super) struct LaserScan {
    pub header: Header,
    pub angle_min: f32,
    _angle_max: f32,
    pub angle_increment: f32,
    _time_increment: f32,
    _scan_time: f32,
    pub range_min: f32,
    pub range_max: f32,
    pub ranges: Vec<f32>,
    _intensities: Vec<f32>,
}

impl LaserScan {
    pub fn angle(&self, beam: usize) -> f64 {
        f64::from(self.angle_min) + beam as f64 * f64::from(self.angle_increment)
    }
}

/// The fields of the types that it does not have are zero or empty.
#[derive(Deserialize)]
pub(super) struct ParameterValue {
    _type: u8,
    _bool: bool,
    _integer: i64,
    pub double: f64,
    _string: String,
    _bytes: Vec<u8>,
    _bools: Vec<bool>,
    _integers: Vec<i64>,
    _doubles: Vec<f64>,
    pub strings: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct Acceptance {
    pub is_accepted: bool,
    _stamp: Time,
}

#[derive(Deserialize)]
pub(super) struct JointState {
    pub header: Header,
    pub name: Vec<String>,
    pub position: Vec<f64>,
    _velocity: Vec<f64>,
    _effort: Vec<f64>,
}

/// Of Nav2.
#[derive(Serialize)]
pub(super) struct SpeedLimit {
    pub header: Header,
    pub percentage: bool,
    /// Zero lifts the limit.
    pub speed_limit: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct NavigateToPose {
    pub header: Header,
    pub pose: Pose,
    pub behavior_tree: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct TrajectoryPoint {
    pub positions: Vec<f64>,
    pub velocities: Vec<f64>,
    pub accelerations: Vec<f64>,
    pub effort: Vec<f64>,
    pub time_from_start: Time,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Trajectory {
    /// A stamp of zero means now.
    pub header: Header,
    pub joint_names: Vec<String>,
    pub points: Vec<TrajectoryPoint>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct FollowJointTrajectory {
    pub trajectory: Trajectory,
    /// Always empty, and an empty sequence is the same on the wire whatever it would hold.
    pub multi_dof_trajectory: Trajectory,
    /// Likewise: the four lists of tolerances, for which the controller's own hold.
    pub tolerances: [Vec<u8>; 4],
    pub goal_time_tolerance: Time,
    /// Only recent versions of control_msgs have it. To the others it is padding.
    pub priority: u8,
}
