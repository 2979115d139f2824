//! The SO-101 driver at work on the emulated arm, with no dashboard.

use phy_workspaces::evidence::Phase;
use rustix::process::Signal;

use crate::support::{Arm, Ran, Sandbox, signal};

pub fn is_near(a: [f64; 3], b: [f64; 3], metres: f64) -> bool {
    a.iter().zip(b).all(|(a, b)| (a - b).abs() < metres)
}

pub fn ask(sandbox: &Sandbox, instruction: &str, answers: &str) -> Ran {
    let script = format!("printf '{answers}' | \"$0\" ask --workspace ws '{instruction}'");
    sandbox.spawn_program("sh".as_ref(), &["-c", &script, env!("CARGO_BIN_EXE_phy-console")], &[]).finish()
}

#[test]
fn a_placing_is_a_success_only_on_the_operators_word_and_only_once() {
    let (sandbox, mut arm, _watchdog) = Arm::served();
    ask(&sandbox, "put cube in bowl", "").expect(1, "no evidence that cube is in bowl");
    assert!(is_near(arm.truth().objects["cube"], [0.22, -0.1, 0.0165], 0.008), "{:?}", arm.truth());
    let moves = arm.truth().goal_writes;

    ask(&sandbox, "put cube in bowl", "y\\n").expect(0, "✓ cube: The operator confirms that cube is in bowl");
    assert!(sandbox.read("ws/ENVIRONMENT.md").contains(r#""relation": "IN""#));
    ask(&sandbox, "put cube in bowl", "n\\n").expect(1, "the place of cube is not known");
    assert!(!sandbox.read("ws/ENVIRONMENT.md").contains(r#""relation": "IN""#));
    assert_eq!(arm.truth().goal_writes, moves, "asking moves nothing");

    let pick = sandbox.records().into_iter().find(|record| record.action.action_type == "pick").unwrap();
    assert!(
        (pick.outcome.effect["gripper_width_m"] - 0.025).abs() < 0.003
            && pick.outcome.effect["gripper_load"] > 0.15
    );
    let picture = |phase| {
        let evidence = sandbox.journal().unwrap().evidence("arm", &pick.action.id, phase).unwrap().unwrap();
        std::fs::read(sandbox.path("ws").join(evidence.picture.unwrap())).unwrap()
    };
    assert_ne!(picture(Phase::Before), picture(Phase::After));
    assert!(arm.truth().widest_steps.iter().all(|step| *step <= 60), "{:?}", arm.truth());
}

#[test]
fn what_is_taught_outlasts_the_run_and_the_gripper_may_be_the_witness() {
    let sandbox = Sandbox::new();
    let mut arm = Arm::plug_in(&sandbox);
    let file = sandbox.read("arm/arm.toml");
    sandbox.write(
        "arm/bare.toml",
        format!("placing_evidence = 'gripper'\n{}", crate::support::without(&file, &["\"bowl\""])),
    );
    let watchdog = sandbox.serve("--robot arm/bare.toml --unattended");
    sandbox.run(r#"act --workspace ws move_to {"x": 0.2, "y": 0.0, "z": 0.09}"#).expect(0, "Moved");
    assert!(is_near(arm.truth().fingertip, [0.2, 0.0, 0.09], 0.003), "{:?}", arm.truth());
    sandbox.run("teach --workspace ws ready pose").expect(0, "ready is here");
    sandbox.run("teach --workspace ws cube").expect(1, "not on the top of cube");
    sandbox.run(r#"act --workspace ws move_to {"x": 0.27, "y": 0.0, "z": 0.006}"#).expect(0, "Moved");
    sandbox.run("teach --workspace ws the mat is here, a surface, 0.06").expect(0, "mat is here");

    signal(watchdog.id(), Signal::TERM);
    watchdog.finish().expect(0, "parking arm");
    let parked = arm.after(1.0);
    assert!(
        parked.torque == [false; 6] && parked.angles[1] < -1.6 && parked.fingertip[2] < 0.03,
        "{parked:?}"
    );

    let _watchdog = sandbox.serve("--robot arm/bare.toml --unattended");
    ask(&sandbox, "put cube on mat", "").expect(0, "The gripper felt cube until it was let go on mat");
    assert!(is_near(arm.truth().objects["cube"], [0.27, 0.0, 0.0125], 0.008), "{:?}", arm.truth());
    ask(&sandbox, "send arm to ready", "").expect(0, "success");
    assert!(is_near(arm.truth().fingertip, [0.2, 0.0, 0.09], 0.003));
    sandbox.run("teach --workspace ws --forget ready").expect(0, "forgotten");
    ask(&sandbox, "send arm to ready", "").expect(1, "not in the scene");
}

#[test]
fn an_empty_grasp_and_a_lost_load_are_failures() {
    let (sandbox, mut arm, _watchdog) = Arm::served();
    arm.order("put cube 0.4 0.3 0.0125");
    ask(&sandbox, "pick up cube", "").expect(1, "the gripper closed on nothing");
    arm.order("put cube 0.22 0.09 0.0125");
    sandbox.run("teach --workspace ws --forget cube").expect(0, "forgotten");
    ask(&sandbox, "pick up cube", "").expect(0, "success");
    sandbox.run("act --workspace ws park").expect(1, "would fall");

    let placing =
        sandbox.spawn(r#"act --workspace ws place {"object": "cube", "x": 0.22, "y": -0.1, "z": 0.0165}"#);
    arm.await_truth("the cube on its way", |truth| truth.fingertip[1] < 0.05);
    arm.order("snatch");
    placing.finish().expect(1, "cube has slipped");
}

#[test]
fn what_would_hit_something_is_refused_before_the_torque_comes_on() {
    let sandbox = Sandbox::new();
    let mut arm = Arm::plug_in(&sandbox);
    let zone = "[limits]\nkeep_out = [{ name = 'laptop', min = [0.0, 0.13, 0.0], max = [0.4, 0.16, 0.5] }]\n";
    sandbox.write("arm/arm.toml", sandbox.read("arm/arm.toml") + zone);
    sandbox.run("watchdog --workspace ws --robot arm/arm.toml").expect(2, "--unattended");
    let _watchdog = sandbox.serve("--robot arm/arm.toml --unattended");
    for (action, reason) in [
        (r#"move_joints {"shoulder_lift": 1.2, "elbow_flex": 0}"#, "would touch the table"),
        (r#"move_joints {"wrist_roll": 3.0}"#, "outside the range"),
        (r#"move_to {"x": 0.22, "y": 0.09, "z": 0.01}"#, "would touch cube"),
        (r#"move_to {"x": 0.2, "y": 0.0, "z": -0.01}"#, "out of reach"),
        (r#"move_to {"x": 0.15, "y": 0.25, "z": 0.1}"#, "keep-out zone `laptop`"),
        (r#"pick {"object": "bowl"}"#, "fixed in place"),
        (r#"place {"object": "cube", "x": 0.2, "y": 0, "z": 0.02}"#, "does not hold"),
        (r#"confirm {"object": "cube", "support": "bowl"}"#, "was not put down there"),
    ] {
        sandbox.run(&format!("act --workspace ws {action}")).expect(1, reason);
    }
    let truth = arm.truth();
    assert_eq!((truth.torque, truth.goal_writes), ([false; 6], [0; 6]));
}
