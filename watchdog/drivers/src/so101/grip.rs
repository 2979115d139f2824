//! The jaw. An action leaves it pressing only on an object that the arm knows, since anything else may be a finger.

use phy_workspaces::geometry::round;

use super::beliefs::{Held, Thing};
use super::kinematics::width_m;
use super::motion::{Motion, Progress};
use super::script::Step;
use super::{GRIPPER, So101, TICK_S};

pub(super) const JAW_RAD_S: f64 = 0.7;
/// How far the gripper's goal goes past what it presses on.
const SQUEEZE: f64 = 0.12;
/// How far the jaw backs off what it pressed on: about 15 mm at the fingertip.
const RELIEF: f64 = 0.2;
/// What is felt may differ from an object's width by this share, or by this much if that is more.
const WIDTH_SHARE: f64 = 0.2;
const WIDTH_SLACK_M: f64 = 0.005;
/// An object is between the jaws if its middle is this near to theirs.
const BETWEEN_M: f64 = 0.02;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Jaw {
    /// It is free, or holds what it is meant to.
    #[default]
    Settled,
    /// An action has been closing it from this angle, and what it meets is not known to be right.
    Closing(f64),
    /// That action was broken off, and the jaw backs off as soon as its servo answers.
    Abandoned(f64),
}

fn is_width_of(felt_m: f64, object_m: f64) -> bool {
    (felt_m - object_m).abs() < (WIDTH_SHARE * object_m).max(WIDTH_SLACK_M)
}

impl So101 {
    /// Moves the jaw's goal a little toward an angle, but never far past what stops the jaw.
    pub(super) fn nudge_jaw(&mut self, toward: f64, rad_s: f64) {
        let (jaw, step) = (self.servos.angle(GRIPPER), rad_s * TICK_S);
        let next = toward
            .clamp(0.0, self.setup.calibration.travel(GRIPPER))
            .clamp(self.jaw_aim - step, self.jaw_aim + step);
        self.jaw_aim = next.clamp((jaw - SQUEEZE).min(self.jaw_aim), (jaw + SQUEEZE).max(self.jaw_aim));
    }

    fn move_jaw(&mut self, angle: f64) -> Progress {
        let (before, jaw) = (self.jaw_aim, self.servos.angle(GRIPPER));
        // A load that it has already is not let go for being unknown.
        if self.jaw == Jaw::Settled && angle < jaw && !self.is_clamped() {
            self.jaw = Jaw::Closing(jaw);
        }
        self.nudge_jaw(angle, JAW_RAD_S);
        let is_moving = (self.jaw_aim - before).abs() > 0.003 || self.history.is_turning(GRIPPER..6);
        match is_moving {
            false if self.jaw_aim - jaw > SQUEEZE * 0.9 => {
                Err("something keeps the gripper from opening".to_owned())
            }
            _ => Ok(!is_moving),
        }
    }

    pub(super) fn set_jaw(&mut self, motion: &mut Motion, angle: f64) -> Progress {
        if !self.move_jaw(angle)? {
            return Ok(false);
        }
        if self.jaw == Jaw::Settled || !self.is_clamped() {
            self.jaw = Jaw::Settled;
            return Ok(true);
        }
        // In the middle of a pick or a placing, the jaw is not meant to meet anything.
        let known = self.beliefs.things.values().find_map(|thing| self.hold_on(thing));
        match known.filter(|_| motion.script.steps.is_empty()) {
            Some(held) => self.take_hold(motion, held),
            None => self.reopen(motion, format!("{} that it does not know; teach it first", self.felt())),
        }
        Ok(true)
    }

    pub(super) fn grasp(&mut self, motion: &mut Motion, held: &Held) -> Progress {
        if !self.move_jaw(0.0)? {
            return Ok(false);
        }
        let (id, object_m) = (&held.id, 2.0 * held.across_m);
        if self.is_clamped() && is_width_of(self.gap_m(), object_m) {
            self.take_hold(motion, held.clone());
        } else {
            self.beliefs.change(id, |thing| (thing.node.missing, thing.support) = (true, None));
            let (felt, object_mm) = (self.felt(), object_m * 1000.0);
            self.reopen(
                motion,
                format!("{felt} where {id} should be, {object_mm:.0} mm wide; teach its place"),
            );
        }
        Ok(true)
    }

    fn gap_m(&self) -> f64 {
        width_m(self.servos.angle(GRIPPER))
    }

    fn felt(&self) -> String {
        match self.is_clamped() {
            true => format!("something {:.0} mm wide", self.gap_m() * 1000.0),
            false => "nothing".to_owned(),
        }
    }

    /// How the jaws hold this, if it should be between them and is as wide as what they feel.
    fn hold_on(&self, Thing { node, .. }: &Thing) -> Option<Held> {
        let (chain, joints, gap_m) = (&self.setup.chain, self.joints(), self.gap_m());
        let point = chain.grip(joints, gap_m / 2.0).point;
        let is_there = point.ground_distance(node.center) < BETWEEN_M && point.z < node.top_z();
        let fits = [node.size.x, node.size.y].into_iter().any(|side| is_width_of(gap_m, side));
        (!node.fixed && !node.missing && is_there && fits).then(|| Held {
            id: node.id.clone(),
            across_m: gap_m / 2.0,
            below_m: point.z - node.center.z,
            twist: node.yaw - chain.heading_to(point) - joints[4],
        })
    }

    fn take_hold(&mut self, motion: &mut Motion, held: Held) {
        let (gap_m, load) = (self.gap_m(), self.servos.readings[GRIPPER].load * 100.0);
        motion.script.result += &format!("; the gripper feels {:.0} mm at {load:.0}% load", gap_m * 1000.0);
        (self.beliefs.held, self.jaw) =
            (Some(Held { across_m: round(gap_m / 2.0, 4), ..held }), Jaw::Settled);
        self.feel();
    }

    /// The rest of the action is to open the jaw again, and to fail.
    fn reopen(&mut self, motion: &mut Motion, felt: String) {
        let jaw = self.servos.angle(GRIPPER);
        let from = if let Jaw::Closing(from) = self.jaw { from } else { jaw };
        let why = format!("the gripper closed on {felt}. It has opened again");
        motion.script.steps = [Step::Jaw(from.max(jaw + RELIEF)), Step::Fail(why)].into();
    }

    /// Called when an action ends before its time.
    pub(super) fn abandon_grip(&mut self) {
        if let Jaw::Closing(from) = self.jaw {
            self.jaw = Jaw::Abandoned(from);
            self.relieve_jaw();
        }
    }

    /// With one goal and not by steps, so that it is done even if nothing more can be sent.
    pub(super) fn relieve_jaw(&mut self) {
        if let Jaw::Abandoned(from) = self.jaw
            && self.servos.answers(GRIPPER)
        {
            // A light touch cannot be felt, so it backs off in any case, but then no further than it has come.
            let jaw = self.servos.angle(GRIPPER);
            let open = if self.is_clamped() { jaw + RELIEF } else { from.clamp(jaw, jaw + RELIEF) };
            self.servos.hold_at([(GRIPPER, open)]);
            self.jaw = Jaw::Settled;
        }
    }
}
