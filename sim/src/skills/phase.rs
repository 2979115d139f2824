use phy_workspaces::action::Effect;
use rapier3d::prelude::PhysicsWorld;

use super::jogging::Jogging;
use super::laboratory::Dip;
use super::travelling::Walk;
use crate::robot::{Aim, Arm};
use crate::scenario::Kind;
use crate::sensors::{Belief, Gaze};
use crate::ticks;
use crate::world::World;

/// A guarded move gives up at this force, well before the limit that would stop all robots. At its start
/// it bears twice as much, so that it can leave a contact.
const GUARD_N: f64 = 25.0;
/// Both fingers must press for this many ticks on end.
pub(super) const FIRM_TICKS: u64 = 8;
pub(super) const WEAK_GRIP_N: f64 = 0.01;

/// One step of a command, advanced a tick at a time.
pub(super) enum Phase {
    Pause {
        seconds: f64,
    },
    /// Until the robot stands still.
    Settle,
    Line {
        arm: usize,
        to: Aim,
        share: f64,
    },
    Open {
        arm: usize,
        width_m: f64,
    },
    Grip {
        arm: usize,
        object: usize,
        firm_ticks: u64,
    },
    Dip(Dip),
    Walk(Walk),
    Jog(Jogging),
    LookAround,
    Survey {
        object: usize,
    },
}

impl Phase {
    /// Does one tick's work, `elapsed` ticks into the phase. `true` once it is done.
    pub fn advance(
        &mut self,
        index: usize,
        elapsed: u64,
        world: &mut World,
        belief: &mut Belief,
        effect: &mut Effect,
    ) -> Result<bool, String> {
        let is_free = matches!(self, Self::Grip { object, .. } if world.holders(*object).next().is_none());
        let (robot, physics) = (&mut world.robots[index], &mut world.physics);
        match self {
            Self::Pause { seconds } => Ok(elapsed >= ticks(*seconds)),
            Self::Settle => Ok(!robot.is_moving(physics) || elapsed > ticks(2.0)),
            Self::Line { arm, to, share } => {
                let arm = &mut robot.arms[*arm];
                if elapsed == 0 {
                    arm.move_to(*to, *share);
                }
                guard(arm, physics, elapsed).map(|()| !arm.is_busy())
            }
            Self::Open { arm, width_m } => {
                let arm = &mut robot.arms[*arm];
                if elapsed == 0 {
                    arm.gripper.open(physics, *width_m);
                    arm.wake(physics);
                }
                arm.touching = arm.touching.filter(|_| arm.is_busy());
                Ok(!arm.is_busy())
            }
            Self::Grip { arm, object, firm_ticks } => {
                let (arm, target) = (&mut robot.arms[*arm], &world.objects[*object]);
                if elapsed == 0 {
                    arm.gripper.close();
                    arm.touching = Some(target.body);
                }
                arm.wake(physics);
                let force_n = arm.gripper.grip_on(physics, target.body);
                *firm_ticks = force_n.map_or(0, |_| *firm_ticks + 1);
                if let Some(force_n) = force_n.filter(|_| *firm_ticks >= FIRM_TICKS) {
                    if target.spec.kind == Kind::Door {
                        return Ok(true);
                    }
                    let is_weak = is_free && std::mem::take(&mut robot.is_weakened);
                    arm.grasp(physics, (*object, target.body), if is_weak { WEAK_GRIP_N } else { force_n });
                    return Ok(true);
                }
                if elapsed > ticks(1.5) {
                    Err(format!("the fingers found no grip on {}", target.spec.id))
                } else {
                    Ok(false)
                }
            }
            Self::Dip(dip) => dip.advance(elapsed, world, belief, effect),
            Self::Walk(walk) => walk.advance(index, elapsed, world, belief),
            Self::Jog(jogging) => jogging.advance(index, elapsed, world),
            Self::LookAround => {
                belief.look(world, index, Gaze::AllRound);
                Ok(true)
            }
            Self::Survey { object } => match belief.survey(world, index, *object) {
                true => Ok(true),
                false => Err(format!("it has no close view of {}", world.objects[*object].spec.id)),
            },
        }
    }
}

/// Gives up a move, `elapsed` ticks old, whose hand presses on something.
pub(super) fn guard(arm: &mut Arm, physics: &mut PhysicsWorld, elapsed: u64) -> Result<(), String> {
    if elapsed == 0 {
        arm.force_n = 0.0;
    } else if arm.force_n > if elapsed > ticks(0.1) { GUARD_N } else { 2.0 * GUARD_N } {
        arm.yield_to_contact(physics);
        return Err(format!("its hand ran into something at {}", arm.tool_point(physics)));
    }
    Ok(())
}
