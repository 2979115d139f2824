//! Workspaces as a release left them, but for their logs and lock files. None is ever made anew.

use phy_workspaces::action::Record;
use phy_workspaces::evidence::Phase;
use phy_workspaces::task::TaskState;

use crate::support::{Arm, Pty, Sandbox};

const RESUME: &str = "--sim ws/scenario.toml --workspace ws";
const NOT_SIMULATED: &str = "the run was not simulated again";

fn fixture(format: u32) -> String {
    format!("{}/tests/fixtures/workspace-v{format}", env!("CARGO_MANIFEST_DIR"))
}

/// With these folders of release 0.1.0's, the first as `ws`.
fn released(names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (index, name) in names.iter().enumerate() {
        let from = format!("{}/tests/fixtures/0.1.0/{name}", env!("CARGO_MANIFEST_DIR"));
        let copy = ["-R", &from, if index == 0 { "ws" } else { name }];
        assert_eq!(sandbox.spawn_program("cp".as_ref(), &copy, &[]).finish().code, 0);
    }
    sandbox.run("check ws").expect(0, "journal.sqlite: ok");
    sandbox
}

/// A copy of it, and the actions that had ended.
fn open(format: u32) -> (Sandbox, Vec<Record>) {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.spawn_program("cp".as_ref(), &["-R", &fixture(format), "ws"], &[]).finish().code, 0);
    sandbox.run("check ws").expect(0, "journal.sqlite: ok");
    let finished: Vec<_> =
        sandbox.records().into_iter().filter(|record| record.outcome.status.is_final()).collect();
    assert!(finished.len() > 10);
    assert_eq!(sandbox.run("status --workspace ws --json").json()["estop"], true);
    (sandbox, finished)
}

#[test]
fn format_1_resumes_from_the_middle_of_a_hand_over() {
    let (sandbox, finished) = open(1);
    sandbox.run(RESUME).expect(3, "the e-stop is latched");
    sandbox.run("reset --workspace ws").expect(0, "");
    assert!(
        !sandbox.run(RESUME).expect(0, "1 revision").stdout.contains("scans"),
        "what was found stays found"
    );
    assert!(sandbox.records().starts_with(&finished));
}

#[test]
fn format_2_resumes_its_second_task_and_keeps_its_schedule_and_experience() {
    let (sandbox, finished) = open(2);
    sandbox.run("experience --workspace ws").expect(0, "verified tasks: 1");
    sandbox.run("cron list --workspace ws").expect(0, "“inspect table” at 0 8 * * * (Europe/Berlin)");
    sandbox.run("reset --workspace ws").expect(0, "");
    sandbox.run(RESUME).expect(0, "red: seen at");
    let tasks = sandbox.journal().unwrap().tasks().unwrap();
    assert_eq!(Vec::from_iter(tasks.iter().map(|task| task.state)), [TaskState::Succeeded; 2]);
    assert!(sandbox.records().starts_with(&finished));
}

#[test]
fn format_3_shows_its_recorded_motion_and_resumes() {
    let sandbox = Sandbox::new();
    sandbox.spawn_program("cp".as_ref(), &["-R", &fixture(3), "ws"], &[]).finish().expect(0, "");
    sandbox.run("check ws").expect(0, "journal.sqlite: ok");
    let frames = || {
        let trajectory = sandbox.journal().unwrap().trajectory().unwrap();
        assert_eq!(trajectory.gaps(trajectory.last_tick().unwrap()), []);
        Vec::from_iter(trajectory.segments().iter().flat_map(|segment| segment.frames().unwrap()))
    };
    let stored = frames();
    let (first, last) = (&stored[0], stored.last().unwrap());
    assert!(stored.len() > 50 && first.figure != last.figure && first.robots != last.robots);
    assert!(last.scene.nodes.len() > first.scene.nodes.len());
    sandbox.run("replay ws --headless").expect(3, "stopped").expect(3, NOT_SIMULATED);

    sandbox.run("reset --workspace ws").expect(0, "");
    sandbox.run(RESUME).expect(0, "success");
    let resumed = frames();
    assert!(resumed.starts_with(&stored) && resumed.len() > stored.len() + 50);
}

#[test]
fn every_format_up_to_the_present_one_has_its_fixture() {
    let sandbox = Sandbox::new();
    drop(sandbox.serve("--sim tabletop"));
    // SQLite keeps `user_version` at this place in its header.
    let version = |folder: String| {
        u32::from_be_bytes(std::fs::read(folder + "/journal.sqlite").unwrap()[60..64].try_into().unwrap())
    };
    let present = version(sandbox.path("ws").display().to_string());
    assert!(present > 0 && (1..=present).all(|format| version(fixture(format)) == format));
}

#[test]
fn a_finished_run_keeps_its_report_and_its_pictures() {
    const HASH: &str = "c8328bc75b9230fc57c21688883f02fa5c2090efd4d100dec6325b6534370930";
    let sandbox = released(&["finished"]);
    let (journal, records) = (sandbox.journal().unwrap(), sandbox.records());
    assert_eq!(records.len(), 12);
    for record in &records {
        let evidence = journal.evidence(&record.robot, &record.action.id, Phase::After).unwrap().unwrap();
        assert!(
            std::fs::read(sandbox.path("ws").join(evidence.picture.unwrap()))
                .unwrap()
                .starts_with(b"\x89PNG")
        );
    }
    assert_eq!(
        sandbox.run("--sim tabletop --workspace ws --json").expect(0, "success").json()["state_hash"],
        HASH
    );
    assert_eq!(sandbox.records(), records);
    for sandbox in [sandbox, released(&["finished"])] {
        sandbox.run("replay ws --headless").expect(0, "success").expect(0, NOT_SIMULATED).expect(0, HASH);
        let report = sandbox.run("replay ws --headless --json").expect(0, NOT_SIMULATED).json();
        assert_eq!((&report["state_hash"], &report["simulated_again"]), (&HASH.into(), &false.into()));
        assert_eq!(report["actions"].as_array().unwrap().len(), 12);
    }
}

#[test]
fn a_finished_run_shows_what_it_stored_and_no_motion() {
    let sandbox = released(&["finished"]);
    sandbox.run("export ws").expect(0, "no motion is shown: it was not recorded");
    assert!(sandbox.read("ws/export/report.html").contains("<img "));
    let mut pty = Pty::open(&sandbox, "replay ws");
    pty.see("motion not recorded");
    pty.press(":fork\r");
    pty.see("forks only at its end");
    pty.press(":goto 99:00\r");
    pty.see("succeeded");
    pty.press("q");
    assert_eq!(pty.finish(), 0);
}

#[test]
fn a_run_of_an_earlier_simulator_forks_only_at_its_end() {
    let sandbox = released(&["finished"]);
    sandbox.run("replay ws --fork-at 10 --workspace fork").expect(2, "with `--fork-at 29.188`");
    assert!(!sandbox.path("fork").exists());
    let forked =
        sandbox.run("replay ws --fork-at 29.188 --workspace fork --json").expect(0, "success").json();
    assert!(forked["goals"].as_array().unwrap().iter().all(|goal| goal["truly_met"] == true), "{forked}");
    sandbox.run("replay fork --headless").expect(0, NOT_SIMULATED);
}

#[test]
fn a_run_that_was_killed_with_an_object_in_hand_goes_on_with_it() {
    let sandbox = released(&["killed"]);
    let picks = || sandbox.records().iter().filter(|record| record.action.action_type == "pick").count();
    assert_eq!(picks(), 1);
    sandbox.run("replay ws --headless").expect(3, "without recording a state_hash");
    let report = sandbox.run("--sim restock --workspace ws --json").expect(0, "success").json();
    assert!(report["goals"].as_array().unwrap().iter().all(|goal| goal["truly_met"] == true), "{report}");
    let handling = sandbox.records().into_iter().map(|record| record.action.action_type);
    assert!(handling.filter(|name| name == "pick" || name == "place").take(2).eq(["pick", "place"]));

    // Only the part that this simulator played has its motion.
    sandbox.run("export ws").expect(0, "the motion from 00:00 to ");
    let trajectory = sandbox.journal().unwrap().trajectory().unwrap();
    let end = |action_type| {
        sandbox
            .records()
            .into_iter()
            .find(|record| record.action.action_type == action_type)
            .unwrap()
            .ended_tick
            .unwrap()
    };
    assert_eq!(
        [end("pick") - 1, end("place")].map(|tick| trajectory.segment_at(tick).is_some()),
        [false, true]
    );
    let replayed = sandbox.run("replay ws --headless --json").expect(0, NOT_SIMULATED).json();
    assert_eq!(replayed["state_hash"], report["state_hash"]);
}

#[test]
fn a_real_arm_still_knows_what_it_was_taught() {
    let sandbox = released(&["taught", "arm"]);
    let (mut arm, _watchdog) = (Arm::plug_in(&sandbox), sandbox.serve("--robot arm/arm.toml --unattended"));
    sandbox.run(r#"act --workspace ws go_to {"target": "lookout"}"#).expect(0, "Went to lookout");
    let at = arm.truth().fingertip;
    assert!(at.iter().zip([0.2, 0.0, 0.12]).all(|(at, taught)| (at - taught).abs() < 0.01), "{at:?}");
    assert!(["\"mat\"", "\"die\""].iter().all(|id| sandbox.read("ws/ENVIRONMENT.md").contains(id)));
}

#[test]
fn a_kept_episode_gives_its_recorded_report() {
    let report = released(&["drawn"]).run("replay ws --headless --json").expect(0, NOT_SIMULATED).json();
    assert_eq!(report["verdict"], "success");
    assert_eq!(report["state_hash"], "49eb2ad089a910480c6eee70962a5c0df172be735cb4ededa97f16a7c8d7c554");
}
