//! How strong the stocks are, by the verified readings of what was made of them.

use std::ops::RangeInclusive;

use phy_workspaces::geometry::round;
use phy_workspaces::goal::Goal;
use phy_workspaces::scene::{Node, Scene};
use phy_workspaces::task::{Check, Finding, Verdict};

use super::episode::Quirk;

/// A stock that is further from its label than this is not what the label says at all.
pub(super) const SHARES: RangeInclusive<f64> = 0.5..=2.0;
/// In pH: how near the labels must come to every reading to explain them.
const EXPLAINED: f64 = 0.06;
/// The readings tell of a stock only if one of them would show it to be this much weaker.
const TELLING_SHARE: f64 = 0.92;

/// Gives a stock's label the concentrations that this share of it has.
pub(super) fn relabel(scene: &mut Scene, stock: &str, share: f64) -> Option<()> {
    let label = scene.node_mut(stock)?.vessel.as_mut()?.label.as_mut()?;
    label.values_mut().for_each(|molar| *molar *= share);
    Some(())
}

/// Nothing unless the labels explain all readings, with one stock at most mended. What spoils one vessel of several is not a stock.
pub(super) fn strengths(goals: &[Goal], verdict: &Verdict, scene: &Scene) -> Vec<Quirk> {
    let reading = |check: &Check| {
        let (object, _) = goals.iter().find(|goal| goal.id == check.goal)?.condition.ph()?;
        // A sample's own label may be what is wrong.
        let vessel = scene.node(object)?.vessel.as_ref().filter(|vessel| vessel.own_ml() <= 0.0)?;
        let is_verified = matches!(check.finding, Finding::Met | Finding::Missed);
        Some((vessel, check.measured?)).filter(|_| is_verified && check.added_ml == vessel.added_ml)
    };
    let readings: Vec<_> = verdict.checks.iter().filter_map(reading).collect();
    let foretold = |stock: &str, share: f64| -> Vec<f64> {
        let mut scene = scene.clone();
        relabel(&mut scene, stock, share);
        readings
            .iter()
            .map(|(vessel, _)| scene.nominal_contents(vessel).and_then(|it| it.ph()).unwrap_or(f64::MAX))
            .collect()
    };
    let gap = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
    let measured = Vec::from_iter(readings.iter().map(|(_, ph)| *ph));
    let misfit = |stock: &str, share: f64| gap(&foretold(stock, share), &measured);
    let is_telling = |node: &&Node| {
        readings.iter().any(|(vessel, _)| vessel.added_ml.contains_key(&node.id))
            && node.vessel.as_ref().is_some_and(|vessel| vessel.added_ml.is_empty())
            && gap(&foretold(&node.id, TELLING_SHARE), &foretold(&node.id, 1.0)) > EXPLAINED
    };
    let stocks: Vec<&str> = scene.nodes.iter().filter(is_telling).map(|node| node.id.as_str()).collect();
    let mut culprit = None;
    if stocks.first().is_some_and(|stock| misfit(stock, 1.0) > EXPLAINED) {
        let fits = stocks.iter().map(|stock| (*stock, best_share(|share| misfit(stock, share))));
        // A weak base reads like a strong acid. Stocks lose strength more often than they gain it.
        let fits = fits.filter(|(stock, share)| misfit(stock, *share) <= EXPLAINED);
        let Some(weakest) = fits.min_by(|a, b| a.1.total_cmp(&b.1)) else { return Vec::new() };
        culprit = Some(weakest);
    }
    let share = |stock| culprit.filter(|(culprit, _)| *culprit == stock).map_or(1.0, |(_, share)| share);
    stocks
        .into_iter()
        .map(|stock| Quirk::Strength { stock: stock.to_owned(), share: round(share(stock), 3) })
        .collect()
}

/// Each reading's misfit only grows to either side of its own best share, so the worst of them has one minimum.
fn best_share(misfit: impl Fn(f64) -> f64) -> f64 {
    let (mut low, mut high) = SHARES.into_inner();
    for _ in 0..20 {
        let third = (high - low) / 3.0;
        if misfit(low + third) < misfit(high - third) { high -= third } else { low += third }
    }
    low.midpoint(high)
}
