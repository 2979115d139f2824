//! The stop, the limits and the lease, through the real binary.

use std::os::unix::fs::PermissionsExt;

use phy_workspaces::action::Action;
use phy_workspaces::control::{Client, Request, Status};
use phy_workspaces::journal::Journal;
use rustix::process::Signal;
use serde_json::json;

use crate::support::{
    Fake, Inside, Process, RAINBOW, Rig, Sandbox, edited, last_tube_only, signal, wait_until,
};

mod deleted_files;
mod ways_to_stop;

fn is_stopped(status: &Status) -> bool {
    status.stop.as_ref().is_some_and(|stop| stop.confirmed) && status.robots.iter().all(|robot| !robot.moving)
}

/// A lab in which the dog walks, slowly, with one more action queued behind that.
fn walking() -> (Sandbox, Process) {
    let sandbox = Sandbox::new();
    let watchdog = sandbox.serve("--sim ph_rainbow --speed 0.1");
    sandbox.queue("dog", "walk", "navigate_to", json!({"x": -3, "y": 1.5}));
    sandbox.queue("dog", "next", "wait", json!({"seconds": 0}));
    sandbox.await_status("motion", |status| status.robots[0].moving && status.robots[0].pending == 1);
    (sandbox, watchdog)
}

#[test]
fn estop_latches_across_a_restart_and_a_reset_starts_nothing() {
    let (sandbox, watchdog) = walking();
    sandbox.run("estop --workspace ws").expect(0, "stopped and latched");
    sandbox.expect_end("dog", "walk", "cancelled", "Interrupted by the e-stop");
    sandbox.expect_end("dog", "next", "cancelled", "the e-stop");
    sandbox.run("act --workspace ws --robot dog wait {\"seconds\": 0}").expect(1, "the e-stop is latched");
    sandbox.run("resume --workspace ws").expect(1, "reset it first");
    signal(watchdog.id(), Signal::KILL);
    watchdog.finish();
    let status = sandbox.run("status --workspace ws --json").json();
    assert_eq!(
        (&status["watchdog"], &status["estop"], &status["paused"]),
        (&json!("absent"), &json!(true), &json!(true))
    );

    let _watchdog = sandbox.serve("--sim ph_rainbow");
    assert_eq!(sandbox.await_status("the latch", is_stopped).stop.unwrap().source, "phy-console estop");
    sandbox.run("reset --workspace ws").expect(0, "nothing moves until");
    sandbox.queue("dog", "later", "wait", json!({"seconds": 0}));
    let status = sandbox.await_status("the queue", |status| status.robots[0].pending == 1);
    assert!(status.paused && !status.estop && status.robots[0].running.is_none());
    sandbox.run("resume --workspace ws").expect(0, "resumed");
    sandbox.expect_end("dog", "later", "completed", "");
}

#[test]
fn a_bare_estop_stops_every_workspace_of_the_user() {
    let (sandbox, _watchdog) = walking();
    let _other = sandbox.spawn("watchdog --workspace other --driver simulation");
    wait_until("the other watchdog", || sandbox.run("status --workspace other").stdout.contains("running,"));
    assert_eq!(sandbox.run("estop").expect(0, "").stdout.matches("stopped and latched").count(), 2);
    Sandbox::new().run("estop").expect(1, "nothing was stopped");
}

#[test]
fn the_estop_file_stops_and_must_be_gone_before_a_reset() {
    let (sandbox, _watchdog) = walking();
    sandbox.write("ws/ESTOP", "");
    sandbox.await_status("the stop", is_stopped);
    sandbox.run("reset --workspace ws").expect(1, "ESTOP: this file still asks for a stop");
    std::fs::remove_file(sandbox.path("ws/ESTOP")).unwrap();
    assert!(sandbox.try_status().unwrap().estop, "removing the file is no reset");
    sandbox.run("reset --workspace ws").expect(0, "reset");
}

#[test]
fn a_frozen_watchdog_leaves_the_stop_unconfirmed_and_obeys_on_waking() {
    let (sandbox, watchdog) = walking();
    signal(watchdog.id(), Signal::STOP);
    sandbox.run("estop --workspace ws").expect(1, "latched on disk, but the stop is UNCONFIRMED");
    signal(watchdog.id(), Signal::CONT);
    sandbox.await_status("the stop", is_stopped);
}

#[test]
fn a_robot_whose_driver_is_cut_off_is_not_called_still() {
    let (cut, sound) = (Rig::default(), Rig::default());
    let inside = Inside::start(vec![Box::new(Fake::new("cut", &cut)), Box::new(Fake::new("sound", &sound))]);
    for (is_unplugged, motions) in [(true, ["motion unknown", "still"]), (false, ["still", "still"])] {
        cut.with(|levers| levers.is_unplugged = is_unplugged);
        inside
            .await_status(motions[0], |status| status.robots.iter().map(|robot| robot.motion()).eq(motions));
    }
}

#[test]
fn a_stop_and_reset_with_no_watchdog_still_void_the_queue() {
    let (sandbox, watchdog) = walking();
    signal(watchdog.id(), Signal::KILL);
    watchdog.finish();
    sandbox.run("estop --workspace ws").expect(1, "UNCONFIRMED");
    sandbox.run("reset --workspace ws").expect(0, "no watchdog is running");
    let _watchdog = sandbox.serve("--sim ph_rainbow");
    sandbox.expect_end("dog", "walk", "unknown", "not run again");
    sandbox.expect_end("dog", "next", "cancelled", "");
    assert!(sandbox.records().iter().all(|record| record.was_claimed == (record.action.id == "walk")));
}

#[test]
fn the_stop_needs_neither_the_journal_nor_a_file_lock() {
    let (sandbox, _watchdog) = walking();
    let lock = std::fs::File::open(sandbox.path("ws/dog/ACTION.md.lock")).unwrap();
    lock.lock().unwrap();
    let journal = Journal::open(&sandbox.path("ws/journal.sqlite")).unwrap();
    journal.transaction(|| Ok(sandbox.run("estop --workspace ws").expect(0, "confirmed").code)).unwrap();
    sandbox.expect_end("dog", "walk", "cancelled", "the e-stop");
}

#[test]
fn a_stop_action_jumps_the_queue_and_is_never_refused() {
    let (sandbox, _watchdog) = walking();
    sandbox.queue("dog", "halt", "stop", json!({"robot_id": "dog", "why": "any"}));
    sandbox.expect_end("dog", "halt", "completed", "standstill");
    sandbox.expect_end("dog", "walk", "cancelled", "the stop action halt");
    sandbox.expect_end("dog", "next", "cancelled", "the stop action halt");
    assert!(!sandbox.try_status().unwrap().robots[0].moving);
    sandbox.run("estop --workspace ws").expect(0, "");
    sandbox.run("act --workspace ws --robot dog stop").expect(0, "completed");
}

#[test]
fn limits_are_refused_not_clipped_and_embodied_md_cannot_widen_them() {
    let sandbox = Sandbox::new();
    let limits = "model = \"quadruped\"\nlimits = { payload_kg = 0.2, keep_out = [{ name = \"spill\", min = [-2.0, -2.0, 0.0], max = [-1.0, -1.0, 2.0] }] }";
    sandbox.write("lab.toml", edited(&[("model = \"quadruped\"", limits)]));
    let _watchdog = sandbox.serve("--sim lab.toml --speed max");
    sandbox.replace(
        "ws/dog/EMBODIED.md",
        sandbox.read("ws/dog/EMBODIED.md").replace("4.5", "99.0").replace("spill", "gone"),
    );
    for (action, why) in [
        ("navigate_to {\"x\": 20, \"y\": 0}", "outside the workspace"),
        ("navigate_to {\"x\": -1.5, \"y\": -1.5}", "keep-out zone `spill`"),
        ("navigate_to {\"x\": -1, \"y\": 0}", "collide with island"),
        ("navigate_to {\"x\": \"1\", \"y\": 0}", "must be a number"),
        ("navigate_to {\"x\": 1, \"yy\": 0}", "did you mean `y`?"),
        ("navigate_to {\"x\": 1, \"y\": -1, \"robot_id\": \"arms\"}", "this is the queue of dog"),
        ("move_to {\"x\": 0, \"y\": -1, \"z\": 1.4}", "out of reach"),
        ("wait {\"seconds\": -1}", "outside the range"),
        ("pick {\"object\": \"ghost\"}", "not in the scene"),
        ("dispense {}", "has no action `dispense`"),
    ] {
        sandbox.run(&format!("act --workspace ws --robot dog {action}")).expect(1, why);
    }
    assert!(sandbox.records().iter().all(|record| !record.was_claimed));
    sandbox
        .run("act --workspace ws --robot dog navigate_to {\"x\": -2.8, \"y\": -2.0, \"yaw\": -1}")
        .expect(0, "Arrived");
    sandbox.run("act --workspace ws --robot dog observe").expect(0, "");
    sandbox.run("act --workspace ws --robot dog pick {\"object\": \"saline\"}").expect(1, "over the payload");
}

#[test]
fn robots_walk_round_each_other() {
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve("--sim ph_rainbow --speed max");
    sandbox.client().unwrap().call(&Request::Pause).unwrap();
    sandbox.queue("dog", "there", "navigate_to", json!({"x": 2.2, "y": 1.6}));
    sandbox.queue("humanoid", "across", "navigate_to", json!({"x": 0.3, "y": -2.3}));
    sandbox.await_status("both", |status| status.robots[0].pending + status.robots[1].pending == 2);
    sandbox.run("resume --workspace ws").expect(0, "");
    sandbox.expect_end("dog", "there", "completed", "");
    sandbox.expect_end("humanoid", "across", "completed", "");
    sandbox.run("act --workspace ws --robot dog navigate_to {\"x\": 0.3, \"y\": -2.3}").expect(1, "blocked");
}

#[test]
fn a_command_expires_while_it_waits() {
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve("--driver simulation --speed max");
    let entries = json!([
        {"id": "long", "action_type": "wait", "parameters": {"seconds": 301}},
        {"id": "brief", "action_type": "nod_head", "expires_in_s": 2},
        {"id": "usual", "action_type": "nod_head"},
        {"id": "patient", "action_type": "nod_head", "expires_in_s": 1000},
    ]);
    sandbox.replace("ws/ACTION.md", entries.to_string());
    sandbox.expect_end("robot", "patient", "completed", "");
    ["brief", "usual"].iter().for_each(|id| sandbox.expect_end("robot", id, "failed", "expired"));
}

#[test]
fn a_queue_found_at_start_waits_for_resume() {
    let sandbox = Sandbox::new();
    sandbox.write("ws/ACTION.md", r#"{"id": "old", "action_type": "nod_head"}"#);
    let _watchdog = sandbox.serve("--driver simulation --speed max");
    let status = sandbox.try_status().unwrap();
    assert!(status.paused && status.robots[0].pending == 1 && !sandbox.records()[0].was_claimed);
    sandbox.run("resume --workspace ws").expect(0, "");
    sandbox.expect_end("robot", "old", "completed", "");
}

#[test]
fn a_second_watchdog_is_refused_and_the_socket_is_private_however_long_the_path() {
    let sandbox = Sandbox::new();
    let deep = sandbox.path(&["a-rather-long-folder-name"; 12].join("/"));
    std::fs::create_dir_all(&deep).unwrap();
    std::os::unix::fs::symlink(&deep, sandbox.path("ws")).unwrap();
    let first = sandbox.serve("--driver simulation");
    sandbox
        .run("watchdog --driver simulation --workspace ws")
        .expect(1, &format!("is held by process {}", first.id()));
    let socket = sandbox.workspace().sockets().remove(0);
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&socket), mode(socket.parent().unwrap())), (0o600, 0o700));
    sandbox.run("estop --workspace ws").expect(0, "confirmed");
    signal(first.id(), Signal::TERM);
    assert_eq!(first.finish().code, 0);
    assert!(!socket.exists());
}

#[test]
fn storage_that_fails_stops_motion_and_the_stop_still_works() {
    let (sandbox, _watchdog) = walking();
    // Permissions do not bind root, so a file stands where the queue's staging folder must be.
    let staging = sandbox.path("ws/arms/.displaced");
    std::fs::remove_dir_all(&staging).unwrap();
    std::fs::write(&staging, "").unwrap();
    sandbox.replace("ws/arms/ACTION.md", r#"{"action_type": "observe"}"#);
    assert!(sandbox.await_status("the stop", is_stopped).stop.unwrap().source.contains("cannot create"));
    sandbox.run("estop --workspace ws").expect(0, "confirmed");
    sandbox.run("reset --workspace ws").expect(1, "the cause is still there");
    std::fs::remove_file(&staging).unwrap();
    wait_until("a reset", || sandbox.run("reset --workspace ws").code == 0);
}

#[test]
fn one_operator_has_control_and_the_agent_looks_again_afterwards() {
    let sandbox = Sandbox::new();
    sandbox.write("short.toml", last_tube_only(RAINBOW));
    let run = sandbox.spawn("--sim short.toml --workspace ws --speed 2");
    sandbox.await_status("motion", |status| status.robots[0].moving);
    let [mut operator, mut other] = [(); 2].map(|()| sandbox.client().unwrap());
    let take = |client: &mut Client, name: &str| client.call(&Request::TakeControl { name: name.into() });
    take(&mut operator, "Ada").unwrap();
    assert_eq!(take(&mut other, "Bo").unwrap_err().to_string(), "Ada has control");
    other.call(&Request::GiveBack).unwrap();
    sandbox.run("act --workspace ws --robot dog observe").expect(1, "Ada has control");

    let parameters = json!({"x": 0.5, "y": -2}).as_object().unwrap().clone();
    let action =
        Action { id: "mine".into(), action_type: "navigate_to".into(), parameters, ..Action::default() };
    operator.call(&Request::Speed { speed: "max".parse().unwrap() }).unwrap();
    operator.call(&Request::Submit { robot: "dog".into(), action: Box::new(action) }).unwrap();
    sandbox.expect_end("dog", "mine", "completed", "");
    for _ in 0..2 {
        operator.call(&Request::Cancel { robot: "dog".into(), id: "mine".into() }).unwrap();
    }
    let before = sandbox.records().len();
    assert_eq!(sandbox.records()[before - 1].action.id, "mine", "the agent waits");
    for _ in 0..2 {
        operator.call(&Request::GiveBack).unwrap();
    }
    run.finish().expect(0, "1 revision");
    assert_eq!(sandbox.records()[before].action.action_type, "observe");
    sandbox.expect_replay(0);
}

#[test]
fn a_headless_run_ends_at_the_stop_and_the_same_command_resumes_it() {
    let sandbox = Sandbox::new();
    sandbox.write("short.toml", last_tube_only(RAINBOW));
    let run = sandbox.spawn("--sim short.toml --workspace ws --json --speed 2");
    sandbox.await_status("motion", |status| status.robots[0].moving);
    signal(run.id(), Signal::INT);
    assert_eq!(run.finish().expect(3, "Ctrl-C").json()["verdict"], "stopped");
    sandbox.run("--sim short.toml --workspace ws").expect(3, "the e-stop is latched");
    sandbox.expect_replay(3);
    sandbox.run("reset --workspace ws").expect(0, "");
    sandbox.run("--sim short.toml --workspace ws").expect(0, "resuming ph_rainbow");
    sandbox.expect_replay(0);
}
