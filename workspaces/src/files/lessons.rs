//! LESSONS.md, in prose or in YAML. A file keeps the form that it has.

use std::path::Path;

use serde_json::{Value, json};

use crate::action::Parameters;
use crate::text::yaml::YamlFile;
use crate::text::{json, markdown_inline};
use crate::{Problem, store, time};

pub const TEMPLATE: &str = "# Lessons Learned\n";
const VERSION: &str = "runtime_lessons_v1";

#[derive(Clone, Debug, PartialEq)]
pub struct Lesson {
    pub task: String,
    pub source: Source,
    /// The action's type, or the id of the goal.
    pub subject: String,
    pub parameters: Parameters,
    /// What the attempt was for.
    pub reasoning: String,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Critic,
    Watchdog,
    Verifier,
}

impl Source {
    /// The heading, the subject's label and the reason's label.
    fn labels(self) -> [&'static str; 3] {
        match self {
            Self::Critic => ["Failed Action Attempt", "Action", "Critic Rejection"],
            Self::Watchdog => ["Failed Action Attempt", "Action", "Watchdog Report"],
            Self::Verifier => ["Failed Check", "Goal", "Verifier Finding"],
        }
    }
}

pub fn append(path: &Path, lesson: &Lesson) -> Result<(), Problem> {
    store::update(path, |text| appended(text, lesson))
}

pub fn appended(text: &str, lesson: &Lesson) -> Result<String, Problem> {
    let [heading, subject, reason] = lesson.source.labels();
    if let Some(mut file) = yaml_form(text)? {
        let position = file.list("lessons")?.len() + 1;
        file.body.insert("updated_at".into(), time::precise_stamp().into());
        file.push(
            "lessons",
            json!({
                "id": format!("lesson_{}_{position}", lesson.task),
                "timestamp": time::precise_stamp(),
                "session_id": lesson.task,
                "phase": if lesson.source == Source::Verifier { "verifying" } else { "running" },
                "target_id": super::targets::TARGET,
                "skillruntime_id": super::targets::AGENT_SKILL,
                "summary": format!("{}: {}", lesson.subject, lesson.reason),
                "metadata": {"parameters": lesson.parameters, "reasoning": lesson.reasoning},
            }),
        );
        return Ok(file.render());
    }
    Ok(format!(
        "{}\n\n## {heading}\n- **{subject}**: {}\n- **Parameters**: {}\n- **Reasoning**: {}\n- **{reason}**: {}\n",
        if text.trim().is_empty() { TEMPLATE } else { text }.trim_end(),
        markdown_inline(&lesson.subject),
        json::inline(&lesson.parameters).replace('<', "\\u003c"),
        markdown_inline(&lesson.reasoning),
        markdown_inline(&lesson.reason),
    ))
}

/// One line for each lesson, oldest first.
pub fn summaries(text: &str) -> Result<Vec<String>, Problem> {
    if let Some(file) = yaml_form(text)? {
        let summary = |lesson: &Value| lesson["summary"].as_str().map(str::to_owned);
        return Ok(file.list("lessons")?.iter().filter_map(summary).collect());
    }
    let summary = |section: &str| {
        let bullets: Vec<&str> =
            section.lines().filter_map(|line| Some(line.split_once("**: ")?.1)).collect();
        match bullets[..] {
            [subject, .., reason] => format!("{subject}: {reason}"),
            _ => section.split_whitespace().collect::<Vec<_>>().join(" "),
        }
    };
    Ok(format!("\n{text}").split("\n## ").skip(1).map(summary).collect())
}

/// A prose file may quote other YAML, so the block must look like the runtime's.
fn yaml_form(text: &str) -> Result<Option<YamlFile>, Problem> {
    if !text
        .lines()
        .any(|line| line.starts_with("lessons:") || line.contains(VERSION) && line.starts_with("version"))
    {
        return Ok(None);
    }
    YamlFile::parse(text, "", Some(VERSION)).map(|file| file.first_line.is_some().then_some(file))
}
