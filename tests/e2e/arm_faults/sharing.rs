//! Sharing the emulated arm with other programs: at the same time, and one after the other.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use phy_workspaces::control::Status;
use rustix::process::Signal;

use super::{await_stop, go_on};
use crate::support::{Arm, Sandbox, Truth, signal, wait_for, wait_until};

const SERVE: &str = "--robot arm/arm.toml --unattended";
const TURN: &str = r#"act --workspace ws move_joints {"wrist_roll": 0.1}"#;
const GRIP: &str = r#"act --workspace ws gripper {"percent": 20}"#;

fn is_confirmed(status: &Status) -> bool {
    status.stop.as_ref().is_some_and(|stop| stop.confirmed)
}

/// With no lock, as LeRobot does.
fn open_port(sandbox: &Sandbox) -> std::fs::File {
    let mut options = std::fs::File::options();
    options.write(true).custom_flags(rustix::fs::OFlags::NOCTTY.bits() as i32);
    wait_for("the port", || options.open(sandbox.path("arm/port")).ok())
}

#[test]
#[cfg(target_os = "linux")]
fn a_process_that_has_the_port_is_named_at_the_start_and_afterwards() {
    let sandbox = Sandbox::new();
    let (mut arm, named) = (Arm::plug_in(&sandbox), format!("(process {}) has it open", std::process::id()));
    let port = open_port(&sandbox);
    sandbox.run("check arm/arm.toml").expect(1, &named);
    sandbox.run(&format!("watchdog --workspace ws {SERVE}")).expect(1, &named);
    drop(port);

    let _watchdog = sandbox.serve(SERVE);
    let mut port = open_port(&sandbox);
    await_stop(&sandbox, &named);
    sandbox.run("reset --workspace ws").expect(1, &named);
    // A goal of 3000 for servo 5, which is held where it has got to.
    port.write_all(&[0xFF, 0xFF, 0x05, 0x05, 0x03, 0x2A, 0xB8, 0x0B, 0x05]).unwrap();
    arm.await_truth("our goal in its place", |truth| truth.torque[4] && truth.goals[4] != 3000);
    drop(port);
    go_on(&sandbox);
    sandbox.run(GRIP).expect(0, "Moved");
}

#[test]
fn a_program_that_cannot_be_seen_is_known_by_its_goals_and_its_replies() {
    let sandbox = Sandbox::new();
    let mut arm = Arm::plug_in(&sandbox);
    let mut checking = sandbox.spawn("check arm/arm.toml");
    wait_until("the check", || {
        arm.order("ping 1");
        checking.has_ended()
    });
    checking.finish().expect(1, "they answer requests that are not ours");

    let _watchdog = sandbox.serve(SERVE);
    // First on a limp arm, and then on one that we command.
    for goal in [3500, 600] {
        arm.order(&format!("write wrist_roll 42 {goal}"));
        await_stop(&sandbox, "wrist_roll (servo 5) has a goal that we did not send");
        sandbox.await_status("a standstill", is_confirmed);
        assert_ne!(arm.truth().goals[4], goal);
        go_on(&sandbox);
        sandbox.run(GRIP).expect(0, "Moved");
    }
    arm.order("ping 3");
    await_stop(&sandbox, "they answer requests that are not ours");
}

#[test]
fn a_confirmed_stop_is_withdrawn_while_the_arm_moves_or_is_not_measured() {
    let sandbox = Sandbox::new();
    let (mut arm, _watchdog) = (Arm::plug_in(&sandbox), sandbox.serve(SERVE));
    sandbox.run("estop --workspace ws").expect(0, "confirmed by arm");
    let mut goals = [3500, 600].into_iter().cycle();
    wait_until("a swing to show", || {
        arm.order(&format!("write wrist_roll 42 {}", goals.next().unwrap()));
        arm.after(0.05);
        let status = sandbox.try_status().unwrap();
        assert!(!(status.robots[0].moving && is_confirmed(&status)));
        status.robots[0].moving
    });
    sandbox.await_status("a standstill", is_confirmed);
    arm.order("unplug");
    sandbox.await_status("the doubt", |status| status.robots[0].unmeasured && !is_confirmed(status));
    sandbox.run("estop --workspace ws").expect(1, "UNCONFIRMED");
    arm.order("mend");
    sandbox.await_status("a standstill", is_confirmed);
}

#[test]
fn a_limp_arm_may_be_moved_by_hand() {
    let sandbox = Sandbox::new();
    let (mut arm, _watchdog) = (Arm::plug_in(&sandbox), sandbox.serve(SERVE));
    let (before, after) = (arm.truth(), arm.after(1.5));
    assert!(
        before.positions.iter().zip(after.positions).all(|(then, now)| (then - now).abs() <= 1),
        "it rests"
    );
    for _ in 0..10 {
        arm.order("turn wrist_roll 8");
        arm.after(0.1);
    }
    assert!(arm.truth().angles[4] > 0.3 && !sandbox.try_status().unwrap().estop);
}

fn settings(truth: &Truth) -> ([[u16; 3]; 6], [u16; 6]) {
    (truth.approaches, truth.torque_limits)
}

/// Settings that are neither ours nor those of power-on.
fn owned_arm(sandbox: &Sandbox) -> (Arm, Truth) {
    let mut arm = Arm::plug_in(sandbox);
    ["write 2 46 700", "write 3 44 9", "write 6 48 500"].into_iter().for_each(|order| arm.order(order));
    let found = arm.truth();
    (arm, found)
}

#[test]
fn the_owners_settings_are_put_back_however_a_run_ends() {
    let sandbox = Sandbox::new();
    let (mut arm, found) = owned_arm(&sandbox);
    let run_until = |arm: &mut Arm, end: Option<Signal>| {
        let watchdog = sandbox.serve(SERVE);
        sandbox.run(TURN).expect(0, "Turned");
        assert_eq!((arm.truth().torque_limits[5], arm.truth().approaches[1]), (230, [254, 0, 1500]));
        end.into_iter().for_each(|end| signal(watchdog.id(), end));
        watchdog
    };
    run_until(&mut arm, Some(Signal::TERM)).finish().expect(0, "parking arm");
    assert_eq!((settings(&arm.truth()), arm.truth().torque), (settings(&found), [false; 6]));

    run_until(&mut arm, Some(Signal::KILL)).finish();
    let left = settings(&arm.truth());
    sandbox.run("check arm/arm.toml").expect(0, "ok");
    assert_eq!(settings(&arm.truth()), left, "`check` writes nothing");
    sandbox.run("torque-off --robot arm/arm.toml --yes").expect(0, "torque off");
    assert_eq!((settings(&arm.truth()), arm.truth().torque), (settings(&found), [false; 6]));

    run_until(&mut arm, Some(Signal::KILL)).finish();
    let _watchdog = run_until(&mut arm, None);
    sandbox.run("torque-off --workspace ws --yes").expect(0, "torque off");
    assert_eq!((settings(&arm.truth()), arm.truth().torque), (settings(&found), [false; 6]));
}

#[test]
fn a_driver_that_closes_on_a_holding_arm_puts_all_back_but_the_limit_on_a_load() {
    let sandbox = Sandbox::new();
    let mut arm = Arm::plug_in(&sandbox);
    let found = arm.truth();
    for (action, grip_limit) in [(TURN, 1000), (r#"act --workspace ws pick {"object": "cube"}"#, 230)] {
        let watchdog = sandbox.serve(SERVE);
        sandbox.run(action).expect(0, "completed");
        signal(watchdog.id(), Signal::KILL);
        watchdog.finish();
        let mut driver = crate::conformance::open_robot(&sandbox, "arm/arm.toml").unwrap();
        driver.stop(0);
        drop(driver);
        let left = arm.after(0.2);
        assert_eq!(
            (left.approaches, left.torque_limits[5], left.torque),
            (found.approaches, grip_limit, [true; 6])
        );
    }
    assert_eq!(arm.truth().held.as_deref(), Some("cube"));

    // A load that another program gripped harder is not gripped softer.
    arm.order("write gripper 48 400");
    let _watchdog = sandbox.serve(SERVE);
    sandbox.run(TURN).expect(0, "Turned");
    assert_eq!(arm.truth().torque_limits[5], 400);
    sandbox
        .run(r#"act --workspace ws place {"object": "cube", "x": 0.22, "y": 0.09, "z": 0.0125}"#)
        .expect(0, "Put cube down");
    assert_eq!(arm.truth().torque_limits[5], 230);
}
