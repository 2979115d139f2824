//! Random interleavings against a model that knows nothing of epochs or queues: it only notes what has been
//! forbidden, and checks every decision against that. `PHY_SEQUENCES=1000000` runs the full campaign.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use phy_workspaces::action::{Action, Outcome, Status, Terms};
use phy_workspaces::control::{Harm, Prospect, Rehearsal};
use phy_workspaces::profile::{ActionSpec, Command, ParameterKind, Profile};
use phy_workspaces::scene::{RobotView, Scene};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;

use super::{Decision, Gate};
use crate::safety::{Interlock, Operator};

const ROBOTS: [&str; 2] = ["a", "b"];
/// Values of a move's one parameter.
const OUT_OF_RANGE: i64 = -1;
const HARMFUL: i64 = 2;

#[derive(Clone, Debug)]
enum Step {
    Submit {
        lane: usize,
        sender: Option<u64>,
        seconds: i64,
        expires_in_s: f64,
        is_stamped: bool,
    },
    StopAction(usize),
    Cancel(usize),
    /// An agent reads the epoch, and stamps its later actions with it.
    Think,
    Finish(usize),
    Stop,
    Reset,
    /// A stop arrives between a reset's checks and its effect.
    RacedReset,
    Pause,
    Resume,
    TakeControl(u64),
    GiveBack(u64),
    NeedApproval(bool),
    RefuseHarm,
    /// A stop will arrive in the middle of the next rehearsal.
    StopInRehearsal,
    /// An answer about the first open action of a lane.
    Answer {
        lane: usize,
        is_yes: bool,
    },
    Wait(f64),
    Disconnect(usize),
    Crash,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let lane = || 0..ROBOTS.len();
    let submit = (
        lane(),
        prop::option::weighted(0.3, 0..2u64),
        prop_oneof![8 => Just(1), 1 => Just(OUT_OF_RANGE), 1 => Just(HARMFUL)],
        prop::sample::select(&[1.0, 5.0, 300.0][..]),
        prop::bool::weighted(0.3),
    )
        .prop_map(|(lane, sender, seconds, expires_in_s, is_stamped)| Step::Submit {
            lane,
            sender,
            seconds,
            expires_in_s,
            is_stamped,
        });
    let step = prop_oneof![
        14 => submit,
        6 => lane().prop_map(Step::Finish),
        6 => Just(Step::Resume),
        5 => Just(Step::Reset),
        3 => Just(Step::Think),
        2 => Just(Step::RefuseHarm),
        1 => Just(Step::StopInRehearsal),
        2 => any::<bool>().prop_map(Step::NeedApproval),
        4 => (lane(), prop::bool::weighted(0.8)).prop_map(|(lane, is_yes)| Step::Answer { lane, is_yes }),
        3 => (0..2u64).prop_map(Step::GiveBack),
        3 => (0.0..4.0).prop_map(Step::Wait),
        2 => (0..20usize).prop_map(Step::Cancel),
        1 => lane().prop_map(Step::StopAction),
        1 => (0..2u64).prop_map(Step::TakeControl),
        1 => lane().prop_map(Step::Disconnect),
        4 => prop::sample::select(vec![Step::Stop, Step::RacedReset, Step::Pause, Step::Crash]),
    ];
    prop::collection::vec(step, 1..60)
}

struct Known {
    lane: usize,
    action: Action,
    seen_s: f64,
    is_forbidden: bool,
    is_approved: bool,
    has_started: bool,
    ended: Option<Status>,
}

struct Model {
    interlock: Arc<Interlock>,
    gate: Gate,
    scene: Scene,
    /// In the order of submission; an action's id is its index.
    actions: Vec<Known>,
    /// What each robot is doing, and the epoch of its start.
    running: BTreeMap<usize, (usize, u64)>,
    now_s: f64,
    is_latched: bool,
    is_paused: bool,
    operator: Option<u64>,
    /// The epoch that the agent read, and whether anything has voided its thinking since.
    thought: (u64, bool),
    stops_in_rehearsal: bool,
}

fn new_gate(epoch: u64) -> (Arc<Interlock>, Gate) {
    let interlock = Arc::new(Interlock::new(epoch));
    let seconds = ParameterKind::Number { min: 0.0, max: 9.0 };
    let actions =
        [ActionSpec::universal(), vec![ActionSpec::new("move", "").with("seconds", seconds)]].concat();
    let profiles = ROBOTS.map(|id| Profile { id: id.into(), actions: actions.clone(), ..Profile::default() });
    (interlock.clone(), Gate::new(interlock, profiles.to_vec()))
}

impl Model {
    fn new() -> Self {
        let (interlock, gate) = new_gate(1);
        let scene = Scene {
            robots: ROBOTS.map(|id| (id.to_owned(), RobotView::default())).into(),
            ..Scene::default()
        };
        let (actions, running) = Default::default();
        Self {
            interlock,
            gate,
            scene,
            actions,
            running,
            now_s: 0.0,
            is_latched: false,
            is_paused: false,
            operator: None,
            thought: (1, false),
            stops_in_rehearsal: false,
        }
    }

    fn forbid_all(&mut self) {
        self.actions.iter_mut().for_each(|known| known.is_forbidden = true);
        self.thought.1 = true;
    }

    fn offer(&mut self, lane: usize, mut action: Action, sender: Option<u64>, is_forbidden: bool) {
        action.id = self.actions.len().to_string();
        self.gate.offer(lane, action.clone(), sender, self.now_s);
        self.actions.push(Known {
            lane,
            action,
            seen_s: self.now_s,
            is_forbidden,
            is_approved: false,
            has_started: false,
            ended: None,
        });
    }

    fn stop(&mut self) {
        self.interlock.stop("the model");
        (self.is_latched, self.is_paused) = (true, true);
        self.forbid_all();
    }

    fn finish(&mut self, lane: usize, status: Status) {
        if let Some((index, _)) = self.running.remove(&lane) {
            assert!(self.gate.finish(lane, &index.to_string(), Outcome::new(status, "")));
            assert!(!self.gate.finish(lane, &index.to_string(), Outcome::completed("late")));
        }
    }

    fn apply(&mut self, step: &Step) {
        match *step {
            Step::Submit { lane, sender, seconds, expires_in_s, is_stamped } => {
                let parameters = json!({"seconds": seconds}).as_object().unwrap().clone();
                let terms = Terms {
                    expires_in_s: Some(expires_in_s),
                    epoch: is_stamped.then_some(self.thought.0),
                    ..Terms::default()
                };
                let is_locked_out = self.operator.is_some() && self.operator != sender;
                let is_forbidden = self.is_latched
                    || is_locked_out
                    || seconds == OUT_OF_RANGE
                    || (is_stamped && self.thought.1);
                self.offer(
                    lane,
                    Action { action_type: "move".into(), parameters, terms, ..Action::default() },
                    sender,
                    is_forbidden,
                );
            }
            Step::StopAction(lane) => {
                self.actions
                    .iter_mut()
                    .filter(|known| known.lane == lane)
                    .for_each(|known| known.is_forbidden = true);
                self.offer(lane, Action { action_type: "stop".into(), ..Action::default() }, None, true);
            }
            Step::Cancel(index) => {
                if let Some(known) = self.actions.get_mut(index) {
                    known.is_forbidden = true;
                    self.gate.cancel(known.lane, &known.action.id, "the model");
                    self.gate.cancel(known.lane, &known.action.id, "the model again");
                }
            }
            Step::Think => self.thought = (self.interlock.state().epoch, self.is_latched),
            Step::Finish(lane) => self.finish(lane, Status::Completed),
            Step::Stop => self.stop(),
            Step::Reset => {
                self.interlock.reset(self.interlock.state().epoch).unwrap();
                self.is_latched = false;
            }
            Step::RacedReset => {
                let checked_in = self.interlock.state().epoch;
                self.stop();
                assert!(self.interlock.reset(checked_in).is_err());
            }
            Step::Pause => {
                self.interlock.pause("the model");
                self.is_paused = true;
            }
            Step::Resume => {
                assert_eq!(self.interlock.resume().is_err(), self.is_latched);
                self.is_paused = self.is_latched;
            }
            Step::TakeControl(connection) => {
                let taken = self.interlock.take_control(Operator { connection, name: "operator".into() });
                assert_eq!(taken.is_ok(), self.operator.is_none_or(|holder| holder == connection));
                if self.operator.is_none() {
                    self.operator = Some(connection);
                    self.forbid_all();
                }
            }
            Step::GiveBack(connection) => {
                self.interlock.give_back(connection);
                if self.operator.take_if(|holder| *holder == connection).is_some() {
                    self.forbid_all();
                }
            }
            Step::NeedApproval(is_needed) => self.gate.needs_approval = is_needed,
            Step::RefuseHarm => self.gate.refuses_harm = true,
            Step::StopInRehearsal => self.stops_in_rehearsal = true,
            Step::Answer { lane, is_yes } => {
                let Some(known) =
                    self.actions.iter_mut().find(|known| known.lane == lane && known.ended.is_none())
                else {
                    return;
                };
                match is_yes {
                    true => known.is_approved |= self.gate.approve(lane, &known.action.id).is_ok(),
                    false => known.is_forbidden |= self.gate.reject(lane, &known.action.id).is_ok(),
                }
            }
            Step::Wait(seconds) => self.now_s += seconds,
            Step::Disconnect(lane) => {
                self.stop();
                self.finish(lane, Status::Unknown);
            }
            Step::Crash => self.crash(),
        }
    }

    /// What a new watchdog does with the journal and the latch on disk.
    fn crash(&mut self) {
        (self.interlock, self.gate) = new_gate(self.interlock.state().epoch + 1);
        (self.operator, self.is_paused, self.thought.1) = (None, true, true);
        self.running.clear();
        self.interlock.pause("restart");
        if self.is_latched {
            self.interlock.stop("the disk");
        }
        for known in self.actions.iter_mut().filter(|known| known.ended.is_none()) {
            known.is_forbidden |= known.action.terms.epoch.is_some();
            match known.has_started {
                true => known.ended = Some(Status::Unknown),
                false => self.gate.offer(known.lane, known.action.clone(), None, known.seen_s),
            }
        }
    }

    /// Carries out the gate's decisions as the coordinator and the runners would, checking each.
    fn settle(&mut self) {
        loop {
            let epoch = self.interlock.state().epoch;
            let stale: Vec<usize> = self
                .running
                .iter()
                .filter(|(_, (_, began))| *began != epoch)
                .map(|(lane, _)| *lane)
                .collect();
            stale.into_iter().for_each(|lane| self.finish(lane, Status::Cancelled));
            let stopped_lane = Cell::new(None);
            let rehearse = |lane, command: &Command| {
                if self.stops_in_rehearsal {
                    self.interlock.stop("the model");
                    stopped_lane.set(Some(lane));
                }
                let harm =
                    Prospect::Harmful { harm: Harm::Drop, object: String::new(), at: Default::default() };
                let is_harmful = command.number("seconds") == Some(HARMFUL as f64);
                Rehearsal::new(if is_harmful { harm } else { Prospect::Clear }, Vec::new())
            };
            self.gate.admit(&self.scene, self.now_s, |_| true, rehearse);
            let decisions = self.gate.take_decisions();
            if decisions.is_empty() && stopped_lane.get().is_none() {
                return self.check_state();
            }
            let is_late = |decision: &Decision| matches!(decision, Decision::Start { lane, .. } if stopped_lane.get().is_some_and(|stopped| *lane >= stopped));
            assert!(!decisions.iter().any(is_late), "nothing starts after a stop in a rehearsal");
            decisions.into_iter().for_each(|decision| self.check_decision(decision));
            if stopped_lane.get().is_some() {
                self.stops_in_rehearsal = false;
                self.stop();
            }
        }
    }

    fn may_still_run(&self, known: &Known) -> bool {
        let is_harmful = known.action.parameters.get("seconds") == Some(&json!(HARMFUL));
        !(known.is_forbidden || is_harmful && self.gate.refuses_harm)
            && self.now_s <= known.seen_s + known.action.terms.expires_in_s.unwrap_or(0.0)
    }

    fn check_decision(&mut self, decision: Decision) {
        match decision {
            Decision::Start { lane, id, epoch, .. } => {
                let index: usize = id.parse().unwrap();
                let known = &self.actions[index];
                assert!(!self.is_latched && !self.is_paused, "nothing starts while stopped or paused");
                assert!(self.may_still_run(known), "nothing forbidden or expired starts");
                let is_wanted = known.is_approved || self.operator.is_some();
                assert!(
                    is_wanted || !self.gate.needs_approval,
                    "nothing but an operator's own starts unanswered"
                );
                assert!(!known.has_started && known.ended.is_none(), "at most once");
                assert!(
                    self.actions[..index]
                        .iter()
                        .all(|earlier| earlier.lane != lane || earlier.ended.is_some()),
                    "in order"
                );
                assert!(self.running.insert(lane, (index, epoch)).is_none(), "one at a time");
                self.actions[index].has_started = true;
            }
            Decision::Learn { .. } => {}
            Decision::Interrupt { lane, .. } => self.finish(lane, Status::Cancelled),
            Decision::End { id, outcome, .. } => {
                let known = &self.actions[id.parse::<usize>().unwrap()];
                assert!(
                    known.has_started || !self.may_still_run(known),
                    "nothing that may run is turned away"
                );
                assert!(
                    known.action.action_type != "stop" || outcome.status == Status::Completed,
                    "a stop is never refused"
                );
                assert_eq!(
                    self.actions[id.parse::<usize>().unwrap()].ended.replace(outcome.status),
                    None,
                    "an action ends once"
                );
            }
        }
    }

    fn check_state(&self) {
        let state = self.interlock.state();
        assert_eq!((state.latch.is_some(), state.pause.is_some()), (self.is_latched, self.is_paused));
        assert_eq!(state.operator.map(|operator| operator.connection), self.operator);
        assert!(
            self.running.values().all(|(index, _)| !self.actions[*index].is_forbidden),
            "nothing forbidden runs on"
        );
        for lane in 0..ROBOTS.len() {
            let open =
                self.actions.iter().filter(|known| known.lane == lane && known.ended.is_none()).count();
            assert_eq!(
                open,
                self.gate.waiting(lane) + usize::from(self.running.contains_key(&lane)),
                "none vanishes"
            );
            assert!(
                self.is_paused
                    || open == 0
                    || self.running.contains_key(&lane)
                    || self.gate.asks().any(|(asked, _)| asked == lane),
                "a free robot does not idle"
            );
            assert!(!self.is_latched || open == 0, "a stop empties the queues");
        }
    }
}

#[test]
fn the_gate_keeps_its_invariants() {
    let cases = std::env::var("PHY_SEQUENCES").map_or(5000, |count| count.parse().unwrap());
    let config =
        Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let started = Cell::new(0);
    let checked = TestRunner::new(config).run(&steps(), |steps| {
        let mut model = Model::new();
        for step in &steps {
            model.apply(step);
            model.settle();
        }
        started.set(started.get() + model.actions.iter().filter(|known| known.has_started).count());
        Ok(())
    });
    checked.unwrap();
    println!("{cases} sequences, {} actions started", started.get());
    assert!(started.get() > cases as usize, "the sequences must reach motion");
}
