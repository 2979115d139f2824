//! Finds room for names on a picture.

use phy_perception::Pinhole;
use phy_workspaces::figure::View;
use phy_workspaces::geometry::Point;
use phy_workspaces::scene::Node;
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

pub(super) struct Labeller {
    camera: Pinhole,
    area: Rect,
    pub labels: Vec<Label>,
}

impl Labeller {
    pub fn new(camera: Pinhole, area: Rect) -> Self {
        Self { camera, area, labels: Vec::new() }
    }

    pub fn of_view(model: &Model, view: View, area: Rect) -> Self {
        let size = [NOMINAL_HEIGHT * pixels::aspect(model, area), NOMINAL_HEIGHT].map(|side| side as usize);
        Self::new(phy_sim::pinhole(view, size), area)
    }

    fn shares(&self, [x, y]: [f32; 2]) -> [f32; 2] {
        [x / self.camera.width as f32, y / self.camera.height as f32]
    }

    /// Its corners, as shares of the width and the height.
    pub fn frame_of(&self, node: &Node) -> Option<[[f32; 2]; 2]> {
        Some(self.camera.frame_of(node)?.map(|corner| self.shares(corner.into())))
    }

    pub fn name_point(&mut self, text: &str, point: Point) {
        if let Some(at) = self.camera.project(Vec3::from(point).as_vec3()) {
            self.name_frame(text, [self.shares(at.into()); 2]);
        }
    }

    /// Above it, or else below it. A name that would touch another or leave the picture is left out.
    pub fn name_frame(&mut self, text: &str, [from, to]: [[f32; 2]; 2]) {
        let (name, area) = (span(text, Default::default()), self.area);
        let column = (from[0] + to[0]) / 2.0 * f32::from(area.width) - name.width() as f32 / 2.0;
        let rows = [
            (from[1] * f32::from(area.height) - 1.3).round(),
            (to[1] * f32::from(area.height) + 0.3).round(),
        ];
        let places = rows.into_iter().filter(|row| {
            (0.0..f32::from(area.height)).contains(row) && (0.0..f32::from(area.width)).contains(&column)
        });
        let label = |row: f32| Label {
            at: Position::new(area.x + column.round() as u16, area.y + row as u16),
            text: name.content.to_string(),
        };
        let has_room = |own: Rect| {
            let spaced = Rect { x: own.x.saturating_sub(1), width: own.width + 2, ..own };
            area.union(own) == area && self.labels.iter().all(|other| !other.area().intersects(spaced))
        };
        let found = places.map(label).find(|label| name.width() > 0 && has_room(label.area()));
        self.labels.extend(found.filter(|_| self.labels.len() as u32 <= area.area() / CELLS_TO_A_LABEL));
    }
}
