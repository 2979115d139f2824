//! The built-in planner. It works from goals, declared actions and the believed scene, and keeps no state:
//! after a failure, a stop or a restart it plans again from the world as it then is.

mod carrying;
mod clearing;
#[cfg(test)]
mod declared_tests;
mod doors;
mod draft;
mod facing;
mod forward;
mod grounding;
mod laboratory;
pub(crate) mod last_look;
mod methods;
mod packing;
mod peering;
mod placing;
mod pouring;
pub(crate) mod reachability;
mod recipe;
mod search;
pub(crate) mod session;
mod setbacks;
mod sight;
mod solutions;
mod sorting;
mod spots;
mod stacks;
mod stance;
mod standing;
pub(crate) mod sweeping;
#[cfg(test)]
mod tests;
mod titrating;
mod titration;
#[cfg(test)]
mod titration_tests;
mod ways;
mod wishes;

use phy_workspaces::geometry::Point;
use phy_workspaces::goal::{Goal, Selector};
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::{Node, Scene};
use phy_workspaces::task::{Step, Verdict};

use self::draft::Draft;
pub(crate) use self::setbacks::Setbacks;
pub(crate) use self::spots::is_roomy;
pub(crate) use self::titrating::{MAX_ROUNDS, next_round};
use crate::verifier::{Fresh, ProbeCheck};
use crate::{Experience, first_contradiction};

/// All that the planner may know.
pub(crate) struct Situation<'a> {
    pub goals: &'a [Goal],
    pub profiles: &'a [Profile],
    pub scene: &'a Scene,
    pub fresh: &'a Fresh,
    /// The task's verdicts so far, oldest first.
    pub verdicts: &'a [Verdict],
    pub setbacks: &'a Setbacks,
    /// How many searches there have been in a row. Each look at a blind spot is from another side.
    pub searches: usize,
    pub experience: &'a Experience,
}

pub(crate) struct Plan {
    pub steps: Vec<Step>,
    /// What the plan is about, for the transcript.
    pub notes: Vec<String>,
    /// It only looks for something, and the goals are planned for after it.
    pub is_search: bool,
    /// What it looks for, if that is one thing.
    pub sought: Option<Selector>,
    /// The blind spot that it looks at.
    pub peers_at: Option<Point>,
    /// What to say if no search finds it.
    pub otherwise: Option<String>,
}

impl<'a> Situation<'a> {
    /// Before anything has been tried.
    pub fn new(
        goals: &'a [Goal],
        profiles: &'a [Profile],
        scene: &'a Scene,
        fresh: &'a Fresh,
        experience: &'a Experience,
    ) -> Self {
        Self {
            goals,
            profiles,
            scene,
            fresh,
            verdicts: &[],
            setbacks: Setbacks::NONE,
            searches: 0,
            experience,
        }
    }
}

/// What a search is for.
enum Sought {
    /// It may be anywhere.
    Thing(Selector),
    /// Of something whose place is known.
    CloseView(String),
    /// A place on this furniture.
    BlindSpot(String, Point),
}

/// Why a plan cannot be made.
enum Obstacle {
    /// Something has not been found: what to look for, and what to say if it is nowhere.
    Unseen {
        sought: Sought,
        otherwise: String,
    },
    Impossible(String),
}

impl Obstacle {
    fn into_reason(self) -> String {
        let (Self::Impossible(why) | Self::Unseen { otherwise: why, .. }) = self;
        why
    }

    fn unseen(name: &str) -> Self {
        Self::unmatched(Selector::named(name))
    }

    fn unread(vessel: &str) -> Self {
        Self::Unseen {
            sought: Sought::CloseView(vessel.to_owned()),
            otherwise: format!("nobody has seen what {vessel} holds"),
        }
    }

    fn unmatched(wanted: Selector) -> Self {
        let otherwise = format!("{wanted} was not found anywhere that a robot can look");
        Self::Unseen { sought: Sought::Thing(wanted), otherwise }
    }
}

impl From<String> for Obstacle {
    fn from(why: String) -> Self {
        Self::Impossible(why)
    }
}

/// Every robot looks around: the start of any work on a world that may have changed.
pub(crate) fn look_around(profiles: &[Profile]) -> Plan {
    let step = |profile: &Profile| Step {
        robot: profile.id.clone(),
        action_type: "observe".to_owned(),
        parameters: Default::default(),
        needs: Vec::new(),
        purpose: "see the world as it is now".to_owned(),
        goal: None,
        is_from_model: false,
    };
    let steps = profiles.iter().filter(|profile| profile.can("observe")).map(step).collect();
    Plan { steps, notes: Vec::new(), is_search: true, sought: None, peers_at: None, otherwise: None }
}

/// The steps that are still needed, or why the goals cannot be reached.
pub(crate) fn plan<'a>(situation: &Situation<'a>) -> Result<Plan, String> {
    if let Some((_, why)) = first_contradiction(situation.goals, situation.scene) {
        return Err(why);
    }
    let (sought, otherwise, goal) = match draft_for(situation) {
        Ok(draft) => return Ok(draft.into_plan(false)),
        Err((Obstacle::Impossible(why), _)) => return Err(why),
        Err((Obstacle::Unseen { sought, otherwise }, goal)) => (sought, otherwise, goal),
    };
    let otherwise = otherwise + &look_alikes(&sought, situation.scene).unwrap_or_default();
    let mut draft = Draft::new(situation);
    draft.serving = goal;
    let is_blind = situation.profiles.iter().all(|profile| profile.camera.is_none());
    let peer = |draft: &mut Draft<'a>, furniture: &str, at: Point| {
        let mut trial = draft.clone();
        let can_look = matches!(trial.look_at_blind_spot(furniture, at, situation), Ok(true));
        can_look.then(|| *draft = trial).is_some()
    };
    let can_look = match &sought {
        Sought::Thing(wanted) if is_blind => {
            return Err(format!(
                "the place of {wanted} is not known, and no robot here can look for it; teach it"
            ));
        }
        // What is nowhere to be seen may be behind something.
        Sought::Thing(wanted) => {
            let mut blind = situation.scene.nodes.iter().filter_map(|it| Some((&it.id, it.blind_spot?)));
            draft.search_for(wanted)?
                || blind.any(|(furniture, at)| peer(&mut draft, furniture, at))
                || draft.look_behind_things(situation)
        }
        Sought::CloseView(id) => {
            let looked = draft.inspect(id);
            looked.map(|()| true).map_err(|obstacle| format!("{otherwise}: {}", obstacle.into_reason()))?
        }
        Sought::BlindSpot(furniture, at) => peer(&mut draft, furniture, *at),
    };
    match can_look {
        true => Ok(Plan { otherwise: Some(otherwise), ..draft.into_plan(true) }),
        false => Err(otherwise),
    }
}

/// What to add to the news that a thing was not found, if there are some that it may be.
fn look_alikes(sought: &Sought, scene: &Scene) -> Option<String> {
    let Sought::Thing(wanted) = sought else { return None };
    let class = wanted.id().and_then(|id| scene.node(id)).map(|node| &node.class);
    let resembles = |node: &&Node| {
        !node.missing
            && node.looks_like.as_ref().is_some_and(|like| wanted.is(like) || class == Some(&node.class))
    };
    let ids = Vec::from_iter(scene.nodes.iter().filter(resembles).map(|node| node.id.as_str()));
    let verb = if ids.len() == 1 { "looks" } else { "look" };
    (!ids.is_empty())
        .then(|| format!("; {} {verb} like it, and cannot be told apart from it", ids.join(", ")))
}

/// A look for something that an instruction names, if there is a place left to look.
pub(crate) fn search(situation: &Situation<'_>, wanted: &Selector) -> Option<Plan> {
    let mut draft = Draft::new(situation);
    draft.search_for(wanted).ok()?.then(|| draft.into_plan(true))
}

/// Robots keep their places, and things stay in hands, unless nothing else will do.
/// An obstacle comes with the id of the goal that met it.
fn draft_for<'a>(situation: &Situation<'a>) -> Result<Draft<'a>, (Obstacle, Option<String>)> {
    let attempt = |allow: fn(&mut Draft<'_>)| {
        let mut draft = Draft::new(situation);
        allow(&mut draft);
        match methods::reach_goals(&mut draft, situation) {
            Ok(()) => Ok(draft),
            Err(obstacle) => Err((obstacle, draft.serving)),
        }
    };
    let (why, goal) = match attempt(|_| {}) {
        Err((Obstacle::Impossible(why), goal)) => (why, goal),
        planned_or_unseen => return planned_or_unseen,
    };
    let leave: [fn(&mut Draft<'_>); 2] =
        [|it| it.may_displace = true, |it| (it.may_displace, it.may_relay) = (true, true)];
    let mut bolder = leave.into_iter().filter(|_| situation.profiles.len() > 1).map(attempt);
    if let Some(planned_or_unseen) = bolder.find(|it| !matches!(it, Err((Obstacle::Impossible(_), _)))) {
        return planned_or_unseen;
    }
    let through_walls = attempt(|it| (it.may_displace, it.missing_ways) = (true, Some(Vec::new())));
    let mut missing = through_walls.into_iter().flat_map(|it| it.missing_ways).flatten();
    Err((missing.find(|(served, _)| *served == goal).map_or(why, |(_, why)| why).into(), goal))
}

/// Measures one more liquid of known pH, or looks for one, where that would help the verdict.
pub(crate) fn check_probe(situation: &Situation<'_>) -> Option<Plan> {
    let probe =
        ProbeCheck::of(situation.goals, situation.scene, situation.fresh).filter(ProbeCheck::wants_more)?;
    let measuring = |may_fetch: bool| {
        probe.unmeasured.iter().find_map(|liquid| {
            let mut draft = Draft::new(situation);
            let is_measured = draft.measure_reference(situation, liquid.id, may_fetch || liquid.is_certified);
            is_measured.ok()?.then(|| draft.into_plan(false))
        })
    };
    let searching = || search(situation, &Selector::named("a liquid of known pH"));
    // A long way round is only for a reading that would otherwise not count.
    measuring(false).or_else(|| probe.has_doubt().then(|| measuring(true).or_else(searching)).flatten())
}
