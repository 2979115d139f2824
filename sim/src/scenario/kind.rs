//! The catalogue: what each kind of object is, and how big.

use phy_workspaces::chemistry::Rgb;
use phy_workspaces::scene::Instrument;
use phy_workspaces::shape::ShapeKind;
use phy_workspaces::state;
use serde::Deserialize;

/// How far a tool's thin tip reaches below its body. The tip passes into vessels and has no collider.
pub(crate) const TIP_LENGTH_M: f64 = 0.15;
pub(super) const SLOT_PITCH_M: f64 = 0.06;
const SHELF_PANEL_M: f64 = 0.3;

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
    /// A squat item.
    Puck,
    Bowl,
    Plate,
    Cup,
    /// A low cupboard with one drawer at its top.
    Drawer,
    /// A block that something stands on.
    #[serde(skip)]
    Plinth,
    /// A shelf with a roof and a door.
    Cabinet,
    /// A machine's chamber: a cabinet at working height.
    Fixture,
    /// Comes with a cabinet, a fixture or a drawer. The object is the handle, and the panel hangs behind it.
    #[serde(skip)]
    Door,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::Shelf => "shelf",
            Self::Block | Self::Plinth => "block",
            Self::Bowl => "bowl",
            Self::Plate => "plate",
            Self::Cup => "cup",
            Self::Drawer => "drawer",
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
            Self::Table | Self::Shelf | Self::Block | Self::Plinth | Self::Drawer | Self::Door => {
                &["pose", "size", "color"]
            }
            Self::Cabinet | Self::Fixture => &["pose", "size", "color", "door"],
            Self::Rack => &["on", "at", "slots", "color"],
            Self::ToolStand => &["on", "at", "color"],
            Self::Tray => &["on", "at", "size", "color"],
            Self::Bottle | Self::TestTube => {
                &["on", "in", "at", "slot", "contents", "volume_ml", "indicator", "reference", "rpy"]
            }
            Self::Pipette | Self::PhProbe => &["on", "color"],
            Self::Item | Self::Puck => {
                &["on", "in", "at", "size", "mass_kg", "color", "label", "yaw", "damaged", "shape", "rpy"]
            }
            Self::Plate => &["on", "in", "at", "size", "mass_kg", "color", "yaw", "rpy"],
            Self::Bowl | Self::Cup => &[
                "on",
                "in",
                "at",
                "size",
                "mass_kg",
                "color",
                "yaw",
                "rpy",
                "contents",
                "volume_ml",
                "indicator",
            ],
        }
    }

    pub fn is_furniture(self) -> bool {
        matches!(self, Self::Table | Self::Block | Self::Plinth | Self::Drawer) || self.panel_m().is_some()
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
        matches!(self, Self::Cabinet | Self::Fixture | Self::Drawer)
    }

    /// Whether a hand can carry it off.
    pub fn is_loose(self) -> bool {
        !self.is_fixed() && self != Self::Door
    }

    pub fn is_fixed(self) -> bool {
        self.is_furniture() || matches!(self, Self::Rack | Self::ToolStand | Self::Tray)
    }

    /// If that has a surface as it lies.
    pub(super) fn may_stand_on(self, support: Self) -> bool {
        match (self, support) {
            (Self::Pipette | Self::PhProbe, _) | (_, Self::ToolStand) => {
                self.instrument().is_some() && support == Self::ToolStand
            }
            (_, Self::Rack) => self == Self::TestTube,
            (Self::Rack | Self::ToolStand | Self::Tray, _) => {
                matches!(support, Self::Table | Self::Shelf | Self::Plinth)
            }
            _ => true,
        }
    }

    pub(super) fn usual_shape(self) -> ShapeKind {
        match self {
            Self::Bowl => ShapeKind::Bowl,
            Self::Plate => ShapeKind::Plate,
            Self::Cup => ShapeKind::Cup,
            kind if kind.is_loose() => ShapeKind::Cylinder,
            _ => ShapeKind::Box,
        }
    }

    pub(super) fn least_sides_m(self) -> [f64; 3] {
        match self {
            Self::Drawer => [0.15, 0.15, 0.2],
            Self::Bowl | Self::Cup => [0.03, 0.03, 0.025],
            Self::Plate => [0.05, 0.05, 0.015],
            kind if kind.is_furniture() => [0.1; 3],
            _ => [0.01; 3],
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
            Self::Block | Self::Plinth => [0.6, 0.6, 1.0],
            Self::Drawer => [0.35, 0.5, 0.7],
            Self::Bowl => [0.14, 0.14, 0.05],
            Self::Plate => [0.18, 0.18, 0.02],
            Self::Cup => [0.07, 0.07, 0.09],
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
        match self {
            Self::TestTube => 0.02,
            Self::Door => 0.4,
            _ => 0.1,
        }
    }

    pub(super) fn usual_color(self) -> Rgb {
        match self {
            Self::Table => [196, 200, 204],
            Self::Shelf | Self::Cabinet | Self::Drawer | Self::Door => [172, 132, 88],
            Self::Block | Self::Plinth | Self::Fixture => [120, 126, 134],
            Self::Bowl | Self::Plate | Self::Cup => [236, 232, 220],
            Self::Rack | Self::ToolStand | Self::Tray => [70, 78, 92],
            Self::Bottle => [150, 98, 44],
            Self::TestTube => [222, 232, 238],
            Self::Pipette => [60, 120, 210],
            Self::PhProbe => [40, 44, 48],
            Self::Item | Self::Puck => [200, 70, 60],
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
