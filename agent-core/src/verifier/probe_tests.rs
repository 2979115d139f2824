//! Small labs on paper: one vessel, and any of a reference buffer, two stocks and an indicator.

use phy_workspaces::chemistry::{Label, Solute, Solution, indicator_color};
use phy_workspaces::geometry::Point;
use phy_workspaces::goal::Condition;
use phy_workspaces::predicate::Ph;
use phy_workspaces::scene::{Node, Vessel};
use phy_workspaces::state::REFERENCE;

use super::*;

const TOLERANCE: f64 = 0.15;

/// How far each thing is from what it should be, in pH. What is `None` is not in the lab.
#[derive(Clone, Copy, Debug, Default)]
struct Lab {
    drift: f64,
    tube: f64,
    buffer: Option<f64>,
    acid: Option<f64>,
    lye: Option<f64>,
    color: Option<f64>,
}

const FULL: Lab =
    Lab { drift: 0.0, tube: 0.0, buffer: Some(0.0), acid: Some(0.0), lye: Some(0.0), color: Some(0.0) };

impl Lab {
    fn check(self) -> Check {
        let phosphate =
            Label::from([(Solute::MonosodiumPhosphate, 0.025), (Solute::DisodiumPhosphate, 0.025)]);
        let ph_of = |label: &Label| Solution::from_label(label, 1.0).ph().unwrap();
        let target = ph_of(&phosphate);
        let (mut scene, mut fresh) = (Scene::default(), Fresh::default());
        for (id, class, label, error) in [
            ("tube", "test_tube", phosphate.clone(), Some(self.tube)),
            ("buffer", REFERENCE, phosphate, self.buffer),
            ("acid", "bottle", Label::from([(Solute::PhosphoricAcid, 0.04)]), self.acid),
            ("lye", "bottle", Label::from([(Solute::SodiumHydroxide, 0.2)]), self.lye),
            ("water", "bottle", Label::new(), Some(0.0)),
        ] {
            let Some(error) = error else { continue };
            let value = ph_of(&label) + error + self.drift;
            fresh.0.insert(id.to_owned(), vec![Measurement::Ph { value, accuracy: 0.05 }]);
            let vessel = Some(Vessel { volume_ml: 8.0, label: Some(label), ..Vessel::default() });
            let size = Point::new(0.018, 0.018, 0.1);
            scene.nodes.push(Node { id: id.into(), class: class.into(), size, vessel, ..Node::default() });
        }
        fresh.0.get_mut("tube").unwrap().extend(self.color.map(|error| Measurement::Color {
            rgb: indicator_color(target + self.tube + error).map(|channel| channel.round() as u8),
            noise: 1.6,
        }));
        let condition = Condition::new("tube", Ph { target, tolerance: TOLERANCE });
        judge(&[Goal::new("goal", condition)], &scene, &fresh, &Tour::of(&[]), None, 0).checks.remove(0)
    }

    #[track_caller]
    fn expect(self, finding: Finding, words: &str) {
        let check = self.check();
        assert!(check.finding == finding && check.note.contains(words), "{self:?}: {check:?}");
    }
}

#[test]
fn any_one_independent_source_checks_a_sound_probe_and_water_is_none() {
    let bare = Lab::default();
    bare.expect(Finding::Conflict, "nothing independent checks the probe");
    for lab in
        [Lab { buffer: Some(0.0), ..bare }, Lab { lye: Some(0.0), ..bare }, Lab { color: Some(0.0), ..bare }]
    {
        lab.expect(Finding::Met, "pH 6.8");
    }
}

#[test]
fn one_bad_source_is_outvoted_by_three_and_named() {
    Lab { buffer: Some(-0.4), color: None, ..FULL }.expect(Finding::Met, "buffer set aside");
    Lab { drift: 0.4, color: None, ..FULL }
        .expect(Finding::Met, "corrected by -0.40 after buffer, acid, lye");
    Lab { drift: 0.4, tube: -0.4, ..FULL }.expect(Finding::Missed, "pH 6.4");
}

#[test]
fn a_disagreement_that_is_not_outvoted_is_named_and_gives_nothing_to_dose_by() {
    let spoiled = Lab { buffer: Some(-0.4), ..Lab::default() };
    spoiled.expect(Finding::Conflict, "-0.40 against buffer");
    Lab { acid: Some(0.0), ..spoiled }.expect(Finding::Conflict, "against acid");
    // The drift hides that the buffer is spoiled, so two stand against two.
    Lab { drift: 0.4, acid: Some(0.0), lye: Some(0.0), ..spoiled }
        .expect(Finding::Conflict, "+0.40 against lye");
    Lab { tube: 0.4, drift: 0.0, buffer: Some(0.0), ..Lab::default() }
        .expect(Finding::Conflict, "+0.40 against the labels");
    Lab { color: Some(0.5), ..FULL }.expect(Finding::Conflict, "probe and colour disagree");
}

/// Two faults can be made to cancel exactly, and three where the lab has both stocks.
#[test]
fn no_faults_that_cancel_give_a_false_success_or_a_wrong_reading_to_dose_by() {
    const ERRORS: [f64; 7] = [0.0, -0.4, -0.2, -0.08, 0.08, 0.2, 0.4];
    let options = || ERRORS.map(Some).into_iter().chain([None]);
    let (mut met, mut missed) = (0, 0);
    for (drift, tube) in ERRORS.into_iter().flat_map(|drift| ERRORS.map(|tube| (drift, tube))) {
        for (buffer, lye) in options().flat_map(|buffer| options().map(move |lye| (buffer, lye))) {
            for (acid, color) in [(None, None), (Some(0.0), None), (None, Some(0.0)), (Some(0.0), Some(0.4))]
            {
                let lab = Lab { drift, tube, buffer, acid, lye, color };
                let errors = [Some(drift), Some(tube), buffer, lye, color].into_iter().flatten();
                let faults = errors.filter(|error| *error != 0.0).count();
                if faults > if acid.is_some() && lye == Some(0.0) { 3 } else { 2 } {
                    continue;
                }
                let check = lab.check();
                let truth = Lab { drift: 0.0, tube, ..FULL }.check().measured.unwrap();
                met += usize::from(check.finding == Finding::Met);
                missed += usize::from(check.finding == Finding::Missed);
                assert!(check.finding != Finding::Met || tube.abs() <= TOLERANCE, "{lab:?}: {check:?}");
                let is_near = (check.measured.unwrap() - truth).abs() <= TOLERANCE;
                assert!(check.finding != Finding::Missed || is_near, "{lab:?}: {check:?}");
            }
        }
    }
    assert!(met > 50 && missed > 50, "{met} met, {missed} missed");
}
