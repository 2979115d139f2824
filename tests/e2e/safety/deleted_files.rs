//! What a running watchdog holds on disk is deleted or replaced under it.

use std::fs;

use phy_workspaces::store::{Holder, Lease};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{is_stopped, walking};
use crate::support::{Sandbox, signal, wait_until};

#[test]
fn a_socket_or_lease_comes_back_and_status_shows_the_walk_all_along() {
    let (sandbox, watchdog) = walking();
    let lease = sandbox.path("ws/dog/.watchdog.lock");
    let socket = Holder::read(&lease).unwrap().socket.unwrap();
    let leases = || sandbox.workspace().robots().iter().map(|robot| robot.lease_file()).collect::<Vec<_>>();
    let mishaps: [&dyn Fn(); 5] = [
        &|| fs::remove_file(&socket).unwrap(),
        &|| {
            let other = socket.with_extension("other");
            fs::write(&other, "").and_then(|()| fs::rename(&other, &socket)).unwrap()
        },
        &|| leases().iter().for_each(|lease| fs::remove_file(lease).unwrap()),
        &|| leases().iter().for_each(|lease| fs::write(lease, "").unwrap()),
        &|| sandbox.replace("ws/dog/.watchdog.lock", "junk"),
    ];
    for mishap in mishaps {
        mishap();
        let status = sandbox.run("status --workspace ws --json").json();
        let seen = json!([status["watchdog"], status["estop"], status["robots"][0]["running"]]);
        assert_eq!(seen, json!(["running", false, "walk"]));
        assert!(Lease::is_held(&lease) && sandbox.watchdog_pid() == watchdog.id());
    }
    fs::remove_dir_all(sandbox.path(".local"))
        .or_else(|_| fs::remove_dir_all(sandbox.path("Library")))
        .unwrap();
    wait_until("a bare estop to find it", || sandbox.run("estop").code == 0);
}

#[test]
fn a_frozen_watchdog_with_no_lease_is_not_absent_and_keeps_its_robots() {
    let (sandbox, watchdog) = walking();
    signal(watchdog.id(), Signal::STOP);
    sandbox.workspace().robots().iter().for_each(|robot| fs::remove_file(robot.lease_file()).unwrap());
    let (status, second) =
        (sandbox.spawn("status --workspace ws"), sandbox.spawn("watchdog --workspace ws --sim ph_rainbow"));
    status.finish().expect(1, "whether the robot moves is unknown");
    second.finish().expect(1, "is held by another process");

    signal(watchdog.id(), Signal::KILL);
    watchdog.finish();
    assert!(!sandbox.run("status --workspace ws").expect(0, "motion unknown").stdout.contains("still"));
    assert_eq!(sandbox.run("status --workspace ws --json").json()["robots"][0]["moving"], Value::Null);
}

#[test]
fn a_deleted_journal_latches_the_stop_and_its_records_are_saved() {
    let (sandbox, watchdog) = walking();
    for ending in ["-wal", "-shm", ""] {
        let _ = fs::remove_file(sandbox.path(&format!("ws/journal.sqlite{ending}")));
    }
    let status = sandbox.await_status("the stop", |status| is_stopped(status) && !status.problems.is_empty());
    assert!(status.stop.unwrap().source.contains("the journal was deleted"));
    sandbox.run("act --workspace ws --robot dog observe").expect(1, "its records are saved in");
    sandbox.run("reset --workspace ws").expect(1, "start it again");
    drop(watchdog);

    let _watchdog = sandbox.serve("--sim ph_rainbow --speed max");
    assert!(sandbox.records().iter().any(|record| record.action.id == "walk" && record.was_claimed));
    wait_until("a reset", || sandbox.run("reset --workspace ws").code == 0);
    sandbox.run("resume --workspace ws").expect(0, "");
    sandbox.run("act --workspace ws --robot dog observe").expect(0, "completed");
}

#[test]
fn a_deleted_latch_is_written_again() {
    let (sandbox, _watchdog) = walking();
    for _ in 0..2 {
        sandbox.run("estop --workspace ws").expect(0, "");
        fs::remove_file(sandbox.path("ws/shared/.estop-latch")).unwrap();
        wait_until("the latch", || sandbox.read("ws/shared/.estop-latch").contains("phy-console estop"));
        sandbox.run("reset --workspace ws").expect(0, "reset");
    }
}

#[test]
fn the_loss_of_a_robots_folder_or_of_the_workspace_latches_the_stop() {
    for folder in ["ws/dog", "ws"] {
        let (sandbox, watchdog) = walking();
        let mut client = sandbox.client().unwrap();
        fs::rename(sandbox.path(folder), sandbox.path("gone")).unwrap();
        wait_until("the stop", || is_stopped(&client.status().unwrap()));
        if folder == "ws" {
            wait_until("the reason", || {
                format!("{:?}", client.status()).contains("the workspace was deleted")
            });
            assert!(!sandbox.path("ws/dog").exists());
        } else {
            wait_until("the lease", || Lease::is_held(&sandbox.path("ws/dog/.watchdog.lock")));
        }
        signal(watchdog.id(), Signal::TERM);
        watchdog.finish();
    }
}

#[test]
fn act_ends_on_a_signal_although_no_outcome_comes() {
    let sandbox = Sandbox::new();
    let watchdog = sandbox.serve("--sim ph_rainbow --speed 0.1");
    let acts = [Signal::TERM, Signal::INT]
        .map(|how| (how, sandbox.spawn("act --workspace ws --robot dog wait {\"seconds\": 3000}")));
    sandbox
        .await_status("both", |status| status.robots[0].running.is_some() && status.robots[0].pending == 1);
    signal(watchdog.id(), Signal::STOP);
    acts.iter().for_each(|(how, act)| signal(act.id(), *how));
    acts.into_iter().for_each(|(_, act)| _ = act.finish().expect(3, "has not confirmed the end"));
    signal(watchdog.id(), Signal::CONT);
    sandbox.await_status("the stop", is_stopped);
}
