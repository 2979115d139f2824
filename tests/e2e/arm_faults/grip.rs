//! The emulated gripper never goes on pressing on what it does not know, which may be a finger.

use super::go_on;
use crate::support::{Arm, Process, Sandbox, Truth};

const PICK: &str = r#"act --workspace ws pick {"object": "cube"}"#;

/// The cube is 25 mm wide, and the arm is told that it is this wide.
fn served(declared_m: f64) -> (Sandbox, Arm, Process) {
    let sandbox = Sandbox::new();
    let arm = Arm::plug_in(&sandbox);
    let size = format!("[{declared_m}, {declared_m}, 0.025]");
    sandbox.write("arm/told.toml", sandbox.read("arm/arm.toml").replace("[0.025, 0.025, 0.025]", &size));
    let watchdog = sandbox.serve("--robot arm/told.toml --unattended");
    (sandbox, arm, watchdog)
}

fn is_let_go(truth: &Truth) -> bool {
    truth.held.is_none() && (truth.goals[5] - truth.positions[5]).abs() < 10
}

#[test]
fn a_pick_opens_again_on_what_is_too_wide_or_too_narrow() {
    for declared_m in [0.017, 0.033] {
        let (sandbox, mut arm, _watchdog) = served(declared_m);
        let picking = sandbox.spawn(PICK);
        let pressing = arm.await_truth("the grip", |truth| truth.held.is_some());
        picking.finish().expect(1, "mm wide where cube should be").expect(1, "It has opened again");
        let truth = arm.truth();
        assert!(is_let_go(&truth) && truth.positions[5] > pressing.positions[5] + 100, "{truth:?}");
    }
}

#[test]
fn a_stop_or_a_fault_in_mid_grip_leaves_nothing_squeezed() {
    for fault in ["", "mute elbow_flex", "unplug"] {
        // Of the wrong width, so that however late the stop comes, the grip has not been accepted.
        let (sandbox, mut arm, _watchdog) = served(0.033);
        let (picking, mut client) = (sandbox.spawn(PICK), sandbox.client().unwrap());
        arm.await_truth("the grip", |truth| truth.held.is_some());
        if fault.is_empty() {
            client.call(&phy_workspaces::control::Request::Stop { source: "the test".into() }).unwrap();
        } else {
            arm.order(fault);
        }
        assert_ne!(picking.finish().code, 0);
        if fault == "unplug" {
            arm.order("mend");
        }
        arm.await_truth("the jaw to let go", is_let_go);
        assert!(sandbox.try_status().unwrap().estop);
    }
}

#[test]
fn the_gripper_action_keeps_only_a_known_object() {
    let (sandbox, mut arm, _watchdog) = served(0.025);
    let close = || sandbox.run(r#"act --workspace ws gripper {"percent": 0}"#);
    // A pick that is stopped as the jaw begins to close leaves the hand around the cube.
    let picking = sandbox.spawn(PICK);
    let down =
        arm.await_truth("the hand to come down", |truth| truth.fingertip[2] < 0.016 && truth.angles[5] > 0.4);
    arm.await_truth("the jaw to move", |truth| truth.angles[5] < down.angles[5] - 0.02);
    sandbox.run("estop --workspace ws").expect(0, "confirmed");
    picking.finish().expect(3, "Interrupted");
    go_on(&sandbox);
    close().expect(0, "");
    close().expect(0, "Moved the gripper");
    assert_eq!(arm.after(0.3).held.as_deref(), Some("cube"));
    assert_eq!(sandbox.records().pop().unwrap().outcome.effect.get("holds_cube"), Some(&1.0));

    sandbox.run(r#"act --workspace ws gripper {"percent": 70}"#).expect(0, "Moved the gripper");
    let closing = sandbox.spawn(r#"act --workspace ws gripper {"percent": 0}"#);
    arm.order("jam gripper");
    closing.finish().expect(1, "gripper");
    let truth = arm.truth();
    assert!(truth.goals[5] >= truth.positions[5], "{truth:?}");
}

#[test]
fn the_gripper_action_opens_again_on_anything_else() {
    let (sandbox, mut arm, _watchdog) = served(0.033);
    sandbox.run(PICK).expect(1, "It has opened again");
    sandbox.run(r#"act --workspace ws gripper {"percent": 0}"#).expect(1, "that it does not know");
    assert!(is_let_go(&arm.truth()));
}
