//! The quirks that one task meets, and the precautions that its plans take against those and against the learned ones.

use std::collections::{BTreeMap, BTreeSet};

use phy_workspaces::action::{Cause, Outcome, Status};
use phy_workspaces::geometry::Point;
use phy_workspaces::profile::Profile;
use phy_workspaces::profile::standard::{AVOID, FIRM_GRIP};
use phy_workspaces::scene::{Node, Scene};
use phy_workspaces::task::Step;
use serde_json::json;

use super::episode::Quirk;
use super::{Experience, strength};

/// A place that something on the map stands this near to needs no avoiding.
const MAPPED_M: f64 = 0.1;

#[derive(Default)]
pub(crate) struct Precautions {
    /// What each robot grasped last.
    loads: BTreeMap<String, String>,
    slipped: BTreeSet<String>,
    /// What stood on the floor when the task began.
    map: Option<BTreeSet<String>>,
    /// The names of the insights that have changed a plan.
    pub(super) heeded: BTreeSet<String>,
}

impl Experience {
    /// Puts the strengths that stocks were found to have on their labels, and says so.
    pub(crate) fn relabel(&self, scene: &mut Scene) -> Vec<String> {
        let mend = |(_, quirk): (&str, &Quirk)| {
            let Quirk::Strength { stock, share } = quirk else { return None };
            strength::relabel(scene, stock, *share)?;
            Some(format!(
                "{stock} is taken to have {:.0}% of its label's strength, as in earlier tasks",
                share * 100.0
            ))
        };
        self.quirks().filter_map(mend).collect()
    }
}

fn object_of(step: &Step) -> Option<&str> {
    step.parameters.get("object")?.as_str()
}

fn on_the_floor(scene: &Scene) -> impl Iterator<Item = &Node> {
    scene.nodes.iter().filter(|node| node.blocks_floor())
}

impl Precautions {
    pub fn note_outcome(&mut self, step: &Step, outcome: &Outcome) {
        if let Some(object) = object_of(step).filter(|_| outcome.status == Status::Completed) {
            self.loads.insert(step.robot.clone(), object.to_owned());
        }
        if outcome.cause == Some(Cause::Slipped) {
            self.slipped
                .extend(object_of(step).map(str::to_owned).or_else(|| self.loads.remove(&step.robot)));
        }
    }

    pub(super) fn note_map(&mut self, scene: &Scene) {
        self.map.get_or_insert_with(|| on_the_floor(scene).map(|node| node.id.clone()).collect());
    }

    /// Changes the steps whose robots know how, and returns what to say of it.
    pub fn take(
        &mut self,
        steps: &mut [Step],
        experience: &Experience,
        profiles: &[Profile],
        scene: &Scene,
    ) -> BTreeSet<String> {
        let mut notes = BTreeSet::new();
        for step in steps {
            let profile = profiles.iter().find(|profile| profile.id == step.robot);
            let Some(action) = profile.and_then(|profile| profile.action(&step.action_type)) else {
                continue;
            };
            if action.takes(FIRM_GRIP.0) {
                notes.extend(self.grip_firmly(step, experience));
            }
            if AVOID.iter().all(|name| action.takes(name)) {
                notes.extend(self.go_round(step, experience, scene));
            }
        }
        notes
    }

    fn grip_firmly(&mut self, step: &mut Step, experience: &Experience) -> Option<String> {
        let object = object_of(step)?.to_owned();
        let slips = Quirk::Slips { object: object.clone() };
        let when = match experience.quirks().find(|(_, quirk)| **quirk == slips) {
            Some((name, _)) => {
                self.heeded.insert(name.to_owned());
                " in earlier tasks"
            }
            None => self.slipped.contains(&object).then_some("")?,
        };
        step.parameters.insert(FIRM_GRIP.0.to_owned(), FIRM_GRIP.1.into());
        Some(format!("{object} has slipped{when}, so it is gripped firmly"))
    }

    /// A walk takes only a few places, so it gets those that are least out of its straight way.
    fn go_round(&mut self, step: &mut Step, experience: &Experience, scene: &Scene) -> Option<String> {
        let [x, y] = ["x", "y"].map(|axis| step.parameters.get(axis)?.as_f64());
        let ends = [scene.robots.get(&step.robot)?.pose.point(), Point::new(x?, y?, 0.0)];
        let is_unmapped =
            |at: &Point| on_the_floor(scene).all(|node| node.center.ground_distance(*at) > MAPPED_M);
        let mut blocks = Vec::from_iter(experience.quirks().filter_map(|(name, quirk)| match quirk {
            Quirk::Blocks { at, near } if is_unmapped(at) => Some((name, *at, near.as_str())),
            _ => None,
        }));
        let way_m = |by: Point| ends.iter().map(|end| end.ground_distance(by)).sum::<f64>();
        blocks.sort_by(|a, b| way_m(a.1).total_cmp(&way_m(b.1)));
        blocks.truncate(AVOID.len());
        for ((name, at, _), parameter) in blocks.iter().zip(AVOID) {
            self.heeded.insert((*name).to_owned());
            step.parameters.insert(parameter.to_owned(), json!({"x": at.x, "y": at.y}));
        }
        let near = BTreeSet::from_iter(blocks.iter().map(|(.., near)| *near));
        let near = Vec::from_iter(near).join(" and ");
        (!blocks.is_empty()).then(|| format!("walks keep clear of what stood near {near} in earlier tasks"))
    }

    /// What slipped, and what the robots came upon, with the scene as the task left it.
    pub(super) fn met(&self, scene: &Scene) -> impl Iterator<Item = Quirk> {
        let is_mapped = |node: &&Node| self.map.as_ref().is_none_or(|map| map.contains(&node.id));
        let block = move |node: &Node| {
            let gap_m = |other: &&Node| other.footprint().distance(node.center);
            let near = on_the_floor(scene).filter(is_mapped).min_by(|a, b| gap_m(a).total_cmp(&gap_m(b)));
            let near = near.map_or("the start", |near| &near.id).to_owned();
            Quirk::Blocks { at: node.center.with_z(0.0).rounded(2), near }
        };
        let blocks = on_the_floor(scene).filter(move |node| !is_mapped(node)).map(block);
        self.slipped.iter().map(|object| Quirk::Slips { object: object.clone() }).chain(blocks)
    }
}
