//! Copies of a scenario's things, which a fault sets down beside them.

use phy_workspaces::chemistry::Rgb;
use phy_workspaces::geometry::{Point, Pose};
use phy_workspaces::spatial::{Quat, Vec3};

use super::World;
use super::roadblock::{STORE, free_ids};
use crate::scenario::{Fault, Mishap, ObjectSpec, Scenario};

/// Between its colour and the original's, as vectors.
const TINT_RAD: f64 = 0.06;
/// Between two in the store.
const SPACING_M: f64 = 3.0;

fn original_of(fault: &Fault) -> Option<usize> {
    fault.object().filter(|_| matches!(fault, Fault::Waiting { mishap: Mishap::LookAlike, .. }))
}

/// One copy for each fault that needs one, in their order.
pub(super) fn spares(scenario: &Scenario) -> Vec<ObjectSpec> {
    let spare = |(place, (original, id)): (usize, (usize, String))| {
        let original = &scenario.objects[original];
        ObjectSpec {
            id,
            pose: Pose::new(SPACING_M * (place + 1) as f64, STORE.y, original.pose.yaw),
            z: STORE.z,
            support: None,
            color: tinted(original.color),
            printed: None,
            is_damaged: false,
            is_look_alike: true,
            ..original.clone()
        }
    };
    let originals = scenario.faults.iter().filter_map(original_of);
    originals.zip(free_ids(scenario, "look_alike")).enumerate().map(spare).collect()
}

/// Toward grey, or toward red if it is about grey already.
fn tinted(color: Rgb) -> Rgb {
    let color = Vec3::from(color.map(f64::from));
    let toward = if color.angle_between(Vec3::ONE) > TINT_RAD { Vec3::ONE } else { Vec3::X };
    let turned = Quat::from_axis_angle(color.cross(toward).normalize_or(Vec3::Z), TINT_RAD) * color;
    (turned * (255.0 / turned.max_element()).min(1.0)).to_array().map(|channel| channel.round() as u8)
}

impl World {
    /// Nothing bears them in the store.
    pub(super) fn store_look_alikes(&mut self) {
        for object in self.objects.iter().filter(|object| object.spec.is_look_alike) {
            self.physics.bodies[object.body].set_gravity_scale(0.0, false);
        }
    }

    /// Sets down the copy for the last of `faults`.
    pub(super) fn bring_look_alike(&mut self, faults: &[Fault], robot: usize) -> Option<()> {
        let original = faults.last().and_then(original_of).filter(|it| self.holders(*it).next().is_none())?;
        let mut copies = (0..self.objects.len()).filter(|index| self.objects[*index].spec.is_look_alike);
        let copy = copies.nth(faults.iter().filter_map(original_of).count() - 1)?;
        let spot = self.spots_near(copy, self.underside(original), robot).next()?;
        self.take_from_store(copy, spot)?;
        self.set_down(copy, spot);
        Some(())
    }

    /// It does not move the body. `None` for a look-alike that is not of this world.
    pub fn take_from_store(&mut self, copy: usize, spot: Point) -> Option<()> {
        let object = self.objects.get_mut(copy).filter(|object| object.spec.is_look_alike)?;
        (object.spec.pose, object.spec.z) = (Pose::new(spot.x, spot.y, object.spec.pose.yaw), spot.z);
        self.physics.bodies[object.body].set_gravity_scale(1.0, true);
        self.mishaps.look_alikes.push((copy, spot));
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_colour_is_turned_by_the_same_angle() {
        for color in [[255, 0, 0], [255, 255, 255], [120, 120, 120], [40, 90, 220], [255, 255, 0]] {
            let [from, to] = [color, tinted(color)].map(|it| Vec3::from(it.map(f64::from)));
            assert!((from.angle_between(to) - TINT_RAD).abs() < 0.005, "{color:?}");
        }
        assert_eq!(tinted([0; 3]), [0; 3]);
    }
}
