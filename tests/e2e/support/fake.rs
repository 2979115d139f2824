//! A driver on the wall clock, for the faults that the simulator cannot have: it hangs, panics, disconnects,
//! goes stale, ignores a stop or reports any state that a test wants.

use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use phy_watchdog::{Clock, Driver, DriverFault, Observation, RobotState};
use phy_workspaces::action::{Effect, Outcome};
use phy_workspaces::profile::{ActionSpec, Command, Limits, ParameterKind, Profile};
use phy_workspaces::scene::{RobotView, Scene};

#[derive(Default)]
pub struct Levers {
    pub hangs: bool,
    pub panics: bool,
    pub is_unplugged: bool,
    pub is_stale: bool,
    pub ignores_stop: bool,
    /// It moves whatever it is told.
    pub drifts: bool,
    /// Changes the state that is reported while a command runs.
    pub distort: Option<fn(&mut RobotState)>,
    pub starts: usize,
    pub stops: usize,
    /// Ticks in which the robot moved.
    pub moves: usize,
}

#[derive(Clone, Default)]
pub struct Rig(Arc<Mutex<Levers>>);

impl Rig {
    pub fn with<T>(&self, use_levers: impl FnOnce(&mut Levers) -> T) -> T {
        use_levers(&mut self.0.lock().unwrap())
    }
}

pub struct Fake {
    id: String,
    rig: Rig,
    pub limits: Limits,
    /// Each start is appended here at once: a witness that no rollback can reach.
    pub witness: Option<std::fs::File>,
    tick: u64,
    ticks_left: Option<u64>,
    state: RobotState,
}

impl Fake {
    pub fn new(id: &str, rig: &Rig) -> Self {
        Self {
            id: id.into(),
            rig: rig.clone(),
            limits: Limits::default(),
            witness: None,
            tick: 0,
            ticks_left: None,
            state: RobotState::default(),
        }
    }
}

impl Driver for Fake {
    fn name(&self) -> &str {
        "fake"
    }

    fn clock(&self) -> Clock {
        let mut clock = Clock::wall(Duration::from_millis(4));
        // Tests share two cores with whole simulations, and a starved driver is not a hung one.
        clock.patience = Duration::from_secs(2);
        clock
    }

    fn profiles(&self) -> Vec<Profile> {
        let number = || ParameterKind::Number { min: 0.0, max: 1e9 };
        let mut actions = ActionSpec::universal();
        actions.push(
            ActionSpec::new("move", "Move for a while")
                .with("seconds", number())
                .with_optional("mark", number()),
        );
        vec![Profile {
            id: self.id.clone(),
            driver: "fake".into(),
            radius_m: 0.2,
            limits: self.limits.clone(),
            actions,
            ..Profile::default()
        }]
    }

    fn now(&self) -> u64 {
        self.tick
    }

    fn start(&mut self, _: usize, command: &Command) -> Option<Outcome> {
        if let (Some(file), Some(mark)) = (&mut self.witness, command.number("mark")) {
            file.write_all(format!("{mark}\n").as_bytes()).unwrap();
        }
        self.rig.with(|levers| levers.starts += 1);
        self.ticks_left = Some((command.number("seconds").unwrap_or(0.0) / 0.004) as u64);
        None
    }

    fn tick(&mut self) -> Result<Vec<(usize, Outcome)>, DriverFault> {
        while self.rig.with(|levers| levers.hangs) {
            std::thread::sleep(Duration::from_millis(5));
        }
        assert!(!self.rig.with(|levers| levers.panics), "a fault on purpose");
        self.tick += 1;
        let has_ended = self.ticks_left == Some(0);
        self.ticks_left = self.ticks_left.and_then(|left| left.checked_sub(1));
        self.rig.with(|levers| {
            if !levers.is_stale {
                self.state = RobotState::default();
                (self.state.tick, self.state.is_moving) =
                    (self.tick, self.ticks_left.is_some() || levers.drifts);
                levers
                    .distort
                    .iter()
                    .filter(|_| self.ticks_left.is_some())
                    .for_each(|distort| distort(&mut self.state));
            }
            levers.moves += usize::from(self.ticks_left.is_some());
            if levers.is_unplugged { Err(DriverFault("the cable is out".into())) } else { Ok(()) }
        })?;
        Ok(if has_ended { vec![(0, Outcome::completed("done"))] } else { Vec::new() })
    }

    fn stop(&mut self, _: usize) -> Effect {
        self.rig.with(|levers| {
            levers.stops += 1;
            self.ticks_left = self.ticks_left.filter(|_| levers.ignores_stop);
        });
        Effect::new()
    }

    fn state(&self, _: usize) -> &RobotState {
        &self.state
    }

    fn scene(&self) -> Scene {
        Scene { robots: [(self.id.clone(), RobotView::default())].into(), ..Scene::default() }
    }

    fn observe(&mut self, _: usize, _: &Command) -> Observation {
        Observation::default()
    }
}
