//! Commands as sequences of phases. They steer by what the robot believes, and physics decides what happens.

mod beside;
mod desktop;
mod doors;
mod handling;
mod jogging;
mod laboratory;
mod path;
mod phase;
mod script;
pub(crate) mod streaming;
mod travelling;

use std::collections::VecDeque;

use phy_workspaces::action::{Effect, Outcome};
use phy_workspaces::geometry::Pose;
use phy_workspaces::profile::Command;
use phy_workspaces::profile::jog::{self, Jog};
use phy_workspaces::state::State;

pub(crate) use self::path::Floor;
use self::phase::Phase;
use self::script::Script;
use crate::sensors::Belief;
use crate::world::World;

/// How long the head takes to turn full circle, and to look one thing over.
const LOOKING_S: f64 = 1.0;

/// A command that is under way.
pub(crate) struct Activity {
    phases: VecDeque<Phase>,
    phase_count: usize,
    elapsed: u64,
    effect: Effect,
    /// What to report once the phases are done.
    outcome: Outcome,
}

impl Activity {
    /// An error is the outcome of a command that is over without any motion.
    pub fn begin(
        world: &World,
        belief: &mut Belief,
        robot: usize,
        command: &Command,
    ) -> Result<Self, Outcome> {
        if let Some(outcome) = housekeeping(world, belief, robot, command) {
            return Err(outcome);
        }
        let mut script = Script::new(world, belief, robot);
        let result = write(&mut script, command).map_err(failure)?;
        if script.phases.is_empty() {
            return Err(Outcome::completed(result));
        }
        script.then(Phase::Settle);
        let effect = Effect::from_iter(command.number("volume_ml").map(|_| ("dosed_ml".to_owned(), 0.0)));
        let outcome = Outcome::completed(result);
        Ok(Self { phase_count: script.phases.len(), phases: script.phases, elapsed: 0, effect, outcome })
    }

    /// Does one tick's work, and returns the outcome once there is one.
    pub fn advance(&mut self, robot: usize, world: &mut World, belief: &mut Belief) -> Option<Outcome> {
        while let Some(phase) = self.phases.front_mut() {
            match phase.advance(robot, self.elapsed, world, belief, &mut self.effect) {
                Ok(true) => {
                    self.phases.pop_front();
                    self.elapsed = 0;
                }
                Ok(false) => {
                    self.elapsed += 1;
                    return None;
                }
                Err(why) => self.fail(robot, world, why),
            }
        }
        let mut outcome = Outcome { effect: self.effect.clone(), ..self.outcome.clone() };
        if let Some(ph) = self.effect.get("ph") {
            outcome.result += &format!(": pH {ph:.2}");
        }
        Some(outcome)
    }

    /// Brakes, and reports the failure once the robot stands still.
    pub fn fail(&mut self, robot: usize, world: &mut World, why: String) {
        world.robots[robot].brake();
        (self.phases, self.elapsed, self.outcome) = (VecDeque::from([Phase::Settle]), 0, failure(why));
    }

    pub fn progress(&self) -> f64 {
        match self.phases.front() {
            Some(Phase::Pause { seconds }) => self.elapsed as f64 / crate::ticks(*seconds).max(1) as f64,
            _ => 1.0 - self.phases.len() as f64 / self.phase_count as f64,
        }
    }

    pub fn into_effect(self) -> Effect {
        self.effect
    }
}

fn failure(why: String) -> Outcome {
    Outcome::failed(format!("Failed: {why}"))
}

/// The commands that move nothing, and the refusal of all others while disconnected.
fn housekeeping(world: &World, belief: &mut Belief, robot: usize, command: &Command) -> Option<Outcome> {
    let view = &mut belief.robots[robot];
    let mut set = |status: &str| {
        view.connection.status = status.to_owned();
        Some(Outcome::completed(format!("The robot is {status}")))
    };
    match command.action_type() {
        "connect_robot" | "reconnect_robot" => set("connected"),
        "disconnect_robot" => set("disconnected"),
        _ if view.connection.status != "connected" => {
            Some(failure("the robot is disconnected; send connect_robot".into()))
        }
        "check_connection" => Some(Outcome::completed("The robot is connected")),
        "localize" => {
            view.navigation.status = "localized".into();
            let Pose { x, y, yaw } = world.robots[robot].pose(&world.physics).rounded(2);
            Some(Outcome::completed(format!("At ({x}, {y}), heading {yaw} rad")))
        }
        _ => None,
    }
}

fn write(script: &mut Script<'_>, command: &Command) -> Result<String, String> {
    let world = script.world;
    let missing = |name: &str| format!("`{name}` is missing");
    let object = |name| command.word(name).and_then(|id| world.index_of(id)).ok_or_else(|| missing(name));
    let number = |name| command.number(name).ok_or_else(|| missing(name));
    let point = || command.point().ok_or_else(|| missing("x"));
    match command.action_type() {
        "wait" => {
            let seconds = number("seconds")?;
            script.phases.extend((seconds > 0.0).then_some(Phase::Pause { seconds }));
            Ok(format!("Waited {seconds} s"))
        }
        "observe" => {
            script.phases.extend([Phase::Pause { seconds: LOOKING_S }, Phase::LookAround]);
            Ok("Looked around".to_owned())
        }
        "scan" => {
            let object = object("target")?;
            script.phases.extend([
                Phase::Pause { seconds: LOOKING_S },
                Phase::LookAround,
                Phase::Survey { object },
            ]);
            Ok(format!("Looked {} over", script.id(object)))
        }
        "navigate_to" => {
            let (here, there) = (script.base, point()?);
            let onward = if here.point().ground_distance(there) < 0.3 {
                here.yaw
            } else {
                here.point().bearing_to(there)
            };
            script.walk_to(Pose::new(there.x, there.y, command.number("yaw").unwrap_or(onward)), None)
        }
        "semantic_navigate" | "target_navigation" => script.approach(command),
        "move_to" => script.move_to(point()?, command.word("arm")),
        jog::ACTION => script.jog(&Jog::of(command).ok_or_else(|| missing("axis"))?),
        "stow" => script.stow_empty_hands(),
        "pick" => script.pick(object("object")?),
        "place" => script.place(object("object")?, point()?),
        "offer" => script.offer(object("object")?, point()?),
        "receive" => script.receive(object("object")?),
        "release" => script.release(object("object")?),
        "open" => script.slide(object("target")?, State::Open),
        "close" => script.slide(object("target")?, State::Closed),
        "dispense" => script.dispense(object("source")?, object("target")?, number("volume_ml")?),
        "mix" => script.mix(object("target")?),
        "measure_ph" => script.measure_ph(object("target")?),
        "pick_up" => script.pick(object("target")?),
        "put_down" => script.put_down(object("target")?, command.word("location") != Some("floor")),
        "put_beside" => script.put_beside(object("target")?, object("other")?),
        "push" => script.push(object("target")?, command.word("direction").unwrap_or("forward")),
        "point_to" => script.point_to(object("target")?),
        "nod_head" => script.gesture(true),
        "shake_head" => script.gesture(false),
        other => Err(format!("the simulator has no action `{other}`")),
    }
}
