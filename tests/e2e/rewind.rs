//! Recorded runs: scrubbing, forking, and the faults that a fork can be given.

use phy_sim::{Scenario, Simulator};
use phy_watchdog::{Driver, Playback};
use phy_workspaces::journal::{Call, Journal};
use phy_workspaces::scene::Scene;

use crate::support::{Pty, RAINBOW, Sandbox, await_running, last_tube_only, wait_for};

fn recorded() -> (Sandbox, serde_json::Value) {
    let sandbox = Sandbox::new();
    sandbox.write("short.toml", last_tube_only(RAINBOW));
    let report = sandbox.run("--sim short.toml --workspace ws --json").expect(0, "state_hash").json();
    (sandbox, report)
}

/// The stored motion has no gap, and each frame is what simulating the run again shows at its tick.
fn expect_true_recording(sandbox: &Sandbox, folder: &str) {
    let journal = Journal::open(&sandbox.path(folder).join("journal.sqlite")).unwrap();
    let scenario = Scenario::load(&sandbox.path(folder).join("scenario.toml")).unwrap();
    let mut simulator = Simulator::new(&scenario, scenario.seed());
    let (mut playback, trajectory) =
        (Playback::open(&simulator, &journal).unwrap(), journal.trajectory().unwrap());
    assert_eq!(trajectory.gaps(playback.last_tick()), []);
    let frames: Vec<_> = trajectory.segments().iter().flat_map(|segment| segment.frames().unwrap()).collect();
    assert!(frames.len() as f64 > 5.0 * simulator.clock().seconds(playback.last_tick()), "{}", frames.len());
    // A frame may have been taken between two calls of its tick, and the playback makes them all.
    let calls = journal.calls(&format!("sim {}", scenario.robot_ids().join(" "))).unwrap();
    for frame in frames.iter().filter(|frame| calls.iter().all(|(tick, _)| *tick != frame.tick)) {
        playback.advance(&mut simulator, frame.tick).unwrap();
        assert_eq!(*frame.scene, Scene { seconds: 0.0, ..simulator.scene() }, "tick {}", frame.tick);
        let solids = simulator.figure().unwrap().solids;
        assert_eq!(solids.len(), frame.figure.solids.len(), "tick {}", frame.tick);
        for (real, stored) in solids.iter().zip(&frame.figure.solids) {
            let is_near = real.center.iter().zip(stored.center).all(|(a, b)| (a - b).abs() < 1e-4);
            assert!(is_near && real.color == stored.color, "tick {}: {real:?} {stored:?}", frame.tick);
        }
    }
}

#[test]
fn every_pane_shows_the_moment_and_a_fork_goes_on_from_it() {
    let (sandbox, _) = recorded();
    let before = (sandbox.records(), sandbox.read("ws/shared/LESSONS.md"));
    let mut pty = Pty::open(&sandbox, "");
    pty.see("ph_rainbow");
    pty.press("\x1b[F\r");
    pty.see("picture held · 00:00");
    assert!(!pty.screen().contains("not recorded"));
    pty.press(":goto 99:00\r");
    for text in ["success: 1 of 1", "succeeded ph_rainbow"] {
        pty.see(text);
    }
    pty.press("N");
    pty.see("running   ph_rainbow");
    pty.see("replan_required");
    assert!(!pty.screen().contains("success: 1 of 1"));
    pty.press(":goto 0\r");
    pty.see("Refusals and failed checks");
    assert!(!pty.screen().contains("replan_required"));
    pty.press("p");
    pty.see("dog scans shelf_a");
    pty.press("p:fault weaken dog\r");
    pty.see("a recording cannot be changed");
    pty.press(":fork seed 9\r");
    pty.see("forked this run from");
    pty.see("RUNNING");
    assert_eq!((sandbox.records(), sandbox.read("ws/shared/LESSONS.md")), before);
}

#[test]
fn a_fork_recovers_from_each_fault_and_replays_to_its_own_hash() {
    let (sandbox, report) = recorded();
    let first = |action_type: &str| {
        let records = sandbox.records();
        let record = records.iter().find(|record| record.action.action_type == action_type).unwrap();
        let entries = sandbox.journal().unwrap().entries_after(0).unwrap().into_iter();
        let is_its = |entry: &phy_workspaces::chronicle::Entry| matches!(entry, phy_workspaces::chronicle::Entry::Step { id: Some(id), .. } if *id == record.action.id);
        (
            entries.filter(|dated| is_its(&dated.entry)).map(|dated| dated.seconds).next().unwrap(),
            record.action.clone(),
        )
    };
    let ((picking_s, pick), (mixing_s, _)) = (first("pick"), first("mix"));
    let object = pick.parameters["object"].as_str().unwrap();
    for (name, seconds, change, sign) in [
        ("seeded", 5.0, "--seed=9".to_owned(), "1 of 1"),
        ("weak", 5.0, "--fault=weaken dog".to_owned(), "pick: "),
        ("nudged", picking_s - 0.5, format!("--fault=nudge {object}"), "1 of 1"),
        ("spoilt", mixing_s, "--fault=spoil tube_6".to_owned(), "spoil tube_6"),
    ] {
        let arguments =
            ["replay", "ws", &format!("--fork-at={seconds}"), &change, "--json", "--workspace", name];
        let ran = sandbox.spawn_program(env!("CARGO_BIN_EXE_phy-console").as_ref(), &arguments, &[]).finish();
        let forked = ran.expect(0, "state_hash").json();
        let journal = Journal::open(&sandbox.path(name).join("journal.sqlite")).unwrap();
        assert!(journal.remarks_after(0).unwrap().iter().any(|remark| remark.text.contains(sign)), "{name}");
        assert_eq!(forked["goals"][0]["truly_met"], true);
        let again =
            sandbox.run(&format!("replay {name} --headless --json")).expect(0, "state_hash").resimulated();
        assert!(
            again["state_hash"] == forked["state_hash"] && again["state_hash"] != report["state_hash"],
            "{name}"
        );
    }
    expect_true_recording(&sandbox, "nudged");
    sandbox.run("replay ws --fork-at 99:00").expect(2, "the run ends at");
    sandbox.run("replay ws --fork-at 5 --workspace weak").expect(2, "not empty");
}

#[test]
fn a_run_of_another_simulator_keeps_its_motion_also_through_a_repair() {
    let sandbox = Sandbox::new();
    let report = sandbox.run("--sim tabletop --workspace ws --json").expect(0, "success").json();
    expect_true_recording(&sandbox, "ws");
    let export = || {
        assert!(!sandbox.run("export ws").expect(0, "wrote").stderr.contains("motion"));
        let bytes = std::fs::read(sandbox.path("ws/export/run.mcap")).unwrap();
        let messages = mcap::MessageStream::new(&bytes).unwrap().map(Result::unwrap);
        Vec::from_iter(
            messages.filter(|message| message.channel.topic == "/scene").map(|it| it.data.to_vec()),
        )
    };
    let shown = export();
    assert!(shown.len() as f64 > 5.0 * report["sim_seconds"].as_f64().unwrap(), "{}", shown.len());

    let path = sandbox.path("ws/journal.sqlite");
    let other = Call::Simulator { id: "revision 0".to_owned() };
    Journal::open(&path).unwrap().log_call("sim arm", 0, &other).unwrap();
    let replayed =
        sandbox.run("replay ws --headless --json").expect(0, "another simulator (revision 0)").json();
    assert!(replayed["simulated_again"] == false && replayed["state_hash"] == report["state_hash"]);
    assert_eq!(export(), shown);

    let mut bytes = std::fs::read(&path).unwrap();
    bytes[..100].fill(0xff);
    std::fs::write(&path, bytes).unwrap();
    sandbox.run("repair --workspace ws").expect(0, "saved");
    assert_eq!(export(), shown);
}

#[test]
fn a_fault_that_is_injected_live_is_noticed_and_replays() {
    let (sandbox, mut pty) = crate::support::playing();
    pty.press(":fault weaken cat\r");
    pty.see("refused:");
    pty.press(":fault weaken dog\r++++++++");
    await_running(&sandbox, "the verdict", |_| sandbox.read("ws/shared/SESSIONS.md").contains("succeeded"));
    pty.see("SUCCESS");
    pty.press("q");
    assert_eq!(pty.finish(), 0);
    assert!(
        sandbox
            .records()
            .iter()
            .any(|record| record.action.action_type == "pick" && record.outcome.status.as_str() == "failed")
    );
    sandbox.expect_replay(0);
}

#[test]
fn a_journal_of_format_1_is_shown_and_rewound() {
    let sandbox = Sandbox::new();
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/workspace-v1");
    assert_eq!(sandbox.spawn_program("cp".as_ref(), &["-R", stored, "ws"], &[]).finish().code, 0);
    let remarks = wait_for("the journal", || sandbox.journal()).remarks_after(0).unwrap();
    for (line, keys, text) in [("--workspace ws", "", "dog scans"), ("replay ws", ":goto 99:00\r7", "[plan]")]
    {
        let mut pty = Pty::open(&sandbox, line);
        pty.see("Transcript");
        pty.press(keys);
        pty.see(text);
        pty.press("q");
        assert_eq!(pty.finish(), 0);
    }
    assert!(sandbox.journal().unwrap().remarks_after(0).unwrap().starts_with(&remarks));
}
