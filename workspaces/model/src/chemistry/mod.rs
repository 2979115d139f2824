//! Textbook acid-base chemistry at 25 °C: what a label means.
//!
//! The simulator applies it to what a vessel really holds, the planner to what the labels say.

mod indicator;
mod solution;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use indicator::{ColorEstimate, Rgb, color_name, indicator_color, ph_from_color};
pub use solution::Solution;

/// Concentrations in mol/L, as printed on a bottle. Pure water has none.
pub type Label = BTreeMap<Solute, f64>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Solute {
    HydrochloricAcid,
    SodiumHydroxide,
    SodiumChloride,
    PotassiumChloride,
    AceticAcid,
    SodiumAcetate,
    PhosphoricAcid,
    MonosodiumPhosphate,
    DisodiumPhosphate,
    BoricAcid,
    Borax,
    CitricAcid,
    MonosodiumCitrate,
    SodiumBicarbonate,
    SodiumCarbonate,
}
