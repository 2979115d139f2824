use phy_workspaces::files::sessions::{self, Session, Stage};
use serde_json::Value;

use super::{Sandbox, wait_for};

macro_rules! example {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../../scenarios/sessions/", $name)))),*] };
}

/// One entry of SESSIONS.md. `more` is further members of its mapping.
pub fn session(id: &str, target: &str, skill: &str, more: &str) -> String {
    format!(
        "- {{session_id: {id}, task_description: Pick up the red block, target_ref: 'target://{target}', skillruntime_ref: 'skillruntime://{skill}', {more}}}\n"
    )
}

pub fn fenced(yaml: &str) -> String {
    format!("```yaml\n{yaml}\n```\n")
}

impl Sandbox {
    /// The shipped example's world, targets and skills in `ws`, with these sessions.
    pub fn with_example(entries: &[String]) -> Self {
        let sandbox = Self::new();
        let files = example!(
            "scenario.toml",
            "shared/TARGETS.md",
            "shared/SKILLRUNTIME.md",
            "shared/configs/runtime/contracts/arms.runtime.yaml",
            "shared/configs/runtime/sensors/arms.sensors.yaml",
            "shared/configs/runtime/perception/arms.perception.yaml"
        );
        files.iter().for_each(|(name, text)| sandbox.write(&format!("ws/{name}"), text));
        sandbox.set_sessions(entries);
        sandbox
    }

    fn sessions_name(&self) -> &'static str {
        if self.path("ws/shared").exists() { "ws/shared/SESSIONS.md" } else { "ws/SESSIONS.md" }
    }

    pub fn set_sessions(&self, entries: &[String]) {
        self.replace(self.sessions_name(), fenced(&format!("sessions:\n{}", entries.concat())));
    }

    /// Under the file's lock, if it has one, as a careful writer does.
    #[track_caller]
    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let lock = std::fs::File::open(self.path(&format!("{name}.lock")));
        lock.iter().for_each(|lock| lock.lock().unwrap());
        let text = self.read(name);
        assert!(text.contains(old), "{name} has no `{old}`:\n{text}");
        self.replace(name, text.replacen(old, new, 1));
    }

    pub fn add_session(&self, entry: &str) {
        self.edit(self.sessions_name(), "\n```\n", &format!("\n{entry}```\n"));
    }

    pub fn session(&self, id: &str) -> Option<Session> {
        sessions::read(&self.path(self.sessions_name())).ok()?.into_iter().find(|entry| entry.id == id)
    }

    pub fn await_stage(&self, id: &str, stage: Stage) {
        wait_for(&format!("{id} to be {stage}"), || self.session(id).filter(|entry| entry.stage == stage));
    }

    #[track_caller]
    pub fn expect_session(&self, id: &str, stage: Stage, error: &str) {
        let entry =
            wait_for(&format!("the end of {id}"), || self.session(id).filter(|entry| entry.stage.is_final()));
        assert!(
            entry.stage == stage && entry.error.clone().unwrap_or_default().contains(error),
            "want {stage} with `{error}`: {entry:#?}"
        );
    }

    pub fn episode(&self, id: &str) -> Value {
        serde_json::from_str(&self.read(
            &self.sessions_name().replace("SESSIONS.md", &format!("artifacts/runtime/{id}/episode.json")),
        ))
        .unwrap()
    }

    /// The session of each action that a robot was given, without repeats in a row.
    pub fn served_by(&self, robot: &str) -> Vec<String> {
        let mut records = self.records();
        records.retain(|record| record.robot == robot && record.was_claimed);
        records.sort_by_key(|record| record.started_tick);
        let mut tasks: Vec<String> =
            records.into_iter().map(|record| record.action.terms.task.unwrap_or(record.action.id)).collect();
        tasks.dedup();
        tasks
    }
}
