//! What a command for the base does, tick by tick. Whether it has succeeded is read from odometry alone.

use phy_workspaces::geometry::{Point, Pose, wrap_angle};
use phy_workspaces::profile::jog::Jog;
use phy_workspaces::profile::{Command, GO_TO, STOP_TEST};

use super::base::Base;
use super::steering::{Leg, Steering, Velocity, legs_to};
use super::{Ros2, TICK_S, ticks};
use crate::cruising_m_s;
use phy_hal::Intent;

const TURN_RAD_S: f64 = 0.6;
const JOG: Velocity = Velocity { forward: 0.1, turn: 0.3 };
const USUAL_TIMEOUT_S: f64 = 600.0;
const ARRIVED_M: f64 = 0.06;
const ARRIVED_RAD: f64 = 0.1;
/// Nav2 stops within a tolerance of its own. From this near, the rest is driven straight.
const LAST_STRETCH_M: f64 = 0.5;
/// A base gives up this long before it would reach the limit of its clearance.
const BRAKING_S: f64 = 0.6;
const RESTING_S: f64 = 3.0;
/// The stop test turns for so long, then falls silent for so long, and then swings to and fro.
const TEST_TURN_S: f64 = 1.5;
const TEST_SILENCE_S: f64 = 1.5;
const TEST_S: f64 = 30.0;

enum Phase {
    Wait(u64),
    Navigate,
    Steer(Steering),
    /// Only a base at rest shows where it has ended up.
    Rest,
    Jog(Velocity),
    ProveTimeout,
    Swing,
}

pub(super) struct Task {
    phase: Phase,
    /// In this phase.
    ticks: u64,
    /// When it times out.
    deadline: u64,
    pub start: Pose,
    pub goal: Option<(Point, Option<f64>)>,
}

impl Task {
    pub fn moves(&self) -> bool {
        !matches!(self.phase, Phase::Wait(_))
    }

    pub fn progress(&self, pose: Pose) -> Option<f64> {
        match (&self.phase, self.goal) {
            (Phase::Swing, _) => Some((self.ticks as f64 * TICK_S / TEST_S).min(1.0)),
            (_, Some((place, _))) => Some(
                (1.0 - pose.point().ground_distance(place)
                    / self.start.point().ground_distance(place).max(0.01))
                .max(0.0),
            ),
            _ => None,
        }
    }

    fn enter(&mut self, phase: Phase) -> Option<String> {
        (self.phase, self.ticks) = (phase, 0);
        None
    }
}

impl Ros2 {
    fn base(&mut self) -> Result<&mut Base, String> {
        self.base.as_mut().ok_or_else(|| "it has no base".to_owned())
    }

    fn top_velocity(&self) -> Velocity {
        let forward = cruising_m_s(self.profile.limits.base_speed_m_s.unwrap_or_default(), self.is_slow);
        Velocity { forward, turn: TURN_RAD_S * self.pace() }
    }

    fn pace(&self) -> f64 {
        if self.is_slow { 0.5 } else { 1.0 }
    }

    fn steering(&self, legs: Vec<Leg>) -> Phase {
        Phase::Steer(Steering::new(legs, self.top_velocity(), self.state.pose))
    }

    pub(super) fn begin(&mut self, command: &Command) -> Result<Task, String> {
        let (pose, number) = (self.state.pose, |name| command.number(name).unwrap_or_default());
        let (mut seconds, mut goal) = (command.number("timeout_s").unwrap_or(USUAL_TIMEOUT_S), None);
        self.is_slow = self.is_speed_reduced;
        let phase = match command.action_type() {
            "wait" | "observe" => {
                seconds += number("seconds");
                Phase::Wait(ticks(number("seconds")))
            }
            "navigate_to" => {
                self.travel(*goal.insert((command.point().unwrap_or_default(), command.number("yaw"))))?
            }
            GO_TO => {
                let target = command.word("target").unwrap_or_default();
                let named =
                    *self.poses.get(target).ok_or_else(|| format!("{target} is no pose of this robot"))?;
                self.travel(*goal.insert((named.point(), Some(named.yaw))))?
            }
            "drive" => {
                let (to, _) = *goal.insert((pose.point().along(pose.yaw, number("distance_m")), None));
                self.check_way(to)?;
                self.steering(vec![Leg::Drive { to, way: number("distance_m").signum() }])
            }
            "turn" => {
                goal = Some((pose.point(), Some(pose.yaw + number("angle"))));
                self.steering(vec![Leg::TurnBy(number("angle"))])
            }
            STOP_TEST if self.base()?.setup.has_command_timeout => Phase::ProveTimeout,
            STOP_TEST => Phase::Swing,
            other => {
                let jog = Jog::of(command).ok_or_else(|| format!("it cannot {other}"))?;
                let (way, top) = (if jog.is_positive { 1.0 } else { -1.0 }, self.top_velocity());
                Phase::Jog(match jog.axis.as_str() {
                    "base.turn" => Velocity { forward: 0.0, turn: way * JOG.turn },
                    _ => Velocity { forward: way * JOG.forward.min(top.forward), turn: 0.0 },
                })
            }
        };
        Ok(Task { phase, ticks: 0, deadline: self.tick + ticks(seconds), start: pose, goal })
    }

    pub(super) fn intend(&self, command: &Command) -> Intent {
        let (pose, has_nav2) = (self.state.pose, self.base.as_ref().is_some_and(|base| base.nav2.is_some()));
        let goal = match command.action_type() {
            "navigate_to" | GO_TO if has_nav2 => return Intent::Unknown("Nav2 chooses the way".to_owned()),
            "navigate_to" => command.point(),
            GO_TO => command.word("target").and_then(|id| self.poses.get(id)).map(|named| named.point()),
            "drive" => command.number("distance_m").map(|metres| pose.point().along(pose.yaw, metres)),
            "turn" => Some(pose.point()),
            _ => return Intent::Unknown("the shape of its links is not known".to_owned()),
        };
        match goal.ok_or_else(|| "it knows no such place".to_owned()) {
            Ok(goal) => Intent::Drive(vec![pose.point(), goal]),
            Err(why) => Intent::Refusal(why),
        }
    }

    /// The straight way to a place stays within the limits, unless it begins outside them.
    fn check_way(&self, to: Point) -> Result<(), String> {
        let allows = |step: u32| {
            self.profile.limits.allows_base(
                self.state.pose.point().toward(to, f64::from(step) / 200.0),
                self.profile.radius_m,
            )
        };
        allows(200)
            .and_then(|()| (0..200).map(allows).skip_while(Result::is_err).collect())
            .map_err(|why| format!("the way leads {why}"))
    }

    fn travel(&mut self, (place, yaw): (Point, Option<f64>)) -> Result<Phase, String> {
        let (pose, top) = (self.state.pose, self.top_velocity());
        if self.base()?.nav2.is_none() {
            return self.check_way(place).map(|()| self.steering(legs_to(pose, place, yaw)));
        }
        self.profile
            .limits
            .allows_base(place, self.profile.radius_m)
            .map_err(|why| format!("that is {why}"))?;
        self.base()?.blindness().map_or(Ok(()), Err)?;
        self.base()?.navigate(
            Pose::new(place.x, place.y, yaw.unwrap_or(pose.point().bearing_to(place))),
            top.forward,
        )?;
        Ok(Phase::Navigate)
    }

    /// The result once the command has succeeded, or why it has failed.
    pub(super) fn advance(&mut self, task: &mut Task) -> Result<Option<String>, String> {
        task.ticks += 1;
        let (pose, seconds, top) = (self.state.pose, task.ticks as f64 * TICK_S, self.top_velocity());
        if self.tick > task.deadline {
            return Err("it has timed out".to_owned());
        }
        Ok(match &mut task.phase {
            Phase::Wait(ticks) => (task.ticks >= *ticks)
                .then(|| if *ticks == 0 { "Read the sensors" } else { "Waited" }.to_owned()),
            Phase::Navigate => {
                let ((place, yaw), base) = (task.goal.unwrap_or_default(), self.base()?);
                base.blindness().map_or(Ok(()), Err)?;
                let nav2 = base.nav2.as_ref().ok_or("it has no Nav2")?;
                nav2.limit(top.forward);
                if !nav2.action.has_succeeded()? {
                    return Ok(None);
                }
                match pose.point().ground_distance(place) {
                    far if far > LAST_STRETCH_M => {
                        return Err(format!(
                            "Nav2 reports success, but by its odometry the base is {far:.2} m away"
                        ));
                    }
                    _ => task.enter(self.steering(legs_to(pose, place, yaw))),
                }
            }
            Phase::Steer(steering) => match steering.steer(pose)? {
                Some(velocity) => self.drive(velocity).map(|()| None)?,
                None => task.enter(Phase::Rest),
            },
            Phase::Rest => {
                self.base()?.drive(Velocity::default());
                match self.base()?.is_moving() {
                    true if seconds > RESTING_S => return Err("the base does not come to rest".to_owned()),
                    true => None,
                    false => Some(arrival(pose, task.goal.unwrap_or_default())?),
                }
            }
            Phase::Jog(velocity) => self.drive(*velocity).map(|()| None)?,
            Phase::ProveTimeout if seconds < TEST_TURN_S => {
                self.drive(Velocity { forward: 0.0, turn: JOG.turn }).map(|()| None)?
            }
            Phase::ProveTimeout if wrap_angle(pose.yaw - task.start.yaw) < 0.05 => {
                return Err("by its odometry, the base did not turn left when told to".to_owned());
            }
            Phase::ProveTimeout => match self.base()?.is_rolling() {
                true if seconds > TEST_TURN_S + TEST_SILENCE_S => {
                    return Err("the base drives on when commands cease, so nothing would stop it if this computer failed; \
                                give it a command timeout, or accept that with `has_command_timeout = false`".to_owned());
                }
                true => None,
                false => task.enter(Phase::Swing),
            },
            Phase::Swing if seconds > TEST_S => return Err("nobody pressed the stop key".to_owned()),
            Phase::Swing => self
                .drive(Velocity { forward: 0.0, turn: -JOG.turn.copysign(seconds.cos()) })
                .map(|()| None)?,
        })
    }

    /// Only where a fresh scan shows room to stop in.
    fn drive(&mut self, velocity: Velocity) -> Result<(), String> {
        let (needed, base) = (self.profile.limits.clearance_m, self.base()?);
        base.blindness().map_or(Ok(()), Err)?;
        if let Some((needed, free)) = needed.zip(base.clearance()).filter(|_| velocity.forward != 0.0) {
            let side = if velocity.forward > 0.0 { 0 } else { 2 };
            let ((name, needed), (_, free)) = (needed.sides()[side], free.sides()[side]);
            if free.is_nan() {
                return Err(format!("the scan does not show the {name}, and what is unknown is not free"));
            }
            if free < needed + velocity.forward.abs() * BRAKING_S {
                return Err(format!("the way is blocked {free:.2} m from its {name}"));
            }
        }
        base.drive(velocity);
        Ok(())
    }
}

fn arrival(pose: Pose, (place, yaw): (Point, Option<f64>)) -> Result<String, String> {
    let (off_m, off_rad) =
        (pose.point().ground_distance(place), yaw.map_or(0.0, |yaw| wrap_angle(yaw - pose.yaw).abs()));
    if off_m > ARRIVED_M || off_rad > ARRIVED_RAD {
        return Err(format!(
            "by its odometry, the base has ended {off_m:.2} m and {:.0}° from its goal",
            off_rad.to_degrees()
        ));
    }
    let pose = pose.rounded(2);
    Ok(format!("Arrived at ({:.2}, {:.2}), heading {:.2}, by its odometry", pose.x, pose.y, pose.yaw))
}
