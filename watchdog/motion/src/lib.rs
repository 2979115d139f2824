//! Motion, for any robot model: inverse kinematics, whole-arm collision, grasps, path search and timing.
//!
//! Nothing here knows a simulator or a device. All sampling is seeded and bounded by counts, so plans repeat.

mod arm;
mod collision;
pub mod description;
#[cfg(test)]
mod examples;
pub mod fitting;
mod floor;
mod grasp;
pub mod mesh;
mod obstacle;
mod search;
mod solver;
mod target;
mod timing;

pub use arm::{Arm, Hand, Path};
pub use collision::{Checker, Objection};
pub use floor::Floor;
pub use grasp::{Grasp, GraspSampler};
pub use obstacle::{Obstacle, ObstacleKind};
pub use solver::Solver;
pub use target::ToolTarget;
pub use timing::Trajectory;
