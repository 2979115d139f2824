//! One workspace of each format, as a release left it but for its pictures and logs. None is ever made anew.

use phy_workspaces::action::Record;
use phy_workspaces::task::TaskState;

use crate::support::Sandbox;

const RESUME: &str = "--sim ws/scenario.toml --workspace ws";

fn fixture(format: u32) -> String {
    format!("{}/tests/fixtures/workspace-v{format}", env!("CARGO_MANIFEST_DIR"))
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
