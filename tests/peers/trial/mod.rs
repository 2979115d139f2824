//! Seeded commands in cluttered rooms. Each is rehearsed, and then really run to see whether it does harm.

mod commands;
mod judge;
mod rooms;

use std::fmt;
use std::time::Instant;

use phy_sim::{Simulator, Twin};
use phy_watchdog::{Driver, Proposal, Rehearser};
use phy_workspaces::action::Outcome;
use phy_workspaces::control::Prospect;
use phy_workspaces::profile::Command;
use serde_json::{Value, json};

const CASES_PER_ROOM: usize = 10;
const TRIES_PER_ROOM: usize = 200;
/// For what has begun to fall.
const SETTLING_S: f64 = 3.0;

pub struct Case {
    seed: u64,
    pub model: &'static str,
    pub action_type: &'static str,
    parameters: Value,
    prospect: Prospect,
    result: String,
    /// By the judge, who is not told of the rehearsal.
    pub harm: Option<&'static str>,
    pub rehearsal_s: f64,
    pub motion_s: f64,
}

impl Case {
    pub fn is_refused(&self) -> bool {
        matches!(self.prospect, Prospect::Harmful { .. })
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, model, action_type, parameters, prospect, result, harm, rehearsal_s, motion_s } =
            self;
        write!(f, "seed {seed}, {model} {action_type} {parameters}: {prospect} ({rehearsal_s:.2} s); ")?;
        write!(f, "really {} ({result}; {motion_s:.1} s)", harm.unwrap_or("harmless"))
    }
}

/// A linear congruential generator, of which only the high bits are used.
struct Draw(u64);

impl Draw {
    fn between(&mut self, low: f64, high: f64) -> f64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        phy_workspaces::geometry::round(low + (high - low) * (self.0 >> 32) as f64 / 2f64.powi(32), 4)
    }

    fn one_of<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        choices.get(self.between(0.0, choices.len() as f64 - 0.001) as usize).cloned()
    }
}

/// The cases of one seed. Each begins where the last harmless one ended.
pub fn room(seed: u64) -> Vec<Case> {
    let mut draw = Draw(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let (model, scenario) = rooms::furnish(seed, &mut draw);
    let (mut simulator, twin) = (Simulator::new(&scenario, seed), Twin::for_robots_of(&scenario));
    let look = admitted(&simulator, "observe", &json!({})).unwrap();
    run(&mut simulator, &look);
    let mut cases = Vec::new();
    for _ in 0..TRIES_PER_ROOM {
        let Some((action_type, parameters)) = commands::propose(&simulator, &mut draw) else { continue };
        // What the gate or the driver turns down moves nothing, with or without rehearsal, so it does not count.
        let Some(command) = admitted(&simulator, action_type, &parameters) else { continue };
        let (before, began) = (simulator.snapshot().unwrap(), Instant::now());
        let prospect = twin.rehearse(&Proposal::of(&simulator, 0, &command), &|| false).prospect;
        let rehearsal_s = began.elapsed().as_secs_f64();
        let Some((outcome, motion_s, force_n)) = run(&mut simulator, &command) else { continue };
        let harm = judge::harm([&before, &simulator.snapshot().unwrap()], &command, &outcome, force_n);
        let result = outcome.result;
        cases.push(Case {
            seed,
            model,
            action_type,
            parameters,
            prospect,
            result,
            harm,
            rehearsal_s,
            motion_s,
        });
        if cases.len() == CASES_PER_ROOM {
            break;
        }
        if harm.is_some() {
            simulator.restore(&before).unwrap();
            settle(&mut simulator);
        }
    }
    cases
}

fn admitted(simulator: &Simulator, action_type: &str, parameters: &Value) -> Option<Command> {
    let (profile, pose) = (simulator.profiles().remove(0), simulator.state(0).pose);
    profile.admit(action_type, parameters.as_object()?, pose, &simulator.scene()).ok()
}

/// As the watchdog would. Gives the outcome, the seconds, and the most force that a hand felt.
fn run(simulator: &mut Simulator, command: &Command) -> Option<(Outcome, f64, f64)> {
    simulator.observe(0, command);
    let (start, mut force_n) = (simulator.now(), 0.0);
    if simulator.start(0, command).is_some() {
        return None;
    }
    let (_, outcome) = std::iter::repeat_with(|| {
        let ended = simulator.tick().unwrap().pop();
        force_n = simulator.state(0).tools.iter().map(|tool| tool.force_n).fold(force_n, f64::max);
        ended
    })
    .flatten()
    .next()
    .filter(|(_, outcome)| !outcome.is_refusal())?;
    let seconds = simulator.clock().seconds(simulator.now() - start);
    simulator.observe(0, command);
    settle(simulator);
    Some((outcome, seconds, force_n))
}

fn settle(simulator: &mut Simulator) {
    let until = simulator.now() + simulator.clock().ticks(SETTLING_S);
    while simulator.now() < until && !simulator.rest(0) {
        simulator.tick().unwrap();
    }
}
