//! Whole titrations on paper, against liquids that may differ from their labels.

use std::collections::BTreeMap;

use phy_workspaces::chemistry::Solute::{self, *};
use phy_workspaces::chemistry::{Label, Solution};
use phy_workspaces::evidence::Measurement;
use phy_workspaces::goal::Condition;
use phy_workspaces::predicate::Ph;
use phy_workspaces::scene::Instrument;
use phy_workspaces::task::Decision;
use serde_json::json;

use super::*;
use crate::fixture::{Room, goals};
use crate::tour::Tour;
use crate::verifier::judge;

struct Lab {
    room: Room,
    truth: BTreeMap<String, Solution>,
    wanted: Vec<Condition>,
    /// The source, the target and the millilitres of each.
    doses: Vec<(String, String, f64)>,
}

impl Lab {
    fn new() -> Self {
        let room = Room::workcell()
            .tool("pipette", Instrument::Pipette { capacity_ml: 5.0, step_ml: 0.005 }, 0.3, -0.1)
            .tool("probe", Instrument::PhProbe { accuracy: 0.05 }, 0.3, 0.1);
        let mut lab = Self { room, truth: BTreeMap::new(), wanted: Vec::new(), doses: Vec::new() };
        let second = lab.room.profiles[0].arms[0].clone();
        lab.room.profiles[0].arms.push(phy_workspaces::profile::Arm { name: "other".into(), ..second });
        lab
    }

    fn vessel(mut self, id: &str, label: &[(Solute, f64)], ml: f64) -> Self {
        let (label, y) = (Label::from_iter(label.iter().copied()), -0.3 + 0.07 * self.truth.len() as f64);
        self.truth.insert(id.into(), Solution::from_label(&label, ml));
        self.room = self.room.tube(id, ml, 0.5, y).with(id, |node| {
            (node.size.x, node.size.y) = (0.018, 0.018);
            let vessel = node.vessel.as_mut().unwrap();
            (vessel.label, vessel.capacity_ml) = (Some(label), ml.max(15.0));
        });
        self
    }

    fn titrating(sample: (Solute, f64), titrant: (Solute, f64)) -> Self {
        Self::new().vessel("tube", &[sample], 4.0).vessel("stock", &[titrant], 100.0)
    }

    fn with_water_and(self, spares: &[&str]) -> Self {
        spares.iter().fold(self.vessel("water", &[], 100.0), |lab, id| lab.vessel(id, &[], 0.0))
    }

    fn really(mut self, id: &str, share: f64) -> Self {
        self.truth.entry(id.into()).and_modify(|liquid| *liquid = liquid.stronger(share));
        self
    }

    fn wanting(mut self, id: &str, target: f64, tolerance: f64) -> Self {
        self.wanted.push(Condition::new(id, Ph { target, tolerance }));
        self
    }

    fn carry_out(&mut self, plan: Plan) {
        for Step { robot, action_type, parameters, .. } in plan.steps {
            self.room.act(&robot, &action_type, json!(parameters)).unwrap();
            let word = |name: &str| parameters[name].as_str().unwrap().to_owned();
            if let Some(ml) = parameters.get("volume_ml").and_then(|ml| ml.as_f64()) {
                // One deviation off, by turns to either side.
                let error = [0.2, -0.2][self.doses.len() % 2] * ml.min(0.005);
                let drawn = self.truth.get_mut(&word("source")).unwrap().draw(ml + error);
                self.truth.entry(word("target")).and_modify(|liquid| *liquid = liquid.plus(drawn));
                self.room.fresh.0.retain(|id, _| *id != word("source") && *id != word("target"));
                self.note_ph(&word("target"), None);
                self.doses.push((word("source"), word("target"), ml));
            } else if action_type == "measure_ph" {
                let value = self.truth[&word("target")].ph().unwrap() + 0.02;
                self.room.fresh.0.insert(word("target"), vec![Measurement::Ph { value, accuracy: 0.05 }]);
                self.note_ph(&word("target"), Some(value));
            }
        }
    }

    fn note_ph(&mut self, id: &str, ph: Option<f64>) {
        self.room.scene.node_mut(id).unwrap().vessel.as_mut().unwrap().ph = ph;
    }

    /// As a task goes about it. Returns the revisions that it took.
    fn run(&mut self) -> Result<usize, String> {
        let (goals, experience, mut verdicts) =
            (goals(self.wanted.clone()), Experience::default(), Vec::new());
        let mut is_new = true;
        for _ in 0..2 * MAX_ROUNDS {
            let Room { profiles, scene, fresh } = &self.room;
            let now = Situation {
                verdicts: &verdicts,
                ..Situation::new(&goals, profiles, scene, fresh, &experience)
            };
            let next =
                if is_new { Some(plan(&now)?) } else { next_round(&now).or_else(|| check_probe(&now)) };
            is_new = next.is_none();
            if let Some(plan) = next {
                self.carry_out(plan);
                continue;
            }
            let verdict = judge(&goals, scene, fresh, &Tour::of(&[]), verdicts.last(), verdicts.len() as u32);
            match verdict.decision {
                Decision::Success => return Ok(verdicts.len()),
                Decision::Failure => return Err(verdict.checks[0].note.clone()),
                Decision::ReplanRequired => verdicts.push(verdict),
            }
        }
        panic!("it does not end: {:?}", self.doses);
    }

    #[track_caller]
    fn solved(mut self) -> Self {
        assert_eq!(self.run(), Ok(0), "{:?}", self.doses);
        for (id, ph) in self.wanted.iter().filter_map(Condition::ph) {
            let truth = self.truth[id].ph().unwrap();
            assert!((truth - ph.target).abs() <= ph.tolerance, "{id}: {truth}");
        }
        self
    }

    #[track_caller]
    fn refused(mut self, words: &str) -> Self {
        let why = self.run().unwrap_err();
        assert!(why.contains(words), "{why}");
        self
    }

    fn has_dosed(&self, source: &str, target: &str) -> bool {
        self.doses.iter().any(|dose| dose.0 == source && dose.1 == target)
    }
}

#[test]
fn doses_shrink_to_a_dab_and_spend_no_revision() {
    let lab = Lab::titrating((AceticAcid, 0.1), (SodiumHydroxide, 0.1)).wanting("tube", 8.7, 0.5).solved();
    let ml = Vec::from_iter(lab.doses.iter().map(|dose| dose.2));
    assert!(ml[1..].is_sorted_by(|a, b| a >= b) && ml[ml.len() - 1] < 0.005 && ml.len() < 14, "{ml:?}");
}

#[test]
fn no_end_point_is_passed_though_the_stock_or_the_sample_is_not_what_its_label_says() {
    for (sample, titrant, target) in [
        ((AceticAcid, 0.1), (SodiumHydroxide, 0.1), 8.7),
        ((PhosphoricAcid, 0.05), (SodiumHydroxide, 0.2), 9.4),
        ((SodiumCarbonate, 0.05), (HydrochloricAcid, 0.1), 8.2),
        ((HydrochloricAcid, 0.05), (SodiumHydroxide, 0.1), 3.6),
    ] {
        for (id, share) in [("stock", 0.6), ("stock", 1.7), ("tube", 0.6), ("tube", 1.3)] {
            Lab::titrating(sample, titrant).really(id, share).wanting("tube", target, 0.5).solved();
        }
    }
}

#[test]
fn a_weak_stock_that_disputes_the_probe_stops_only_a_goal_that_has_no_room_for_both() {
    let lab = || Lab::titrating((AceticAcid, 0.1), (SodiumHydroxide, 0.1)).really("stock", 0.7);
    lab().wanting("tube", 5.0, 0.2).solved();
    assert!(lab().wanting("tube", 5.0, 0.1).refused("cannot be trusted").doses.is_empty());
}

#[test]
fn an_end_point_that_a_dab_would_pass_needs_a_diluted_stock_and_is_not_begun_without() {
    let lab = || Lab::titrating((HydrochloricAcid, 0.1), (SodiumHydroxide, 0.1)).wanting("tube", 7.0, 0.5);
    assert!(lab().refused("and the least dose is 0.5 µL").doses.is_empty());
    assert!(lab().with_water_and(&[]).refused("more empty vessels").doses.is_empty());
    assert!(lab().with_water_and(&["spare"]).solved().has_dosed("spare", "tube"));
}

#[test]
fn a_dilution_is_diluted_again() {
    let lab = Lab::new().vessel("tube", &[], 0.0).vessel("acid", &[(HydrochloricAcid, 2.0)], 50.0);
    let lab = lab.with_water_and(&["first", "second"]).wanting("tube", 6.3, 0.15).solved();
    assert!(
        lab.has_dosed("acid", "first") && lab.has_dosed("first", "second") && lab.has_dosed("second", "tube")
    );
}

#[test]
fn a_series_with_no_spare_vessel_draws_on_its_own_finished_tubes() {
    let lab = Lab::new().vessel("acid", &[(HydrochloricAcid, 1.0)], 50.0).with_water_and(&["a", "b", "c"]);
    let lab = lab.wanting("c", 6.0, 0.15).wanting("b", 4.0, 0.15).wanting("a", 2.0, 0.15).solved();
    assert!(lab.has_dosed("b", "c"), "{:?}", lab.doses);
}

#[test]
fn a_weak_stock_disputes_the_probe_only_once_through_a_whole_series() {
    let lab = Lab::new().vessel("lye", &[(SodiumHydroxide, 1.0)], 50.0).really("lye", 0.7);
    lab.with_water_and(&["first", "tube"]).wanting("tube", 9.0, 0.2).solved();
}

#[test]
fn a_sample_is_measured_before_any_stock_is_blamed() {
    let lab = || {
        Lab::titrating((AceticAcid, 0.1), (HydrochloricAcid, 0.1)).vessel(
            "other",
            &[(PhosphoricAcid, 0.1)],
            50.0,
        )
    };
    // Its label says pH 2.9, and no stock could raise that.
    assert!(lab().really("tube", 0.1).wanting("tube", 3.4, 0.15).solved().doses.is_empty());
    lab().wanting("tube", 3.4, 0.15).refused("tube is at pH 2.88; the stocks cannot bring tube to pH 3.4");
    lab().wanting("tube", 3.0, 0.15).refused("too near the limit");
}
