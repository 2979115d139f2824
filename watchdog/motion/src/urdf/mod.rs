//! Reads a URDF into a tree of links and joints. docs/urdf.md says what is read and what is ignored.

mod assembly;
mod envelope;
mod fitting;
mod hand;
mod posture;
mod reading;
#[cfg(test)]
mod tests;
mod tree;
mod xml;

use phy_model::Problem;
use phy_model::chemistry::Rgb;
use phy_model::robot::Inertial;
use phy_model::spatial::{Pose3, Vec3};

pub use self::envelope::Envelope;
pub use self::fitting::{FittedArm, Mounting, inertia};

const MAX_BYTES: usize = 1 << 20;

#[derive(Debug, PartialEq)]
pub struct Urdf {
    pub name: String,
    pub links: Vec<Link>,
    pub joints: Vec<Joint>,
    pub root: usize,
}

#[derive(Debug, PartialEq)]
pub struct Link {
    pub name: String,
    pub line: usize,
    pub inertial: Option<Inertial>,
    pub shapes: Vec<(Pose3, Geometry)>,
    pub color: Option<Rgb>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Geometry {
    Box([f64; 3]),
    Cylinder { radius: f64, length: f64 },
    Sphere { radius: f64 },
    Mesh,
}

#[derive(Debug, PartialEq)]
pub struct Joint {
    pub name: String,
    pub line: usize,
    pub kind: JointKind,
    pub parent: usize,
    pub child: usize,
    pub origin: Pose3,
    /// Of length one, or zero if the file's is.
    pub axis: Vec3,
    pub range: [f64; 2],
    /// `None` where the file has none or 0, which exporters write for "not known".
    pub effort: Option<f64>,
    pub velocity: Option<f64>,
    pub is_mimic: bool,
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

impl Urdf {
    pub fn parse(text: &str) -> Result<Self, Problem> {
        require_size(text)?;
        let text = xml::with_prefixes_declared(text);
        let source = xml::Source::parse(&text)?;
        reading::robot(source.root())
    }
}

pub fn require_size(text: &str) -> Result<(), Problem> {
    if text.len() > MAX_BYTES {
        Err(Problem::new("the URDF is larger than the limit of 1 MiB"))
    } else {
        Ok(())
    }
}

/// Whether a scenario's `model` is a path. A xacro file counts, so that it is told what it lacks.
pub fn is_path(model: &str) -> bool {
    let model = model.to_lowercase();
    model.ends_with(".urdf") || model.ends_with(".xacro")
}
