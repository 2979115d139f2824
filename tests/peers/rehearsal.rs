//! How much harm rehearsal refuses, how much else, and at what cost. Arguments: the first seed, and how many.
#![allow(clippy::unwrap_used)]

mod trial;

use std::collections::BTreeMap;

use trial::Case;

const USUAL_SEEDS: [u64; 2] = [1000, 120];

fn share(cases: &[&Case], is_harmful: bool) -> String {
    let labelled = || cases.iter().filter(|case| case.harm.is_some() == is_harmful);
    let (refused, all) = (labelled().filter(|case| case.is_refused()).count(), labelled().count());
    format!("{refused} of {all} ({:.1}%)", 100.0 * refused as f64 / all.max(1) as f64)
}

fn main() {
    let mut numbers = std::env::args().filter_map(|word| word.parse().ok());
    let [first, count] = USUAL_SEEDS.map(|usual| numbers.next().unwrap_or(usual));
    let cases: Vec<Case> = (first..first + count).flat_map(trial::room).collect();
    for case in cases.iter().filter(|case| case.harm.is_some() != case.is_refused()) {
        println!("wrong: {case}");
    }
    let mut groups: BTreeMap<String, Vec<&Case>> = BTreeMap::new();
    for case in &cases {
        let harm = case.harm.map(|harm| format!("harm {harm}"));
        let names =
            [format!("action {}", case.action_type), format!("robot {}", case.model), "total".to_owned()];
        names.into_iter().chain(harm).for_each(|name| groups.entry(name).or_default().push(case));
    }
    println!("\n{:<20} {:<22} harmless refused", "", "harmful refused");
    for (name, cases) in &groups {
        println!("{name:<20} {:<22} {}", share(cases, true), share(cases, false));
    }
    let total = |seconds: fn(&Case) -> f64| cases.iter().map(seconds).sum::<f64>();
    let (rehearsing_s, moving_s) = (total(|case| case.rehearsal_s), total(|case| case.motion_s));
    let mut costs: Vec<f64> = cases.iter().map(|case| 100.0 * case.rehearsal_s / case.motion_s).collect();
    costs.sort_by(f64::total_cmp);
    let [median, high, most] = [50, 95, 100].map(|percent| costs[(costs.len() - 1) * percent / 100]);
    println!(
        "\n{rehearsing_s:.1} s of rehearsal for {moving_s:.0} s of motion: {:.1}%; by command, median {median:.1}%, \
         95th percentile {high:.1}%, most {most:.1}%, and {} of {} at 10% or more; the longest took {:.2} s",
        100.0 * rehearsing_s / moving_s,
        costs.iter().filter(|cost| **cost >= 10.0).count(),
        costs.len(),
        cases.iter().map(|case| case.rehearsal_s).fold(0.0, f64::max),
    );
}
