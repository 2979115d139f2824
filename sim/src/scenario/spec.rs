//! An object as a scenario describes it, and the space that it takes.

use std::sync::Arc;

use phy_workspaces::cavity::Cavity;
use phy_workspaces::chemistry::{Label, Rgb};
use phy_workspaces::door::{DRAWER_DEPTH_M, Door, DoorKind};
use phy_workspaces::geometry::{Footprint, Point, Pose, round};
use phy_workspaces::hue::Hue;
use phy_workspaces::scene::{Node, Surface, Vessel};
use phy_workspaces::shape::ShapeKind;
use phy_workspaces::spatial::{Geom, Pose3, Quat, Vec3, heading, upright};
use phy_workspaces::state;

use super::Kind;
use super::pieces::MeshShape;

/// Of a tray or a rack.
pub(super) const PLATE_M: f64 = 0.008;
/// A cup or a bowl is full at this share of what it holds to the brim.
const FULL: f64 = 0.9;

#[derive(Clone, Debug)]
pub(crate) struct ObjectSpec {
    pub id: String,
    pub kind: Kind,
    pub class: String,
    /// Of the upright box round it, whose underside is at `z`.
    pub pose: Pose,
    pub z: f64,
    /// How it lies, before the yaw of its pose.
    pub rotation: Quat,
    /// What it stands on, by its place among the objects.
    pub support: Option<usize>,
    /// Along its own axes.
    pub size: Point,
    pub shape: ShapeKind,
    pub mesh: Option<Arc<MeshShape>>,
    pub mass_kg: f64,
    pub color: Rgb,
    pub label: Label,
    pub volume_ml: f64,
    pub has_indicator: bool,
    /// How far the seed may move it.
    pub scatter_m: f64,
    /// The robots are told of it beforehand, as they are of furniture.
    pub is_mapped: bool,
    /// The text on its front, which a camera reads from close by.
    pub printed: Option<String>,
    pub is_damaged: bool,
    /// A fault has brought it. It is in no catalogue, and has no tag.
    pub is_look_alike: bool,
    /// The door that it has, or is the handle of.
    pub door: Option<Door>,
}

impl ObjectSpec {
    /// An ordinary thing of its kind, whose underside is at `place`.
    pub fn plain(id: &str, kind: Kind, place: Point, size: Point) -> Self {
        Self {
            id: id.to_owned(),
            kind,
            class: kind.name().to_owned(),
            pose: Pose::new(place.x, place.y, 0.0),
            z: place.z,
            rotation: Quat::IDENTITY,
            support: None,
            size,
            shape: kind.usual_shape(),
            mesh: None,
            mass_kg: kind.usual_mass_kg(),
            color: kind.usual_color(),
            label: Label::new(),
            volume_ml: 0.0,
            has_indicator: false,
            scatter_m: 0.0,
            is_mapped: true,
            printed: None,
            is_damaged: false,
            is_look_alike: false,
            door: None,
        }
    }

    /// Loose, and neither hollow nor a vessel nor an instrument.
    pub fn is_solid(&self) -> bool {
        let is_for_liquids = self.capacity_ml().is_some() || self.kind.instrument().is_some();
        self.kind.is_loose() && !self.shape.is_hollow() && !is_for_liquids
    }

    /// Gives furniture, where it now stands, a door.
    pub fn hang_door(&mut self, kind: DoorKind) {
        let (furniture, top_z) = (self.footprint(), self.z + self.outer_size().z);
        self.door = self.surface().map(|board| Door { kind, furniture, board_z: board.z, top_z });
    }

    /// The handle of this furniture's door, when that is open by a share.
    pub fn handle(&self, share: f64) -> Option<Self> {
        let (door, size) = (self.door?, Vec3::from(Kind::Door.usual_size(0)));
        let middle = door.handle_at(share);
        let underside = Point::from(middle.translation - Vec3::Z * size.z / 2.0);
        Some(Self {
            pose: Pose::new(underside.x, underside.y, heading(middle.rotation * Vec3::X)),
            color: self.color.map(|channel| channel.saturating_add(24)),
            door: self.door,
            ..Self::plain(&state::door_id(&self.id), Kind::Door, underside, size.into())
        })
    }

    /// Everything that it occupies; a shelf's panels rise above the height that its file gives.
    pub fn outer_size(&self) -> Point {
        self.size.with_z(self.size.z + self.kind.panel_m().unwrap_or(0.0))
    }

    /// About the middle of a loose thing. It may fill a hollow.
    fn outline(&self) -> Vec<Geom> {
        self.mesh
            .as_ref()
            .map_or_else(|| vec![self.shape.outline(self.size, self.color)], |mesh| mesh.pieces.to_vec())
    }

    /// What an exact map would say of it, with its own middle and axes at a pose.
    pub fn node_at(&self, pose: Pose3) -> Node {
        let fixed = !self.kind.is_loose();
        let mut node = Node {
            id: self.id.clone(),
            class: self.class.clone(),
            center: Point::from(pose.translation).rounded(4),
            size: self.outer_size().rounded(4),
            confidence: 1.0,
            hue: Some(Hue::of(self.color)),
            fixed,
            vessel: self.capacity_ml().map(|capacity_ml| Vessel { capacity_ml, ..Vessel::default() }),
            instrument: self.kind.instrument(),
            ..Node::default()
        };
        if fixed {
            node.door =
                self.door.filter(|_| self.kind == Kind::Door).map(|door| door.kind).unwrap_or_default();
            (node.yaw, node.surface) =
                (self.pose.yaw, self.surface().map(|it| Surface { z: round(it.z, 4), ..it }));
        } else {
            (node.shape, node.mass_kg) = (Some(self.shape), Some(round(self.mass_kg, 2)));
            node.set_pose(pose, &self.outline());
        }
        node
    }

    /// The same, where the scenario has it.
    pub fn node(&self) -> Node {
        let mut node = self.node_at(Pose3::from(self.pose) * Pose3::from_rotation(self.rotation));
        let middle = self.pose.point().with_z(self.z + node.size.z / 2.0);
        if node.fixed {
            node.center = middle
        } else {
            node.move_to(middle)
        }
        node
    }

    /// Where its body is at first. The origin of that is the middle of its own underside.
    pub fn body_pose(&self) -> Pose3 {
        match self.kind.is_loose() {
            true => self.node().pose().prepend_translation(Vec3::NEG_Z * self.size.z / 2.0),
            false => upright(self.pose.point().with_z(self.z), self.pose.yaw),
        }
    }

    pub fn footprint(&self) -> Footprint {
        match self.kind.is_loose() {
            true => self.node().footprint(),
            false => Footprint { pose: self.pose, half: [self.size.x / 2.0, self.size.y / 2.0], radius: 0.0 },
        }
    }

    /// Where the scenario has it.
    pub fn surface(&self) -> Option<Surface> {
        let (top, open_yaw) = (Surface::at(self.z + self.size.z), Some(self.pose.yaw));
        match self.kind {
            Kind::Table | Kind::Plinth | Kind::ToolStand => Some(top),
            Kind::Shelf | Kind::Cabinet | Kind::Fixture => Some(Surface { open_yaw, ..top }),
            Kind::Drawer => {
                Some(Surface { z: top.z - DRAWER_DEPTH_M, open_yaw, contains: true, drawn_m: Some(0.0) })
            }
            Kind::Rack | Kind::Tray => Some(Surface { contains: true, ..Surface::at(self.z + PLATE_M) }),
            Kind::Block | Kind::Door => None,
            _ => self.node().surface,
        }
    }

    pub fn cavity(&self) -> Cavity {
        Cavity::of(Some(self.shape), self.size)
    }

    pub fn capacity_ml(&self) -> Option<f64> {
        match self.kind {
            Kind::Bottle => Some(250.0),
            Kind::TestTube => Some(15.0),
            Kind::Cup | Kind::Bowl => Some((FULL * self.cavity().kept_ml(0.0)).floor()),
            _ => None,
        }
    }

    /// How high above a vessel's underside a volume stands in it.
    pub fn level_m(&self, ml: f64) -> f64 {
        self.size.z - self.cavity().depth_m + ml / self.cavity().ml_per_m()
    }
}
