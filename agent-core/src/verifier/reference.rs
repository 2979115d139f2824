//! Liquids of known pH, by which a probe is checked.

use phy_workspaces::chemistry::{Label, Solute, Solution};
use phy_workspaces::goal::Goal;
use phy_workspaces::scene::{Node, Scene};
use phy_workspaces::state::REFERENCE;

/// A liquid whose pH this much acid moves by over `WEAK_SHIFT`, as it does water's, checks nothing.
const TRACE_MMOL_PER_ML: f64 = 0.0001;
const WEAK_SHIFT: f64 = 0.05;

/// A certified buffer or a stock, with the pH of its label. Either may be spoiled.
#[derive(Clone, Copy)]
pub(crate) struct Reference<'a> {
    pub id: &'a str,
    pub ph: f64,
    pub is_certified: bool,
}

impl<'a> Reference<'a> {
    /// Certified buffers first, then the stocks from the most used. None if no goal is about a pH.
    pub fn all(goals: &[Goal], scene: &'a Scene) -> Vec<Self> {
        let vessels: Vec<&Node> =
            goals.iter().filter_map(|goal| scene.node(goal.condition.ph()?.0)).collect();
        if vessels.is_empty() {
            return Vec::new();
        }
        let used_ml = |stock: &Self| -> f64 {
            let vessels = vessels.iter().flat_map(|node| &node.vessel);
            vessels.filter_map(|vessel| vessel.added_ml.get(stock.id)).sum()
        };
        let others = scene.nodes.iter().filter(|node| vessels.iter().all(|vessel| vessel.id != node.id));
        let mut all: Vec<Self> = others.filter_map(Self::held_in).collect();
        all.sort_by(|a, b| b.is_certified.cmp(&a.is_certified).then(used_ml(b).total_cmp(&used_ml(a))));
        all
    }

    fn held_in(node: &'a Node) -> Option<Self> {
        let vessel = node.vessel.as_ref().filter(|vessel| vessel.added_ml.is_empty())?;
        let liquid = Solution::from_label(vessel.label.as_ref()?, 1.0);
        let trace = Solution::from_label(&Label::from([(Solute::HydrochloricAcid, 1.0)]), TRACE_MMOL_PER_ML);
        let (ph, soured) = (liquid.ph()?, liquid.plus(trace).ph()?);
        let is_fit = !node.missing && node.usable_ml() > 0.0 && ph - soured < WEAK_SHIFT;
        is_fit.then_some(Self { id: &node.id, ph, is_certified: node.class == REFERENCE })
    }
}
