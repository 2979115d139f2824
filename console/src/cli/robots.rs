//! The options of the commands that deal with one robot.

use std::path::PathBuf;

use clap::Args;

use super::At;

#[derive(Args)]
pub(crate) struct Act {
    #[command(flatten)]
    pub at: At,
    /// Needed in a fleet
    #[arg(long, value_name = "ID")]
    pub robot: Option<String>,
    /// Take control for this action: it cancels all that is queued, and the agent then looks again
    #[arg(long = "override")]
    pub takes_control: bool,
    /// One of the actions in the robot's EMBODIED.md
    pub action_type: String,
    /// The parameters, as an object
    #[arg(value_name = "JSON")]
    pub parameters: Option<String>,
}

#[derive(Args)]
pub(crate) struct Calibrate {
    /// The robot file
    #[arg(long, value_name = "ROBOT.toml")]
    pub robot: PathBuf,
    /// Only this one [default: all]
    #[arg(long, value_name = "NAME")]
    pub camera: Option<String>,
    /// The workspace that keeps its stop test and what it was taught [default: the robot's own]
    #[arg(long, value_name = "DIR")]
    pub workspace: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Emulate {
    /// The robot
    #[arg(value_parser = ["so101"], ignore_case = true)]
    pub model: String,
    /// Where its robot file, calibration and port are; files that exist are used [default: a new folder]
    #[arg(long, value_name = "DIR")]
    pub dir: Option<PathBuf>,
    /// Begin with this fault, such as `mute elbow_flex`
    #[arg(long, value_name = "FAULT")]
    pub fault: Vec<String>,
    /// Write each frame that the servos receive to this file, in hex
    #[arg(long, value_name = "FILE")]
    pub log: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Teach {
    #[command(flatten)]
    pub at: At,
    /// Needed in a fleet
    #[arg(long, value_name = "ID")]
    pub robot: Option<String>,
    /// Drop what was taught or learned about NAME
    #[arg(long)]
    pub forget: bool,
    /// NAME, then object, container, surface or pose, then its width in metres
    #[arg(required = true, value_name = "NAME")]
    pub words: Vec<String>,
}

#[derive(Args)]
pub(crate) struct TorqueOff {
    /// The workspace in which it runs
    #[arg(long, value_name = "DIR", required_unless_present = "robot")]
    pub workspace: Option<PathBuf>,
    /// Its id in a fleet; with no --workspace, its robot file
    #[arg(long, value_name = "ID|ROBOT.toml")]
    pub robot: Option<String>,
    /// Do not ask first
    #[arg(long, short)]
    pub yes: bool,
}
