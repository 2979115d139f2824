//! A robot's description, read from URDF or MJCF into one tree of links and joints. docs/urdf.md says what is read.

mod mjcf;
mod shapes;
#[cfg(test)]
mod tests;
mod tree;
mod urdf;
mod xml;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use phy_model::Problem;
use phy_model::chemistry::Rgb;
use phy_model::robot::Inertial;
use phy_model::spatial::{Mat4, Pose3, Vec3};
use phy_model::text::excerpt;

use crate::mesh::Piece;

const MAX_BYTES: usize = 1 << 20;
/// Of links, and of joints.
const MAX_ENTRIES: usize = 512;
/// Of one link, and of all together.
const MAX_SHAPES: usize = 256;
const MAX_ALL_SHAPES: usize = 2048;

#[derive(Debug, Default, PartialEq)]
pub struct Description {
    pub name: String,
    pub is_mjcf: bool,
    pub links: Vec<Link>,
    pub joints: Vec<Joint>,
    pub root: usize,
    pub cameras: Vec<Camera>,
    /// Pairs of points, each on a link, that stay together and so close a loop.
    pub pins: Vec<[(usize, Vec3); 2]>,
    /// Those of the included files, from the main one's. Meshes are sought there too.
    pub folders: Vec<PathBuf>,
    /// By the names that shapes give them.
    meshes: BTreeMap<String, Vec<Piece>>,
}

/// Where something is written.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub file: Arc<Path>,
    pub line: usize,
}

#[derive(Debug, PartialEq)]
pub struct Link {
    pub name: String,
    pub place: Place,
    inertial: Option<Inertial>,
    collisions: Vec<Shape>,
    visuals: Vec<Shape>,
    /// What gives it its mass, in place of `inertial`.
    fillings: Vec<(Shape, Filling)>,
}

#[derive(Clone, Debug, PartialEq)]
struct Shape {
    pose: Pose3,
    geometry: Geometry,
    color: Option<Rgb>,
}

#[derive(Clone, Debug, PartialEq)]
enum Geometry {
    Box([f64; 3]),
    Cylinder { radius: f64, length: f64 },
    Sphere { radius: f64 },
    Hull(Vec<Vec3>),
    Mesh(MeshFile),
}

#[derive(Clone, Debug, PartialEq)]
pub struct MeshFile {
    pub name: String,
    pub place: Place,
    transform: Mat4,
    /// The file's own colours outrank the shape's.
    keeps_colors: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Filling {
    Kg(f64),
    KgM3(f64),
}

#[derive(Debug, PartialEq)]
pub struct Joint {
    pub name: String,
    pub place: Place,
    pub kind: JointKind,
    pub parent: usize,
    pub child: usize,
    pub origin: Pose3,
    /// Of length one, or zero if the file's is.
    pub axis: Vec3,
    pub range: [f64; 2],
    /// Its position in the posture in which the file places the links.
    pub drawn_at: f64,
    /// `None` where the file has none or 0, which exporters write for "not known".
    pub effort: Option<f64>,
    pub velocity: Option<f64>,
    pub armature: f64,
    pub drive: Drive,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JointKind {
    Revolute,
    Continuous,
    Prismatic,
    Fixed,
    Floating,
    Planar,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Drive {
    Motor,
    Passive,
    /// At `offset`, plus a polynomial of how far another joint is past `from`.
    Mimic {
        joint: usize,
        from: f64,
        offset: f64,
        factors: [f64; 4],
    },
}

/// It looks along its X, with Z up in the picture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    pub link: usize,
    pub pose: Pose3,
    /// From the top of the picture to its bottom.
    pub field_rad: f64,
}

/// Gives a file that an MJCF includes, by its path from the main file's folder, or `None` if there is none.
pub type Includes<'a> = dyn FnMut(&str) -> Result<Option<String>, Problem> + 'a;

impl Place {
    pub fn problem(&self, cause: impl Into<String>) -> Problem {
        Problem::new(cause).in_file(&self.file).at_line(self.line)
    }
}

impl Link {
    fn bare(name: &str, place: &Place) -> Self {
        let (collisions, visuals, fillings) = Default::default();
        Self { name: name.to_owned(), place: place.clone(), inertial: None, collisions, visuals, fillings }
    }
}

impl Joint {
    pub fn moves(&self) -> bool {
        self.kind != JointKind::Fixed
    }

    /// As it is drawn, or as near to that as the range allows.
    pub fn rest(&self) -> f64 {
        match self.kind {
            JointKind::Revolute | JointKind::Prismatic => self.drawn_at.min(self.range[1]).max(self.range[0]),
            _ => self.drawn_at,
        }
    }

    /// The child's frame in the parent's.
    pub fn pose(&self, position: f64) -> Pose3 {
        self.origin * phy_model::robot::motion(self.kind == JointKind::Prismatic, self.axis, position)
    }
}

impl Description {
    /// URDF or MJCF, as its first element says. It has no meshes until `load_meshes`.
    pub fn parse(path: &Path, text: &str, includes: &mut Includes<'_>) -> Result<Self, Problem> {
        let top = xml::Element::parse(path, text)?;
        let description = match &*top.tag {
            "robot" => urdf::robot(&top),
            "mujoco" => mjcf::model(top, includes),
            other => Err(top.problem(format!(
                "a URDF begins with <robot> and an MJCF file with <mujoco>, not <{}>",
                excerpt(other)
            ))),
        }?;
        let shapes = description.links.iter().flat_map(|link| {
            let count = link.collisions.len().max(link.visuals.len()).max(link.fillings.len());
            std::iter::repeat_n(&link.place, count)
        });
        match shapes.clone().nth(MAX_ALL_SHAPES) {
            Some(place) => {
                Err(place.problem(format!("there are more shapes than the limit of {MAX_ALL_SHAPES}")))
            }
            None => Ok(description),
        }
    }

    /// Each once, with the first place that names it.
    pub fn mesh_files(&self) -> Vec<&MeshFile> {
        let shapes = self.links.iter().flat_map(|link| link.visuals.iter().chain(&link.collisions));
        let mut seen = std::collections::HashSet::new();
        shapes.filter_map(Shape::file).filter(|file| seen.insert(&file.name)).collect()
    }

    /// Returns the files for which `read` gave `None`. A link that is left with no shape becomes a rod.
    pub fn load_meshes(
        &mut self,
        read: impl Fn(&str) -> Option<Result<Vec<Piece>, Problem>>,
    ) -> Result<Vec<MeshFile>, Problem> {
        let mut missing = Vec::new();
        for file in self.mesh_files().into_iter().cloned().collect::<Vec<_>>() {
            match read(&file.name).transpose()? {
                Some(pieces) => drop(self.meshes.insert(file.name, pieces)),
                None => missing.push(file),
            }
        }
        self.require_likely_sizes().map(|()| missing)
    }
}

fn require_size(text: &str) -> Result<(), Problem> {
    match text.len() > MAX_BYTES {
        true => Err(Problem::new("the description is larger than the limit of 1 MiB")),
        false => Ok(()),
    }
}

/// Whether a scenario's `model` is a path. A xacro file counts, so that it is told what it lacks.
pub fn is_path(model: &str) -> bool {
    [".urdf", ".xml", ".mjcf", ".xacro"].iter().any(|extension| model.to_lowercase().ends_with(extension))
}
