//! From XML elements to links and joints.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use phy_model::Problem;
use phy_model::chemistry::Rgb;
use phy_model::spatial::{Pose3, Quat, Vec3};
use phy_model::text::{excerpt, suggestion};

use super::xml::Element;
use super::{Geometry, Inertial, Joint, JointKind, Link, Urdf, tree};

/// Of links, and of joints.
const MAX_ENTRIES: usize = 512;
const MAX_SHAPES: usize = 64;
const ANY: RangeInclusive<f64> = f64::MIN..=f64::MAX;
const OFFSET_M: RangeInclusive<f64> = -10.0..=10.0;
const SIZE_M: RangeInclusive<f64> = 0.0..=10.0;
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

pub(super) fn robot(top: Element<'_>) -> Result<Urdf, Problem> {
    if top.tag() != "robot" {
        return Err(top.problem(format!("a URDF begins with <robot>, not <{}>", excerpt(top.tag()))));
    }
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
    let joints = named(top, "joint")?.into_iter().map(|element| joint(element, &links));
    let joints = joints.collect::<Result<Vec<_>, _>>()?;
    let root = tree::root(&links, &joints)?;
    Ok(Urdf { name: top.attribute("name")?.unwrap_or("robot").to_owned(), links, joints, root })
}

fn named<'a>(top: Element<'a>, tag: &'static str) -> Result<Vec<Element<'a>>, Problem> {
    if let Some(excess) = top.all(tag).nth(MAX_ENTRIES) {
        return Err(excess.problem(format!("there are more {tag}s than the limit of {MAX_ENTRIES}")));
    }
    let mut lines = HashMap::new();
    for element in top.all(tag) {
        let name = element.word("name")?;
        if let Some(first) = lines.insert(name, element.line()) {
            let cause = format!("duplicate {tag} `{}`; the first is at line {first}", excerpt(name));
            return Err(element.problem(cause).remedy("give each its own name"));
        }
    }
    Ok(top.all(tag).collect())
}

fn link(element: Element<'_>, materials: &HashMap<&str, Rgb>) -> Result<Link, Problem> {
    let tag = if element.all("collision").next().is_some() { "collision" } else { "visual" };
    if let Some(excess) = element.all(tag).nth(MAX_SHAPES) {
        return Err(excess.problem(format!("this link has more shapes than the limit of {MAX_SHAPES}")));
    }
    let shapes = element.all(tag).map(|shape| Ok((origin(shape)?, geometry(shape.required("geometry")?)?)));
    let mut worn = element.all("visual").flat_map(|visual| visual.all("material"));
    Ok(Link {
        name: element.word("name")?.to_owned(),
        line: element.line(),
        inertial: element.optional("inertial")?.map(inertial).transpose()?,
        shapes: shapes.collect::<Result<_, Problem>>()?,
        color: worn.find_map(|material| {
            color(material).or_else(|| materials.get(material.word("name").ok()?).copied())
        }),
    })
}

/// A colour is only for show, so one that cannot be read is left out.
fn color(material: Element<'_>) -> Option<Rgb> {
    let [red, green, blue, _] = material.all("color").next()?.numbers("rgba", 0.0..=1.0).ok()??;
    Some([red, green, blue].map(|share| (share * 255.0).round() as u8))
}

fn origin(parent: Element<'_>) -> Result<Pose3, Problem> {
    let Some(origin) = parent.optional("origin")? else { return Ok(Pose3::IDENTITY) };
    let [roll, pitch, yaw] = origin.numbers("rpy", TURN_RAD)?.unwrap_or_default();
    Ok(Pose3 {
        translation: origin.numbers("xyz", OFFSET_M)?.map_or(Vec3::ZERO, Vec3::from_array),
        rotation: Quat::from_rotation_z(yaw) * Quat::from_rotation_y(pitch) * Quat::from_rotation_x(roll),
    })
}

fn inertial(element: Element<'_>) -> Result<Inertial, Problem> {
    let [kg] = element.required("mass")?.required_numbers("value", 0.0..=10_000.0)?;
    let mut moment: f64 = 0.0;
    if let Some(inertia) = element.optional("inertia")? {
        for name in ["ixx", "iyy", "izz"] {
            moment = moment.max(inertia.numbers(name, 0.0..=10_000.0)?.map_or(0.0, |[value]| value));
        }
    }
    Ok(Inertial { kg, center: origin(element)?.translation, moment })
}

fn geometry(element: Element<'_>) -> Result<Geometry, Problem> {
    let shape = element.children().next().ok_or_else(|| element.problem("<geometry> is empty"))?;
    let size = |name| shape.required_numbers(name, SIZE_M).map(|[metres]| metres);
    match shape.tag() {
        "box" => shape.required_numbers("size", SIZE_M).map(Geometry::Box),
        "cylinder" => Ok(Geometry::Cylinder { radius: size("radius")?, length: size("length")? }),
        "capsule" => Ok(Geometry::Cylinder {
            radius: size("radius")?,
            length: size("length")? + 2.0 * size("radius")?,
        }),
        "sphere" => Ok(Geometry::Sphere { radius: size("radius")? }),
        "mesh" => Ok(Geometry::Mesh),
        other => Err(shape
            .problem(format!("unknown geometry <{}>", excerpt(other)))
            .remedy(suggestion(other, ["box", "cylinder", "capsule", "sphere", "mesh"]))),
    }
}

fn joint(element: Element<'_>, links: &[Link]) -> Result<Joint, Problem> {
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
        line: element.line(),
        kind: if is_endless { JointKind::Continuous } else { kind },
        parent: end("parent")?,
        child: end("child")?,
        origin: origin(element)?,
        axis: axis.map_or(Vec3::X, |axis| Vec3::from_array(axis).normalize_or_zero()),
        range,
        effort: stated("effort")?,
        velocity: stated("velocity")?,
        is_mimic: element.all("mimic").next().is_some(),
    })
}
