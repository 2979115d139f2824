//! The recorded motion of real arms: in the journal, on the dashboard and in an export.

use phy_workspaces::trajectory::Frame;
use rustix::process::Signal;

use crate::support::{Arm, Pty, Sandbox, signal, wait_for};

fn frames(sandbox: &Sandbox) -> Vec<Frame> {
    let trajectory = sandbox.journal().unwrap().trajectory().unwrap();
    trajectory.segments().iter().flat_map(|segment| segment.frames().unwrap()).collect()
}

#[test]
fn a_real_run_is_replayed_and_exported_as_belief() {
    let (sandbox, mut arm, watchdog) = Arm::served();
    sandbox.run(r#"act --workspace ws move_joints {"shoulder_pan": -0.3}"#).expect(0, "");
    let (truth, filmed) = (arm.truth(), frames(&sandbox));
    let last = filmed.last().unwrap();
    assert!(last.robots[0].joints.iter().zip(truth.angles).all(|(a, b)| (a - b).abs() < 0.01), "{truth:?}");
    assert!(filmed.iter().any(|frame| (-0.2..-0.1).contains(&frame.robots[0].joints[0])));
    assert!(filmed.iter().all(|frame| frame.figure.is_belief) && filmed[0].figure != last.figure);

    // Nobody sees this, so the recording does not show it.
    arm.order("put cube 0.3 0.2 0.0125");
    sandbox.run(r#"act --workspace ws wait {"seconds": 2}"#).expect(0, "");
    let later = frames(&sandbox);
    assert!(later.len() < filmed.len() + 10, "an arm that stands still is not filmed");
    let solids = &later.last().unwrap().figure.solids;
    let cube = solids.iter().find(|solid| solid.color == [214, 64, 52]).unwrap();
    assert!((cube.center[0] - 0.22).abs() < 0.001, "{cube:?}");
    signal(watchdog.id(), Signal::INT);
    watchdog.finish();

    sandbox.run("export ws").expect(0, "report.html");
    let page = sandbox.read("ws/export/report.html");
    for text in ["belief and not truth", "Joints of arm as measured", "shoulder_pan"] {
        assert!(page.contains(text), "{text}");
    }
    sandbox.run("replay ws --headless").expect(2, "cannot be simulated again");
    let mut pty = Pty::open(&sandbox, "replay ws");
    pty.see("believed, not true");
    pty.press("v");
    pty.see(", believed");
    pty.press(":goto 99:00\r");
    pty.see("move_joints");
    assert!(!pty.screen().contains("not recorded"));
    pty.press(":fork\r");
    pty.see("cannot be forked");
    pty.press("q");
    assert_eq!(pty.finish(), 0);
}

#[test]
fn two_arms_share_a_recording_that_is_stored_while_no_action_ends() {
    let sandbox = Sandbox::new();
    let (_first, mut second) = (Arm::plug_in(&sandbox), Arm::in_folder(&sandbox, "other"));
    let bare =
        "format = 1\nid = 'second'\ndriver = 'so101'\nport = 'port'\ncalibration = 'calibration.json'\n";
    sandbox.write("other/second.toml", format!("{bare}[servos]\nreply_timeout_s = 0.4\n"));
    let _watchdog = sandbox.serve("--robot arm/arm.toml --robot other/second.toml --unattended");
    second.order("turn shoulder_pan 30");
    let shows_turn = |frame: &Frame| frame.robots.get(1).is_some_and(|robot| robot.joints[0] > 0.5);
    let frame = wait_for("the turn in the journal", || frames(&sandbox).into_iter().find(shows_turn));
    assert_eq!([&frame.robots[0].id, &frame.robots[1].id], ["arm", "second"]);
    assert!(frame.robots[0].joints[0].abs() < 0.01);
}
