//! The real console in a terminal, on the emulated arm.

use rustix::process::Signal;
use serde_json::json;

use crate::arm_faults::STEP;
use crate::arm_work::is_near;
use crate::other_machines::await_end_of;
use crate::support::{Arm, Pty, Sandbox, signal, wait_until};

const COMMAND: &str = "--robot arm/arm.toml --workspace ws";

fn reset_and_resume(pty: &mut Pty) {
    pty.see("■ STOPPED");
    pty.press("r");
    pty.see("Clear the e-stop");
    pty.press("y");
    pty.see("‖ PAUSED");
    pty.press("p");
}

fn agree(pty: &mut Pty, key: &str, question: &str) {
    pty.press(key);
    pty.see(question);
    pty.press("y");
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
    agree(&mut pty, "+", "move at full speed");
    pty.press("iput the cube in the bowl\r");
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
    agree(&mut pty, "", "This work is waiting");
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
    agree(&mut pty, "+", "move at full speed");
    agree(&mut pty, "s", "End the approvals?");
    pty.press("ipick up cube\r");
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
    pty.see("still holds its position");

    let mut pty = Pty::open(&sandbox, COMMAND);
    pty.see("■ STOPPED");
    agree(&mut pty, "r", "Clear the e-stop");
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
    let guard = sandbox.watchdog_pid();
    sandbox.run("torque-off --robot arm/arm.toml --yes").expect(0, "torque off");
    assert_eq!(arm.truth().torque, [false; 6]);
    await_end_of(guard);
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
    pty.see("the agent has control again");
    wait_until("the console to know that", || !pty.screen().contains("control: act"));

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

fn await_guard(sandbox: &Sandbox) -> u32 {
    wait_until("a guard", || {
        sandbox
            .client()
            .and_then(|mut client| client.telemetry().ok())
            .is_some_and(|told| !told.guarded_files.is_empty())
    });
    sandbox.await_status("its stop", |status| status.estop);
    sandbox.watchdog_pid()
}

#[test]
fn when_the_console_goes_the_watchdog_stays_and_lets_an_overheated_arm_go() {
    for ending in [Signal::KILL, Signal::HUP] {
        let sandbox = Sandbox::new();
        let (mut arm, mut pty) = (Arm::plug_in(&sandbox), Pty::open(&sandbox, COMMAND));
        pty.see("FIRST CONTACT");
        pty.press(":test\r");
        pty.see("Press Space now");
        let watchdog = sandbox.watchdog_pid();
        signal(pty.id(), ending);
        assert_eq!(await_guard(&sandbox), watchdog);
        signal(watchdog, Signal::HUP);
        wait_until("a refusal", || sandbox.run("reset --workspace ws").stderr.contains("only guards"));
        arm.order("heat elbow_flex 60");
        sandbox.await_status("a warning", |status| {
            status.problems.iter().any(|problem| problem.cause.contains("60 °C"))
        });
        assert_eq!(arm.truth().torque, [true; 6]);

        arm.order("heat elbow_flex 66");
        arm.await_truth("the torque to go off", |truth| truth.torque == [false; 6]);
        sandbox.run("status --workspace ws").expect(0, "66 °C");
        arm.order("mend");
        await_end_of(watchdog);
        let pty = Pty::open(&sandbox, COMMAND);
        pty.see("arm overheated");
        pty.see("FIRST CONTACT");
    }
}

#[test]
fn ctrl_c_leaves_a_guard_which_the_next_run_replaces_and_a_pulled_cable_ends() {
    let (sandbox, mut arm, watchdog) = Arm::served();
    let writes = arm.after(0.3).goal_writes;
    signal(watchdog.id(), Signal::INT);
    watchdog.finish().expect(0, "to guard its heat");
    let first = await_guard(&sandbox);

    sandbox.write("absent.toml", sandbox.read("arm/arm.toml").replace("id = \"arm\"", "id = \"other\""));
    sandbox.run("watchdog --workspace ws --robot absent.toml --unattended").expect(1, "arm still holds");
    assert_eq!(await_guard(&sandbox), first);
    let both = sandbox.run("watchdog --workspace two --robot arm/arm.toml --robot absent.toml --unattended");
    assert!(
        both.code != 0 && await_guard(&sandbox) != first,
        "a run that does not start brings the guard back"
    );

    let next = sandbox.spawn("watchdog --workspace elsewhere --robot arm/arm.toml --unattended");
    wait_until("the next run", || next.stderr().contains("serving"));
    assert!(sandbox.try_status().is_none());
    signal(next.id(), Signal::INT);
    next.finish().expect(0, "to guard its heat");
    let truth = arm.truth();
    assert_eq!((truth.torque, truth.goal_writes), ([true; 6], writes));
    let guard = phy_workspaces::store::Holder::read(&sandbox.path("elsewhere/.watchdog.lock")).unwrap().pid;
    arm.order("unplug");
    await_end_of(guard);
    assert!(sandbox.read("elsewhere/logs/watchdog.log").contains("no longer answers"));
}

#[test]
fn resume_starts_waiting_work_only_if_the_operator_agrees() {
    let (sandbox, mut arm, _watchdog) = Arm::served();
    let pause_with = |id: &str| {
        sandbox.client().unwrap().call(&phy_workspaces::control::Request::Pause).unwrap();
        sandbox.queue("arm", id, "move_joints", json!({"wrist_roll": 0.2}));
    };
    pause_with("dropped");
    sandbox.set_sessions(&[crate::support::session("later", "arm", "commands", "")]);
    let before = arm.after(0.3).goal_writes;
    sandbox.run("resume --workspace ws").expect(1, "arm: move_joints wrist_roll=0.2").expect(1, "later: ");
    let mut pty = Pty::open(&sandbox, "resume --workspace ws");
    pty.see("Start it?");
    pty.press("n\r");
    assert_eq!(pty.finish(), 1);
    assert!(sandbox.try_status().unwrap().paused);
    sandbox.run("resume --workspace ws --drop").expect(0, "resumed");
    sandbox.expect_end("arm", "dropped", "cancelled", "the operator");
    assert!(sandbox.read("ws/SESSIONS.md").contains("status: cancelled"));
    assert_eq!(arm.after(0.3).goal_writes, before);

    pause_with("agreed");
    let mut pty = Pty::open(&sandbox, "resume --workspace ws");
    pty.see("Start it?");
    sandbox.queue("arm", "unseen", "move_joints", json!({"wrist_roll": 0.1}));
    pty.press("y\r");
    pty.see("wrist_roll=0.1");
    assert!(sandbox.try_status().unwrap().paused);
    pty.press("y\r");
    assert_eq!(pty.finish(), 0);
    sandbox.expect_end("arm", "unseen", "completed", "Turned");
    pause_with("scripted");
    sandbox.run("resume --workspace ws --yes").expect(0, "resumed");
    sandbox.expect_end("arm", "scripted", "completed", "Turned");
}

#[test]
fn q_does_not_offer_to_park_an_arm_whose_driver_would_refuse() {
    let (sandbox, mut arm, watchdog) = Arm::served();
    sandbox.run(r#"act --workspace ws pick {"object": "cube"}"#).expect(0, "Picked up");
    signal(watchdog.id(), Signal::KILL);
    watchdog.finish();
    // This workspace knows nothing of the cube.
    let mut pty = Pty::open(&sandbox, "--robot arm/arm.toml --workspace fresh");
    pty.see("FIRST CONTACT");
    agree(&mut pty, "q", "cannot park now (arm: the gripper holds something");
    pty.finish();
    let guard = phy_workspaces::store::Holder::read(&sandbox.path("fresh/.watchdog.lock")).unwrap().pid;
    signal(guard, Signal::TERM);
    await_end_of(guard);
    assert!(arm.truth().held.is_some());
}

#[test]
fn in_a_fleet_each_stop_test_is_shown_as_it_came_out() {
    let (sandbox, other) = (Sandbox::new(), Sandbox::new());
    let _arms = [&sandbox, &other].map(Arm::plug_in);
    let bare = ["[[objects]]", "[[poses]]"]
        .iter()
        .fold(other.read("arm/arm.toml"), |file, table| crate::support::without(&file, &[table]));
    let bare = bare.replace("[table]", "[table]\nid = \"second_table\"");
    other.write("arm/second.toml", bare.replace("id = \"arm\"", "id = \"second\""));
    let mut pty =
        Pty::open(&sandbox, &format!("{COMMAND} --robot {}", other.path("arm/second.toml").display()));
    pty.see("FIRST CONTACT");
    pty.press(":test\r");
    pty.see("arm is moving. Press Space now");
    pty.press(" ");
    pty.hold_until("", |pty| {
        assert!(!pty.screen().contains("Not passed"), "{}", pty.screen());
        pty.screen().contains("STOP TEST PASSED  arm has passed")
    });
    pty.see(":test tests second");
}
