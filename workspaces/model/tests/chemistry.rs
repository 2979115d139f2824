//! The pH model against published buffers, at 25 °C.
#![allow(clippy::unwrap_used)]

use phy_model::chemistry::Solute::{self, *};
use phy_model::chemistry::{Solution, indicator_color, ph_from_color};

fn stock(ml: f64, label: &[(Solute, f64)]) -> Solution {
    Solution::from_label(&label.iter().copied().collect(), ml)
}

#[track_caller]
fn expect(solution: Solution, published: f64, tolerance: f64) {
    let ph = solution.ph().unwrap();
    assert!((ph - published).abs() <= tolerance, "{ph:.3}, published {published}");
}

/// Without the activity correction these miss by 0.06 to 0.34. Sodium stands in for potassium.
#[test]
fn nist_standard_buffers() {
    for (label, published) in [
        (&[(MonosodiumCitrate, 0.05)][..], 3.776),
        (&[(MonosodiumPhosphate, 0.025), (DisodiumPhosphate, 0.025)], 6.865),
        (&[(MonosodiumPhosphate, 0.008695), (DisodiumPhosphate, 0.03043)], 7.413),
        (&[(Borax, 0.01)], 9.180),
        (&[(SodiumBicarbonate, 0.025), (SodiumCarbonate, 0.025)], 10.012),
    ] {
        expect(stock(100.0, label), published, 0.03);
    }
}

/// Recipe tables are older and saltier than the model's range, hence the wider tolerance.
#[test]
fn recipe_tables() {
    let water = |ml| stock(ml, &[]);
    expect(
        stock(25.0, &[(PotassiumChloride, 0.2)])
            .plus(stock(6.5, &[(HydrochloricAcid, 0.2)]))
            .plus(water(68.5)),
        2.0,
        0.2,
    );
    expect(stock(59.0, &[(AceticAcid, 0.1)]).plus(stock(141.0, &[(SodiumAcetate, 0.1)])), 5.0, 0.2);
    for (ml, mcilvaine) in [(20.55, 3.0), (51.5, 5.0), (63.15, 6.0), (82.35, 7.0)] {
        expect(
            stock(ml, &[(DisodiumPhosphate, 0.2)]).plus(stock(100.0 - ml, &[(CitricAcid, 0.1)])),
            mcilvaine,
            0.2,
        );
    }
    for (ml, carbonate) in [(4.0, 9.2), (27.5, 10.0), (42.5, 10.6)] {
        expect(
            stock(ml, &[(SodiumCarbonate, 0.1)])
                .plus(stock(50.0 - ml, &[(SodiumBicarbonate, 0.1)]))
                .plus(water(150.0)),
            carbonate,
            0.2,
        );
    }
    let acids = stock(100.0, &[(AceticAcid, 0.04), (PhosphoricAcid, 0.04), (BoricAcid, 0.04)]);
    for (ml, britton_robinson) in
        [(20.0, 3.29), (35.0, 5.02), (52.5, 7.0), (60.0, 7.96), (70.0, 9.15), (100.0, 11.98)]
    {
        expect(acids.plus(stock(ml, &[(SodiumHydroxide, 0.2)])), britton_robinson, 0.2);
    }
}

#[test]
fn a_reading_is_explained_by_strong_acid_or_base() {
    let buffer = stock(5.0, &[(MonosodiumPhosphate, 0.025), (DisodiumPhosphate, 0.025)]);
    [3.0, 6.5, 9.0, 11.5].into_iter().for_each(|ph| expect(buffer.explaining(ph), ph, 0.005));
    expect(stock(10.0, &[]), 7.0, 0.001);
    assert_eq!(stock(0.0, &[]).ph(), None);
}

#[test]
fn the_colour_chart_reads_back_and_refuses_what_is_not_on_it() {
    for ph in (15..=125).map(|tenths| f64::from(tenths) / 10.0) {
        let estimate = ph_from_color(indicator_color(ph).map(|channel| channel.round() as u8)).unwrap();
        assert!((estimate.ph - ph).abs() < 0.02, "{ph}: {estimate:?}");
    }
    assert_eq!(ph_from_color([255, 255, 255]), None);
}
