//! A session that gives the agent one target, and only the tools that its skill exposes.

use phy_workspaces::control::{LinkError, Reply, Request};
use phy_workspaces::files::sessions::Session;
use phy_workspaces::files::targets::{AGENT_SKILL, TARGET};
use phy_workspaces::profile::{Profile, STOP};
use phy_workspaces::runtime::{Catalog, Findings, Skill, Target};
use phy_workspaces::scene::Scene;
use phy_workspaces::task::Scope;

use crate::{AgentError, Batch, Link};

/// `None` for the plain skill `agent` on the whole workspace, as it is on any target that is not known.
pub(crate) fn of(
    entry: &Session,
    catalog: &Catalog,
    profiles: &[Profile],
    findings: &mut Findings,
) -> Option<Scope> {
    let (id, is_plain) = (&entry.skill, entry.skill == AGENT_SKILL);
    let own = profiles
        .iter()
        .find(|profile| profile.id == entry.target)
        .map(|profile| Target::of_robot(&profile.id, profile.driver == "sim", id));
    let target = catalog.target(&entry.target).cloned().or(own);
    let robot = target.as_ref().map(|target| target.robot().to_owned()).filter(|_| entry.target != TARGET);
    let is_served = profiles.iter().any(|profile| Some(&profile.id) == robot.as_ref());
    if is_plain && !is_served {
        return None;
    }
    let skill = catalog.skill(id).unwrap_or_else(Skill::agent);
    target.iter().for_each(|target| findings.check_pairing(target, &skill));
    if !is_served && entry.target != TARGET {
        findings.add(
            "TARGET_NOT_SERVED",
            "target_ref",
            "a robot of this watchdog",
            &entry.target,
            "name one, or the target `workspace`",
        );
    }
    Some(Scope { robot, tools: skill.target_tool_policy.unwrap_or_default() })
}

/// Leaves the session's manifest of tools, which the critic holds each call to.
pub(crate) fn narrow(profiles: &mut Vec<Profile>, scope: &Scope) {
    profiles.retain(|profile| scope.allows(&profile.id, STOP));
    for Profile { id, actions, .. } in profiles.iter_mut() {
        actions.retain(|spec| scope.allows(id, &spec.name));
    }
}

/// The link as such a session has it. It tells of all robots, and queues only what the session exposes.
pub(crate) struct ScopedLink {
    pub link: Box<dyn Link>,
    pub scope: Option<Scope>,
}

impl Link for ScopedLink {
    fn send(&mut self, request: Request) -> Result<(), AgentError> {
        self.link.send(request)
    }

    fn receive(&mut self) -> Result<Reply, AgentError> {
        self.link.receive()
    }

    fn queue(&mut self, batch: Batch) -> Result<(), AgentError> {
        match batch.iter().find(|(robot, action)| {
            self.scope.as_ref().is_some_and(|scope| !scope.allows(robot, &action.action_type))
        }) {
            Some((robot, action)) => Err(LinkError::Refused(format!(
                "this session does not expose {} of {robot}",
                action.action_type
            ))
            .into()),
            None => self.link.queue(batch),
        }
    }

    fn profiles(&mut self) -> Result<Vec<Profile>, AgentError> {
        self.link.profiles()
    }

    fn scene(&mut self) -> Result<Scene, AgentError> {
        self.link.scene()
    }
}
