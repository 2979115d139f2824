//! The SO-101 with a calibrated camera, on the emulated arm.

use rustix::process::Signal;

use crate::arm_work::{ask, is_near};
use crate::support::{Arm, Process, Pty, Sandbox, signal, without};

const SERVE: &str = "--robot arm/arm.toml --unattended";
const CONFIRM: &str = r#"act --workspace ws confirm {"object": "cube", "support": "bowl"}"#;

fn served(edit: impl FnOnce(String) -> String) -> (Sandbox, Arm, Process) {
    let sandbox = Sandbox::new();
    let arm = Arm::with_sight(&sandbox);
    sandbox.write("arm/arm.toml", edit(sandbox.read("arm/arm.toml")));
    let watchdog = sandbox.serve(SERVE);
    (sandbox, arm, watchdog)
}

#[test]
fn a_cube_and_a_bowl_that_were_moved_are_found_and_the_camera_is_the_witness() {
    let (sandbox, mut arm, _watchdog) = served(|file| file);
    arm.order("put bowl 0.25 0.08 0.015 0.4");
    arm.order("put cube 0.2 -0.08 0.0125 0.5");
    ask(&sandbox, "put the cube in the bowl", "")
        .expect(0, "The camera sees cube in bowl")
        .expect(0, "✓ cube: seen at");
    assert!(is_near(arm.truth().objects["cube"], [0.25, 0.08, 0.0165], 0.015), "{:?}", arm.truth());
}

#[test]
fn the_gripper_never_outranks_a_camera_that_saw_otherwise() {
    let (sandbox, mut arm, _watchdog) = served(|file| format!("placing_evidence = 'gripper'\n{file}"));
    sandbox.run(r#"act --workspace ws pick {"object": "cube"}"#).expect(0, "Picked up");
    sandbox
        .run(r#"act --workspace ws place {"object": "cube", "x": 0.22, "y": -0.1, "z": 0.0165}"#)
        .expect(0, "Put cube down");
    arm.order("put cube 1 1 0.0125");
    sandbox.run(CONFIRM).expect(1, "the camera sees that cube is not in bowl");
}

#[test]
fn a_frozen_or_bumped_camera_gives_no_evidence_and_the_operator_is_asked() {
    let (sandbox, mut arm, _watchdog) = served(|file| file);
    arm.order("put cube 0.22 -0.1 0.0165");
    ask(&sandbox, "put cube in bowl", "").expect(0, "✓ cube: seen at (0.22, -0.10");
    for (fault, warning) in [("freeze", "its picture is frozen"), ("bump", "phy-console calibrate")] {
        arm.order(fault);
        ask(&sandbox, "put cube in bowl", "").expect(1, "no evidence that cube is in bowl");
        sandbox.await_status(warning, |status| status.problems.iter().any(|it| it.cause.contains(warning)));
        ask(&sandbox, "put cube in bowl", "y\\n").expect(0, "The operator confirms");
        arm.order("mend");
    }
    assert_eq!(arm.truth().goal_writes, [0; 6], "looking and asking move nothing");
}

#[test]
fn a_second_camera_stands_in_for_one_that_fails() {
    let (sandbox, mut arm, _watchdog) =
        served(|file| file + "[[cameras]]\nname = 'side'\ncommand = ['cat', 'side.png']\n");
    arm.order("put cube 0.22 -0.1 0.0165");
    arm.order("bump");
    ask(&sandbox, "put cube in bowl", "").expect(0, "✓ cube: seen at (0.22, -0.10");
    sandbox
        .await_status("a warning", |status| status.problems.iter().any(|it| it.cause.contains("calibrate")));
}

#[test]
fn a_thing_that_was_shown_is_found_elsewhere_in_the_next_run() {
    let (sandbox, mut arm, watchdog) = served(|file| without(&file, &["\"cube\""]));
    sandbox.run(r#"act --workspace ws move_to {"x": 0.22, "y": 0.09, "z": 0.07}"#).expect(0, "Moved");
    sandbox.run(r#"act --workspace ws move_to {"x": 0.22, "y": 0.09, "z": 0.027}"#).expect(0, "Moved");
    sandbox.run("teach --workspace ws block").expect(0, "block is here");
    sandbox.run(r#"act --workspace ws move_to {"x": 0.15, "y": 0.0, "z": 0.12}"#).expect(0, "Moved");
    signal(watchdog.id(), Signal::TERM);
    watchdog.finish().expect(0, "parking arm");

    arm.order("put cube 0.25 0.02 0.0125 0.3");
    let _watchdog = sandbox.serve(SERVE);
    ask(&sandbox, "pick up block", "").expect(0, "success");
    assert_eq!(arm.truth().held.as_deref(), Some("cube"));
}

#[test]
fn check_tells_each_cameras_state() {
    let sandbox = Sandbox::new();
    let (mut arm, check) = (Arm::with_sight(&sandbox), || sandbox.run("check arm/arm.toml"));
    check().expect(0, "the camera is calibrated").expect(0, "It has not moved");
    for (fault, text) in [("freeze", "its picture is frozen"), ("bump", "phy-console calibrate")] {
        arm.order(fault);
        check().expect(1, text);
        arm.order("mend");
    }
    sandbox.write("arm/arm.cameras.json", "{");
    check().expect(1, "this is no calibration of cameras");
    std::fs::remove_file(sandbox.path("arm/arm.cameras.json")).unwrap();
    check().expect(0, "the camera is not calibrated");
}

#[test]
fn calibrating_needs_a_terminal_the_stop_test_and_a_yes_and_space_ends_it() {
    let (sandbox, line) = (Sandbox::new(), "calibrate --robot arm/arm.toml --workspace ws");
    let mut arm = Arm::plug_in(&sandbox);
    sandbox.run(line).expect(2, "needs a terminal for its stop key");
    sandbox.run(&format!("{line} --camera camra")).expect(2, "did you mean `camera`?");
    let mut pty = Pty::open(&sandbox, line);
    pty.see("First the stop test");
    assert_eq!(arm.truth().torque, [false; 6]);
    pty.press("y");
    pty.see("Press Space now");
    pty.press(" ");
    pty.see("Reset the stop");
    let folded = arm.truth().fingertip;
    pty.press("y");
    arm.await_truth("the arm to set off", |truth| !is_near(truth.fingertip, folded, 0.02));
    pty.press(" ");
    assert_eq!(pty.finish(), 3);
    assert!(is_near(arm.truth().fingertip, arm.after(0.5).fingertip, 0.001));
    assert!(!sandbox.path("arm/arm.cameras.json").exists());
    sandbox.run("torque-off --robot arm/arm.toml --yes").expect(0, "torque off");
}

#[test]
fn ctrl_z_stops_a_calibration_and_a_no_gives_the_terminal_back() {
    let sandbox = Sandbox::new();
    let _arm = Arm::plug_in(&sandbox);
    let mut pty = Pty::open(&sandbox, "calibrate --robot arm/arm.toml --workspace ws");
    pty.see("First the stop test");
    pty.press("\x1a");
    sandbox.await_status("the stop", |status| status.estop);
    pty.press("n");
    pty.see("nothing has been calibrated");
    assert_eq!(pty.finish(), 1);
}

#[test]
fn a_tag_is_printed_to_fit_its_thing() {
    let sandbox = Sandbox::new();
    let (first, second) = (sandbox.run("tag 0 --top 0.03"), sandbox.run("tag 1 --top 0.03"));
    let width = r#"width="21.0mm""#;
    assert_ne!(first.expect(0, width).stdout, second.expect(0, width).stdout);
    sandbox.run("tag 999").expect(2, "tags are numbered");
}
