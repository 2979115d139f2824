use std::f64::consts::FRAC_PI_2;

use proptest::prelude::*;

use super::*;
use crate::description::{Drive, JointKind};
use crate::examples::{LINKAGE, LINKAGE_HAND, mjcf, mounting, seeded};

/// Three hinges, of which the last has this body.
fn with_body(compiler: &str, attributes: &str, inside: &str) -> Description {
    let body = format!("<body name='it' {attributes}>{inside}</body>");
    let chain = format!("<body><joint/><body><joint/><body><joint/>{body}</body></body></body>");
    mjcf(&format!("<mujoco><compiler {compiler}/><worldbody>{chain}</worldbody></mujoco>"), "").unwrap()
}

#[test]
fn each_way_to_write_a_turn_gives_the_same_frame() {
    for (compiler, turn) in [
        ("", "quat='1 1 1 1'"),
        ("", "euler='90 90 0'"),
        ("eulerseq='XYZ' angle='radian'", "euler='1.5707963268 0 1.5707963268'"),
        ("eulerseq='zxy'", "euler='90 90 0'"),
        ("", "axisangle='1 1 1 120'"),
        ("", "xyaxes='0 2 0 0 1 1'"),
    ] {
        let description = with_body(compiler, turn, "");
        let frame = description.drawn_frame(description.link_named("it").unwrap());
        assert!((frame * Vec3::new(1.0, 2.0, 3.0)).distance(Vec3::new(3.0, 1.0, 2.0)) < 1e-9, "{turn}");
    }
}

#[test]
fn a_joint_turns_about_its_anchor_and_counts_from_its_reference() {
    let description = with_body("", "pos='1 0 0'", "<joint pos='0.5 0 0' ref='30' range='0 180'/>");
    let way = description.joints_to(description.link_named("it").unwrap());
    let [.., hinge, weld] = way[..] else { panic!() };
    let at = |degrees: f64| (hinge.pose(degrees.to_radians()) * weld.origin).translation;
    assert!(at(30.0).distance(Vec3::X) < 1e-9 && at(120.0).distance(Vec3::new(1.5, -0.5, 0.0)) < 1e-9);
    assert_eq!((hinge.kind, hinge.range), (JointKind::Revolute, [0.0, 2.0 * FRAC_PI_2]));
}

#[test]
fn defaults_actuators_and_geoms_give_joints_and_links_their_figures() {
    let description = mjcf(LINKAGE, LINKAGE_HAND).unwrap();
    let joint = |name: &str| description.joints.iter().find(|joint| joint.name == name).unwrap();
    let efforts = ["waist", "wrist", "left", "left_pad"].map(|name| joint(name).effort);
    assert_eq!(efforts, [Some(60.0), Some(15.0), Some(1.0), None]);
    assert_eq!((joint("waist").axis, joint("elbow").axis, joint("waist").armature), (Vec3::Z, Vec3::Y, 0.05));
    assert!(matches!(joint("right").drive, Drive::Mimic { .. }) && joint("left_pad").drive == Drive::Passive);
    let (base, hand) = (description.link_named("base").unwrap(), description.link_named("hand").unwrap());
    assert_eq!(
        (description.link_named("ball"), description.drawn_frame(base).translation),
        (None, Vec3::ZERO)
    );
    assert!((description.masses(hand)[0].kg - 600.0 * 0.03 * 0.08 * 0.04).abs() < 1e-6);
    assert_eq!(description.visuals(hand)[0].color, [51, 102, 255]);
}

#[test]
fn each_error_names_its_file_line_and_cause() {
    for (is_in_hand, old, new, cause) in [
        (false, "class=\"roll\"/>", "class=\"rol\"/>", "did you mean `roll`"),
        (false, "linkage_hand.xml", "other.xml", "`other.xml` is missing"),
        (false, "size=\"0.06 0.04\"", "size=\"0.06\"", "too few numbers for a cylinder"),
        (false, "type=\"cylinder\"", "mesh=\"foot\"", "no <mesh> has the name `foot`"),
        (false, "range=\"-120 120\"", "type=\"hing\"", "did you mean `hinge`"),
        (true, "pos=\"0 0 0.02\">", "quat=\"0 0 0 0\">", "all zero"),
        (true, "<camera ", "<attach ", "<attach> is not read"),
        (true, "<camera ", "<include file='linkage_hand.xml'/><camera ", "included twice"),
    ] {
        let (text, name) = if is_in_hand { (LINKAGE_HAND, "linkage_hand.xml") } else { (LINKAGE, "arm.xml") };
        let edited = text.replacen(old, new, 1);
        let problem = if is_in_hand { mjcf(LINKAGE, &edited) } else { mjcf(&edited, LINKAGE_HAND) }
            .unwrap_err()
            .to_string();
        let line = phy_model::text::line_at(text, text.find(old).unwrap());
        assert!(
            problem.starts_with(&format!("{name}:{line}: ")) && problem.contains(cause),
            "{cause}: {problem}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, ..seeded() })]

    #[test]
    fn a_damaged_file_is_an_arm_or_an_error_with_a_line(
        is_in_hand: bool,
        edits in prop::collection::vec(
            (any::<prop::sample::Index>(), "|0|-1|1e308|nan|0 0|5 -5|0 0 0|9 9 9|0 0 0 0 0 0|left|hand|roll|box|\"/><|é\u{1b}"),
            1..4,
        ),
    ) {
        // Every second piece is the value of an attribute.
        let mut pieces: Vec<&str> = if is_in_hand { LINKAGE_HAND } else { LINKAGE }.split('"').collect();
        for (at, value) in &edits {
            let at = 2 * at.index(pieces.len() / 2) + 1;
            pieces[at] = value;
        }
        let text = pieces.join("\"");
        let parsed = if is_in_hand { mjcf(LINKAGE, &text) } else { mjcf(&text, LINKAGE_HAND) };
        // Fitting an arm is slow, so only some go on.
        let fitted = parsed.and_then(|description| match edits[0].0.index(97) % 3 {
            0 => crate::fitting::fit(&description, &mounting(0.75)),
            _ => Ok(Vec::new()),
        });
        match fitted {
            Ok(arms) => prop_assert!(arms.iter().all(|arm| arm.model.chain.tool.is_finite() && arm.payload_kg > 0.0)),
            Err(problem) => prop_assert!(problem.path.is_some() && problem.line.is_some(), "{}", problem),
        }
    }
}
