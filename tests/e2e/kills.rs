//! `kill -9` at random instants. `PHY_KILLS=200` makes each test a campaign.

use std::collections::BTreeMap;
use std::time::Duration;

use phy_watchdog::{Ingress, Settings, Watchdog};
use phy_workspaces::Workspace;
use phy_workspaces::action::{Record, Status};
use phy_workspaces::control::{Request, Speed};
use phy_workspaces::files::queue_file::QueueFile;
use rustix::process::Signal;
use serde_json::json;

use crate::support::{
    Dice, Fake, RAINBOW, Rig, Sandbox, last_tube_only, rounds, signal, wait_for, wait_until,
};

const AS_WATCHDOG: &str = "PHY_TEST_AS_WATCHDOG";

/// The simulated world rolls back with the journal and would hide a repeat, so this driver has a witness.
#[test]
fn no_action_runs_twice_and_none_vanishes() {
    if std::env::var_os(AS_WATCHDOG).is_some() {
        let mut driver = Fake::new("rover", &Rig::default());
        driver.witness = Some(std::fs::File::options().create(true).append(true).open("witness").unwrap());
        let workspace = Workspace::create("ws".as_ref(), &["rover".into()]).unwrap();
        return Watchdog::start(
            &workspace,
            vec![Box::new(driver)],
            &Settings::new(Ingress::Open, Speed::Max),
        )
        .unwrap()
        .wait();
    }
    let (sandbox, mut dice, mut queued) = (Sandbox::new(), Dice(1), 0);
    let start = || {
        let arguments = ["--exact", "kills::no_action_runs_twice_and_none_vanishes"];
        let process =
            sandbox.spawn_program(&std::env::current_exe().unwrap(), &arguments, &[(AS_WATCHDOG, "1")]);
        wait_for("the watchdog", || sandbox.client()?.call(&Request::Resume).ok());
        process
    };
    let kills = rounds("PHY_KILLS", 25);
    for _ in 0..kills {
        let watchdog = start();
        for _ in 0..3 {
            queued += 1;
            // Some have no id, which must then be written back before the claim.
            let id = if queued % 3 == 0 { String::new() } else { format!("n{queued}") };
            sandbox.queue(
                "rover",
                &id,
                "move",
                json!({"seconds": 0.004 * dice.below(3) as f64, "mark": queued}),
            );
        }
        std::thread::sleep(Duration::from_micros(dice.below(40_000)));
        signal(watchdog.id(), Signal::KILL);
        watchdog.finish();
        sandbox.run("check ws").expect(0, "ACTION.md: ok");
    }
    let watchdog = start();
    let queue = QueueFile::of(&sandbox.workspace().robots()[0]);
    wait_until("the queue to drain", || {
        queue.read().unwrap().entries.iter().all(|entry| entry.status.unwrap().is_final())
    });
    sandbox.client().unwrap().call(&Request::Shutdown).unwrap();
    watchdog.finish();

    let witness = sandbox.read("witness");
    let records = sandbox.records();
    for mark in 1..=queued {
        let own: Vec<&Record> =
            records.iter().filter(|record| record.action.parameters["mark"] == mark).collect();
        let starts = witness.lines().filter(|line| *line == mark.to_string()).count();
        let [record] = own[..] else { panic!("action {mark} has these records: {own:#?}") };
        assert!(
            matches!((record.outcome.status, starts), (Status::Completed, 1) | (Status::Unknown, 0 | 1)),
            "{starts} starts of {record:?}"
        );
    }
    let unknown = records.iter().filter(|record| record.outcome.status == Status::Unknown).count();
    println!("{kills} kills, {queued} actions, {unknown} unknown, 0 repeated, 0 lost");
    assert!(unknown > 0, "no kill fell inside an action");
}

#[test]
fn the_same_command_finishes_the_rainbow_after_kills_of_either_process() {
    let wanted = rounds("PHY_KILLS", 12);
    let text = if wanted > 12 { RAINBOW.to_owned() } else { last_tube_only(RAINBOW) };
    let (mut dice, mut kills, mut runs, mut unknown) = (Dice(2), 0, 0, 0);
    while kills < wanted {
        runs += 1;
        let sandbox = Sandbox::new();
        sandbox.write("lab.toml", &text);
        let mut finished: BTreeMap<(String, String), Record> = BTreeMap::new();
        let ran = loop {
            let mut console = sandbox.spawn(&format!("--sim lab.toml --workspace ws --json --seed {runs}"));
            let is_up = wait_for("the watchdog", || {
                sandbox.try_status().map(|_| true).or(console.has_ended().then_some(false))
            });
            std::thread::sleep(Duration::from_millis(dice.below(700)));
            if !is_up || console.has_ended() || kills >= wanted {
                break console.finish();
            }
            kills += 1;
            let hits_console = dice.below(2) == 0;
            signal(if hits_console { console.id() } else { sandbox.watchdog_pid() }, Signal::KILL);
            console.finish();
            wait_until("the watchdog to end with its console", || sandbox.try_status().is_none());
            sandbox.run("check ws").expect(0, "ENVIRONMENT.md: ok");
            for record in sandbox.records().into_iter().filter(|record| record.outcome.status.is_final()) {
                let first = finished
                    .entry((record.robot.clone(), record.action.id.clone()))
                    .or_insert(record.clone());
                assert_eq!(*first, record, "a finished action stays as it was");
            }
        };
        let report = ran.json();
        let transcript = || {
            sandbox
                .journal()
                .unwrap()
                .remarks_after(0)
                .unwrap()
                .iter()
                .map(|remark| format!("{}: {}\n", remark.speaker, remark.text))
                .collect::<String>()
        };
        assert!(ran.code == 0 && report["revisions"] == 1, "{}\n{}", ran.stderr, transcript());
        assert!(report["goals"].as_array().unwrap().iter().all(|goal| goal["truly_met"] == true));
        assert_eq!(sandbox.expect_replay(0)["state_hash"], report["state_hash"]);
        let records = sandbox.records();
        let last_tick = records.iter().filter_map(|record| record.ended_tick).max().unwrap();
        assert_eq!(sandbox.journal().unwrap().trajectory().unwrap().gaps(last_tick), []);
        assert!(
            finished.values().all(|old| records.contains(old))
                && records.iter().all(|record| record.outcome.status.is_final())
        );
        unknown += records.iter().filter(|record| record.outcome.status == Status::Unknown).count();
    }
    println!("{kills} kills in {runs} runs, {unknown} actions unknown, every run verified and true");
}
