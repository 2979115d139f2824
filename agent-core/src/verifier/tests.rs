use phy_workspaces::chemistry::indicator_color;
use phy_workspaces::evidence::{Evidence, Phase, Reading};
use phy_workspaces::geometry::Point;
use phy_workspaces::goal::Condition;
use phy_workspaces::predicate::{At, Held, Ph};
use phy_workspaces::scene::{Node, RobotView, Vessel};

use super::*;

fn goals(count: usize) -> Vec<Goal> {
    let goal = |number| Goal {
        stage: 1,
        id: format!("g{number}"),
        condition: Condition::new(&format!("v{number}"), Ph { target: 7.0, tolerance: 0.15 }),
    };
    (0..count).map(goal).collect()
}

fn scene(count: usize) -> Scene {
    let vessel = Some(Vessel { volume_ml: 5.0, ..Vessel::default() });
    Scene {
        nodes: (0..count)
            .map(|number| Node { id: format!("v{number}"), vessel: vessel.clone(), ..Node::default() })
            .collect(),
        ..Scene::default()
    }
}

fn measurements(probe: f64, by_color: f64) -> Vec<Measurement> {
    vec![
        Measurement::Color {
            rgb: indicator_color(by_color).map(|channel| channel.round() as u8),
            noise: 1.6,
        },
        Measurement::Ph { value: probe, accuracy: 0.05 },
    ]
}

/// Each tube is what the probe read and what its colour shows.
fn verdict(tubes: &[(f64, f64)], earlier: Option<&Verdict>, revisions: u32) -> Verdict {
    let fresh = tubes
        .iter()
        .enumerate()
        .map(|(number, (probe, color))| (format!("v{number}"), measurements(*probe, *color)));
    judge(
        &goals(tubes.len()),
        &scene(tubes.len()),
        &Fresh(fresh.collect()),
        &Tour::of(&[]),
        earlier,
        revisions,
    )
}

#[test]
fn it_allows_for_the_instruments_error() {
    assert_eq!(verdict(&[(7.09, 7.09)], None, 0).decision, Decision::Success);
    let marginal = verdict(&[(7.13, 7.13)], None, 0);
    assert!(
        marginal.decision == Decision::ReplanRequired
            && marginal.checks[0].note.contains("too near the limit")
    );
}

#[test]
fn a_probe_that_the_colour_contradicts_gets_one_more_look() {
    let first = verdict(&[(7.0, 6.6)], None, 0);
    assert_eq!((first.decision, first.checks[0].finding), (Decision::ReplanRequired, Finding::Conflict));
    assert_eq!(verdict(&[(7.0, 6.6)], Some(&first), 1).decision, Decision::Failure);
}

#[test]
fn a_drift_too_small_to_prove_still_spoils_a_marginal_success() {
    assert_eq!(verdict(&[(6.92, 6.84); 6], None, 0).checks[0].finding, Finding::Missed);
}

#[test]
fn recovery_is_bounded() {
    assert_eq!(verdict(&[(9.0, 9.0)], None, MAX_REVISIONS - 1).decision, Decision::ReplanRequired);
    assert_eq!(verdict(&[(9.0, 9.0)], None, MAX_REVISIONS).decision, Decision::Failure);
}

#[test]
fn evidence_from_before_the_last_action_counts_for_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let journal = Journal::open(&folder.path().join("journal.sqlite")).unwrap();
    let finding = || {
        let fresh = Fresh::read(&journal, &goals(1), &scene(1)).unwrap();
        judge(&goals(1), &scene(1), &fresh, &Tour::of(&[]), None, 0).checks[0].finding
    };
    let readings =
        measurements(7.0, 7.0).into_iter().map(|value| Reading { subject: "v0".into(), value }).collect();
    journal.add_evidence("robot", "a1", Phase::After, &Evidence { readings, ..Evidence::default() }).unwrap();
    assert_eq!(finding(), Finding::Met);
    journal.disturb("v0").unwrap();
    assert_eq!(finding(), Finding::NoEvidence);
}

#[test]
fn only_what_a_camera_saw_is_called_seen() {
    let mut scene = Scene::default();
    let holding = [("arm".to_owned(), "cube".to_owned())].into();
    scene.robots.insert("robot".into(), RobotView { holding, ..RobotView::default() });
    let note = |condition: Condition, more: &[Measurement]| {
        let at = Measurement::Position { at: Point::default(), accuracy_m: 0.01, close: false };
        let fresh = Fresh([(condition.subject.to_string(), [&[at], more].concat())].into());
        check_place(&Goal::new("goal", condition), &scene, &fresh).note
    };
    let held = || Condition::new("cube", Held { robot: "robot".into() });
    let grip = Measurement::Grip { robot: "robot".into(), force_n: 3.0 };
    let camera = Measurement::Camera { robot: "robot".into() };
    assert!(note(held(), &[camera, grip.clone()]).starts_with("seen at"));
    assert!(note(held(), &[grip]).starts_with("felt in the gripper at"));
    assert!(note(held(), &[]).contains("it was reported by its driver at"));
    let arrived = Condition::new("robot", At { x: 0.0, y: 0.0, tolerance: 0.1 });
    assert!(note(arrived, &[]).starts_with("measured at"));
}
