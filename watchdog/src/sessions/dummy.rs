//! The original's target for smoke tests. It has no world: it sees zeros, and claims success after some steps.

use std::time::Duration;

use phy_hal::target::{
    ActionSpace, Array, Briefing, Chunk, Description, Feedback, Frame, Promise, STREAM, Sensed, Target, Terms,
};
use phy_workspaces::action::{Effect, Outcome};
use phy_workspaces::profile::{ActionSpec, Command, Profile};
use phy_workspaces::scene::{RobotView, Scene};
use serde_json::Value;

use super::Config;
use crate::{Clock, Driver, DriverFault, Observation, RobotState};

pub(super) const RUNTIME: &str = "DummySimTargetRuntime";
const TICK: Duration = Duration::from_millis(50);
const MAX_SIZE: u64 = 1024;

#[derive(Default)]
struct Dummy {
    id: String,
    action_dim: usize,
    image_size: usize,
    state_dim: usize,
    success_after_steps: usize,
    steps: usize,
    state: RobotState,
    /// A stream has none until it is finished.
    ends_at: Option<u64>,
    /// A chunk's answer, and its rows.
    fed: Option<(Promise<Feedback>, usize)>,
}

pub(super) fn open(id: &str, config: &Config) -> Result<Box<dyn Driver>, String> {
    let count = |section: &str, key: &str, usual: u64, most: u64| {
        let written = config.get(key).or_else(|| config.get(section)?.get(key));
        let count = written.map_or(Some(usual), Value::as_u64).filter(|count| (1..=most).contains(count));
        count.map(|count| count as usize).ok_or_else(|| format!("`{key}` is a whole number from 1 to {most}"))
    };
    Ok(Box::new(Dummy {
        id: id.to_owned(),
        action_dim: count("action", "action_dim", 7, MAX_SIZE)?,
        image_size: count("observation", "image_size", 224, MAX_SIZE)?,
        state_dim: count("observation", "state_dim", 8, MAX_SIZE)?,
        success_after_steps: count("action", "success_after_steps", 5, u32::MAX.into())?,
        ..Dummy::default()
    }))
}

impl Target for Dummy {
    fn terms(&self, _: usize) -> Terms {
        let space = ActionSpace::new("delta_eef_pose_gripper", 1.0 / TICK.as_secs_f64());
        let space = (0..self.action_dim)
            .fold(space, |space, index| space.with(&format!("a{index}"), f64::MIN, f64::MAX));
        Terms::simulated(Some(space))
    }

    fn open(&mut self, _: usize, _: &Briefing, opened: Promise<Description>) {
        self.steps = 0;
        opened.keep(Description::default());
    }

    fn sense(&mut self, _: usize, sensed: Promise<Sensed>) {
        let (side, state_dim) = (self.image_size, self.state_dim);
        sensed.keep(Sensed::new(self.now(), move || {
            let black = |key: &str| {
                Some((key.to_owned(), Array::of_bytes(&[side, side, 3], vec![0; side * side * 3]).ok()?))
            };
            let state = ("state".to_owned(), Array::vector(&vec![0.0; state_dim]));
            Frame::from_iter(["image", "wrist_image"].into_iter().filter_map(black).chain([state]))
        }));
    }

    fn feed(&mut self, _: usize, chunk: &Chunk, done: Promise<Feedback>) {
        self.fed = Some((done, chunk.rows().len()));
    }

    fn finish(&mut self, _: usize) {
        self.ends_at = Some(0);
    }

    fn is_starved(&self, _: usize) -> bool {
        self.fed.is_none() && self.ends_at.is_none()
    }
}

impl Driver for Dummy {
    fn name(&self) -> &str {
        "dummy"
    }

    fn clock(&self) -> Clock {
        Clock::stepped(TICK)
    }

    fn profiles(&self) -> Vec<Profile> {
        let (id, driver) = (self.id.clone(), self.name().to_owned());
        vec![Profile { id, driver, actions: ActionSpec::universal(), ..Profile::default() }]
    }

    fn now(&self) -> u64 {
        self.state.tick
    }

    fn start(&mut self, _: usize, command: &Command) -> Option<Outcome> {
        let end = self.now() + self.clock().ticks(command.number("seconds").unwrap_or(0.0));
        self.ends_at = (command.action_type() != STREAM).then_some(end);
        None
    }

    fn tick(&mut self) -> Result<Vec<(usize, Outcome)>, DriverFault> {
        self.state.tick += 1;
        if let Some((done, rows)) = self.fed.take() {
            self.steps += rows;
            let is_done = self.steps >= self.success_after_steps;
            let mut feedback = Feedback::default();
            (feedback.claims_success, feedback.is_done, feedback.reward) =
                (is_done, is_done, f64::from(is_done));
            done.keep(feedback);
        }
        let ended = self.ends_at.take_if(|end| *end <= self.state.tick);
        Ok(Vec::from_iter(ended.map(|_| (0, Outcome::completed("Done")))))
    }

    fn stop(&mut self, _: usize) -> Effect {
        (self.fed, self.ends_at) = (None, None);
        Effect::new()
    }

    fn state(&self, _: usize) -> &RobotState {
        &self.state
    }

    fn scene(&self) -> Scene {
        let robots = [(self.id.clone(), RobotView::default())].into();
        Scene { seconds: self.clock().seconds(self.now()), robots, ..Scene::default() }
    }

    fn observe(&mut self, _: usize, _: &Command) -> Observation {
        Observation::default()
    }

    fn target(&mut self) -> Option<&mut dyn Target> {
        Some(self)
    }
}
