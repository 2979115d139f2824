//! What moves the joints: actuators, fixed tendons and equality constraints.

use std::collections::HashMap;

use phy_model::Problem;
use phy_model::spatial::Vec3;

use super::defaults::MAIN;
use super::{Model, limited};
use crate::description::xml::{ANY, Element, OFFSET_M};
use crate::description::{Description, Drive};

const MAX_COUPLINGS: usize = 1024;

pub(super) fn strongest([least, most]: [f64; 2]) -> f64 {
    least.abs().max(most.abs())
}

/// What names something outside the robot is of its scene, and is left out.
pub(super) fn apply(model: &Model<'_>, description: &mut Description) -> Result<(), Problem> {
    if let Some(excess) =
        ["actuator", "equality"].into_iter().find_map(|tag| model.entries(tag).nth(MAX_COUPLINGS))
    {
        return Err(excess.problem(format!("there are more of these than the limit of {MAX_COUPLINGS}")));
    }
    let moving = description.joints.iter().enumerate().filter(|(_, joint)| joint.moves());
    let indices: HashMap<String, usize> = moving.map(|(index, joint)| (joint.name.clone(), index)).collect();
    let joint = |element: &Element, key: &str| indices.get(element.raw(key)?).copied();
    for actuator in model.entries("actuator") {
        let actuator = model.defaults.applied(actuator, MAIN)?;
        let mut driven = Vec::from_iter(joint(&actuator, "joint").map(|index| (index, 1.0)));
        let is_pulled =
            |tendon: &&Element| tendon.raw("name").is_some_and(|name| actuator.raw("tendon") == Some(name));
        for strand in model.entries("tendon").filter(is_pulled).flat_map(|tendon| tendon.all("joint")) {
            driven.extend(joint(strand, "joint").zip(strand.number("coef", ANY)?));
        }
        let force = force(&actuator)?;
        for (index, share) in driven {
            let joint = &mut description.joints[index];
            let effort = force.map(|force| force * share.abs()).filter(|effort| *effort > 0.0);
            (joint.drive, joint.effort) =
                (Drive::Motor, joint.effort.into_iter().chain(effort).reduce(f64::min));
        }
    }
    for equality in model.entries("equality").filter(|equality| equality.raw("active") != Some("false")) {
        let link = |key: &str| description.link_named(equality.raw(key)?);
        match (
            &*equality.tag,
            joint(equality, "joint1").zip(joint(equality, "joint2")),
            link("body1").zip(link("body2")),
        ) {
            ("joint", Some((follower, leader)), _) => {
                let mut terms = [0.0, 1.0, 0.0, 0.0, 0.0];
                terms.iter_mut().zip(equality.list("polycoef", ANY)?).for_each(|(term, own)| *term = own);
                let ([constant, factors @ ..], from) = (terms, description.joints[leader].drawn_at);
                let offset = constant + description.joints[follower].drawn_at;
                description.joints[follower].drive = Drive::Mimic { joint: leader, from, offset, factors };
            }
            ("connect", _, Some((first, second))) => {
                let anchor = Vec3::from(equality.required_numbers("anchor", OFFSET_M)?);
                let [own, other] = [first, second].map(|link| description.drawn_frame(link));
                description.pins.push([(first, anchor), (second, other.inverse() * (own * anchor))]);
            }
            _ => {}
        }
    }
    Ok(())
}

/// The most that an actuator gives, through its gear.
fn force(actuator: &Element) -> Result<Option<f64>, Problem> {
    let first =
        |name| actuator.list(name, ANY).map(|numbers| numbers.first().map_or(1.0, |first| first.abs()));
    let gain = match (&*actuator.tag, actuator.raw("biastype")) {
        ("motor", _) => Some(1.0),
        ("general", None | Some("none")) => Some(first("gainprm")?),
        _ => None,
    };
    let commanded =
        gain.zip(limited(actuator, "ctrlrange", "ctrllimited")?).map(|(gain, range)| gain * strongest(range));
    let most = limited(actuator, "forcerange", "forcelimited")?.map(strongest).into_iter().chain(commanded);
    Ok(most.reduce(f64::min).zip(Some(first("gear")?)).map(|(force, gear)| force * gear))
}
