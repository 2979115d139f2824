//! The one thread that owns the gate, the journal and the files. It may block on a disk; no stop waits for it.

mod actions;
mod drivers;
mod files;
mod hardware;
mod intake;
mod leading;
mod lockstep;
mod recorder;
mod rehearsing;
mod requests;
mod sessions;
mod steering;

use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use phy_workspaces::action::{Canceller, Outcome, Status};
use phy_workspaces::chronicle::{Act, Entry};
use phy_workspaces::control::{Settled, Steer};
use phy_workspaces::evidence::Phase;
use phy_workspaces::journal::Journal;
use phy_workspaces::profile::Moves;
use phy_workspaces::scene::Scene;
use phy_workspaces::{Problem, Workspace};

use self::actions::{Lease, OpenActions};
use self::drivers::Drivers;
pub(crate) use self::drivers::{DriverLink, Hold};
pub(crate) use self::files::Files;
use self::lockstep::Lockstep;
pub(crate) use self::recorder::EPOCH_SETTING;
use self::recorder::{Fact, Recorder};
use self::rehearsing::Rehearsing;
use self::steering::HeldKey;
use crate::gate::{Decision, Gate, with_session_actions};
use crate::ingress::QueueIngress;
use crate::locked;
use crate::safety::State;
use crate::settings::Settings;
use crate::shared::{Event, Order, Report, Settlement, Shared};

const LONGEST_SLEEP: Duration = Duration::from_millis(250);
/// How long closing waits for robots to stand still.
const CLOSING_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct Coordinator {
    shared: Arc<Shared>,
    robots: Vec<String>,
    drivers: Drivers,
    gate: Gate,
    actions: OpenActions,
    recorder: Recorder,
    files: Option<Files>,
    lockstep: Lockstep,
    rehearsing: Rehearsing,
    held_key: Option<HeldKey>,
}

impl Coordinator {
    pub fn new(
        shared: Arc<Shared>,
        workspace: &Workspace,
        drivers: Vec<DriverLink>,
        journal: Journal,
        files: Option<Files>,
        settings: &Settings,
    ) -> Self {
        let mut coordinator = Self {
            robots: shared.profiles.iter().map(|profile| profile.id.clone()).collect(),
            gate: Gate::new(
                Arc::clone(&shared.interlock),
                shared
                    .profiles
                    .iter()
                    .zip(&shared.terms)
                    .map(|(profile, terms)| with_session_actions(profile, terms))
                    .collect(),
            ),
            actions: OpenActions::default(),
            recorder: Recorder::new(journal, files.as_ref().map(|_| workspace.root().to_owned())),
            rehearsing: Rehearsing::new(settings.rehearser.clone(), workspace.lessons_file()),
            shared,
            drivers: Drivers::new(drivers),
            files,
            lockstep: Lockstep::new(settings.await_agent),
            held_key: None,
        };
        coordinator.gate.needs_approval = settings.needs_approval;
        coordinator.gate.refuses_harm = settings.refuses_harm;
        if settings.hides_truth {
            coordinator.recorder.withhold_truth();
        }
        coordinator
    }

    pub fn run(mut self, events: &Receiver<Event>) {
        let mut closing_since = None;
        loop {
            let files = self.files.iter().filter(|_| !self.shared.leaves_files_alone());
            let duties = files.map(Files::next_duty).chain(self.actions.next_deadline());
            let next_duty = duties.min().map(|duty| duty.saturating_duration_since(Instant::now()));
            let first = events.recv_timeout(next_duty.map_or(LONGEST_SLEEP, |wait| wait.min(LONGEST_SLEEP)));
            first.into_iter().chain(events.try_iter().take(1024)).for_each(|event| self.handle(event));
            if self.turn().is_closing {
                let is_idle = (0..self.robots.len()).all(|lane| self.gate.running(lane).is_none());
                if is_idle || closing_since.get_or_insert_with(Instant::now).elapsed() > CLOSING_TIMEOUT {
                    break;
                }
            }
        }
        self.recorder.release_truth();
        self.drivers.order_all(|| Order::Exit);
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Request { sender, request, outbox } => self.serve(sender, request, outbox),
            Event::Steer { sender, steer, sent, outbox } => self.steer(sender, steer, sent, outbox),
            Event::Gone(connection) if self.lockstep.is_agent(connection) => {
                // Its queued steps were meant to run under its eyes.
                self.shared.interlock.halt("the agent's connection ending");
                self.lockstep.detach();
            }
            Event::Session(lane, call) => self.serve_session(lane, call),
            Event::Driver(index, report) => self.take_report(index, report),
            // A guard runs nothing, so it can wait for its next poll.
            Event::FilesChanged if self.shared.is_guarding() => {}
            Event::FilesChanged => self.files.iter_mut().for_each(|files| files.is_hinted = true),
            Event::Gone(connection) => {
                self.shared.turn_of(connection).inspect(|turn| turn.abandon());
                self.end_leases(&"its caller going away".into(), |lease| lease.connection == connection)
            }
            Event::InterlockChanged | Event::Rehearsed => {}
        }
    }

    fn take_report(&mut self, index: usize, report: Report) {
        match report {
            Report::Started { lane, id, tick, before } => {
                if let Some(session) = self.actions.session_of(lane, &id) {
                    let _ = session.send(Outcome::new(Status::Running, ""));
                }
                let robot = self.robots[lane].clone();
                self.recorder.note_evidence(&robot, &id, Phase::Before, tick, before.observation);
                self.recorder.note_disturbed(before.disturbed);
                self.recorder.note(Fact::Started { robot, id, tick });
            }
            Report::Settled(settlement) => self.take_settlement(index, settlement),
            Report::Scene(scene) => self.take_scene(index, scene),
            Report::Frames(frames) => self.recorder.note_frames(frames),
            Report::Injected(injection) => self.note_act(Act::Steer(Steer::Inject { injection })),
            Report::Tended { lane, tending } => self.note_tended(lane, tending),
            Report::Lost(fault) => {
                for lane in self.drivers.links()[index].lanes.clone() {
                    if let Some(id) = self.gate.running(lane).map(str::to_owned) {
                        self.gate.finish(
                            lane,
                            &id,
                            Outcome::new(Status::Unknown, format!("Outcome unknown: {fault}")),
                        );
                    }
                }
            }
        }
    }

    fn take_settlement(&mut self, index: usize, settlement: Settlement) {
        let Settlement { number, tick, endings, scene, snapshot } = settlement;
        for ending in endings {
            self.judge_stop_test(ending.lane, &ending.outcome);
            if self.gate.finish(ending.lane, &ending.id, ending.outcome)
                && let Some(after) = ending.after
            {
                // Again, since another robot may have looked at the object while this action ran.
                self.recorder.note_disturbed(after.disturbed);
                self.recorder.note_evidence(
                    &self.robots[ending.lane],
                    &ending.id,
                    Phase::After,
                    tick,
                    after.observation,
                );
            }
        }
        self.gate.forget_rehearsals();
        self.drivers.note_held(index, number, tick);
        if let Some((snapshot, frames)) = snapshot {
            self.recorder.note_snapshot(&self.drivers.links()[index].name, tick, snapshot, frames);
        }
        self.take_scene(index, scene);
    }

    fn take_scene(&mut self, index: usize, scene: Scene) {
        self.drivers.note_scene(index, scene);
        self.files.iter_mut().for_each(|files| files.is_scene_behind = true);
    }

    /// One round: read, decide, commit, start, show, and hand the turn on.
    fn turn(&mut self) -> State {
        let state = self.shared.interlock.state();
        // Even a read makes a lock file.
        if !self.shared.leaves_files_alone() {
            self.read_queues();
        }
        self.decide(&state);
        while self.write_files(&state) {
            self.decide(&state);
        }
        self.pass_turn(&state);
        self.post();
        state
    }

    fn decide(&mut self, state: &State) {
        let (tick, now_s) = self.now();
        for input in self.shared.interlock.take_inputs() {
            tracing::info!(?input, tick);
            self.recorder.note(Fact::Entry { seconds: now_s, entry: Entry::Input { input: input.clone() } });
            self.recorder.note(Fact::Input { input, tick });
        }
        self.recorder.note_epoch(state.epoch);
        self.lockstep.note_epoch(state.epoch);
        let now = Instant::now();
        self.end_leases(&Canceller::Deadline, |lease| lease.deadline <= now);
        self.gate.sweep(now_s);
        let mut starts = self.carry_out_decisions();
        if self.may_robots_go(state) && self.recorder.problem().is_none() {
            self.gate.admit(
                self.drivers.scene(),
                now_s,
                |lane| self.files.as_ref().is_none_or(|files| files.queues[lane].is_open()),
                |lane, command| self.rehearsing.rehearse(&self.shared, &self.drivers, lane, command),
            );
            starts.extend(self.carry_out_decisions());
        }
        self.commit(self.lockstep.owes_turn() || state.is_closing);
        for (lane, order) in starts {
            // If the claim could not be committed, the stop has raised the epoch and the runner refuses this.
            self.drivers.start(lane, order);
        }
    }

    /// Returns the starts, which must wait for the commit of their claims.
    fn carry_out_decisions(&mut self) -> Vec<(usize, Order)> {
        let mut starts = Vec::new();
        for decision in self.gate.take_decisions() {
            match decision {
                Decision::End { lane, id, outcome } => self.record_end(lane, id, outcome),
                Decision::Interrupt { lane, id, cause } => {
                    self.drivers.order(lane, |robot| Order::Interrupt { robot, id, cause });
                }
                Decision::Learn { lane, action, reason } => self.learn(lane, action, reason),
                Decision::Start { lane, id, epoch, command, rehearsal } => {
                    self.actions.note_claim(lane, &id, rehearsal.map(|rehearsal| rehearsal.prospect));
                    let robot = self.robots[lane].clone();
                    let travels = command.moves() == Some(Moves::Base);
                    self.recorder.note_disturbed(
                        command.disturbs().map(str::to_owned).chain(travels.then(|| robot.clone())),
                    );
                    self.recorder.note(Fact::Claimed { robot, id: id.clone() });
                    self.files.iter_mut().for_each(Files::note_claim);
                    let robot = lane - self.drivers.of(lane).lanes.start;
                    starts.push((lane, Order::Start { robot, id, epoch, command }));
                }
            }
        }
        starts
    }

    fn end_leases(&mut self, cause: &Canceller, is_over: impl Fn(&Lease) -> bool) {
        for (lane, id) in self.actions.end_leases(is_over) {
            self.gate.cancel(lane, &id, cause.clone());
        }
    }

    fn record_end(&mut self, lane: usize, id: String, outcome: Outcome) {
        let outcome = self.actions.note_end(lane, &id, outcome);
        let robot = self.robots[lane].clone();
        tracing::info!(robot, ?id, status = outcome.status.as_str(), result = ?outcome.result);
        self.held_key.iter_mut().for_each(|key| key.note_end(&id, &outcome));
        self.recorder.note(Fact::Ended { robot, id, outcome, tick: self.now().0 });
        self.lockstep.note_news();
    }

    fn commit(&mut self, is_urgent: bool) {
        // Everybody learns of an outcome from the journal or after it, so its scene goes out first.
        if self.actions.has_unshown_end() {
            self.files.iter_mut().for_each(|files| files.catch_up(self.drivers.scene()));
        }
        self.recorder.commit(is_urgent);
        self.actions
            .answer_callers(&self.recorder.problem().map_or(Ok(()), |problem| Err(problem.to_string())));
        self.stop_if_storage_fails();
        if self.recorder.problem().is_none() {
            self.files.iter_mut().flat_map(|files| &mut files.queues).for_each(QueueIngress::note_committed);
            self.actions.pass_on_outcomes(|lane, id, outcome| {
                if let Some(files) = &mut self.files {
                    files.queues[lane].show(id, outcome);
                }
            });
        }
    }

    fn storage_problem(&self) -> Option<&Problem> {
        let of_files = self.files.iter().flat_map(Files::problems).filter(|problem| problem.is_storage);
        self.recorder.problem().into_iter().chain(of_files).next()
    }

    /// What cannot be recorded must not happen.
    fn stop_if_storage_fails(&self) {
        if let Some(problem) =
            self.storage_problem().filter(|_| self.shared.interlock.state().latch.is_none())
        {
            tracing::error!(%problem);
            self.shared.interlock.stop(&problem.to_string());
        }
    }

    /// `true` if writing turned up new entries.
    fn write_files(&mut self, state: &State) -> bool {
        let is_quiet = self.shared.leaves_files_alone() && !state.is_closing;
        let Some(files) = self.files.as_mut().filter(|_| !is_quiet) else { return false };
        let is_settling = state.is_closing || self.lockstep.owes_turn();
        let is_drained = |lane| self.gate.running(lane).is_none() && self.gate.waiting(lane) == 0;
        let intake = files.write_queues(&self.recorder.journal, |lane| is_settling || is_drained(lane));
        if self.shared.is_guarding() {
            // It may stay for days, in which only the clock changes.
            files.catch_up(self.drivers.scene());
            files.is_scene_behind = false;
        }
        files.write_scene(self.drivers.scene(), is_settling);
        self.stop_if_storage_fails();
        let has_intake = !intake.is_empty();
        self.take_in(intake);
        has_intake
    }

    /// The operator never waits for the agent.
    fn may_robots_go(&self, state: &State) -> bool {
        state.operator.is_some() || self.lockstep.lets_robots_go()
    }

    fn pass_turn(&mut self, state: &State) {
        // Simulated time waits for an operator's answer as it does for the agent's.
        let may_go = self.may_robots_go(state) && self.gate.asks().next().is_none();
        let owes_turn = self.lockstep.owes_turn() && state.pause.is_none() && state.operator.is_none();
        self.drivers.hold_or_release(may_go, owes_turn);
        if owes_turn
            && self.recorder.problem().is_none()
            && self.files.as_ref().is_none_or(Files::is_current)
            && let Some(tick) = self.drivers.held_tick()
        {
            locked(&self.shared.board).scene = self.drivers.scene().clone();
            self.lockstep.give_turn(Settled { tick, epoch: state.epoch });
        }
    }

    fn post(&self) {
        let mut board = locked(&self.shared.board);
        for (lane, robot) in board.robots.iter_mut().enumerate() {
            (robot.running, robot.pending) =
                (self.gate.running(lane).map(str::to_owned), self.gate.waiting(lane));
        }
        board.telemetry.needs_approval = self.gate.needs_approval;
        board.telemetry.untested = self.gate.untested.iter().map(|lane| self.robots[*lane].clone()).collect();
        board.telemetry.asks =
            self.gate.asks().map(|(lane, action)| (self.robots[lane].clone(), action.clone())).collect();
        board.telemetry.refuses_harm = self.gate.refuses_harm;
        board.telemetry.rehearsals = self
            .gate
            .rehearsals()
            .map(|(lane, rehearsal)| (self.robots[lane].clone(), rehearsal.clone()))
            .collect();
        let warnings = self.files.iter().flat_map(|files| &files.queues).flat_map(|queue| &queue.warnings);
        let problems = self.recorder.problem().into_iter().chain(self.files.iter().flat_map(Files::problems));
        board.problems = problems.chain(warnings).cloned().collect();
    }

    fn now(&self) -> (u64, f64) {
        let board = locked(&self.shared.board);
        (board.tick, board.seconds)
    }
}
