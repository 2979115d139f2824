//! LESSONS.md, in prose or in YAML. A file keeps the form that it has.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::sessions::{Conclusion, Entry, Stage};
use crate::action::Parameters;
use crate::text::yaml::YamlFile;
use crate::text::{json, markdown_inline};
use crate::{Problem, store, time};

pub const TEMPLATE: &str = "# Lessons Learned\n";
const VERSION: &str = "runtime_lessons_v1";
const NOTE_BULLET: &str = "- **Note**: ";
const STANDING_BULLET: &str = "- **Standing**: ";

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

/// A lesson as it is read back.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Note {
    pub summary: String,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Pinned,
    Usual,
    Retired,
}

impl Standing {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pinned => "pinned",
            Self::Usual => "usual",
            Self::Retired => "retired",
        }
    }

    fn from_word(word: Option<&str>) -> Self {
        let is_named =
            |standing: &Self| word.is_some_and(|word| word.trim().eq_ignore_ascii_case(standing.as_str()));
        [Self::Pinned, Self::Retired].into_iter().find(is_named).unwrap_or(Self::Usual)
    }
}

impl Note {
    fn from_yaml(lesson: &Value) -> Option<Self> {
        let standing = Standing::from_word(lesson["metadata"]["standing"].as_str());
        Some(Self { summary: lesson["summary"].as_str()?.to_owned(), standing })
    }

    fn from_prose(section: &str) -> Self {
        let bullet = |label: &str| section.lines().find_map(|line| line.strip_prefix(label));
        let lines = || section["## ".len()..].lines().filter(|line| !line.starts_with(STANDING_BULLET));
        let bullets: Vec<&str> = lines().filter_map(|line| Some(line.split_once("**: ")?.1)).collect();
        let summary = match (&bullets[..], bullet(NOTE_BULLET)) {
            ([subject, .., reason], _) => format!("{subject}: {reason}"),
            (_, Some(note)) => note.to_owned(),
            _ => lines().flat_map(str::split_whitespace).collect::<Vec<_>>().join(" "),
        };
        Self { summary, standing: Standing::from_word(bullet(STANDING_BULLET)) }
    }
}

pub fn append(path: &Path, lesson: &Lesson) -> Result<(), Problem> {
    store::update(path, |text| appended(text, lesson))
}

pub fn appended(text: &str, lesson: &Lesson) -> Result<String, Problem> {
    let [heading, subject, reason] = lesson.source.labels();
    if let Some(mut file) = yaml_form(text)? {
        let phase = if lesson.source == Source::Verifier { "verifying" } else { "running" };
        let metadata = json!({"parameters": lesson.parameters, "reasoning": lesson.reasoning});
        push_yaml(
            &mut file,
            &lesson.task,
            phase,
            &format!("{}: {}", lesson.subject, lesson.reason),
            metadata,
        )?;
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
    Ok(notes(text)?.into_iter().map(|note| note.summary).collect())
}

/// Each lesson, oldest first.
pub fn notes(text: &str) -> Result<Vec<Note>, Problem> {
    if let Some(file) = yaml_form(text)? {
        return Ok(file.list("lessons")?.iter().filter_map(Note::from_yaml).collect());
    }
    Ok(sections(text)[1..].iter().map(|section| Note::from_prose(section)).collect())
}

/// Adds a lesson in the operator's own words.
pub fn add_note(path: &Path, note: &str) -> Result<(), Problem> {
    store::update(path, |text| {
        let Some(mut file) = yaml_form(text)? else {
            let head = if text.trim().is_empty() { TEMPLATE } else { text }.trim_end();
            return Ok(format!("{head}\n\n## From the Operator\n{NOTE_BULLET}{}\n", markdown_inline(note)));
        };
        push_yaml(&mut file, "operator", "running", note, json!({}))?;
        Ok(file.render())
    })
}

pub(crate) fn add_session(
    path: &Path,
    entry: &Entry,
    phase: Stage,
    conclusion: &Conclusion,
) -> Result<(), Problem> {
    let (session, summary) = (&entry.session, conclusion.to_string());
    store::update(path, |text| {
        // A workspace of the session runtime that has no lessons yet gets them in its own form.
        let blank = text
            .trim()
            .is_empty()
            .then(|| YamlFile::parse("", "# Runtime Lessons", Some(VERSION)))
            .transpose()?;
        let Some(mut file) = yaml_form(text)?.or(blank) else {
            let [id, target, skill, summary] =
                [&session.id, &entry.target, &session.skill, &summary].map(|text| markdown_inline(text));
            let head = text.trim_end();
            return Ok(format!(
                "{head}\n\n## Failed Session\n- **Session**: {id}\n- **Target**: {target}\n- **Skill**: {skill}\n- **Result**: {summary}\n"
            ));
        };
        push_yaml(
            &mut file,
            &session.id,
            &phase.to_string(),
            &summary,
            json!({"session_status": conclusion.status}),
        )?;
        if let Some(lesson) =
            file.body.get_mut("lessons").and_then(|lessons| lessons.as_array_mut()?.last_mut())
        {
            (lesson["target_id"], lesson["skillruntime_id"]) = (json!(entry.target), json!(session.skill));
            lesson["error_code"] = json!(conclusion.error_code);
        }
        Ok(file.render())
    })
}

/// Pins, retires or restores the lesson at a place, if it still has this summary. No text is lost.
pub fn mark(path: &Path, place: usize, summary: &str, standing: Standing) -> Result<(), Problem> {
    store::update(path, |text| {
        if notes(text)?.get(place).is_none_or(|note| note.summary != summary) {
            return Err(Problem::new("that lesson has changed meanwhile").remedy("choose it again"));
        }
        if let Some(mut file) = yaml_form(text)? {
            let lessons = file.body.get_mut("lessons").and_then(Value::as_array_mut).into_iter().flatten();
            if let Some(lesson) = lessons.filter(|lesson| Note::from_yaml(lesson).is_some()).nth(place) {
                let mut metadata = lesson["metadata"].as_object().cloned().unwrap_or_default();
                metadata.insert("standing".into(), standing.as_str().into());
                lesson["metadata"] = metadata.into();
            }
            return Ok(file.render());
        }
        let mut sections: Vec<String> = sections(text).into_iter().map(str::to_owned).collect();
        let mut lines: Vec<String> = sections[place + 1]
            .lines()
            .filter(|line| !line.starts_with(STANDING_BULLET))
            .map(str::to_owned)
            .collect();
        if standing != Standing::Usual {
            lines.insert(1, format!("{STANDING_BULLET}{}", standing.as_str()));
        }
        sections[place + 1] = lines.join("\n") + "\n";
        Ok(sections.concat())
    })
}

/// The file as it was before its last lessons were added.
pub fn without_last(text: &str, count: usize) -> Result<String, Problem> {
    let Some(mut file) = yaml_form(text)? else {
        let sections = sections(text);
        return Ok(sections[..sections.len().saturating_sub(count).max(1)].concat());
    };
    if let Some(Value::Array(lessons)) = file.body.get_mut("lessons") {
        lessons.truncate(lessons.len().saturating_sub(count));
    }
    Ok(file.render())
}

/// What stands before the first lesson, and then each lesson from its heading on.
fn sections(text: &str) -> Vec<&str> {
    let headings =
        text.match_indices("## ").map(|(at, _)| at).filter(|&at| at == 0 || text[..at].ends_with('\n'));
    let bounds: Vec<usize> = [0].into_iter().chain(headings).chain([text.len()]).collect();
    bounds.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect()
}

fn push_yaml(
    file: &mut YamlFile,
    task: &str,
    phase: &str,
    summary: &str,
    metadata: Value,
) -> Result<(), Problem> {
    let position = file.list("lessons")?.len() + 1;
    file.body.insert("updated_at".into(), time::precise_stamp().into());
    file.push(
        "lessons",
        json!({
            "id": format!("lesson_{task}_{position}"),
            "timestamp": time::precise_stamp(),
            "session_id": task,
            "phase": phase,
            "target_id": super::targets::TARGET,
            "skillruntime_id": super::targets::AGENT_SKILL,
            "summary": summary,
            "metadata": metadata,
        }),
    );
    Ok(())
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
