//! Fewer triangles of nearly the same shape, by edge collapses in the order of Garland and Heckbert's quadric error.

use std::collections::HashMap;

use phy_model::mesh::Mesh;
use phy_model::spatial::Vec3;

/// A pass tries only this share of the edges, the cheapest, since costs change as it goes.
const CHEAP_SHARE: usize = 3;
/// How much more it costs to move an open border than a face.
const BORDER_WEIGHT: f64 = 4.0;
/// The cosine of the most that a collapse may turn a face.
const LEAST_COSINE: f64 = 0.25;

/// The sum of weighted squared distances to some planes: the upper triangle of a 4 by 4 matrix.
#[derive(Clone, Copy, Default)]
struct Quadric([f64; 10]);

impl Quadric {
    fn of_plane(normal: Vec3, point: Vec3, weight: f64) -> Self {
        let (Vec3 { x, y, z }, w) = (normal, -normal.dot(point));
        Self([x * x, x * y, x * z, x * w, y * y, y * z, y * w, z * z, z * w, w * w].map(|term| term * weight))
    }

    fn add(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own += other);
    }

    fn at(&self, Vec3 { x, y, z }: Vec3) -> f64 {
        let [xx, xy, xz, xw, yy, yz, yw, zz, zw, ww] = self.0;
        x * (xx * x + 2.0 * (xy * y + xz * z + xw))
            + y * (yy * y + 2.0 * (yz * z + yw))
            + z * (zz * z + 2.0 * zw)
            + ww
    }
}

/// With equal vertices made one, and without unused vertices and triangles that have no three corners.
pub(super) fn welded(mesh: &Mesh) -> Mesh {
    let (mut indices, mut vertices) = (HashMap::new(), Vec::new());
    // Adding zero makes -0 into 0.
    let bits = |corner: u32| mesh.vertices[corner as usize].map(|coordinate| (coordinate + 0.0).to_bits());
    let mut index_of = |bits: [u32; 3]| {
        *indices.entry(bits).or_insert_with(|| {
            vertices.push(bits.map(f32::from_bits));
            vertices.len() as u32 - 1
        })
    };
    let whole = mesh.triangles.iter().map(|corners| corners.map(bits)).filter(is_whole);
    let triangles = whole.map(|corners| corners.map(&mut index_of)).collect();
    Mesh::new(vertices, triangles)
}

fn is_whole<T: PartialEq>([a, b, c]: &[T; 3]) -> bool {
    a != b && b != c && c != a
}

/// Its vertices are some of the original's, so it never grows past the original's hull.
pub fn decimated(mesh: &Mesh, max_triangles: usize) -> Mesh {
    let mesh = welded(mesh);
    if mesh.triangles.len() <= max_triangles {
        return mesh;
    }
    let mut surface = Surface::of(&mesh);
    let mut is_stuck = false;
    while surface.triangles.len() > max_triangles {
        let before = surface.triangles.len();
        surface.collapse(before - max_triangles, is_stuck);
        is_stuck = before - surface.triangles.len() <= before / 200;
    }
    welded(&Mesh::new(mesh.vertices, surface.triangles))
}

struct Surface {
    points: Vec<Vec3>,
    quadrics: Vec<Quadric>,
    triangles: Vec<[u32; 3]>,
}

impl Surface {
    fn of(mesh: &Mesh) -> Self {
        let [least, most] = mesh.bounds();
        let points: Vec<Vec3> = mesh.points().map(|point| point - (least + most) / 2.0).collect();
        let mut quadrics = vec![Quadric::default(); points.len()];
        let mut surface = Self { points, quadrics: Vec::new(), triangles: mesh.triangles.clone() };
        let edges = surface.edges();
        for corners in &surface.triangles {
            let (normal, first) = (surface.normal(*corners), surface.points[corners[0] as usize]);
            let face = Quadric::of_plane(normal.normalize_or_zero(), first, normal.length());
            corners.iter().for_each(|corner| quadrics[*corner as usize].add(face));
        }
        for alone in edges.chunk_by(|a, b| a.0 == b.0).filter(|sharing| sharing.len() == 1) {
            let (ends, triangle) = alone[0];
            let [from, to] = ends.map(|end| surface.points[end as usize]);
            let across = surface.normal(surface.triangles[triangle]).cross(to - from).normalize_or_zero();
            let border = Quadric::of_plane(across, from, BORDER_WEIGHT * from.distance_squared(to));
            ends.iter().for_each(|end| quadrics[*end as usize].add(border));
        }
        surface.quadrics = quadrics;
        surface
    }

    /// As long as twice the area.
    fn normal(&self, corners: [u32; 3]) -> Vec3 {
        let [a, b, c] = corners.map(|corner| self.points[corner as usize]);
        (b - a).cross(c - a)
    }

    /// Each with a triangle that it bounds, in order.
    fn edges(&self) -> Vec<([u32; 2], usize)> {
        let sides = self.triangles.iter().enumerate().flat_map(|(triangle, &[a, b, c])| {
            [[a, b], [b, c], [c, a]].map(|[from, to]| ([from.min(to), from.max(to)], triangle))
        });
        let mut edges: Vec<_> = sides.collect();
        edges.sort_unstable_by_key(|([low, high], _)| u64::from(*low) << 32 | u64::from(*high));
        edges
    }

    /// One pass, in which no vertex takes part twice. One that `is_forced` may fold faces over.
    fn collapse(&mut self, mut excess: usize, is_forced: bool) {
        let cost = |from: u32, to: u32| {
            let point = self.points[to as usize];
            (self.quadrics[from as usize].at(point) + self.quadrics[to as usize].at(point), from, to)
        };
        let edges = self.edges();
        let mut moves: Vec<(f64, u32, u32)> = (edges.chunk_by(|a, b| a.0 == b.0).map(|sharing| sharing[0].0))
            .map(|[a, b]| std::cmp::min_by(cost(a, b), cost(b, a), |a, b| a.0.total_cmp(&b.0)))
            .collect();
        moves.sort_by(|a, b| a.0.total_cmp(&b.0));
        moves.truncate(moves.len().div_ceil(CHEAP_SHARE).min(2 * excess + 16));
        let mut around = vec![Vec::new(); self.points.len()];
        moves.iter().for_each(|(_, from, _)| around[*from as usize].reserve(6));
        for (triangle, corners) in self.triangles.iter().enumerate() {
            for corner in corners.iter().map(|corner| *corner as usize) {
                if around[corner].capacity() > 0 {
                    around[corner].push(triangle);
                }
            }
        }
        let mut is_used = vec![false; self.points.len()];
        for (_, from, to) in moves {
            let moved = |corners: [u32; 3]| corners.map(|corner| if corner == from { to } else { corner });
            let folds = |triangle: &usize| {
                let corners = self.triangles[*triangle];
                let (old, new) = (self.normal(corners), self.normal(moved(corners)));
                !corners.contains(&to) && old.dot(new) < LEAST_COSINE * old.length() * new.length()
            };
            let own = &around[from as usize];
            if excess == 0
                || is_used[from as usize]
                || is_used[to as usize]
                || !is_forced && own.iter().any(folds)
            {
                continue;
            }
            for &triangle in own {
                let corners = &mut self.triangles[triangle];
                excess = excess.saturating_sub(usize::from(is_whole(corners) && corners.contains(&to)));
                *corners = moved(*corners);
            }
            let quadric = self.quadrics[from as usize];
            self.quadrics[to as usize].add(quadric);
            (is_used[from as usize], is_used[to as usize]) = (true, true);
        }
        self.triangles.retain(is_whole);
    }
}
