//! Moving an arm with nothing to handle: to a point, to a posture, to rest.

use phy_hal::GripperGoal;
use phy_model::geometry::Point;
use phy_model::profile::{Command, PARK};
use phy_model::rehearsal::{Harm, Prospect};
use phy_model::robot::{Joints, Rest};
use phy_perception::Release;

use super::builder::Builder;
use crate::primitive::{Expected, Primitive};

const TEST_SWING: f64 = 0.3;
const TEST_SWINGS: usize = 10;
/// Jaws that open by a smaller share of their travel still hold what they have.
const SLACK: f64 = 0.008;

impl Builder<'_> {
    pub fn move_to(&mut self, place: Point, arm_name: Option<&str>) -> Result<String, String> {
        let is_named = |arm: usize| arm_name.is_none_or(|name| self.arm(arm).model.name == name);
        let arm = self.nearest_arm(place, is_named).ok_or_else(|| format!("no arm reaches {place}"))?;
        self.make_room_for(arm)?;
        self.travel(arm, self.target_at(arm, place))?;
        let unit = self.robot.profile.length_unit;
        Ok(format!("Moved to {} {}", place.scaled(unit.per_metre()), unit.symbol()))
    }

    pub fn stow_empty_hands(&mut self) -> Result<String, String> {
        let empty: Vec<usize> = (0..self.arms.len()).filter(|&arm| self.load(arm).is_none()).collect();
        empty.into_iter().try_for_each(|arm| self.stow(arm))?;
        Ok("Drew its empty hands back".to_owned())
    }

    /// The joints that are not named stay, so it is refused where it cannot go straight.
    pub fn move_joints(&mut self, command: &Command) -> Result<String, String> {
        let (chain, from) = (&self.arm(0).model.chain, self.arms[0].joints.clone());
        let wanted = chain.joints().zip(chain.within_ranges(&from));
        let goal = wanted.map(|(joint, now)| command.number(&joint.name).unwrap_or(now)).collect();
        let path = self.arm(0).through(&[from, goal]);
        self.check(0, &path)?;
        self.follow(0, path, 1.0, 1.0);
        Ok("Turned the joints, which are at their goals".to_owned())
    }

    pub fn go_to(&mut self, id: &str) -> Result<String, String> {
        let goal = self.named_posture(id)?;
        self.travel_to_posture(0, &goal).map(|()| format!("Went to {id}"))
    }

    fn named_posture(&self, id: &str) -> Result<Joints, String> {
        let chain = &self.arm(0).model.chain;
        let posture =
            self.tracker.require(id)?.posture.as_ref().filter(|joints| joints.len() == chain.links.len());
        Ok(chain.within_ranges(posture.ok_or_else(|| format!("{id} is no pose"))?))
    }

    /// To a share of its travel.
    pub fn set_gripper(&mut self, travel: f64) -> Result<String, String> {
        let gripper = self.problem.states[self.index].arms[0].gripper;
        if gripper.is_gripping && travel > gripper.travel + SLACK {
            self.concern = match self.tracker.let_go(self.robot.id(), 0, self.robot.model.ground.z) {
                Some((object, Release::Dropped(at))) => {
                    Some(Prospect::Harmful { harm: Harm::Drop, object, at: at.rounded(3) })
                }
                Some(_) => None,
                None => {
                    Some(Prospect::Unrehearsed { why: "the gripper lets go of something unknown".to_owned() })
                }
            };
        }
        self.extend([Primitive::Gripper {
            arm: 0,
            goal: GripperGoal::Travel(travel),
            expected: Expected::AnyKnown,
        }]);
        Ok("Moved the gripper".to_owned())
    }

    pub fn park(&mut self) -> Result<String, String> {
        let (model, result) = (&self.arm(0).model, "Parked, with the torque off".to_owned());
        let Rest::Parked(parked) = &model.rest else { return Err("it has no parking posture".to_owned()) };
        if self.arms[0].is_gripping {
            return Err("the gripper holds something, which would fall".to_owned());
        }
        if !self.problem.states[self.index].robot.has_torque {
            return Ok(result);
        }
        let parked = self.named_posture(PARK).unwrap_or_else(|_| model.chain.within_ranges(parked));
        // A resting arm touches the table, and a moving one must not, so the wrist stays a little higher.
        let wrist = parked.len().saturating_sub(2);
        let raised = (0..=40).map(|step| {
            let mut joints = parked.clone();
            joints[wrist] -= 0.01 * f64::from(step);
            model.chain.within_ranges(&joints)
        });
        let goal = self.with_checker(0, |checker| {
            raised.into_iter().find(|joints| checker.check_posture(joints).is_ok())
        });
        self.travel_to_posture(0, &goal.unwrap_or(parked))?;
        self.extend([Primitive::Settle, Primitive::TorqueOff]);
        Ok(result)
    }

    /// The last joint swings slowly, in one trajectory so that it never rests.
    pub fn stop_test(&mut self) -> Result<String, String> {
        if self.arms[0].is_gripping {
            return Err("the gripper holds something; open it first".to_owned());
        }
        let (arm, from) = (self.arm(0), self.arms[0].joints.clone());
        let mut swung = from.clone();
        if let Some((position, joint)) = swung.last_mut().zip(arm.model.chain.joints().last()) {
            let [least, most] = joint.range();
            *position = (*position
                + TEST_SWING.min((most - least) / 10.0).copysign(joint.middle() - *position))
            .clamp(least, most);
        }
        let ends = [from, swung];
        self.check(0, &arm.through(&ends))?;
        let corners: Vec<Joints> = ends.into_iter().cycle().take(2 * TEST_SWINGS + 1).collect();
        self.follow(0, arm.through(&corners), 0.5, 0.5);
        self.extend([Primitive::Fail("nobody pressed the stop key".to_owned())]);
        Ok(String::new())
    }
}
