//! The real console in a terminal, on the emulated arm.

use rustix::process::Signal;

use crate::arm_faults::STEP;
use crate::arm_work::is_near;
use crate::support::{Arm, Pty, Sandbox, signal};

const COMMAND: &str = "--robot arm/arm.toml --workspace ws";

fn reset_and_resume(pty: &mut Pty) {
    pty.see("■ STOPPED");
    pty.press("r");
    pty.see("Clear the e-stop");
    pty.press("y");
    pty.see("‖ PAUSED");
    pty.press("p");
}

fn pass_stop_test(pty: &mut Pty) {
    pty.see("FIRST CONTACT");
    pty.press(":test\r");
    pty.see("Press Space now");
    pty.press(" ");
    pty.see("STOP TEST PASSED");
    reset_and_resume(pty);
    pty.see("○ IDLE");
}

#[test]
fn an_instruction_moves_the_cube_and_space_halts_it_still_held() {
    let sandbox = Sandbox::new();
    let (mut arm, mut pty) = (Arm::plug_in(&sandbox), Pty::open(&sandbox, COMMAND));
    pass_stop_test(&mut pty);
    pty.press("+iput the cube in the bowl\r");
    pty.see("APPROVE?  arm pick object=cube");
    pty.see("full speed");
    pty.press("y");
    pty.see("APPROVE?  arm place");
    pty.press("y");
    arm.await_truth("the cube on its way", |truth| truth.objects["cube"][1] < 0.06);
    pty.press(" ");
    pty.see("■ STOPPED");
    let (stopped, later) = (arm.truth(), arm.after(1.0));
    assert!(
        later.held.is_some() && later.objects["cube"][2] > 0.05 && later.objects["cube"][1] > -0.09,
        "{later:?}"
    );
    assert!(is_near(stopped.objects["cube"], later.objects["cube"], 0.001));

    reset_and_resume(&mut pty);
    pty.see("APPROVE?  arm place");
    pty.press("y");
    pty.see("arm asks: Is cube in bowl?");
    assert!(is_near(arm.truth().objects["cube"], [0.22, -0.1, 0.0165], 0.008), "{:?}", arm.truth());
    pty.press("y");
    pty.see("REAL ✓ SUCCESS");
    assert_eq!(sandbox.journal().unwrap().tasks().unwrap()[0].revisions, 0);

    pty.press("q");
    pty.see("Park arm");
    pty.press("y");
    assert_eq!(pty.finish(), 0);
    let parked = arm.truth();
    assert!(parked.torque == [false; 6] && parked.angles[1] < -1.6, "{parked:?}");
}

#[test]
fn a_killed_watchdog_leaves_the_arm_within_a_step_and_the_next_takes_it_up_gently() {
    let sandbox = Sandbox::new();
    let (mut arm, mut pty) = (Arm::plug_in(&sandbox), Pty::open(&sandbox, COMMAND));
    pass_stop_test(&mut pty);
    pty.press("+sipick up cube\r");
    pty.see("SUCCESS");
    let _swinging = sandbox.spawn(r#"act --workspace ws move_joints {"shoulder_pan": 1.8}"#);
    arm.await_truth("the swing", |truth| truth.angles[0] > 0.0);
    signal(sandbox.watchdog_pid(), Signal::KILL);
    let killed = arm.truth();
    pty.see("WATCHDOG LOST");
    let later = arm.after(1.0);
    assert!(
        (later.goals[0] - killed.goals[0]).abs() <= STEP
            && (later.positions[0] - killed.positions[0]).abs() <= STEP,
        "{killed:?} {later:?}"
    );
    assert!(later.held.is_some() && later.angles[0] < 1.5);
    pty.press("q");
    assert_eq!(pty.finish(), 1);

    let mut pty = Pty::open(&sandbox, COMMAND);
    pty.see("reduced speed");
    pty.see("arm•");
    assert!(!pty.screen().contains("FIRST CONTACT"));
    assert_eq!(arm.truth().goal_writes, later.goal_writes);
    pty.press("q");
    pty.see("cannot park now");
    pty.press("y");
    pty.finish();
    pty.see("still holds its position");
    assert!(arm.truth().held.is_some());
    sandbox.run("torque-off --robot arm/arm.toml --yes").expect(0, "torque off");
    assert_eq!(arm.truth().torque, [false; 6]);
}

#[test]
fn first_contact_is_cautious() {
    let sandbox = Sandbox::new();
    let (mut arm, mut pty) = (Arm::plug_in(&sandbox), Pty::open(&sandbox, COMMAND));
    pty.see("REAL ‖ PAUSED");
    pty.see("reduced speed");
    pty.see("software stop");
    assert!(sandbox.client().unwrap().telemetry().unwrap().needs_approval);
    pty.press("\x1b[O");
    pty.see("the stop key is deaf");
    pty.press("\x1b[Ip+");
    pty.see("arm has not passed its stop test");
    for door in ["", "--override"] {
        sandbox
            .run(&format!(r#"act --workspace ws {door} go_to {{"target": "home"}}"#))
            .expect(1, "has not passed its stop test");
    }
    assert_eq!(arm.truth().torque, [false; 6]);

    pty.press(":test\r");
    pty.see("Press Space now");
    arm.order("volts 20");
    pty.see("STOP TEST  Not passed");
    arm.order("mend");
    sandbox.await_status("the alarm to end", |status| status.problems.is_empty());
    reset_and_resume(&mut pty);

    pty.see("○ IDLE");
    pty.press("o");
    pty.see("JOG");
    pty.hold_until("w", |_| arm.truth().fingertip[2] > 0.05);
    sandbox.await_status("the jog to lapse", |status| status.robots[0].running.is_none());
    pty.press(":teach lookout pose\r");
    pty.see("taught that lookout");
    pty.press(":torque off\r");
    pty.see("Is it supported?");
    assert_eq!(arm.truth().torque, [true; 6]);
    pty.press("y");
    pty.see("by torque off");
    assert_eq!(arm.truth().torque, [false; 6]);
}

#[test]
fn a_console_that_freezes_stops_the_arm_and_one_that_hangs_up_does_not_park_it() {
    let sandbox = Sandbox::new();
    let (mut arm, mut pty) = (Arm::plug_in(&sandbox), Pty::open(&sandbox, COMMAND));
    pty.see("FIRST CONTACT");
    pty.press(":test\r");
    pty.see("Press Space now");
    signal(pty.id(), Signal::STOP);
    sandbox.await_status("a stop", |status| {
        status.stop.as_ref().is_some_and(|stop| stop.confirmed && stop.source.contains("silent"))
    });
    signal(pty.id(), Signal::CONT);
    pty.see("STOP TEST  Not passed");
    let before = arm.truth();
    signal(pty.id(), Signal::HUP);
    pty.finish();
    assert_eq!((arm.truth().torque, arm.truth().goal_writes), ([true; 6], before.goal_writes));
}
