//! Two fingers. A grasp exists only once both really press on the object.
//!
//! Friction alone creeps in long holds, so a confirmed grasp is kept by a joint. The joint lets go when
//! its load passes what friction and the measured grip force allow, and the object then slides.

use phy_workspaces::profile::Approach;
use rapier3d::prelude::*;

use super::kinematics::HAND_M;
use super::linkage::{Gains, Link, LinkPlan, mass};
use crate::TICK_S;
use crate::world::{Part, USUAL_FRICTION};

pub(crate) const OPENING_M: f64 = 0.1;
/// The palm is this far behind the point between the fingers.
pub(super) const THROAT_M: f64 = 0.05;
const GRIP_N: f64 = 30.0;
const FINGER_M_S: f64 = 0.1;
/// How far past touching the fingers' goal may go: enough for the full grip force.
const SQUEEZE_M: f64 = 0.008;
const GAINS: Gains = Gains { stiffness: 5000.0, damping: 100.0, max_force: GRIP_N as f32 };

pub(crate) struct Gripper {
    fingers: [Link; 2],
    /// Half the opening that the motors aim for, and where that is heading.
    setting: f64,
    goal: f64,
    pub hold: Option<Hold>,
}

pub(crate) struct Hold {
    pub object: usize,
    pub force_n: f64,
    /// The object in the frame of the hand.
    pub in_hand: Pose,
    joint: ImpulseJointHandle,
    load_n: f64,
}

impl Gripper {
    pub(super) fn build(physics: &mut PhysicsWorld, hand: RigidBodyHandle, approach: Approach) -> Self {
        // Fingers that point down must not reach below their target, which may be on the table.
        let overhang = if approach == Approach::Level { 0.015 } else { -0.002 };
        let fingers = [1.0, -1.0].map(|side: f64| {
            let joint =
                PrismaticJointBuilder::new(Vector::Y * side as f32).local_anchor1(Vector::X * HAND_M as f32);
            let center = [(overhang - THROAT_M) / 2.0, side * 0.004, 0.0];
            let plan = LinkPlan {
                joint: joint.build().into(),
                axes: &[JointAxis::LinX],
                gains: GAINS,
                mass: mass(0.1, Vector::ZERO, 1e-4),
                parts: vec![Part::cuboid([THROAT_M + overhang, 0.008, 0.02], center, [52, 56, 62])],
            };
            Link::attach(physics, hand, plan)
        });
        Self { fingers, setting: 0.0, goal: 0.0, hold: None }
    }

    pub fn held(&self) -> Option<usize> {
        self.hold.as_ref().map(|hold| hold.object)
    }

    pub fn is_busy(&self) -> bool {
        self.setting != self.goal
    }

    pub fn positions(&self, physics: &PhysicsWorld) -> [f64; 2] {
        self.fingers.each_ref().map(|finger| finger.measure_position(physics, 0))
    }

    pub fn set_positions(&mut self, physics: &mut PhysicsWorld, positions: [f64; 2]) {
        self.fingers.iter().zip(positions).for_each(|(finger, position)| finger.set(physics, &[position]));
        self.setting = (positions[0] + positions[1]) / 2.0;
        self.goal = self.setting;
    }

    /// Lets go of what it holds and opens to this width.
    pub fn open(&mut self, physics: &mut PhysicsWorld, width_m: f64) {
        self.let_go(physics);
        self.goal = width_m.min(OPENING_M) / 2.0;
    }

    pub fn close(&mut self) {
        self.goal = -SQUEEZE_M;
    }

    /// Moves each finger a little outward, or inward if negative. `false` at the end of their travel.
    pub fn inch(&mut self, metres: f64) -> bool {
        self.goal = (self.setting + metres).clamp(-SQUEEZE_M, OPENING_M / 2.0);
        self.is_busy()
    }

    /// Stops the fingers where they are. A grip that is under way is not completed.
    pub fn halt(&mut self) {
        self.goal = self.setting;
    }

    /// `true` if the motors were changed.
    pub(super) fn actuate(&mut self, physics: &mut PhysicsWorld) -> bool {
        if !self.is_busy() {
            return false;
        }
        let step = FINGER_M_S * TICK_S;
        self.setting = self.goal.clamp(self.setting - step, self.setting + step);
        self.fingers.iter().for_each(|finger| finger.drive(physics, 0, self.setting, 0.0));
        true
    }

    /// The lesser of the two fingers' forces on a body, once it is firm enough to count as a grip.
    pub fn grip_on(&self, physics: &PhysicsWorld, body: RigidBodyHandle) -> Option<f64> {
        let [left, right] =
            self.fingers.each_ref().map(|finger| finger.contact_force(physics, |other| other == body));
        Some(left.min(right).min(GRIP_N)).filter(|force| *force > 0.85 * GRIP_N)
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
        self.hold = Some(Hold { object: object.0, force_n, in_hand, joint, load_n: 0.0 });
        // The pads and the joint would fight over the same object and make it shake.
        let positions = self.positions(physics);
        self.fingers
            .iter()
            .zip(positions)
            .for_each(|(finger, position)| finger.drive(physics, 0, position, 0.0));
        self.setting = (positions[0] + positions[1]) / 2.0;
        self.goal = self.setting;
        self.set_touching(physics, InteractionGroups::none());
    }

    /// Weighs the load against the grip, for an object of this friction. `true` if it slips.
    pub(super) fn weigh(&mut self, physics: &mut PhysicsWorld, friction: f64) -> bool {
        let Some(hold) = &mut self.hold else { return false };
        let Some(joint) = physics.impulse_joints.get(hold.joint) else { return false };
        // The joint keeps the impulse of the last solver substep.
        let substep_s = TICK_S / physics.integration_parameters.num_solver_iterations as f64;
        let impulse = Vector::new(joint.impulses[0], joint.impulses[1], joint.impulses[2]).length();
        hold.load_n += (f64::from(impulse) / substep_s - hold.load_n) * 0.05;
        let slips = hold.load_n > 2.0 * friction.min(USUAL_FRICTION) * hold.force_n;
        if slips {
            self.let_go(physics);
        }
        slips
    }

    pub fn let_go(&mut self, physics: &mut PhysicsWorld) {
        if let Some(hold) = self.hold.take() {
            physics.remove_impulse_joint(hold.joint);
            self.set_touching(physics, InteractionGroups::all());
        }
    }

    fn set_touching(&self, physics: &mut PhysicsWorld, groups: InteractionGroups) {
        for &pad in self.fingers.iter().flat_map(|finger| &finger.colliders) {
            physics.colliders[pad].set_collision_groups(groups);
        }
    }

    pub(super) fn links(&self) -> &[Link] {
        &self.fingers
    }
}
