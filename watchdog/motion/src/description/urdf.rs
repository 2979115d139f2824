//! From a URDF's elements to links and joints.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use phy_model::Problem;
use phy_model::chemistry::Rgb;
use phy_model::robot::Inertial;
use phy_model::spatial::{Mat4, Pose3, Quat, Vec3};
use phy_model::text::{excerpt, suggestion};

use super::xml::{ANY, Element, INERTIA, MASS, OFFSET_M, SIZE_M};
use super::{Camera, Description, Drive, Geometry, Joint, JointKind, Link, MeshFile, Shape};
use super::{MAX_ENTRIES, MAX_SHAPES, tree};
use crate::mesh::color_of;

/// A full turn and a little, so that degrees are noticed.
const TURN_RAD: RangeInclusive<f64> = -7.0..=7.0;
/// Exporters write "no limit" as `inf`, `1e16` or the largest float.
const UNLIMITED: f64 = 1e6;
const KINDS: [(&str, JointKind); 6] = [
    ("revolute", JointKind::Revolute),
    ("continuous", JointKind::Continuous),
    ("prismatic", JointKind::Prismatic),
    ("fixed", JointKind::Fixed),
    ("floating", JointKind::Floating),
    ("planar", JointKind::Planar),
];

pub(super) fn robot(top: &Element) -> Result<Description, Problem> {
    let mut materials = HashMap::new();
    let inline =
        top.all("link").flat_map(|link| link.all("visual")).flat_map(|visual| visual.all("material"));
    for material in inline.chain(top.all("material")) {
        materials.extend(material.attribute("name")?.zip(color(material)));
    }
    let links = named(top, "link")?.into_iter().map(|element| link(element, &materials));
    let links = links.collect::<Result<Vec<_>, _>>()?;
    if links.is_empty() {
        return Err(top.problem("<robot> has no <link>"));
    }
    let elements = named(top, "joint")?;
    let joints = elements.iter().map(|element| joint(element, &links, &elements));
    let joints = joints.collect::<Result<Vec<_>, _>>()?;
    Ok(Description {
        name: top.attribute("name")?.unwrap_or("robot").to_owned(),
        root: tree::root(&links, &joints)?,
        cameras: top.all("gazebo").filter_map(|gazebo| camera(gazebo, &links)).collect(),
        links,
        joints,
        ..Description::default()
    })
}

fn named<'a>(top: &'a Element, tag: &'static str) -> Result<Vec<&'a Element>, Problem> {
    if let Some(excess) = top.all(tag).nth(MAX_ENTRIES) {
        return Err(excess.problem(format!("there are more {tag}s than the limit of {MAX_ENTRIES}")));
    }
    let mut lines = HashMap::new();
    for element in top.all(tag) {
        let name = element.word("name")?;
        if let Some(first) = lines.insert(name, element.place.line) {
            let cause = format!("duplicate {tag} `{}`; the first is at line {first}", excerpt(name));
            return Err(element.problem(cause).remedy("give each its own name"));
        }
    }
    Ok(top.all(tag).collect())
}

fn link(element: &Element, materials: &HashMap<&str, Rgb>) -> Result<Link, Problem> {
    let shape = |shape: &Element| {
        let worn =
            |material: &Element| color(material).or_else(|| materials.get(material.raw("name")?).copied());
        let color = shape.all("material").find_map(worn);
        Ok(Shape { pose: origin(shape)?, geometry: geometry(shape.required("geometry")?)?, color })
    };
    let shapes = |tag| match element.all(tag).nth(MAX_SHAPES) {
        Some(excess) => {
            Err(excess.problem(format!("this link has more shapes than the limit of {MAX_SHAPES}")))
        }
        None => element.all(tag).map(shape).collect::<Result<Vec<_>, Problem>>(),
    };
    let collisions = shapes("collision")?;
    Ok(Link {
        inertial: element.optional("inertial")?.map(inertial).transpose()?,
        // What is only for show may be at fault, as long as there is something else to draw.
        visuals: shapes("visual")
            .or_else(|problem| if collisions.is_empty() { Err(problem) } else { Ok(Vec::new()) })?,
        collisions,
        ..Link::bare(element.word("name")?, &element.place)
    })
}

fn color(material: &Element) -> Option<Rgb> {
    material.all("color").next()?.rgba().map(|[red, green, blue, _]| color_of([red, green, blue]))
}

fn pose(xyz: [f64; 3], [roll, pitch, yaw]: [f64; 3]) -> Pose3 {
    let rotation = Quat::from_rotation_z(yaw) * Quat::from_rotation_y(pitch) * Quat::from_rotation_x(roll);
    Pose3::from_parts(xyz.into(), rotation)
}

fn origin(parent: &Element) -> Result<Pose3, Problem> {
    let Some(origin) = parent.optional("origin")? else { return Ok(Pose3::IDENTITY) };
    let rpy = origin.numbers("rpy", TURN_RAD)?.unwrap_or_default();
    Ok(pose(origin.numbers("xyz", OFFSET_M)?.unwrap_or_default(), rpy))
}

fn inertial(element: &Element) -> Result<Inertial, Problem> {
    let [kg] = element.required("mass")?.required_numbers("value", MASS)?;
    let mut entries = [0.0; 6];
    if let Some(inertia) = element.optional("inertia")? {
        for (entry, name) in entries.iter_mut().zip(["ixx", "iyy", "izz", "ixy", "ixz", "iyz"]) {
            *entry = inertia.number(name, INERTIA)?.unwrap_or_default();
        }
    }
    Ok(Inertial::of_entries(kg, entries).placed(&origin(element)?))
}

fn geometry(element: &Element) -> Result<Geometry, Problem> {
    let shape = element.children.first().ok_or_else(|| element.problem("<geometry> is empty"))?;
    let size = |name| shape.required_numbers(name, SIZE_M).map(|[metres]| metres);
    match &*shape.tag {
        "box" => shape.required_numbers("size", SIZE_M).map(Geometry::Box),
        "cylinder" => Ok(Geometry::Cylinder { radius: size("radius")?, length: size("length")? }),
        "capsule" => Ok(Geometry::capsule(size("radius")?, size("length")?)),
        "sphere" => Ok(Geometry::Sphere { radius: size("radius")? }),
        "mesh" => Ok(Geometry::Mesh(MeshFile {
            name: shape.raw("filename").unwrap_or_default().to_owned(),
            place: shape.place.clone(),
            transform: Mat4::from_scale(match shape.list("scale", ANY)?[..] {
                [all] => Vec3::splat(all),
                _ => shape.numbers("scale", ANY)?.map_or(Vec3::ONE, Vec3::from),
            }),
            keeps_colors: true,
        })),
        other => Err(shape
            .problem(format!("unknown geometry <{}>", excerpt(other)))
            .remedy(suggestion(other, ["box", "cylinder", "capsule", "sphere", "mesh"]))),
    }
}

fn joint(element: &Element, links: &[Link], all: &[&Element]) -> Result<Joint, Problem> {
    let word = element.word("type")?;
    let &(_, kind) = KINDS.iter().find(|(name, _)| *name == word).ok_or_else(|| {
        element
            .problem(format!("unknown joint type `{}`", excerpt(word)))
            .remedy(suggestion(word, KINDS.map(|(name, _)| name)))
    })?;
    let end = |tag| {
        let end = element.required(tag)?;
        let name = end.word("link")?;
        links.iter().position(|link| link.name == name).ok_or_else(|| {
            end.problem(format!("the {tag} link `{}` is missing", excerpt(name)))
                .remedy(suggestion(name, links.iter().map(|link| link.name.as_str())))
        })
    };
    let limit = match kind {
        JointKind::Revolute | JointKind::Prismatic => Some(element.required("limit")?),
        _ => element.optional("limit")?,
    };
    let limited = |name| limit.map_or(Ok(0.0), |limit| limit.bound(name));
    let stated = |name| limited(name).map(|value| (value > 0.0 && value.is_finite()).then_some(value));
    let range = [limited("lower")?, limited("upper")?];
    let is_endless = kind == JointKind::Revolute && range[0] <= -UNLIMITED && range[1] >= UNLIMITED;
    let axis = element.optional("axis")?.map(|axis| axis.required_numbers("xyz", ANY)).transpose()?;
    Ok(Joint {
        name: element.word("name")?.to_owned(),
        place: element.place.clone(),
        kind: if is_endless { JointKind::Continuous } else { kind },
        parent: end("parent")?,
        child: end("child")?,
        origin: origin(element)?,
        axis: axis.map_or(Vec3::X, |axis| Vec3::from_array(axis).normalize_or_zero()),
        range,
        effort: stated("effort")?,
        velocity: stated("velocity")?,
        drawn_at: 0.0,
        armature: 0.0,
        drive: element.all("mimic").next().map_or(Ok(Drive::Motor), |mimic| drive(mimic, all))?,
    })
}

/// A joint that mimics one that is not there stays still.
fn drive(mimic: &Element, joints: &[&Element]) -> Result<Drive, Problem> {
    let factors = [mimic.number("multiplier", ANY)?.unwrap_or(1.0), 0.0, 0.0, 0.0];
    let offset = mimic.number("offset", ANY)?.unwrap_or_default();
    let leader = joints.iter().position(|joint| joint.raw("name") == mimic.raw("joint"));
    Ok(leader.map_or(Drive::Passive, |joint| Drive::Mimic { joint, from: 0.0, offset, factors }))
}

/// URDF has no cameras of its own, so they come from Gazebo's extension.
fn camera(gazebo: &Element, links: &[Link]) -> Option<Camera> {
    let (sensor, camera) =
        gazebo.all("sensor").find_map(|sensor| Some((sensor, sensor.all("camera").next()?)))?;
    let numbers = |parent: &Element, tag| {
        let words = parent.all(tag).next()?.text.split_whitespace();
        words
            .map(|word| word.parse().ok().filter(|number| ANY.contains(number)))
            .collect::<Option<Vec<f64>>>()
    };
    let [x, y, z, roll, pitch, yaw] =
        numbers(sensor, "pose").and_then(|all| all.try_into().ok()).unwrap_or([0.0; 6]);
    Some(Camera {
        link: links.iter().position(|link| Some(&*link.name) == gazebo.raw("reference"))?,
        pose: pose([x, y, z], [roll, pitch, yaw]),
        field_rad: numbers(camera, "horizontal_fov")?.first()?.clamp(0.1, 2.6),
    })
}
