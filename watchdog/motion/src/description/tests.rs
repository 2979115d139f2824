use proptest::prelude::*;

use super::*;
use crate::examples::{SIX_AXIS as EXAMPLE, fit, parse};
use crate::fitting::FittedArm;

fn load(text: &str) -> Result<FittedArm, Problem> {
    fit(text, 0.75)
}

fn joint(name: &str, kind: &str, parent: &str, child: &str) -> String {
    let ends = format!("<parent link='{parent}'/><child link='{child}'/>");
    format!("<joint name='{name}' type='{kind}'>{ends}<limit upper='1'/></joint>")
}

/// A new link and its joint.
fn hung(child: &str, kind: &str, parent: &str) -> String {
    format!("<link name='{child}'/>{}", joint(child, kind, parent, child))
}

fn extended(more: &str) -> String {
    EXAMPLE.replace("</robot>", &format!("{more}</robot>"))
}

#[test]
fn each_error_names_its_line_and_cause() {
    let looped = "<link name='a'/><link name='b'/>".to_owned()
        + &joint("ab", "fixed", "a", "b")
        + &joint("ba", "fixed", "b", "a");
    let (second_parent, deep) =
        (joint("again", "fixed", "base", "wrist"), "<a>".repeat(5000) + &"</a>".repeat(5000));
    let crowd: String = (0..512).map(|number| format!("<link name='{number}'/>")).collect();
    let long: String = (0..7)
        .map(|n| hung(&format!("tool{}", "x".repeat(n + 1)), "revolute", &format!("tool{}", "x".repeat(n))))
        .collect();
    let ball = "<visual><geometry><sphere radius='0.1'/></geometry></visual>".repeat(MAX_SHAPES);
    let heaps: String = (0..9)
        .map(|n| {
            format!("<link name='{n}'>{ball}</link>")
                + &joint(&format!("j{n}"), "fixed", "base", &n.to_string())
        })
        .collect();
    for (more, cause) in [
        (&looped[..], "part of a cycle"),
        (&second_parent, "`wrist` is the child of a second joint"),
        ("<link name='loose'/>", "no joint connects the links `base` and `loose`"),
        ("<link name='wrist'/>", "duplicate link `wrist`"),
        ("<xacro:arm/>", "xacro that was not expanded"),
        ("<x:arm xmlns:x='http://ros.org/wiki/xacro'/>", "`<xacro:arm>` is xacro"),
        (&deep, "deeper than 64"),
        (&crowd, "limit of 512"),
        (&heaps, "limit of 2048"),
        (&long, "13 moving joints"),
        ("<link name=a/>", "not well-formed"),
    ] {
        let problem = load(&extended(more)).unwrap_err();
        assert!(
            problem.cause.contains(cause) && problem.line == Some(EXAMPLE.lines().count()),
            "{cause}: {problem}"
        );
    }
    let waist = "<joint name=\"waist\"";
    for (old, new, at, cause) in [
        ("0 0 0.11", "0 NaN 0.11", "0 0 0.11", "not 3 finite numbers"),
        ("0 0 0.11", "0, 0, 0.11", "0 0 0.11", "not 3 finite numbers"),
        ("0 0 0.11", "0 0 110", "0 0 0.11", "in metres"),
        ("0 0 0.11", "0 0 ${length}", "0 0 0.11", "xacro that was not expanded"),
        ("\"continuous\"", "\"continous\"", "continuous", "did you mean `continuous`"),
        ("\"continuous\"", "\"floating\"", "continuous", "bolted down"),
        ("\"continuous\">", "\"continuous\"><mimic joint='waist'/>", "continuous", "mimics"),
        ("<child link=\"wrist\"", "<child link=\"rist\"", "<child link=\"wrist\"", "link `rist` is missing"),
        ("lower=\"-2.9\" upper=\"2.9\"", "lower=\"-170\" upper=\"170\"", waist, "in radians"),
        ("lower=\"-2.9\" upper=\"2.9\"", "", waist, "no room to move"),
        ("<axis xyz=\"0 0 1\"", "<axis xyz=\"0 0 0\"", waist, "no direction"),
        ("effort=\"50\"", "effort=\"1\"", "<joint name=\"elbow\"", "`elbow` is too weak"),
        (
            "lower=\"-2.2\" upper=\"2.2\"",
            "lower=\"-2.2\" upper=\"-2.1\"",
            "<link name=\"tool\"",
            "no room to point down",
        ),
        ("<robot ", "<!DOCTYPE robot [<!ENTITY a 'b'>]><robot ", "<robot ", "DTD"),
    ] {
        let problem = load(&EXAMPLE.replacen(old, new, 1)).unwrap_err();
        let line = phy_model::text::line_at(EXAMPLE, EXAMPLE.find(at).unwrap());
        assert!(problem.to_string().contains(cause) && problem.line == Some(line), "{cause}: {problem}");
    }
    assert!(load(&extended(&" ".repeat(MAX_BYTES))).unwrap_err().cause.contains("1 MiB"));
}

#[test]
fn the_arm_ends_where_its_fingers_fork_and_a_single_jaw_is_no_wrist() {
    let tips = |more: &[String]| {
        let description = parse(&extended(&more.concat())).unwrap();
        Vec::from_iter(description.tips().iter().map(|tip| description.links[*tip].name.clone()))
    };
    assert_eq!(tips(&[hung("camera", "fixed", "forearm"), hung("head", "revolute", "base")]), ["tool"]);
    assert_eq!(tips(&[hung("left", "prismatic", "tool"), hung("right", "prismatic", "tool")]), ["tool"]);
    assert_eq!(tips(&[hung("Jaw", "revolute", "tool")]), ["tool"]);
    assert_eq!(tips(&[hung("gripper_roll", "revolute", "tool")]), ["gripper_roll"]);
    let second_arm = [hung("a", "revolute", "base"), hung("b", "prismatic", "a"), hung("c", "revolute", "b")];
    assert_eq!(tips(&second_arm), ["tool", "c"]);
}

#[test]
fn the_simulators_gripper_points_toward_what_it_replaces() {
    let tip = |more: &str| load(&extended(more)).unwrap().tip;
    assert_eq!(tip(""), ("tool".to_owned(), Vec3::Z));
    let recessed = hung("socket", "fixed", "tool").replace("<limit", "<origin xyz='0 0 -0.03'/><limit");
    assert_eq!(tip(&recessed), ("socket".to_owned(), Vec3::Z));
    let turned = EXAMPLE.replace(
        "<origin xyz=\"0 0 0.02\"/>\n  </joint>\n\n  <link name=\"tool",
        "<origin xyz='0 0 0.02' rpy='-1.5708 0 0'/></joint><link name=\"tool",
    );
    assert_eq!(load(&turned).unwrap().tip, ("tool".to_owned(), Vec3::NEG_Y));
}

#[test]
fn what_exporters_write_for_no_limit_reads_as_none() {
    for (lower, upper) in [("-inf", "inf"), ("-1e16", "1e16"), ("-3.4028e+38", "INF")] {
        let limits = format!("lower='{lower}' upper='{upper}'");
        let text = EXAMPLE.replacen("lower=\"-2.9\" upper=\"2.9\"", &limits, 1);
        let chain = load(&text.replace("effort=\"50\"", "effort='inf'")).unwrap().model.chain;
        assert_eq!(chain.links[0].joint.limits, [-std::f64::consts::TAU, std::f64::consts::TAU]);
        assert!(chain.joints().all(|joint| joint.effort <= 100.0 && joint.speed.is_finite()));
    }
    let one_sided = EXAMPLE.replacen("lower=\"-2.9\"", "lower='-inf'", 1);
    assert!(load(&one_sided).unwrap_err().cause.contains("more than three times round"));
}

#[test]
fn prefixes_that_are_never_declared_change_nothing() {
    let gazebo =
        "<gazebo><robotNamespace/><sensor:camera a:b='c'><interface:camera/></sensor:camera></gazebo>";
    assert_eq!(parse(&extended(gazebo)), parse(EXAMPLE));
}

#[test]
fn roll_pitch_and_yaw_turn_about_the_fixed_axes_in_that_order() {
    let quarter = std::f64::consts::FRAC_PI_2;
    let turned = EXAMPLE.replace("xyz=\"0 0 0.11\"", &format!("xyz='1 2 3' rpy='{quarter} 0 {quarter}'"));
    let origin = parse(&turned).unwrap().joints[3].origin;
    assert!((origin * Vec3::new(0.1, 0.2, 0.3)).distance(Vec3::new(1.3, 2.1, 3.2)) < 1e-12);
}

#[test]
fn names_from_the_file_reach_the_profile_as_plain_and_distinct_words() {
    let text = EXAMPLE
        .replace("\"waist\"", "\"a|b&#x9b;`\"")
        .replace("\"shoulder\"", "\"up\"")
        .replace("\"elbow\"", "\"UP_\"");
    let chain = load(&text).unwrap().model.chain;
    let names: Vec<&str> = chain.joints().map(|joint| &*joint.name).take(3).collect();
    assert_eq!(names, ["a_b__", "up_", "UP__"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_file_is_a_sound_tree_or_an_error_with_a_line(
        edits in prop::collection::vec(
            (any::<prop::sample::Index>(), "|0|-1|1e308|1e-320|nan|0 0 0|9 9 9|base|wrist|tool|fixed|prismatic|\"/><|&a;|é\u{1b}"),
            1..4,
        ),
    ) {
        // Every second piece is the value of an attribute.
        let mut pieces: Vec<&str> = EXAMPLE.split('"').collect();
        for (at, value) in &edits {
            let at = 2 * at.index(pieces.len() / 2) + 1;
            pieces[at] = value;
        }
        let text = pieces.join("\"");
        match parse(&text) {
            Ok(urdf) => {
                prop_assert_eq!(urdf.joints.len() + 1, urdf.links.len());
                for link in (0..urdf.links.len()).filter(|&link| link != urdf.root) {
                    prop_assert_eq!(urdf.joints_to(link)[0].parent, urdf.root);
                }
                prop_assert!(urdf.joints.iter().all(|joint| joint.origin.is_finite() && joint.axis.is_finite()));
                // Fitting an arm is slow, so only some go on.
                if edits[0].0.index(8) == 0 {
                    match load(&text) {
                        Ok(fitted) => prop_assert!(fitted.model.chain.allows(&fitted.model.home)),
                        Err(problem) => prop_assert!(problem.line.is_some()),
                    }
                }
            }
            Err(problem) => prop_assert!(problem.line.is_some_and(|line| line <= text.lines().count()), "{}", problem),
        }
    }
}
