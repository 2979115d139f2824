//! A link's shapes as geoms, and its mass.

use std::sync::Arc;

use phy_model::Problem;
use phy_model::chemistry::Rgb;
use phy_model::mesh::Mesh;
use phy_model::robot::Inertial;
use phy_model::spatial::{Geom, Pose3, Vec3, bounds_of};
use phy_model::text::excerpt;

use super::{Description, Filling, Geometry, Link, MeshFile, Shape};
use crate::mesh::{self, ball_points, filled, hull_of, surface_of};

const GREY: Rgb = [190, 194, 200];
/// What is thinner is only a marker, and would make a degenerate collider.
const THINNEST_M: f64 = 1e-4;
const LARGEST_M: f64 = 10.0;
const ROUND_POINTS: u32 = 48;

impl Geometry {
    /// Along Z. `length` is that of the straight part.
    pub(super) fn capsule(radius: f64, length: f64) -> Self {
        let points =
            ball_points(ROUND_POINTS).map(|way| way * radius + Vec3::Z * (length / 2.0).copysign(way.z));
        Self::Hull(points.collect())
    }

    pub(super) fn ellipsoid(radii: Vec3) -> Self {
        Self::Hull(ball_points(ROUND_POINTS).map(|way| way * radii).collect())
    }
}

impl Shape {
    pub(super) fn file(&self) -> Option<&MeshFile> {
        if let Geometry::Mesh(file) = &self.geometry { Some(file) } else { None }
    }
}

impl MeshFile {
    fn point(&self, in_file: Vec3) -> Vec3 {
        self.transform.transform_point3(in_file)
    }
}

impl Description {
    pub(crate) fn has_meshes(&self) -> bool {
        !self.meshes.is_empty()
    }

    pub(crate) fn collider_count(&self, link: usize) -> usize {
        self.either(&self.links[link].collisions, &self.links[link].visuals).len()
    }

    pub(crate) fn has_shapes(&self, link: usize) -> bool {
        !self.links[link].collisions.is_empty() || !self.links[link].visuals.is_empty()
    }

    /// Whether both its collision shapes and its visual ones are short of a mesh.
    pub(crate) fn lacks_meshes(&self, link: usize) -> bool {
        let Link { collisions, visuals, .. } = &self.links[link];
        self.has_shapes(link) && !self.is_whole(collisions) && !self.is_whole(visuals)
    }

    pub(crate) fn color(&self, link: usize) -> Rgb {
        self.links[link].visuals.iter().find_map(|shape| shape.color).unwrap_or(GREY)
    }

    /// In its own frame. Its meshes are still as concave as their files.
    pub(crate) fn colliders(&self, link: usize) -> Vec<Geom> {
        let Link { collisions, visuals, .. } = &self.links[link];
        let geom = |shape: &Shape| match shape.file() {
            Some(file) => {
                let mesh = mesh::whole(self.meshes.get(&file.name)?).mapped(|point| file.point(point));
                Some(Geom::mesh(Arc::new(mesh), self.color(link)).placed(&shape.pose))
            }
            None => primitive(shape, self.color(link)),
        };
        self.either(collisions, visuals).iter().filter_map(geom).collect()
    }

    /// In its own frame.
    pub(crate) fn visuals(&self, link: usize) -> Vec<Geom> {
        let Link { collisions, visuals, .. } = &self.links[link];
        let mut geoms = Vec::new();
        for shape in self.either(visuals, collisions) {
            let color = shape.color.unwrap_or(self.color(link));
            let pieces = shape.file().and_then(|file| Some((file, self.meshes.get(&file.name)?)));
            geoms.extend(primitive(shape, color));
            geoms.extend(pieces.into_iter().flat_map(|(file, pieces)| {
                // A mesh of one colour mostly has its exporter's grey.
                let keeps_colors = file.keeps_colors && (pieces.len() > 1 || shape.color.is_none());
                pieces.iter().map(move |piece| {
                    let mesh = Arc::new(piece.mesh.mapped(|point| file.point(point)));
                    Geom::mesh(mesh, piece.color.filter(|_| keeps_colors).unwrap_or(color))
                        .placed(&shape.pose)
                })
            }));
        }
        geoms
    }

    /// In its own frame.
    pub(crate) fn masses(&self, link: usize) -> Vec<Inertial> {
        let mass = |(shape, filling): &(Shape, Filling)| {
            let surface = match shape.file() {
                Some(file) => mesh::whole(self.meshes.get(&file.name)?).mapped(|point| file.point(point)),
                None => surface_of(&primitive(&Shape { pose: Pose3::IDENTITY, ..shape.clone() }, GREY)?),
            };
            let unit = solid(&surface)?;
            let density = match *filling {
                Filling::Kg(kg) => kg / unit.kg,
                Filling::KgM3(density) => density,
            };
            Some(
                Inertial { kg: unit.kg * density, tensor: unit.tensor * density, ..unit }.placed(&shape.pose),
            )
        };
        self.links[link].fillings.iter().filter_map(mass).chain(self.links[link].inertial).collect()
    }

    pub(super) fn require_likely_sizes(&self) -> Result<(), Problem> {
        let shapes = self.links.iter().flat_map(|link| link.visuals.iter().chain(&link.collisions));
        for file in shapes.filter_map(Shape::file) {
            let pieces = self.meshes.get(&file.name).into_iter().flatten();
            let ends = pieces.flat_map(|piece| piece.mesh.bounds()).map(|point| file.point(point).abs());
            let farthest = bounds_of(ends)[1].max_element();
            if farthest > LARGEST_M {
                let cause =
                    format!("the mesh `{}` reaches {farthest:.0} m from its origin", excerpt(&file.name));
                let remedy = "if it is in millimetres, write scale=\"0.001 0.001 0.001\"";
                return Err(file.place.problem(cause).remedy(remedy));
            }
        }
        Ok(())
    }

    fn is_whole(&self, shapes: &[Shape]) -> bool {
        !shapes.is_empty()
            && shapes.iter().filter_map(Shape::file).all(|file| self.meshes.contains_key(&file.name))
    }

    fn either<'a>(&self, first: &'a [Shape], second: &'a [Shape]) -> &'a [Shape] {
        if first.is_empty() || !self.is_whole(first) && self.is_whole(second) { second } else { first }
    }
}

/// At a density of one. A mesh that is not closed counts as its hull.
fn solid(surface: &Mesh) -> Option<Inertial> {
    let hull = filled(&mesh::hull(surface, 64))?;
    Some(filled(surface).filter(|own| (0.02..1.2).contains(&(own.kg / hull.kg))).unwrap_or(hull))
}

fn primitive(shape: &Shape, color: Rgb) -> Option<Geom> {
    let (thinnest_m, geom) = match shape.geometry {
        Geometry::Box(size) => (Vec3::from(size).min_element(), Geom::cuboid(size, [0.0; 3], color)),
        Geometry::Cylinder { radius, length } => {
            (radius.min(length), Geom::cylinder(radius, length, [0.0; 3], color))
        }
        Geometry::Sphere { radius } => (radius, Geom::sphere(radius, [0.0; 3], color)),
        Geometry::Hull(ref points) => {
            let [least, most] = bounds_of(points.iter().copied());
            ((most - least).min_element(), Geom::mesh(Arc::new(hull_of(points.clone(), 64)), color))
        }
        Geometry::Mesh(_) => return None,
    };
    (thinnest_m >= THINNEST_M).then(|| geom.placed(&shape.pose))
}
