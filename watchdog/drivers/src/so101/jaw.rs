//! The moving jaw. If an action ends while it closes, it backs off, since what it has met may be a finger.

use phy_hal::{GripperGoal, Tracking};

use super::model::jaw_angle;
use super::servos::Servos;
use super::stillness::History;
use super::{GRIPPER, TICK_S};

const JAW_RAD_S: f64 = 0.7;
/// How far its goal goes past what it presses on.
const SQUEEZE: f64 = 0.12;
/// How far it backs off what it pressed on: about 15 mm at the fingertip.
const RELIEF: f64 = 0.2;
/// It presses on something if it stands this far off its goal, under this much load.
const CLAMP_STRAIN: f64 = 0.04;
const CLAMP_LOAD: f64 = 0.1;

#[derive(Default)]
pub(super) struct Jaw {
    /// The angle that it should have in this tick.
    pub aim: f64,
    phase: Phase,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    /// It is free, or holds what it is meant to.
    #[default]
    Settled,
    /// An action has been closing it from this angle, and what it meets is not known to be right.
    Closing(f64),
    /// That action was broken off, and the jaw backs off as soon as its servo answers.
    Abandoned(f64),
}

pub(super) fn is_clamped(servos: &Servos) -> bool {
    servos.strain(GRIPPER) < -CLAMP_STRAIN && servos.readings[GRIPPER].load >= CLAMP_LOAD
}

impl Jaw {
    /// It goes on pressing as hard as it does.
    pub fn engage(&mut self, servos: &Servos) {
        self.aim = servos.angle(GRIPPER) + servos.strain(GRIPPER);
    }

    /// One tick on the way to a goal.
    pub fn head_for(
        &mut self,
        goal: GripperGoal,
        servos: &Servos,
        history: &History,
    ) -> Result<Tracking, String> {
        let (before, now, travel) = (self.aim, servos.angle(GRIPPER), servos.calibration.travel(GRIPPER));
        let angle = match goal {
            GripperGoal::Width(width_m) => jaw_angle(width_m),
            GripperGoal::Travel(share) | GripperGoal::Follow(share) => share * travel,
            GripperGoal::Close => 0.0,
            GripperGoal::Hold | GripperGoal::HoldFirmly => {
                self.phase = Phase::Settled;
                return Ok(Tracking::Reached);
            }
            GripperGoal::Inch { is_opening } => {
                self.nudge(if is_opening { travel } else { 0.0 }, JAW_RAD_S / 2.0, servos);
                return Ok(Tracking::Pending);
            }
        };
        // A load that it has already is not let go for being unknown.
        if self.phase == Phase::Settled && angle < now && !is_clamped(servos) {
            self.phase = Phase::Closing(now);
        }
        let is_followed = matches!(goal, GripperGoal::Follow(_));
        self.nudge(angle, if is_followed { 2.0 * JAW_RAD_S } else { JAW_RAD_S }, servos);
        if (self.aim - before).abs() > 0.003 || history.is_turning(GRIPPER..6) {
            return Ok(Tracking::Pending);
        }
        if self.aim - now > SQUEEZE * 0.9 {
            return Err("something keeps the gripper from opening".to_owned());
        }
        if !is_clamped(servos) {
            self.phase = Phase::Settled;
        }
        Ok(Tracking::Reached)
    }

    /// Moves the goal a little toward an angle, but never far past what stops the jaw.
    fn nudge(&mut self, toward: f64, rad_s: f64, servos: &Servos) {
        let (now, step) = (servos.angle(GRIPPER), rad_s * TICK_S);
        let next =
            toward.clamp(0.0, servos.calibration.travel(GRIPPER)).clamp(self.aim - step, self.aim + step);
        self.aim = next.clamp((now - SQUEEZE).min(self.aim), (now + SQUEEZE).max(self.aim));
    }

    /// Called when an action ends before its time.
    pub fn abandon(&mut self, servos: &mut Servos) {
        if let Phase::Closing(from) = self.phase {
            self.phase = Phase::Abandoned(from);
            self.relieve(servos);
        }
    }

    /// With one goal and not by steps, so that it is done even if nothing more can be sent.
    pub fn relieve(&mut self, servos: &mut Servos) {
        if let Phase::Abandoned(from) = self.phase
            && servos.answers(GRIPPER)
        {
            // A light touch cannot be felt, so it backs off in any case, but then no further than it has come.
            let now = servos.angle(GRIPPER);
            let open = if is_clamped(servos) { now + RELIEF } else { from.clamp(now, now + RELIEF) };
            servos.hold_at([(GRIPPER, open)]);
            self.phase = Phase::Settled;
        }
    }
}
