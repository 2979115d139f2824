//! A robot that the simulator has no model of: a disc or a tapered hand, swept along its driver's intent.
//!
//! This is geometry alone. It finds what is hit and what is let go in the air, but not what falls over after.

use phy_hal::Stroke;
use phy_workspaces::control::{Harm, Prospect, Rehearsal};
use phy_workspaces::geometry::{Footprint, Point, Pose};
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::{Node, Scene};
use phy_workspaces::shape::WALL_M;

use super::mishaps::Mishap;

const DISC_STEP_M: f64 = 0.02;
const HAND_STEP_M: f64 = 0.004;
const MAX_STEPS: f64 = 20_000.0;
/// Balls along the hand: how far each is from the fingertip, and its radius.
const HAND: [(f64, f64); 7] = [
    (0.005, 0.005),
    (0.015, 0.007),
    (0.03, 0.009),
    (0.05, 0.012),
    (0.075, 0.018),
    (0.105, 0.025),
    (0.14, 0.025),
];
/// A fingertip is set on things to teach them, and what is put down meets what it is put on.
const TOUCH_M: f64 = 0.003;
const HARMLESS_FALL_M: f64 = 0.015;

/// Points from `from`, not included, to `to`, as shares of the way.
fn shares(from: Point, to: Point, step_m: f64) -> impl Iterator<Item = f64> {
    let count = (from.distance(to) / step_m).ceil().clamp(1.0, MAX_STEPS) as u32;
    (1..=count).map(move |step| f64::from(step) / f64::from(count))
}

fn solids(scene: &Scene) -> impl Iterator<Item = &Node> {
    scene.nodes.iter().filter(|node| !node.missing && node.size.x > 0.0)
}

fn verdict(mishap: Option<Mishap>, path: Vec<Point>) -> Rehearsal {
    Rehearsal::new(mishap.as_ref().map_or(Prospect::Clear, Mishap::prospect), vec![path])
}

pub(super) fn drive(scene: &Scene, profile: &Profile, corners: &[Point]) -> Rehearsal {
    let others = scene.robots.iter().filter(|(id, view)| **id != profile.id && view.radius_m > 0.0);
    let others = others.map(|(id, view)| (id, Footprint::circle(view.pose.point(), view.radius_m)));
    let things = solids(scene).filter(|node| node.bottom_z() < 0.05).map(|node| (&node.id, node.footprint()));
    let obstacles: Vec<(&String, Footprint)> = things.chain(others).collect();
    let Some(&start) = corners.first().filter(|_| !obstacles.is_empty()) else {
        let why = "nothing is known of what stands on the floor".to_owned();
        return Rehearsal::new(Prospect::Unrehearsed { why }, vec![corners.to_vec()]);
    };
    let mut places = corners
        .windows(2)
        .flat_map(|leg| shares(leg[0], leg[1], DISC_STEP_M).map(|share| leg[0].toward(leg[1], share)));
    // It may leave what it is too near to already.
    let is_hit = |footprint: &Footprint, at| {
        footprint.distance(at) < profile.radius_m.min(footprint.distance(start)) - TOUCH_M
    };
    let mishap = places.find_map(|at| {
        let (id, _) = obstacles.iter().find(|(_, footprint)| is_hit(footprint, at))?;
        Some(Mishap { harm: Harm::Collide, object: (*id).clone(), at })
    });
    verdict(mishap, corners.to_vec())
}

pub(super) fn reach(scene: &Scene, robot: &str, table_z: f64, strokes: &[Stroke]) -> Rehearsal {
    let places = strokes.iter().filter_map(|stroke| match stroke {
        Stroke::Hand { wrist, fingertip } => Some((*wrist, *fingertip)),
        _ => None,
    });
    let path: Vec<Point> = places.clone().map(|(_, fingertip)| fingertip).collect();
    let Some((wrist, fingertip)) = places.clone().next() else {
        return Rehearsal::impossible("the driver does not say where its hand is");
    };
    let base = scene.robots.get(robot).map(|view| view.pose.point()).unwrap_or_default();
    let mut hand = Hand { scene, table_z, base, wrist, fingertip, load: None, obstacles: Vec::new() };
    let held = scene.robots.get(robot).and_then(|view| view.holding.values().next());
    held.into_iter().for_each(|id| hand.grasp(id));
    let is_handled =
        |node: &Node| held == Some(&node.id) || strokes.contains(&Stroke::Grasp(node.id.clone()));
    let standing = solids(scene).filter(|node| node.top_z() > table_z + TOUCH_M && !is_handled(node));
    hand.obstacles = standing.map(|node| (node, hand.depth_in(node).max(0.0))).collect();
    verdict(strokes.iter().find_map(|stroke| hand.make(stroke)), path)
}

struct Hand<'a> {
    scene: &'a Scene,
    table_z: f64,
    base: Point,
    wrist: Point,
    fingertip: Point,
    /// What it holds, and where that is in the frame of the fingertip.
    load: Option<(&'a Node, Point)>,
    /// Each with how deep the hand seemed to be in it at the start, since it must be able to leave.
    obstacles: Vec<(&'a Node, f64)>,
}

impl Hand<'_> {
    fn make(&mut self, stroke: &Stroke) -> Option<Mishap> {
        match stroke {
            Stroke::Hand { wrist, fingertip } => {
                let (old_wrist, old_tip) = (self.wrist, self.fingertip);
                shares(old_tip, *fingertip, HAND_STEP_M).find_map(|share| {
                    (self.wrist, self.fingertip) =
                        (old_wrist.toward(*wrist, share), old_tip.toward(*fingertip, share));
                    let is_hit =
                        |(node, allowed_m): &&(&Node, f64)| self.depth_in(node) > allowed_m + TOUCH_M;
                    let (node, _) = self.obstacles.iter().find(is_hit)?;
                    Some(Mishap { harm: Harm::Collide, object: node.id.clone(), at: self.fingertip })
                })
            }
            Stroke::Grasp(id) => {
                self.grasp(id);
                None
            }
            Stroke::Release => self.release(),
            _ => None,
        }
    }

    fn grasp(&mut self, id: &str) {
        let from_tip = |center: Point| self.frame().to_local(center).with_z(center.z - self.fingertip.z);
        self.load = self.scene.node(id).map(|node| (node, from_tip(node.center)));
    }

    /// The hand turns with the arm about its base, and its load with it.
    fn frame(&self) -> Pose {
        Pose::new(self.fingertip.x, self.fingertip.y, self.base.bearing_to(self.fingertip))
    }

    fn carried(&self) -> Option<(&Node, Point)> {
        let (node, offset) = self.load?;
        Some((node, self.frame().to_map(offset).with_z(self.fingertip.z + offset.z)))
    }

    fn release(&mut self) -> Option<Mishap> {
        let (node, at) = self.carried()?;
        let under = self.obstacles.iter().filter(|(other, _)| other.footprint().distance(at) < 0.0);
        let tops = under.map(|(other, _)| other.surface.map_or(other.top_z(), |surface| surface.z));
        let ground_z = tops.filter(|z| *z < at.z).fold(self.table_z, f64::max);
        let has_liquid = node.vessel.as_ref().is_some_and(|vessel| vessel.volume_ml > 0.0);
        let harm = if has_liquid { Harm::Spill } else { Harm::Drop };
        let falls = at.z - node.size.z / 2.0 - ground_z > HARMLESS_FALL_M;
        let mishap = falls.then(|| Mishap { harm, object: node.id.clone(), at });
        self.load = None;
        mishap
    }

    /// How far the hand or its load reaches into a thing; negative while they are clear of it.
    fn depth_in(&self, node: &Node) -> f64 {
        let length_m = self.fingertip.distance(self.wrist).max(1e-6);
        let balls = HAND.iter().filter(|(along_m, _)| *along_m <= length_m).map(|(along_m, radius_m)| {
            let center = self.fingertip.toward(self.wrist, along_m / length_m);
            depth(node, center, *radius_m, *radius_m)
        });
        let load = self
            .carried()
            .map(|(load, at)| depth(node, at, load.size.x.min(load.size.y) / 2.0, load.size.z / 2.0));
        balls.chain(load).fold(f64::MIN, f64::max)
    }
}

/// How far an upright cylinder reaches into a thing. A container is hollow.
fn depth(node: &Node, center: Point, radius_m: f64, half_height_m: f64) -> f64 {
    let (outside_m, low_z) = (node.footprint().distance(center), center.z - half_height_m);
    let solid =
        (radius_m - outside_m).min(node.top_z() - low_z).min(center.z + half_height_m - node.bottom_z());
    match node.surface.filter(|surface| surface.contains) {
        Some(floor) => solid.min((radius_m + outside_m + WALL_M).max(floor.z - low_z)),
        None => solid,
    }
}
