//! What a session leaves: its episode, its entry in LOG.md and, if it went badly, a lesson.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::files::lessons;
use crate::files::sessions::{Conclusion, Session, Stage};
use crate::text::data::Kind;
use crate::text::yaml::{Format, YamlFile};
use crate::text::{MAX_FILE_BYTES, json};
use crate::{AtPath, Problem, Workspace, store, time};

const LOG: Format = Format {
    kind: Kind {
        name: "history of sessions",
        entry: "a session",
        tag: "yaml",
        top_keys: &["sessions", "last_session_id"],
        entry_keys: &["session_id"],
        lone_word: None,
    },
    heading: "# Runtime Session History",
    version: "runtime_session_history_v1",
    list: &[],
    tidy: |_| Ok(()),
};
/// A longer LOG.md is put aside, which leaves room for any one entry.
const FULL_LOG_BYTES: u64 = MAX_FILE_BYTES / 2;

/// A session's folder of artifacts.
pub struct Artifacts {
    pub path: PathBuf,
    /// From the folder of SESSIONS.md.
    pub name: String,
}

impl Artifacts {
    /// From the folder of SESSIONS.md.
    pub(crate) const FOLDER: &str = "artifacts/runtime";

    pub fn open(workspace: &Workspace, id: &str) -> Result<Self, Problem> {
        let is_plain = id.len() <= 200
            && id.starts_with(char::is_alphanumeric)
            && id.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
        if !is_plain {
            return Err(Problem::new("`session_id` cannot name a folder")
                .remedy("use up to 200 letters, digits, `_`, `-` and `.`"));
        }
        let name = format!("{}/{id}", Self::FOLDER);
        Ok(Self { path: workspace.shared().join(&name), name })
    }

    /// What an earlier run of the session left is moved to `ID~1`, `ID~2` and so on.
    pub fn create(workspace: &Workspace, id: &str) -> Result<Self, Problem> {
        let Self { path, name } = Self::open(workspace, id)?;
        if path.read_dir().is_ok_and(|mut earlier| earlier.next().is_some()) {
            store::move_aside(&path, false)?;
        }
        Ok(Self { path, name })
    }

    /// Returns the file's name from the folder of SESSIONS.md.
    pub fn write(&self, file: &str, bytes: &[u8]) -> Result<String, Problem> {
        let path = self.path.join(file);
        std::fs::create_dir_all(&self.path)
            .and_then(|()| std::fs::write(&path, bytes))
            .at_path("write", &path)?;
        Ok(format!("{}/{file}", self.name))
    }

    /// `details` go into the episode's metadata, and not into any Markdown file.
    pub fn write_episode(
        &self,
        entry: &Session,
        conclusion: &Conclusion,
        benchmark: &Value,
        details: Value,
    ) -> Result<(), Problem> {
        let mut metadata = conclusion.metadata.clone();
        metadata.extend(details.as_object().cloned().unwrap_or_default());
        let mut episode = json!({
            "version": "phy-console.episode.v1",
            "session_id": entry.id,
            "target_id": entry.target,
            "skillruntime_id": entry.skill,
            "status": conclusion.status,
            "success": conclusion.success,
            "num_steps": conclusion.num_steps,
            "return_value": conclusion.return_value,
            "policy_latency_ms": {"mean": conclusion.mean_policy_latency_ms},
            "error_code": conclusion.error_code,
            "error_message": conclusion.error_message,
            "benchmark": benchmark,
            "metadata": metadata,
        });
        episode.sort_all_objects();
        std::fs::create_dir_all(&self.path).at_path("create", &self.path)?;
        store::write(&self.path.join("episode.json"), &(json::pretty(&episode) + "\n"))
    }
}

/// The number of sessions in a LOG.md.
pub fn check_log(text: &str) -> Result<usize, Problem> {
    Ok(YamlFile::parse(text, &LOG)?.body["sessions"].as_object().map_or(0, |sessions| sessions.len()))
}

pub fn log(workspace: &Workspace, entry: &Session, conclusion: &Conclusion) -> Result<(), Problem> {
    let path = workspace.shared().join("LOG.md");
    if path.metadata().is_ok_and(|file| file.len() > FULL_LOG_BYTES) {
        store::move_aside(&path, true)?;
    }
    store::update(&path, |text| {
        let mut file = YamlFile::parse(text, &LOG)?;
        let (id, now) = (&entry.id, time::precise_stamp());
        let mut line = json!({"session_id": id, "target_id": entry.target});
        if let (Value::Object(line), Value::Object(result)) = (&mut line, json!(conclusion)) {
            line.extend(result.into_iter().filter(|(key, _)| key != "metadata"));
        }
        line["updated_at"] = now.as_str().into();
        let sessions = &mut file.body["sessions"];
        if !sessions.is_null() && !sessions.is_object() {
            return Err(Problem::new("`sessions` must be a mapping").at_line(file.first_line.unwrap_or(1)));
        }
        sessions[id] = line;
        let last = json!({
            "updated_at": now,
            "last_session_id": id,
            "last_target_id": entry.target,
            "last_status": conclusion.status,
            "last_success": conclusion.success,
            "last_artifact_dir": conclusion.artifact_dir,
        });
        crate::files::environment::merge(&mut file.body, last);
        file.render()
    })
}

/// A cancelled session teaches nothing.
pub fn learn(
    workspace: &Workspace,
    entry: &Session,
    phase: Stage,
    conclusion: &Conclusion,
) -> Result<(), Problem> {
    match conclusion.status {
        Stage::Succeeded | Stage::Cancelled => Ok(()),
        _ => lessons::add_session(&workspace.lessons_file(), entry, phase, conclusion),
    }
}
