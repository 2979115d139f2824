//! Copying a journal as it stood at an earlier moment.

use super::{Journal, to_json};
use crate::Problem;
use crate::action::Outcome;
use crate::chronicle::Entry;

/// `?1` is the tick.
const BY_TICK: [&str; 7] = [
    "INSERT INTO actions SELECT * FROM source.actions WHERE seen_tick <= ?1",
    "INSERT INTO evidence SELECT * FROM source.evidence WHERE tick <= ?1",
    "INSERT INTO readings SELECT * FROM source.readings
     WHERE evidence IN (SELECT seq FROM evidence WHERE tick <= ?1) ORDER BY rowid",
    // Only the last disturbance is kept, so what was disturbed later counts as disturbed now.
    "INSERT INTO disturbances
     SELECT subject, min(evidence, (SELECT coalesce(max(seq), 0) FROM evidence WHERE tick <= ?1))
     FROM source.disturbances",
    "INSERT INTO inputs SELECT * FROM source.inputs WHERE tick <= ?1",
    "INSERT INTO tape SELECT * FROM source.tape WHERE tick <= ?1",
    // Frames past a clip's end are never read.
    "INSERT INTO motion SELECT seq, part, from_tick, min(to_tick, ?1), frames FROM source.motion WHERE from_tick <= ?1",
];

/// `?1` is the same moment in seconds.
const BY_SECONDS: [&str; 3] = [
    "INSERT INTO conversations SELECT * FROM source.conversations WHERE seconds <= ?1",
    "INSERT INTO transcript (at, remark)
     SELECT at, remark FROM source.transcript WHERE remark ->> 'seconds' <= ?1 ORDER BY seq",
    "INSERT INTO chronicle SELECT * FROM source.chronicle WHERE seconds <= ?1",
];

/// The tasks and verdicts whose entries have been pruned. Such a task had ended by then. `?1` is the moment in seconds.
const PRUNED_TASKS: &str = "INSERT INTO tasks SELECT * FROM source.tasks
    WHERE (SELECT count(*) < max(seq) FROM source.chronicle)
    AND (id IN (SELECT action ->> 'task' FROM actions) OR id NOT IN (
        SELECT entry ->> '$.task.id' FROM source.chronicle WHERE seconds > ?1 AND entry ->> 'entry' = 'task'))";
/// Each verdict had one entry, and the oldest entries go first.
const PRUNED_VERDICTS: &str = "INSERT INTO verdicts SELECT * FROM source.verdicts
    WHERE (SELECT count(*) < max(seq) FROM source.chronicle) ORDER BY seq
    LIMIT max(0, (SELECT count(*) FROM source.verdicts)
        - (SELECT count(*) FROM source.chronicle WHERE entry ->> 'entry' = 'verdict'))";

impl Journal {
    /// Fills this new journal with what another held at a moment. Actions that were open then are cancelled.
    pub fn copy_until(&self, source: &Self, tick: u64, seconds: f64) -> Result<(), Problem> {
        self.write("ATTACH ?1 AS source", [source.path.to_string_lossy()])?;
        let copied = self.transaction(|| {
            BY_TICK.iter().try_for_each(|sql| self.write(sql, [tick]))?;
            // Seconds are kept to the millisecond.
            BY_SECONDS.iter().chain([&PRUNED_TASKS]).try_for_each(|sql| self.write(sql, [seconds + 5e-4]))?;
            self.run(PRUNED_VERDICTS)?;
            self.write(
                "UPDATE actions SET status = 'cancelled', outcome = ?2, ended_tick = ?1,
                     was_claimed = coalesce(started_tick <= ?1, 0), started_tick = iif(started_tick <= ?1, started_tick, NULL)
                 WHERE ended_tick IS NULL OR ended_tick > ?1",
                (tick, to_json(&Outcome::cancelled("Cancelled, as the run was forked here"))),
            )?;
            self.entries_after(0)?.into_iter().try_for_each(|dated| self.retell(dated.entry))
        });
        copied.and(self.run("DETACH source"))
    }

    fn retell(&self, entry: Entry) -> Result<(), Problem> {
        match entry {
            Entry::Task { task } => self.save_task(&task),
            Entry::Plan { task, reason, steps, .. } => {
                self.task(&task)?.map_or(Ok(()), |task| self.add_plan(&task, &reason, &steps))
            }
            Entry::Verdict { task, verdict } => {
                self.task(&task)?.map_or(Ok(()), |task| self.add_verdict(&task, &verdict))
            }
            _ => Ok(()),
        }
    }
}
