//! Pictures for people: cast shadows, smooth meshes and soft edges. No robot's camera sees these.

use std::collections::HashMap;

use phy_perception::Pinhole;
use phy_perception::color::levels;
use phy_workspaces::chemistry::Rgb;
use phy_workspaces::figure::{Solid, View};
use phy_workspaces::mesh::MeshKey;
use rapier3d::glamx::Vec2;
use rapier3d::prelude::Vector;

use super::raster::{BACKGROUND, BY_SUN, Canvas, Fragment};
use super::{normals, pinhole};
use crate::part::vector;

/// The sun is over the viewer's left shoulder, so that what is looked at is lit: right, ahead and up.
const SUN: Vector = Vector::new(-0.42, -0.2, 0.885);
/// The side of the shadow map, in pixels.
const MAP_SIDES: [usize; 2] = [192, 704];
/// What it covers to each side of the target, as a share of the picture's longer side.
const MAP_REACH: f32 = 0.7;

/// It keeps its memory and the meshes' normals from picture to picture.
#[derive(Default)]
pub struct Viewer {
    canvas: Canvas,
    shadows: Canvas,
    normals: HashMap<MeshKey, Vec<[Vector; 3]>>,
}

impl Viewer {
    /// The pixels of a picture, row by row.
    pub fn draw(&mut self, solids: &[Solid], view: View, [width, height]: [usize; 2]) -> Vec<Rgb> {
        let camera = pinhole(view, [width, height]);
        let right = camera.axes.x_axis;
        let sun = right * SUN.x + Vector::Z.cross(right) * SUN.y + Vector::Z * SUN.z;
        let reach_m = MAP_REACH * view.width_m as f32 * (height as f32 / width.max(1) as f32).max(1.0);
        let (side, distance_m) = (height.clamp(MAP_SIDES[0], MAP_SIDES[1]), (6.0 * reach_m).max(6.0));
        let (target, texel_m) = (vector(view.target), 2.0 * reach_m / side as f32);
        let lamp = Pinhole::aimed(target + sun * distance_m, target, distance_m / texel_m, [side; 2]);
        self.canvas.reset(&camera, sun);
        self.shadows.reset(&lamp, sun);
        for solid in solids {
            let mesh = solid.mesh.as_ref();
            let normals =
                mesh.map(|mesh| self.normals.entry(mesh.key()).or_insert_with(|| normals::of(mesh)));
            self.canvas.draw_smooth(solid, normals.map_or(&[], |normals| normals));
            self.shadows.draw(solid);
        }
        let map = ShadowMap { fragments: self.shadows.fragments(), side, focal: lamp.focal, texel_m };
        let mut pixels = shade(self.canvas.fragments(), solids, [&camera, &lamp], &map);
        soften(&mut pixels, self.canvas.fragments(), width);
        pixels
    }
}

/// How near the nearest thing is to the sun, along each of its rays.
struct ShadowMap<'a> {
    fragments: &'a [Fragment],
    side: usize,
    focal: f32,
    texel_m: f32,
}

impl ShadowMap<'_> {
    /// The share of the sun that reaches a point, which is given in the sun's frame.
    #[inline]
    fn sunlight(&self, point: Vector, sunward: f32) -> f32 {
        let at = point.truncate() * (self.focal / point.z) + (self.side as f32 - 1.0) / 2.0;
        if !(at.cmpge(Vec2::ZERO).all() && at.cmplt(Vec2::splat(self.side as f32 - 1.0)).all()) {
            return 1.0;
        }
        // Without a margin, a slanting face would shade itself.
        let depth = point.z - self.texel_m * (0.3 + 1.6 / sunward.max(0.15));
        let (column, row) = (at.x as usize, at.y as usize);
        let lit =
            |step: usize| f32::from(self.fragments[row * self.side + column + step].nearness * depth < 1.0);
        let across = |step: usize| lit(step) + (lit(step + 1) - lit(step)) * (at.x - column as f32);
        across(0) + (across(self.side) - across(0)) * (at.y - row as f32)
    }
}

fn shade(
    fragments: &[Fragment],
    solids: &[Solid],
    [camera, lamp]: [&Pinhole; 2],
    map: &ShadowMap,
) -> Vec<Rgb> {
    let colors = Vec::from_iter(solids.iter().map(|solid| levels(solid.color)));
    let (to_lamp, eye) = (lamp.axes.transpose(), lamp.to_local(camera.eye));
    let (step, mut pixels) =
        (to_lamp * camera.axes.x_axis / camera.focal, Vec::with_capacity(fragments.len()));
    for (row, line) in fragments.chunks(camera.width.max(1)).enumerate() {
        let first = to_lamp * camera.ray(Vec2::new(0.5, row as f32 + 0.5));
        pixels.extend(line.iter().zip(0..).map(|(&Fragment { nearness, light, sunward, solid }, column)| {
            if nearness <= 0.0 {
                return BACKGROUND;
            }
            let point = eye + (first + step * column as f32) * nearness.recip();
            let direct = if sunward > 0.0 { 0.4 * sunward * map.sunlight(point, sunward) } else { 0.0 };
            let lit =
                colors[solid as usize] * (0.9 * (light - BY_SUN * sunward) + 0.05 * sunward + direct) + 0.5;
            [lit.x as u8, lit.y as u8, lit.z as u8]
        }));
    }
    pixels
}

/// A pixel at the edge of a solid becomes the mean of four.
fn soften(pixels: &mut [Rgb], fragments: &[Fragment], width: usize) {
    for row in 1..fragments.len() / width.max(1) {
        for at in (row - 1) * width..row * width - 1 {
            let solid = fragments[at].solid;
            if solid != fragments[at + 1].solid || solid != fragments[at + width].solid {
                let four = [0, 1, width, width + 1].map(|step| pixels[at + step]);
                pixels[at] = [0, 1, 2]
                    .map(|channel| (four.iter().map(|it| u16::from(it[channel])).sum::<u16>() / 4) as u8);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::sync::Arc;

    use phy_workspaces::geometry::Point;
    use phy_workspaces::mesh::Mesh;
    use phy_workspaces::spatial::Geom;

    use super::*;

    const VIEW: View =
        View { eye: Point::new(0.0, -2.0, 2.0), target: Point::new(0.0, 0.0, 0.0), width_m: 2.0 };

    fn level_at(geoms: &[Geom], point: [f32; 3]) -> u8 {
        let solids = Vec::from_iter(geoms.iter().map(Solid::from));
        let at = pinhole(VIEW, [200; 2]).pixel_of(point.into()).unwrap();
        Viewer::default().draw(&solids, VIEW, [200; 2])[at][0]
    }

    #[test]
    fn a_thing_shades_the_floor_away_from_the_sun_and_nowhere_else() {
        let floor = || Geom::cuboid([4.0, 4.0, 0.2], [0.0, 0.0, -0.1], [200; 3]);
        let darkening = |point| {
            let slab = Geom::cuboid([0.3, 0.3, 0.05], [0.0, 0.0, 0.8], [200; 3]);
            level_at(&[floor()], point) - level_at(&[floor(), slab], point)
        };
        assert!(darkening([0.38, 0.18, 0.0]) > 50);
        assert_eq!([darkening([-0.38, 0.18, 0.0]), darkening([0.38, -0.4, 0.0])], [0, 0]);
    }

    #[test]
    fn a_gentle_fold_of_a_mesh_is_smooth_and_a_crease_is_not() {
        let levels = |drop: f32| {
            let corners = [(-0.5, -drop), (0.0, 0.0), (0.5, -drop)].map(|(x, z)| [[x, -0.5, z], [x, 0.5, z]]);
            let mesh = Mesh::new(corners.concat(), vec![[0, 2, 1], [1, 2, 3], [2, 4, 3], [3, 4, 5]]);
            let roof = [Geom::mesh(Arc::new(mesh), [200; 3])];
            let [left, right] = [-0.02, 0.02].map(|x| level_at(&roof, [x, 0.0, 0.0]));
            (
                left.abs_diff(right),
                BTreeSet::from([-0.45, -0.25, -0.05].map(|x| level_at(&roof, [x, 0.0, 2.0 * x * drop]))),
            )
        };
        let (gentle, creased) = (levels(0.15), levels(0.5));
        assert!(5 * gentle.0 < creased.0 && gentle.1.len() == 3 && creased.0 > 20, "{gentle:?} {creased:?}");
    }
}
