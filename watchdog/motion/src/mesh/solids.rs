//! Meshes as solids: their mass, and convex pieces that follow their hollows.

use std::f64::consts::{PI, TAU};

use phy_model::mesh::Mesh;
use phy_model::robot::Inertial;
use phy_model::spatial::{Geom, Mat3, Shape, Vec3, outer};

use super::{hull, hull_of};

/// A cut is made if it leaves less than this share of the hull's volume.
const WORTH_A_CUT: f64 = 0.88;
const CUTS_TRIED: u32 = 7;
const MAX_HALVINGS: u32 = 3;
const SLAB_POINTS: usize = 32;

/// Spread evenly over a ball of radius one, as a Fibonacci lattice.
pub fn ball_points(count: u32) -> impl Iterator<Item = Vec3> {
    (0..count).map(move |index| {
        let z = 1.0 - (2.0 * f64::from(index) + 1.0) / f64::from(count);
        let (sin, cos) = (f64::from(index) * PI * (3.0 - 5.0_f64.sqrt())).sin_cos();
        (Vec3::new(cos, sin, 0.0) * (1.0 - z * z).sqrt()).with_z(z)
    })
}

/// In the frame that the geom is in.
pub(crate) fn surface_of(geom: &Geom) -> Mesh {
    let sign = |index: u32, bit: u32| if index & bit == 0 { 1.0 } else { -1.0 };
    let points: Vec<Vec3> = match geom.shape {
        Shape::Mesh(ref mesh) => return mesh.mapped(|point| geom.pose * point),
        Shape::Cuboid { half } => {
            (0..8).map(|at| half * Vec3::new(sign(at, 1), sign(at, 2), sign(at, 4))).collect()
        }
        Shape::Sphere { radius } => ball_points(64).map(|way| way * radius).collect(),
        Shape::Cylinder { radius, half_height } => {
            let rim = |at: u32| {
                let (sin, cos) = (f64::from(at / 2) * TAU / 24.0).sin_cos();
                Vec3::new(radius * cos, radius * sin, half_height * sign(at, 1))
            };
            (0..48).map(rim).collect()
        }
    };
    hull_of(points.into_iter().map(|point| geom.pose * point).collect(), 64)
}

/// What a closed mesh holds at a density of one, or `None` if it holds nothing.
pub(crate) fn filled(mesh: &Mesh) -> Option<Inertial> {
    let (mut volume, mut moment, mut spread) = (0.0, Vec3::ZERO, Mat3::ZERO);
    for [a, b, c] in mesh.faces() {
        // The tetrahedron between the face and the origin.
        let (share, sum) = (a.dot(b.cross(c)) / 6.0, a + b + c);
        volume += share;
        moment += sum * share / 4.0;
        spread += (outer(a) + outer(b) + outer(c) + outer(sum)) * (share / 20.0);
    }
    let center = moment / volume;
    let spread = (spread - outer(center) * volume) * volume.signum();
    let trace = spread.x_axis.x + spread.y_axis.y + spread.z_axis.z;
    (volume.abs() > 1e-15).then(|| Inertial {
        kg: volume.abs(),
        center,
        tensor: Mat3::IDENTITY * trace - spread,
    })
}

/// Up to eight hulls, each of a slab across `axis`. One hull of a finger and its root would fill the jaws.
pub(crate) fn slabs(mesh: &Mesh, axis: Vec3) -> Vec<Mesh> {
    let along = mesh.points().map(|point| point.dot(axis));
    let span = [along.clone().fold(f64::MAX, f64::min), along.fold(f64::MIN, f64::max)];
    let mut pieces = Vec::new();
    cut(mesh, axis, (span, hull(mesh, SLAB_POINTS)), MAX_HALVINGS, &mut pieces);
    pieces
}

type Slab = ([f64; 2], Mesh);

fn cut(mesh: &Mesh, axis: Vec3, whole: Slab, halvings: u32, pieces: &mut Vec<Mesh>) {
    let ([from, to], volume) = (whole.0, |slab: &Slab| filled(&slab.1).map_or(0.0, |solid| solid.kg));
    let halves = (1..=CUTS_TRIED).filter(|_| halvings > 0).filter_map(|step| {
        let at = from + (to - from) * f64::from(step) / f64::from(CUTS_TRIED + 1);
        let halves = [slab(mesh, axis, [from, at])?, slab(mesh, axis, [at, to])?];
        Some((volume(&halves[0]) + volume(&halves[1]), halves))
    });
    match halves.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|(least, _)| *least < WORTH_A_CUT * volume(&whole))
    {
        Some((_, halves)) => halves.into_iter().for_each(|half| cut(mesh, axis, half, halvings - 1, pieces)),
        None => pieces.push(whole.1),
    }
}

fn slab(mesh: &Mesh, axis: Vec3, [from, to]: [f64; 2]) -> Option<Slab> {
    let mut points: Vec<Vec3> =
        mesh.points().filter(|point| (from..=to).contains(&point.dot(axis))).collect();
    for [start, end] in mesh.faces().flat_map(|[a, b, c]| [[a, b], [b, c], [c, a]]) {
        let shares = [from, to].map(|plane| (plane - start.dot(axis)) / (end - start).dot(axis));
        points.extend(
            shares.iter().filter(|share| (0.0..=1.0).contains(*share)).map(|share| start.lerp(end, *share)),
        );
    }
    (points.len() >= 4).then(|| ([from, to], hull_of(points, SLAB_POINTS)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_box_weighs_what_the_textbook_says() {
        let solid = filled(&surface_of(&Geom::cuboid([1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [0; 3]))).unwrap();
        assert!((solid.kg - 6.0).abs() < 1e-5 && solid.center.abs_diff_eq(Vec3::new(4.0, 5.0, 6.0), 1e-5));
        assert!(solid.tensor.abs_diff_eq(Mat3::from_diagonal(Vec3::new(6.5, 5.0, 2.5)), 1e-4), "{solid:?}");
    }

    #[test]
    fn slabs_leave_the_corner_of_an_angle_free_and_a_convex_mesh_whole() {
        let [foot, leg] = [([1.0, 6.0, 1.0], [0.5, 3.0, 0.0]), ([8.0, 1.0, 1.0], [4.0, 0.5, 0.0])]
            .map(|(size, center)| surface_of(&Geom::cuboid(size, center, [0; 3])));
        let pieces = slabs(&Mesh::merged([&foot, &leg]), Vec3::X);
        let volume: f64 = pieces.iter().map(|piece| filled(piece).unwrap().kg).sum();
        assert!((12.9..16.5).contains(&volume), "{volume}, where one hull has 30.5");
        assert_eq!(slabs(&leg, Vec3::X).len(), 1);
    }
}
