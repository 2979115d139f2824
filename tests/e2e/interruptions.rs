//! The stop in the middle of a task: all halts, nothing moves until reset and resume, and the task then finishes.

use std::sync::{Arc, Mutex};

use phy_agent_core::Agent;
use phy_console::DirectLink;
use phy_sim::Simulator;
use phy_watchdog::{Clock, Connection, Driver, DriverFault, Ingress, Observation, RobotState, Settings};
use phy_workspaces::action::{Effect, Outcome, Record, Status};
use phy_workspaces::control::{Audit, Reply, Request, Speed};
use phy_workspaces::goal::Goal;
use phy_workspaces::profile::{Command, Profile};
use phy_workspaces::scene::Scene;
use phy_workspaces::task::{Priority, Task, TaskState};

use crate::support::{Dice, Inside, RAINBOW, last_tube_only, rounds, scenario, wait_for};

type Condition = dyn FnMut(&Simulator, &[Option<Command>]) -> bool + Send;

/// What the test can see of the driver.
#[derive(Default)]
struct Tap {
    stop_key: Option<Connection>,
    pressed_at: u64,
    starts: usize,
}

/// The real simulator, with a finger that presses the stop at the very tick in which a condition holds.
struct Tripwire {
    simulator: Simulator,
    trips: Box<Condition>,
    commands: Vec<Option<Command>>,
    tap: Arc<Mutex<Tap>>,
}

impl Driver for Tripwire {
    fn tick(&mut self) -> Result<Vec<(usize, Outcome)>, DriverFault> {
        let ended = self.simulator.tick()?;
        if self.commands.iter().any(Option::is_some) && (self.trips)(&self.simulator, &self.commands) {
            let mut tap = self.tap.lock().unwrap();
            tap.pressed_at = self.now();
            tap.stop_key.as_ref().unwrap().send(Request::Stop { source: "the test".into() });
        }
        ended.iter().for_each(|(robot, _)| self.commands[*robot] = None);
        Ok(ended)
    }

    fn start(&mut self, robot: usize, command: &Command) -> Option<Outcome> {
        self.tap.lock().unwrap().starts += 1;
        let outcome = self.simulator.start(robot, command);
        self.commands[robot] = outcome.is_none().then(|| command.clone());
        outcome
    }

    fn stop(&mut self, robot: usize) -> Effect {
        if self.commands[robot].take().is_some() {
            assert_eq!(
                self.now(),
                self.tap.lock().unwrap().pressed_at,
                "no tick passes between the stop and the driver"
            );
        }
        self.simulator.stop(robot)
    }

    fn name(&self) -> &str {
        self.simulator.name()
    }

    fn clock(&self) -> Clock {
        self.simulator.clock()
    }

    fn profiles(&self) -> Vec<Profile> {
        self.simulator.profiles()
    }

    fn now(&self) -> u64 {
        self.simulator.now()
    }

    fn state(&self, robot: usize) -> &RobotState {
        self.simulator.state(robot)
    }

    fn scene(&self) -> Scene {
        self.simulator.scene()
    }

    fn observe(&mut self, robot: usize, command: &Command) -> Observation {
        self.simulator.observe(robot, command)
    }

    fn audit(&self, goals: &[Goal]) -> Option<Audit> {
        self.simulator.audit(goals)
    }
}

/// Plays a scenario, resetting and resuming after each stop. Returns the actions that the stops interrupted.
fn play_through_stops(
    text: &str,
    seed: u64,
    trips: impl FnMut(&Simulator, &[Option<Command>]) -> bool + Send + 'static,
) -> Vec<Record> {
    let (scenario, tap) = (scenario(text), Arc::new(Mutex::new(Tap::default())));
    let driver = Tripwire {
        simulator: Simulator::new(&scenario, seed),
        trips: Box::new(trips),
        commands: vec![None; 3],
        tap: tap.clone(),
    };
    let mut settings = Settings::new(Ingress::InProcess, Speed::Max);
    settings.await_agent = true;
    let inside = Inside::with_settings(vec![Box::new(driver)], &settings);
    tap.lock().unwrap().stop_key = Some(inside.watchdog.connect().0);
    let mut agent = Agent::open(&inside.workspace, Box::new(DirectLink::new(&inside.watchdog))).unwrap();
    let task = Task::new("task", scenario.instruction(), scenario.goals().to_vec(), Priority::Normal);
    let running = std::thread::spawn(move || (agent.run(task).unwrap(), agent));
    let audit = || match inside.call(Request::Audit { goals: scenario.goals().to_vec() }) {
        Ok(Reply::Audit(audit)) => audit,
        other => panic!("{other:?}"),
    };
    while wait_for("a stop or the end", || {
        if running.is_finished() { Some(false) } else { inside.status().estop.then_some(true) }
    }) {
        let stopped = inside.await_confirmed_stop();
        assert_eq!(stopped.stop.unwrap().source, "the test");
        assert!(stopped.robots.iter().all(|robot| !robot.moving));
        let (world, starts) = (audit(), tap.lock().unwrap().starts);
        assert!(
            world.seconds - tap.lock().unwrap().pressed_at as f64 * 0.004 < 0.5,
            "all stand still within half a second"
        );
        assert!(inside.call(Request::Resume).unwrap_err().contains("reset it first"));
        inside.call(Request::Reset).unwrap();
        assert!(inside.status().paused);
        assert_eq!((audit(), tap.lock().unwrap().starts), (world, starts), "a reset starts nothing");
        inside.call(Request::Resume).unwrap();
    }
    assert!(tap.lock().unwrap().pressed_at > 0, "the moment never came");
    let (task, _agent) = running.join().unwrap();
    let transcript = || {
        inside
            .journal
            .remarks_after(0)
            .unwrap()
            .iter()
            .map(|remark| format!("{}: {}\n", remark.speaker, remark.text))
            .collect::<String>()
    };
    assert!(
        task.state == TaskState::Succeeded && task.revisions == 1,
        "seed {seed}: a stop is no revision\n{}",
        transcript()
    );
    assert!(audit().goals.iter().all(|goal| goal.is_met));
    let records = inside.journal.actions_after(0).unwrap().into_iter();
    records
        .filter(|record| record.started_tick.is_some() && record.outcome.status == Status::Cancelled)
        .collect()
}

fn once(
    mut holds: impl FnMut(&Simulator, &[Option<Command>]) -> bool,
) -> impl FnMut(&Simulator, &[Option<Command>]) -> bool {
    let mut has_tripped = false;
    move |simulator, commands| {
        let trips = !has_tripped && holds(simulator, commands);
        has_tripped |= trips;
        trips
    }
}

fn is_doing(commands: &[Option<Command>], action_type: &str) -> bool {
    commands.iter().flatten().any(|command| command.action_type() == action_type)
}

fn volume_ml(simulator: &Simulator) -> f64 {
    simulator.scene().node("tube_6").unwrap().vessel.as_ref().unwrap().volume_ml
}

#[test]
fn in_mid_dispense() {
    let trips = once(|simulator, commands| is_doing(commands, "dispense") && volume_ml(simulator) > 1.0);
    let [interrupted] = &play_through_stops(&last_tube_only(RAINBOW), 1, trips)[..] else {
        panic!("not one interruption")
    };
    let (dosed, wanted) = (
        interrupted.outcome.effect["dosed_ml"],
        interrupted.action.parameters["volume_ml"].as_f64().unwrap(),
    );
    assert!(dosed > 1.0 && dosed < 1.01 && dosed < wanted, "{interrupted:?}");
    assert_eq!(interrupted.outcome.effect["holds_pipette"], 1.0, "the arm holds its load");
}

#[test]
fn in_the_middle_of_the_correction() {
    let trips = once(|simulator, commands| is_doing(commands, "dispense") && volume_ml(simulator) > 5.15);
    assert_eq!(play_through_stops(&last_tube_only(RAINBOW), 1, trips).len(), 1);
}

#[test]
fn in_mid_hand_over_with_two_hands_on_the_bottle() {
    let trips = once(|simulator, commands| {
        is_doing(commands, "receive") && simulator.scene().holders("naoh").len() == 2
    });
    let [interrupted] = &play_through_stops(&last_tube_only(RAINBOW), 1, trips)[..] else {
        panic!("not one interruption")
    };
    assert_eq!(interrupted.action.action_type, "receive", "it was looking at what it had grasped");
    assert_eq!(interrupted.outcome.effect["holds_naoh"], 1.0);
}

#[test]
fn in_mid_hand_over_while_the_fingers_approach() {
    let trips =
        once(|simulator, commands| is_doing(commands, "receive") && simulator.state(1).progress > Some(0.5));
    assert!(
        play_through_stops(&last_tube_only(RAINBOW), 1, trips)
            .iter()
            .any(|record| record.action.action_type == "receive")
    );
}

#[test]
fn again_and_again_at_random_ticks() {
    for seed in 1..=rounds("PHY_STOP_RUNS", 3) {
        println!("seed {seed}");
        let (mut dice, mut next, mut left) = (Dice(seed), 0, 40);
        let trips = move |simulator: &Simulator, _: &[Option<Command>]| {
            let trips = left > 0 && simulator.now() >= next;
            if trips {
                (next, left) = (simulator.now() + 300 + dice.below(1500), left - 1);
            }
            trips
        };
        assert!(play_through_stops(&last_tube_only(RAINBOW), seed, trips).len() > 10);
    }
}
