//! A depth-buffered rasteriser for flat-shaded convex faces.

use std::f32::consts::TAU;
use std::sync::LazyLock;

use phy_motion::mesh::{ball_points, hull_of};
use phy_workspaces::chemistry::Rgb;
use phy_workspaces::figure::{Form, Solid, View};
use phy_workspaces::mesh::Mesh;
use rapier3d::prelude::{Pose, Rotation, Vector};

use crate::part::vector;

const BACKGROUND: Rgb = [34, 38, 46];
const NEAR_M: f32 = 0.05;
const CYLINDER_SIDES: usize = 12;
const SUN: Vector = Vector::new(0.35, 0.25, 0.9);

static BALL: LazyLock<Mesh> = LazyLock::new(|| hull_of(ball_points(120).collect(), 120));

pub(crate) struct Canvas {
    width: usize,
    height: usize,
    pixels: Vec<Rgb>,
    /// The inverse of each pixel's depth, which is linear across a face.
    nearness: Vec<f32>,
    eye: Vector,
    /// Right, down and ahead.
    axes: [Vector; 3],
    focal: f32,
}

impl Canvas {
    pub fn new(width: usize, height: usize, view: View) -> Self {
        let spread = (view.width_m / 2.0 / view.eye.distance(view.target).max(0.1)).min(1.2) as f32;
        let ahead = (vector(view.target) - vector(view.eye)).normalize_or(Vector::X);
        let right = ahead.cross(Vector::Z).normalize_or(Vector::NEG_Y);
        Self::looking(width, height, vector(view.eye), [right, ahead], spread)
    }

    /// Of a camera that looks along the X of `pose`, with its Z up, and sees `field_rad` across.
    pub fn through(width: usize, height: usize, pose: Pose, field_rad: f64) -> Self {
        let axes = [Vector::NEG_Y, Vector::X].map(|axis| pose.rotation * axis);
        Self::looking(width, height, pose.translation, axes, (field_rad / 2.0).tan() as f32)
    }

    fn looking(width: usize, height: usize, eye: Vector, [right, ahead]: [Vector; 2], spread: f32) -> Self {
        Self {
            width,
            height,
            pixels: vec![BACKGROUND; width * height],
            nearness: vec![0.0; width * height],
            eye,
            axes: [right, ahead.cross(right), ahead],
            focal: width as f32 / 2.0 / spread,
        }
    }

    pub fn into_pixels(self) -> Vec<Rgb> {
        self.pixels
    }

    /// Along the line of sight, in metres; 0 where nothing was drawn.
    pub fn depths(&self) -> Vec<f32> {
        self.nearness.iter().map(|nearness| if *nearness > 0.0 { nearness.recip() } else { 0.0 }).collect()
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
        let half = Vector::from(solid.half);
        if self.is_out_of_view(solid.center.into(), half.length()) {
            return;
        }
        let part =
            &(Pose::from_parts(solid.center.into(), Rotation::from_array(solid.rotation)), solid.color);
        match solid.form {
            Form::Cuboid => {
                for (axis, sign) in (0..3).flat_map(|axis| [(axis, 1.0), (axis, -1.0)]) {
                    let [normal, u, v] = [0, 1, 2].map(|turn| Vector::AXES[(axis + turn) % 3]);
                    let corners = [u + v, v - u, -u - v, u - v].map(|corner| (normal * sign + corner) * half);
                    self.face(part, &corners, normal * sign);
                }
            }
            Form::Cylinder => {
                let outward = |side: f32| {
                    let (sin, cos) = (side * TAU / CYLINDER_SIDES as f32).sin_cos();
                    Vector::new(cos, sin, 0.0)
                };
                let rim: [Vector; CYLINDER_SIDES] = std::array::from_fn(|side| outward(side as f32) * half.x);
                let up = Vector::Z * half.z;
                for (side, &from) in rim.iter().enumerate() {
                    let to = rim[(side + 1) % CYLINDER_SIDES];
                    self.face(
                        part,
                        &[from - up, to - up, to + up, from + up],
                        (from + to).normalize_or_zero(),
                    );
                }
                self.face(part, &rim.map(|point| point + up), Vector::Z);
                self.face(part, &rim.map(|point| point - up), Vector::NEG_Z);
            }
            Form::Sphere => self.triangles(part, &BALL, half.x),
            Form::Mesh(_) => solid.mesh.iter().for_each(|mesh| self.triangles(part, mesh, 1.0)),
        }
    }

    /// From both sides, since files wind their triangles either way.
    fn triangles(&mut self, (pose, color): &(Pose, Rgb), mesh: &Mesh, scale: f32) {
        let in_view = |way: Vector| Vector::from(self.axes.map(|axis| axis.dot(way)));
        let [x, y, z] = Vector::AXES.map(|axis| in_view(pose.rotation * axis) * scale);
        let (origin, sun) = (in_view(pose.translation - self.eye), in_view(SUN));
        let seen = mesh.vertices.iter().map(|at| origin + x * at[0] + y * at[1] + z * at[2]);
        let seen: Vec<(Vector, [f32; 2])> = seen.map(|point| (point, self.pixel(point.to_array()))).collect();
        for &[a, b, c] in &mesh.triangles {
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
            let (color, plane) = (lit(*color, normal.dot(sun), distance, a), (normal / distance).to_array());
            if is_cut {
                self.fill(&self.project(&[a, b, c].map(|corner| corner.to_array())), color, plane);
            } else {
                self.fill(&[first, second, third], color, plane);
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

    fn face(&mut self, (pose, color): &(Pose, Rgb), corners: &[Vector], normal: Vector) {
        let normal = pose.rotation * normal;
        let to_face = *pose * corners[0] - self.eye;
        let distance = normal.dot(to_face);
        if distance >= -1e-6 {
            return;
        }
        let color = lit(*color, normal.dot(SUN), distance, to_face);
        let seen = |corner: &Vector| self.axes.map(|axis| axis.dot(*pose * *corner - self.eye));
        let outline = self.project(&corners.iter().map(seen).collect::<Vec<_>>());
        self.fill(&outline, color, self.axes.map(|axis| axis.dot(normal) / distance));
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
    fn fill(&mut self, outline: &[[f32; 2]], color: Rgb, [across, down, ahead]: [f32; 3]) {
        let slope = [across / self.focal, down / self.focal];
        let at_origin =
            ahead - slope[0] * (self.width as f32 - 1.0) / 2.0 - slope[1] * (self.height as f32 - 1.0) / 2.0;
        let covered = |low: f32, high: f32, count: usize| {
            (low - 0.5).ceil().max(0.0) as usize..((high - 0.5).ceil().max(0.0) as usize).min(count)
        };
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
            for column in covered(left, right, self.width) {
                let (nearness, place) =
                    (at_origin + slope[0] * column as f32 + slope[1] * row as f32, row * self.width + column);
                if nearness > self.nearness[place] {
                    (self.nearness[place], self.pixels[place]) = (nearness, color);
                }
            }
        }
    }
}

/// By the sun and by a lamp at the eye. `distance` is that of the face's plane, and negative.
fn lit(color: Rgb, sunward: f32, distance: f32, to_face: Vector) -> Rgb {
    let light = 0.55 + 0.3 * sunward - 0.2 * distance / to_face.length();
    color.map(|channel| (f32::from(channel) * light.min(1.0)) as u8)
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
            let mut canvas = Canvas::through(41, 41, Pose::IDENTITY, TAU as f64 / 4.0);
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
