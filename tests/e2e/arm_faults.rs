//! Faults that arms like this one are known to have had, on the emulated arm.

mod camera;
mod grip;
mod sharing;

use phy_workspaces::control::Status;
use rustix::process::Signal;

use crate::support::{Arm, Process, Sandbox, Truth, signal, wait_until};

/// The most counts between two goals in a row.
pub const STEP: i32 = 20;

/// Returns with the arm in mid-swing.
fn swing(sandbox: &Sandbox, arm: &mut Arm) -> Process {
    let swinging = sandbox.spawn(r#"act --workspace ws move_joints {"shoulder_pan": -1.8}"#);
    arm.await_truth("the swing", |truth| truth.angles[0] < -0.25);
    swinging
}

fn await_stop(sandbox: &Sandbox, source: &str) -> Status {
    sandbox
        .await_status(source, |status| status.stop.as_ref().is_some_and(|stop| stop.source.contains(source)))
}

fn go_on(sandbox: &Sandbox) {
    wait_until("a reset", || sandbox.run("reset --workspace ws").code == 0);
    sandbox.run("resume --workspace ws").expect(0, "resumed");
}

#[track_caller]
fn assert_holds_still(arm: &mut Arm) -> Truth {
    let (before, after) = (arm.after(0.5), arm.after(0.7));
    assert!(
        before.positions.iter().zip(after.positions).all(|(then, now)| (then - now).abs() <= 1),
        "{before:?} {after:?}"
    );
    after
}

#[test]
fn a_garbled_reply_is_asked_for_again_and_a_silent_servo_stops_all_the_others() {
    let (sandbox, mut arm, _watchdog) = Arm::served();
    arm.order("corrupt 40");
    let swinging = swing(&sandbox, &mut arm);
    arm.await_truth("garbled replies", |truth| truth.garbled >= 5);
    assert!(!sandbox.try_status().unwrap().estop);

    arm.order("mute 4");
    swinging.finish().expect(1, "no answer from wrist_flex (servo 4)");
    let (before, held) = (arm.truth(), assert_holds_still(&mut arm));
    assert!(held.angles[0] > -1.5 && held.torque == [true; 6] && held.goal_writes == before.goal_writes);
    sandbox.run("reset --workspace ws").expect(1, "the cause is still there");
    sandbox.run("estop --workspace ws").expect(1, "UNCONFIRMED");

    sandbox.run("torque-off --workspace ws --yes").expect(1, "not confirmed off");
    assert_eq!(arm.truth().torque, [false; 6], "the silent one is told as well");
}

#[test]
fn a_servo_in_overload_keeps_no_other_from_being_held_or_released() {
    let (sandbox, mut arm, _watchdog) = Arm::served();
    let turning = sandbox
        .spawn(r#"act --workspace ws move_joints {"elbow_flex": -1.2, "wrist_flex": 0, "wrist_roll": 2}"#);
    arm.await_truth("the turn", |truth| truth.angles[4] > 0.2);
    arm.order("overload 2");
    turning.finish().expect(1, "Protective stop: shoulder_lift (servo 2) reports an error of overload");
    let held = assert_holds_still(&mut arm);
    assert!(held.angles[4] < 1.5 && (held.goals[4] - held.positions[4]).abs() < 4, "{held:?}");
    sandbox.run("torque-off --workspace ws").expect(2, "--yes");
    assert_eq!(arm.truth().torque, [true; 6]);
    sandbox.run("torque-off --workspace ws --yes").expect(0, "switched the torque off");
    assert_eq!(arm.truth().torque, [false; 6]);
}

#[test]
fn an_arm_that_is_left_gripping_raises_an_alarm_as_it_heats_up() {
    let (sandbox, mut arm, _watchdog) = Arm::served();
    let agent = sandbox.spawn("ask --workspace ws -- put cube in bowl");
    arm.await_truth("the cube in the air", |truth| truth.objects["cube"][2] > 0.03);
    signal(agent.id(), Signal::KILL);
    sandbox.await_status("the arm to halt", |status| status.robots[0].running.is_none());

    arm.order("heat gripper 56");
    let warned = sandbox.await_status("a warning", |status| {
        status.problems.iter().any(|problem| problem.cause.contains("56 °C"))
    });
    assert!(!warned.estop);
    arm.order("heat gripper 65");
    await_stop(&sandbox, "gripper (servo 6) is at 65 °C");
    sandbox.run("estop --workspace ws").expect(0, "confirmed by arm");
    sandbox.run("reset --workspace ws").expect(1, "65 °C");
    assert_eq!(arm.truth().held.as_deref(), Some("cube"));
}

#[test]
fn torque_never_comes_on_with_a_stale_goal() {
    let (sandbox, mut arm, _watchdog) = Arm::served();
    arm.order("jam shoulder_lift");
    sandbox.run("torque-off --workspace ws --yes").expect(0, "torque off");
    let before = arm.truth();
    arm.order("turn elbow_flex -50");
    let turned = arm.after(1.5);
    assert!((turned.positions[2] - turned.goals[2]).abs() > 500);
    go_on(&sandbox);
    let idle = arm.after(0.5);
    assert_eq!((idle.torque, idle.goal_writes), ([false; 6], before.goal_writes), "a reset moves nothing");

    sandbox.run(r#"act --workspace ws gripper {"percent": 20}"#).expect(0, "Moved the gripper");
    arm.order("mend");
    let engaged = assert_holds_still(&mut arm);
    assert!(
        (engaged.angles[2] - turned.angles[2]).abs() < 0.05
            && engaged.widest_steps.iter().all(|step| *step <= STEP),
        "{engaged:?}"
    );

    arm.order("reboot wrist_roll");
    await_stop(&sandbox, "wrist_roll (servo 5) has lost its torque");
    assert!(!arm.after(0.3).torque[4], "it is sent no goal, which would switch it on");
}

#[test]
fn a_count_that_wraps_brings_no_full_turn() {
    let (sandbox, mut arm, _watchdog) = Arm::served();
    sandbox.run(r#"act --workspace ws move_joints {"wrist_roll": 0.4}"#).expect(0, "Turned");
    for count in [4090, 4095] {
        arm.order(&format!("report wrist_roll {count}"));
        arm.await_truth("a goal where the joint is", |truth| truth.goals[4] > 4000);
    }
    arm.order("report wrist_roll 3");
    arm.await_truth("a goal on this side of the wrap", |truth| truth.goals[4] < STEP);
    go_on(&sandbox);
    sandbox.run(r#"act --workspace ws go_to {"target": "home"}"#).expect(1, "turn it back by hand");
    assert!(arm.truth().goals[4] < STEP);
}

#[test]
fn a_hand_in_the_way_a_low_supply_and_a_pulled_cable_each_stop_it_in_place() {
    let (sandbox, mut arm, _watchdog) = Arm::served();
    for (fault, reason) in [
        ("jam shoulder_pan", "something may be in its way"),
        ("volts 3.9", "has 3.9 V"),
        ("unplug", "check the USB cable"),
    ] {
        let swinging = swing(&sandbox, &mut arm);
        arm.order(fault);
        swinging.finish().expect(1, reason);
        let held = assert_holds_still(&mut arm);
        assert!((held.goals[0] - held.positions[0]).abs() <= STEP, "it does not go on pressing: {held:?}");
        arm.order("mend");
        go_on(&sandbox);
        assert!((arm.after(0.3).positions[0] - held.positions[0]).abs() <= STEP);
        sandbox.run(r#"act --workspace ws move_joints {"shoulder_pan": 0}"#).expect(0, "Turned");
    }
}

#[test]
fn stopping_again_and_again_does_not_let_the_arm_sink() {
    let (sandbox, mut arm, _watchdog) = Arm::served();
    // It settles by a few counts after a motion, which is not the stops' doing.
    let (height, swinging) = (assert_holds_still(&mut arm).fingertip[2], swing(&sandbox, &mut arm));
    for _ in 0..10 {
        sandbox.run("estop --workspace ws").expect(0, "confirmed by arm");
    }
    swinging.finish().expect(3, "Interrupted by the e-stop");
    assert!((assert_holds_still(&mut arm).fingertip[2] - height).abs() < 0.001);
}

#[test]
fn a_loss_of_torque_is_noticed_after_a_reconnect_and_on_an_arm_that_held_at_the_start() {
    let (sandbox, mut arm, watchdog) = Arm::served();
    arm.order("unplug");
    await_stop(&sandbox, "check the USB cable");
    arm.order("mend");
    go_on(&sandbox);
    arm.order("reboot wrist_flex");
    await_stop(&sandbox, "wrist_flex (servo 4) has lost its torque");
    go_on(&sandbox);

    signal(watchdog.id(), Signal::KILL);
    watchdog.finish();
    let _watchdog = sandbox.serve("--robot arm/arm.toml --unattended");
    let is_told =
        |status: &Status| status.problems.iter().any(|it| it.cause.contains("no torque in wrist_flex"));
    assert!(!sandbox.await_status("word of the limp joint", is_told).estop);
    arm.order("reboot shoulder_lift");
    await_stop(&sandbox, "shoulder_lift (servo 2) has lost its torque");
}
