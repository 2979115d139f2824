//! Evidence from a session's perceivers. It fills in where the robot's own sensors are silent, and never overrules them.

use std::collections::BTreeMap;

use phy_workspaces::Problem;
use phy_workspaces::evidence::Measurement;
use phy_workspaces::goal::{Goal, Selector};
use phy_workspaces::journal::Journal;
use phy_workspaces::predicate::{Predicate, Sighting, Signature};
use phy_workspaces::runtime::testimony::{Located, Testimony};
use phy_workspaces::scene::{Edge, Node, RIM_M, Relation, Scene, Surface};
use phy_workspaces::task::{Check, Finding};

use super::{Fresh, check_place};

/// A thing rests on a surface that is within this of its underside. On a thin thing it must be nearer.
const RESTING_M: f64 = 0.012;
const NEAREST_M: f64 = 0.003;

/// What the robot's own sensors say, with what perceivers add to that.
pub(super) struct Joined<'a> {
    testimony: &'a Testimony,
    scene: Scene,
    fresh: Fresh,
    /// The things whose place only perceivers know.
    added: BTreeMap<&'a str, &'a Located>,
    /// What the robot's own sensors say against a perceiver, by ref.
    disputed: BTreeMap<&'a str, String>,
}

impl<'a> Joined<'a> {
    pub fn new(testimony: &'a Testimony, scene: &Scene, journal: &Journal) -> Result<Self, Problem> {
        let fresh = Fresh::read_each(journal, scene.nodes.iter().map(|node| node.id.as_str()))?;
        Ok(Self::of(testimony, scene.clone(), fresh))
    }

    fn of(testimony: &'a Testimony, scene: Scene, fresh: Fresh) -> Self {
        let mut joined = Self { testimony, scene, fresh, added: BTreeMap::new(), disputed: BTreeMap::new() };
        let located = testimony.things.iter().filter_map(|(id, it)| Some((id.as_str(), it.as_ref().ok()?)));
        for (id, thing) in
            located.filter(|(id, _)| !joined.scene.robots.contains_key(*id)).collect::<Vec<_>>()
        {
            if let Some(why) = joined.objection(id, thing) {
                joined.disputed.insert(id, why);
            } else if !joined.is_known(id) && joined.scene.holders(id).is_empty() {
                joined.added.insert(id, thing);
            }
        }
        joined.take_in();
        joined
    }

    fn sighting<'s>(&'s self, id: &'s str) -> Option<Sighting<'s>> {
        let is_gone = self.scene.node(id).is_some_and(|node| node.missing);
        Sighting::of(id, &self.scene, &self.fresh.0).filter(|_| !is_gone)
    }

    /// A stale sighting may speak against a perceiver, but never for a goal.
    fn is_known(&self, id: &str) -> bool {
        let node = self.scene.node(id);
        node.is_some_and(|it| it.fixed) || self.sighting(id).is_some() && node.is_none_or(|it| !it.stale)
    }

    fn objection(&self, id: &str, thing: &Located) -> Option<String> {
        let own = self.scene.node(id);
        if own.is_some_and(|node| node.fixed) {
            return None;
        }
        // A camera sees only part of a thing, and may take any part for its middle.
        let is_there = |node: &Node, doubt_m: f64| {
            let reach_m = node.size.x.hypot(node.size.y).hypot(node.size.z) / 2.0;
            node.center.distance(thing.center) <= reach_m + thing.accuracy_m + doubt_m
        };
        let is_in_its_place = |other: &&Node| {
            let is_solid = !other.fixed && !other.is_hollow() && self.sighting(&other.id).is_some();
            is_solid
                && other.covers(thing.center)
                && (other.bottom_z()..other.top_z()).contains(&thing.center.z)
        };
        match (own, self.sighting(id)) {
            (Some(node), Some(seen)) => {
                (!is_there(node, seen.accuracy_m)).then(|| format!("it was {}", seen.whereabouts()))
            }
            (Some(node), _) if node.missing && is_there(node, 0.0) => {
                Some("that place was seen to be empty".to_owned())
            }
            _ => self.scene.nodes.iter().find(is_in_its_place).map(|other| format!("{} is there", other.id)),
        }
    }

    fn take_in(&mut self) {
        for (id, &&Located { center, size, yaw, .. }) in &self.added {
            self.scene.nodes.retain(|node| node.id != *id);
            self.scene.edges.retain(|edge| edge.source != *id);
            self.scene.nodes.push(Node { id: (*id).to_owned(), center, size, yaw, ..Node::default() });
        }
        let supports =
            Vec::from_iter(self.added.iter().map(|(id, thing)| (*id, *thing, self.support(id, thing))));
        for (id, &Located { center: at, accuracy_m, .. }, support) in supports {
            let mut noted = vec![
                Measurement::Position { at, accuracy_m, close: false },
                Measurement::Camera { robot: self.testimony.robot.clone() },
            ];
            if let Some((relation, target)) = support {
                noted.push(Measurement::Relation { relation, target: target.clone() });
                self.scene.edges.push(Edge { source: id.to_owned(), relation, target, confidence: 1.0 });
            }
            self.fresh.0.insert(id.to_owned(), noted);
        }
        // So that what lies on a thing in it is in it too.
        for id in self.added.keys() {
            let contains = self.scene.edges.iter().any(|it| it.target == *id && it.relation == Relation::In);
            if let Some(node) = self.scene.node_mut(id).filter(|_| contains) {
                node.surface = Some(Surface { contains, ..Surface::at(node.bottom_z()) });
            }
        }
    }

    /// The smallest thing that it may rest on or in, if it surely does.
    fn support(&self, id: &str, thing: &Located) -> Option<(Relation, String)> {
        let area = |node: &Node| node.size.x * node.size.y;
        let others = self.scene.nodes.iter().filter(|node| node.id != id && !node.missing);
        let possible = others.filter_map(|under| Some((under, self.bears(under, thing)?)));
        let (under, (relation, is_sure)) = possible.min_by(|a, b| area(a.0).total_cmp(&area(b.0)))?;
        is_sure.then(|| (relation, under.id.clone()))
    }

    /// How it may bear a thing, and whether it surely does.
    fn bears(&self, under: &Node, thing: &Located) -> Option<(Relation, bool)> {
        let bottom_z = thing.center.z - thing.size.z / 2.0;
        let is_under_rim = |floor_z: f64| (floor_z - RESTING_M..under.top_z() - RIM_M).contains(&bottom_z);
        let Some(found) = self.added.get(under.id.as_str()) else {
            let (surface, outside_m) = (under.surface?, under.surface_area().distance(thing.center));
            let rests =
                (bottom_z - surface.z).abs() < RESTING_M || surface.contains && is_under_rim(surface.z);
            let is_sure = outside_m < -thing.accuracy_m && self.is_known(&under.id);
            return (rests && outside_m < thing.accuracy_m).then_some((surface.relation(), is_sure));
        };
        let is_wider = under.size.x * under.size.y > thing.size.x * thing.size.y;
        let relation =
            match (bottom_z - under.top_z()).abs() < (under.size.z / 2.0).clamp(NEAREST_M, RESTING_M) {
                _ if is_wider && is_under_rim(under.bottom_z()) => Relation::In,
                true if under.center.z < thing.center.z => Relation::On,
                _ => return None,
            };
        // Its outline is not known, so the corners of its box may be empty.
        let (footprint, doubt_m) = (under.footprint(), thing.accuracy_m.max(found.accuracy_m));
        let ([long, wide], at) =
            (footprint.half.map(|half| half - doubt_m), footprint.pose.to_local(thing.center));
        let is_sure = long.min(wide) > 0.0 && (at.x / long).hypot(at.y / wide) < 1.0;
        (footprint.distance(thing.center) < doubt_m).then_some((relation, is_sure))
    }

    /// A goal's check, given the one by the robot's own sensors.
    pub fn review(&self, goal: &Goal, own: &Check) -> Option<Check> {
        let (condition, noted) =
            (&goal.condition, |finding, note| Some(Check::noted(&goal.id, finding, note)));
        let Selector::Named(subject) = &condition.subject else { return None };
        let named = [vec![subject.as_str()], condition.predicate.definition().objects()].concat();
        let dispute =
            named.iter().find_map(|id| Some((id, self.disputed.get(id)?, self.testimony.of(id).ok()?)));
        match (own.finding, dispute) {
            (Finding::Missed | Finding::Conflict, _) => return None,
            (_, Some((id, why, Located { center, .. }))) => {
                return noted(Finding::Conflict, format!("perception found {id} at {center}, but {why}"));
            }
            (Finding::NoEvidence, None) if is_about_place(&condition.predicate) => {}
            _ => return None,
        }
        if let Some(id) = named.iter().find(|id| !self.is_known(id)) {
            let why = self.testimony.of(id).err().unwrap_or("a gripper holds it");
            return noted(Finding::NoEvidence, format!("perception gives no evidence of {id}: {why}"));
        }
        let check = check_place(goal, &self.scene, &self.fresh);
        let picture = self.testimony.picture.as_ref().map(|name| format!(", in {name}")).unwrap_or_default();
        Some(Check { note: format!("{} by perception{picture}", check.note), ..check })
    }
}

/// A box in space shows no grip, tilt, level or state.
fn is_about_place(predicate: &Predicate) -> bool {
    Signature::of(predicate.kind()).is_some_and(Signature::takes_negation)
        && !matches!(predicate, Predicate::Held(_))
}

#[cfg(test)]
mod tests {
    use phy_workspaces::geometry::Point;
    use serde_json::{Value, json};

    use super::*;
    use crate::tour::Tour;
    use crate::verifier::judge;

    const IN_BOWL: [f64; 3] = [0.31, 0.0, 0.025];
    const ON_TABLE: [f64; 3] = [0.0, 0.2, 0.02];

    /// A table, whose top is at height 0, is on the map. Perception has found a bowl on it, and a cube.
    fn finding(mut goal: Value, [x, y, z]: [f64; 3], own: fn(&mut Scene, &mut Fresh)) -> Finding {
        let located = |center, size| Ok(Located { center, size, yaw: 0.0, accuracy_m: 0.008 });
        let things = [
            ("bowl".to_owned(), located(Point::new(0.3, 0.0, 0.03), Point::new(0.16, 0.16, 0.06))),
            ("cube".to_owned(), located(Point::new(x, y, z), Point::new(0.04, 0.04, 0.04))),
        ];
        let testimony = Testimony { things: things.into(), ..Testimony::default() };
        let table =
            Node { fixed: true, surface: Some(Surface::at(0.0)), ..node("table", [0.0, 0.0, -1.0], 2.0) };
        let (mut scene, mut fresh) = (Scene { nodes: vec![table], ..Scene::default() }, Fresh::default());
        own(&mut scene, &mut fresh);
        (goal["id"], goal["object"]) = ("goal".into(), "cube".into());
        let goal: Goal = serde_json::from_value(goal).unwrap();
        let own =
            judge(std::slice::from_ref(&goal), &scene, &fresh, &Tour::of(&[]), None, 0).checks.remove(0);
        Joined::of(&testimony, scene, fresh).review(&goal, &own).unwrap_or(own).finding
    }

    fn node(id: &str, [x, y, z]: [f64; 3], side: f64) -> Node {
        Node {
            id: id.into(),
            center: Point::new(x, y, z),
            size: Point::new(side, side, side),
            ..Node::default()
        }
    }

    fn see(id: &str, at: [f64; 3], scene: &mut Scene, fresh: &mut Fresh) {
        let (node, relation, target) = (node(id, at, 0.04), Relation::On, "table".to_owned());
        let position = Measurement::Position { at: node.center, accuracy_m: 0.003, close: true };
        fresh.0.insert(id.into(), vec![position, Measurement::Relation { relation, target: target.clone() }]);
        scene.edges.push(Edge { source: id.into(), relation, target, confidence: 1.0 });
        scene.nodes.push(node);
    }

    #[test]
    fn a_place_is_met_only_where_the_boxes_leave_no_doubt() {
        let goals = [
            json!({"kind": "in", "container": "bowl"}),
            json!({"kind": "in", "container": "bowl", "not": true}),
            json!({"kind": "on", "support": "table"}),
        ];
        for (what, at, met) in [
            ("in the bowl", IN_BOWL, [true, false, false]),
            ("on the table", ON_TABLE, [false, true, true]),
            ("above the bowl", [0.3, 0.0, 0.15], [false; 3]),
            ("in the corner of the bowl's box", [0.37, 0.07, 0.02], [false; 3]),
        ] {
            assert_eq!(goals.clone().map(|goal| finding(goal, at, |_, _| {}) == Finding::Met), met, "{what}");
        }
        let near = |within_m| json!({"kind": "near", "other": "bowl", "within_m": within_m});
        let findings = [0.4, 0.37].map(|within_m| finding(near(within_m), ON_TABLE, |_, _| {}));
        assert_eq!(findings, [Finding::Met, Finding::Missed]);
    }

    #[test]
    fn what_no_box_shows_has_no_evidence() {
        for goal in [
            json!({"kind": "upright"}),
            json!({"kind": "held", "robot": "arm"}),
            json!({"kind": "in", "container": "cup", "not": true}),
        ] {
            assert_eq!(finding(goal, ON_TABLE, |_, _| {}), Finding::NoEvidence);
        }
    }

    #[test]
    fn what_is_stale_counts_only_where_a_perceiver_has_found_it() {
        fn beside_ball(stale: &str, scene: &mut Scene, fresh: &mut Fresh) {
            see("cube", ON_TABLE, scene, fresh);
            see("ball", [0.1, 0.2, 0.02], scene, fresh);
            scene.node_mut(stale).unwrap().stale = true;
        }
        let near = |own| finding(json!({"kind": "near", "other": "ball", "within_m": 0.15}), ON_TABLE, own);
        assert_eq!(near(|scene, fresh| beside_ball("ball", scene, fresh)), Finding::NoEvidence);
        assert_eq!(near(|scene, fresh| beside_ball("cube", scene, fresh)), Finding::Met);
    }

    #[test]
    fn the_robots_own_sensors_are_never_overruled() {
        let in_bowl = |own| finding(json!({"kind": "in", "container": "bowl"}), IN_BOWL, own);
        assert_eq!(in_bowl(|scene, fresh| see("cube", ON_TABLE, scene, fresh)), Finding::Missed);
        assert_eq!(in_bowl(|scene, fresh| see("ball", IN_BOWL, scene, fresh)), Finding::Conflict);
        let gone = |scene: &mut Scene, _: &mut Fresh| {
            scene.nodes.push(Node { missing: true, ..node("cube", IN_BOWL, 0.04) });
        };
        assert_eq!(in_bowl(gone), Finding::Conflict);
        let held = |scene: &mut Scene, _: &mut Fresh| {
            scene.robots.entry("arm".into()).or_default().holding.insert("hand".into(), "cube".into());
        };
        assert_eq!(in_bowl(held), Finding::NoEvidence);
        let on_table = |at| {
            finding(json!({"kind": "on", "support": "table"}), at, |scene, fresh| {
                see("cube", ON_TABLE, scene, fresh)
            })
        };
        assert_eq!([ON_TABLE, IN_BOWL].map(on_table), [Finding::Met, Finding::Conflict]);
    }
}
