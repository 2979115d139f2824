//! The built-in planner. It works from goals, declared actions and the believed scene, and keeps no state:
//! after a failure, a stop or a restart it plans again from the world as it then is.

mod carrying;
mod draft;
mod laboratory;
mod placing;
mod recipe;
mod search;
mod stance;

use phy_workspaces::geometry::{Point, Pose};
use phy_workspaces::goal::{Condition, Goal};
use phy_workspaces::profile::{GO_TO, Profile};
use phy_workspaces::scene::Scene;
use phy_workspaces::task::{Finding, Step, Verdict};
use serde_json::json;

use self::draft::Draft;
use crate::verifier::{Fresh, check_place};

/// All that the planner may know.
pub(crate) struct Situation<'a> {
    pub goals: &'a [Goal],
    pub profiles: &'a [Profile],
    pub scene: &'a Scene,
    pub fresh: &'a Fresh,
    /// The task's verdicts so far, oldest first.
    pub verdicts: &'a [Verdict],
    /// Places that robots have failed to walk to, or to work from.
    pub dead_ends: &'a [Point],
}

pub(crate) struct Plan {
    pub steps: Vec<Step>,
    /// What the plan is about, for the transcript.
    pub notes: Vec<String>,
    /// It only looks for something, and the goals are planned for after it.
    pub is_search: bool,
}

/// Why a plan cannot be made.
enum Obstacle {
    /// Something has not been found: what to look for, and what to say if it is nowhere.
    Unseen {
        wanted: String,
        otherwise: String,
    },
    Impossible(String),
}

impl Obstacle {
    fn unseen(wanted: &str) -> Self {
        Self::Unseen {
            wanted: wanted.to_owned(),
            otherwise: format!("{wanted} was not found anywhere that a robot can look"),
        }
    }
}

impl From<String> for Obstacle {
    fn from(why: String) -> Self {
        Self::Impossible(why)
    }
}

/// Every robot looks around: the start of any work on a world that may have changed.
pub(crate) fn look_around(situation: &Situation<'_>) -> Plan {
    let step = |profile: &Profile| Step {
        robot: profile.id.clone(),
        action_type: "observe".to_owned(),
        parameters: Default::default(),
        needs: Vec::new(),
        purpose: "see the world as it is now".to_owned(),
    };
    let steps = situation.profiles.iter().filter(|profile| profile.can("observe")).map(step).collect();
    Plan { steps, notes: Vec::new(), is_search: true }
}

/// The steps that are still needed, or why the goals cannot be reached.
pub(crate) fn plan(situation: &Situation<'_>) -> Result<Plan, String> {
    let mut draft = Draft::new(situation);
    let (wanted, otherwise) = match reach_goals(&mut draft, situation) {
        Ok(()) => return Ok(draft.into_plan(false)),
        Err(Obstacle::Impossible(why)) => return Err(why),
        Err(Obstacle::Unseen { wanted, otherwise }) => (wanted, otherwise),
    };
    let mut draft = Draft::new(situation);
    match draft.search_for(&wanted)? {
        true => Ok(draft.into_plan(true)),
        false if situation.profiles.iter().all(|profile| profile.camera.is_none()) => {
            Err(format!("the place of {wanted} is not known, and no robot here can look for it; teach it"))
        }
        false => Err(otherwise),
    }
}

fn reach_goals<'a>(draft: &mut Draft<'a>, situation: &Situation<'a>) -> Result<(), Obstacle> {
    draft.clear_the_way()?;
    draft.prepare_solutions(situation)?;
    // What must be held, and where robots must stand, comes last: other work would undo it.
    let rank = |goal: &&Goal| match goal.condition {
        Condition::Held { .. } => 1,
        Condition::At { .. } => 2,
        _ => 0,
    };
    let mut goals: Vec<&Goal> = situation.goals.iter().collect();
    goals.sort_by_key(rank);
    for goal in goals {
        let subject = goal.condition.subject();
        if draft.has_touched(subject)
            || check_place(goal, situation.scene, situation.fresh).finding != Finding::Met
        {
            reach_goal(draft, &goal.condition)?;
        }
    }
    Ok(())
}

fn reach_goal(draft: &mut Draft<'_>, condition: &Condition) -> Result<(), Obstacle> {
    let steps_before = draft.len();
    match condition {
        Condition::Ph { .. } => return Ok(()),
        Condition::On { object: robot, support: pose } if draft.scene.robots.contains_key(robot) => {
            draft.add(draft.profile(robot)?, GO_TO, json!({"target": pose}), &format!("go to {pose}"))?;
        }
        Condition::On { object, support } | Condition::In { object, container: support } => {
            draft.put(object, support)?
        }
        Condition::Held { object, robot } => draft.bring(object, draft.profile(robot)?)?,
        Condition::At { robot, x, y, .. } => {
            let (profile, place) = (draft.profile(robot)?, Point::new(*x, *y, 0.0));
            let yaw = draft.pose(profile).point().bearing_to(place);
            draft.walk(profile, Pose::new(*x, *y, yaw), "go to its place")?;
            if draft.len() == steps_before {
                draft.add(profile, "observe", json!({}), "confirm its place")?;
            }
        }
        Condition::Inspected { .. } => {}
    }
    // Nothing to do but no fresh evidence, or looking is the goal.
    if draft.len() == steps_before {
        draft.inspect(condition.subject())?;
    }
    Ok(())
}
