//! What hands hold. A held thing goes with its tool, with or without a camera.

use phy_model::geometry::{Point, round};
use phy_model::scene::Node;
use phy_model::shape::ShapeKind;
use phy_model::spatial::{Pose3, Quat, Vec3, heading, upright};

use crate::hold::Hold;
use crate::track::Track;
use crate::tracker::Tracker;

/// What is felt may differ from a thing's width by this share, or by this much if that is more.
const WIDTH_SHARE: f64 = 0.2;
const WIDTH_SLACK_M: f64 = 0.005;
/// A thing is between the jaws if its middle is this near to theirs, or its own radius if that is more.
const BETWEEN_M: f64 = 0.02;
/// A thing that is seen further than this from where a hand would have it is not what that hand holds.
const ELSEWHERE_M: f64 = 0.05;
/// A held thing that is seen turned by less than this is where it was believed to be.
const TURNED_RAD: f64 = 0.04;
/// Let go from no higher than this, a thing is taken to be where it was let go.
const HARMLESS_FALL_M: f64 = 0.015;

/// A gripper as it is measured.
#[derive(Clone, Copy, Debug)]
pub struct Jaws {
    /// In the map frame.
    pub tool: Pose3,
    pub width_m: f64,
    /// The middle between them, along the tool's Y.
    pub center_m: f64,
}

/// What became of a thing that has left a hand.
#[derive(Clone, Debug, PartialEq)]
pub enum Release {
    /// Another hand has it.
    HandedOver,
    /// On this, or on the bare ground.
    SetDown(Option<String>),
    /// From this place.
    Dropped(Point),
}

impl Jaws {
    /// Whether what they feel can be something of this width.
    pub fn fit(&self, object_m: f64) -> bool {
        (self.width_m - object_m).abs() < (WIDTH_SHARE * object_m).max(WIDTH_SLACK_M)
    }
}

fn hides_its_spin(node: &Node) -> bool {
    matches!(node.shape, Some(ShapeKind::Cylinder | ShapeKind::Sphere))
}

impl Tracker {
    pub fn hold(&self, robot: &str, arm: usize) -> Option<&Hold> {
        self.holds.iter().find(|hold| hold.arm == arm && hold.robot == robot)
    }

    /// Two in the middle of a hand-over.
    pub fn holders(&self, id: &str) -> impl Iterator<Item = &Hold> {
        self.holds.iter().filter(move |hold| hold.object == id)
    }

    pub fn holds(&self) -> &[Hold] {
        &self.holds
    }

    /// A hold on something that is not tracked is dropped.
    pub fn add_hold(&mut self, hold: Hold) {
        self.holds.retain(|known| known.arm != hold.arm || known.robot != hold.robot);
        if let Some(track) = self.get_mut(&hold.object) {
            (track.support, track.node.missing, track.node.hidden, track.node.stale) =
                (None, false, None, false);
            self.holds.push(hold);
        }
    }

    /// The jaws have closed on this. If its middle should be `aside_m` from theirs, they know its place across them
    /// better than any camera.
    pub fn take_hold(&mut self, robot: &str, arm: usize, id: &str, jaws: Jaws, aside_m: Option<f64>) {
        let Some(track) = self.get(id) else { return };
        let mut in_hand = jaws.tool.inv_mul(&upright(self.resting_center(track), track.node.yaw));
        in_hand.translation.y = aside_m.map_or(in_hand.translation.y, |aside_m| jaws.center_m + aside_m);
        let leaning = track.node.shape.zip(track.node.attitude).filter(|_| self.holders(id).next().is_none());
        let mut hold = Hold::new(robot, arm, id, round(jaws.width_m, 4), in_hand);
        hold.tool = jaws.tool;
        self.add_hold(hold);
        if let Some((shape, attitude)) = leaning {
            self.lay(id, shape.stable_up(attitude.pose().rotation.conjugate() * Vec3::Z));
        }
    }

    pub fn set_firm(&mut self, robot: &str, arm: usize, is_firm: bool) {
        let held = self.holds.iter_mut().filter(|hold| hold.robot == robot && hold.arm == arm);
        held.for_each(|hold| hold.is_firm = is_firm);
    }

    /// A held thing is to be put down with this direction of its own up.
    pub fn lay(&mut self, id: &str, up: Vec3) {
        let Some(track) = self.get_mut(id) else { return };
        let (before, mut pose) = (track.node.local_pose(), track.node.pose());
        pose.rotation = Quat::from_rotation_arc((pose.rotation * up).normalize(), Vec3::Z) * pose.rotation;
        track.node.set_pose(pose, &track.own_outline());
        let change = before * track.node.local_pose().inverse();
        for hold in self.holds.iter_mut().filter(|hold| hold.object == id) {
            hold.set_in_hand(hold.in_hand() * change);
        }
    }

    /// The loose thing that should be between the jaws, and is as wide as what they feel.
    pub fn between(&self, jaws: Jaws) -> Option<&Track> {
        let middle = Point::from(jaws.tool * (Vec3::Y * jaws.center_m));
        self.tracks().iter().find(|Track { node, posture, .. }| {
            let is_there = middle.ground_distance(node.center)
                < BETWEEN_M.max(node.size.x.min(node.size.y) / 2.0)
                && (node.bottom_z() - WIDTH_SLACK_M..node.top_z() + WIDTH_SLACK_M).contains(&middle.z);
            let fits = jaws.fit(node.size.x) || jaws.fit(node.size.y);
            !node.fixed && !node.missing && posture.is_none() && is_there && fits
        })
    }

    /// Keeps what an arm holds with its tool.
    pub fn carry(&mut self, robot: &str, arm: usize, tool: Pose3, seconds: f64) {
        let Some(hold) = self.holds.iter_mut().find(|hold| hold.arm == arm && hold.robot == robot) else {
            return;
        };
        hold.tool = tool;
        let (pose, id) = (tool * hold.in_hand(), hold.object.clone());
        let Some(track) = self.get_mut(&id) else { return };
        let from = track.node.frame();
        track.node.move_to(Point::from(pose.translation).rounded(4));
        (track.support, track.node.missing, track.node.seen_s) = (None, false, Some(seconds));
        if !hides_its_spin(&track.node) || track.node.attitude.is_some() || track.front_doubt.is_some() {
            track.node.yaw = round(heading(pose.rotation * Vec3::X), 3);
        }
        let to = track.node.frame();
        self.take_along(&id, &from, &to);
    }

    /// Holds a sighting against the hands that are believed to have the thing, and says whether any still is.
    pub(crate) fn correct_holds(&mut self, seen: &Track) -> bool {
        let (doubt_m, pose) = (5.0 * seen.deviation_m, seen.node.pose());
        let local = self.get(&seen.node.id).map(|track| track.node.local_pose()).unwrap_or_default();
        self.holds.retain_mut(|hold| {
            if hold.object != seen.node.id {
                return true;
            }
            let mut believed = hold.tool * hold.in_hand() * local;
            let shift = pose.translation - believed.translation;
            let turn = match seen.node.shape {
                Some(ShapeKind::Sphere) | None => Quat::IDENTITY,
                Some(ShapeKind::Cylinder) => {
                    Quat::from_rotation_arc(believed.rotation * Vec3::Z, pose.rotation * Vec3::Z)
                }
                Some(_) => pose.rotation * believed.rotation.conjugate(),
            };
            if shift.length() > doubt_m {
                believed.translation += if shift.z.abs() > doubt_m { shift } else { shift.with_z(0.0) };
            }
            if turn.angle_between(Quat::IDENTITY) > TURNED_RAD {
                believed.rotation = turn * believed.rotation;
            }
            hold.set_in_hand(hold.tool.inv_mul(&believed) * local.inverse());
            shift.length() < doubt_m + ELSEWHERE_M
        });
        self.holders(&seen.node.id).next().is_some()
    }

    /// The arm no longer feels its load. Gives the load's id, and what became of it.
    pub fn let_go(&mut self, robot: &str, arm: usize, ground_z: f64) -> Option<(String, Release)> {
        let at = self.holds.iter().position(|hold| hold.arm == arm && hold.robot == robot)?;
        let node = self.get(&self.holds[at].object)?.node.clone();
        let below = self.surface_at(node.center, node.center.z);
        let (surface_z, support) =
            below.map_or((ground_z, None), |(on, surface)| (surface.z, Some(on.id.clone())));
        self.holds.remove(at);
        if self.holders(&node.id).next().is_some() {
            return Some((node.id, Release::HandedOver));
        }
        let has_fallen = node.bottom_z() - surface_z > HARMLESS_FALL_M;
        let track = self.get_mut(&node.id)?;
        track.node.move_to(node.center.with_z(surface_z + node.size.z / 2.0).rounded(4));
        // Any sighting is better than this.
        (track.node.missing, track.deviation_m) = (has_fallen, 1.0);
        Some((node.id, if has_fallen { Release::Dropped(node.center) } else { Release::SetDown(support) }))
    }
}
