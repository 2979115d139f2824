//! What a console shows of a leader arm.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Leading {
    /// The robots that have its joints.
    pub followers: Vec<String>,
    pub phase: LeadingPhase,
    /// Why it cannot be read now.
    pub trouble: Option<String>,
    /// Which limit holds the follower, and why.
    pub refusal: Option<String>,
    /// The most by which a joint of the follower is meant to differ from the leader's.
    pub offset_deg: u32,
    /// What the next episode is about, or the one that runs.
    pub instruction: Option<String>,
    /// How the last teleoperation or takeover ended.
    pub ending: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LeadingPhase {
    #[default]
    Idle,
    /// The operator has asked, and the follower does not follow yet.
    Starting,
    Teleoperating,
    /// A policy waits meanwhile.
    TakenOver,
    /// The follower stands still while the verifier looks.
    Judging,
}
