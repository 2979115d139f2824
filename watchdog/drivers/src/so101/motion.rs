//! Carrying out a script, one tick at a time.

use phy_workspaces::action::Outcome;
use phy_workspaces::geometry::Point;
use phy_workspaces::profile::jog::Jog;

use super::grip::JAW_RAD_S;
use super::kinematics::{Grip, Joints};
use super::route::{Router, between, widest_turn};
use super::script::{Script, Step};
use super::setup::Witness;
use super::{GRIPPER, MOTORS, So101, TICK_S, ticks};
use crate::cruising_m_s;

/// So slow that a servo trails its goal by less than one step, which is then all that it goes on after a crash.
const JOINT_RAD_S: f64 = 0.38;
const RAMP_S: f64 = 0.25;
const JOG_M_S: f64 = 0.04;
const JOG_RAD_S: f64 = 0.2;
/// A servo bears a load by standing off its goal. The goal is moved to make up for that, by at most this.
pub(super) const MAX_SAG: f64 = 0.07;
const SETTLED: f64 = 0.005;
/// After `SETTLING_S`, backlash and friction may leave this much.
const NEAR_ENOUGH: f64 = 0.04;
const SETTLING_S: f64 = 1.0;
const ANSWER_PATIENCE_S: f64 = 120.0;

pub(super) struct Motion {
    pub script: Script,
    step_count: usize,
    /// Waiting and asking leave the servos alone.
    pub moves: bool,
    /// The ticks in the present step, and how far it has got along its path, in seconds at full speed.
    ticks: u64,
    along_s: f64,
    /// What makes up for the sag now, which may be more than has proved to be needed.
    trim: Joints,
    pub answer: Option<Option<bool>>,
}

/// Whether a step is over, or why it has failed.
pub(super) type Progress = Result<bool, String>;

impl Motion {
    pub fn new(script: Script, sag: Joints) -> Self {
        Self {
            moves: script.moves(),
            step_count: script.steps.len(),
            script,
            ticks: 0,
            along_s: 0.0,
            trim: sag,
            answer: None,
        }
    }

    pub fn progress(&self) -> f64 {
        (1.0 - self.script.steps.len() as f64 / self.step_count.max(1) as f64).max(0.0)
    }

    /// Whether the jaw is meant to be letting go.
    pub fn is_opening(&self) -> bool {
        matches!(self.script.steps.front(), Some(Step::Jaw(_) | Step::Jog(_)))
    }
}

impl So101 {
    /// Returns the outcome once there is one.
    pub(super) fn advance(&mut self, motion: &mut Motion) -> Option<Outcome> {
        let Some(step) = motion.script.steps.pop_front() else {
            return Some(Outcome::completed(motion.script.result.clone()));
        };
        motion.ticks += 1;
        let progress = match &step {
            Step::Follow(path, pace) => Ok(self.follow(motion, path, *pace)),
            Step::Settle => self.settle(motion),
            Step::Jaw(angle) => self.set_jaw(motion, *angle),
            Step::Grasp(held) => self.grasp(motion, held),
            Step::Wait(ticks) => Ok(motion.ticks + 1 >= *ticks),
            Step::Confirm { object, support } => self.confirm(motion, object, support),
            Step::Jog(jog) => self.jog(jog).map(|()| false),
            Step::Release => self.servos.release().map(|()| true),
            Step::Fail(why) => Err(why.clone()),
        };
        if motion.moves && !matches!(step, Step::Release) {
            // A lost link shows as the goals are sent.
            let _ = self.servos.limit_grip();
            self.servos.step_toward(std::array::from_fn(|joint| match joint {
                GRIPPER => self.jaw_aim,
                _ => self.aim[joint] + motion.trim[joint],
            }));
        }
        match progress {
            Ok(true) => (motion.ticks, motion.along_s) = (0, 0.0),
            Ok(false) => motion.script.steps.push_front(step),
            Err(why) => {
                if motion.moves {
                    self.hold();
                    self.abandon_grip();
                }
                return Some(Outcome::failed(format!("Failed: {why}")));
            }
        }
        None
    }

    fn follow(&mut self, motion: &mut Motion, path: &[Joints], pace: f64) -> bool {
        let tool_m_s =
            pace * cruising_m_s(self.setup.profile.limits.tool_speed_m_s.unwrap_or_default(), self.is_slow);
        let joint_rad_s = pace * JOINT_RAD_S * if self.is_slow { 0.5 } else { 1.0 };
        let leg_s = |leg: &[Joints]| {
            let distance = self.setup.chain.fingertip(leg[0]).distance(self.setup.chain.fingertip(leg[1]));
            (widest_turn(leg[0], leg[1]) / joint_rad_s).max(distance / tool_m_s)
        };
        let legs: Vec<f64> = path.windows(2).map(leg_s).collect();
        let left_s = legs.iter().sum::<f64>() - motion.along_s;
        let share = (motion.ticks as f64 * TICK_S / RAMP_S)
            .min((2.0 * left_s.max(0.0) / RAMP_S).sqrt())
            .clamp(0.05, 1.0);
        motion.along_s += share * TICK_S;
        let mut rest_s = motion.along_s;
        for (leg, seconds) in path.windows(2).zip(legs) {
            if rest_s < seconds {
                self.aim = between(leg[0], leg[1], rest_s / seconds);
                return false;
            }
            rest_s -= seconds;
        }
        self.aim = path.last().copied().unwrap_or(self.aim);
        true
    }

    fn settle(&mut self, motion: &mut Motion) -> Progress {
        let (joints, is_late) = (self.joints(), motion.ticks > ticks(SETTLING_S));
        let error = widest_turn(joints, self.aim);
        if (error < SETTLED && !self.history.is_turning(0..GRIPPER)) || (is_late && error < NEAR_ENOUGH) {
            self.sag = motion.trim;
            return Ok(true);
        }
        if is_late {
            let joint =
                (0..GRIPPER).find(|joint| (joints[*joint] - self.aim[*joint]).abs() == error).unwrap_or(0);
            return Err(format!("{} stays {:.1}° short of its goal", MOTORS[joint], error.to_degrees()));
        }
        // At first the servos are only catching up.
        if motion.ticks > ticks(0.06) {
            motion.trim = std::array::from_fn(|joint| {
                (motion.trim[joint] + 0.2 * (self.aim[joint] - joints[joint])).clamp(-MAX_SAG, MAX_SAG)
            });
        }
        Ok(false)
    }

    fn confirm(&mut self, motion: &mut Motion, object: &str, support: &str) -> Progress {
        let contains = self.beliefs.get(support)?.node.surface.is_some_and(|surface| surface.contains);
        let place = format!("{} {support}", if contains { "in" } else { "on" });
        let was_felt = self.set_down.take().is_some_and(|(id, on)| id == object && on == support);
        motion.script.result = match motion.answer {
            _ if was_felt && self.setup.witness == Witness::Gripper => {
                format!("The gripper felt {object} until it was let go {place}")
            }
            Some(Some(true)) => format!("The operator confirms that {object} is {place}"),
            Some(Some(false)) => {
                self.beliefs.change(object, |thing| (thing.node.missing, thing.support) = (true, None));
                return Err(format!("the operator says that {object} is not {place}; teach where it is"));
            }
            None if motion.ticks < ticks(ANSWER_PATIENCE_S) => {
                self.state.question = Some(format!("Is {object} {place}?"));
                return Ok(false);
            }
            _ => {
                motion.script.result =
                    format!("Nobody answered, so there is no evidence that {object} is {place}");
                return Ok(true);
            }
        };
        let seconds = self.seconds();
        self.beliefs.change(object, |thing| {
            (thing.support, thing.node.missing, thing.node.seen_s) =
                (Some(support.to_owned()), false, Some(seconds));
        });
        self.witnessed = Some(object.to_owned());
        Ok(true)
    }

    fn jog(&mut self, jog: &Jog) -> Result<(), String> {
        let (chain, way) = (self.setup.chain, if jog.is_positive { 1.0 } else { -1.0 });
        let (axis, mut next) = (jog.axis.rsplit('.').next().unwrap_or_default(), self.aim);
        let most_m = JOG_M_S
            .min(cruising_m_s(self.setup.profile.limits.tool_speed_m_s.unwrap_or_default(), false))
            * TICK_S;
        match MOTORS.iter().position(|name| *name == axis) {
            Some(GRIPPER) => {
                self.nudge_jaw(way * 10.0, JAW_RAD_S / 2.0);
                return Ok(());
            }
            Some(joint) if way * (next[joint] - chain.ranges[joint][usize::from(jog.is_positive)]) >= 0.0 => {
                return Err(format!("{axis} is at the end of its range"));
            }
            Some(joint) => next[joint] += way * JOG_RAD_S * TICK_S,
            None => {
                let grip = chain.grip(chain.within_ranges(self.aim), 0.0);
                let along = |name: &str| if axis == name { way * most_m } else { 0.0 };
                let local = chain.base.to_local(grip.point);
                let point = chain.base.to_map(Point::new(
                    local.x + along("forward"),
                    local.y + along("left"),
                    local.z + along("up"),
                ));
                let solved = chain
                    .inverse(Grip { point, ..grip })
                    .filter(|solved| widest_turn(*solved, self.aim) < 0.3);
                next = solved.ok_or("the arm reaches no further that way; jog a joint")?;
            }
        }
        let distance = chain.fingertip(self.aim).distance(chain.fingertip(next));
        next = between(
            self.aim,
            next,
            (JOINT_RAD_S / 2.0 * TICK_S / widest_turn(self.aim, next)).min(1.5 * most_m / distance).min(1.0),
        );
        // Things may be touched, since that is how their places are taught.
        let bare = self.beliefs.without_things();
        let router = Router::new(&self.setup, &bare);
        let is_escape = router.objection(self.aim, 0.0).is_some()
            && chain.fingertip(next).z >= chain.fingertip(self.aim).z - 1e-6;
        router.objection(next, 0.0).filter(|_| !is_escape).map_or(Ok(()), Err)?;
        self.aim = next;
        Ok(())
    }
}
