//! From nested bodies to a tree in which each link has one joint, at its origin.

use phy_model::Problem;
use phy_model::robot::{Inertial, motion};
use phy_model::spatial::{Mat3, Pose3, Quat, Vec3};
use phy_model::text::{excerpt, suggestion};

use super::defaults::MAIN;
use super::geoms::Assets;
use super::{Model, limited};
use crate::description::xml::{ANY, Element, INERTIA, MASS, OFFSET_M};
use crate::description::{Camera, Description, Drive, Joint, JointKind, Link, MAX_ENTRIES};

const USUAL_FIELD_DEGREES: f64 = 45.0;
/// These make bodies by rules of their own.
const GENERATORS: [&str; 4] = ["attach", "replicate", "composite", "flexcomp"];

struct Builder<'a> {
    model: &'a Model<'a>,
    assets: Assets<'a>,
    description: Description,
    /// Cameras that look at a body, by their index.
    aimed: Vec<(usize, String)>,
}

/// A child of a body or of a `<frame>` in it, with that frame and the class that holds there.
struct Content<'a> {
    element: &'a Element,
    frame: Pose3,
    class: &'a str,
}

/// Only bodies with a chain of three joints in them are the robot. The rest of the file is its scene.
pub(super) fn tree(model: &Model<'_>) -> Result<Description, Problem> {
    let mut robots = Vec::new();
    for world in model.top.all("worldbody") {
        contents(model, world, Pose3::IDENTITY, MAIN, &mut robots)?;
    }
    robots.retain(|content| content.element.tag == "body" && longest_chain(content.element) >= 3);
    if robots.is_empty() {
        return Err(model
            .top
            .problem("no <body> in <worldbody> has a chain of three joints, so there is no arm"));
    }
    let places = robots.iter().map(|robot| Ok(robot.frame * model.pose(robot.element)?.translation));
    let middle = places.sum::<Result<Vec3, Problem>>()? / robots.len() as f64;
    let name = model.top.raw("model").unwrap_or("robot").to_owned();
    let description = Description {
        name,
        is_mjcf: true,
        links: vec![Link::bare("world", &model.top.place)],
        ..Default::default()
    };
    let mut builder = Builder { model, assets: Assets::of(model), description, aimed: Vec::new() };
    for robot in robots {
        builder.body(&Content { frame: robot.frame.append_translation(-middle), ..robot }, 0)?;
    }
    builder.aim_cameras();
    Ok(builder.description)
}

fn longest_chain(body: &Element) -> usize {
    let own = body.all("joint").filter(|joint| joint.raw("type") != Some("free")).count();
    own + body.children.iter().map(longest_chain).max().unwrap_or_default()
}

fn contents<'a>(
    model: &Model<'_>,
    parent: &'a Element,
    frame: Pose3,
    class: &'a str,
    all: &mut Vec<Content<'a>>,
) -> Result<(), Problem> {
    let class = parent.raw("childclass").unwrap_or(class);
    for element in &parent.children {
        match &*element.tag {
            "frame" => contents(model, element, frame * model.pose(element)?, class, all)?,
            tag if GENERATORS.contains(&tag) => {
                let problem = element.problem(format!("<{tag}> is not read"));
                return Err(problem.remedy("let MuJoCo save the compiled model as XML, and name that"));
            }
            _ => all.push(Content { element, frame, class }),
        }
    }
    Ok(())
}

impl Builder<'_> {
    fn body(
        &mut self,
        &Content { element: body, frame, class }: &Content<'_>,
        mut parent: usize,
    ) -> Result<(), Problem> {
        let (model, mut inside) = (self.model, Vec::new());
        contents(model, body, Pose3::IDENTITY, class, &mut inside)?;
        let of_tag = |tag: &'static str| inside.iter().filter(move |content| content.element.tag == tag);
        let applied = |tag| {
            let all = of_tag(tag).map(|own| Ok((model.defaults.applied(own.element, own.class)?, own.frame)));
            all.collect::<Result<Vec<_>, Problem>>()
        };
        let name =
            body.raw("name").map_or_else(|| format!("body at line {}", body.place.line), str::to_owned);
        // The body's frame, in that of the last link so far.
        let mut origin = frame * model.pose(body)?;
        for (element, frame) in applied("joint")? {
            let Some((mut joint, anchor)) = self.joint(&element, &frame)? else { continue };
            (joint.origin, joint.parent) = (origin.prepend_translation(anchor) * joint.origin, parent);
            parent = self.add(Link::bare(&format!("{name} at its joint"), &element.place), joint)?;
            origin = Pose3::from_translation(-anchor);
        }
        let mut link = Link::bare(&name, &body.place);
        let inertial = of_tag("inertial").next();
        link.inertial = inertial.map(|own| Ok(self.inertial(own.element)?.placed(&own.frame))).transpose()?;
        self.assets.dress(&mut link, &applied("geom")?)?;
        let link = self.add(link, Joint { parent, origin, ..weld(body) })?;
        for (camera, frame) in applied("camera")? {
            self.camera(&camera, &frame, link)?;
        }
        of_tag("body").try_for_each(|child| self.body(child, link))
    }

    fn add(&mut self, link: Link, joint: Joint) -> Result<usize, Problem> {
        let child = self.description.links.len();
        if child > 2 * MAX_ENTRIES {
            let cause = format!("there are more bodies and joints than the limit of {}", 2 * MAX_ENTRIES);
            return Err(link.place.problem(cause));
        }
        self.description.links.push(link);
        self.description.joints.push(Joint { child, ..joint });
        Ok(child)
    }

    /// With its anchor in the body. A free joint and an endless slide stand for a base, and are held still.
    fn joint(&self, element: &Element, frame: &Pose3) -> Result<Option<(Joint, Vec3)>, Problem> {
        let range = limited(element, "range", "limited")?;
        let kind = match (element.raw("type").unwrap_or("hinge"), range) {
            ("free", _) | ("slide", None) => return Ok(None),
            ("slide", Some(_)) => JointKind::Prismatic,
            ("hinge", Some(_)) => JointKind::Revolute,
            ("hinge", None) => JointKind::Continuous,
            ("ball", _) => JointKind::Floating,
            (other, _) => {
                let problem = element.problem(format!("unknown joint type `{}`", excerpt(other)));
                return Err(problem.remedy(suggestion(other, ["hinge", "slide", "ball", "free"])));
            }
        };
        let unit = if kind == JointKind::Prismatic { 1.0 } else { self.model.radians_per_unit };
        let axis =
            frame.rotation * element.numbers("axis", ANY)?.map_or(Vec3::Z, Vec3::from).normalize_or_zero();
        let reference = unit * element.number("ref", -1000.0..=1000.0)?.unwrap_or_default();
        let joint = Joint {
            kind,
            axis,
            origin: motion(kind == JointKind::Prismatic, axis, -reference),
            drawn_at: reference,
            range: range.unwrap_or_default().map(|end| end * unit),
            effort: limited(element, "actuatorfrcrange", "actuatorfrclimited")?
                .map(super::couplings::strongest),
            armature: element.number("armature", MASS)?.unwrap_or_default(),
            ..weld(element)
        };
        Ok(Some((joint, *frame * element.numbers("pos", OFFSET_M)?.map_or(Vec3::ZERO, Vec3::from))))
    }

    fn inertial(&self, element: &Element) -> Result<Inertial, Problem> {
        let ([kg], [x, y, z]) = (
            element.required_numbers("mass", MASS)?,
            element.numbers("diaginertia", MASS)?.unwrap_or_default(),
        );
        let entries = element.numbers("fullinertia", INERTIA)?.unwrap_or([x, y, z, 0.0, 0.0, 0.0]);
        Ok(Inertial::of_entries(kg, entries).placed(&self.model.pose(element)?))
    }

    fn camera(&mut self, element: &Element, frame: &Pose3, link: usize) -> Result<(), Problem> {
        // MuJoCo's look along their -Z, with Y up.
        let ours = Pose3::from_rotation(Quat::from_mat3(&Mat3::from_cols(Vec3::NEG_Z, Vec3::NEG_X, Vec3::Y)));
        let lens = element.numbers("sensorsize", ANY)?.zip(element.numbers("focal", ANY)?);
        let of_lens = lens.map(|([_, height], [_, focal])| 2.0 * (height / 2.0).atan2(focal));
        let field_rad =
            of_lens.unwrap_or(element.number("fovy", ANY)?.unwrap_or(USUAL_FIELD_DEGREES).to_radians());
        let target = element
            .raw("target")
            .filter(|_| element.raw("mode").is_some_and(|mode| mode.starts_with("target")));
        self.aimed.extend(target.map(|target| (self.description.cameras.len(), target.to_owned())));
        let pose = *frame * self.model.pose(element)? * ours;
        self.description.cameras.push(Camera { link, pose, field_rad: field_rad.clamp(0.1, 2.6) });
        Ok(())
    }

    /// Once, as the robot is drawn in the file.
    fn aim_cameras(&mut self) {
        for (camera, target) in &self.aimed {
            let Some(target) = self.description.link_named(target) else { continue };
            let Camera { link, pose, .. } = self.description.cameras[*camera];
            let frame = self.description.drawn_frame(link);
            let way = self.description.drawn_frame(target).translation - frame * pose.translation;
            let turn = Quat::from_rotation_z(way.y.atan2(way.x))
                * Quat::from_rotation_y((-way.z).atan2(way.x.hypot(way.y)));
            self.description.cameras[*camera].pose.rotation = frame.rotation.conjugate() * turn;
        }
    }
}

fn weld(element: &Element) -> Joint {
    let name = element.raw("name").filter(|_| element.tag == "joint");
    Joint {
        name: name.map_or_else(|| format!("line {}", element.place.line), str::to_owned),
        place: element.place.clone(),
        kind: JointKind::Fixed,
        parent: 0,
        child: 0,
        origin: Pose3::IDENTITY,
        axis: Vec3::Z,
        range: [0.0; 2],
        effort: None,
        velocity: None,
        drawn_at: 0.0,
        armature: 0.0,
        drive: Drive::Passive,
    }
}
