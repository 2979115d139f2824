//! From one of `[[objects]]` to what it is, wherever it may stand.

use std::collections::HashMap;
use std::sync::Arc;

use phy_workspaces::Problem;
use phy_workspaces::chemistry::Label;
use phy_workspaces::geometry::Point;
use phy_workspaces::shape::ShapeKind;
use phy_workspaces::spatial::{Quat, Vec3};
use phy_workspaces::state;
use phy_workspaces::text::toml::Table;
use phy_workspaces::text::{excerpt, suggestion};

use super::format::{Included, Object};
use super::pieces::MeshShape;
use super::{Kind, ObjectSpec, files};

const SHAPES: [(&str, ShapeKind); 3] =
    [("cylinder", ShapeKind::Cylinder), ("box", ShapeKind::Box), ("sphere", ShapeKind::Sphere)];
const SIDES_M: std::ops::RangeInclusive<f64> = 0.01..=2.0;
/// Each takes a moment to cut into pieces.
const MAX_MESHES: usize = 64;

pub(super) struct Describer<'a> {
    pub files: &'a [Included],
    /// By path and size.
    pub meshes: HashMap<(String, Option<[u64; 3]>), Arc<MeshShape>>,
}

impl Describer<'_> {
    pub fn describe(&mut self, table: Table<'_>, object: &Object) -> Result<ObjectSpec, Problem> {
        let kind = object.kind;
        table.allow_only(&[kind.keys(), &["class"]].concat())?;
        let mut spec = ObjectSpec::plain(&object.id, kind, Point::default(), Point::default());
        self.shape(table, object, &mut spec)?;
        let volume_ml = match (object.volume_ml, spec.capacity_ml()) {
            (Some(volume), Some(capacity)) => table.within("volume_ml", volume, 0.0..=capacity)?,
            _ if object.contents.is_some() => table.required("volume_ml", None)?,
            _ => 0.0,
        };
        let [roll, pitch, yaw] =
            object.rpy.unwrap_or_default().map(|angle| table.within("rpy", angle, -7.0..=7.0));
        let tare_kg =
            table.within("mass_kg", object.mass_kg.unwrap_or(kind.usual_mass_kg()), 0.005..=50.0)?;
        Ok(ObjectSpec {
            class: class(table, object)?,
            rotation: Quat::from_rotation_z(yaw?)
                * Quat::from_rotation_y(pitch?)
                * Quat::from_rotation_x(roll?),
            printed: object.label.as_ref().map(|label| plain_words(table, "label", label)).transpose()?,
            is_damaged: object.damaged,
            mass_kg: tare_kg + volume_ml / 1000.0,
            color: object.color.unwrap_or(kind.usual_color()),
            label: checked_label(table, object.contents.clone().unwrap_or_default())?,
            volume_ml,
            has_indicator: object.indicator,
            is_mapped: kind.is_fixed(),
            ..spec
        })
    }

    /// Sets its shape and its size.
    fn shape(&mut self, table: Table<'_>, object: &Object, spec: &mut ObjectSpec) -> Result<(), Problem> {
        let kind = object.kind;
        let sides = kind
            .least_sides_m()
            .map(|least| least..=if kind.is_furniture() { 100.0 } else { *SIDES_M.end() });
        let checked = |size: [f64; 3]| -> Result<Point, Problem> {
            let [x, y, z] = [0, 1, 2].map(|axis| table.within("size", size[axis], sides[axis].clone()));
            Ok(Point::new(x?, y?, z?))
        };
        let size = object.size.map(checked).transpose()?;
        if let Some(path) = object.shape.as_ref().filter(|shape| files::is_mesh(shape)) {
            let mesh = self.mesh(table, path, size)?;
            (spec.shape, spec.size, spec.mesh) = (ShapeKind::Mesh, mesh.size, Some(mesh));
            return Ok(());
        }
        if let Some(word) = &object.shape {
            let unknown = || {
                let advice = suggestion(word, SHAPES.map(|(name, _)| name));
                let problem = table.problem("shape", format!("unknown shape `{}`", excerpt(word)));
                problem.remedy(format!("{advice}; or give the path of an STL or OBJ file"))
            };
            spec.shape = SHAPES.iter().find(|(name, _)| name == word).ok_or_else(unknown)?.1;
        }
        let slots = table.within("slots", object.slots.unwrap_or(6).into(), 1.0..=24.0)? as u32;
        let usual = match spec.shape {
            ShapeKind::Box | ShapeKind::Sphere if kind == Kind::Item => Kind::Puck.usual_size(slots),
            _ => kind.usual_size(slots),
        };
        spec.size = size.unwrap_or(Vec3::from(usual).into());
        let Point { x, y, z } = spec.size;
        match spec.shape {
            ShapeKind::Sphere if x != y || y != z => Err(table
                .problem("size", "a sphere is as wide as it is high")
                .remedy("make the three sizes equal")),
            ShapeKind::Cylinder if x != y => Err(table
                .problem("size", "an item is a cylinder")
                .remedy("make the first two sizes equal, or give an item shape = \"box\"")),
            shape if shape.is_hollow() && x != y => Err(table
                .problem("size", format!("a {} is round", kind.name()))
                .remedy("make the first two sizes equal")),
            _ => Ok(()),
        }
    }

    /// Stretched to `size` if that is given, and otherwise taken to be in metres.
    fn mesh(&mut self, table: Table<'_>, path: &str, size: Option<Point>) -> Result<Arc<MeshShape>, Problem> {
        let key = (path.to_owned(), size.map(|size| Vec3::from(size).to_array().map(f64::to_bits)));
        if let Some(known) = self.meshes.get(&key) {
            return Ok(Arc::clone(known));
        }
        if self.meshes.len() == MAX_MESHES {
            return Err(table.problem(
                "shape",
                format!("there are more different meshes than the limit of {MAX_MESHES}"),
            ));
        }
        let problem = |cause: &str| table.problem("shape", format!("`{}` {cause}", excerpt(path)));
        let mesh = files::mesh(self.files, path).ok_or_else(|| {
            problem("has no copy in the scenario")
                .remedy("load the scenario from a file, or add the mesh to its [[files]]")
        })??;
        let [least, most] = mesh.bounds();
        let own = most - least;
        let flat = || problem("is flat").remedy("give it a thickness");
        if own.min_element() <= 1e-6 * own.max_element() {
            return Err(flat());
        }
        if size.is_none()
            && !own.to_array().iter().all(|side| (SIDES_M.start() / 2.0..=*SIDES_M.end()).contains(side))
        {
            let remedy = "a mesh is in metres; give `size` to stretch one in other units to that";
            return Err(
                problem(&format!("measures {:.3} by {:.3} by {:.3}", own.x, own.y, own.z)).remedy(remedy)
            );
        }
        let scale = size.map_or(Vec3::ONE, |size| Vec3::from(size) / own);
        let shape =
            MeshShape::new(&mesh.mapped(|point| (point - least.midpoint(most)) * scale)).ok_or_else(flat)?;
        Ok(Arc::clone(self.meshes.entry(key).or_insert(Arc::new(shape))))
    }
}

/// Some classes mean something to the planner, and so are not for a scenario to give.
fn class(table: Table<'_>, object: &Object) -> Result<String, Problem> {
    let usual = if object.reference { state::REFERENCE } else { object.kind.name() };
    let Some(class) = object.class.as_ref().map(|class| plain_words(table, "class", class)).transpose()?
    else {
        return Ok(usual.to_owned());
    };
    match () {
        () if object.reference => Ok(usual.to_owned()),
        () if [state::DOOR, state::REFERENCE].contains(&&*class) => Err(table
            .problem("class", format!("the class `{class}` has a meaning of its own"))
            .remedy("use another word")),
        () => Ok(class),
    }
}

/// Labels and classes are compared without regard to case or spacing.
pub(super) fn plain_words(table: Table<'_>, key: &str, written: &str) -> Result<String, Problem> {
    let words = written.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    if !(1..=64).contains(&words.chars().count()) || words.contains(char::is_control) {
        return Err(table.problem(key, format!("a {key} must have from 1 to 64 printable characters")));
    }
    Ok(words)
}

pub(super) fn checked_label(table: Table<'_>, label: Label) -> Result<Label, Problem> {
    label.values().try_for_each(|&molar| table.within("contents", molar, 0.0..=2.0).map(drop))?;
    Ok(label)
}
