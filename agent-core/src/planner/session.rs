//! Plans for a session whose policy has handed over. The session runs the steps itself, and asks again.

use phy_workspaces::profile::Profile;
use phy_workspaces::runtime::{Advice, Case};

use super::{Situation, last_look, plan};
use crate::Experience;
use crate::verifier::{Fresh, viewed};

/// For the one robot that `may_use` has, with the commands that it has there. The error says why there is no plan.
pub fn plan_session(case: &Case<'_>, may_use: &Profile) -> Result<Advice, String> {
    let goals = viewed(case.goals, case.scene, case.profiles);
    let fresh = Fresh::read(case.journal, &goals, case.scene).map_err(|problem| problem.to_string())?;
    let experience = Experience::default();
    let situation = Situation::new(&goals, std::slice::from_ref(may_use), case.scene, &fresh, &experience);
    let mut plan = plan(&situation)?;
    if plan.steps.is_empty()
        && let Some((_, look)) = last_look::next(&situation, &[])
    {
        plan = look;
    }
    Ok(Advice { steps: plan.steps, is_search: plan.is_search })
}
