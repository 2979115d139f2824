//! The agents that a campaign compares.

use std::path::PathBuf;

use phy_agent_core::{Aid, Mind};
use phy_gateway::schedule::CronTool;

use super::session::Sessions;
use crate::cli::Bench;
use crate::exit::Failure;

pub(super) enum AgentUnderTest {
    Planner,
    Model { name: String, settings: Option<PathBuf> },
    Sessions(Sessions),
    Program(String),
}

impl AgentUnderTest {
    /// Whatever is wrong with one of them shows here, before any episode.
    pub fn all(options: &Bench) -> Result<Vec<Self>, Failure> {
        let mut all = Vec::new();
        for name in &options.model {
            Mind::open(name, options.settings.as_deref(), &CronTool).map_err(Failure::bad_input)?;
            all.push(Self::Model { name: name.clone(), settings: options.settings.clone() });
        }
        for folder in &options.session {
            all.push(Self::Sessions(Sessions::read(folder).map_err(Failure::bad_input)?));
        }
        if options.agent.iter().any(|command| command.trim().is_empty()) {
            return Err(Failure::bad_input("--agent needs a command"));
        }
        all.extend(options.agent.iter().cloned().map(Self::Program));
        if options.planner || all.is_empty() {
            all.insert(0, Self::Planner);
        }
        if options.without.contains(&Aid::Achieve) && options.model.is_empty() && options.agent.is_empty() {
            return Err(Failure::bad_input(
                "`achieve` is a model's tool, so --without achieve needs --model",
            ));
        }
        Ok(all)
    }

    pub fn name(&self) -> String {
        match self {
            Self::Planner => "planner".to_owned(),
            Self::Model { name, .. } => name.clone(),
            Self::Sessions(sessions) => format!("session {}", sessions.folder.display()),
            Self::Program(command) => command.clone(),
        }
    }

    /// The options that name it, each with its value.
    pub fn flags(&self) -> Vec<(&'static str, String)> {
        match self {
            Self::Planner => Vec::new(),
            Self::Model { name, settings } => {
                let settings = settings.iter().map(|file| ("--settings", file.display().to_string()));
                [("--model", name.clone())].into_iter().chain(settings).collect()
            }
            Self::Sessions(sessions) => vec![("--session", sessions.folder.display().to_string())],
            Self::Program(command) => vec![("--agent", command.clone())],
        }
    }
}
