//! What the driver offers to a session that runs a policy.

use phy_hal::target::{
    Array, Chunk, Code, Fault, Feedback, Frame, Promise, Sensed, Step, Stopping, Stream, Target, Terms,
};
use phy_model::geometry::Point;
use phy_model::profile::Command;
use phy_model::spatial::Vec3;
use phy_model::stream::BELIEVED_PLACE;
use phy_model::stream::USUAL_HZ;

use super::{BodyDriver, Work};
use crate::Platform;
use crate::run::{Form, PolicyStream, commanded_row, has_gripper, joint_row};

impl<B: Platform> BodyDriver<B> {
    pub(super) fn begin_stream(&mut self, robot: usize, command: &Command) -> Result<(), String> {
        let tick_s = self.body.clock().tick.as_secs_f64();
        let stream =
            PolicyStream::new(&self.robots[robot], tick_s, &Stream::of(command), self.is_speed_reduced)?;
        self.body.engage(robot)?;
        // Its first chunk may come before the next tick, and is checked against where the arms are now.
        self.publish();
        // It may push away what the gripper has just set down.
        self.slots[robot].witness.set_down = None;
        self.slots[robot].work = Work::Streaming(Box::new(stream));
        Ok(())
    }

    /// Under an alarm no more setpoints go out, and the stop follows.
    pub(super) fn steer_streams(&mut self) {
        for robot in 0..self.slots.len() {
            if let (mut cx, Work::Streaming(stream)) = self.context(robot)
                && cx.state().robot.alarm.is_none()
            {
                stream.steer(&mut cx);
            }
        }
    }

    /// What any body measures or believes, in the frame of its base.
    fn numbers(&self, index: usize) -> Frame {
        let (robot, state) = (&self.robots[index], self.body.read(index));
        let arms = || robot.arms.iter().zip(&state.arms);
        let place = |on_map: Point| Vec3::from(state.robot.pose.to_local(on_map)).to_array().to_vec();
        let joints = arms().flat_map(|(arm, it)| joint_row(arm, &it.joints, it.gripper.travel));
        let mut numbers = vec![("joint_state".to_owned(), joints.collect())];
        if let Some((_, first)) = arms().next().filter(|(arm, _)| has_gripper(arm)) {
            let gripping = state.arms.iter().map(|arm| f64::from(arm.gripper.is_gripping));
            numbers.push(("gripping".to_owned(), gripping.collect()));
            numbers.push(("eef_position".to_owned(), place(first.tool.translation.into())));
        }
        let things = self.tracker.tracks().iter().filter(|it| it.posture.is_none() && it.stranger.is_none());
        numbers.extend(things.map(|it| (format!("{BELIEVED_PLACE}{}", it.node.id), place(it.node.center))));
        numbers.into_iter().map(|(key, numbers)| (key, Array::vector(&numbers))).collect()
    }
}

impl<B: Platform> Target for BodyDriver<B> {
    fn terms(&self, robot: usize) -> Terms {
        let (clock, robot) = (self.body.clock(), &self.robots[robot]);
        let mut spaces = Form::all(robot).into_iter().map(|form| form.space(robot, clock.tick.as_secs_f64()));
        let mut terms = match clock.can_hold {
            true => Terms::simulated(spaces.next()),
            false => Terms::real(spaces.next(), Stopping::AtOnce),
        };
        (terms.more_actions, terms.takes_live_streams) = (spaces.collect(), true);
        terms
    }

    fn sense(&mut self, robot: usize, promise: Promise<Sensed>) {
        let mut sensed = self.body.sense(robot).unwrap_or_else(|| Sensed::of_state(&self.slots[robot].state));
        sensed.numbers = self.numbers(robot).into_iter().chain(sensed.numbers).collect();
        promise.keep(sensed);
    }

    fn feed(&mut self, robot: usize, chunk: &Chunk, done: Promise<Feedback>) {
        if let (cx, Work::Streaming(stream)) = self.context(robot) {
            stream.feed(&cx, chunk, done);
        }
    }

    fn intervene(&mut self, robot: usize, row: Option<&[f64]>) -> Result<(), Fault> {
        match self.context(robot) {
            (cx, Work::Streaming(stream)) => stream.intervene(&cx, row),
            _ => Err(Fault::new(Code::TargetStep, "no stream runs")),
        }
    }

    fn commanded(&mut self, robot: usize) -> Option<Vec<f64>> {
        let (arm, state) = self.robots[robot].arms.first().zip(self.body.read(robot).arms.first())?;
        Some(commanded_row(arm, &state.commanded, state))
    }

    fn step(&mut self, robot: usize) -> Option<Step> {
        let arms = self.robots[robot].arms.iter().zip(&self.body.read(robot).arms);
        match &self.slots[robot].work {
            Work::Streaming(stream) => stream.step(),
            Work::Running(_) => Some(Step::new(
                (self.body.clock().seconds(self.body.now()) * USUAL_HZ) as u64,
                arms.flat_map(|(arm, state)| commanded_row(arm, &state.commanded, state)).collect(),
            )),
            _ => None,
        }
    }

    fn finish(&mut self, robot: usize) {
        if let Work::Streaming(stream) = &mut self.slots[robot].work {
            stream.finish();
        }
    }

    fn is_starved(&self, robot: usize) -> bool {
        matches!(&self.slots[robot].work, Work::Streaming(stream) if stream.is_starved())
    }
}
