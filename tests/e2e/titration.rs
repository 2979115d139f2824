//! Dosing in a closed loop, in the simulator.

use phy_console::{RunVerdict, run_episode};
use phy_workspaces::action::Status;
use tempfile::TempDir;

use crate::support::scenario;

const LAB: &str = include_str!("../labs/titration.toml");

#[test]
fn end_points_finer_than_a_stroke_are_met_with_a_weak_stock_and_no_revision() {
    let text = format!("{LAB}faults = [{{ kind = \"spoiled_stock\", object = \"lye\", fraction = 0.2 }}]\n");
    let report = run_episode(&scenario(&text), 1, TempDir::new().unwrap().path()).unwrap();
    assert_eq!((report.verdict, report.revisions), (RunVerdict::Success, 0), "{}", report.reason);
    assert!(report.goals.iter().all(|goal| goal.truly_met), "{:?}", report.goals);
    assert!(report.actions.iter().all(|action| action.status == Status::Completed));
    assert!(report.actions.iter().any(|action| action.action_type == "dab"));
}
