//! A scenario file as it is written. docs/scenarios.md describes it.

use phy_workspaces::chemistry::{Label, Rgb};
use phy_workspaces::profile::Clearance;
use serde::Deserialize;

use super::{Kind, Perception};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct File {
    #[serde(rename = "format")]
    _format: u32,
    pub name: String,
    pub instruction: String,
    #[serde(default)]
    pub seed: u64,
    pub speed: Option<f64>,
    #[serde(default)]
    pub perception: Perception,
    pub scatter_m: Option<f64>,
    pub room: Option<Room>,
    #[serde(default)]
    pub robots: Vec<Robot>,
    #[serde(default)]
    pub objects: Vec<Object>,
    #[serde(default)]
    pub goals: Vec<Goal>,
    #[serde(default)]
    pub faults: Vec<Fault>,
    #[serde(default)]
    pub files: Vec<Included>,
}

/// A file that a scenario names, and carries with it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Included {
    pub path: String,
    /// The description that names it, if the scenario itself does not.
    pub of: Option<String>,
    pub text: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Room {
    pub size: [f64; 2],
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Robot {
    pub id: String,
    pub model: String,
    pub pose: [f64; 3],
    #[serde(default)]
    pub limits: Limits,
    pub mount_m: Option<f64>,
    pub tip: Option<String>,
    pub tip_axis: Option<[f64; 3]>,
    pub gripper: Option<GripperChoice>,
    pub base: Option<BaseChoice>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum GripperChoice {
    Own,
    BuiltIn,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum BaseChoice {
    Fixed,
    Wheels,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Limits {
    pub workspace: Option<Space>,
    #[serde(default)]
    pub keep_out: Vec<Space>,
    pub base_speed_m_s: Option<f64>,
    pub base_acceleration_m_s2: Option<f64>,
    pub tool_speed_m_s: Option<f64>,
    pub force_n: Option<f64>,
    pub payload_kg: Option<f64>,
    pub clearance_m: Option<Clearance>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Space {
    pub name: Option<String>,
    pub min: [f64; 3],
    pub max: [f64; 3],
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Object {
    pub id: String,
    pub kind: Kind,
    pub shape: Option<String>,
    pub pose: Option<[f64; 3]>,
    pub size: Option<[f64; 3]>,
    #[serde(alias = "in")]
    pub on: Option<String>,
    pub at: Option<[f64; 2]>,
    pub slot: Option<u32>,
    pub slots: Option<u32>,
    pub contents: Option<Label>,
    pub volume_ml: Option<f64>,
    #[serde(default)]
    pub indicator: bool,
    pub mass_kg: Option<f64>,
    pub color: Option<Rgb>,
    pub label: Option<String>,
    pub yaw: Option<f64>,
    pub rpy: Option<[f64; 3]>,
    pub class: Option<String>,
    pub door: Option<DoorStyle>,
    #[serde(default)]
    pub damaged: bool,
    #[serde(default)]
    pub reference: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum DoorStyle {
    Sliding,
    Hinged,
}

#[derive(Deserialize)]
pub(super) struct Goal {
    pub id: String,
    pub kind: String,
    /// The signature of its kind says which there may be.
    #[serde(flatten)]
    pub keys: serde_json::Map<String, serde_json::Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Fault {
    pub kind: FaultKind,
    pub object: Option<String>,
    pub contents: Option<Label>,
    pub volume_ml: Option<f64>,
    pub offset: Option<f64>,
    pub fraction: Option<f64>,
    pub friction: Option<f64>,
    pub nth: Option<u32>,
    pub at: Option<[f64; 2]>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum FaultKind {
    Residue,
    ProbeDrift,
    ShortDose,
    Slippery,
    WeakGrip,
    Moved,
    Missing,
    Knocked,
    Turned,
    BlockedPath,
    SpoiledStock,
    MissedDetection,
    Dropout,
    LostReply,
    Glare,
    Damaged,
    DimLight,
    #[serde(alias = "colored_light")]
    ColouredLight,
    BumpedCamera,
    FrozenFrame,
    Occluder,
    LookAlike,
    Disturbed,
}
