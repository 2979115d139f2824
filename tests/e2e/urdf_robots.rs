//! Robots with meshes, with grippers of their own, with two arms or on wheels, and the built-in SO-101.

use serde_json::Value;

use crate::support::Sandbox;

const SORTING: &str = include_str!("../../scenarios/urdf/sorting.toml");
const SIX_AXIS: &str = include_str!("../../scenarios/urdf/six_axis.urdf");

/// The URDF is in one package, and its mesh in another.
fn with_hinged_jaw() -> Sandbox {
    let (sandbox, hand) = (Sandbox::new(), include_str!("../fixtures/urdf/hinged_jaw.part"));
    sandbox.write("src/arm/urdf/arm.urdf", SIX_AXIS.replace("</robot>", hand));
    sandbox.write("src/hand/meshes/palm.obj", include_str!("../fixtures/urdf/palm.obj"));
    sandbox
}

fn solve(sandbox: &Sandbox, scenario: &str) -> Value {
    let report =
        sandbox.run(&format!("--sim {scenario} --workspace ws --json")).expect(0, "state_hash").json();
    assert!(report["goals"].as_array().unwrap().iter().all(|goal| goal["truly_met"] == true), "{report}");
    assert_eq!(report["revisions"], 0, "{report}");
    report
}

#[test]
fn a_run_with_its_own_gripper_replays_and_shows_its_mesh_after_the_package_is_gone() {
    let sandbox = with_hinged_jaw();
    sandbox.run("init lab --arm src/arm/urdf/arm.urdf").expect(0, "wrote");
    assert!(sandbox.read("lab/first.toml").contains("Its own gripper"));
    let report = solve(&sandbox, "lab/first.toml");
    std::fs::remove_dir_all(sandbox.path("src")).unwrap();
    assert_eq!(sandbox.expect_replay(0)["state_hash"], report["state_hash"]);
    let trajectory = sandbox.journal().unwrap().trajectory().unwrap();
    let last = trajectory.segments().last().unwrap().frames().unwrap().pop().unwrap();
    let meshes = last.figure.solids.iter().filter_map(|solid| solid.mesh.as_ref());
    assert_eq!(Vec::from_iter(meshes.map(|mesh| mesh.triangles.len())), [20]);
}

#[test]
fn a_watchdog_sends_each_mesh_once() {
    use phy_workspaces::control::{Reply, Request};
    let sandbox = with_hinged_jaw();
    sandbox.run("init lab --arm src/arm/urdf/arm.urdf").expect(0, "wrote");
    let _watchdog = sandbox.serve("--sim lab/first.toml");
    let mut client = sandbox.client().unwrap();
    let counts = [(); 2].map(|()| match client.call(&Request::Figure).unwrap() {
        Reply::Figure { meshes, .. } => meshes.len(),
        other => panic!("{other:?}"),
    });
    assert_eq!(counts, [1, 0]);
}

#[test]
fn a_missing_mesh_is_named_and_a_broken_or_unscaled_one_is_refused() {
    let sandbox = with_hinged_jaw();
    sandbox.write("cell.toml", SORTING.replace("six_axis.urdf", "src/arm/urdf/arm.urdf"));
    let urdf = sandbox.read("src/arm/urdf/arm.urdf");
    let line = 1 + urdf.lines().position(|line| line.contains("palm.obj")).unwrap();
    for (old, new, code, message) in [
        ("palm.obj", "absent.stl", 0, "the mesh `package://hand/meshes/absent.stl` is missing"),
        (
            "palm.obj",
            "palm.glb",
            0,
            "the mesh `package://hand/meshes/palm.glb` is of a format that is not read",
        ),
        ("0.001 0.001 0.001", "1 1 1", 2, "the mesh `package://hand/meshes/palm.obj` reaches 105 m"),
    ] {
        sandbox.write("src/arm/urdf/arm.urdf", urdf.replace(old, new));
        sandbox.run("check cell.toml").expect(code, &format!("src/arm/urdf/arm.urdf:{line}: {message}"));
    }
    sandbox.write("src/hand/meshes/palm.obj", "v 0 0 0\nf 1 2 3\n");
    sandbox.run("check cell.toml").expect(2, "palm.obj: this is not a sound OBJ file");
}

#[test]
fn a_run_that_stored_its_urdf_without_meshes_goes_on_without_them() {
    let (sandbox, mesh) = (with_hinged_jaw(), "src/hand/meshes/palm.obj");
    sandbox.write("cell.toml", SORTING.replace("six_axis.urdf", "src/arm/urdf/arm.urdf"));
    std::fs::rename(sandbox.path(mesh), sandbox.path("away")).unwrap();
    let (report, stored) = (solve(&sandbox, "cell.toml"), sandbox.read("ws/scenario.toml"));
    std::fs::rename(sandbox.path("away"), sandbox.path(mesh)).unwrap();
    assert_eq!(sandbox.expect_replay(0)["state_hash"], report["state_hash"]);
    solve(&sandbox, "cell.toml");
    assert_eq!(sandbox.read("ws/scenario.toml"), stored);
}

#[test]
fn an_mjcf_arm_picks_with_its_linkage_and_replays_without_its_files() {
    let sandbox = Sandbox::new();
    sandbox.write("src/arm.xml", include_str!("../fixtures/urdf/linkage.xml"));
    sandbox.write("src/linkage_hand.xml", include_str!("../fixtures/urdf/linkage_hand.xml"));
    sandbox.run("init lab --arm src/arm.xml").expect(0, "wrote");
    assert!(sandbox.read("lab/first.toml").contains("Its own gripper opens 80 mm"));
    let report = solve(&sandbox, "lab/first.toml");
    std::fs::remove_dir_all(sandbox.path("src")).unwrap();
    assert_eq!(sandbox.expect_replay(0)["state_hash"], report["state_hash"]);
}

#[test]
fn a_description_with_two_arms_uses_both() {
    let inner = &SIX_AXIS[SIX_AXIS.find("<link ").unwrap()..SIX_AXIS.find("</robot>").unwrap()];
    let arm = |side: &str, y: f64| {
        let mount = format!(
            "<joint name='{side}' type='fixed'><parent link='bench'/><child link='{side}_base'/><origin xyz='0 {y} 0'/></joint>"
        );
        inner.replace("name=\"", &format!("name=\"{side}_")).replace("link=\"", &format!("link=\"{side}_"))
            + &mount
    };
    let sandbox = Sandbox::new();
    sandbox.write(
        "pair.urdf",
        format!("<robot name='pair'><link name='bench'/>{}{}</robot>", arm("right", -0.5), arm("left", 0.5)),
    );
    sandbox.run("init lab --arm pair.urdf").expect(0, "wrote");
    solve(&sandbox, "lab/first.toml");
    assert!(sandbox.read("ws/EMBODIED.md").contains("left.left_elbow"));
    let trajectory = sandbox.journal().unwrap().trajectory().unwrap();
    let frames: Vec<_> = trajectory.segments().iter().flat_map(|segment| segment.frames().unwrap()).collect();
    for arm in 0..2 {
        assert!(frames.iter().any(|frame| frame.robots[0].tools[arm].z < 0.8), "arm {arm} never came down");
    }
}

#[test]
fn an_arm_on_wheels_carries_from_one_table_to_another() {
    let sandbox = Sandbox::new();
    sandbox.write("six_axis.urdf", SIX_AXIS);
    sandbox.write(
        "mobile.toml",
        r#"format = 1
name = "errand"
instruction = "Bring the puck to the tray on the other table."
room = { size = [5.0, 4.0] }
robots = [{ id = "arm", model = "six_axis.urdf", pose = [0.0, 0.0, 1.0], base = "wheels" }]
objects = [
  { id = "near", kind = "table", pose = [1.3, 0.0, 0.0], size = [0.4, 0.8, 0.75] },
  { id = "far", kind = "table", pose = [-1.3, 0.5, 0.0], size = [0.4, 0.8, 0.7] },
  { id = "puck", kind = "puck", on = "near", at = [-0.1, 0.1] },
  { id = "tray", kind = "tray", on = "far", at = [0.08, 0.0], size = [0.16, 0.16, 0.02] },
]
goals = [{ id = "moved", kind = "in", object = "puck", container = "tray" }]
"#,
    );
    solve(&sandbox, "mobile.toml");
    assert!(sandbox.records().iter().any(|record| record.action.action_type == "navigate_to"));
}

#[test]
fn the_built_in_so101_stands_on_a_table_and_picks_with_its_one_jaw() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "desk.toml",
        r#"format = 1
name = "desk"
instruction = "Put the puck in the tray."
robots = [{ id = "arm", model = "so101", pose = [0.0, 0.0, 0.0], mount_m = 0.7 }]
objects = [
  { id = "table", kind = "table", pose = [0.1, 0.0, 0.0], size = [0.6, 0.6, 0.7] },
  { id = "tray", kind = "tray", on = "table", at = [0.13, 0.1], size = [0.12, 0.12, 0.015] },
  { id = "puck", kind = "puck", on = "table", at = [0.13, -0.1], size = [0.025, 0.025, 0.025], mass_kg = 0.02 },
]
goals = [{ id = "moved", kind = "in", object = "puck", container = "tray" }]
"#,
    );
    solve(&sandbox, "desk.toml");
    assert!(sandbox.read("ws/EMBODIED.md").contains("arm.wrist_flex"));
}
