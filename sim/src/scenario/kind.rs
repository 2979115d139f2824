//! The catalogue: what each kind of object is, how big, and what it is made of.

use phy_workspaces::chemistry::Rgb;
use phy_workspaces::geometry::Point;
use phy_workspaces::scene::{Instrument, Surface};
use phy_workspaces::state;
use serde::Deserialize;

use super::ObjectSpec;
use crate::world::Part;

/// How far a tool's thin tip reaches below its body. The tip passes into vessels and has no collider.
pub(crate) const TIP_LENGTH_M: f64 = 0.15;
pub(super) const SLOT_PITCH_M: f64 = 0.06;
const SHELF_PANEL_M: f64 = 0.3;
/// How far a door's handle stands out from the furniture.
pub(super) const HANDLE_OUT_M: f64 = 0.08;
const PLATE_M: f64 = 0.008;
const VESSEL_WALL_M: f64 = 0.001;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Table,
    Shelf,
    Block,
    Rack,
    ToolStand,
    Tray,
    Bottle,
    TestTube,
    Pipette,
    PhProbe,
    Item,
    /// An item that others can be stacked on.
    Puck,
    /// A shelf with a roof and a door.
    Cabinet,
    /// A machine's chamber: a cabinet at working height.
    Fixture,
    /// Comes with a cabinet or fixture. The object is the handle, and the panel hangs behind it.
    #[serde(skip)]
    Door,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::Shelf => "shelf",
            Self::Block => "block",
            Self::Rack => "rack",
            Self::ToolStand => "tool_stand",
            Self::Tray => "tray",
            Self::Bottle => "bottle",
            Self::TestTube => "test_tube",
            Self::Pipette => "pipette",
            Self::PhProbe => "ph_probe",
            Self::Item => state::UNREAD,
            Self::Puck => "puck",
            Self::Cabinet => "cabinet",
            Self::Fixture => "fixture",
            Self::Door => state::DOOR,
        }
    }

    pub(super) fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Table | Self::Shelf | Self::Block | Self::Cabinet | Self::Fixture | Self::Door => {
                &["pose", "size", "color"]
            }
            Self::Rack => &["on", "at", "slots", "color"],
            Self::ToolStand => &["on", "at", "color"],
            Self::Tray => &["on", "at", "size", "color"],
            Self::Bottle | Self::TestTube => {
                &["on", "in", "at", "slot", "contents", "volume_ml", "indicator", "reference"]
            }
            Self::Pipette | Self::PhProbe => &["on", "color"],
            Self::Item | Self::Puck => {
                &["on", "in", "at", "size", "mass_kg", "color", "label", "yaw", "damaged"]
            }
        }
    }

    pub fn is_furniture(self) -> bool {
        matches!(self, Self::Table | Self::Block) || self.panel_m().is_some()
    }

    /// How far the sides rise above the board, for furniture that is open to one side.
    pub fn panel_m(self) -> Option<f64> {
        match self {
            Self::Shelf => Some(SHELF_PANEL_M),
            Self::Cabinet => Some(0.55),
            Self::Fixture => Some(0.45),
            _ => None,
        }
    }

    pub fn has_door(self) -> bool {
        matches!(self, Self::Cabinet | Self::Fixture)
    }

    /// Whether a hand can carry it off.
    pub fn is_loose(self) -> bool {
        !self.is_fixed() && self != Self::Door
    }

    pub fn is_fixed(self) -> bool {
        self.is_furniture() || matches!(self, Self::Rack | Self::ToolStand | Self::Tray)
    }

    /// What it may stand on.
    pub(super) fn supports(self) -> &'static [Self] {
        match self {
            Self::Table | Self::Shelf | Self::Block | Self::Cabinet | Self::Fixture | Self::Door => &[],
            Self::Rack | Self::ToolStand | Self::Tray => &[Self::Table, Self::Shelf],
            Self::Bottle | Self::Item | Self::Puck => {
                &[Self::Table, Self::Shelf, Self::Tray, Self::Cabinet, Self::Fixture]
            }
            Self::TestTube => &[Self::Rack, Self::Table, Self::Shelf, Self::Tray],
            Self::Pipette | Self::PhProbe => &[Self::ToolStand],
        }
    }

    pub(super) fn usual_size(self, slots: u32) -> [f64; 3] {
        match self {
            Self::Table => [0.7, 1.4, 0.9],
            Self::Shelf => [0.4, 1.2, 0.6],
            Self::Cabinet => [0.4, 0.8, 0.6],
            Self::Fixture => [0.4, 0.8, 0.9],
            Self::Door => [0.03, 0.03, 0.12],
            Self::Puck => [0.05, 0.05, 0.05],
            Self::Block => [0.6, 0.6, 1.0],
            Self::Rack => [0.04, SLOT_PITCH_M * f64::from(slots), 0.02],
            Self::ToolStand => [0.05, 0.05, TIP_LENGTH_M + 0.01],
            Self::Tray => [0.25, 0.3, 0.02],
            Self::Bottle => [0.056, 0.056, 0.14],
            Self::TestTube => [0.018, 0.018, 0.1],
            Self::Pipette | Self::PhProbe => [0.032, 0.032, 0.12],
            Self::Item => [0.05, 0.05, 0.1],
        }
    }

    /// Without contents.
    pub(super) fn usual_mass_kg(self) -> f64 {
        if self == Self::TestTube { 0.02 } else { 0.1 }
    }

    pub(super) fn usual_color(self) -> Rgb {
        match self {
            Self::Table => [196, 200, 204],
            Self::Shelf | Self::Cabinet | Self::Door => [172, 132, 88],
            Self::Block | Self::Fixture => [120, 126, 134],
            Self::Rack | Self::ToolStand | Self::Tray => [70, 78, 92],
            Self::Bottle => [150, 98, 44],
            Self::TestTube => [222, 232, 238],
            Self::Pipette => [60, 120, 210],
            Self::PhProbe => [40, 44, 48],
            Self::Item | Self::Puck => [200, 70, 60],
        }
    }

    pub fn capacity_ml(self) -> Option<f64> {
        match self {
            Self::Bottle => Some(250.0),
            Self::TestTube => Some(15.0),
            _ => None,
        }
    }

    pub fn instrument(self) -> Option<Instrument> {
        match self {
            Self::Pipette => Some(Instrument::Pipette { capacity_ml: 5.0, step_ml: 0.005 }),
            Self::PhProbe => Some(Instrument::PhProbe { accuracy: 0.05 }),
            _ => None,
        }
    }
}

impl ObjectSpec {
    /// Everything that it occupies; a shelf's panels rise above the height that its file gives.
    pub fn outer_size(&self) -> Point {
        self.size.with_z(self.size.z + self.kind.panel_m().unwrap_or(0.0))
    }

    pub fn surface(&self) -> Option<Surface> {
        let at = |height: f64, contains| Some(Surface { z: self.z + height, open_yaw: None, contains });
        match self.kind {
            Kind::Table | Kind::ToolStand | Kind::Puck => at(self.size.z, false),
            Kind::Shelf | Kind::Cabinet | Kind::Fixture => {
                Some(Surface { open_yaw: Some(self.pose.yaw), ..at(self.size.z, false)? })
            }
            Kind::Rack | Kind::Tray => at(PLATE_M, true),
            _ => None,
        }
    }

    pub fn mouth_radius(&self) -> f64 {
        self.size.x / 2.0 - VESSEL_WALL_M
    }

    /// How deep a volume stands in this vessel.
    pub fn depth_m(&self, ml: f64) -> f64 {
        ml * 1e-6 / (std::f64::consts::PI * self.mouth_radius().powi(2))
    }

    /// Its solid parts, from the middle of its underside.
    pub fn parts(&self) -> Vec<Part> {
        let Point { x: depth, y: width, z: height } = self.size;
        let slab = |size: [f64; 3], x: f64, y: f64, z: f64| {
            Part::cuboid(size, [x, y, z + size[2] / 2.0], self.color)
        };
        let signs = [-1.0, 1.0];
        match self.kind {
            Kind::Table if height < 0.1 => vec![slab([depth, width, 0.04], 0.0, 0.0, height - 0.04)],
            Kind::Table => {
                let leg = |x: f64, y: f64| {
                    slab([0.05, 0.05, height - 0.04], x * (depth - 0.06) / 2.0, y * (width - 0.06) / 2.0, 0.0)
                };
                let legs = signs.iter().flat_map(|&x| signs.map(|y| leg(x, y)));
                legs.chain([slab([depth, width, 0.04], 0.0, 0.0, height - 0.04)]).collect()
            }
            Kind::Shelf | Kind::Cabinet | Kind::Fixture => {
                let tall = self.outer_size().z;
                let sides = signs.map(|y| slab([depth, 0.02, tall], 0.0, y * (width - 0.02) / 2.0, 0.0));
                let back = slab([0.02, width, tall], -(depth - 0.02) / 2.0, 0.0, 0.0);
                let roof = self.kind.has_door().then(|| slab([depth, width, 0.02], 0.0, 0.0, tall - 0.02));
                [slab([depth, width, 0.03], 0.0, 0.0, height - 0.03), back]
                    .into_iter()
                    .chain(sides)
                    .chain(roof)
                    .collect()
            }
            Kind::Door => {
                let ([wide, tall], behind) = (self.panel, HANDLE_OUT_M - 0.015);
                let stems = [0.0, height - 0.01].map(|z| slab([behind, 0.01, 0.01], -behind / 2.0, 0.0, z));
                let panel = slab([0.01, wide, tall], -behind, 0.0, height / 2.0 - state::HANDLE_M);
                [Part::cylinder(depth / 2.0, height, [0.0, 0.0, height / 2.0], [214, 218, 222]), panel]
                    .into_iter()
                    .chain(stems)
                    .collect()
            }
            Kind::Block | Kind::ToolStand => vec![slab([depth, width, height], 0.0, 0.0, 0.0)],
            Kind::Rack | Kind::Tray => {
                let rails = signs.map(|x| slab([0.004, width, height], x * (depth - 0.004) / 2.0, 0.0, 0.0));
                let ends = signs.map(|y| slab([depth, 0.004, height], 0.0, y * (width - 0.004) / 2.0, 0.0));
                [slab([depth, width, PLATE_M], 0.0, 0.0, 0.0)].into_iter().chain(rails).chain(ends).collect()
            }
            _ => vec![Part::cylinder(depth / 2.0, height, [0.0, 0.0, height / 2.0], self.color)],
        }
    }
}
