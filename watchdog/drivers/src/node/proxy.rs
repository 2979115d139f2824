//! The watchdog's side: a driver that tells a node what is wanted, and shows what the node reports.

use std::time::{Duration, Instant};

use phy_workspaces::action::{Effect, Outcome};
use phy_workspaces::control::Tending;
use phy_workspaces::evidence::Reading;
use phy_workspaces::profile::{Command, Profile};
use phy_workspaces::scene::Scene;

use super::Wire;
use super::messages::{End, Heard, Orders, PERIOD, Report, SILENCE};
use phy_hal::target::{Chunk, Feedback, Promise, Sensed, Stopping, Target, Terms};
use phy_hal::{Clock, Driver, DriverFault, Observation, RobotState};

pub struct Proxy {
    end: End,
    pub(super) profile: Profile,
    orders: Orders,
    report: Report,
    scene: Scene,
    state: RobotState,
    ticks: u64,
    /// The number of the last command, until its readings have come.
    awaited: Option<u64>,
    ended: Option<Outcome>,
    readings: Vec<Reading>,
    has_node_restarted: bool,
}

/// Waits until the node has answered with its robot's profile. It moves nothing.
pub fn reach(wire: Wire, patience: Duration) -> Result<Proxy, String> {
    let mut proxy = Proxy {
        end: End::new(wire),
        profile: Profile::default(),
        orders: Orders { wants_profile: true, ..Orders::default() },
        report: Report::default(),
        scene: Scene::default(),
        state: RobotState::default(),
        ticks: 0,
        awaited: None,
        ended: None,
        readings: Vec::new(),
        has_node_restarted: false,
    };
    if !proxy.exchange_until(patience, |proxy| proxy.report.profile.is_some()) {
        return Err(
            "no node answers; see that the dataflow runs, and that its `orders` and `report` are joined"
                .to_owned(),
        );
    }
    proxy.profile = proxy.report.profile.take().unwrap_or_default();
    (proxy.orders.wants_profile, proxy.has_node_restarted) = (false, false);
    Ok(proxy)
}

impl Proxy {
    fn exchange(&mut self, until: Instant) {
        loop {
            match self.end.receive(until) {
                Heard::Fresh(report) => self.take(report),
                Heard::First(report) => {
                    self.has_node_restarted = true;
                    self.take(report);
                }
                Heard::Nothing => break,
                Heard::Closed => break std::thread::sleep(until.saturating_duration_since(Instant::now())),
            }
        }
        self.end.send(&self.orders);
    }

    fn exchange_until(&mut self, patience: Duration, is_enough: impl Fn(&Self) -> bool) -> bool {
        let deadline = Instant::now() + patience;
        while !is_enough(self) && Instant::now() < deadline {
            self.exchange(Instant::now() + PERIOD / 2);
        }
        is_enough(self)
    }

    /// An ending counts only with the scene that it left.
    fn take(&mut self, mut report: Report) {
        if let Some(scene) = report.scene.take() {
            self.scene = scene;
            if let Some(done) = report.done.take().filter(|done| self.awaited == Some(done.number)) {
                (self.awaited, self.readings) = (None, done.readings);
                self.ended = self.orders.wanted.is_some().then_some(done.outcome);
            }
        }
        self.report = report;
        self.show();
    }

    fn show(&mut self) {
        let is_measured = !self.end.is_silent() && self.report.fault.is_none();
        let tick = if is_measured { self.ticks } else { self.state.tick };
        self.state.clone_from(&self.report.state);
        self.state.tick = tick;
        // Until the node has acted on a stop, the robot may be doing anything.
        self.state.is_moving |= self.orders.wanted.is_none() && self.report.obeyed < self.orders.number;
    }

    fn order(&mut self, command: Option<&Command>) {
        self.orders.number += 1;
        self.orders.given = self.end.last_heard();
        self.orders.wanted =
            command.map(|command| (command.action_type().to_owned(), self.profile.parameters_of(command)));
        self.ended = None;
        self.end.send(&self.orders);
        self.show();
    }
}

impl Driver for Proxy {
    fn name(&self) -> &str {
        "dora"
    }

    fn clock(&self) -> Clock {
        // Only `tend` and the first tick wait, and for less than this.
        Clock::wall(PERIOD).with_patience(Duration::from_secs(2))
    }

    fn profiles(&self) -> Vec<Profile> {
        vec![self.profile.clone()]
    }

    fn now(&self) -> u64 {
        self.ticks
    }

    fn start(&mut self, _: usize, command: &Command) -> Option<Outcome> {
        self.order(Some(command));
        self.awaited = Some(self.orders.number);
        None
    }

    fn tick(&mut self) -> Result<Vec<(usize, Outcome)>, DriverFault> {
        if self.ticks == 0 {
            // The link has lain idle while the fleet's other drivers were opened.
            self.exchange_until(2 * SILENCE, |proxy| !proxy.end.is_silent());
        }
        self.ticks += 1;
        self.exchange(Instant::now());
        self.show();
        let id = &self.profile.id;
        match &self.report.fault {
            _ if self.end.is_silent() => {
                Err(format!("the node of {id} is cut off, and stops its robot by itself"))
            }
            _ if std::mem::take(&mut self.has_node_restarted) => {
                Err(format!("the node of {id} has restarted"))
            }
            Some(fault) => Err(format!("{id}: {fault}")),
            None => Ok(self.ended.take().into_iter().map(|outcome| (0, outcome)).collect()),
        }
        .map_err(DriverFault)
    }

    fn stop(&mut self, _: usize) -> Effect {
        self.order(None);
        Effect::new()
    }

    fn state(&self, _: usize) -> &RobotState {
        &self.state
    }

    fn scene(&self) -> Scene {
        Scene { seconds: self.clock().seconds(self.ticks), ..self.scene.clone() }
    }

    fn observe(&mut self, _: usize, _: &Command) -> Observation {
        // Readings that come after their command has been closed would pass for those of the next.
        self.awaited = None;
        Observation { readings: std::mem::take(&mut self.readings), picture: None }
    }

    fn tend(&mut self, _: usize, tending: &Tending) -> Result<(), DriverFault> {
        let number = self.end.moment();
        self.orders.tending = Some((number, tending.clone()));
        let is_answered = self.exchange_until(SILENCE, |proxy| {
            proxy.report.tended.as_ref().is_some_and(|(last, _)| *last == number)
        });
        self.orders.tending = None;
        let answer = self.report.tended.clone().filter(|_| is_answered);
        answer.map_or(Err("its node does not answer".to_owned()), |(_, answer)| answer).map_err(DriverFault)
    }

    fn set_reduced_speed(&mut self, is_on: bool) {
        self.orders.is_speed_reduced = is_on;
    }

    fn target(&mut self) -> Option<&mut dyn Target> {
        Some(self)
    }
}

/// Only to declare its stop.
impl Target for Proxy {
    fn terms(&self, _: usize) -> Terms {
        Terms::real(None, Stopping::Within(SILENCE.as_secs_f64()))
    }

    fn sense(&mut self, _: usize, sensed: Promise<Sensed>) {
        sensed.keep(Sensed::of_state(&self.state));
    }

    fn feed(&mut self, _: usize, _: &Chunk, done: Promise<Feedback>) {
        done.fail(DriverFault("a node takes no chunks".to_owned()));
    }

    fn finish(&mut self, _: usize) {}
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.order(None);
        let number = self.orders.number;
        self.exchange_until(SILENCE, |proxy| proxy.report.obeyed >= number);
    }
}
