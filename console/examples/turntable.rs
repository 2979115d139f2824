//! phy-console with a driver of your own: a turntable, whose motor here is a few numbers.
//!
//! `turntable --robot table.toml` supervises it, and `turntable conformance DIR` runs the suite on it.
//! Its robot file has `format = 1`, an `id`, `driver = "turntable"` and `speed_rad_s = 0.5`.

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use phy_console::Registry;
use phy_watchdog::conformance::{self, Bench, Step};
use phy_watchdog::hardware::{RobotFile, Unusable};
use phy_watchdog::{Clock, Driver, DriverFault, Observation, RobotState};
use phy_workspaces::action::{Effect, Outcome};
use phy_workspaces::profile::{ActionSpec, Command, JointRange, Limits, ParameterKind, Profile, STOP_TEST};
use phy_workspaces::scene::{RobotView, Scene};
use serde::Deserialize;
use serde_json::json;

const TICK: Duration = Duration::from_millis(20);

/// Where a real driver has its port.
#[derive(Default)]
struct Motor {
    is_jammed: AtomicBool,
    is_unplugged: AtomicBool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    speed_rad_s: f64,
}

enum Job {
    Wait { until: u64 },
    Turn { to: f64, deadline: u64 },
}

struct Turntable {
    motor: Arc<Motor>,
    profile: Profile,
    speed_rad_s: f64,
    is_speed_reduced: bool,
    state: RobotState,
    tick: u64,
    job: Option<Job>,
}

fn open(file: &RobotFile) -> Result<Box<dyn Driver>, Unusable> {
    let Settings { speed_rad_s } = file.settings()?;
    if !(0.01..=2.0).contains(&speed_rad_s) {
        return Err(file.problem("speed_rad_s", "that speed is out of range").remedy("use 0.01 to 2").into());
    }
    Ok(Box::new(Turntable::new(file.id(), speed_rad_s, file.limits(usual_limits())?, Arc::default())))
}

fn usual_limits() -> Limits {
    Limits { joints: vec![JointRange { name: "table".into(), min: -3.2, max: 3.2 }], ..Limits::default() }
}

impl Turntable {
    fn new(id: &str, speed_rad_s: f64, limits: Limits, motor: Arc<Motor>) -> Self {
        let mut actions = ActionSpec::universal();
        actions.push(
            ActionSpec::new("turn_to", "Turn to an angle")
                .with("angle", ParameterKind::Number { min: -3.0, max: 3.0 }),
        );
        actions.push(ActionSpec::new(STOP_TEST, "Turn until the operator stops it"));
        let profile = Profile {
            id: id.into(),
            kind: "turntable".into(),
            driver: "turntable".into(),
            limits,
            actions,
            ..Profile::default()
        };
        let mut state = RobotState::default();
        state.joints = vec![0.0];
        Self { motor, profile, speed_rad_s, is_speed_reduced: false, state, tick: 0, job: None }
    }

    fn speed(&self) -> f64 {
        if self.is_speed_reduced { self.speed_rad_s / 2.0 } else { self.speed_rad_s }
    }
}

impl Driver for Turntable {
    fn name(&self) -> &str {
        "turntable"
    }

    fn clock(&self) -> Clock {
        Clock::wall(TICK)
    }

    fn profiles(&self) -> Vec<Profile> {
        vec![self.profile.clone()]
    }

    fn now(&self) -> u64 {
        self.tick
    }

    /// The gate has checked the command against the profile.
    fn start(&mut self, _: usize, command: &Command) -> Option<Outcome> {
        let angle = self.state.joints[0];
        self.job = Some(match command.action_type() {
            "turn_to" | STOP_TEST => {
                let to = command.number("angle").unwrap_or(angle - 2f64.copysign(angle));
                Job::Turn {
                    to,
                    deadline: self.tick + self.clock().ticks((to - angle).abs() / self.speed() + 1.0),
                }
            }
            _ => {
                Job::Wait { until: self.tick + self.clock().ticks(command.number("seconds").unwrap_or(0.0)) }
            }
        });
        None
    }

    fn tick(&mut self) -> Result<Vec<(usize, Outcome)>, DriverFault> {
        self.tick += 1;
        if self.motor.is_unplugged.load(Relaxed) {
            return Err(DriverFault("the motor does not answer".into()));
        }
        let (before, step) = (self.state.joints[0], self.speed() * TICK.as_secs_f64());
        let outcome = match self.job {
            Some(Job::Wait { until }) if self.tick >= until => Some(Outcome::completed("Waited")),
            Some(Job::Turn { to, .. }) if before == to => Some(Outcome::completed("Turned")),
            Some(Job::Turn { deadline, .. }) if self.tick > deadline => Some(Outcome::failed("It is jammed")),
            Some(Job::Turn { to, .. }) if !self.motor.is_jammed.load(Relaxed) => {
                self.state.joints[0] = to.clamp(before - step, before + step);
                None
            }
            _ => None,
        };
        self.job.take_if(|_| outcome.is_some());
        (self.state.tick, self.state.is_moving) = (self.tick, self.state.joints[0] != before);
        self.state.progress = self.state.is_moving.then_some(0.5);
        Ok(outcome.into_iter().map(|outcome| (0, outcome)).collect())
    }

    fn stop(&mut self, _: usize) -> Effect {
        self.job = None;
        Effect::from([("angle".to_owned(), self.state.joints[0])])
    }

    fn state(&self, _: usize) -> &RobotState {
        &self.state
    }

    fn scene(&self) -> Scene {
        let robots = [(self.profile.id.clone(), RobotView::default())].into();
        Scene { seconds: self.clock().seconds(self.tick), robots, ..Scene::default() }
    }

    fn observe(&mut self, _: usize, _: &Command) -> Observation {
        Observation::default()
    }

    fn set_reduced_speed(&mut self, is_on: bool) {
        self.is_speed_reduced = is_on;
    }
}

struct Workbench(Arc<Motor>);

impl Bench for Workbench {
    fn open(&mut self) -> Result<Box<dyn Driver>, String> {
        Ok(Box::new(Turntable::new("table", 1.0, usual_limits(), Arc::clone(&self.0))))
    }

    fn motions(&self) -> [Step; 2] {
        [2.0, 0.0].map(|angle| ("turn_to", json!({"angle": angle})))
    }

    fn obstruct(&mut self) -> Option<Step> {
        self.0.is_jammed.store(true, Relaxed);
        None
    }

    fn disconnect(&mut self) -> Option<Step> {
        self.0.is_unplugged.store(true, Relaxed);
        None
    }

    fn mend(&mut self) -> Option<Step> {
        [&self.0.is_jammed, &self.0.is_unplugged].into_iter().for_each(|fault| fault.store(false, Relaxed));
        None
    }

    fn is_released(&mut self) -> bool {
        Arc::strong_count(&self.0) == 1
    }
}

fn main() -> ExitCode {
    match &std::env::args_os().collect::<Vec<_>>()[..] {
        [_, word, folder] if word == "conformance" => {
            let verdict = conformance::run(&mut Workbench(Arc::default()), folder.as_ref());
            println!("{verdict:?}");
            if verdict.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
        }
        _ => phy_console::run(&Registry::default().with_robot("turntable", open)),
    }
}
