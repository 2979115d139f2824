//! Finished work that is disturbed while the rest goes on, and the look that finds it out.

use phy_console::{Report, RunVerdict, run_episode};
use phy_workspaces::action::Status;
use phy_workspaces::files::sessions::{self, Stage};
use tempfile::TempDir;

use crate::support::{RAINBOW, Sandbox, scenario, without};

/// Two rooms' worth apart, so that neither table is seen from the other.
const TWO_TABLES: &str = r#"format = 1
name = "two_tables"
instruction = "Put each tin in its tray."
room = { size = [16.0, 6.0] }
robots = [{ id = "carrier", model = "mobile_manipulator", pose = [-4.5, 0.0, 0.0] }]
objects = [
  { id = "west", kind = "table", pose = [-6.0, 0.0, 0.0], size = [0.6, 1.2, 0.8] },
  { id = "east", kind = "table", pose = [6.0, 0.0, 3.1416], size = [0.6, 1.2, 0.8] },
  { id = "west_tray", kind = "tray", on = "west", at = [0.15, 0.3], size = [0.18, 0.18, 0.02] },
  { id = "east_tray", kind = "tray", on = "east", at = [0.15, 0.3], size = [0.18, 0.18, 0.02] },
  { id = "first", kind = "item", on = "west", at = [0.15, -0.3], size = [0.06, 0.06, 0.13] },
  { id = "second", kind = "item", on = "east", at = [0.15, -0.3], size = [0.06, 0.06, 0.13] },
]
goals = [
  { id = "one", kind = "in", object = "first", container = "west_tray" },
  { id = "two", kind = "in", object = "second", container = "east_tray" },
]
"#;

#[track_caller]
fn solves(text: &str) -> Report {
    let report = run_episode(&scenario(text), 1, TempDir::new().unwrap().path()).unwrap();
    assert!(
        report.verdict == RunVerdict::Success && report.goals.iter().all(|it| it.truly_met),
        "{report:?}"
    );
    report
}

fn last_actions(report: &Report, count: usize) -> Vec<&str> {
    report.actions[report.actions.len() - count..].iter().map(|action| &*action.action_type).collect()
}

#[test]
fn work_out_of_sight_is_looked_at_again_at_no_cost() {
    let report = solves(TWO_TABLES);
    assert_eq!((report.revisions, last_actions(&report, 3)), (0, vec!["place", "navigate_to", "scan"]));
}

#[test]
fn work_that_was_disturbed_out_of_sight_is_done_again() {
    let report = solves(&format!("{TWO_TABLES}faults = [{{ kind = \"disturbed\" }}]\n"));
    assert_eq!(report.revisions, 1);
}

#[test]
fn a_robot_goes_back_to_its_place_after_the_look() {
    let parked = r#"  { id = "parked", kind = "at", robot = "carrier", x = 4.0, y = 1.5 },
  { id = "two","#;
    let report = solves(&TWO_TABLES.replace("  { id = \"two\",", parked));
    assert_eq!((report.revisions, last_actions(&report, 2)), (0, vec!["scan", "navigate_to"]));
}

#[test]
fn a_look_that_fails_is_taken_again_at_no_cost() {
    let fault = "faults = [{ kind = \"missed_detection\", object = \"first\", nth = 2 }]\n";
    let report = solves(&format!("{TWO_TABLES}{fault}"));
    let failed = report.actions.iter().filter(|action| action.status == Status::Failed);
    assert_eq!(Vec::from_iter(failed.map(|action| &*action.action_type)), ["scan"]);
    assert_eq!(report.revisions, 0);
}

#[test]
fn a_finished_tube_that_is_spoiled_is_found_by_its_colour() {
    let text = without(RAINBOW, &["[[faults]]"]) + "\n[[faults]]\nkind = \"disturbed\"\nnth = 20\n";
    assert!(solves(&text).revisions > 0);
}

#[test]
fn compiled_sessions_take_the_last_look_too() {
    let sandbox = Sandbox::new();
    sandbox.write("tables.toml", TWO_TABLES);
    let _watchdog = sandbox.serve("--sim tables.toml --speed max");
    for table in ["east", "west"] {
        sandbox.run(&format!("ask --workspace ws -- inspect {table}")).expect(0, "success");
    }
    let both = "put first in west_tray and put second in east_tray";
    sandbox
        .run(&format!("ask --workspace ws -- compile: {both}"))
        .expect(0, "the last is judged by the goals");
    let last = sessions::read(&sandbox.workspace().sessions_file()).unwrap().pop().unwrap();
    sandbox.expect_session(&last.id, Stage::Succeeded, "");
    assert_eq!(sandbox.episode(&last.id)["metadata"]["verified"], true);
}
