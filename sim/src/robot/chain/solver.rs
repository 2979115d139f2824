//! Numeric inverse kinematics, for a hand that points down.
//!
//! Every solution is tracked outward from one home posture, by damped least squares in a fixed number of
//! stages. So it depends on the aim alone and changes smoothly with it, as the closed form does: what was checked
//! before a move is what the move does, and the elbow never flips on the way.

use std::f64::consts::FRAC_PI_2;

use phy_workspaces::geometry::Point;
use rapier3d::glamx::{DQuat, DVec3};

use super::Chain;
use crate::robot::kinematics::{Aim, Joints};
use crate::urdf::Frame;

const STAGES: u32 = 6;
const MAX_REFINEMENTS: usize = 10;
/// A longer step, in radians or metres, means a singularity, past which the arm could come out in another posture.
const LONGEST_STEP: f64 = 0.6;
const SETTLED: f64 = 1e-6;
const DAMPING: f64 = 1e-6;
/// How many metres of error weigh as much as one radian.
const TURN_M: f64 = 0.3;
/// Files round their right angles, so an arm of few joints may never point exactly down.
const TOLERANCE_M: f64 = 2e-4;
const TOLERANCE_RAD: f64 = 5e-3;

#[derive(Debug)]
pub(in crate::robot) struct Solver {
    pub(super) shoulder: Point,
    pub(super) stowed: Aim,
    /// The joints at `stowed`.
    pub(super) home: Joints,
    /// If the first joint turns about the vertical through the shoulder: 1 if anticlockwise, else -1.
    pub(super) turret: Option<f64>,
}

impl Solver {
    pub fn inverse(&self, chain: &Chain, aim: Aim) -> Option<Joints> {
        let mut joints = self.home.clone();
        let mut from = self.stowed;
        if let Some(sign) = self.turret {
            joints[0] += sign * (aim.bearing - from.bearing);
            from.bearing = aim.bearing;
        }
        for stage in 1..STAGES {
            let between = from.toward(aim, f64::from(stage) / f64::from(STAGES));
            Some(self.step(chain, &mut joints, between)).filter(|step| *step < LONGEST_STEP)?;
        }
        self.refined(chain, joints, aim).filter(|joints| chain.allows(joints))
    }

    /// The solution next to `joints`, whatever the joints' ranges.
    pub(super) fn refined(&self, chain: &Chain, mut joints: Joints, aim: Aim) -> Option<Joints> {
        let steps = (0..MAX_REFINEMENTS).map(|_| self.step(chain, &mut joints, aim));
        steps.take_while(|step| *step < LONGEST_STEP).find(|step| *step < SETTLED)?;
        let (gap, twist) = self.error(chain, chain.placed(&joints).fingers, aim);
        (gap.length() < TOLERANCE_M && twist.length() < TOLERANCE_RAD).then_some(joints)
    }

    /// Moves the joints toward an aim, by no more than the longest step. Returns the step that was called for.
    pub(super) fn step(&self, chain: &Chain, joints: &mut [f64], aim: Aim) -> f64 {
        let placed = chain.placed(joints);
        let spin_z = if chain.holds_roll() { TURN_M } else { 0.0 };
        let stacked = |(line, spin): (DVec3, DVec3)| {
            [line.x, line.y, line.z, spin.x * TURN_M, spin.y * TURN_M, spin.z * spin_z]
        };
        let jacobian: Vec<[f64; 6]> = (0..joints.len())
            .map(|joint| stacked(chain.effect(&placed, joint, placed.fingers.place)))
            .collect();
        let changes = least_change(&jacobian, stacked(self.error(chain, placed.fingers, aim)));
        let widest = changes.iter().fold(0.0, |widest: f64, change| widest.max(change.abs()));
        let scale = (LONGEST_STEP / widest).min(1.0);
        joints.iter_mut().zip(changes).for_each(|(joint, change)| *joint += change * scale);
        widest
    }

    /// The shift and the turn that would take the fingers to an aim.
    fn error(&self, chain: &Chain, fingers: Frame, aim: Aim) -> (DVec3, DVec3) {
        let Point { x, y, .. } = self.shoulder.along(aim.bearing, aim.radius);
        let turn = match chain.holds_roll() {
            true => {
                DQuat::from_rotation_z(aim.bearing)
                    * DQuat::from_rotation_y(FRAC_PI_2)
                    * fingers.turn.conjugate()
            }
            false => DQuat::from_rotation_arc(fingers.x_axis().normalize(), DVec3::NEG_Z),
        };
        let shortest = if turn.w < 0.0 { -turn } else { turn };
        (DVec3::new(x, y, aim.z) - fingers.place, shortest.to_scaled_axis())
    }
}

impl Chain {
    /// With fewer than six joints, the hand is left to turn about the vertical as it will.
    fn holds_roll(&self) -> bool {
        self.segments.len() >= 6
    }

    pub(super) fn allows(&self, joints: &[f64]) -> bool {
        self.joints().zip(joints).all(|(joint, &position)| joint.allows(position, 1.0))
    }
}

/// Jᵀ (J Jᵀ + λ I)⁻¹ e, for J given by its columns. The matrix is positive definite, so it needs no pivoting.
fn least_change(columns: &[[f64; 6]], mut error: [f64; 6]) -> Vec<f64> {
    let mut matrix: [[f64; 6]; 6] = std::array::from_fn(|row| {
        let mut entries = [0.0; 6];
        entries[row] = DAMPING;
        columns.iter().for_each(|column| add_scaled(&mut entries, column, column[row]));
        entries
    });
    for pivot in 0..6 {
        let leading = matrix[pivot];
        for row in (0..6).filter(|&row| row != pivot) {
            let factor = matrix[row][pivot] / leading[pivot];
            add_scaled(&mut matrix[row], &leading, -factor);
            error[row] -= factor * error[pivot];
        }
    }
    let pull: [f64; 6] = std::array::from_fn(|row| error[row] / matrix[row][row]);
    columns.iter().map(|column| column.iter().zip(&pull).map(|(entry, pull)| entry * pull).sum()).collect()
}

fn add_scaled(sum: &mut [f64; 6], term: &[f64; 6], factor: f64) {
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += term * factor);
}
