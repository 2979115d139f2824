//! The contract of the `Driver` trait itself, with no watchdog around it.

use std::time::{Duration, Instant};

use phy_workspaces::action::{Outcome, Status};
use phy_workspaces::profile::Command;
use serde_json::json;

use super::{Bench, Checked, Step, require};
use crate::Driver;

const PATIENCE: Duration = Duration::from_secs(60);

struct Stepped {
    driver: Box<dyn Driver>,
    robot: usize,
}

impl Stepped {
    fn command(&self, (action_type, parameters): &Step) -> Checked<Command> {
        let (profiles, scene) = (self.driver.profiles(), self.driver.scene());
        let profile = profiles.get(self.robot).ok_or("the driver has no such robot")?;
        let view = scene.robots.get(&profile.id).ok_or("the scene does not show the robot")?;
        let parameters = parameters.as_object().ok_or("the parameters are no object")?;
        profile.admit(action_type, parameters, view.pose, &scene).map_err(|refusal| refusal.0)
    }

    /// Held time stands still while a driver plans or looks, so one tick may take many calls.
    fn tick(&mut self) -> Checked<Option<Outcome>> {
        let (clock, before, began) = (self.driver.clock(), self.driver.now(), Instant::now());
        if !clock.can_hold {
            std::thread::sleep(clock.tick);
        }
        loop {
            let ended = self.driver.tick().map_err(|fault| fault.0)?;
            require(
                self.driver.state(self.robot).tick == self.driver.now(),
                "the state is not that of the last tick",
            )?;
            if !clock.can_hold || !ended.is_empty() || self.driver.now() != before {
                return Ok(ended.into_iter().next().map(|(_, outcome)| outcome));
            }
            require(began.elapsed() < PATIENCE, "its time does not go on")?;
        }
    }

    /// Returns whether the robot moved meanwhile.
    fn pass(&mut self, seconds: f64) -> Checked<bool> {
        (0..self.driver.clock().ticks(seconds)).try_fold(false, |has_moved, _| {
            require(self.tick()?.is_none(), "a command ended too early, or again after its stop")?;
            Ok(has_moved || self.driver.state(self.robot).is_moving)
        })
    }

    fn complete(&mut self, step: &Step) -> Checked {
        let command = self.command(step)?;
        self.driver.observe(self.robot, &command);
        let mut ended = self.driver.start(self.robot, &command);
        for _ in 0..self.driver.clock().ticks(120.0) {
            match ended {
                Some(outcome) => {
                    return require(
                        outcome.status == Status::Completed,
                        &format!("{}: {}", step.0, outcome.result),
                    );
                }
                None => ended = self.tick()?,
            }
        }
        Err(format!("{} never ends", step.0))
    }

    fn holds_still(&mut self) -> Checked {
        let before = self.driver.state(self.robot).clone();
        let (has_moved, after) = (self.pass(1.0)?, self.driver.state(self.robot));
        let has_drifted = after.pose.point().distance(before.pose.point()) > 0.001
            || after.joints.iter().zip(&before.joints).any(|(now, then)| (now - then).abs() > 0.005);
        require(!has_moved && !has_drifted, "the robot does not hold still")
    }

    fn restores(&mut self) -> Checked {
        let Some(snapshot) = self.driver.snapshot() else { return Ok(()) };
        let (tick, before) = (self.driver.now(), self.driver.scene());
        self.complete(&("wait", json!({"seconds": 0.2})))?;
        self.driver.restore(&snapshot).map_err(|fault| fault.0)?;
        let after = self.driver.scene();
        let is_in_place = before.robots.iter().all(|(id, then)| {
            after.robots.get(id).is_some_and(|now| now.pose.point().distance(then.pose.point()) < 0.002)
        });
        let is_same = self.driver.now() == tick
            && (after.nodes, after.edges, after.states) == (before.nodes, before.edges, before.states);
        require(is_same && is_in_place, "a snapshot does not bring back its time and its scene")?;
        require(self.driver.restore("{}").is_err(), "it takes what is no snapshot for one")
    }
}

/// The suite's first case alone, which needs no bench.
pub fn check_stepping(driver: Box<dyn Driver>, robot: usize, [there, back]: [Step; 2]) -> Result<(), String> {
    let mut stepped = Stepped { driver, robot };
    stepped.command(&("stop", json!({})))?;
    stepped.complete(&("observe", json!({})))?;
    let began = stepped.driver.now();
    stepped.complete(&("wait", json!({"seconds": 1})))?;
    require(
        (stepped.driver.now() - began).abs_diff(stepped.driver.clock().ticks(1.0)) <= 2,
        "a wait does not last as long as it says",
    )?;

    let motion = stepped.command(&there)?;
    require(stepped.driver.start(stepped.robot, &motion).is_none(), "a motion is over as soon as it starts")?;
    require(stepped.pass(0.4)?, "a motion is not reported as moving")?;
    stepped.driver.stop(stepped.robot);
    stepped.driver.stop(stepped.robot);
    stepped.pass(1.0)?;
    stepped.holds_still()?;
    stepped.complete(&back)?;
    stepped.restores()
}

/// With a driver that is opened anew.
pub(super) fn check_standstill(bench: &mut dyn Bench) -> Checked {
    let mut stepped = Stepped { driver: bench.open()?, robot: bench.robot() };
    stepped.pass(0.5)?;
    stepped.holds_still()
}
