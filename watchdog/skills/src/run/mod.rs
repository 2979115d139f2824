//! Carries out a motion plan, one tick at a time.

mod confirming;
mod context;
mod dipping;
mod gripping;
mod pouring;
mod sight;
mod stream;
mod walking;

use std::collections::VecDeque;

use phy_hal::{GripperState, Setpoint, Tracking};
use phy_model::action::{Cause, Effect, Outcome};

pub(crate) use self::context::{Context, Witness};
pub(crate) use self::sight::Sight;
pub(crate) use self::stream::{Form, PolicyStream, commanded_row, has_gripper, joint_row};
use crate::primitive::{MotionPlan, Primitive};

/// How long a robot is given to come to rest.
const SETTLING_S: f64 = 2.0;

pub(crate) struct RunningSkill {
    primitives: VecDeque<Primitive>,
    count: usize,
    moves: bool,
    /// The ticks in the present primitive.
    elapsed: u64,
    /// The gripper as the present primitive found it.
    gripper: GripperState,
    /// What to report once the primitives are done.
    outcome: Outcome,
    /// It has failed, and waits only for the robot to stand still.
    is_braking: bool,
}

impl RunningSkill {
    pub fn new(plan: MotionPlan) -> Self {
        let mut outcome = Outcome::completed(plan.result.clone());
        let doses =
            plan.primitives.iter().any(|primitive| matches!(primitive, Primitive::Dip(dip) if dip.is_dose));
        outcome.effect.extend(doses.then(|| (dipping::DOSED_ML.to_owned(), 0.0)));
        Self {
            count: plan.primitives.len(),
            moves: plan.moves(),
            primitives: plan.primitives,
            elapsed: 0,
            gripper: GripperState::default(),
            outcome,
            is_braking: false,
        }
    }

    /// Does one tick's work, and returns the outcome once there is one.
    pub fn advance(&mut self, cx: &mut Context<'_>) -> Option<Outcome> {
        while let Some(mut primitive) = self.primitives.pop_front() {
            match self.run(&mut primitive, cx) {
                Ok(true) => self.elapsed = 0,
                Ok(false) => {
                    self.elapsed += 1;
                    self.primitives.push_front(primitive);
                    return None;
                }
                Err(why) => self.fail(cx, &why),
            }
        }
        if self.is_braking && !cx.has_come_to_rest(self.elapsed) {
            self.elapsed += 1;
            return None;
        }
        Some(self.outcome.clone())
    }

    /// `true` once the primitive is done.
    fn run(&mut self, primitive: &mut Primitive, cx: &mut Context<'_>) -> Result<bool, String> {
        let elapsed = self.elapsed;
        match primitive {
            Primitive::Pause { seconds } => Ok(elapsed >= cx.ticks(*seconds)),
            Primitive::Settle => {
                Ok(cx.write(Setpoint::Settle)? == Tracking::Reached || elapsed > cx.ticks(SETTLING_S))
            }
            Primitive::Follow { arm, controller } => {
                cx.guard(*arm, elapsed)?;
                match controller.setpoint(cx.state())? {
                    Some(setpoint) => cx.write(setpoint).map(|_| false),
                    None => Ok(true),
                }
            }
            Primitive::Delegate(setpoint) => Ok(cx.write(setpoint.clone())? == Tracking::Reached),
            Primitive::Jog(controller) => {
                (0..cx.robot.arms.len()).try_for_each(|arm| cx.guard(arm, elapsed))?;
                match controller.setpoint(cx.state())? {
                    Some(setpoint) => cx.write_unplanned(setpoint, cx.robot.model.braking_s).map(|()| false),
                    None => Ok(true),
                }
            }
            Primitive::JogGripper { arm, is_opening } => gripping::jog(cx, *arm, *is_opening),
            Primitive::Gripper { arm, goal, expected } => self.move_gripper(cx, *arm, *goal, expected),
            Primitive::Dip(dip) => dipping::advance(dip, cx, elapsed, &mut self.outcome),
            Primitive::Pour(pour) => Ok(pouring::advance(pour, cx, elapsed, &mut self.outcome)),
            Primitive::Walk(walk) => walking::advance(walk, cx, elapsed),
            Primitive::Look(gaze) => cx.look(gaze.clone()),
            Primitive::TryLook(gaze) => cx.look(gaze.clone()).or_else(|why| {
                self.outcome.result = format!("Saw nothing: {why}");
                Ok(true)
            }),
            Primitive::Survey { id } => cx.survey(id).map(|()| true),
            Primitive::Confirm { object, support } => {
                let result = confirming::advance(object, support, cx, elapsed)?;
                Ok(result.map(|result| self.outcome.result = result).is_some())
            }
            Primitive::TorqueOff => cx.body.release(cx.index).map(|()| true),
            Primitive::Fail(why) => Err(why.clone()),
        }
    }

    /// Brakes, and reports the failure once the robot stands still.
    fn fail(&mut self, cx: &mut Context<'_>, why: &str) {
        if self.moves {
            cx.body.stop(cx.index);
        }
        let effect = std::mem::take(&mut self.outcome.effect);
        self.outcome = Outcome { effect, ..Outcome::failed(format!("Failed: {why}")) };
        (self.primitives, self.elapsed, self.is_braking) = (VecDeque::new(), 0, self.moves);
    }

    /// A load has left a hand. That is a failure unless the jaws are meant to be letting go.
    pub fn note_loss(&mut self, cx: &mut Context<'_>, id: &str) {
        let is_opening =
            matches!(self.primitives.front(), Some(Primitive::Gripper { .. } | Primitive::JogGripper { .. }));
        if self.moves && !is_opening && !self.is_braking {
            cx.witness.set_down = None;
            self.fail(cx, &format!("{id} has slipped out of the gripper"));
            self.outcome.cause = Some(Cause::Slipped);
        }
    }

    /// Whether it has planned arm motions still to make.
    pub fn needs_its_sweeps(&self) -> bool {
        self.is_braking
            || self
                .primitives
                .iter()
                .any(|primitive| !matches!(primitive, Primitive::Walk(_) | Primitive::Settle))
    }

    pub fn is_jog(&self) -> bool {
        matches!(self.primitives.front(), Some(Primitive::Jog(_) | Primitive::JogGripper { .. }))
    }

    pub fn progress(&self, tick_s: f64) -> f64 {
        match self.primitives.front() {
            Some(Primitive::Pause { seconds }) => {
                (self.elapsed as f64 * tick_s / seconds.max(tick_s)).min(1.0)
            }
            _ => (1.0 - self.primitives.len() as f64 / self.count.max(1) as f64).max(0.0),
        }
    }

    pub fn into_effect(self) -> Effect {
        self.outcome.effect
    }
}
