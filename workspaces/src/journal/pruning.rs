//! Removing the journal's old rows. A table whose numbers others refer to keeps its newest, so that none is used again.

use std::time::Duration;

use super::Journal;
use crate::Problem;

/// In one transaction, after which the watchdog gets a turn.
const BATCH: usize = 2000;
const TURN: Duration = Duration::from_millis(20);

/// `?1` is the stamp, `?2` the last evidence that goes, and `?3` its tick.
const OLD: [(&str, &str); 9] = [
    ("readings", "evidence <= ?2"),
    // A picture that stays keeps its first use. Otherwise the next pruning would give its date to a later one.
    (
        "evidence",
        "seq <= ?2
         AND seq NOT IN (SELECT min(seq) FROM evidence WHERE picture NOT NULL GROUP BY picture HAVING max(seq) > ?2)",
    ),
    ("transcript", "seq < (SELECT coalesce(min(seq) FILTER (WHERE at >= ?1), max(seq)) FROM transcript)"),
    // What a robot was taught is told only here.
    (
        "chronicle",
        "at < ?1 AND seq < (SELECT max(seq) FROM chronicle) AND entry ->> '$.act.steer.request' IS NOT 'tend'",
    ),
    ("inputs", "at < ?1 AND seq < (SELECT max(seq) FROM inputs)"),
    (
        "plans",
        "task_id NOT IN (SELECT entry ->> '$.task.id' FROM chronicle WHERE at >= ?1 AND entry ->> 'entry' = 'task')
         AND task_id IN (SELECT id FROM tasks WHERE task ->> 'state' NOT IN ('pending', 'running'))",
    ),
    // A conversation goes whole. `exchanges` is none, but the log of all calls to models, which never falls idle.
    (
        "conversations",
        "at < ?1 AND (name = 'exchanges' OR name IN (SELECT name FROM conversations GROUP BY name HAVING max(at) < ?1))",
    ),
    // Whole segments. The clips of meshes have the highest part, and later frames need them.
    (
        "motion",
        "?3 > 0 AND part < 4294967295 AND seq < (SELECT max(seq) FROM motion WHERE part = 0 AND from_tick <= ?3)",
    ),
    // A log that begins with another call than the simulator's id is never simulated again.
    ("tape", "?3 > 0 AND seq < (SELECT max(seq) FROM tape WHERE tick <= ?3 AND call ->> 'call' != 'simulator')"),
];

/// Up to where the journal is old.
pub(crate) struct Horizon {
    stamp: String,
    pub evidence: u64,
    tick: u64,
}

/// It names all three parameters, whichever the condition uses.
fn old_rows((table, condition): (&str, &str)) -> String {
    format!("SELECT rowid FROM {table} WHERE ({condition}) AND ?3 >= 0")
}

impl Journal {
    /// When the oldest task that has not ended was first noted.
    pub(crate) fn start_of_open_tasks(&self) -> Result<Option<String>, Problem> {
        let sql = "SELECT min(at) FROM chronicle WHERE entry ->> 'entry' = 'task'
                   AND entry ->> '$.task.id' IN (SELECT id FROM tasks WHERE task ->> 'state' IN ('pending', 'running'))";
        Ok(self.one(sql, [], |row| row.get(0))?.flatten())
    }

    /// Each picture with the numbers of the first and the last evidence that has it.
    pub(crate) fn picture_uses(&self) -> Result<Vec<(String, [u64; 2])>, Problem> {
        let sql = "SELECT picture, min(seq), max(seq) FROM evidence WHERE picture NOT NULL GROUP BY picture";
        self.all(sql, [], |row| Ok((row.get(0)?, [row.get(1)?, row.get(2)?])))
    }

    /// `dated` is the number of some evidence that is known to be older than the stamp.
    pub(crate) fn horizon(&self, stamp: String, dated: u64) -> Result<Horizon, Problem> {
        // A step names no robot, and another robot may have used its id since. The first with that id is no newer.
        let sql = "SELECT seq, tick FROM evidence WHERE seq < (SELECT max(seq) FROM evidence)
                   AND (seq <= ?2 OR (robot, action_id) = (SELECT robot, id FROM actions WHERE id = (
                       SELECT entry ->> 'id' FROM chronicle WHERE at < ?1 AND entry ->> '$.outcome.status' = 'completed'
                       ORDER BY seq DESC) ORDER BY seq))
                   ORDER BY seq DESC";
        let (evidence, tick) =
            self.one(sql, (&stamp, dated), |row| Ok((row.get(0)?, row.get(1)?)))?.unwrap_or((0, 0));
        Ok(Horizon { stamp, evidence, tick })
    }

    pub(crate) fn rows_before(&self, Horizon { stamp, evidence, tick }: &Horizon) -> Result<u64, Problem> {
        let count = |old| {
            self.one(&format!("SELECT count(*) FROM ({})", old_rows(old)), (stamp, evidence, tick), |row| {
                row.get(0)
            })
        };
        OLD.into_iter().map(|old| count(old).map(|count: Option<u64>| count.unwrap_or(0))).sum()
    }

    pub(crate) fn remove_before(&self, Horizon { stamp, evidence, tick }: &Horizon) -> Result<(), Problem> {
        for old @ (table, _) in OLD {
            // They are found first, since a search would hold the lock for too long.
            let rows: Vec<i64> = self.all(&old_rows(old), (stamp, evidence, tick), |row| row.get(0))?;
            let delete = format!("DELETE FROM {table} WHERE rowid = ?1");
            for batch in rows.chunks(BATCH) {
                self.transaction(|| batch.iter().try_for_each(|row| self.write(&delete, [row])))?;
                std::thread::sleep(TURN);
            }
        }
        Ok(())
    }

    /// Gives the freed pages back to the file system.
    pub(crate) fn shrink(&self) -> Result<(), Problem> {
        self.run("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
    }

    pub fn pruned_remark_count(&self) -> Result<u64, Problem> {
        Ok(self.one("SELECT coalesce(min(seq), 1) - 1 FROM transcript", [], |row| row.get(0))?.unwrap_or(0))
    }
}
