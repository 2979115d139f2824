//! A target: a camera on a rail, under a lamp. It is a driver that also senses and takes chunks.

use std::collections::VecDeque;
use std::time::Duration;

use phy_watchdog::sessions::Config;
use phy_watchdog::target::{
    ActionSpace, Array, Chunk, Feedback, Frame, Promise, STREAM, Sensed, Target, Terms,
};
use phy_watchdog::{Clock, Driver, DriverFault, Observation, RobotState};
use phy_workspaces::action::{Effect, Outcome};
use phy_workspaces::profile::{ActionSpec, Command, Profile};
use phy_workspaces::scene::{RobotView, Scene};

const TICK: Duration = Duration::from_millis(20);
/// Each sees a centimetre.
const PIXELS: usize = 101;

#[derive(Default)]
struct Slider {
    id: String,
    lamp_m: f64,
    state: RobotState,
    /// The tick at which the running command ends. A stream has none until it is finished.
    ends_at: Option<u64>,
    steps: VecDeque<f64>,
    done: Option<Promise<Feedback>>,
}

pub fn open(id: &str, config: &Config) -> Result<Box<dyn Driver>, String> {
    let lamp_m = config.get("lamp_m").and_then(|place| place.as_f64()).ok_or("its config needs `lamp_m`")?;
    Ok(Box::new(Slider { id: id.to_owned(), lamp_m, ..Slider::default() }))
}

impl Target for Slider {
    fn terms(&self, _: usize) -> Terms {
        let mut terms = Terms::default();
        terms.actions = Some(ActionSpace::new("step_m", 1.0 / TICK.as_secs_f64()).with("dx", -0.01, 0.01));
        terms.is_simulated = true;
        terms
    }

    fn sense(&mut self, _: usize, sensed: Promise<Sensed>) {
        let (x, lamp_m) = (self.state.pose.x, self.lamp_m);
        sensed.keep(Sensed::new(self.now(), move || {
            let lit = ((lamp_m - x) * 100.0).round() + (PIXELS / 2) as f64;
            let pixels = (0..PIXELS).flat_map(|pixel| [if pixel as f64 == lit { 255 } else { 0 }; 3]);
            let mut frame = Frame::from([("position".to_owned(), Array::vector(&[x]))]);
            frame.extend(
                Array::of_bytes(&[1, PIXELS, 3], pixels.collect()).map(|image| ("image".to_owned(), image)),
            );
            frame
        }));
    }

    fn feed(&mut self, _: usize, chunk: &Chunk, done: Promise<Feedback>) {
        (self.steps, self.done) = (chunk.rows().iter().map(|row| row[0]).collect(), Some(done));
    }

    fn finish(&mut self, _: usize) {
        self.ends_at = Some(0);
    }

    fn is_starved(&self, _: usize) -> bool {
        self.done.is_none() && self.ends_at.is_none()
    }
}

impl Driver for Slider {
    fn target(&mut self) -> Option<&mut dyn Target> {
        Some(self)
    }

    fn name(&self) -> &str {
        "slider"
    }

    fn clock(&self) -> Clock {
        Clock::stepped(TICK)
    }

    fn profiles(&self) -> Vec<Profile> {
        vec![Profile {
            id: self.id.clone(),
            driver: "slider".into(),
            actions: ActionSpec::universal(),
            ..Profile::default()
        }]
    }

    fn now(&self) -> u64 {
        self.state.tick
    }

    fn start(&mut self, _: usize, command: &Command) -> Option<Outcome> {
        let ticks = self.clock().ticks(command.number("seconds").unwrap_or(0.0));
        self.ends_at = (command.action_type() != STREAM).then(|| self.now() + ticks);
        None
    }

    fn tick(&mut self) -> Result<Vec<(usize, Outcome)>, DriverFault> {
        let (step, now) = (self.steps.pop_front().unwrap_or(0.0), self.now() + 1);
        (self.state.tick, self.state.is_moving) = (now, step != 0.0);
        self.state.pose.x += step;
        if let Some(done) = self.done.take_if(|_| self.steps.is_empty()) {
            done.keep(Feedback::default());
        }
        Ok(self
            .ends_at
            .take_if(|tick| *tick <= now)
            .map(|_| (0, Outcome::completed("Done")))
            .into_iter()
            .collect())
    }

    fn stop(&mut self, _: usize) -> Effect {
        (self.steps, self.done, self.ends_at) = Default::default();
        Effect::new()
    }

    fn state(&self, _: usize) -> &RobotState {
        &self.state
    }

    fn scene(&self) -> Scene {
        let view = RobotView { pose: self.state.pose, ..RobotView::default() };
        Scene {
            seconds: self.clock().seconds(self.now()),
            robots: [(self.id.clone(), view)].into(),
            ..Scene::default()
        }
    }

    fn observe(&mut self, _: usize, _: &Command) -> Observation {
        Observation::default()
    }
}
