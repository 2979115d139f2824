//! Two fingers. A grasp exists only once both really press on the object.
//!
//! Friction alone creeps in long holds, so a confirmed grasp is kept by a joint. The joint lets go when
//! its load passes what friction and the measured grip force allow, and the object then slides.

use std::sync::Arc;

use phy_hal::GripperState;
use phy_workspaces::robot::{ArmModel, Linkage};
use rapier3d::prelude::*;

use super::fingers::Fingers;
use super::linkage::Link;
use crate::TICK_S;
use crate::part::USUAL_FRICTION;

const FINGER_M_S: f64 = 0.1;
const INCH_M_S: f64 = 0.03;
/// Both fingers must press for this many ticks on end, and they have found nothing this long after closing fully.
const FIRM_TICKS: u64 = 8;
const EMPTY_TICKS: u64 = 50;
/// How far past touching the fingers' goal may go: enough for the full grip force.
const SQUEEZE_M: f64 = 0.008;

pub(crate) struct Gripper {
    fingers: Fingers,
    /// The hand, if that is one of the jaws.
    fixed_jaw: Option<Link>,
    opening_m: f64,
    linkage: Option<Arc<Linkage>>,
    /// The share of its force at which a grip is firm. A hinged finger presses less toward its tip.
    firm_share: f64,
    /// Half the opening that the motors aim for, and where that is heading.
    setting: f64,
    goal: f64,
    pub hold: Option<Hold>,
    closing: Option<Closing>,
}

#[derive(Default)]
struct Closing {
    firm_ticks: u64,
    force_n: f64,
    shut_ticks: u64,
}

pub(crate) struct Hold {
    pub object: usize,
    pub force_n: f64,
    joint: ImpulseJointHandle,
    load_n: f64,
}

impl Gripper {
    pub(super) fn build(physics: &mut PhysicsWorld, hand: &Link, model: &ArmModel) -> Self {
        Self {
            fingers: Fingers::build(physics, hand.body, model),
            fixed_jaw: model.gripper.has_fixed_jaw.then(|| hand.clone()),
            opening_m: model.gripper.opening_m,
            linkage: model.linkage.clone(),
            firm_share: if model.linkage.is_some() { 0.6 } else { 0.85 },
            setting: 0.0,
            goal: 0.0,
            hold: None,
            closing: None,
        }
    }

    pub fn held(&self) -> Option<usize> {
        self.hold.as_ref().map(|hold| hold.object)
    }

    pub fn is_busy(&self) -> bool {
        self.setting != self.goal
    }

    pub fn positions(&self, physics: &PhysicsWorld) -> [f64; 2] {
        self.fingers.faces_m(physics)
    }

    pub fn set_positions(&mut self, physics: &mut PhysicsWorld, positions: [f64; 2]) {
        self.fingers.set(physics, positions);
        self.setting = (positions[0] + positions[1]) / 2.0;
        self.goal = self.setting;
    }

    pub fn measure(&self, physics: &PhysicsWorld) -> GripperState {
        let ([left, right], force_n) = (self.positions(physics), self.grip_n());
        GripperState {
            width_m: left + right,
            travel: self.travel_at(left + right),
            commanded: self.travel_at(2.0 * self.goal.max(0.0)),
            center_m: (left - right) / 2.0,
            is_gripping: force_n.is_some(),
            force_n: force_n.unwrap_or_default(),
            load: None,
        }
    }

    fn travel_at(&self, width_m: f64) -> f64 {
        self.linkage.as_ref().and_then(|it| it.travel_at(width_m)).unwrap_or(width_m / self.opening_m)
    }

    pub fn width_at(&self, travel: f64) -> f64 {
        self.linkage.as_ref().and_then(|it| it.width_at(travel)).unwrap_or(travel * self.opening_m)
    }

    /// The force with which it holds something, or presses on it firmly enough to.
    pub fn grip_n(&self) -> Option<f64> {
        let pressing = self.closing.as_ref().filter(|closing| closing.firm_ticks >= FIRM_TICKS);
        self.hold.as_ref().map(|hold| hold.force_n).or(pressing.map(|closing| closing.force_n))
    }

    /// Lets go of what it holds and heads for this width. `true` once it is there.
    pub fn open(&mut self, physics: &mut PhysicsWorld, width_m: f64) -> bool {
        self.let_go(physics);
        self.goal = width_m.min(self.opening_m) / 2.0;
        !self.is_busy()
    }

    /// `true` once it grips, or has closed on nothing.
    pub fn close(&mut self) -> bool {
        self.goal = -SQUEEZE_M;
        self.closing.get_or_insert_default().shut_ticks > EMPTY_TICKS || self.grip_n().is_some()
    }

    /// Moves each finger by one tick of a jog. `true` at the end of their travel.
    pub fn inch(&mut self, physics: &mut PhysicsWorld, is_opening: bool) -> bool {
        if is_opening {
            self.let_go(physics);
        } else {
            self.closing.get_or_insert_default();
        }
        let step_m = if is_opening { INCH_M_S } else { -INCH_M_S } * TICK_S;
        self.goal = (self.setting + step_m).clamp(-SQUEEZE_M, self.opening_m / 2.0);
        !self.is_busy()
    }

    /// Stops the fingers where they are. A grip that is under way is not completed.
    pub fn halt(&mut self) {
        (self.goal, self.closing) = (self.setting, None);
    }

    /// `true` while the arm must stay awake for it.
    pub(super) fn actuate(&mut self, physics: &mut PhysicsWorld) -> bool {
        self.fingers.follow(physics);
        if !self.is_busy() {
            return self.closing.is_some();
        }
        // One jaw alone goes twice as far as the setting.
        let step = FINGER_M_S * TICK_S / if self.fixed_jaw.is_some() { 2.0 } else { 1.0 };
        self.setting = self.goal.clamp(self.setting - step, self.setting + step);
        self.fingers.drive(physics, [self.setting; 2]);
        true
    }

    /// Takes in the forces of the last step on the body between the fingers. A load of this friction may slip.
    pub(super) fn feel(
        &mut self,
        physics: &mut PhysicsWorld,
        between: Option<RigidBodyHandle>,
        friction: Option<f64>,
    ) {
        if let Some(closing) = &mut self.closing {
            let [left, right] = [0, 1].map(|side| {
                let links = self
                    .fingers
                    .of_side(side)
                    .map(|(_, link)| link)
                    .chain(self.fixed_jaw.iter().filter(|_| side == 1));
                links.map(|link| link.contact_force(physics, |body| Some(body) == between)).sum::<f64>()
            });
            closing.force_n = left.min(right).min(self.fingers.force_n());
            let is_firm = closing.force_n > self.firm_share * self.fingers.force_n();
            closing.firm_ticks = if is_firm { closing.firm_ticks + 1 } else { 0 };
            closing.shut_ticks += u64::from(self.setting == -SQUEEZE_M);
        }
        friction.into_iter().for_each(|friction| self.weigh(physics, friction));
    }

    pub(super) fn keep(
        &mut self,
        physics: &mut PhysicsWorld,
        hand: &Link,
        object: (usize, RigidBodyHandle),
        force_n: f64,
    ) {
        let in_hand = hand.pose(physics).inverse() * *physics.bodies[object.1].position();
        let joint = FixedJointBuilder::new().local_frame1(in_hand).contacts_enabled(false);
        let joint = physics.insert_impulse_joint(hand.body, object.1, joint);
        self.hold = Some(Hold { object: object.0, force_n, joint, load_n: 0.0 });
        // The pads and the joint would fight over the same object and make it shake.
        let positions = self.positions(physics);
        self.fingers.drive(physics, positions);
        self.setting = (positions[0] + positions[1]) / 2.0;
        self.goal = self.setting;
        self.closing = None;
        self.set_touching(physics, InteractionGroups::none());
    }

    /// Weighs the load against the grip, and lets it slip if it is too much.
    fn weigh(&mut self, physics: &mut PhysicsWorld, friction: f64) {
        let Some(hold) = &mut self.hold else { return };
        let Some(joint) = physics.impulse_joints.get(hold.joint) else { return };
        // The joint keeps the impulse of the last solver substep.
        let substep_s = TICK_S / physics.integration_parameters.num_solver_iterations as f64;
        let impulse = Vector::new(joint.impulses[0], joint.impulses[1], joint.impulses[2]).length();
        hold.load_n += (f64::from(impulse) / substep_s - hold.load_n) * 0.05;
        if hold.load_n > 2.0 * friction.min(USUAL_FRICTION) * hold.force_n {
            self.let_go(physics);
        }
    }

    fn let_go(&mut self, physics: &mut PhysicsWorld) {
        self.closing = None;
        if let Some(hold) = self.hold.take() {
            physics.remove_impulse_joint(hold.joint);
            self.set_touching(physics, InteractionGroups::all());
        }
    }

    fn set_touching(&self, physics: &mut PhysicsWorld, groups: InteractionGroups) {
        for &pad in self.fingers.links.iter().flat_map(|finger| &finger.colliders) {
            physics.colliders[pad].set_collision_groups(groups);
        }
    }

    pub(super) fn links(&self) -> &[Link] {
        &self.fingers.links
    }
}
