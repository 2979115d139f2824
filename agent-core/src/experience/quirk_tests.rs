use std::collections::BTreeSet;

use phy_workspaces::action::{Cause, Outcome};
use phy_workspaces::chemistry::{Label, Solute};
use phy_workspaces::geometry::Point;
use phy_workspaces::goal::Condition;
use phy_workspaces::predicate::Ph;
use phy_workspaces::profile::ParameterKind;
use phy_workspaces::profile::standard::{AVOID, FIRM_GRIP};
use phy_workspaces::task::{Check, Decision, Finding, Step, Verdict};
use serde_json::{Value, json};

use super::episode::{Episode, Quirk};
use super::precautions::Precautions;
use super::quirk::TRUSTED_TASKS;
use super::strength::{relabel, strengths};
use super::tests::episode;
use super::*;
use crate::fixture::{Room, goals};

fn showing(quirks: impl IntoIterator<Item = Quirk>) -> Vec<Episode> {
    quirks
        .into_iter()
        .zip(0..)
        .map(|(quirk, number)| Episode { quirks: vec![quirk], ..episode(number) })
        .collect()
}

fn in_use(episodes: &[Episode]) -> Vec<Quirk> {
    Experience::derive(episodes, &BTreeSet::new()).quirks().map(|(_, quirk)| quirk.clone()).collect()
}

fn slips() -> Quirk {
    Quirk::Slips { object: "tin".into() }
}

fn blocks(x: f64) -> Quirk {
    Quirk::Blocks { at: Point::new(x, 0.0, 0.0), near: "wall".into() }
}

fn lye(share: f64) -> Quirk {
    Quirk::Strength { stock: "lye".into(), share }
}

fn step(action_type: &str, parameters: Value) -> Step {
    Step {
        robot: "rover".into(),
        action_type: action_type.into(),
        parameters: parameters.as_object().unwrap().clone(),
        needs: Vec::new(),
        purpose: String::new(),
        goal: None,
        is_from_model: false,
    }
}

/// The parameters that a rover's two picks and its walk are given.
fn planned(precautions: &mut Precautions, episodes: &[Episode], is_able: bool) -> Vec<Value> {
    let mut room = Room::new().rover("rover", 0.0, 0.0);
    for action in room.profiles[0].actions.iter_mut().filter(|_| is_able) {
        let names = if action.name == "pick" { &[FIRM_GRIP.0][..] } else { &AVOID };
        *action =
            names.iter().fold(action.clone(), |it, name| it.with_optional(name, ParameterKind::Ignored));
    }
    let mut steps = [
        step("pick", json!({"object": "tin"})),
        step("pick", json!({"object": "cup"})),
        step("navigate_to", json!({"x": 3.0, "y": 0.0})),
    ];
    let experience = Experience::derive(episodes, &BTreeSet::new());
    precautions.take(&mut steps, &experience, &room.profiles, &room.scene);
    steps.map(|step| step.parameters.into()).into()
}

#[test]
fn a_quirk_takes_three_tasks_that_show_the_same() {
    assert_eq!(in_use(&showing([slips(), slips(), blocks(1.0), blocks(1.1), blocks(2.0)])), []);
    assert_eq!(in_use(&showing([blocks(1.0), blocks(1.1), blocks(0.9)])), [blocks(1.0)]);
    assert_eq!(in_use(&showing([0.9, 0.8, 0.9, 0.9].map(lye))), []);
    assert_eq!(in_use(&showing([0.8, 0.89, 0.9, 0.91].map(lye))), [lye(0.9)]);
    assert_eq!(
        in_use(&showing([-1.0, 1e300, 0.0].map(|share| [lye(share), lye(share), lye(share)]).concat())),
        []
    );
}

#[test]
fn a_precaution_is_dropped_in_time_and_comes_back_at_the_first_mishap() {
    let mut episodes = showing([slips(), slips(), slips()]);
    // Tasks that never touch the thing tell nothing of it.
    episodes.extend((10..40).map(episode));
    for number in 0..TRUSTED_TASKS {
        let mut precautions = Precautions::default();
        assert_eq!(planned(&mut precautions, &episodes, true)[0]["grip"], "firm");
        episodes.push(Episode { heeded: precautions.heeded, ..episode(100 + number) });
    }
    assert_eq!(in_use(&episodes), []);
    episodes.extend(showing([slips()]));
    assert_eq!(in_use(&episodes), [slips()]);
}

#[test]
fn a_stock_that_is_true_to_its_label_again_is_believed_at_once() {
    assert_eq!(in_use(&showing([0.9, 0.9, 0.9, 1.0].map(lye))), []);
    assert_eq!(in_use(&showing([0.9, 0.9, 0.9, 1.0, 0.9].map(lye))), []);
}

#[test]
fn precautions_change_only_the_steps_that_they_are_about_and_only_if_the_robot_knows_how() {
    let quirks = [slips(), blocks(5.0), blocks(1.5), blocks(-4.0)];
    let episodes = showing(quirks.iter().cycle().take(12).cloned());
    let walk = json!({"x": 3.0, "y": 0.0, "avoid": {"x": 1.5, "y": 0.0}, "avoid_too": {"x": 5.0, "y": 0.0}});
    assert_eq!(
        planned(&mut Precautions::default(), &episodes, true),
        [json!({"object": "tin", "grip": "firm"}), json!({"object": "cup"}), walk]
    );
    let mut fresh = Precautions::default();
    assert_eq!(planned(&mut fresh, &episodes, false), planned(&mut fresh, &[], true));
}

#[test]
fn what_slips_on_a_walk_is_gripped_firmly_in_the_same_task() {
    let (mut precautions, walk) = (Precautions::default(), step("navigate_to", json!({})));
    precautions.note_outcome(&step("pick", json!({"object": "cup"})), &Outcome::completed(""));
    precautions.note_outcome(&walk, &Outcome::failed(""));
    assert_eq!(planned(&mut precautions, &[], true)[1], json!({"object": "cup"}));
    precautions.note_outcome(&walk, &Outcome::failed("").because(Cause::Slipped));
    assert_eq!(planned(&mut precautions, &[], true)[1]["grip"], "firm");
}

/// The shares of `acid` and `lye` that two buffers show, if the lye has this share and the second reads this much too high.
fn found(share: f64, error: f64) -> Vec<f64> {
    let mut room = Room::workcell();
    for (id, label, y) in
        [("acid", (Solute::PhosphoricAcid, 0.1), 0.1), ("lye", (Solute::SodiumHydroxide, 0.2), 0.2)]
    {
        room = room
            .tube(id, 14.0, 0.4, y)
            .with(id, |it| it.vessel.as_mut().unwrap().label = Some(Label::from([label])));
    }
    for (id, lye_ml, y) in [("a", 2.0, 0.3), ("b", 2.5, 0.4)] {
        let added_ml = [("acid".to_owned(), 3.0), ("lye".to_owned(), lye_ml)].into();
        room = room
            .tube(id, 3.0 + lye_ml, 0.4, y)
            .with(id, |it| it.vessel.as_mut().unwrap().added_ml = added_ml);
    }
    let mut truth = room.scene.clone();
    relabel(&mut truth, "lye", share);
    let goals = goals(["a", "b"].map(|id| Condition::new(id, Ph { target: 7.0, tolerance: 1.0 })));
    let checks = goals.iter().zip([("a", 0.0), ("b", error)]).map(|(goal, (id, error))| {
        let vessel = truth.node(id).unwrap().vessel.as_ref().unwrap();
        let measured = truth.nominal_contents(vessel).unwrap().ph().map(|ph| ph + error);
        Check {
            measured,
            added_ml: vessel.added_ml.clone(),
            ..Check::noted(&goal.id, Finding::Met, String::new())
        }
    });
    let verdict = Verdict { decision: Decision::Success, checks: checks.collect() };
    let share = |quirk| match quirk {
        Quirk::Strength { share, .. } => (share * 100.0).round() / 100.0,
        other => panic!("{other:?}"),
    };
    strengths(&goals, &verdict, &room.scene).into_iter().map(share).collect()
}

#[test]
fn readings_show_a_weak_stock_and_one_spoiled_vessel_shows_none() {
    assert_eq!(found(1.0, 0.03), [1.0, 1.0]);
    assert_eq!(found(0.88, 0.0), [1.0, 0.88]);
    assert_eq!(found(1.0, -0.5), [0.0; 0]);
}
