//! A body's geoms: which collide, which are drawn, and which give it its mass.

use std::collections::HashMap;
use std::path::Path;

use phy_model::Problem;
use phy_model::spatial::{Mat4, Pose3, Vec3};
use phy_model::text::{excerpt, suggestion};

use super::defaults::MAIN;
use super::{Model, quaternion, z_toward};
use crate::description::xml::{ANY, Element, MASS, OFFSET_M, SIZE_M};
use crate::description::{Filling, Geometry, Link, MAX_SHAPES, MeshFile, Shape};
use crate::mesh::color_of;

const USUAL_RGBA: [f64; 4] = [0.5, 0.5, 0.5, 1.0];
const WATER_KG_M3: f64 = 1000.0;
/// MuJoCo's viewer hides the groups after this one.
const LAST_SHOWN_GROUP: f64 = 2.0;
const TYPES: [&str; 6] = ["sphere", "capsule", "ellipsoid", "cylinder", "box", "mesh"];

/// The meshes and materials, by their names.
pub(super) struct Assets<'a> {
    model: &'a Model<'a>,
    meshes: HashMap<&'a str, &'a Element>,
    materials: HashMap<&'a str, &'a Element>,
}

impl<'a> Assets<'a> {
    pub fn of(model: &'a Model<'a>) -> Self {
        let named = |tag: &str| {
            let stem = |asset: &'a Element| Path::new(asset.raw("file")?).file_stem()?.to_str();
            let assets = model.entries("asset").filter(|asset| asset.tag == tag);
            assets.filter_map(|asset| Some((asset.raw("name").or_else(|| stem(asset))?, asset))).collect()
        };
        Self { model, meshes: named("mesh"), materials: named("material") }
    }

    /// `geoms` have their defaults, and each its frame in the link's.
    pub fn dress(&self, link: &mut Link, geoms: &[(Element, Pose3)]) -> Result<(), Problem> {
        if let Some((excess, _)) = geoms.get(MAX_SHAPES) {
            return Err(excess.problem(format!("this body has more geoms than the limit of {MAX_SHAPES}")));
        }
        let groups =
            self.model.top.all("compiler").map(|compiler| compiler.numbers("inertiagrouprange", ANY));
        let [first, last] = groups.filter_map(Result::transpose).last().transpose()?.unwrap_or([0.0, 5.0]);
        link.inertial.take_if(|_| self.model.setting("inertiafromgeom") == Some("true") && !geoms.is_empty());
        let mut shown_colliders = Vec::new();
        for (geom, frame) in geoms {
            let rgba = self.rgba(geom)?;
            let Some((pose, geometry)) = self.geometry(geom)? else { continue };
            let shape =
                Shape { pose: *frame * pose, geometry, color: Some(color_of([rgba[0], rgba[1], rgba[2]])) };
            let group = geom.number("group", ANY)?.unwrap_or_default();
            if link.inertial.is_none() && (first..=last).contains(&group) {
                let density = Filling::KgM3(geom.number("density", 0.0..=1e6)?.unwrap_or(WATER_KG_M3));
                link.fillings.push((shape.clone(), geom.number("mass", MASS)?.map_or(density, Filling::Kg)));
            }
            let collides = ["contype", "conaffinity"].iter().any(|mask| geom.raw(mask) != Some("0"));
            if group <= LAST_SHOWN_GROUP && rgba[3] > 0.0 {
                if collides { &mut shown_colliders } else { &mut link.visuals }.push(shape.clone());
            }
            link.collisions.extend(collides.then_some(shape));
        }
        // Where a body has geoms that are only for show, its colliders would hide them.
        if link.visuals.is_empty() {
            link.visuals = shown_colliders;
        }
        Ok(())
    }

    fn rgba(&self, geom: &Element) -> Result<[f64; 4], Problem> {
        let material = geom.raw("material").and_then(|name| self.materials.get(name));
        let material = material.map(|material| self.model.defaults.applied(material, MAIN)).transpose()?;
        let worn = material.map(|material| material.rgba().unwrap_or([1.0; 4]));
        Ok(geom.rgba().filter(|rgba| *rgba != USUAL_RGBA).or(worn).unwrap_or(USUAL_RGBA))
    }

    /// `None` for what is no part of a robot, such as a plane.
    fn geometry(&self, geom: &Element) -> Result<Option<(Pose3, Geometry)>, Problem> {
        let kind = geom.raw("type").unwrap_or("sphere");
        if ["plane", "hfield"].contains(&kind) {
            return Ok(None);
        }
        let (mut pose, mut size) = (self.model.pose(geom)?, geom.list("size", SIZE_M)?);
        if kind == "mesh" || geom.raw("mesh").is_some() {
            return Ok(Some((pose, self.mesh(geom)?)));
        }
        if let Some(([a, b, c, d, e, f], &radius)) = geom.numbers("fromto", OFFSET_M)?.zip(size.first()) {
            let (from, to) = (Vec3::new(a, b, c), Vec3::new(d, e, f));
            pose = Pose3::from_parts((from + to) / 2.0, z_toward((to - from).normalize_or(Vec3::Z)));
            let is_round = ["capsule", "cylinder"].contains(&kind);
            size = [radius, radius, from.distance(to) / 2.0][usize::from(is_round)..].to_vec();
        }
        let geometry = match (kind, &size[..]) {
            ("sphere", &[radius, ..]) => Geometry::Sphere { radius },
            ("capsule", &[radius, half, ..]) => Geometry::capsule(radius, 2.0 * half),
            ("cylinder", &[radius, half, ..]) => Geometry::Cylinder { radius, length: 2.0 * half },
            ("ellipsoid", &[x, y, z, ..]) => Geometry::ellipsoid(Vec3::new(x, y, z)),
            ("box", &[x, y, z, ..]) => Geometry::Box([x, y, z].map(|half| 2.0 * half)),
            _ if TYPES.contains(&kind) => {
                return Err(geom.problem(format!("`size` has too few numbers for a {kind}")));
            }
            _ => {
                let problem = geom.problem(format!("unknown geom type `{}`", excerpt(kind)));
                return Err(problem.remedy(suggestion(kind, TYPES)));
            }
        };
        Ok(Some((pose, geometry)))
    }

    fn mesh(&self, geom: &Element) -> Result<Geometry, Problem> {
        let name = geom.word("mesh")?;
        let asset = self.meshes.get(name).ok_or_else(|| {
            geom.problem(format!("no <mesh> has the name `{}`", excerpt(name))).remedy("add it to <asset>")
        })?;
        let asset = self.model.defaults.applied(asset, MAIN)?;
        let transform = Mat4::from_scale(asset.numbers("scale", ANY)?.map_or(Vec3::ONE, Vec3::from))
            * Mat4::from_quat(quaternion(&asset, "refquat")?.conjugate())
            * Mat4::from_translation(-asset.numbers("refpos", ANY)?.map_or(Vec3::ZERO, Vec3::from));
        let Some(file) = asset.raw("file").map(Path::new) else {
            let numbers = asset.list("vertex", ANY)?;
            let points =
                numbers.as_chunks().0.iter().map(|point| transform.transform_point3((*point).into()));
            let points: Vec<Vec3> = points.collect();
            let is_sound = !points.is_empty() && points.iter().all(|point| SIZE_M.contains(&point.length()));
            return if is_sound { Ok(Geometry::Hull(points)) } else { Err(asset.lacks("file")) };
        };
        let bare = file.file_name().filter(|_| self.model.setting("strippath") == Some("true"));
        let folder = self.model.setting("meshdir").or(self.model.setting("assetdir")).unwrap_or_default();
        let name = Path::new(folder).join(bare.map_or(file, Path::new)).to_string_lossy().into_owned();
        Ok(Geometry::Mesh(MeshFile { name, place: asset.place, transform, keeps_colors: false }))
    }
}
