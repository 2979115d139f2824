//! What an arm's joints must accelerate, and what they can hold.

use std::ops::RangeInclusive;

use phy_model::geometry::round;
use phy_model::robot::{Chain, Inertial};
use phy_model::spatial::{Pose3, Vec3};

use super::envelope::Envelope;
use super::posture::Resting;

/// From the least that a limit may be set to, to what the fingers hold safely.
pub(super) const PAYLOAD_KG: RangeInclusive<f64> = 0.05..=3.0;
const USEFUL_KG: f64 = 0.2;
const GRAVITY: f64 = 9.81;

/// A joint that can lift nothing, by its index, and what the arm's own weight takes of it.
pub(super) struct TooWeak {
    pub joint: usize,
    pub own_load: f64,
}

/// The masses that a joint moves, in the frame of the base.
fn carried_by<'a>(
    chain: &'a Chain,
    frames: &'a [Pose3],
    joint: usize,
) -> impl Iterator<Item = Inertial> + 'a {
    let links = chain.links.iter().zip(frames).skip(joint);
    links.flat_map(|(link, frame)| link.masses.iter().map(move |mass| mass.placed(frame)))
}

/// What a joint must accelerate in a posture, in kg m² or in kg.
pub fn inertia(chain: &Chain, joints: &[f64], joint: usize) -> f64 {
    let frames: Vec<Pose3> = chain.frames(joints).collect();
    let share = |mass: Inertial| {
        let (velocity, spin) = chain.twist(joint, &frames[joint], mass.center);
        mass.kg * velocity.length_squared() + spin.dot(mass.tensor * spin).max(0.0)
    };
    carried_by(chain, &frames, joint).map(share).sum::<f64>() + chain.links[joint].armature
}

/// An arm that can lift nothing at full stretch, as if a spring were left out of its file, is given less reach.
pub(super) fn laden(resting: &Resting<'_>, envelope: Envelope) -> Result<(Envelope, f64), TooWeak> {
    let [near, far] = envelope.reach_m;
    let shorter = |share: f64| {
        let envelope = Envelope { reach_m: [near, round(far - share * (far - near), 3)], ..envelope };
        Some((envelope, payload_kg(resting, &envelope).ok().filter(|kg| *kg >= USEFUL_KG)?))
    };
    let whole = payload_kg(resting, &envelope).map(|kg| (envelope, kg));
    whole.or_else(|weak| [0.1, 0.2, 0.3].into_iter().find_map(shorter).ok_or(weak))
}

/// What the weakest joint holds still on top of the arm's own weight, at rest and at full stretch at any height.
fn payload_kg(resting: &Resting<'_>, envelope: &Envelope) -> Result<f64, TooWeak> {
    let (chain, level_z) = (resting.chain, resting.shoulder.z - envelope.hand_m);
    let [lowest, highest] = envelope.height_m;
    // A shoulder bears the most with the whole arm level, and an elbow with the forearm level.
    let heights = (0..=12).map(|step| lowest + (highest - lowest) * f64::from(step) / 12.0);
    let stretched = heights.chain([level_z.min(highest).max(lowest)]).filter_map(|z| {
        resting.solve(0.0, (envelope.reach_m[1].powi(2) - (z - level_z).powi(2)).max(0.0).sqrt(), z)
    });
    let mut payload_kg = *PAYLOAD_KG.end();
    for joints in stretched.chain([resting.home.clone()]) {
        let (frames, tool) = (Vec::from_iter(chain.frames(&joints)), chain.tool_pose(&joints).translation);
        for (index, joint) in chain.joints().enumerate() {
            let per_kg = |point: Vec3| GRAVITY * chain.twist(index, &frames[index], point).0.z;
            let own: f64 = carried_by(chain, &frames, index).map(|mass| mass.kg * per_kg(mass.center)).sum();
            payload_kg = payload_kg.min((joint.effort - own.abs()) / per_kg(tool).abs().max(1e-6));
            if payload_kg < *PAYLOAD_KG.start() {
                return Err(TooWeak { joint: index, own_load: own.abs() });
            }
        }
    }
    Ok((payload_kg * 100.0).floor() / 100.0)
}
