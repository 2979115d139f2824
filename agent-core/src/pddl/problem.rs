//! A scene as PDDL objects and facts.

use std::collections::{BTreeMap, BTreeSet};

use phy_workspaces::geometry::{Point, Pose};
use phy_workspaces::profile::{Command, Profile};
use phy_workspaces::scene::{Instrument, Node, Scene};
use phy_workspaces::state::{self, State};

use super::conjunction;
use super::domain::Variable;
use super::names::{Names, Sort};
use crate::planner::is_roomy;

pub(super) struct Problem<'a> {
    pub names: Names,
    facts: BTreeSet<String>,
    /// The facts about volumes. Many planners take no numbers, so they are stated only if something needs them.
    volumes: BTreeSet<String>,
    pub has_liquids: bool,
    /// By their names: where robots have worked from, and where things have lain.
    stances: BTreeMap<String, (&'a Profile, Pose)>,
    spots: Vec<(String, Point)>,
}

impl<'a> Problem<'a> {
    pub fn new(profiles: &'a [Profile], scene: &Scene) -> Self {
        let mut problem = Self {
            names: Names::default(),
            facts: BTreeSet::new(),
            volumes: BTreeSet::new(),
            has_liquids: false,
            stances: BTreeMap::new(),
            spots: Vec::new(),
        };
        scene.nodes.iter().for_each(|node| problem.add_thing(node, scene));
        profiles.iter().for_each(|profile| problem.add_robot(profile, scene).unwrap_or_default());
        problem
    }

    fn add_thing(&mut self, node: &Node, scene: &Scene) {
        let thing = self.thing(node);
        let traits = [
            ("solid", !node.fixed && !node.is_hollow()),
            ("upright", !node.fixed && node.is_upright()),
            ("is_open", State::Open.holds(scene, &node.id)),
            ("is_closed", State::Closed.holds(scene, &node.id)),
            ("is_pipette", matches!(node.instrument, Some(Instrument::Pipette { .. }))),
            ("is_probe", matches!(node.instrument, Some(Instrument::PhProbe { .. }))),
            ("unmixed", node.vessel.as_ref().is_some_and(|it| it.needs_mixing)),
        ];
        self.facts
            .extend(traits.iter().filter(|(_, holds)| *holds).map(|(name, _)| format!("({name} {thing})")));
        for flag in &node.flags {
            self.facts.insert(format!("(flagged {thing} {})", self.names.plain(Sort::Flag, flag)));
        }
        if let Some((spot, under)) = self.spot(node, scene).zip(scene.support(&node.id)) {
            let under = self.thing(under);
            self.facts.extend([format!("(lies_at {thing} {spot})"), format!("(on {thing} {under})")]);
        }
        let [volume, capacity] = node.vessel.as_ref().map_or([0.0; 2], |it| [it.volume_ml, it.capacity_ml]);
        self.volumes.insert(format!("(= (volume {thing}) {volume}) (= (capacity {thing}) {capacity})"));
    }

    fn add_robot(&mut self, profile: &'a Profile, scene: &Scene) -> Option<()> {
        let (robot, stance) = (self.robot(&profile.id), self.stance(profile, scene)?);
        self.facts.insert(format!("(stands {robot} {stance})"));
        for arm in &profile.arms {
            let hand = self.hand(profile, &arm.name);
            let load = scene.robots.get(&profile.id)?.holding.get(&arm.name).and_then(|id| scene.node(id));
            let grip =
                load.map(|it| self.thing(it)).map(|it| format!("(grips {hand} {it}) (holds {robot} {it})"));
            self.facts
                .extend([format!("(hand_of {hand} {robot})"), grip.unwrap_or(format!("(free {hand})"))]);
        }
        for node in scene.nodes.iter().filter(|node| profile.may_lift(node).is_ok()) {
            let fact = format!("(lifts {robot} {})", self.thing(node));
            self.facts.insert(fact);
        }
        Some(())
    }

    pub fn thing(&mut self, node: &Node) -> String {
        self.names.plain(if state::is_door(node) { Sort::Door } else { Sort::Thing }, &node.id)
    }

    pub fn robot(&mut self, id: &str) -> String {
        self.names.plain(Sort::Robot, id)
    }

    pub fn stage(&mut self, number: u32) -> String {
        self.names.plain(Sort::Stage, &format!("stage_{number}"))
    }

    fn hand(&mut self, profile: &Profile, arm: &str) -> String {
        self.names.of(Sort::Hand, &format!("{} {arm}", profile.id), &format!("{}_{arm}", profile.id))
    }

    pub fn stance_name(&mut self, pose: Pose) -> String {
        self.names.of(Sort::Stance, &format!("{:?}", pose.rounded(3)), "stance")
    }

    fn stance(&mut self, profile: &'a Profile, scene: &Scene) -> Option<String> {
        let pose = scene.robots.get(&profile.id)?.pose;
        let name = self.stance_name(pose);
        self.stances
            .insert(format!("{} {name}", self.names.plain(Sort::Robot, &profile.id)), (profile, pose));
        Some(name)
    }

    /// Where a thing lies. A small top is one spot wherever it is, and so takes one thing.
    pub fn spot(&mut self, node: &Node, scene: &Scene) -> Option<String> {
        let under = scene.support(&node.id)?;
        let place = (under.fixed || is_roomy(under, node)).then(|| node.center.with_z(0.0).rounded(2));
        let furniture = scene.supports(&node.id).last().and_then(|it| state::door_of(scene, &it.id));
        let (support, door) = (self.thing(under), furniture.map(|it| self.thing(it)));
        let spot =
            self.names.of(Sort::Spot, &format!("{support} {place:?} {door:?}"), &format!("{support}_spot"));
        self.facts.insert(format!("(spot_on {spot} {support})"));
        self.facts.extend(door.map(|door| format!("(behind {spot} {door})")));
        self.spots.push((spot.clone(), node.center));
        Some(spot)
    }

    /// In a step that leads from the first scene to the second.
    pub fn value_of(
        &mut self,
        variable: &Variable,
        profile: &'a Profile,
        command: &Command,
        [before, after]: [&Scene; 2],
    ) -> Option<String> {
        let node = |parameter: &str| after.node(command.word(parameter)?);
        match variable {
            Variable::Robot => Some(self.robot(&profile.id)),
            Variable::Stance => self.stance(profile, before),
            Variable::Destination => self.stance(profile, after),
            Variable::Thing(it) => Some(self.thing(node(it)?)),
            Variable::Spot(it) => self.spot(node(it)?, after),
            Variable::Support(it) => Some(self.thing(after.support(&node(it)?.id)?)),
            Variable::Hand(it) => {
                let hands = [before, after].into_iter().filter_map(|scene| scene.robots.get(&profile.id));
                let (arm, _) =
                    hands.flat_map(|it| &it.holding).find(|(_, held)| command.word(it) == Some(held))?;
                Some(self.hand(profile, arm))
            }
            Variable::Amount(it) => {
                let ml = command.number(it)?;
                let amount = self.names.plain(Sort::Amount, &format!("ml_{ml}"));
                self.volumes.insert(format!("(= (ml {amount}) {ml})"));
                Some(amount)
            }
        }
    }

    /// States that the robot has this action, and what it reaches from where it stands in this scene.
    pub fn allow(&mut self, action: &str, profile: &'a Profile, scene: &Scene) {
        let (robot, skill) = (self.robot(&profile.id), self.names.plain(Sort::Skill, action));
        self.facts.insert(format!("(can {robot} {skill})"));
        let Some((stance, view)) = self.stance(profile, scene).zip(scene.robots.get(&profile.id)) else {
            return;
        };
        for node in scene.nodes.iter().filter(|it| profile.may_reach(view.pose, it.center, None, "").is_ok())
        {
            let fact = format!("(reaches {robot} {stance} {})", self.thing(node));
            self.facts.insert(fact);
        }
    }

    pub fn text(&self, objects: &str, goal: &[String]) -> String {
        let mut facts = self.facts.clone();
        for (stance, (profile, pose)) in &self.stances {
            let reached = self.spots.iter().filter(|(_, at)| profile.may_reach(*pose, *at, None, "").is_ok());
            facts.extend(reached.map(|(spot, _)| format!("(reaches {stance} {spot})")));
        }
        let facts: String = facts
            .iter()
            .chain(self.volumes.iter().filter(|_| self.has_liquids))
            .map(|fact| format!("\n    {fact}"))
            .collect();
        format!(
            "(define (problem task)\n  (:domain phy_console)\n  (:objects{objects})\n  (:init{facts})\n  (:goal {}))\n",
            conjunction(goal, "    ")
        )
    }
}
