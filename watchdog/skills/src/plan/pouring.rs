//! Pouring. The lip stays over the other vessel while the wrist tilts the one that it holds as far as the amount asks.

use phy_model::scene::{Node, Vessel};
use phy_model::spatial::{Quat, Vec3};
use phy_motion::ToolTarget;

use super::builder::Builder;
use crate::primitive::{Pour, Primitive};

const STEP_RAD: f64 = 0.05;
/// The air that is tried between the two vessels. The hand may hang lower than what it holds.
const HEADWAYS_M: [f64; 3] = [0.02, 0.045, 0.08];
/// A narrower mouth is missed.
const NARROWEST_M: f64 = 0.015;
/// Of the joints' speeds, so that nothing sloshes.
const JOINT_SHARE: f64 = 0.2;

impl Builder<'_> {
    pub fn pour(&mut self, source: &str, target: &str, ml: f64) -> Result<String, String> {
        let ((arm, held), into) = (self.holding(source)?, self.located(target)?.node);
        let (from, to) = (vessel(&held.node)?, vessel(&into)?);
        require_transfer((source, from), (target, to), ml)?;
        if self.tracker.holders(target).next().is_some() || into.attitude.is_some() {
            return Err(format!("{target} does not stand free and upright"));
        }
        if into.cavity().radius_m < NARROWEST_M {
            return Err(format!("{target} is too narrow to pour into"));
        }
        let level = self.level_rotations(arm, into.center)[0];
        if held.node.attitude.is_some() || (level * Vec3::X).z.abs() > 0.5 {
            return Err(format!(
                "{source} is not held upright from the side; put it down, and pick it from there"
            ));
        }
        self.make_room_for(arm)?;
        let tilt = held.node.cavity().tilt_to_keep(from.volume_ml - ml);
        let mut why = None;
        for (headway_m, side) in HEADWAYS_M.into_iter().flat_map(|metres| [(metres, 1.0), (metres, -1.0)]) {
            let poured = self.attempt(|plan| {
                let mut targets = plan.tilting(arm, level, (&held.node, &into), side * tilt, headway_m)?;
                plan.travel(arm, targets[0])?;
                plan.curve(arm, &targets, 0.3, JOINT_SHARE)?;
                let pour = Pour { source: source.to_owned(), target: target.to_owned(), ml };
                plan.extend([Primitive::Settle, Primitive::Pour(pour)]);
                targets.reverse();
                plan.curve(arm, &targets, 0.5, 2.0 * JOINT_SHARE)
            });
            match poured {
                Ok(()) => {
                    return self
                        .withdraw(arm)
                        .map(|()| format!("Poured {ml:.0} mL of {source} into {target}"));
                }
                Err(failure) => why = why.or(Some(failure)),
            }
        }
        Err(why.unwrap_or_default())
    }

    /// From upright to a tilt about the way that the hand points.
    fn tilting(
        &self,
        arm: usize,
        level: Quat,
        (source, into): (&Node, &Node),
        tilt: f64,
        headway_m: f64,
    ) -> Result<Vec<ToolTarget>, String> {
        let axis = (level * Vec3::X).with_z(0.0).normalize();
        let to_lip =
            axis.cross(Vec3::Z) * source.size.x / 2.0 * tilt.signum() + Vec3::Z * source.size.z / 2.0;
        let lip = self.in_hand(arm).translation + level.conjugate() * to_lip;
        let steps = (tilt.abs() / STEP_RAD).ceil().max(1.0) as u32;
        let at = |step: u32| {
            let angle = tilt * f64::from(step) / f64::from(steps);
            // Its wall slopes down from the lip, over the other's rim and over the table.
            let hang_m = source.size.z * angle.cos();
            let over_rim = into.top_z() + hang_m.min((into.size.x / 2.0 + 0.01) / angle.abs().tan());
            let place = into.center.with_z(over_rim.max(into.bottom_z() + hang_m) + headway_m);
            let rotation = Quat::from_axis_angle(axis, angle) * level;
            let aim = self.aim(arm, rotation, lip, place.into());
            let is_true = |tool: Quat| {
                let up = self.in_hand(arm).rotation * Vec3::Z;
                ((tool * up).angle_between(Vec3::Z) - angle.abs()).abs() < 0.02
            };
            let aim = aim.filter(|aim| is_true(aim.tool.rotation) || step < steps);
            aim.map(|aim| aim.target)
                .ok_or_else(|| format!("the hand cannot tilt {} at {}", source.id, place))
        };
        (0..=steps).map(at).collect()
    }
}

pub(super) fn vessel(node: &Node) -> Result<&Vessel, String> {
    node.vessel.as_ref().ok_or_else(|| format!("{} is not a vessel", node.id))
}

/// Each is a ref with its vessel.
pub(super) fn require_transfer(
    (source, from): (&str, &Vessel),
    (target, to): (&str, &Vessel),
    ml: f64,
) -> Result<(), String> {
    if source == target || from.volume_ml < ml {
        return Err(format!("{source} cannot give {ml} mL to {target}"));
    }
    if to.volume_ml + ml > to.capacity_ml {
        return Err(format!(
            "{target} would overflow: it holds {:.2} of {} mL",
            to.volume_ml, to.capacity_ml
        ));
    }
    Ok(())
}
