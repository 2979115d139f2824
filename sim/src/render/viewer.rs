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
/// On a flat face, shadows are looked for this many pixels apart, which is less than the narrowest one's width.
const STRIDE: usize = 4;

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
        let Self { canvas, shadows, normals } = self;
        std::thread::scope(|scope| {
            scope.spawn(|| {
                shadows.reset(&lamp, sun);
                solids.iter().for_each(|solid| shadows.draw(solid));
            });
            canvas.reset(&camera, sun);
            for solid in solids {
                let mesh = solid.mesh.as_ref();
                let normals = mesh.map(|mesh| normals.entry(mesh.key()).or_insert_with(|| normals::of(mesh)));
                canvas.draw_smooth(solid, normals.map_or(&[], |normals| normals));
            }
        });
        let map = ShadowMap { fragments: shadows.fragments(), side, focal: lamp.focal, texel_m };
        let colors = Vec::from_iter(solids.iter().map(|solid| levels(solid.color)));
        let (shader, mut pixels) = (Shader { colors, camera, lamp, map }, vec![BACKGROUND; width * height]);
        let middle = height / 2;
        let (upper, lower) = pixels.split_at_mut(middle * width);
        std::thread::scope(|scope| {
            scope.spawn(|| shader.shade_rows(canvas.fragments(), 0, upper));
            shader.shade_rows(canvas.fragments(), middle, lower);
        });
        soften(&mut pixels, canvas.fragments(), width);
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
        let (column, row) = (at.x as u16, at.y as u16);
        let first = usize::from(row) * self.side + usize::from(column);
        let lit = |step: usize| f32::from(self.fragments[first + step].nearness * depth < 1.0);
        let across = |step: usize| lit(step) + (lit(step + 1) - lit(step)) * (at.x - f32::from(column));
        across(0) + (across(self.side) - across(0)) * (at.y - f32::from(row))
    }
}

struct Shader<'a> {
    /// Of each solid.
    colors: Vec<Vector>,
    camera: Pinhole,
    lamp: Pinhole,
    map: ShadowMap<'a>,
}

impl Shader<'_> {
    /// `pixels` begin at `first_row` of the whole picture's fragments, and keep their colour where nothing was drawn.
    fn shade_rows(&self, fragments: &[Fragment], first_row: usize, pixels: &mut [Rgb]) {
        let (to_lamp, eye) = (self.lamp.axes.transpose(), self.lamp.to_local(self.camera.eye));
        let (step, width) = (to_lamp * self.camera.axes.x_axis / self.camera.focal, self.camera.width.max(1));
        let is_one_face =
            |a: &Fragment, b: &Fragment| (a.solid, a.light, a.sunward) == (b.solid, b.light, b.sunward);
        for ((row, line), out) in
            fragments.chunks(width).enumerate().skip(first_row).zip(pixels.chunks_mut(width))
        {
            let first = to_lamp * self.camera.ray(Vec2::new(0.5, row as f32 + 0.5));
            let shade = |column: usize| {
                let point = eye + (first + step * column as i32 as f32) * line[column].nearness.recip();
                self.shade(line[column], point)
            };
            let mut start = 0;
            for face in line.chunk_by(is_one_face) {
                if face[0].nearness > 0.0 {
                    fill_by_strides(&mut out[start..start + face.len()], |at| shade(start + at));
                }
                start += face.len();
            }
        }
    }

    /// `point` is in the sun's frame.
    #[inline]
    fn shade(&self, Fragment { light, sunward, solid, .. }: Fragment, point: Vector) -> Rgb {
        let direct = if sunward > 0.0 { 0.4 * sunward * self.map.sunlight(point, sunward) } else { 0.0 };
        let lit =
            self.colors[solid as usize] * (0.9 * (light - BY_SUN * sunward) + 0.05 * sunward + direct) + 0.5;
        [lit.x as u8, lit.y as u8, lit.z as u8]
    }
}

/// Pixels between two of one colour get that colour, and the others their own.
fn fill_by_strides(pixels: &mut [Rgb], color_at: impl Fn(usize) -> Rgb) {
    let Some(last) = pixels.len().checked_sub(1) else { return };
    pixels[0] = color_at(0);
    for from in (0..last).step_by(STRIDE) {
        let to = (from + STRIDE).min(last);
        pixels[to] = color_at(to);
        let is_even = pixels[from] == pixels[to];
        (from + 1..to).for_each(|at| pixels[at] = if is_even { pixels[from] } else { color_at(at) });
    }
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
    fn strides_keep_each_edge_of_a_shadow_in_its_place() {
        for (length, from, width) in
            (0..24).flat_map(|length| (0..9).map(move |from| (length, from, STRIDE + from)))
        {
            let color_at = |at: usize| [u8::from((from..from + width).contains(&at)); 3];
            let mut pixels = vec![[9; 3]; length];
            fill_by_strides(&mut pixels, color_at);
            assert_eq!(pixels, Vec::from_iter((0..length).map(color_at)));
        }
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
