//! One thing of the believed scene, and the space that it takes.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

use super::Relation;
use super::door::{DoorKind, drawer_floor};
use crate::cavity::Cavity;
use crate::chemistry::{Label, Rgb};
use crate::geometry::{Footprint, Point, Pose, round};
use crate::hue::Hue;
use crate::is_default;
use crate::shape::{Attitude, FLOOR_M, ShapeKind, WALL_M, bounds_in};
use crate::spatial::{Geom, Pose3, Vec3, heading, upright};

/// The cosine of a tilt that is too slight to count.
const LEVEL: f64 = 0.9995;
const LEANING_RAD: f64 = 0.1;

/// One thing in the scene graph. Its `id` is the ref that actions and goals use.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Node {
    pub id: String,
    /// Its label instead, once that has been read.
    pub class: String,
    /// What `class` was before that.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "if_ours")]
    pub bare_class: Option<String>,
    /// These three are of the upright box round it.
    pub center: Point,
    pub size: Point,
    #[serde(skip_serializing_if = "is_default")]
    pub yaw: f64,
    /// With none, it is taken to fill that box.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "if_ours")]
    pub shape: Option<ShapeKind>,
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "if_ours")]
    pub attitude: Option<Attitude>,
    /// How it moves, if it is the handle of a door.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "if_ours")]
    pub door: DoorKind,
    pub confidence: f64,
    /// The driver's clock at the last sighting. What is known only from the map has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen_s: Option<f64>,
    /// Part of the map: it is known from the start and cannot be picked up.
    #[serde(skip_serializing_if = "is_default")]
    pub fixed: bool,
    /// A camera had a clear view of its last place, and it was not there.
    #[serde(skip_serializing_if = "is_default")]
    pub missing: bool,
    /// Something kept the last look from showing whether it is still there.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "if_ours")]
    pub hidden: Option<Hidden>,
    /// Robots have worked since it was last seen, and nothing shuts it in, so it may have been disturbed.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "if_ours")]
    pub stale: bool,
    /// The ref of the declared thing that it resembles, if it has not been given one of its own.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "if_ours")]
    pub looks_like: Option<String>,
    /// A camera has looked this over from close by.
    #[serde(skip_serializing_if = "is_default")]
    pub surveyed: bool,
    /// A place on this furniture that was hidden or too far off at every look, so that an item may be there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blind_spot: Option<Point>,
    /// Of the thing itself, while `rgb` is that of its liquid.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "if_ours")]
    pub hue: Option<Hue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rgb: Option<Rgb>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mass_kg: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub surface: Option<Surface>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vessel: Option<Vessel>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instrument: Option<Instrument>,
    /// From where the hand that holds it has come.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "if_ours")]
    pub grip: Option<Grip>,
    /// Words of a driver's own that hold of it, such as `locked`. Its actions may need and change them.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "if_ours")]
    pub flags: BTreeSet<String>,
}

/// Another program may use the same key for something else, and its node must still be read.
fn if_ours<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(written: D) -> Result<T, D::Error> {
    Ok(T::deserialize(serde_json::Value::deserialize(written)?).unwrap_or_default())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grip {
    Above,
    Side,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hidden {
    /// Of the robot that looked, or by what that holds.
    ByArm,
    ByThing,
}

/// Where things can be put down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Surface {
    pub z: f64,
    /// The only side that it can be seen and reached from, as a heading; a table has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub open_yaw: Option<f64>,
    /// It has walls, so things are in it rather than on it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub contains: bool,
    /// How far it is drawn out, if it is the floor of a drawer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drawn_m: Option<f64>,
}

/// What a vessel is supposed to hold, by its label and by what pipettes have counted since.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Vessel {
    pub capacity_ml: f64,
    pub volume_ml: f64,
    /// What the label says. `None` until a camera has been close enough to read it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<Label>,
    /// Millilitres added, by the ref of their source.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub added_ml: BTreeMap<String, f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub needs_mixing: bool,
    /// The probe's last reading, until something more is added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ph: Option<f64>,
}

/// A tool, with the figures of its data sheet.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Instrument {
    Pipette { capacity_ml: f64, step_ml: f64 },
    PhProbe { accuracy: f64 },
}

impl Vessel {
    /// How much of it is what its label says, and was not added.
    pub fn own_ml(&self) -> f64 {
        round(self.volume_ml - self.added_ml.values().sum::<f64>(), 4).max(0.0)
    }
}

impl Surface {
    /// Flat, and open to all sides.
    pub fn at(z: f64) -> Self {
        Self { z, ..Self::default() }
    }

    /// The only side that it can be looked into from. A drawer that is drawn out is seen from its sides too.
    pub fn viewing_yaw(self) -> Option<f64> {
        self.open_yaw.filter(|_| self.drawn_m.is_none())
    }

    /// How a thing that rests here relates to the surface's owner.
    pub fn relation(self) -> Relation {
        if self.contains { Relation::In } else { Relation::On }
    }
}

impl Node {
    pub fn footprint(&self) -> Footprint {
        if self.is_round() {
            return Footprint::circle(self.center, self.size.x / 2.0);
        }
        let half = [self.size.x / 2.0, self.size.y / 2.0];
        Footprint { pose: Pose::new(self.center.x, self.center.y, self.yaw), half, radius: 0.0 }
    }

    /// As seen from above.
    pub fn is_round(&self) -> bool {
        self.attitude.is_none() && self.shape.is_some_and(ShapeKind::is_round)
    }

    pub fn is_hollow(&self) -> bool {
        self.shape.is_some_and(ShapeKind::is_hollow)
    }

    /// What its surface lies over. That of a drawer is not under its furniture once it is drawn out.
    pub fn surface_area(&self) -> Footprint {
        let drawn_m = self.surface.and_then(|surface| surface.drawn_m);
        drawn_m.map_or(self.footprint(), |metres| drawer_floor(self.footprint(), metres))
    }

    /// The flat part of its surface, inside any walls.
    pub fn usable_area(&self) -> Footprint {
        let area = self.surface_area();
        match (self.shape, self.surface) {
            (Some(shape), _) if shape.is_hollow() => {
                Footprint::circle(self.center, shape.floor_radius(self.size))
            }
            (_, Some(Surface { contains: true, drawn_m: None, .. })) => {
                Footprint { half: area.half.map(|half| half - WALL_M), ..area }
            }
            _ => area,
        }
    }

    /// Whether a place is over or under it, or its surface.
    pub fn covers(&self, place: Point) -> bool {
        self.footprint().distance(place).min(self.surface_area().distance(place)) <= 0.0
    }

    /// Along its own axes.
    pub fn own_size(&self) -> Point {
        self.attitude.map_or(self.size, |attitude| attitude.size)
    }

    /// The frame of the upright box round it.
    pub fn frame(&self) -> Pose3 {
        upright(self.center, self.yaw)
    }

    /// Its own middle and axes, in that frame.
    pub fn local_pose(&self) -> Pose3 {
        self.attitude.map_or(Pose3::IDENTITY, |attitude| attitude.pose())
    }

    pub fn pose(&self) -> Pose3 {
        self.frame() * self.local_pose()
    }

    /// How far its own top is from up.
    pub fn tilt(&self) -> f64 {
        (self.local_pose().rotation * Vec3::Z).z.clamp(-1.0, 1.0).acos()
    }

    pub fn is_upright(&self) -> bool {
        Self::is_upright_at(self.tilt())
    }

    /// The same of a tilt that was measured.
    pub(crate) fn is_upright_at(tilt_rad: f64) -> bool {
        tilt_rad <= LEANING_RAD
    }

    /// Puts a loose thing's own middle and axes at a pose. `outline` is about that middle.
    pub fn set_pose(&mut self, pose: Pose3, outline: &[Geom]) {
        let (size, axes) = (self.own_size(), Vec3::AXES.map(|axis| pose.rotation * axis));
        let yaw = round(heading(if axes[2].z.abs() > 0.7 { axes[0] } else { axes[2] }), 3);
        (self.center, self.size, self.yaw, self.attitude) = (pose.translation.into(), size, yaw, None);
        if axes[2].z < LEVEL {
            let frame = self.frame();
            let [least, most] = bounds_in(&pose.inv_mul(&frame), outline);
            let middle = least.midpoint(most);
            (self.center, self.size) = ((frame * middle).into(), Point::from(most - least).rounded(4));
            let rotation = frame.inv_mul(&pose).rotation.to_array().map(|part| round(part, 4));
            self.attitude = Some(Attitude { size, rotation, offset: Point::from(-middle).rounded(4) });
        }
        self.center = self.center.rounded(4);
        let is_open = self.vessel.is_some() || self.instrument.is_some();
        let has_flat_top = match self.shape {
            Some(ShapeKind::Box) => axes.iter().any(|axis| axis.z.abs() >= LEVEL),
            Some(ShapeKind::Cylinder) => !is_open && axes[2].z.abs() >= LEVEL,
            _ => false,
        };
        self.surface = match self.shape {
            Some(shape) if shape.is_hollow() => (axes[2].z > 0.95).then(|| Surface {
                contains: shape != ShapeKind::Plate,
                ..Surface::at(round(self.bottom_z() + FLOOR_M, 4))
            }),
            _ => has_flat_top.then(|| Surface::at(round(self.top_z(), 4))),
        };
    }

    /// Its surface goes with it.
    pub fn move_to(&mut self, center: Point) {
        let rise_m = center.z - self.center.z;
        self.center = center;
        self.surface.iter_mut().for_each(|surface| surface.z = round(surface.z + rise_m, 4));
    }

    /// Moves it with what it rides on, which has gone from one upright frame to another.
    pub fn ride(&mut self, from: &Pose3, to: &Pose3) {
        let frame = *to * from.inv_mul(&self.frame());
        self.move_to(Point::from(frame.translation).rounded(4));
        self.yaw = round(heading(frame.rotation * Vec3::X), 3);
    }

    /// The least that fingers must span to lift it, if its size tells.
    pub fn grip_width_m(&self) -> Option<f64> {
        (!self.is_hollow() && self.shape != Some(ShapeKind::Mesh)).then(|| self.size.x.min(self.size.y))
    }

    pub fn cavity(&self) -> Cavity {
        Cavity::of(self.shape, self.own_size())
    }

    pub fn bottom_z(&self) -> f64 {
        self.center.z - self.size.z / 2.0
    }

    pub fn top_z(&self) -> f64 {
        self.center.z + self.size.z / 2.0
    }

    /// The height that a hand must clear: a shelf's board, but anything else's top.
    pub fn clearing_z(&self) -> f64 {
        self.surface.filter(|surface| !surface.contains).map_or(self.top_z(), |surface| surface.z)
    }

    pub fn encloses(&self, point: Point) -> bool {
        self.footprint().distance(point) < 0.0 && (self.bottom_z()..self.clearing_z()).contains(&point.z)
    }

    /// What fills a vessel's last few millimetres, which a tip cannot get into.
    pub fn dead_ml(&self) -> f64 {
        const DEAD_DEPTH_M: f64 = 0.005;
        self.size.x * self.size.y * std::f64::consts::FRAC_PI_4 * DEAD_DEPTH_M * 1e6
    }

    /// What it holds above that.
    pub fn usable_ml(&self) -> f64 {
        self.vessel.as_ref().map_or(0.0, |vessel| (vessel.volume_ml - self.dead_ml()).max(0.0))
    }

    /// Whether a walking robot has to go round it.
    pub fn blocks_floor(&self) -> bool {
        self.fixed && self.bottom_z() < 0.05
    }

    pub fn note_label(&mut self, label: &str) {
        if self.class != label {
            let class = std::mem::replace(&mut self.class, label.to_owned());
            self.bare_class.get_or_insert(class);
        }
    }

    /// Whether a close look might find a label on it that nobody has read.
    pub fn may_be_labelled(&self) -> bool {
        let is_item = !self.fixed && !self.is_hollow() && self.vessel.is_none() && self.instrument.is_none();
        is_item && self.bare_class.is_none() && !self.surveyed && !self.missing
    }

    /// Whether it stands on the floor and has a place for things.
    pub fn is_furniture(&self) -> bool {
        self.blocks_floor() && self.surface.is_some()
    }

    /// As a camera has seen. What an arm was taught may be at height zero, and yet on its table.
    pub fn lies_on_floor(&self) -> bool {
        self.shape.is_some() && !self.missing && self.bottom_z() < 0.02
    }

    /// The height of its surface, if it is furniture or is fixed to it.
    pub fn board_z(&self) -> Option<f64> {
        self.surface.filter(|_| self.fixed).map(|surface| surface.z)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_with_a_shape_of_another_program_is_still_read() {
        let node: Node = serde_json::from_str(r#"{"id": "rock", "shape": "lumpy", "door": 3}"#).unwrap();
        assert_eq!(node, Node { id: "rock".into(), ..Node::default() });
    }
}
