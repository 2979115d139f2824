//! LESSONS.md, in prose or in YAML. A file keeps the form that it has.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::sessions::{Conclusion, Session, Stage};
use crate::action::Parameters;
use crate::text::data::Kind;
use crate::text::yaml::{Format, Node, YamlFile};
use crate::text::{MAX_FILE_BYTES, excerpt, json, line_at, markdown_inline, suggestion, within_limit};
use crate::{Problem, store, time};

pub const TEMPLATE: &str = "# Lessons Learned\n";
const FORMAT: Format = Format {
    kind: Kind {
        name: "list of lessons",
        entry: "a lesson",
        tag: "yaml",
        top_keys: &["lessons"],
        entry_keys: &["summary", "id"],
        lone_word: None,
    },
    heading: "# Runtime Lessons",
    version: "runtime_lessons_v1",
    list: &["lessons"],
    tidy,
};
/// Half of what a file may hold, so that there is always room to pin a lesson.
const FULL_BYTES: usize = MAX_FILE_BYTES as usize / 2;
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
        let bullet = |label: &str| section.lines().find_map(|line| bullet(line, label));
        let lines = || section["## ".len()..].lines().filter(|line| !is_standing(line));
        let bullets: Vec<&str> = lines().filter_map(|line| Some(line.split_once("**: ")?.1)).collect();
        let summary = match (&bullets[..], bullet("note")) {
            ([subject, .., reason], _) => format!("{subject}: {reason}"),
            (_, Some(note)) => note.to_owned(),
            _ => lines().flat_map(str::split_whitespace).collect::<Vec<_>>().join(" "),
        };
        Self { summary, standing: Standing::from_word(bullet("standing")) }
    }
}

/// What a line such as `- **Standing**: pinned` says, however its bullet and its label are written.
fn bullet<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let (name, value) = line.trim_start().strip_prefix(['-', '*', '+'])?.split_once([':', '：'])?;
    name.trim()
        .trim_matches('*')
        .eq_ignore_ascii_case(label)
        .then(|| value.strip_prefix("** ").unwrap_or(value).trim_start())
}

fn is_standing(line: &str) -> bool {
    bullet(line, "standing").is_some()
}

fn tidy(lesson: &mut Node) -> Result<(), Problem> {
    lesson.respell(&["summary", "metadata"])?;
    lesson.keep_as_text(&["summary"]);
    lesson.get_mut("metadata").map_or(Ok(()), |metadata| metadata.respell(&["standing"]))
}

/// What may have been meant as a lesson or a standing, and is not read as one.
pub fn warnings(text: &str) -> Result<Vec<Problem>, Problem> {
    let known = [Standing::Pinned, Standing::Usual, Standing::Retired].map(Standing::as_str);
    let unknown_standing = |word: &str, line: usize| {
        (!known.contains(&word.trim().to_lowercase().as_str())).then(|| {
            Problem::new(format!("`{}` is no standing", excerpt(word)))
                .at_line(line)
                .remedy(suggestion(word, known))
        })
    };
    let Some(file) = yaml_form(text)? else {
        let lines = text.lines().zip(1..);
        return Ok(lines
            .filter_map(|(line, number)| unknown_standing(bullet(line, "standing")?, number))
            .collect());
    };
    let of_entries = file.nodes().iter().filter_map(|lesson| {
        if lesson.get("summary").and_then(Node::text).is_none() {
            return Some(lesson.problem("this lesson has no `summary`, and is not read"));
        }
        let standing = lesson.get("metadata")?.get("standing")?;
        unknown_standing(standing.text()?, standing.line)
    });
    let in_prose =
        sections(text).into_iter().skip(1).find(|section| section.contains("\n- **")).map(|section| {
            Problem::new("this lesson is prose in a file of YAML, and is not read")
                .at_line(line_at(text, text.find(section).unwrap_or(0)))
                .remedy("add it to `lessons`, with its words as `summary`")
        });
    Ok(of_entries.chain(in_prose).chain(file.warnings.iter().cloned()).collect())
}

pub fn append(path: &Path, lesson: &Lesson) -> Result<(), Problem> {
    add(path, |text| appended(text, lesson))
}

/// A full file is kept whole as `LESSONS~1.md`, and so on, and goes on with its pinned lessons.
fn add(path: &Path, added: impl Fn(&str) -> Result<String, Problem>) -> Result<(), Problem> {
    store::update(path, |text| {
        let pinned = (text.len() > FULL_BYTES).then(|| only_pinned(text)).transpose()?;
        // If little would go, every further lesson would make another copy.
        let Some(pinned) = pinned.filter(|pinned| pinned.len() < text.len() / 2) else { return added(text) };
        let fresh = added(&pinned)?;
        store::write(&store::free_name(path, true), text).map(|()| fresh)
    })
}

fn only_pinned(text: &str) -> Result<String, Problem> {
    let is_pinned = |note: Note| note.standing == Standing::Pinned;
    let Some(mut file) = yaml_form(text)? else {
        let mut sections = sections(text).into_iter();
        let head = sections.next();
        return Ok(head
            .into_iter()
            .chain(sections.filter(|section| is_pinned(Note::from_prose(section))))
            .collect());
    };
    if let Some(Value::Array(lessons)) = file.body.get_mut("lessons") {
        lessons.retain(|lesson| Note::from_yaml(lesson).is_some_and(is_pinned));
    }
    file.render()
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
        );
        return file.render();
    }
    within_limit(format!(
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
        return Ok(file.entries().iter().filter_map(Note::from_yaml).collect());
    }
    Ok(sections(text)[1..].iter().map(|section| Note::from_prose(section)).collect())
}

/// Adds a lesson in the operator's own words.
pub fn add_note(path: &Path, note: &str) -> Result<(), Problem> {
    add(path, |text| {
        let Some(mut file) = yaml_form(text)? else {
            let head = if text.trim().is_empty() { TEMPLATE } else { text }.trim_end();
            return within_limit(format!(
                "{head}\n\n## From the Operator\n{NOTE_BULLET}{}\n",
                markdown_inline(note)
            ));
        };
        push_yaml(&mut file, "operator", "running", note, json!({}));
        file.render()
    })
}

pub(crate) fn add_session(
    path: &Path,
    entry: &Session,
    phase: Stage,
    conclusion: &Conclusion,
) -> Result<(), Problem> {
    let (session, summary) = (entry, conclusion.to_string());
    add(path, |text| {
        // A workspace of the session runtime that has no lessons yet gets them in its own form.
        let blank = text.trim().is_empty().then(|| YamlFile::parse("", &FORMAT)).transpose()?;
        let Some(mut file) = yaml_form(text)?.or(blank) else {
            let [id, target, skill, summary] =
                [&session.id, &entry.target, &session.skill, &summary].map(|text| markdown_inline(text));
            let head = text.trim_end();
            return within_limit(format!(
                "{head}\n\n## Failed Session\n- **Session**: {id}\n- **Target**: {target}\n- **Skill**: {skill}\n- **Result**: {summary}\n"
            ));
        };
        push_yaml(
            &mut file,
            &session.id,
            &phase.to_string(),
            &summary,
            json!({"session_status": conclusion.status}),
        );
        if let Some(lesson) =
            file.body.get_mut("lessons").and_then(|lessons| lessons.as_array_mut()?.last_mut())
        {
            (lesson["target_id"], lesson["skillruntime_id"]) = (json!(entry.target), json!(session.skill));
            lesson["error_code"] = json!(conclusion.error_code);
        }
        file.render()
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
            return file.render();
        }
        let mut sections: Vec<String> = sections(text).into_iter().map(str::to_owned).collect();
        let mut lines: Vec<String> =
            sections[place + 1].lines().filter(|line| !is_standing(line)).map(str::to_owned).collect();
        if standing != Standing::Usual {
            lines.insert(1, format!("{STANDING_BULLET}{}", standing.as_str()));
        }
        sections[place + 1] = lines.join("\n") + "\n";
        within_limit(sections.concat())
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
    file.render()
}

/// What stands before the first lesson, and then each lesson from its heading on.
fn sections(text: &str) -> Vec<&str> {
    let headings =
        text.match_indices("## ").map(|(at, _)| at).filter(|&at| at == 0 || text[..at].ends_with('\n'));
    let bounds: Vec<usize> = [0].into_iter().chain(headings).chain([text.len()]).collect();
    bounds.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect()
}

fn push_yaml(file: &mut YamlFile, task: &str, phase: &str, summary: &str, metadata: Value) {
    // A pinned lesson keeps its id when those before it are put aside.
    let mut ids = (file.entries().len() + 1..).map(|position| format!("lesson_{task}_{position}"));
    let id = ids.find(|id| file.entries().iter().all(|lesson| lesson["id"] != *id));
    file.body["updated_at"] = time::precise_stamp().into();
    file.push(json!({
        "id": id,
        "timestamp": time::precise_stamp(),
        "session_id": task,
        "phase": phase,
        "target_id": super::targets::TARGET,
        "skillruntime_id": super::targets::AGENT_SKILL,
        "summary": summary,
        "metadata": metadata,
    }));
}

/// A prose file may quote other YAML, so the block must look like the runtime's.
fn yaml_form(text: &str) -> Result<Option<YamlFile>, Problem> {
    let file = FORMAT.is_in(text).then(|| YamlFile::parse(text, &FORMAT)).transpose()?;
    Ok(file.filter(|file| file.first_line.is_some()))
}
