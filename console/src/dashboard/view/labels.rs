//! Finds room for names on a picture.

use phy_perception::Pinhole;
use phy_workspaces::figure::View;
use phy_workspaces::geometry::Point;
use phy_workspaces::scene::{Node, Scene};
use phy_workspaces::spatial::Vec3;
use ratatui::layout::{Position, Rect};

use super::pixels;
use crate::dashboard::content::text::span;
use crate::dashboard::model::Model;
use crate::dashboard::picture::Label;

/// More would hide the picture.
const CELLS_TO_A_LABEL: u32 = 220;
/// Only its shape matters.
const NOMINAL_HEIGHT: f64 = 1000.0;
/// A name may reach this far into a neighbour, since letters do not fill their row.
const SLACK_ROWS: f32 = 0.25;

/// The upper left and the lower right corner, as shares of the width and the height.
type Frame = [[f32; 2]; 2];

pub(super) struct Labeller {
    camera: Pinhole,
    area: Rect,
    /// What a name would be taken for if it lay there. Furniture is background.
    things: Vec<Frame>,
    pub labels: Vec<Label>,
}

impl Labeller {
    pub fn new(camera: Pinhole, area: Rect, scene: &Scene) -> Self {
        let blank = Self { camera, area, things: Vec::new(), labels: Vec::new() };
        let things = scene.nodes.iter().filter(|it| {
            let is_thing = !it.fixed || it.surface.is_some_and(|surface| surface.contains);
            is_thing && !it.missing && scene.holders(&it.id).is_empty()
        });
        Self { things: things.filter_map(|node| blank.frame_of(node)).collect(), ..blank }
    }

    pub fn of_view(model: &Model, view: View, area: Rect) -> Self {
        let size = [NOMINAL_HEIGHT * pixels::aspect(model, area), NOMINAL_HEIGHT].map(|side| side as usize);
        Self::new(phy_sim::pinhole(view, size), area, &model.files.scene.value)
    }

    fn shares(&self, [x, y]: [f32; 2]) -> [f32; 2] {
        [x / self.camera.width as f32, y / self.camera.height as f32]
    }

    pub fn frame_of(&self, node: &Node) -> Option<Frame> {
        Some(self.camera.frame_of(node)?.map(|corner| self.shares(corner.into())))
    }

    pub fn name_point(&mut self, text: &str, point: Point) {
        if let Some(at) = self.camera.project(Vec3::from(point).as_vec3()) {
            self.name_frame(text, [self.shares(at.into()); 2]);
        }
    }

    /// Whether some cells have a thing in them, other than the one at `own` and what that stands in.
    fn has_neighbour(&self, own: Frame, [left, right]: [f32; 2], [top, bottom]: [f32; 2]) -> bool {
        let (columns, rows) = (f32::from(self.area.width), f32::from(self.area.height));
        let foot = [(own[0][0] + own[1][0]) / 2.0, own[1][1]];
        self.things.iter().any(|&[from, to]| {
            let bears_it = (0..2).all(|axis| (from[axis]..=to[axis]).contains(&foot[axis]))
                && to[0] - from[0] > 1.5 * (own[1][0] - own[0][0]);
            let is_there = from[0] * columns < right
                && to[0] * columns > left
                && from[1] * rows < bottom - SLACK_ROWS
                && to[1] * rows > top + SLACK_ROWS;
            is_there && [from, to] != own && !bears_it
        })
    }

    /// Above it, or else below it. A name that would touch another, lie on a neighbour or leave the picture is left out.
    pub fn name_frame(&mut self, text: &str, frame: Frame) {
        let ([from, to], name, area) = (frame, span(text, Default::default()), self.area);
        if self.labels.len() as u32 > area.area() / CELLS_TO_A_LABEL {
            return;
        }
        let width = name.width() as f32;
        let column = (from[0] + to[0]) / 2.0 * f32::from(area.width) - width / 2.0;
        // Each with the rows that must be free. Just above another thing, a name would pass for that one's.
        let rows = [
            ((from[1] * f32::from(area.height) - 1.3).round(), 1.0),
            ((to[1] * f32::from(area.height) + 0.3).round(), 2.0),
        ];
        let places = rows.into_iter().filter(|&(row, free)| {
            (0.0..f32::from(area.height)).contains(&row)
                && (0.0..f32::from(area.width)).contains(&column)
                && !self.has_neighbour(frame, [column.round(), column.round() + width], [row, row + free])
        });
        let label = |(row, _): (f32, f32)| Label {
            at: Position::new(area.x + column.round() as u16, area.y + row as u16),
            text: name.content.to_string(),
        };
        let has_room = |own: Rect| {
            let spaced = Rect { x: own.x.saturating_sub(1), width: own.width + 2, ..own };
            area.union(own) == area && self.labels.iter().all(|other| !other.area().intersects(spaced))
        };
        let found = places.map(label).find(|label| name.width() > 0 && has_room(label.area()));
        self.labels.extend(found);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_off_its_neighbours_but_not_off_what_its_thing_stands_in() {
        // Columns 18 to 22, and rows 8 to 12.
        let own = [[0.45, 0.4], [0.55, 0.6]];
        let row_among = |others: &[Frame]| {
            let view = View { eye: Point::new(1.0, 0.0, 0.0), target: Point::default(), width_m: 1.0 };
            let (camera, area) = (phy_sim::pinhole(view, [100, 100]), Rect::new(0, 0, 40, 20));
            let mut labeller = Labeller::new(camera, area, &Scene::default());
            labeller.things = others.iter().copied().chain([own]).collect();
            labeller.name_frame("tube_3", own);
            labeller.labels.first().map(|label| label.at.y)
        };
        let (beside, tray) = ([[0.56, 0.4], [0.66, 0.6]], [[0.2, 0.2], [0.8, 0.8]]);
        let (behind, in_front) = ([[0.5, 0.3], [0.6, 0.45]], [[0.45, 0.66], [0.55, 0.8]]);
        assert_eq!(row_among(&[beside, tray, in_front]), Some(7));
        assert_eq!(row_among(&[behind, tray]), Some(12));
        assert_eq!(row_among(&[behind, in_front]), None);
    }
}
