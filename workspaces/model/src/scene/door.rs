//! How doors and drawers move. How far one is open is a share: 0 when it is closed, and 1 when it is wide open.

use serde::{Deserialize, Serialize};

use super::Node;
use super::state::{self, State};
use crate::chemistry::Rgb;
use crate::geometry::{Footprint, Point, Pose, wrap_angle};
use crate::spatial::{Geom, Pose3, Vec3, heading, upright};

/// How far above the board the middle of a closed sliding door's handle is.
pub const HANDLE_M: f64 = 0.08;
/// How far a handle stands out from the furniture, and how far the middle of the panel does.
const HANDLE_OUT_M: f64 = 0.08;
pub const PANEL_OUT_M: f64 = 0.015;
const PANEL_M: f64 = 0.01;
/// From a hinged door's free edge to its handle.
const EDGE_M: f64 = 0.05;
const SWING_RAD: f64 = 1.75;
/// From a drawer's floor to the top of its furniture, and the tallest thing that goes in.
pub const DRAWER_DEPTH_M: f64 = 0.14;
pub const DRAWER_ROOM_M: f64 = 0.115;
const DRAWER_WALL_M: f64 = 0.08;
/// A handle that is this near to its place is that of a closed door.
const AJAR_M: f64 = 0.03;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DoorKind {
    /// It rises by its own height.
    #[default]
    Sliding,
    /// On the left, for somebody who faces it.
    Hinged,
    Drawer,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Door {
    pub kind: DoorKind,
    /// Its front is toward +X.
    pub furniture: Footprint,
    pub board_z: f64,
    pub top_z: f64,
}

impl Door {
    /// The door that a node is the handle of.
    pub fn of<'a>(handle: &Node, nodes: impl IntoIterator<Item = &'a Node>) -> Option<Self> {
        let furniture = state::furniture_behind(handle, nodes)?;
        let (board_z, top_z) = (furniture.surface?.z, furniture.top_z());
        Some(Self { kind: handle.door, furniture: furniture.footprint(), board_z, top_z })
    }

    /// In the frame of the furniture.
    fn closed_handle(&self) -> Point {
        let [front, side] = self.furniture.half;
        let (y, up) = match self.kind {
            DoorKind::Sliding | DoorKind::Drawer => (0.0, HANDLE_M),
            DoorKind::Hinged => (side - EDGE_M, (self.top_z - self.board_z) * 0.45),
        };
        Point::new(front + HANDLE_OUT_M, y, self.board_z + up)
    }

    /// Where a hinged door turns, in the frame of the furniture.
    pub fn hinge(&self) -> Point {
        Point::new(self.furniture.half[0] + PANEL_OUT_M, -self.furniture.half[1], 0.0)
    }

    /// From closed to wide open: in radians if it is hinged, and otherwise in metres.
    pub fn travel(&self) -> f64 {
        match self.kind {
            DoorKind::Sliding => self.top_z - self.board_z,
            DoorKind::Hinged => SWING_RAD,
            DoorKind::Drawer => 2.0 * drawer_floor(self.furniture, 0.0).half[0],
        }
    }

    /// The length of the handle's whole way.
    pub fn way_m(&self) -> f64 {
        let lever = if self.kind == DoorKind::Hinged {
            self.hinge().ground_distance(self.closed_handle())
        } else {
            1.0
        };
        lever * self.travel()
    }

    /// The middle of the handle. Its X points away from the panel.
    pub fn handle_at(&self, share: f64) -> Pose3 {
        let (moved, hinge) = (share * self.travel(), self.hinge());
        let motion = match self.kind {
            DoorKind::Sliding => Pose3::from_translation(Vec3::Z * moved),
            DoorKind::Drawer => Pose3::from_translation(Vec3::X * moved),
            DoorKind::Hinged => upright(hinge, -moved).prepend_translation(-Vec3::from(hinge)),
        };
        (Pose3::from(self.furniture.pose) * motion).prepend_translation(self.closed_handle().into())
    }

    pub fn share_at(&self, handle: Point) -> f64 {
        let (now, closed, hinge) = (self.furniture.pose.to_local(handle), self.closed_handle(), self.hinge());
        let moved = match self.kind {
            DoorKind::Sliding => now.z - closed.z,
            DoorKind::Drawer => now.x - closed.x,
            DoorKind::Hinged => wrap_angle(hinge.bearing_to(closed) - hinge.bearing_to(now)),
        };
        moved / self.travel().max(1e-6)
    }

    /// Open or closed, if a handle that was seen within `doubt_m` of this place is surely so.
    pub fn state(&self, handle: Point, doubt_m: f64) -> Option<State> {
        let (moved_m, way_m) = (self.share_at(handle) * self.way_m(), self.way_m());
        let spare_m =
            if self.kind == DoorKind::Hinged { 0.15 * way_m } else { (2.0 * AJAR_M).min(way_m / 4.0) };
        match () {
            () if moved_m.abs() + doubt_m < AJAR_M => Some(State::Closed),
            () => (moved_m - doubt_m > way_m - spare_m).then_some(State::Open),
        }
    }

    /// The panel, with a drawer's box, in the frame of the handle.
    pub fn leaf(&self, color: Rgb) -> Vec<Geom> {
        let [front, side] = self.furniture.half;
        let slab =
            |size: [f64; 3], x: f64, y: f64, z: f64| Geom::cuboid(size, [x, y, z + size[2] / 2.0], color);
        let foot_z = self.board_z - if self.kind == DoorKind::Drawer { PANEL_M } else { 0.0 };
        let mut slabs =
            vec![slab([PANEL_M, 2.0 * side, self.top_z - foot_z], front + PANEL_OUT_M, 0.0, foot_z)];
        if self.kind == DoorKind::Drawer {
            let floor = drawer_floor(Footprint { pose: Pose::default(), ..self.furniture }, 0.0);
            let (x, [long, wide], tall) = (floor.pose.x, floor.half, DRAWER_WALL_M + PANEL_M);
            slabs.push(slab([2.0 * long, 2.0 * wide, PANEL_M], x, 0.0, foot_z));
            slabs.push(slab([PANEL_M, 2.0 * (wide + PANEL_M), tall], x - long - PANEL_M / 2.0, 0.0, foot_z));
            slabs.extend(
                [-1.0, 1.0].map(|y| slab([2.0 * long, PANEL_M, tall], x, y * (wide + PANEL_M / 2.0), foot_z)),
            );
        }
        let from_handle = Pose3::from_translation(-Vec3::from(self.closed_handle()));
        slabs.iter().map(|slab| slab.placed(&from_handle)).collect()
    }

    /// The floor that it takes, unless that is never more than its furniture's.
    pub fn footprint(&self, share: f64) -> Option<Footprint> {
        let (handle, side) = (self.handle_at(share), self.furniture.half[1]);
        let behind_m = match self.kind {
            DoorKind::Sliding => return None,
            DoorKind::Hinged => HANDLE_OUT_M,
            DoorKind::Drawer => HANDLE_OUT_M + share * self.travel(),
        };
        let middle = handle * Vec3::new(-behind_m / 2.0, -self.closed_handle().y, 0.0);
        let pose = Pose::new(middle.x, middle.y, heading(handle.rotation * Vec3::X));
        Some(Footprint { pose, half: [behind_m / 2.0, side], radius: 0.0 })
    }
}

/// The inside of a drawer that is drawn out so far.
pub fn drawer_floor(furniture: Footprint, out_m: f64) -> Footprint {
    let half = [furniture.half[0] - 0.02, furniture.half[1] - 0.035];
    let inner_face = furniture.half[0] + PANEL_OUT_M - PANEL_M / 2.0;
    let middle = furniture.pose.to_map(Point::new(inner_face - half[0] + out_m, 0.0, 0.0));
    Footprint { pose: Pose::new(middle.x, middle.y, furniture.pose.yaw), half, radius: 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn door(kind: DoorKind) -> Door {
        let furniture = Footprint { pose: Pose::new(1.0, 2.0, 2.5), half: [0.2, 0.25], radius: 0.0 };
        Door { kind, furniture, board_z: 0.6, top_z: 1.1 }
    }

    #[test]
    fn a_handles_place_tells_how_far_its_door_is_open() {
        for door in [DoorKind::Sliding, DoorKind::Hinged, DoorKind::Drawer].map(door) {
            let handle = |share: f64| Point::from(door.handle_at(share).translation);
            assert!([0.0, 0.3, 1.0].iter().all(|share| (door.share_at(handle(*share)) - share).abs() < 1e-9));
            let states = [0.0, 0.5, 1.0].map(|share| door.state(handle(share), 0.005));
            assert_eq!(states, [Some(State::Closed), None, Some(State::Open)]);
            assert_eq!(door.state(handle(0.0), 0.04), None, "too far off to tell");
        }
    }

    #[test]
    fn an_open_door_takes_the_floor_before_its_hinge_and_a_drawer_that_before_its_front() {
        let covers = |kind, x, y| {
            let door = door(kind);
            door.footprint(1.0)
                .is_some_and(|floor| floor.distance(door.furniture.pose.to_map(Point::new(x, y, 0.0))) < 0.0)
        };
        assert!(covers(DoorKind::Hinged, 0.6, -0.35) && !covers(DoorKind::Hinged, 0.5, 0.0));
        assert!(covers(DoorKind::Drawer, 0.5, 0.0) && !covers(DoorKind::Sliding, 0.25, 0.0));
    }
}
