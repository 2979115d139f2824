//! Picking: the best of a thing's grasps that the arm gets to, with room for the fingers.

use phy_model::geometry::Point;
use phy_model::profile::Approach;
use phy_model::scene::Node;
use phy_model::spatial::Vec3;
use phy_motion::{Grasp, GraspSampler, ToolTarget};
use phy_perception::Track;

use super::aiming::Aim;
use super::builder::Builder;

/// The room beside a thing that each finger is given as it comes or goes, and what that must have beyond it. The
/// last asks for nothing.
pub(super) const BERTHS_M: [[f64; 2]; 3] = [[0.012, 0.003], [0.004, 0.003], [0.003, 0.0]];
/// What a grasp costs for each step down that list, and for each radian that the hand comes out astray.
const CRAMPED_COST: f64 = 0.3;
const ASTRAY_COST: f64 = 2.0;
/// The most room between a thing and a fixed jaw.
const JAW_GAP_M: f64 = 0.007;
const LIFT_M: f64 = 0.03;
/// How far back a hand is that comes along its own axis.
pub(super) const RUN_UP_M: f64 = 0.07;
/// Jaws that close more steeply than this have a finger under the thing, so they cannot come straight down on it.
const FLAT_CLOSING: f64 = 0.2;
/// How many grasps are looked at, solved for, and planned in full.
const MAX_SAMPLES: usize = 400;
const MAX_SOLVED: usize = 60;
const MAX_PLANNED: usize = 14;

/// A grasp that the arm can take.
pub(super) struct Grip {
    grasp: Grasp,
    aim: Aim,
    berth_m: f64,
}

impl Builder<'_> {
    /// With no `approach`, the hand comes as it rests if it can.
    pub fn pick(
        &mut self,
        id: &str,
        approach: Option<Approach>,
        arm_name: Option<&str>,
    ) -> Result<String, String> {
        let (arm, track) = self.within_reach(id, arm_name)?;
        self.with_best_grip(arm, &track, approach, |_| true, |plan| plan.withdraw(arm))?;
        Ok(format!("Picked up {id}"))
    }

    /// A thing that nobody holds, and the empty hand for it.
    pub(super) fn within_reach(&self, id: &str, arm_name: Option<&str>) -> Result<(usize, Track), String> {
        let track = self.located(id)?;
        if let Some(hold) = self.tracker.holders(id).next() {
            return Err(format!("{} holds {id} already", hold.robot));
        }
        let (node, model) = (&track.node, &self.robot.arms.first().ok_or("it has no arm")?.model);
        if model.approach == Approach::Down && model.gripper.lowest_grip_m > node.size.z {
            return Err(format!("{id} is too flat to grasp"));
        }
        let nearest = self.free_arm(node, node.size.z / 2.0).map(|(arm, _)| arm);
        match arm_name.and_then(|name| self.robot.arms.iter().position(|arm| arm.model.name == name)) {
            Some(arm) if self.arms[arm].is_gripping => Err("that hand holds something already".to_owned()),
            named => Ok((named.map_or(nearest, Ok)?, track)),
        }
    }

    /// An empty hand for gripping a thing at a height above its underside, and that place.
    pub(super) fn free_arm(&self, node: &Node, height: f64) -> Result<(usize, Point), String> {
        if self.arms.iter().all(|arm| arm.is_gripping) {
            return Err("the gripper holds something already; put it down first".to_owned());
        }
        let place = node.center.with_z(node.bottom_z() + height);
        let arm = self.nearest_arm(place, |arm| !self.arms[arm].is_gripping);
        Ok((
            arm.ok_or_else(|| format!("{} has no free hand that reaches {}", self.robot.id(), node.id))?,
            place,
        ))
    }

    /// Lifts a thing by the best grasp that `suits` accepts and after which `then` can be done.
    pub(super) fn with_best_grip(
        &mut self,
        arm: usize,
        track: &Track,
        approach: Option<Approach>,
        suits: impl Fn(&Grasp) -> bool,
        then: impl Fn(&mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        self.make_room_for(arm)?;
        let mut samples = self.samples(arm, track, approach).take(MAX_SAMPLES).filter(suits).peekable();
        let (mut grips, mut solved, mut planned): (Vec<Grip>, _, _) = (Vec::new(), 0, 0);
        let (mut unfit, mut failed) = (None, None);
        while planned < MAX_PLANNED && !(self.is_called_off)() {
            // A sample only gets dearer once its room is known, so a grip that is cheaper than the next is the best.
            let is_best =
                |grip: &mut Grip| samples.peek().is_none_or(|next| grip.grasp.cost <= next.cost + 0.01);
            let best = if solved < MAX_SOLVED { grips.pop_if(is_best) } else { grips.pop() };
            if let Some(grip) = best {
                planned += 1;
                match self.attempt_handling(|plan| plan.take(arm, track, &grip).and_then(|()| then(plan))) {
                    Ok(()) => return Ok(()),
                    Err(why) => failed = failed.or(Some(why)),
                }
                continue;
            }
            let Some(grasp) = samples.next().filter(|_| solved < MAX_SOLVED) else { break };
            match self.grip(arm, &track.node.id, grasp, &mut solved) {
                Ok(grip) => {
                    grips.insert(grips.partition_point(|other| other.grasp.cost > grip.grasp.cost), grip)
                }
                Err(why) => unfit = unfit.or(Some(why)),
            }
        }
        Err(failed.or(unfit).unwrap_or_else(|| format!("the fingers find no grip on {}", track.node.id)))
    }

    fn samples(
        &self,
        arm: usize,
        track: &Track,
        approach: Option<Approach>,
    ) -> impl Iterator<Item = Grasp> + use<> {
        let unrolled = ToolTarget { roll: 0.0, ..self.target_at(arm, track.node.center) };
        let sampler = GraspSampler {
            arm: self.arm(arm),
            shoulder: self.shoulder(arm).into(),
            unrolled_jaws: self.tool_rotation(arm, unrolled) * Vec3::Y,
            approach: approach.unwrap_or(self.arm(arm).model.approach),
            // What was taught is known too roughly for a hand to come from anywhere else.
            is_approach_fixed: self.robot.is_taught(),
        };
        sampler.grasps(&track.node, &track.parts(&track.node.frame()))
    }

    /// Where the middle of a thing of this width is along the tool's Y, while the fingers stand off it.
    pub(super) fn middle_m(&self, arm: usize, width_m: f64, berth_m: f64) -> f64 {
        self.arm(arm).model.gripper.center_m(width_m + 2.0 * berth_m.min(JAW_GAP_M))
    }

    /// With as much room for the fingers as there is.
    fn grip(&mut self, arm: usize, id: &str, mut grasp: Grasp, solved: &mut usize) -> Result<Grip, String> {
        let mut why = None;
        for ([berth_m, spare_m], step) in BERTHS_M.into_iter().zip(0..) {
            let (middle, wide_m) = (
                Vec3::Y * self.middle_m(arm, grasp.width_m, berth_m),
                grasp.width_m + 2.0 * (berth_m + spare_m),
            );
            let tool = grasp.pose.prepend_translation(-middle);
            if let Err(objection) =
                self.with_jaws(arm, wide_m, id, |checker| checker.check_hand(&tool, air_m(spare_m)))
            {
                why = Some(format!("the fingers have no room at {id}: {objection}"));
                continue;
            }
            *solved += 1;
            let aim = self.aim(arm, grasp.pose.rotation, middle, grasp.pose.translation);
            let astray = |aim: &Aim| aim.tool.rotation.angle_between(grasp.pose.rotation);
            let aim = aim
                .filter(|aim| astray(aim) <= self.astray_rad(arm))
                .ok_or_else(|| self.out_of_reach(arm, id))?;
            match self.with_jaws(arm, wide_m, id, |checker| checker.check_posture(&aim.joints)) {
                Ok(()) => {
                    grasp.cost += CRAMPED_COST * f64::from(step) + ASTRAY_COST * astray(&aim);
                    return Ok(Grip { grasp, aim, berth_m });
                }
                Err(objection) => why = Some(objection.to_string()),
            }
        }
        Err(why.unwrap_or_default())
    }

    pub(super) fn out_of_reach(&self, arm: usize, what: &str) -> String {
        match self.arm(arm).model.approach {
            Approach::Down => format!("the hand cannot come down on {what} from above"),
            Approach::Level => format!("{what} is out of reach"),
        }
    }

    fn take(&mut self, arm: usize, track: &Track, Grip { grasp, aim, berth_m }: &Grip) -> Result<(), String> {
        let close_in = |plan: &mut Self| {
            plan.open(arm, grasp.width_m + 2.0 * berth_m);
            plan.touching([track.node.id.clone()], |plan| plan.line(arm, aim.target, 0.5))
        };
        let from_above = |plan: &mut Self| plan.travel_above(arm, aim.target).and_then(|()| close_in(plan));
        let head_on = |plan: &mut Self| {
            plan.travel(arm, plan.shifted(arm, aim, Vec3::NEG_X * RUN_UP_M)?.target)?;
            close_in(plan)
        };
        match can_leave_upward(aim) {
            true => self.attempt(from_above).or_else(|why| self.attempt(head_on).map_err(|_| why))?,
            false => head_on(self)?,
        }
        let aside_m = grasp.pose.inverse_transform_point(track.node.center.into()).y;
        self.grasp(arm, track, grasp.width_m, aside_m);
        self.line(arm, aim.target.with_z(aim.target.z + LIFT_M), 0.3)
    }
}

/// What all of a hand keeps from all around, where its fingers have this much to spare.
pub(super) fn air_m(spare_m: f64) -> f64 {
    spare_m / 2.0 - 0.0005
}

pub(super) fn can_leave_upward(aim: &Aim) -> bool {
    let [approach, closing] = [Vec3::X, Vec3::Y].map(|axis| (aim.tool.rotation * axis).z);
    closing.abs() < FLAT_CLOSING || approach < -0.9
}
