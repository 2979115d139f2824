//! The agent's half of the journal: tasks, plans, verdicts and the transcript.

use super::{Journal, from_json, to_json};
use crate::task::{Remark, Step, Task, Verdict};
use crate::{Problem, time};

impl Journal {
    pub fn save_task(&self, task: &Task) -> Result<(), Problem> {
        let sql = "INSERT INTO tasks (id, task) VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET task = ?2";
        self.write(sql, (&task.id, to_json(task)))
    }

    pub fn task(&self, id: &str) -> Result<Option<Task>, Problem> {
        self.one("SELECT task FROM tasks WHERE id = ?1", [id], |row| from_json(row, 0))
    }

    /// A task as it is to go on. Earlier releases kept its course and its criteria among the settings.
    pub fn task_to_resume(&self, id: &str) -> Result<Option<Task>, Problem> {
        let Some(mut task) = self.task(id)? else { return Ok(None) };
        task.course = task.course.or(self.setting(&format!("course of {id}"))?);
        task.criteria = task.criteria.or(self.setting(&format!("criteria of {id}"))?);
        Ok(Some(task))
    }

    /// The oldest task that has begun and not ended.
    pub fn running_task(&self) -> Result<Option<Task>, Problem> {
        self.one("SELECT task FROM tasks WHERE task ->> 'state' = 'running' ORDER BY seq", [], |row| {
            from_json(row, 0)
        })
    }

    /// Oldest first.
    pub fn tasks(&self) -> Result<Vec<Task>, Problem> {
        self.all("SELECT task FROM tasks ORDER BY seq", [], |row| from_json(row, 0))
    }

    pub fn add_plan(&self, task: &Task, reason: &str, steps: &[Step]) -> Result<(), Problem> {
        let sql = "INSERT INTO plans (task_id, revision, reason, steps) VALUES (?1, ?2, ?3, ?4)";
        self.write(sql, (&task.id, task.revisions, reason, to_json(&steps)))
    }

    pub fn add_verdict(&self, task: &Task, verdict: &Verdict) -> Result<(), Problem> {
        let sql = "INSERT INTO verdicts (task_id, revision, verdict) VALUES (?1, ?2, ?3)";
        self.write(sql, (&task.id, task.revisions, to_json(verdict)))
    }

    /// A task's verdicts, oldest first.
    pub fn verdicts(&self, task_id: &str) -> Result<Vec<Verdict>, Problem> {
        self.all("SELECT verdict FROM verdicts WHERE task_id = ?1 ORDER BY seq", [task_id], |row| {
            from_json(row, 0)
        })
    }

    pub fn add_remark(&self, remark: &Remark) -> Result<(), Problem> {
        self.write(
            "INSERT INTO transcript (at, remark) VALUES (?1, ?2)",
            (time::precise_stamp(), to_json(remark)),
        )
    }

    /// The transcript after its first `skipped` lines.
    pub fn remarks_after(&self, skipped: u64) -> Result<Vec<Remark>, Problem> {
        self.all("SELECT remark FROM transcript WHERE seq > ?1 ORDER BY seq", [skipped], |row| {
            from_json(row, 0)
        })
    }

    pub fn remark_count(&self) -> Result<u64, Problem> {
        Ok(self.one("SELECT coalesce(max(seq), 0) FROM transcript", [], |row| row.get(0))?.unwrap_or(0))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::task::{Criteria, Priority};

    #[test]
    fn what_an_earlier_release_kept_beside_a_task_is_part_of_it_until_it_has_its_own() {
        let folder = tempfile::tempdir().unwrap();
        let journal = Journal::open(&folder.path().join("journal.sqlite")).unwrap();
        journal.save_task(&Task::new("t", "tidy up", Vec::new(), Priority::Normal)).unwrap();
        journal.set_setting("course of t", &json!({"passed": 2, "origins": {}, "view_yaw": 0.0})).unwrap();
        journal.set_setting("criteria of t", &json!({"in_words": "neat", "are_fixed": false})).unwrap();
        let mut task = journal.task_to_resume("t").unwrap().unwrap();
        assert_eq!(task.criteria, Some(Criteria { in_words: Some("neat".to_owned()), are_fixed: false }));
        let course = task.course.as_mut().unwrap();
        assert_eq!(std::mem::replace(&mut course.passed, 3), 2);
        journal.save_task(&task).unwrap();
        assert_eq!(journal.task_to_resume("t").unwrap(), Some(task));
    }
}
