//! The node's side. It trusts the other machine with nothing: it checks each command against its own limits,
//! watches them on every tick, and stops when it hears nothing.

use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use phy_workspaces::action::{Cause, Outcome, Parameters, Status};
use phy_workspaces::control::Tending;
use phy_workspaces::profile::{Command, Profile, jog};

use super::Wire;
use super::messages::{Done, End, Heard, Orders, PERIOD, Report};
use phy_hal::Driver;
use phy_hal::LimitWatch;
use phy_hal::{MAX_BRAKING_S, MAX_STATE_AGE_S};

const SCENE_PERIOD: Duration = Duration::from_millis(200);
/// JSON has no infinity.
const FAR_M: f64 = 1e6;

struct Running {
    number: u64,
    command: Command,
    limits: LimitWatch,
    braking: Option<(Instant, Outcome)>,
}

struct Host<'a> {
    driver: Box<dyn Driver>,
    profile: Profile,
    running: Option<Running>,
    report: Report,
    /// Why the node has stopped by itself. The watchdog latches on it, and its stop clears it.
    alarm: Option<String>,
    is_speed_reduced: bool,
    wants_profile: bool,
    scene_sent: Option<Instant>,
    tell: &'a dyn Fn(&str),
    snapshots: Sender<String>,
}

/// Serves the driver's first robot until the wire closes or `goes_on` says no, and leaves it at a standstill.
/// `snapshots` gets what the robot knows after each command and each teaching. Returns whether it still has torque.
pub fn host(
    driver: Box<dyn Driver>,
    wire: Wire,
    goes_on: impl Fn() -> bool,
    tell: &dyn Fn(&str),
    snapshots: Sender<String>,
) -> bool {
    let (mut end, tick) = (End::new(wire), driver.clock().tick);
    let mut host = Host {
        profile: driver.profiles().into_iter().next().unwrap_or_default(),
        driver,
        running: None,
        report: Report::default(),
        alarm: None,
        is_speed_reduced: true,
        // The profile waits until the watchdog has been met, so that no command comes before that.
        wants_profile: false,
        scene_sent: None,
        tell,
        snapshots,
    };
    let (mut due, mut sent, mut was_silent) = (Instant::now(), Instant::now(), true);
    while goes_on() {
        match end.receive::<Orders>(due) {
            Heard::Closed => break,
            Heard::Fresh(orders) => host.obey(end.recent(orders.given.as_ref()).is_some(), orders),
            Heard::First(orders) => host.meet(&orders),
            Heard::Nothing => {}
        }
        let is_silent = end.is_silent();
        if std::mem::replace(&mut was_silent, is_silent) != is_silent {
            if is_silent {
                host.protect("the watchdog has fallen silent")
            } else {
                tell("the watchdog answers")
            }
        }
        if Instant::now() >= due {
            due = (due + tick).max(Instant::now());
            host.tick();
            if is_silent {
                host.release_if_overheated();
            }
            if sent.elapsed() >= PERIOD / 2 {
                end.send(host.report());
                sent = Instant::now();
            }
        }
    }
    host.protect("the node is ending");
    while host.running.is_some() {
        std::thread::sleep(tick);
        host.tick();
        end.send(host.report());
    }
    host.driver.state(0).has_torque
}

impl Host<'_> {
    /// What a watchdog wanted before it knew this run of the node is never started.
    fn meet(&mut self, orders: &Orders) {
        self.brake(Outcome::cancelled("Interrupted by another watchdog"));
        self.running.iter_mut().for_each(|running| running.number = 0);
        let tended =
            orders.tending.as_ref().map(|(number, _)| (*number, Err("the node has restarted".to_owned())));
        self.report = Report { obeyed: orders.number, tended, ..Report::default() };
        (self.alarm, self.wants_profile) = (None, orders.wants_profile);
    }

    fn obey(&mut self, is_timely: bool, orders: Orders) {
        (self.is_speed_reduced, self.wants_profile) = (orders.is_speed_reduced, orders.wants_profile);
        if orders.number > self.report.obeyed {
            self.report.obeyed = orders.number;
            match orders.wanted {
                Some((action_type, parameters)) => {
                    let started = match is_timely {
                        true => self.start(orders.number, &action_type, &parameters),
                        false => Err("the command was held up on its way".to_owned()),
                    };
                    if let Err(why) = started {
                        let outcome =
                            Outcome::failed(format!("Refused by its node: {why}")).because(Cause::Refused);
                        (self.report.done, self.scene_sent) =
                            (Some(Done { number: orders.number, outcome, readings: Vec::new() }), None);
                    }
                }
                None => {
                    self.brake(Outcome::cancelled("Interrupted by its watchdog"));
                    self.alarm = None;
                }
            }
        }
        let last = self.report.tended.as_ref().map_or(0, |(number, _)| *number);
        if let Some((number, tending)) = orders.tending.filter(|(number, _)| *number > last) {
            self.report.tended = Some((number, self.driver.tend(0, &tending).map_err(|fault| fault.0)));
            self.note_change();
        }
    }

    fn start(&mut self, number: u64, action_type: &str, parameters: &Parameters) -> Result<(), String> {
        let state = self.driver.state(0);
        let busy = self.running.as_ref().map(|_| "it is busy".to_owned());
        if let Some(why) = busy.or(self.alarm.clone()).or(self.report.fault.clone()).or(state.alarm.clone()) {
            return Err(why);
        }
        let command = self
            .profile
            .admit(action_type, parameters, state.pose, &self.driver.scene())
            .map_err(|refusal| refusal.0)?;
        let mut limits = LimitWatch::new(&self.profile, state, self.seconds());
        if self.is_speed_reduced || action_type == jog::ACTION {
            limits.cap_speeds(jog::SPEED_LIMIT_M_S);
        }
        self.driver.set_reduced_speed(self.is_speed_reduced);
        self.driver.observe(0, &command);
        let outcome = self.driver.start(0, &command);
        self.running = Some(Running { number, command, limits, braking: None });
        outcome.into_iter().for_each(|outcome| self.end(outcome));
        Ok(())
    }

    fn seconds(&self) -> f64 {
        self.driver.clock().seconds(self.driver.now())
    }

    /// An idle robot is told too: it may be moving for a reason that we do not know.
    fn brake(&mut self, outcome: Outcome) {
        let effect = self.driver.stop(0);
        if let Some(running) = &mut self.running {
            running.braking.get_or_insert((Instant::now(), Outcome { effect, ..outcome }));
        }
    }

    fn protect(&mut self, why: &str) {
        (self.tell)(&format!("{} is stopped: {why}", self.profile.id));
        if self.running.is_some() {
            self.alarm = Some(format!("its node has stopped it: {why}"));
        }
        self.brake(Outcome::failed(format!("Protective stop: {why}")));
    }

    /// With no watchdog, nobody is told of the heat.
    fn release_if_overheated(&mut self) {
        let state = self.driver.state(0);
        if state.has_torque && state.is_overheated && self.driver.tend(0, &Tending::TorqueOff).is_ok() {
            (self.tell)(&format!("{} overheated with no watchdog, so its torque is off", self.profile.id));
        }
    }

    fn end(&mut self, outcome: Outcome) {
        if let Some(Running { number, command, .. }) = self.running.take() {
            self.report.done =
                Some(Done { number, outcome, readings: self.driver.observe(0, &command).readings });
            self.note_change();
        }
    }

    fn note_change(&mut self) {
        self.scene_sent = None;
        let _ = self.driver.snapshot().map(|snapshot| self.snapshots.send(snapshot));
    }

    fn tick(&mut self) {
        let ticked = self.driver.tick().map_err(|fault| fault.0);
        let age_s = self.driver.clock().seconds(self.driver.now().saturating_sub(self.driver.state(0).tick));
        match ticked.and_then(|ended| {
            if age_s > MAX_STATE_AGE_S { Err("its state is stale".to_owned()) } else { Ok(ended) }
        }) {
            Ok(ended) => {
                self.report.fault = None;
                ended.into_iter().for_each(|(_, outcome)| self.end(outcome));
                self.watch();
            }
            Err(fault) => {
                if self.report.fault.replace(fault.clone()).is_none() {
                    self.protect(&fault);
                }
                self.end(Outcome::new(Status::Unknown, format!("Outcome unknown: {fault}")));
            }
        }
    }

    fn watch(&mut self) {
        let (seconds, state) = (self.seconds(), self.driver.state(0));
        let Some(running) = &mut self.running else { return };
        match running.braking.clone() {
            None => {
                if let Some(why) = state.alarm.clone().or(running.limits.check(state, seconds).err()) {
                    self.protect(&why);
                }
            }
            Some((_, outcome)) if !state.is_moving => self.end(outcome),
            Some((since, _)) if since.elapsed().as_secs_f64() > MAX_BRAKING_S => {
                self.end(Outcome::new(Status::Unknown, "The robot did not come to a standstill"));
            }
            Some(_) => {}
        }
    }

    fn report(&mut self) -> &Report {
        let state = &mut self.report.state;
        state.clone_from(self.driver.state(0));
        state.alarm = state.alarm.take().or(self.alarm.clone());
        state.is_moving |= self.running.as_ref().is_some_and(|running| running.braking.is_some());
        state.clearance =
            state.clearance.filter(|free| free.sides().iter().all(|(_, metres)| !metres.is_nan()));
        for free in state
            .clearance
            .iter_mut()
            .flat_map(|free| [&mut free.front, &mut free.left, &mut free.back, &mut free.right])
        {
            *free = free.clamp(0.0, FAR_M);
        }
        let is_scene_due =
            self.wants_profile || self.scene_sent.is_none_or(|sent| sent.elapsed() > SCENE_PERIOD);
        self.report.scene = is_scene_due.then(|| self.driver.scene());
        self.report.profile = self.wants_profile.then(|| self.profile.clone());
        if is_scene_due {
            self.scene_sent = Some(Instant::now());
        }
        &self.report
    }
}
