//! Which parts of a piece of furniture no camera has had a view of.
//!
//! The surface is cut into cells. A cell is cleared once a ray has passed freely through the room that an item
//! would take there. The items looked for are no smaller than the smallest that is declared.

use std::ops::Range;

use phy_model::geometry::Point;
use phy_model::scene::Node;

use crate::detection::Inspection;
use crate::track::Cells;

const MAX_CELLS: f64 = 250_000.0;
/// As shares of an item's radius: a cell's side, and how far beside its middle rays are tried. With these, every
/// ray to the cell nearest to an item ends inside that item.
const CELL: f64 = 0.5;
const ASIDE: f64 = 0.6;
const PANEL_M: f64 = 0.02;

/// The cells that are still blind after a look from `eye`, which `sees` some points. `earlier` is `None` at the first
/// look, `known` is what the robots know of, and `items` are the sizes of all that may be there.
pub fn after_look(
    furniture: &Node,
    known: &[&Node],
    earlier: Option<&Cells>,
    items: impl Iterator<Item = Point>,
    (eye, sees): (Point, &dyn Fn(Point) -> bool),
) -> Inspection {
    let smallest =
        items.map(|size| (size.x.min(size.y) / 2.0, size.z)).reduce(|a, b| (a.0.min(b.0), a.1.min(b.1)));
    let Some(((radius, height), surface)) = smallest.zip(furniture.surface) else {
        return Inspection::Surface { blind: Vec::new(), spot: None };
    };
    let (area, room) = (furniture.surface_area(), (1.0 - CELL * 0.71) * radius);
    let margin = room + if surface.open_yaw.is_some() { PANEL_M } else { 0.0 };
    let half = area.half.map(|half| (half - margin).max(0.0));
    let side = (CELL * radius).max((4.0 * half[0] * half[1] / MAX_CELLS).sqrt());
    let counts = half.map(|half| (2.0 * half / side).ceil().max(1.0) as u32);
    let middle = |cell: u32| {
        let along =
            |axis: usize, step: u32| half[axis] * (f64::from(2 * step + 1) / f64::from(counts[axis]) - 1.0);
        area.pose.to_map(Point::new(along(0, cell % counts[0]), along(1, cell / counts[0]), surface.z))
    };

    let is_on_it = |node: &&&Node| {
        !node.missing && area.distance(node.center) < 0.0 && (node.bottom_z() - surface.z).abs() < 0.05
    };
    let neighbours: Vec<&&Node> = known.iter().filter(is_on_it).collect();
    let is_in_view = |foot: Point| {
        let across = foot.bearing_to(eye) + std::f64::consts::FRAC_PI_2;
        let top = foot.with_z(foot.z + 0.95 * height);
        [0.0, ASIDE, -ASIDE].iter().any(|aside| sees(top.along(across, aside * radius)))
    };
    let is_blind = |cell: &u32| {
        let foot = middle(*cell);
        if is_in_view(foot) {
            return false;
        }
        let gap = |node: &Node| node.footprint().distance(foot);
        // An item fits there if it touches nothing, or lies wholly in a tray.
        let tray_floor = |node: &Node| node.surface.filter(|top| top.contains && gap(node) < -room);
        let mut near = neighbours.iter().filter(|node| gap(node) < room);
        let floor = near.try_fold(foot, |_, node| tray_floor(node).map(|top| foot.with_z(top.z)));
        floor.is_some_and(|floor| floor == foot || !is_in_view(floor))
    };

    let all = vec![Range { start: 0, end: counts[0] * counts[1] }];
    let mut blind = Cells::new();
    for cell in earlier.unwrap_or(&all).iter().cloned().flatten().filter(is_blind) {
        match blind.last_mut().filter(|run| run.end == cell) {
            Some(run) => run.end += 1,
            None => blind.push(cell..cell + 1),
        }
    }
    Inspection::Surface { spot: blind.first().map(|run| middle(run.start).rounded(3)), blind }
}
