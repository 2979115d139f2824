//! What a task may use, where its session gives it one target or only the tools that a skill exposes.

use serde::{Deserialize, Serialize};

use crate::profile::STOP;

/// The actions that move nothing. No task can do without them.
pub const MOTIONLESS: [&str; 3] = ["observe", "wait", STOP];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    /// `None` for all robots.
    pub robot: Option<String>,
    pub tools: ToolPolicy,
}

impl Scope {
    pub fn allows(&self, robot: &str, action_type: &str) -> bool {
        self.robot.as_ref().is_none_or(|own| own == robot)
            && (MOTIONLESS.contains(&action_type) || self.tools.allows(action_type))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolPolicy {
    pub expose: Vec<String>,
    pub forbidden: Vec<String>,
}

impl ToolPolicy {
    pub const NEVER_EXPOSED: [&str; 4] = ["reset", "close", "raw_sdk_command", "disable_safety"];
    /// The tool that stands for all of a target's commands.
    pub const ANY_STEP: &str = "execute_step";

    pub fn allows(&self, command: &str) -> bool {
        let names = |names: &[String]| names.iter().any(|name| name == command || name == Self::ANY_STEP);
        !Self::NEVER_EXPOSED.contains(&command)
            && !names(&self.forbidden)
            && (self.expose.is_empty() || names(&self.expose))
    }
}
