//! One thing that has been learned, and whether it is in use.

use std::collections::BTreeSet;

use phy_workspaces::text::is_plain_id;
use serde::Serialize;

use super::episode::{Find, Quirk};
use super::safety;

/// The distinct tasks that it takes to promote anything, and to lay a lesson to rest.
pub(super) const MIN_SUPPORT: usize = 3;
const MAX_STEPS: usize = 40;
const MAX_LINE_CHARS: usize = 600;

#[derive(Debug, Serialize)]
pub struct Insight {
    pub name: String,
    #[serde(flatten)]
    pub(super) kind: Kind,
    pub standing: Standing,
    /// The distinct tasks behind it.
    pub support: usize,
    pub text: String,
    /// Why it is not in use.
    pub obstacle: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(super) enum Kind {
    Skill { workflow: String, steps: Vec<String> },
    Lesson { workflow: String },
    Place(Find),
    Quirk(Quirk),
    Diagnostic { workflow: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Promoted,
    Collecting,
    Blocked,
    /// A lesson that later tasks have not needed, or a quirk that they have not shown.
    Outgrown,
    Retired,
    /// A diagnostic, which is for the operator only.
    Noted,
}

impl Insight {
    pub(super) fn new(name: String, kind: Kind, support: usize, text: String) -> Self {
        Self { name, kind, standing: Standing::Promoted, support, text, obstacle: None }
    }

    /// The first reason stands.
    pub(super) fn held_back(self, standing: Standing, why: String) -> Self {
        if self.standing == Standing::Promoted {
            Self { standing, obstacle: Some(why), ..self }
        } else {
            self
        }
    }

    pub(super) fn unless_warned_of(self, setbacks: &[Insight]) -> Self {
        let warning = setbacks.iter().find(|other| match (&self.kind, &other.kind) {
            (Kind::Skill { workflow, .. }, Kind::Lesson { workflow: warned }) => {
                workflow == warned && other.standing == Standing::Promoted
            }
            _ => false,
        });
        match warning {
            Some(lesson) => self.held_back(Standing::Blocked, format!("{} speaks against it", lesson.name)),
            None => self,
        }
    }

    pub(super) fn settled(self, retired: &BTreeSet<String>) -> Self {
        if retired.contains(&self.name) {
            return Self { standing: Standing::Retired, obstacle: None, ..self };
        }
        match (self.flaw(), MIN_SUPPORT.saturating_sub(self.support)) {
            (Some(flaw), _) => self.held_back(Standing::Blocked, flaw),
            (None, 0) => self,
            (None, _) => self.held_back(Standing::Collecting, format!("it needs {MIN_SUPPORT} tasks")),
        }
    }

    /// The structure check, and then the safety filter. The file of episodes is anybody's to edit.
    fn flaw(&self) -> Option<String> {
        let steps = match &self.kind {
            Kind::Skill { steps, .. } if !(1..=MAX_STEPS).contains(&steps.len()) => {
                return Some(format!("a skill has 1 to {MAX_STEPS} steps, and this has {}", steps.len()));
            }
            Kind::Skill { steps, .. } => steps.as_slice(),
            _ => &[],
        };
        let mut lines = steps.iter().chain([&self.text]);
        if !is_plain_id(&self.name) || lines.clone().any(|line| line.chars().count() > MAX_LINE_CHARS) {
            return Some("its name or its text is too long".to_owned());
        }
        lines.find_map(|line| safety::objection(line)).map(|what| format!("it holds {what}"))
    }
}

/// Letters and digits, with hyphens between the words.
pub(super) fn slug(parts: &[&str]) -> String {
    let words = parts.iter().flat_map(|part| part.split(|c: char| !c.is_alphanumeric()));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").to_lowercase()
}
