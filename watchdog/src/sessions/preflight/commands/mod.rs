//! A session's steps, against the skill's tool policy and the robot's actions. A bad last step stops the first.

mod scout;

use phy_workspaces::action::Parameters;
use phy_workspaces::files::sessions::Step;
use phy_workspaces::profile::{ParameterKind, Profile, STOP};
use phy_workspaces::runtime::Findings;
use phy_workspaces::scene::Scene;
use phy_workspaces::text::excerpt;

use super::Order;
use crate::remote::SEND_STOP;
use crate::sessions::skills::TimedCommand;

impl Order<'_> {
    pub(super) fn commands(&self, profile: &Profile, findings: &mut Findings) -> Vec<TimedCommand> {
        let described = [Step { text: Some(findings.description().to_owned()), ..Step::default() }];
        let steps = if self.spec.steps().is_empty() { &described } else { self.spec.steps() };
        let (policy, mut commands) = (self.skill.target_tool_policy.clone().unwrap_or_default(), Vec::new());
        for (index, step) in steps.iter().enumerate() {
            let (field, name) = (
                format!("execution.steps[{index}]"),
                step.command.as_ref().or(step.text.as_ref()).map_or("", |name| name.trim()),
            );
            let is_scout = self.target.runtime.target_runtime == scout::RUNTIME;
            let meant = scout::command(name).filter(|_| is_scout && step.command.is_none());
            let meant = meant.map_or_else(|| name.replace(' ', "_"), str::to_owned);
            let known = profile
                .actions
                .iter()
                .find(|spec| spec.name.eq_ignore_ascii_case(&meant))
                .map_or(name, |spec| &spec.name);
            let action_type = if known == STOP && profile.can(SEND_STOP) { SEND_STOP } else { known };
            let mut parameters = step.params.clone().unwrap_or_default();
            if is_scout {
                scout::state_duration(profile, action_type, &mut parameters);
            }
            if step.command.is_none() && !profile.can(action_type) {
                let fix = "the gate cannot check free text; write `steps` with a `command`, or give it to the skill `agent`";
                findings.add(
                    "COMMAND_INVALID",
                    field,
                    "a command",
                    format!("the text \"{}\"", excerpt(name)),
                    fix,
                );
            } else if !policy.allows(known) {
                findings.add(
                    "TOOL_NOT_EXPOSED",
                    field,
                    "a tool that the skill exposes",
                    known,
                    "see `target_tool_policy` in SKILLRUNTIME.md",
                );
            } else if let Err(why) = admit_anywhere(profile, action_type, &parameters) {
                let fix = if self.target.is_proxied() {
                    "change the step, or `supported_commands` and `config.safety_limits`"
                } else {
                    "EMBODIED.md lists the robot's actions"
                };
                findings.add(
                    "COMMAND_INVALID",
                    field,
                    "a command within the limits",
                    format!("that {why}"),
                    fix,
                );
            }
            commands.push(TimedCommand { action_type: action_type.to_owned(), parameters, at_s: step.at_s });
        }
        commands
    }
}

/// The gate's checks, without those that depend on where the steps before will have left things.
fn admit_anywhere(profile: &Profile, action_type: &str, parameters: &Parameters) -> Result<(), String> {
    let mut placeless = Profile {
        id: profile.id.clone(),
        actions: profile
            .action(action_type)
            .map_or_else(|| profile.actions.clone(), |spec| vec![spec.clone()]),
        ..Profile::default()
    };
    for spec in &mut placeless.actions {
        spec.moves = None;
        for parameter in
            spec.parameters.iter_mut().filter(|parameter| parameters.contains_key(&parameter.name))
        {
            if matches!(
                parameter.kind,
                ParameterKind::Ref { .. } | ParameterKind::Landmark | ParameterKind::Pose
            ) {
                (parameter.kind, parameter.optional) = (ParameterKind::Ignored, true);
            }
        }
    }
    placeless
        .admit(action_type, parameters, Default::default(), &Scene::default())
        .map(drop)
        .map_err(|refusal| refusal.0)
}
