//! A liquid of known pH, by which a probe is checked.

use phy_workspaces::chemistry::Solution;
use phy_workspaces::goal::{Condition, Goal};
use phy_workspaces::scene::{Node, Scene};
use phy_workspaces::state::REFERENCE;

#[derive(Clone, Copy)]
pub(crate) struct Reference<'a> {
    pub id: &'a str,
    pub ph: f64,
    /// A certified buffer corrects a probe. A stock may be spoiled itself, so it can only cast doubt.
    pub is_certified: bool,
}

impl<'a> Reference<'a> {
    /// A certified buffer if one is known. Else, where no colour checks the probe, the most used stock.
    pub fn of(goals: &[Goal], scene: &'a Scene) -> Option<Self> {
        let ph_goals = goals.iter().filter(|goal| matches!(goal.condition, Condition::Ph { .. }));
        let vessels: Vec<&Node> = ph_goals.filter_map(|goal| scene.node(goal.condition.subject())).collect();
        vessels.first()?;
        let certified = scene.nodes.iter().filter(|node| node.class == REFERENCE).find_map(Self::held_in);
        certified.or_else(|| {
            let doses = vessels.iter().flat_map(|node| &node.vessel).flat_map(|vessel| &vessel.added_ml);
            let (stock, _) = doses.max_by(|a, b| a.1.total_cmp(b.1))?;
            Self::held_in(scene.node(stock)?).filter(|_| vessels.iter().all(|node| node.rgb.is_none()))
        })
    }

    fn held_in(node: &'a Node) -> Option<Self> {
        let vessel = node.vessel.as_ref().filter(|vessel| !node.missing && vessel.added_ml.is_empty())?;
        let ph = Solution::from_label(vessel.label.as_ref()?, vessel.volume_ml).ph()?;
        Some(Self { id: &node.id, ph, is_certified: node.class == REFERENCE })
    }
}
