//! A depth-buffered rasteriser. Flat faces are filled, and round shapes are met by each pixel's ray.

use phy_perception::color::levels;
use phy_perception::{Pinhole, box_corners};
use phy_workspaces::chemistry::Rgb;
use phy_workspaces::figure::{Form, Solid, View};
use phy_workspaces::mesh::Mesh;
use rapier3d::glamx::{Mat2, Mat3, Vec2};
use rapier3d::prelude::{Pose, Rotation, Vector};

use super::round;

pub(super) const BACKGROUND: Rgb = [34, 38, 46];
const NEAR_M: f32 = 0.05;
const SUN: Vector = Vector::new(0.35, 0.25, 0.9);
pub(super) const BY_SUN: f32 = 0.3;
/// Of a lamp at the eye, which brings out shapes for people.
const LAMP: f32 = 0.2;

#[derive(Clone, Copy, Default)]
pub(super) struct Fragment {
    /// The inverse of its depth, which is linear across a face.
    pub nearness: f32,
    pub light: f32,
    /// The cosine between its normal and the sun, which `light` includes as `BY_SUN` of it.
    pub sunward: f32,
    /// Its place among the solids that have been drawn.
    pub solid: u32,
}

#[derive(Default)]
pub(crate) struct Canvas {
    width: usize,
    height: usize,
    fragments: Vec<Fragment>,
    /// Of each solid that has been drawn.
    colors: Vec<Rgb>,
    eye: Vector,
    /// Right, down and ahead.
    axes: [Vector; 3],
    focal: f32,
    lamp: f32,
    sun: Vector,
}

impl Canvas {
    pub fn new(width: usize, height: usize, view: View) -> Self {
        Self::of(&super::pinhole(view, [width, height]))
    }

    /// Of a camera that looks along the X of `pose`, with its Z up, and sees `field_rad` across.
    pub fn through(width: usize, height: usize, pose: Pose, field_rad: f64) -> Self {
        let axes = Mat3::from_quat(pose.rotation) * Mat3::from_cols(Vector::NEG_Y, Vector::NEG_Z, Vector::X);
        let focal = width as f32 / 2.0 / (field_rad / 2.0).tan() as f32;
        Self::of(&Pinhole { eye: pose.translation, axes, focal, width, height })
    }

    pub fn of(camera: &Pinhole) -> Self {
        let mut canvas = Self::default();
        canvas.reset(camera, SUN);
        canvas
    }

    /// Begins another picture in the same memory.
    pub fn reset(&mut self, &Pinhole { eye, axes, focal, width, height }: &Pinhole, sun: Vector) {
        let (axes, mut fragments) =
            ([axes.x_axis, axes.y_axis, axes.z_axis], std::mem::take(&mut self.fragments));
        fragments.clear();
        fragments.resize(width * height, Fragment::default());
        *self = Self { width, height, fragments, colors: Vec::new(), eye, axes, focal, lamp: LAMP, sun };
    }

    pub(super) fn fragments(&self) -> &[Fragment] {
        &self.fragments
    }

    /// The room's light takes the lamp's place, so that a surface looks the same from everywhere.
    pub fn with_no_lamp(self) -> Self {
        Self { lamp: 0.0, ..self }
    }

    pub fn into_pixels(self) -> Vec<Rgb> {
        let colors = Vec::from_iter(self.colors.iter().copied().map(levels));
        self.painted(|solid, _| colors[solid])
    }

    /// `color` is that of a solid's surface at a pixel, before it is shaded.
    pub fn painted(&self, color: impl Fn(usize, usize) -> Vector) -> Vec<Rgb> {
        let shade = |(pixel, fragment): (usize, &Fragment)| match fragment.nearness > 0.0 {
            true => {
                let lit = color(fragment.solid as usize, pixel) * fragment.light + 0.5;
                [lit.x as u8, lit.y as u8, lit.z as u8]
            }
            false => BACKGROUND,
        };
        self.fragments.iter().enumerate().map(shade).collect()
    }

    /// Along the line of sight, in metres; 0 where nothing was drawn.
    pub fn depths(&self) -> Vec<f32> {
        self.fragments.iter().map(|it| if it.nearness > 0.0 { it.nearness.recip() } else { 0.0 }).collect()
    }

    /// With the middle of the first pixel at 0, 0, as OpenCV has it.
    pub fn intrinsics(&self) -> [[f32; 3]; 3] {
        let [x, y] = [self.width, self.height].map(|pixels| (pixels as f32 - 1.0) / 2.0);
        [[self.focal, 0.0, x], [0.0, self.focal, y], [0.0, 0.0, 1.0]]
    }

    pub fn pose(&self) -> (Vector, [Vector; 3]) {
        (self.eye, self.axes)
    }

    pub fn draw(&mut self, solid: &Solid) {
        self.draw_smooth(solid, &[]);
    }

    /// `normals` are those at the corners of a mesh's triangles. A triangle with none is flat.
    pub fn draw_smooth(&mut self, solid: &Solid, normals: &[[Vector; 3]]) {
        let half = Vector::from(solid.half);
        self.colors.push(solid.color);
        if self.is_out_of_view(solid.center.into(), half.length()) {
            return;
        }
        let pose = &Pose::from_parts(solid.center.into(), Rotation::from_array(solid.rotation));
        match solid.form {
            Form::Cuboid => {
                for (axis, sign) in (0..3).flat_map(|axis| [(axis, 1.0), (axis, -1.0)]) {
                    let [normal, u, v] = [0, 1, 2].map(|turn| Vector::AXES[(axis + turn) % 3]);
                    let corners = [u + v, v - u, -u - v, u - v].map(|corner| (normal * sign + corner) * half);
                    self.face(pose, corners, normal * sign);
                }
            }
            Form::Cylinder => self.trace(pose, half, Vector::ONE.with_z(0.0), round::cylinder),
            Form::Sphere => self.trace(pose, half, Vector::ONE, round::sphere),
            Form::Mesh(_) => solid.mesh.iter().for_each(|mesh| self.triangles(pose, mesh, normals)),
        }
    }

    /// For each pixel that it may cover. `across` is 1 for the axes in which it is round. `meet` gives the depth and
    /// the normal where a ray in its frame meets it.
    fn trace(
        &mut self,
        pose: &Pose,
        half: Vector,
        across: Vector,
        meet: impl Fn(Vector, Vector, Vector) -> Option<(f32, Vector)>,
    ) {
        let to_own = |way: Vector| pose.rotation.conjugate() * way;
        let (from, axes, sun) =
            (to_own(self.eye - pose.translation), self.axes.map(to_own), to_own(self.sun));
        let (size, mut ends) = (Vec2::new(self.width as f32, self.height as f32), [Vec2::MAX, Vec2::MIN]);
        for own in box_corners(half) {
            let seen = axes.map(|axis| axis.dot(own - from));
            let at = if seen[2] > 1e-3 { [Vec2::from(self.pixel(seen)); 2] } else { [Vec2::ZERO, size] };
            ends = [ends[0].min(at[0]), ends[1].max(at[1])];
        }
        let (step, solid) = (axes[0] / self.focal, self.colors.len() as u32 - 1);
        let nearest = (from.length() - half.length()).max(NEAR_M)
            / (1.0 + (size / 2.0 / self.focal).length_squared()).sqrt();
        for row in covered(ends[0].y, ends[1].y, self.height) {
            let first = axes[2]
                + axes[1] * ((row as f32 + 0.5 - size.y / 2.0) / self.focal)
                + step * (0.5 - size.x / 2.0);
            let [left, right] = round::span(half.x, [from, first, step].map(|it| it * across));
            for column in covered(ends[0].x.max(left + 0.5), ends[1].x.min(right + 0.5), self.width) {
                let (way, place) = (first + step * column as f32, row * self.width + column);
                if self.fragments[place].nearness * nearest < 1.0
                    && let Some((depth, normal)) = meet(half, from, way)
                    && depth > NEAR_M
                    && depth * self.fragments[place].nearness < 1.0
                {
                    let Vec2 { x: light, y: sunward } = self.shade(normal.dot(sun), normal.dot(way), way);
                    self.fragments[place] = Fragment { nearness: depth.recip(), light, sunward, solid };
                }
            }
        }
    }

    /// A fragment's `light` and `sunward`. `distance` is that of the surface's plane from the eye, and negative.
    fn shade(&self, sunward: f32, distance: f32, to_surface: Vector) -> Vec2 {
        let by_lamp = if self.lamp > 0.0 { -self.lamp * distance / to_surface.length() } else { 0.6 * LAMP };
        Vec2::new((0.55 + BY_SUN * sunward + by_lamp).min(1.0), sunward)
    }

    /// From both sides, since files wind their triangles either way.
    fn triangles(&mut self, pose: &Pose, mesh: &Mesh, normals: &[[Vector; 3]]) {
        let in_view = |way: Vector| Vector::from(self.axes.map(|axis| axis.dot(way)));
        let [x, y, z] = Vector::AXES.map(|axis| in_view(pose.rotation * axis));
        let (origin, sun) = (in_view(pose.translation - self.eye), in_view(self.sun));
        let seen = mesh.vertices.iter().map(|at| origin + x * at[0] + y * at[1] + z * at[2]);
        let seen: Vec<(Vector, [f32; 2])> = seen.map(|point| (point, self.pixel(point.to_array()))).collect();
        for (triangle, &[a, b, c]) in mesh.triangles.iter().enumerate() {
            let [(a, first), (b, second), (c, third)] =
                [seen[a as usize], seen[b as usize], seen[c as usize]];
            let is_cut = a.z.min(b.z).min(c.z) < NEAR_M;
            // Most triangles of a fine mesh lie between the middles of pixels.
            let is_between = |axis: usize| {
                let line = |corner: [f32; 2]| (corner[axis] + 1000.5) as i32;
                line(first) == line(second) && line(second) == line(third)
            };
            if !is_cut && (is_between(0) || is_between(1)) {
                continue;
            }
            let normal = (b - a).cross(c - a).normalize_or_zero();
            let normal = if normal.dot(a) > 0.0 { -normal } else { normal };
            let distance = normal.dot(a);
            if distance >= -1e-6 {
                continue;
            }
            let (flat, plane) = (self.shade(normal.dot(sun), distance, a), (normal / distance).to_array());
            if is_cut {
                self.fill(&self.project(&[a, b, c].map(|corner| corner.to_array())), |_| flat, plane);
            } else if let Some(normals) = normals.get(triangle) {
                let shades = normals.map(|own| {
                    let seen = x * own.x + y * own.y + z * own.z;
                    let seen = seen * seen.dot(normal).signum();
                    self.shade(seen.dot(sun), seen.dot(a).min(0.0), a)
                });
                self.fill(&[first, second, third], blend([first, second, third], shades), plane);
            } else {
                self.fill(&[first, second, third], |_| flat, plane);
            }
        }
    }

    /// Whether a ball lies wholly behind the lens or beyond one edge of the picture.
    fn is_out_of_view(&self, center: Vector, radius: f32) -> bool {
        let [across, down, ahead] = self.axes.map(|axis| axis.dot(center - self.eye));
        let is_beyond = |offset: f32, pixels: usize| {
            let slope = pixels as f32 / 2.0 / self.focal;
            offset.abs() - slope * ahead > radius * (1.0 + slope)
        };
        ahead + radius < 0.0 || is_beyond(across, self.width) || is_beyond(down, self.height)
    }

    fn face(&mut self, pose: &Pose, corners: [Vector; 4], normal: Vector) {
        let normal = pose.rotation * normal;
        let to_face = *pose * corners[0] - self.eye;
        let distance = normal.dot(to_face);
        if distance >= -1e-6 {
            return;
        }
        let flat = self.shade(normal.dot(self.sun), distance, to_face);
        let seen = |corner: Vector| self.axes.map(|axis| axis.dot(*pose * corner - self.eye));
        let outline = self.project(&corners.map(seen));
        self.fill(&outline, |_| flat, self.axes.map(|axis| axis.dot(normal) / distance));
    }

    fn pixel(&self, [x, y, z]: [f32; 3]) -> [f32; 2] {
        [self.width as f32 / 2.0 + self.focal * x / z, self.height as f32 / 2.0 + self.focal * y / z]
    }

    /// Cuts off what lies behind the lens, and gives the rest in pixels.
    fn project(&self, corners: &[[f32; 3]]) -> Vec<[f32; 2]> {
        let mut outline = Vec::with_capacity(corners.len() + 1);
        for (from, to) in corners.iter().zip(corners.iter().cycle().skip(1)) {
            if from[2] >= NEAR_M {
                outline.push(self.pixel(*from));
            }
            if (from[2] >= NEAR_M) != (to[2] >= NEAR_M) {
                let share = (NEAR_M - from[2]) / (to[2] - from[2]);
                outline.push(
                    self.pixel(std::array::from_fn(|axis| from[axis] + (to[axis] - from[axis]) * share)),
                );
            }
        }
        outline
    }

    /// The dot product of the last argument with each point of the face is one.
    fn fill(&mut self, outline: &[[f32; 2]], shade: impl Fn(Vec2) -> Vec2, [across, down, ahead]: [f32; 3]) {
        let slope = [across / self.focal, down / self.focal];
        let at_origin =
            ahead - slope[0] * (self.width as f32 - 1.0) / 2.0 - slope[1] * (self.height as f32 - 1.0) / 2.0;
        let solid = self.colors.len() as u32 - 1;
        let (top, bottom) = outline
            .iter()
            .fold((f32::MAX, f32::MIN), |(top, bottom), point| (top.min(point[1]), bottom.max(point[1])));
        for row in covered(top, bottom, self.height) {
            let y = row as f32 + 0.5;
            let edges = outline
                .iter()
                .zip(outline.iter().cycle().skip(1))
                .filter(|(from, to)| (from[1] <= y) != (to[1] <= y));
            let crossings =
                edges.map(|(from, to)| from[0] + (to[0] - from[0]) * (y - from[1]) / (to[1] - from[1]));
            let (left, right) =
                crossings.fold((f32::MAX, f32::MIN), |(left, right), x| (left.min(x), right.max(x)));
            let columns = covered(left, right, self.width);
            let Some(line) = self.fragments[row * self.width..].get_mut(columns.clone()) else { continue };
            let first = at_origin + slope[1] * row as f32;
            // As `i32`, which becomes a float in one instruction.
            for (fragment, column) in line.iter_mut().zip(columns.start as i32..) {
                let nearness = first + slope[0] * column as f32;
                if nearness > fragment.nearness {
                    let Vec2 { x: light, y: sunward } = shade(Vec2::new(column as f32 + 0.5, y));
                    *fragment = Fragment { nearness, light, sunward, solid };
                }
            }
        }
    }
}

/// Gouraud shading: the value at a pixel of a triangle, between those at its corners.
fn blend(corners: [[f32; 2]; 3], [first, second, third]: [Vec2; 3]) -> impl Fn(Vec2) -> Vec2 {
    let [a, b, c] = corners.map(Vec2::from);
    let to_shares = Mat2::from_cols(b - a, c - a).inverse_or_zero();
    let slope = Mat2::from_cols(second - first, third - first) * to_shares;
    move |pixel| first + slope * (pixel - a)
}

/// The rows or columns whose middles lie between two places.
fn covered(low: f32, high: f32, count: usize) -> std::ops::Range<usize> {
    (low - 0.5).ceil().max(0.0) as usize..((high - 0.5).ceil().max(0.0) as usize).min(count)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use phy_workspaces::spatial::Geom;

    use super::*;
    use crate::part::Part;

    #[test]
    fn a_sphere_and_either_side_of_a_mesh_are_drawn_where_they_are() {
        // A triangle 2 m ahead, in the upper left of the picture. One corner is behind the lens.
        let corners = vec![[2.0, 0.1, 0.1], [2.0, 3.0, 0.1], [2.0, 0.1, 3.0], [-1.0, 9.0, 0.1]];
        for triangles in [vec![[0, 1, 2], [1, 3, 2]], vec![[2, 1, 0], [2, 3, 1]]] {
            let mut canvas = Canvas::through(41, 41, Pose::IDENTITY, std::f64::consts::FRAC_PI_2);
            let mesh = Geom::mesh(Arc::new(Mesh::new(corners.clone(), triangles)), [200; 3]);
            [mesh, Geom::sphere(0.5, [3.0, 0.0, 0.0], [200; 3])]
                .into_iter()
                .for_each(|geom| canvas.draw(&Part::from(geom).solid()));
            let at = |column: usize, row: usize| canvas.depths()[41 * row + column];
            assert!(
                (at(20, 20) - 2.5).abs() < 0.03 && (at(10, 10) - 2.0).abs() < 1e-4,
                "{} {}",
                at(20, 20),
                at(10, 10)
            );
            assert_eq!([at(30, 10), at(10, 30)], [0.0; 2]);
        }
    }
}
