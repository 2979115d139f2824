//! A plan while it is being made: its steps, what each must wait for, and the scene that they should lead to.

use std::collections::{BTreeMap, BTreeSet};

use phy_workspaces::action::Parameters;
use phy_workspaces::geometry::{Footprint, Point, Pose};
use phy_workspaces::goal::Selector;
use phy_workspaces::profile::{ActionEffect, Profile};
use phy_workspaces::scene::{Node, Scene};
use phy_workspaces::task::Step;
use phy_workspaces::text::suggestion;
use serde_json::Value;

use super::wishes::Wishes;
use super::{Obstacle, Plan, Setbacks, Situation};
use crate::binding::bind;
use crate::{Experience, critic, forecast};

/// A walk of the plan.
#[derive(Clone)]
pub(super) struct Passage<'a> {
    pub step: usize,
    pub robot: &'a Profile,
    pub way: Vec<Point>,
}

#[derive(Clone)]
pub(super) struct Draft<'a> {
    pub profiles: &'a [Profile],
    pub scene: Scene,
    pub setbacks: &'a Setbacks,
    pub experience: &'a Experience,
    pub sought: Option<Selector>,
    pub peers_at: Option<Point>,
    pub wishes: Wishes,
    /// How many verdicts there have been. A second look is taken from another side.
    pub round: usize,
    pub notes: Vec<String>,
    /// The id of the goal that steps are now being added for.
    pub serving: Option<String>,
    /// What a robot has found no grip on.
    pub cramped: Vec<String>,
    /// Where nothing is to be put just now.
    pub shunned: Vec<Footprint>,
    /// The things and robots for which others are being moved, and which so must stay.
    pub being_freed: Vec<String>,
    pub has_moved_blockers: bool,
    /// A robot may be sent to where another stands, which then makes way.
    pub may_displace: bool,
    /// A thing may be put down on its way, for another robot to take on.
    pub may_relay: bool,
    /// In a draft that only looks for why there is no plan, robots walk through walls. Each such walk is noted, with its goal.
    pub missing_ways: Option<Vec<(Option<String>, String)>>,
    steps: Vec<Step>,
    /// The last step that involves each robot and object.
    last_steps: BTreeMap<String, usize>,
    /// Steps of others that a robot's next step must wait for.
    held_back: Vec<(String, usize)>,
    passages: Vec<Passage<'a>>,
}

impl<'a> Draft<'a> {
    pub fn new(situation: &Situation<'a>) -> Self {
        Self {
            profiles: situation.profiles,
            scene: situation.scene.clone(),
            setbacks: situation.setbacks,
            experience: situation.experience,
            sought: None,
            peers_at: None,
            wishes: Wishes::new(bind(situation.goals, situation.scene)),
            round: situation.verdicts.len(),
            notes: Vec::new(),
            serving: None,
            cramped: situation.setbacks.cramped.clone(),
            shunned: Vec::new(),
            being_freed: Vec::new(),
            has_moved_blockers: false,
            may_displace: false,
            may_relay: false,
            missing_ways: None,
            steps: Vec::new(),
            last_steps: BTreeMap::new(),
            held_back: Vec::new(),
            passages: Vec::new(),
        }
    }

    pub fn into_plan(self, is_search: bool) -> Plan {
        Plan {
            steps: self.steps,
            notes: self.notes,
            is_search,
            sought: self.sought,
            peers_at: self.peers_at,
            otherwise: None,
        }
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    /// The one that takes the last step.
    pub fn last_robot(&self) -> Option<&'a Profile> {
        self.profile(&self.steps.last()?.robot).ok()
    }

    /// Some robot has what the methods for carrying need.
    pub fn can_carry(&self) -> bool {
        self.profiles.iter().any(|it| it.does("pick") && it.does("place"))
    }

    pub fn has_touched(&self, robot_or_object: &str) -> bool {
        self.last_steps.contains_key(robot_or_object)
    }

    /// Such a step brings its own evidence.
    pub fn has_just_placed(&self, object: &str) -> bool {
        let puts = |it: &ActionEffect| matches!(it, ActionEffect::PutDown(_) | ActionEffect::PutOn { .. });
        self.last_steps.get(object).map(|step| &self.steps[*step]).is_some_and(|step| {
            self.profile(&step.robot).is_ok_and(|robot| robot.effects_of(&step.action_type).iter().any(puts))
        })
    }

    pub fn profile(&self, robot: &str) -> Result<&'a Profile, String> {
        let advice = || suggestion(robot, self.profiles.iter().map(|profile| profile.id.as_str()));
        self.profiles
            .iter()
            .find(|profile| profile.id == robot)
            .ok_or_else(|| format!("there is no robot `{robot}`; {}", advice()))
    }

    pub fn pose(&self, profile: &Profile) -> Pose {
        self.scene.robots.get(&profile.id).map(|robot| robot.pose).unwrap_or_default()
    }

    pub fn held_by(&self, profile: &Profile) -> Vec<String> {
        self.scene
            .robots
            .get(&profile.id)
            .into_iter()
            .flat_map(|robot| robot.holding.values().cloned())
            .collect()
    }

    /// An object whose place is known.
    pub fn located(&self, id: &str) -> Result<Node, Obstacle> {
        self.scene.node(id).filter(|node| !node.missing).cloned().ok_or_else(|| Obstacle::unseen(id))
    }

    /// Adds a step that waits only for the last ones on the same robot and objects, so others run beside it.
    /// Its lengths are in metres, and a standard action stands for the robot's counterpart of it.
    pub fn add(
        &mut self,
        profile: &Profile,
        action_type: &str,
        parameters: Value,
        purpose: &str,
    ) -> Result<usize, String> {
        let parameters = parameters.as_object().cloned().unwrap_or_default();
        let (action_type, parameters) = profile.phrase(action_type, parameters);
        self.add_as_declared(profile, action_type, parameters, purpose)
    }

    /// The same, in the robot's own names and unit.
    pub fn add_as_declared(
        &mut self,
        profile: &Profile,
        action_type: String,
        parameters: Parameters,
        purpose: &str,
    ) -> Result<usize, String> {
        let command = critic::review(profile, &self.scene, &action_type, &parameters)
            .map_err(|refusal| format!("cannot {purpose}: {refusal}"))?;
        let index = self.steps.len();
        let involved = command.refs().map(|(id, _)| id).chain([profile.id.as_str()]);
        let mut needs: BTreeSet<usize> =
            involved.filter_map(|id| self.last_steps.insert(id.to_owned(), index)).collect();
        needs.extend(self.held_back.extract_if(.., |(robot, _)| *robot == profile.id).map(|(_, step)| step));
        forecast::apply(&mut self.scene, profile, &command);
        let (robot, purpose) = (profile.id.clone(), purpose.to_owned());
        let goal = self
            .serving
            .clone()
            .or_else(|| command.refs().filter_map(|(id, _)| self.wishes.goal_of(id)).last());
        self.steps.push(Step {
            robot,
            action_type,
            parameters,
            needs: needs.into_iter().collect(),
            purpose,
            goal,
            is_from_model: false,
        });
        Ok(index)
    }

    /// Makes a robot's next step also wait for another robot's last.
    pub fn hold_back(&mut self, robot: &Profile, until: &Profile) {
        self.held_back.extend(self.last_steps.get(&until.id).map(|&step| (robot.id.clone(), step)));
    }

    /// Makes the last step, which is this walk, also wait for those earlier ones that `must_wait` accepts.
    pub fn add_passage(&mut self, passage: Passage<'a>, must_wait: impl Fn(&Self, &Passage<'_>) -> bool) {
        let earlier = self.passages.iter().filter(|it| must_wait(self, it)).map(|it| it.step);
        let needs = BTreeSet::from_iter(earlier.chain(self.steps[passage.step].needs.iter().copied()));
        self.steps[passage.step].needs = needs.into_iter().collect();
        self.passages.push(passage);
    }
}
