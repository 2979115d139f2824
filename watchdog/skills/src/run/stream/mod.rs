//! Following a stream of rows, from a policy or from an operator's leader arm.
//!
//! A row is a goal, which is never changed: the arm gets there within its speeds, or the row is refused and the arm
//! holds. The fingers take whatever they close on.

mod form;
mod grip;

use std::collections::VecDeque;

use phy_hal::target::{Chunk, Fault, Feedback, Limit, Promise, Step, Stream};
use phy_hal::{GripperGoal, Setpoint};
use phy_model::action::Outcome;
use phy_model::robot::{Joints, between};
use phy_motion::Objection;

use self::form::ArmGoal;
pub(crate) use self::form::{Form, commanded_row, has_gripper, joint_row};
use self::grip::{Grip, goal_width_m};
use super::Context;
use crate::robot::Robot;

/// A live row is given up this long after its time, so that a silent sender leaves nothing moving.
const SILENCE_S: f64 = 0.15;
/// A goal changes with no ramp, which a faster tool would overshoot.
const MAX_TOOL_M_S: f64 = 0.5;
/// An operator's rows come by the wall clock, so a slow simulator gets one in every tick. If each were a step, the
/// recorder would slow it further.
const MIN_LED_STEP_S: f64 = 1.0 / 60.0;

struct Row {
    numbers: Vec<f64>,
    arms: Vec<ArmGoal>,
}

pub(crate) struct PolicyStream {
    form: Form,
    period_s: f64,
    is_live: bool,
    /// The shares of the joints' planned speeds, and the tool's speed.
    pace: (f64, f64),
    rows: VecDeque<Row>,
    /// The row under way, and how much of its period is left.
    row: Option<(Row, f64)>,
    /// What was left of the tick in which the last row ended.
    spare_s: f64,
    /// With the tick at which it began.
    step: Option<(Step, u64)>,
    grips: Vec<Grip>,
    elapsed: u64,
    /// When the live rows are given up, and when the hand last ran into something.
    silent_at: Option<u64>,
    bumped_at: u64,
    done: Option<Promise<Feedback>>,
    /// Why rows were given up after their chunk had been answered. It refuses the next.
    objection: Option<Fault>,
    is_taken_over: bool,
    is_finished: bool,
    /// What to report once the robot stands still, and the tick at which that was decided.
    ending: Option<(Outcome, u64)>,
}

impl PolicyStream {
    pub fn new(robot: &Robot, tick_s: f64, stream: &Stream, is_speed_reduced: bool) -> Result<Self, String> {
        let (form, control_hz) = Form::of(robot, tick_s, stream)?;
        let joint_share = robot.model.stream_pace / if is_speed_reduced { 2.0 } else { 1.0 };
        Ok(Self {
            form,
            period_s: 1.0 / control_hz,
            is_live: stream.is_live,
            pace: (joint_share, robot.tool_m_s(is_speed_reduced).min(MAX_TOOL_M_S)),
            rows: VecDeque::new(),
            row: None,
            spare_s: 0.0,
            step: None,
            grips: vec![Grip::default(); robot.arms.len()],
            elapsed: 0,
            silent_at: None,
            bumped_at: 0,
            done: None,
            objection: None,
            is_taken_over: false,
            is_finished: false,
            ending: None,
        })
    }

    pub fn is_starved(&self) -> bool {
        !self.is_live
            && !self.is_taken_over
            && !self.is_finished
            && self.done.is_none()
            && self.ending.is_none()
    }

    /// The step that began last.
    pub fn step(&self) -> Option<Step> {
        self.step.as_ref().map(|(step, _)| step.clone())
    }

    /// A chunk is refused whole if any of its rows breaks a limit.
    pub fn feed(&mut self, cx: &Context<'_>, chunk: &Chunk, done: Promise<Feedback>) {
        if self.is_finished || self.ending.is_some() {
            return;
        }
        let taken =
            if self.is_taken_over { Ok(()) } else { self.take(cx, self.form, chunk.rows(), self.is_live) };
        match taken {
            Err(refusal) => done.settle(Err(refusal)),
            Ok(()) if self.is_live => done.keep(Feedback::overridden(self.is_taken_over)),
            Ok(()) => self.done = Some(done),
        }
    }

    /// An operator's row takes the place of all others, until there is none.
    pub fn intervene(&mut self, cx: &Context<'_>, row: Option<&[f64]>) -> Result<(), Fault> {
        if std::mem::replace(&mut self.is_taken_over, row.is_some()) != row.is_some() {
            self.hold(cx);
            self.objection = None;
            if let Some(done) = self.done.take_if(|_| row.is_none()) {
                done.keep(Feedback::overridden(true));
            }
        }
        row.map_or(Ok(()), |row| self.take(cx, Form::LEADER, &[row.to_vec()], true))
    }

    fn take(&mut self, cx: &Context<'_>, form: Form, rows: &[Vec<f64>], is_live: bool) -> Result<(), Fault> {
        let resolved = self.objection.take().map_or_else(|| self.resolve(cx, form, rows, is_live), Err);
        let rows = resolved.inspect_err(|_| self.hold(cx))?;
        if is_live {
            self.silent_at = Some(self.elapsed + cx.ticks(rows.len() as f64 * self.period_s + SILENCE_S));
            (self.rows, self.row, self.spare_s) = (VecDeque::new(), None, 0.0);
        }
        self.rows.extend(rows);
        Ok(())
    }

    /// Only the rows themselves are checked here, which is quick. The way between them is checked as it is gone.
    fn resolve(
        &self,
        cx: &Context<'_>,
        form: Form,
        rows: &[Vec<f64>],
        is_live: bool,
    ) -> Result<Vec<Row>, Fault> {
        let under_way = self.row.as_ref().map(|(row, _)| row);
        // A live chunk replaces the rows that wait, so the arm never gets to the last of those.
        let last = if is_live { under_way.or(self.rows.front()) } else { self.rows.back().or(under_way) };
        // Live changes count from where the arm is, or their goal could run away from it.
        let mut from: Vec<Joints> = match last.filter(|_| form.is_absolute() || !is_live) {
            Some(row) => row.arms.iter().map(|goal| goal.joints.clone()).collect(),
            None => cx.state().arms.iter().map(|arm| arm.commanded.clone()).collect(),
        };
        let obstacles = Vec::from_iter((0..form.arms()).map(|arm| cx.obstacles(arm)));
        let grips = self.grips.iter().zip(&cx.robot.arms).zip(&cx.state().arms);
        let mut widths_m =
            Vec::from_iter(grips.map(|((grip, arm), state)| grip.widest_m(arm, state.gripper)));
        let mut resolve = |numbers: &Vec<f64>| {
            let arms = form.resolve(cx.robot, &from, numbers)?;
            for (arm, goal) in arms.iter().enumerate() {
                cx.checker(arm, &obstacles[arm]).check_step(&from[arm], &goal.joints).map_err(refusal)?;
                // Closing fingers stop at what they meet, so they count as no narrower than they are.
                let (now_m, from_m) = (cx.state().arms[arm].gripper.width_m, widths_m[arm]);
                let to_m = goal.gripper.map_or(from_m, |it| goal_width_m(&cx.robot.arms[arm], it).max(now_m));
                if to_m > now_m {
                    let (before, after) = ((from[arm].as_slice(), from_m), (goal.joints.as_slice(), to_m));
                    cx.check_opening(arm, &obstacles[arm], before, after).map_err(collision)?;
                }
                widths_m[arm] = to_m;
            }
            from = arms.iter().map(|goal| goal.joints.clone()).collect();
            Ok(Row { numbers: numbers.clone(), arms })
        };
        let placed = |index: usize, fault: Fault| match rows.len() {
            1 => fault,
            _ => Fault { message: format!("in row {index}, {}", fault.message), ..fault },
        };
        rows.iter().enumerate().map(|(index, row)| resolve(row).map_err(|it| placed(index, it))).collect()
    }

    /// Gives up all rows. The arms stay at their last setpoints, and fingers that hold nothing stay as they are.
    fn hold(&mut self, cx: &Context<'_>) {
        (self.rows, self.row, self.silent_at) = (VecDeque::new(), None, None);
        for ((grip, arm), state) in self.grips.iter_mut().zip(&cx.robot.arms).zip(&cx.state().arms) {
            grip.hold(arm, state.gripper);
        }
    }

    fn object(&mut self, cx: &Context<'_>, refusal: Fault) {
        self.hold(cx);
        match self.done.take_if(|_| !self.is_taken_over) {
            Some(done) => done.settle(Err(refusal)),
            None => self.objection = Some(refusal),
        }
    }

    /// The rows that it has are still run.
    pub fn finish(&mut self) {
        self.is_finished = true;
    }

    /// Sets the motors for the coming tick.
    pub fn steer(&mut self, cx: &mut Context<'_>) {
        if self.ending.is_some() {
            return;
        }
        if self.silent_at.is_some_and(|tick| self.elapsed >= tick) {
            self.hold(cx);
        }
        self.begin_row(cx);
        let setpoints = self.checked_setpoints(cx).unwrap_or_else(|refusal| {
            self.object(cx, refusal);
            Vec::new()
        });
        let written = (0..cx.robot.arms.len()).try_for_each(|arm| {
            // The last row ends where it says, and not a braking distance further.
            let positions = setpoints.get(arm).unwrap_or(&cx.state().arms[arm].commanded).clone();
            cx.write_at(Setpoint::Joints { arm, positions }, self.pace.0)?;
            self.grips[arm].write(cx, arm)
        });
        if self.is_finished && setpoints.is_empty() {
            self.ending = Some((Outcome::completed("Followed the policy"), self.elapsed));
        }
        if let Err(why) = written {
            cx.body.stop(cx.index);
            (self.done, self.ending) =
                (None, Some((Outcome::failed(format!("Failed: {why}")), self.elapsed)));
        }
    }

    fn begin_row(&mut self, cx: &Context<'_>) {
        let Some(row) = self.rows.pop_front_if(|_| self.row.is_none()) else { return };
        for (grip, goal) in self.grips.iter_mut().zip(&row.arms) {
            grip.goal = goal.gripper.or(grip.goal);
        }
        if !self.is_within_led_step(cx) {
            self.begin_step(cx, &row);
        }
        self.row = Some((row, self.period_s - std::mem::take(&mut self.spare_s)));
    }

    fn is_within_led_step(&self, cx: &Context<'_>) -> bool {
        let is_young = |(step, began): &(Step, u64)| {
            step.is_intervention && self.elapsed - began < cx.ticks(MIN_LED_STEP_S)
        };
        self.is_taken_over && cx.body.clock().can_hold && self.step.as_ref().is_some_and(is_young)
    }

    fn begin_step(&mut self, cx: &Context<'_>, row: &Row) {
        let arms = cx.robot.arms.iter().zip(&cx.state().arms).zip(&self.grips).enumerate();
        let setpoint = arms.flat_map(|(index, ((arm, state), grip))| {
            let joints = row.arms.get(index).map_or(&state.commanded, |goal| &goal.joints);
            match grip.goal {
                Some(GripperGoal::Follow(share)) => joint_row(arm, joints, share),
                _ => commanded_row(arm, joints, state),
            }
        });
        let number = self.step.as_ref().map_or(0, |(step, _)| step.number + 1);
        let step = Step::new(number, setpoint.collect());
        self.step = Some((step.of_row(row.numbers.clone(), self.is_taken_over), self.elapsed));
    }

    /// Fingers may still be opening when no row is under way.
    fn checked_setpoints(&mut self, cx: &Context<'_>) -> Result<Vec<Joints>, Fault> {
        let setpoints = self.glide(cx).map_err(refusal)?;
        for (arm, grip) in self.grips.iter().enumerate() {
            grip.check(cx, arm, setpoints.get(arm).map(Vec::as_slice)).map_err(collision)?;
        }
        Ok(setpoints)
    }

    /// The setpoints of an even motion to the row's goals, since the next takes over without a halt. It takes longer
    /// than its period if a joint or a tool would be too fast.
    fn glide(&mut self, cx: &Context<'_>) -> Result<Vec<Joints>, Objection> {
        let tick_s = cx.body.clock().tick.as_secs_f64();
        let Some((row, left_s)) = &mut self.row else {
            self.spare_s = 0.0;
            return Ok(Vec::new());
        };
        let (joint_share, tool_m_s) = self.pace;
        let arms = || cx.robot.arms.iter().zip(&cx.state().arms).zip(&row.arms);
        let mut needed_s = arms().fold(left_s.max(0.0), |seconds, ((arm, state), goal)| {
            seconds.max(arm.model.chain.least_s(&state.commanded, &goal.joints) / joint_share)
        });
        for ((arm, state), goal) in arms() {
            let (share, place) =
                ((tick_s / needed_s).min(1.0), |it: &[f64]| arm.model.chain.tool_pose(it).translation);
            let way_m =
                place(&state.commanded).distance(place(&between(&state.commanded, &goal.joints, share)));
            needed_s = needed_s.max(way_m / share / tool_m_s);
        }
        let is_last = needed_s < tick_s + 1e-9;
        let setpoints = Vec::from_iter(arms().map(|((_, state), goal)| match is_last {
            true => goal.joints.clone(),
            false => between(&state.commanded, &goal.joints, tick_s / needed_s),
        }));
        *left_s -= tick_s;
        if is_last {
            (self.row, self.spare_s) = (None, (tick_s - needed_s).max(0.0));
        }
        setpoints.iter().enumerate().try_for_each(|(arm, positions)| cx.check_arm(arm, positions, 0.0))?;
        Ok(setpoints)
    }

    /// Takes in what the tick did, and returns the outcome once there is one.
    pub fn advance(&mut self, cx: &mut Context<'_>) -> Option<Outcome> {
        self.elapsed += 1;
        if let Some((outcome, since)) = &self.ending {
            return cx.has_come_to_rest(self.elapsed - since).then(|| outcome.clone());
        }
        if let Err(why) =
            (0..cx.robot.arms.len()).try_for_each(|arm| cx.guard(arm, self.elapsed - self.bumped_at))
        {
            self.bumped_at = self.elapsed;
            self.object(cx, Limit::Force.refusal(why));
        }
        let is_idle = self.rows.is_empty() && self.row.is_none();
        // Time that does not wait would be lost between two chunks, so the next is asked for as the last row begins.
        let is_due =
            !self.is_taken_over && if cx.body.clock().can_hold { is_idle } else { self.rows.is_empty() };
        self.done.take_if(|_| is_due).into_iter().for_each(|done| done.keep(Feedback::default()));
        None
    }
}

fn collision(why: String) -> Fault {
    Limit::Collision.refusal(why)
}

fn refusal(objection: Objection) -> Fault {
    let limit = match objection {
        Objection::Range(_) => Limit::Range,
        Objection::Tool(_) => Limit::Workspace,
        Objection::Ground(_) | Objection::Obstacle { .. } | Objection::Itself => Limit::Collision,
    };
    limit.refusal(objection)
}
