//! A twin of the believed scene, in which a motion is tried before a robot makes it.
//!
//! It is built anew for each motion from a `Proposal` alone, so it knows nothing that no sensor has reported.
//! A simulated robot is rehearsed in full, with physics. A real arm with a model is planned for with all of that
//! model. For any other robot, a stand-in follows its driver's intent.

mod acting;
mod mishaps;
mod staging;
mod stand_in;

use phy_hal::{Intent, Proposal, Rehearser};
use phy_workspaces::control::{Prospect, Rehearsal};
use phy_workspaces::geometry::{Point, Pose};
use phy_workspaces::profile::Profile;

use crate::robot::DESK_ARM;
use crate::scenario::{RobotSpec, Scenario};

/// A console is sent these many times a second.
const MAX_PATH_POINTS: usize = 120;

/// The default knows the simulated desk arm, and real robots.
#[derive(Clone, Debug, Default)]
pub struct Twin {
    robots: Vec<RobotSpec>,
    meshes: staging::Meshes,
}

impl Twin {
    /// It keeps how the robots are built and what meshes are shaped like, and nothing of where anything is.
    pub fn for_robots_of(scenario: &Scenario) -> Self {
        let meshes =
            scenario.objects.iter().filter_map(|object| Some((object.id.clone(), object.mesh.clone()?)));
        Self { robots: scenario.robots.clone(), meshes: meshes.collect() }
    }

    fn body_of(&self, profile: &Profile, pose: Pose) -> Option<RobotSpec> {
        let desk_arm = || {
            let spec = Scenario::desktop(&profile.id, &[]).ok()?.robots.pop()?;
            (profile.kind == DESK_ARM.description && spec.profile == *profile).then_some(spec)
        };
        let known = self.robots.iter().find(|robot| robot.profile == *profile).cloned();
        known.or_else(desk_arm).map(|spec| RobotSpec { pose, ..spec })
    }
}

impl Rehearser for Twin {
    fn rehearse(&self, proposal: &Proposal, is_called_off: &dyn Fn() -> bool) -> Rehearsal {
        let Some((profile, _)) = proposal.robots.get(proposal.robot) else {
            return Rehearsal::impossible("the robot is not among its driver's");
        };
        let bodies = proposal.robots.iter().map(|(profile, state)| self.body_of(profile, state.pose));
        let mut rehearsal = match (bodies.collect(), &proposal.intent) {
            (Some(bodies), _) => match staging::stage(proposal, bodies, &self.meshes) {
                Ok(simulator) => acting::act(simulator, proposal, is_called_off),
                Err(why) => Rehearsal::impossible(why),
            },
            (None, Intent::Drive(corners)) => stand_in::drive(&proposal.scene, profile, corners),
            (None, Intent::Reach { table_z, strokes }) => {
                stand_in::reach(&proposal.scene, &profile.id, *table_z, strokes)
            }
            (None, Intent::Planned(preview)) => preview.run(is_called_off),
            (None, Intent::Refusal(why)) => Rehearsal::new(Prospect::Futile { why: why.clone() }, Vec::new()),
            (None, Intent::Unknown(why)) => Rehearsal::impossible(why),
            (None, _) => Rehearsal::impossible("the twin has no stand-in for it"),
        };
        rehearsal.paths.iter_mut().for_each(|path| *path = thinned(path));
        rehearsal
    }
}

fn thinned(path: &[Point]) -> Vec<Point> {
    let stride = path.len().div_ceil(MAX_PATH_POINTS).max(1);
    let mut kept: Vec<Point> =
        path.iter().step_by(stride).chain(path.last()).map(|point| point.rounded(3)).collect();
    kept.dedup();
    kept
}
