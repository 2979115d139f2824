//! The control loop: one thread for each driver. It never touches a file or the journal.

mod filming;
mod hardware;
mod history;
mod jogging;
mod pace;
mod recording;
mod reports;
mod standstill;
mod targets;
mod time;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use phy_hal::target::{ActionSpace, STREAM, Stream};
use phy_hal::{Clock, Driver, LimitWatch, MAX_BRAKING_S, MAX_STATE_AGE_S, Proposal};
use phy_workspaces::action::{Cause, Effect, Outcome, Status};
use phy_workspaces::control::{Injection, Reply, Speed};
use phy_workspaces::journal::Call;
use phy_workspaces::profile::{Command, Profile, jog};

pub(crate) use self::filming::Filming;
pub(crate) use self::hardware::STOPPING_S;
pub(crate) use self::history::History;
use self::reports::Reports;
use self::standstill::Idle;
use self::time::Time;
use crate::locked;
use crate::recorder::{Recorder, Take};
use crate::shared::{Ending, Order, Report, Settlement, Shared, Sighting};

/// How often a runner with nothing to do shows that it is alive.
const IDLE_PERIOD: Duration = Duration::from_millis(100);

struct Running {
    id: String,
    epoch: u64,
    command: Command,
    limits: LimitWatch,
    /// Since when it has been braking, and how it will end once it stands still.
    braking: Option<(u64, Outcome)>,
    /// It was over as soon as it began, and ends with the next tick.
    instant: Option<Outcome>,
    /// The tick at which a jog ends, unless it is renewed.
    lease: Option<u64>,
    /// An operator's rows move it.
    is_led: bool,
    /// What the gate holds the chunks of a stream to.
    space: Option<ActionSpace>,
    take: Option<Take>,
}

/// All that a runner knows of one of its robots.
struct Robot {
    profile: Profile,
    running: Option<Running>,
    /// The epoch in which a session has it.
    session_epoch: Option<u64>,
    /// When an operator last ended a takeover.
    given_back: Option<Instant>,
    /// What its last session was to do.
    instruction: Option<String>,
    idle: Idle,
}

pub(crate) struct Runner {
    index: usize,
    /// This driver's robots among all of the watchdog's.
    lanes: Range<usize>,
    driver: Box<dyn Driver>,
    shared: Arc<Shared>,
    robots: Vec<Robot>,
    time: Time,
    reports: Reports,
    history: History,
    epoch: u64,
    fault: Option<String>,
    alarm: Option<String>,
    is_speed_reduced: bool,
    /// After the robots, since it waits for their takes to be dropped.
    recorder: Option<Recorder>,
}

impl Runner {
    /// `clock` is the driver's own, but cannot be held where another driver shares the watchdog.
    pub fn new(
        index: usize,
        lanes: Range<usize>,
        driver: Box<dyn Driver>,
        clock: Clock,
        history: History,
        recorder: Option<Recorder>,
        shared: Arc<Shared>,
    ) -> Self {
        let speed = locked(&shared.board).speed.unwrap_or(Speed::Times(1.0));
        let robot = |profile| Robot {
            profile,
            running: None,
            session_epoch: None,
            given_back: None,
            instruction: None,
            idle: Idle::default(),
        };
        let runner = Self {
            index,
            lanes,
            robots: driver.profiles().into_iter().map(robot).collect(),
            driver,
            time: Time::new(clock, speed),
            reports: Reports::new(index, Arc::clone(&shared)),
            shared,
            history,
            epoch: 0,
            fault: None,
            alarm: None,
            is_speed_reduced: false,
            recorder,
        };
        runner.post(false);
        runner
    }

    pub fn run(mut self, orders: &Receiver<Order>) {
        let served = catch_unwind(AssertUnwindSafe(|| self.serve(orders)));
        self.reports.send();
        let Err(panic) = served else { return };
        let message =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        let name = self.robots.first().map_or("", |robot| &robot.profile.driver);
        let fault = format!("the driver `{name}` panicked: {}", message.unwrap_or("no message"));
        {
            let health = &mut locked(&self.shared.board).drivers[self.index];
            (health.fault, health.stale_at) = (Some(fault.clone()), Some(Instant::now()));
        }
        self.shared.interlock.stop(&fault);
        for robot in 0..self.robots.len() {
            // One robot that cannot be told must not keep the others from being told.
            let _ = catch_unwind(AssertUnwindSafe(|| self.driver.stop(robot)));
        }
        self.shared.report_lost_driver(self.index, fault);
    }

    fn serve(&mut self, orders: &Receiver<Order>) {
        let mut wait = Duration::ZERO;
        loop {
            let order = orders.recv_timeout(wait);
            self.obey_interlock();
            match order {
                Ok(Order::Exit) | Err(RecvTimeoutError::Disconnected) => return,
                Ok(order) => self.obey(order),
                Err(RecvTimeoutError::Timeout) => {}
            }
            let is_ticking = self.may_tick();
            wait = if is_ticking { self.advance() } else { IDLE_PERIOD };
            if !is_ticking {
                self.time.pace.restart();
            }
            self.end_those_at_standstill();
            if !self.reports.endings.is_empty() || self.history.is_full() {
                self.settle();
            }
            // What is believed in the middle of a planned motion is nothing to go on from after a crash.
            let is_unplanned = self.running().all(|running| running.command.action_type() == STREAM);
            if is_unplanned && self.history.has_overdue_frames(self.driver.now()) {
                self.settle();
            }
            self.reports.add_scene_if_due(self.driver.as_ref(), is_ticking);
            let is_frozen = self.time.is_paused && !self.may_tick();
            self.post(is_frozen);
            self.reports.send_unless_waiting(self.driver.as_ref());
        }
    }

    fn obey_interlock(&mut self) {
        let (epoch, is_paused) = self.shared.interlock.glance();
        let is_new_epoch = std::mem::replace(&mut self.epoch, epoch) != epoch;
        self.time.is_paused = is_paused;
        // Time that cannot be held is paused by stopping what moves.
        let must_stop = is_new_epoch || (is_paused && !self.time.clock.can_hold && self.is_busy());
        if !must_stop {
            return;
        }
        let cause = if is_new_epoch { self.shared.interlock.state().cause } else { "a pause".to_owned() };
        for robot in 0..self.robots.len() {
            match &self.robots[robot].running {
                Some(running) if running.epoch != epoch || is_paused => {
                    self.brake(robot, Outcome::cancelled(format!("Interrupted by {cause}")));
                }
                // An idle robot is told too: it may be moving for a reason that we do not know.
                None if is_new_epoch => drop(self.stop(robot)),
                _ => {}
            }
        }
    }

    fn obey(&mut self, order: Order) {
        match order {
            Order::Start { robot, id, epoch, command } => self.start(robot, id, epoch, command),
            Order::Interrupt { robot, id, cause } => {
                if self.robots[robot].running.as_ref().is_some_and(|running| running.id == id) {
                    self.brake(robot, cause.interrupted());
                }
            }
            Order::Renew { robot, id, goes_on } => self.renew_jog(robot, &id, goes_on),
            Order::Inject { injection, outbox } => outbox.answer(self.inject(injection)),
            Order::Tend { robot, tending, outbox } => outbox.answer(self.tend(robot, tending)),
            Order::ReducedSpeed(is_on) => {
                self.is_speed_reduced = is_on;
                self.driver.set_reduced_speed(is_on);
            }
            Order::Propose { robot, command, answer } => {
                drop(answer.send(Proposal::of(self.driver.as_ref(), robot, &command)));
            }
            Order::Target { robot, call } => self.call_target(robot, call),
            Order::Hold => self.settle(),
            Order::Release { settlement } => self.time.release(settlement),
            Order::Speed(speed) => self.time.set_speed(speed),
            Order::Audit { goals, outbox } => {
                // What is reported must be on the tape.
                self.settle();
                let unknown = Reply::Refused { reason: "this driver cannot know the truth".into() };
                outbox.send(self.driver.audit(&goals).map_or(unknown, Reply::Audit));
            }
            Order::Truth(outbox) => outbox.send(Reply::Truth { goals: self.driver.truth() }),
            Order::Figure(outbox) => {
                let is_alone = self.lanes.len() == self.shared.profiles.len();
                // One driver's belief would leave out the rest of a fleet.
                outbox.send_figure(
                    self.driver.figure().or_else(|| self.driver.believed_figure().filter(|_| is_alone)),
                )
            }
            Order::Frame { robot, answer } => drop(answer.send(self.driver.frame(robot))),
            Order::Wake | Order::Exit => {}
        }
    }

    fn inject(&mut self, injection: Injection) -> Result<(), String> {
        self.driver.inject(&injection).map_err(|fault| fault.0)?;
        self.record(|| Call::Inject { injection: injection.clone() });
        self.history.note_news();
        self.report(Report::Injected(injection));
        self.settle();
        Ok(())
    }

    fn start(&mut self, robot: usize, id: String, epoch: u64, command: Command) {
        let lane = self.lanes.start + robot;
        let before = self.sight(robot, &command);
        // The last look before anything moves: a stop may have come since the gate decided.
        let (current, is_paused) = self.shared.interlock.glance();
        if epoch != current || (is_paused && !self.time.clock.can_hold) {
            let cause =
                if epoch == current { "a pause".to_owned() } else { self.shared.interlock.state().cause };
            let outcome = Outcome::cancelled(format!("Cancelled by {cause}"));
            return self.reports.endings.push(Ending { lane, id, outcome, after: None });
        }
        let tick = self.driver.now();
        self.report(Report::Started { lane, id: id.clone(), tick, before });
        let mut limits = LimitWatch::new(
            &self.robots[robot].profile,
            self.driver.state(robot),
            self.time.clock.seconds(tick),
        );
        let lease = (command.action_type() == jog::ACTION).then(|| self.new_lease());
        if lease.is_some() || self.is_speed_reduced {
            limits.cap_speeds(jog::SPEED_LIMIT_M_S);
        }
        self.record(|| Call::Start { robot, command: command.clone() });
        let outcome = self.driver.start(robot, &command);
        // Every ending holds time, so a flood of instant commands would otherwise freeze the other robots.
        let are_others_running = self.running().next().is_some();
        let instant = outcome.clone().filter(|_| are_others_running);
        let stream = (command.action_type() == STREAM).then(|| Stream::of(&command));
        let space = stream.as_ref().and_then(|stream| self.shared.terms[lane].space(stream).ok());
        let take = self.take_for(robot, &id, stream.as_ref().zip(space.as_ref()));
        self.robots[robot].running = Some(Running {
            id,
            epoch,
            command,
            limits,
            braking: None,
            is_led: false,
            instant,
            lease,
            space,
            take,
        });
        if let Some(outcome) = outcome.filter(|_| !are_others_running) {
            self.end(robot, outcome);
        }
    }

    fn end_if_instant(&mut self, robot: usize) {
        if let Some(outcome) = self.robots[robot].running.as_mut().and_then(|running| running.instant.take())
        {
            self.end(robot, outcome);
        }
    }

    fn brake(&mut self, robot: usize, mut outcome: Outcome) {
        if let Some(mut running) = self.robots[robot].running.take_if(|running| running.braking.is_none()) {
            let is_fair_test = self.is_fair_stop_test(robot, &running);
            outcome.effect = self.stop(robot);
            outcome.effect.extend(is_fair_test.then(|| (STOPPING_S.to_owned(), 0.0)));
            let outcome = running.instant.take().unwrap_or(outcome);
            running.braking = Some((self.driver.now(), outcome));
            self.robots[robot].running = Some(running);
            self.time.pace.restart();
        }
    }

    fn stop(&mut self, robot: usize) -> Effect {
        self.record(|| Call::Stop { robot });
        self.robots[robot].idle.note_stop();
        self.driver.stop(robot)
    }

    fn record(&mut self, call: impl FnOnce() -> Call) {
        self.history.log(self.driver.as_ref(), call);
    }

    fn is_busy(&self) -> bool {
        self.running().any(|running| running.braking.is_none())
    }

    fn is_braking(&self) -> bool {
        self.running().any(|running| running.braking.is_some())
    }

    fn is_still(&self) -> bool {
        self.fault.is_none() && (0..self.robots.len()).all(|robot| !self.driver.state(robot).is_moving)
    }

    /// A stop does not wait for a pause to end or for the agent to answer.
    fn may_tick(&mut self) -> bool {
        let is_waiting = self.time.clock.can_hold
            && (self.time.is_held_or_paused()
                || (self.shared.waits_for_work && !self.is_busy())
                || self.is_starved()
                || self.recorder.as_ref().is_some_and(Recorder::is_behind));
        let is_unconfirmed = || locked(&self.shared.board).drivers[self.index].still_in_epoch < self.epoch;
        !is_waiting
            || self.is_braking()
            || self.fault.is_some()
            || (!self.is_busy() && is_unconfirmed() && !self.is_still())
    }

    /// Ticks if a tick is due, and returns how long there is nothing to do.
    fn advance(&mut self) -> Duration {
        if self.running().next().is_none() && self.fault.is_none() && self.driver.rest(0) {
            self.driver.rest(self.time.pace.take_idle_ticks());
            return IDLE_PERIOD;
        }
        if self.time.pace.time_left().is_zero() {
            self.tick();
            self.record_steps();
            self.end_lapsed_jogs();
            if let Some(frames) = self.history.note_tick(self.driver.as_ref()) {
                self.report(Report::Frames(frames));
            }
            self.time.pace.count_tick(self.is_braking(), self.is_steered());
            self.reports.note_tick();
            if self.fault.is_some() {
                return self.time.clock.tick.min(IDLE_PERIOD);
            }
        }
        self.time.pace.time_left().min(IDLE_PERIOD)
    }

    fn tick(&mut self) {
        let ticked = self.driver.tick().map_err(|fault| fault.0);
        let now = self.driver.now();
        let is_stale = |robot: &usize| {
            self.time.clock.seconds(now.saturating_sub(self.driver.state(*robot).tick)) > MAX_STATE_AGE_S
        };
        let stale = (0..self.robots.len()).find(is_stale);
        let ticked = ticked.and_then(|ended| {
            stale.map_or(Ok(ended), |robot| {
                Err(format!("the state of {} is stale", self.robots[robot].profile.id))
            })
        });
        match ticked {
            Ok(ended) => {
                self.fault = None;
                ended.into_iter().for_each(|(robot, outcome)| self.end(robot, outcome));
                (0..self.robots.len()).for_each(|robot| self.end_if_instant(robot));
                self.heed_alarms();
                (0..self.robots.len()).for_each(|robot| self.watch_idle(robot, now));
                (0..self.robots.len()).for_each(|robot| self.enforce_limits(robot, now));
            }
            Err(fault) => {
                let fault = format!("the driver `{}` failed: {fault}", self.driver.name());
                if self.fault.replace(fault.clone()).is_none() {
                    self.fail(&fault);
                }
            }
        }
    }

    fn enforce_limits(&mut self, robot: usize, now: u64) {
        if let Some(running) = self.robots[robot].running.as_mut().filter(|running| running.braking.is_none())
            && let Err(broken) = running.limits.check(self.driver.state(robot), self.time.clock.seconds(now))
        {
            self.brake(robot, Outcome::failed(format!("Protective stop: {broken}")));
            self.shared.interlock.stop(&format!("{} broke a limit: {broken}", self.robots[robot].profile.id));
        }
    }

    fn fail(&mut self, fault: &str) {
        self.post(false);
        self.shared.interlock.stop(fault);
        let cause =
            self.driver.target().is_some_and(|target| target.is_cut_off()).then_some(Cause::BrokenLink);
        for robot in 0..self.robots.len() {
            let effect = self.stop(robot);
            self.end(
                robot,
                Outcome {
                    effect,
                    cause,
                    ..Outcome::new(Status::Unknown, format!("Outcome unknown: {fault}"))
                },
            );
        }
    }

    /// A robot that declares a slow stop gets that long, and one that declares no bound gets no more than any.
    fn braking_timeout_s(&self, robot: usize) -> f64 {
        let declared_s = self.shared.terms[self.lanes.start + robot].stopping.seconds();
        MAX_BRAKING_S + if declared_s.is_finite() { declared_s } else { 0.0 }
    }

    fn end_those_at_standstill(&mut self) {
        for robot in 0..self.robots.len() {
            let Some(Running { braking: Some((since, outcome)), .. }) = &self.robots[robot].running else {
                continue;
            };
            let (mut outcome, braking_s) =
                (outcome.clone(), self.time.clock.seconds(self.driver.now() - since));
            if !self.driver.state(robot).is_moving {
                hardware::note_stopping_time(&mut outcome, braking_s);
                self.end(robot, outcome);
            } else if braking_s > self.braking_timeout_s(robot) {
                self.shared
                    .interlock
                    .stop(&format!("{} did not stop when told", self.robots[robot].profile.id));
                outcome.status = Status::Unknown;
                outcome.result += ", but the robot did not come to a standstill";
                self.end(robot, outcome);
            }
        }
    }

    fn end(&mut self, robot: usize, outcome: Outcome) {
        let Some(Running { id, command, .. }) =
            self.robots.get_mut(robot).and_then(|robot| robot.running.take())
        else {
            return;
        };
        let after = Some(self.sight(robot, &command));
        self.reports.endings.push(Ending { lane: self.lanes.start + robot, id, outcome, after });
    }

    fn sight(&mut self, robot: usize, command: &Command) -> Sighting {
        self.record(|| Call::Observe { robot, command: command.clone() });
        let disturbed = command.disturbs().map(str::to_owned).collect();
        Sighting { disturbed, observation: self.driver.observe(robot, command) }
    }

    fn settle(&mut self) {
        let number = self.time.hold();
        self.post(false);
        let endings = std::mem::take(&mut self.reports.endings);
        if !endings.is_empty() {
            self.history.note_news();
        }
        let snapshot = self.history.settle(self.driver.as_ref());
        self.report(Report::Settled(Settlement {
            number,
            tick: self.driver.now(),
            snapshot,
            endings,
            scene: self.driver.scene(),
        }));
    }

    fn report(&mut self, report: Report) {
        self.reports.add(report, self.driver.as_ref());
    }

    fn running(&self) -> impl Iterator<Item = &Running> {
        self.robots.iter().filter_map(|robot| robot.running.as_ref())
    }

    fn post(&self, is_frozen: bool) {
        let is_at_standstill = self.is_still() && !self.is_braking();
        let (tick, mut board) = (self.driver.now(), locked(&self.shared.board));
        for (robot, status) in board.robots[self.lanes.clone()].iter_mut().enumerate() {
            let state = self.driver.state(robot);
            status.pose = [state.pose.x, state.pose.y, state.pose.yaw];
            status.moving = state.is_moving && !is_frozen;
            status.progress = state.progress;
        }
        for (robot, posture) in board.telemetry.postures[self.lanes.clone()].iter_mut().enumerate() {
            self.driver.state(robot).show(posture);
            posture.is_streaming = self.stream(robot).is_some();
            posture.is_recording = self.robots[robot].running.as_ref().is_some_and(|it| it.take.is_some());
        }
        let seconds = self.time.clock.seconds(tick);
        if seconds >= board.seconds {
            (board.tick, board.seconds) = (tick, seconds);
        }
        let health = &mut board.drivers[self.index];
        health.pulse += 1;
        health.fault =
            self.fault.clone().or_else(|| self.alarm.clone()).or_else(|| self.uncommanded_motion());
        (health.is_still, health.stale_at) = (is_at_standstill || is_frozen, self.stale_at());
        health.lanes = self.lanes.clone();
        health.warning = (0..self.robots.len()).find_map(|robot| {
            Some(format!("{}: {}", self.robots[robot].profile.id, self.driver.state(robot).warning.as_ref()?))
        });
        if is_at_standstill {
            health.still_in_epoch = self.epoch;
        }
    }
}
