//! Robots from URDFs: solved by the usual planner, held to their limits, and kept with their runs.

use phy_sim::{Scenario, Simulator};
use phy_watchdog::Driver;
use phy_workspaces::action::Status;
use serde_json::json;

use crate::support::Sandbox;

const SORTING: &str = include_str!("../../scenarios/urdf/sorting.toml");
const SIX_AXIS: &str = include_str!("../../scenarios/urdf/six_axis.urdf");

/// The scenario is in a folder of its own, and the URDF's name has capitals.
fn with(urdf: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("cell/sorting.toml", SORTING.replace("six_axis.urdf", "parts/My Arm.urdf"));
    sandbox.write("cell/parts/My Arm.urdf", urdf);
    sandbox
}

fn solve(sandbox: &Sandbox) -> serde_json::Value {
    let report = sandbox.run("--sim cell/sorting.toml --workspace ws --json").expect(0, "state_hash").json();
    assert!(report["goals"].as_array().unwrap().iter().all(|goal| goal["truly_met"] == true), "{report}");
    assert_eq!(report["revisions"], 0, "{report}");
    report
}

#[test]
fn a_run_replays_forks_and_benches_after_its_urdf_is_gone() {
    let sandbox = with(SIX_AXIS);
    let report = solve(&sandbox);
    assert!(sandbox.read("ws/EMBODIED.md").contains("arm.forearm_roll"));
    sandbox.write("cell/parts/My Arm.urdf", SIX_AXIS.replace("0 0 0.11", "0 0 0.12"));
    sandbox.run("--sim cell/sorting.toml --workspace ws --json").expect(2, "another scenario");

    std::fs::remove_dir_all(sandbox.path("cell")).unwrap();
    assert_eq!(sandbox.expect_replay(0)["state_hash"], report["state_hash"]);
    let forked =
        sandbox.run("replay ws --fork-at=6 --seed=9 --json --workspace fork").expect(0, "state_hash").json();
    assert_eq!(forked["goals"][1]["truly_met"], true);
    sandbox.run("bench ws/scenario.toml --seeds 2 --no-faults").expect(0, "100.0 (");
}

#[test]
fn init_writes_a_scenario_that_the_arm_solves_wherever_its_hand_points() {
    // The last link is turned over, so that its Z points back into the wrist.
    let turned = include_str!("../fixtures/urdf/seven_axis.urdf")
        .replace(r#"xyz="0 0 0.1""#, r#"xyz="0 0 0.1" rpy="3.14159265 0 0""#);
    let sandbox = Sandbox::new();
    sandbox.write("it's.urdf", turned);
    sandbox.run("init lab --arm it's.urdf").expect(0, "phy-console --sim lab/first.toml");
    assert!(sandbox.read("lab/first.toml").contains("tip_axis = [0.0, 0.0, -1.0]"));
    sandbox.run("--sim lab/first.toml --headless").expect(0, "1 of 1 goals are met");
    sandbox.run("init lab --arm it's.urdf").expect(1, "exists already");
    sandbox.run("init other --arm none.urdf").expect(2, "none.urdf: there is no such file");
    sandbox.run("init other --arm lab/first.toml").expect(2, "not a URDF");
}

#[test]
fn arms_of_other_builds_solve_the_same_scenario_with_rehearsal() {
    for urdf in [include_str!("../fixtures/urdf/scara.urdf"), include_str!("../fixtures/urdf/five_axis.urdf")]
    {
        let report =
            with(urdf).run("--sim cell/sorting.toml --rehearse --json").expect(0, "state_hash").json();
        assert!(report["goals"].as_array().unwrap().iter().all(|goal| goal["truly_met"] == true), "{report}");
        assert!(report["sim_seconds"].as_f64().unwrap() < 40.0, "links without a mass do not slow it");
    }
}

#[test]
fn what_is_out_of_reach_is_refused() {
    let sandbox = with(SIX_AXIS);
    let _watchdog = sandbox.serve("--sim cell/sorting.toml --speed max");
    sandbox
        .run(r#"act --workspace ws move_to {"x": 0.6, "y": 0, "z": 0.9}"#)
        .expect(1, "beyond the arm's reach");
    sandbox.write("cell/far.toml", sandbox.read("cell/sorting.toml").replace("[0.0, 0.06]", "[0.3, 0.5]"));
    sandbox.run("check cell/far.toml").expect(2, "`stacked` is unreachable");
}

#[test]
fn no_joint_passes_its_velocity_and_the_hand_arrives() {
    let sandbox = with(SIX_AXIS.replacen("velocity=\"2.0\"", "velocity=\"0.2\"", 1));
    let mut simulator = Simulator::new(&Scenario::load(&sandbox.path("cell/sorting.toml")).unwrap(), 1);
    let (profile, scene) = (simulator.profiles().remove(0), simulator.scene());
    let parameters = json!({"x": -0.2, "y": 0.4, "z": 1.0});
    let command =
        profile.admit("move_to", parameters.as_object().unwrap(), scene.robots["arm"].pose, &scene).unwrap();
    assert!(simulator.start(0, &command).is_none());
    let mut fastest: f64 = 0.0;
    let outcome = (0..50_000).find_map(|_| {
        let before = simulator.state(0).joints[0];
        let ended = simulator.tick().unwrap().pop();
        fastest = fastest.max((simulator.state(0).joints[0] - before).abs() / 0.004);
        ended
    });
    assert_eq!(outcome.unwrap().1.status, Status::Completed);
    assert!((0.1..=0.2).contains(&fastest), "{fastest}");
    assert!(simulator.state(0).tools[0].position.distance(command.point().unwrap()) < 0.001);
}

#[test]
fn line_ends_and_byte_order_marks_change_nothing() {
    let text =
        |sandbox: Sandbox| Scenario::load(&sandbox.path("cell/sorting.toml")).unwrap().text().to_owned();
    let windows = format!("\u{feff}{}", SIX_AXIS.replace('\n', "\r\n"));
    let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let usual = text(with(SIX_AXIS));
    assert!(usual.contains(SIX_AXIS) && text(with(windows)) == usual && text(with(wide)) == usual);
}

#[test]
fn an_error_names_the_file_that_has_it() {
    let sandbox = with("<robot name='a'>\n<link name='a'/>\n<joint name='b' type='ball&#x9b;'/>\n</robot>");
    let ran = sandbox.run("check cell/sorting.toml");
    ran.expect(2, "cell/parts/My Arm.urdf:3: unknown joint type `ball");
    assert!(!ran.stderr.contains('\u{9b}'));
    sandbox.write("cell/six_axis.urdf", SIX_AXIS);
    sandbox.run("check cell/six_axis.urdf").expect(2, "name it as the `model`");
    for (old, new, message) in [
        ("six_axis.urdf", "absent.urdf", "cell/wrong.toml:12: there is no file `absent.urdf`"),
        (
            "mount_m = 0.75",
            "tip = \"flang\"",
            "cell/wrong.toml:14: unknown ref `flang` in `tip`; did you mean `flange`",
        ),
        ("six_axis.urdf", "bench_arm", "cell/wrong.toml:14: `mount_m` applies only to a URDF"),
    ] {
        sandbox.write("cell/wrong.toml", SORTING.replace(old, new));
        sandbox.run("check cell/wrong.toml").expect(2, message);
    }
}
