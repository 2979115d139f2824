//! Convex hulls by Quickhull. The farthest point comes first, so that a hull that is cut short is still a close one.

use phy_model::mesh::Mesh;
use phy_model::spatial::{Vec3, bounds_of};

/// As shares of the diagonal: what counts as lying on a face, and the least thickness of a hull.
const ON_FACE: f64 = 2e-4;
const THINNEST: f64 = 2e-3;

struct Face {
    corners: [usize; 3],
    normal: Vec3,
    /// The points that lie outside it, and the farthest of them with its distance.
    outside: Vec<usize>,
    farthest: (usize, f64),
}

/// With 4 to `max_points` of the mesh's vertices, and its triangles anticlockwise from outside.
pub fn hull(mesh: &Mesh, max_points: usize) -> Mesh {
    hull_of(mesh.points().collect(), max_points)
}

/// Points that span no volume are given a little.
pub fn hull_of(mut points: Vec<Vec3>, max_points: usize) -> Mesh {
    points.retain(|point| point.is_finite());
    points.extend(points.is_empty().then_some(Vec3::ZERO));
    let [least, most] = bounds_of(points.iter().copied());
    let size = least.distance(most).max(1e-3 * most.abs().max_element()).max(1e-3);
    let mut corners = simplex(&points, THINNEST * size / 2.0);
    if corners.is_none() {
        let offsets = Vec3::AXES.map(|axis| [axis, -axis].map(|way| way * THINNEST * size / 2.0));
        points = points
            .iter()
            .flat_map(|point| offsets.as_flattened().iter().map(move |way| point + way))
            .collect();
        corners = simplex(&points, 0.0);
    }
    let [a, b, c, d] = corners.unwrap_or_default();
    let mut faces = Vec::new();
    let all = (0..points.len()).collect();
    add_faces(&mut faces, &[[a, c, b], [a, b, d], [b, c, d], [c, a, d]], &points, all, ON_FACE * size);
    for _ in 4..max_points {
        let farthest = faces.iter().map(|face| face.farthest).max_by(|a, b| a.1.total_cmp(&b.1));
        let Some((apex, _)) = farthest.filter(|(_, distance)| *distance > 0.0) else { break };
        let sees = |face: &mut Face| face.height(&points, apex) > 1e-9 * size;
        let seen: Vec<Face> = faces.extract_if(.., sees).collect();
        let edges = seen.iter().flat_map(|&Face { corners: [a, b, c], .. }| [[a, b], [b, c], [c, a]]);
        let edges: Vec<[usize; 2]> = edges.collect();
        let horizon = edges.iter().filter(|&&[from, to]| !edges.contains(&[to, from]));
        let cone: Vec<[usize; 3]> = horizon.map(|&[from, to]| [from, to, apex]).collect();
        let orphans = seen.into_iter().flat_map(|face| face.outside).collect();
        add_faces(&mut faces, &cone, &points, orphans, ON_FACE * size);
    }
    let vertices = points.iter().map(|point| point.as_vec3().to_array()).collect();
    let triangles = faces.iter().map(|face| face.corners.map(|corner| corner as u32)).collect();
    super::welded(&Mesh::new(vertices, triangles))
}

impl Face {
    fn height(&self, points: &[Vec3], point: usize) -> f64 {
        self.normal.dot(points[point] - points[self.corners[0]])
    }
}

fn add_faces(
    faces: &mut Vec<Face>,
    new: &[[usize; 3]],
    points: &[Vec3],
    orphans: Vec<usize>,
    tolerance: f64,
) {
    let first = faces.len();
    faces.extend(new.iter().map(|&corners| {
        let [a, b, c] = corners.map(|corner| points[corner]);
        Face {
            corners,
            normal: (b - a).cross(c - a).normalize_or_zero(),
            outside: Vec::new(),
            farthest: (0, 0.0),
        }
    }));
    for point in orphans {
        let heights = faces[first..].iter_mut().map(|face| (face.height(points, point), face));
        let highest = heights.max_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((height, face)) = highest.filter(|(height, _)| *height > tolerance) {
            face.outside.push(point);
            if height > face.farthest.1 {
                face.farthest = (point, height);
            }
        }
    }
}

/// Four points far apart, the last on the side from which the others run anticlockwise.
fn simplex(points: &[Vec3], least_height: f64) -> Option<[usize; 4]> {
    let farthest = |measure: &dyn Fn(Vec3) -> f64| {
        (0..points.len()).max_by(|a, b| measure(points[*a]).total_cmp(&measure(points[*b])))
    };
    let a = farthest(&|point| point.distance(points[0]))?;
    let b = farthest(&|point| point.distance(points[a]))?;
    let line = points[b] - points[a];
    let c = farthest(&|point| line.cross(point - points[a]).length())?;
    let normal = line.cross(points[c] - points[a]).try_normalize()?;
    let d = farthest(&|point| normal.dot(point - points[a]).abs())?;
    let height = normal.dot(points[d] - points[a]);
    (height.abs() > least_height).then_some(if height > 0.0 { [a, b, c, d] } else { [b, a, c, d] })
}
