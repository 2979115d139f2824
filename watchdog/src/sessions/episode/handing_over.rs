//! The planner finishes what a policy could not. Its steps are the session's own commands, so the robot stays reserved.

use phy_hal::target::{Code, Fault};
use phy_workspaces::action::summary;
use phy_workspaces::files::sessions::Stage;
use phy_workspaces::task::{Step, Tone};

use super::attempts::{Attempts, Look, Tried, is_success};
use crate::sessions::record::warn_of;
use crate::sessions::skills::Ending;

/// As many as a task of the agent has with its revisions. One that only looks for something does not count.
const MAX_PLANS: usize = 5;
const MAX_SEARCHES: usize = 8;

impl Attempts<'_, '_, '_> {
    pub(super) fn hand_over(&mut self, last: &mut Look) -> Result<Tried, Fault> {
        let (context, tools) =
            (self.order.context, self.order.skill.target_tool_policy.clone().unwrap_or_default());
        let mut profile = context.shared.profiles[self.handle.lane()].clone();
        profile.actions.retain(|action| tools.allows(&action.name));
        let (mut plans, mut searches, mut verdict) = (0, 0, self.verify(last)?);
        while !is_success(verdict.as_ref()) && plans < MAX_PLANS && searches < MAX_SEARCHES {
            warn_of(self.claim.advance(&[Stage::Running]));
            let advice =
                match self.consult(last, Vec::new(), |case| (context.settings.plan)(case, &profile))? {
                    Ok(advice) if !advice.steps.is_empty() => advice,
                    none => {
                        let why =
                            none.err().unwrap_or_else(|| "there is nothing left that it could do".to_owned());
                        self.record.say_as("planner", Tone::Bad, why);
                        break;
                    }
                };
            *(if advice.is_search { &mut searches } else { &mut plans }) += 1;
            self.carry_out(&advice.steps)?;
            verdict = self.verify(last)?;
        }
        Ok(Tried { ended: Ok(Ending::StepsDone), verdict })
    }

    /// Up to the first step that fails, which is a reason to plan again.
    fn carry_out(&mut self, steps: &[Step]) -> Result<(), Fault> {
        for Step { action_type, parameters, .. } in steps {
            let (result, has_failed) = match self.handle.run(action_type, parameters.clone()) {
                Ok(outcome) => (outcome.result, false),
                Err(fault) if fault.code == Code::CommandStep => (fault.message, true),
                Err(fault) => return Err(fault),
            };
            let tone = if has_failed { Tone::Bad } else { Tone::Plain };
            self.record.say_as("planner", tone, format!("{}: {result}", summary(action_type, parameters)));
            self.record.trace(&serde_json::json!({"by": "planner", "command": action_type, "params": parameters, "result": result}))?;
            if has_failed {
                break;
            }
        }
        Ok(())
    }
}
