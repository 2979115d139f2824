//! What the verifier says of the world is true, and so is the ground truth beside it.

use phy_console::{Report, RunVerdict, run_episode};
use phy_sim::Simulator;
use phy_watchdog::Driver;
use phy_workspaces::action::Status;
use phy_workspaces::files::environment::Environment;
use serde_json::json;
use tempfile::TempDir;

use crate::support::{Sandbox, scenario, wait_until};

const BARE: &str = include_str!("../labs/bare.toml");
const REFERENCE: &str = include_str!("../labs/reference.toml");

const STORE: &str = r#"format = 1
name = "store"
instruction = "Put whatever is defective in the tray."
room = { size = [6.0, 5.0] }
robots = [{ id = "robot", model = "mobile_manipulator", pose = [0.0, 0.0, 0.0] }]
goals = [{ id = "sorted", kind = "rejects", container = "tray" }]
objects = [
  { id = "shelf", kind = "shelf", pose = [-2.75, 0.0, 0.0], size = [0.4, 1.2, 0.9] },
  { id = "cabinet", kind = "cabinet", pose = [2.75, 0.0, 3.1416] },
  { id = "desk", kind = "table", pose = [0.0, 2.2, -1.5708], size = [0.6, 1.2, 0.72] },
  { id = "tray", kind = "tray", on = "desk", at = [0.12, 0.0] },
"#;

fn store(items: &[&str]) -> String {
    let item = |keys: &&str| format!("  {{ kind = \"item\", {keys} }},\n");
    format!("{STORE}{}]\n", items.iter().map(item).collect::<String>())
}

fn with_faults(text: &str, faults: &str) -> String {
    format!("{text}faults = [{faults}]\n")
}

fn play(text: &str) -> Report {
    let report = run_episode(&scenario(text), 1, TempDir::new().unwrap().path()).unwrap();
    assert!(report.goals.iter().all(|goal| goal.truly_met || !goal.met), "{report:?}");
    report
}

#[track_caller]
fn solves(text: &str) -> Report {
    let report = play(text);
    assert_eq!(report.verdict, RunVerdict::Success, "{}", report.reason);
    report
}

fn count(report: &Report, action_type: &str) -> usize {
    let done = report.actions.iter().filter(|action| action.status == Status::Completed);
    done.filter(|action| action.action_type == action_type).count()
}

fn is_dosed_again(report: &Report) -> bool {
    report.actions.iter().any(|action| action.revision > 0 && action.action_type == "dispense")
}

/// A lab whose only liquid is a buffer that is to be verified.
fn with_nothing_to_check_by() -> String {
    let lines = BARE.lines().filter(|line| !line.contains("bottle") && !line.contains("\"sour\""));
    let buffer =
        "slot = 3, contents = { monosodium_phosphate = 0.02, disodium_phosphate = 0.03 }, volume_ml = 8";
    lines.map(|line| line.replace("slot = 3", buffer) + "\n").collect()
}

#[test]
fn a_spoiled_reference_buffer_is_outvoted_and_nothing_is_dosed_by_it() {
    let report = solves(&with_faults(REFERENCE, r#"{ kind = "residue", object = "buffer" }"#));
    assert_eq!(report.revisions, 0);
}

#[test]
fn a_drift_that_hides_a_spoiled_buffer_fails_by_name_and_doses_nothing() {
    let faults = r#"{ kind = "residue", object = "buffer" }, { kind = "probe_drift", offset = 0.31 }"#;
    let report = play(&with_faults(REFERENCE, faults));
    assert!(report.verdict == RunVerdict::Failure && !is_dosed_again(&report), "{report:?}");
    assert!(["against buffer", "against acid", "against lye"].iter().all(|it| report.reason.contains(it)));
}

#[test]
fn stocks_alone_check_the_probe_before_a_correction() {
    assert!(is_dosed_again(&solves(&with_faults(BARE, r#"{ kind = "residue", object = "neutral" }"#))));
}

#[test]
fn a_probe_that_nothing_checks_verifies_nothing_and_check_says_so() {
    let (sandbox, text) = (Sandbox::new(), with_nothing_to_check_by());
    sandbox.write("lab.toml", &text);
    sandbox.run("check lab.toml").expect(2, "the goal `neutral` cannot be verified: nothing independent");
    let report = play(&text);
    assert!(
        report.verdict == RunVerdict::Failure && report.reason.contains("nothing independent"),
        "{report:?}"
    );

    let colored = text.replace("slot = 3", "slot = 3, indicator = true");
    sandbox.write("lab.toml", &colored);
    sandbox.run("check lab.toml").expect(0, "ok");
    solves(&colored);
    sandbox.write("lab.toml", colored.replace("tolerance = 0.15", "tolerance = 0.04"));
    sandbox.run("check lab.toml").expect(2, "the probe is accurate to ± 0.05");
}

#[test]
fn what_an_earlier_task_measured_is_no_evidence_for_the_next() {
    let sandbox = Sandbox::new();
    sandbox.write("lab.toml", BARE);
    sandbox.run("--sim lab.toml --workspace ws").expect(0, "success");
    let measured = || {
        let records =
            sandbox.records().into_iter().filter(|record| record.action.action_type == "measure_ph");
        records.filter(|record| record.action.parameters["target"] == "neutral").count()
    };
    assert_eq!(measured(), 1);
    let goals = json!([{"id": "still", "kind": "ph", "object": "neutral", "target": 7.0, "tolerance": 0.15}]);
    let again = json!({"session_id": "again", "task_description": "once more", "goals": goals,
        "target_ref": "target://workspace", "skillruntime_ref": "skillruntime://agent"});
    sandbox.write(
        "ws/SESSIONS.md",
        format!("```yaml\nversion: runtime_sessions_v1\nsessions:\n- {again}\n```\n"),
    );
    sandbox.run("sessions --workspace ws --headless").expect(0, "");
    assert_eq!(measured(), 2);
}

#[test]
fn rejects_are_found_behind_the_robot_and_behind_a_door() {
    let report = solves(&store(&[
        r#"id = "a", on = "shelf", at = [0.08, 0.3], damaged = true"#,
        r#"id = "b", on = "cabinet", at = [0.08, 0.0], damaged = true"#,
        r#"id = "c", on = "shelf", at = [0.08, -0.3]"#,
    ]));
    assert_eq!((count(&report, "pick"), report.revisions), (2, 0));
}

#[test]
fn an_item_that_another_hides_is_found_from_the_side() {
    let text = store(&[
        r#"id = "front", on = "shelf", at = [0.1, 0.0], size = [0.07, 0.07, 0.28]"#,
        r#"id = "back", on = "shelf", at = [-0.06, 0.0], damaged = true"#,
    ]);
    let report = play(&text);
    assert!(report.verdict == RunVerdict::Success || report.reason.contains("back"), "{report:?}");
    assert_eq!(count(&solves(&text.replace(", damaged = true", "")), "pick"), 0);
}

#[test]
fn a_place_that_no_camera_can_look_over_is_no_success_and_check_says_so() {
    let (sandbox, text) = (Sandbox::new(), store(&[]).replace("1.2, 0.9]", "1.2, 1.7]"));
    let report = play(&text);
    assert!(
        report.verdict == RunVerdict::Failure && report.reason.contains("shelf has not been looked over")
    );
    sandbox.write("store.toml", &text);
    sandbox.run("check store.toml").expect(2, "no robot can get a close view of shelf");
}

#[test]
fn a_sound_item_is_taken_out_of_the_rejects() {
    assert_eq!(count(&solves(&store(&[r#"id = "a", in = "tray", at = [0.0, 0.0]"#])), "place"), 1);
}

#[test]
fn the_truth_does_not_depend_on_what_the_robots_know() {
    let goals = r#"goals = [
  { id = "sorted", kind = "rejects", container = "tray" },
  { id = "judged", kind = "judged", object = "a" },
  { id = "inspected", kind = "inspected", object = "a" },
]
#"#;
    let truth = |item: &str| {
        let written = scenario(&store(&[item]).replace("goals = ", goals));
        let audit = Simulator::new(&written, 1).audit(written.goals()).unwrap();
        Vec::from_iter(audit.goals.iter().map(|goal| goal.is_met))
    };
    assert_eq!(truth(r#"id = "a", on = "shelf", damaged = true"#), [false; 3]);
    assert_eq!(truth(r#"id = "a", in = "tray", damaged = true"#), [true, false, false]);
    assert_eq!(truth(r#"id = "a", in = "tray""#), [false; 3]);
    assert_eq!(truth(r#"id = "a", on = "shelf""#), [true, false, false]);
}

#[test]
fn a_door_is_verified_as_it_stands_whoever_moved_it() {
    let wanting = |goals: &str| {
        let text = store(&[r#"id = "a", on = "cabinet", at = [0.08, 0.0]"#]);
        text.replace(r#"{ id = "sorted", kind = "rejects", container = "tray" }"#, goals)
    };
    let closed = r#"{ id = "shut", kind = "closed", object = "cabinet" }"#;
    assert_eq!(count(&solves(&wanting(closed)), "close"), 0);
    let inspected = format!(r#"{closed}, {{ id = "seen", kind = "inspected", object = "a" }}"#);
    let report = solves(&wanting(&inspected));
    assert_eq!((count(&report, "close"), report.revisions), (1, 0));
    assert_eq!(solves(&wanting(&closed.replace("closed", "open"))).revisions, 0);
}

#[test]
fn no_outcome_is_in_the_journal_before_its_scene_is_in_the_file() {
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve("--sim tabletop --speed max");
    let journal = sandbox.journal().unwrap();
    let scene_after = |id: &str, action_type: &str, parameters| {
        sandbox.queue("arm", id, action_type, parameters);
        wait_until(id, || journal.action("arm", id).unwrap().is_some_and(|it| it.outcome.status.is_final()));
        Environment::parse(&sandbox.read("ws/ENVIRONMENT.md")).unwrap().scene()
    };
    let red = scene_after("look", "scan", json!({"target": "table"})).node("red").unwrap().center;
    for round in 0..3 {
        assert_eq!(
            scene_after(&format!("up{round}"), "pick", json!({"object": "red"})).holders("red"),
            ["arm"]
        );
        let back = json!({"object": "red", "x": red.x, "y": red.y, "z": red.z});
        assert!(scene_after(&format!("down{round}"), "place", back).holders("red").is_empty());
    }
}
