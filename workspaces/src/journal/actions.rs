//! The watchdog's half of the journal: actions, evidence, inputs and snapshots.

use std::time::Duration;

use rusqlite::Row;

use super::{Journal, from_json, to_json};
use crate::action::{Action, Outcome, Record, Status};
use crate::control::Input;
use crate::evidence::{Evidence, Phase, Reading};
use crate::{Problem, time};

const RECORD: &str =
    "SELECT robot, action, outcome, was_claimed, started_tick, ended_tick, seen_tick FROM actions";
const PLACE: &str =
    "coalesce((SELECT place FROM places WHERE places.robot = actions.robot AND places.id = actions.id), seq)";
const PLACES_VERSION: usize = 3;

fn record(row: &Row<'_>) -> rusqlite::Result<Record> {
    Ok(Record {
        robot: row.get(0)?,
        action: from_json(row, 1)?,
        outcome: from_json(row, 2)?,
        was_claimed: row.get(3)?,
        started_tick: row.get(4)?,
        ended_tick: row.get(5)?,
        seen_tick: row.get(6)?,
    })
}

impl Journal {
    /// Notes an action at first sight. An id that is known already keeps its record.
    pub fn add_action(&self, robot: &str, action: &Action, tick: u64) -> Result<(), Problem> {
        self.write(
            "INSERT OR IGNORE INTO actions (robot, id, action, status, outcome, seen_tick)
             VALUES (?1, ?2, ?3, 'pending', ?4, ?5)",
            (robot, &action.id, to_json(action), to_json(&Outcome::new(Status::Pending, "")), tick),
        )
    }

    /// Must be committed before the driver hears of the action: that is what makes it run at most once.
    pub fn claim_action(&self, robot: &str, id: &str) -> Result<(), Problem> {
        self.write(
            "UPDATE actions SET status = 'running', outcome = ?3, was_claimed = 1 WHERE robot = ?1 AND id = ?2",
            (robot, id, to_json(&Outcome::new(Status::Running, ""))),
        )
    }

    pub fn start_action(&self, robot: &str, id: &str, tick: u64) -> Result<(), Problem> {
        self.write("UPDATE actions SET started_tick = ?3 WHERE robot = ?1 AND id = ?2", (robot, id, tick))
    }

    /// An action ends once: a later outcome for it is ignored.
    pub fn end_action(&self, robot: &str, id: &str, outcome: &Outcome, tick: u64) -> Result<(), Problem> {
        self.write(
            "UPDATE actions SET status = ?3, outcome = ?4, ended_tick = ?5
             WHERE robot = ?1 AND id = ?2 AND status IN ('pending', 'running')",
            (robot, id, outcome.status.as_str(), to_json(outcome), tick),
        )
    }

    pub fn action(&self, robot: &str, id: &str) -> Result<Option<Record>, Problem> {
        self.one(&format!("{RECORD} WHERE robot = ?1 AND id = ?2"), (robot, id), record)
    }

    /// The actions after the first `skipped`, in the order in which they were seen.
    pub fn actions_after(&self, skipped: u64) -> Result<Vec<Record>, Problem> {
        self.all(&format!("{RECORD} WHERE seq > ?1 ORDER BY seq"), [skipped], record)
    }

    pub fn action_count(&self) -> Result<u64, Problem> {
        Ok(self.one("SELECT coalesce(max(seq), 0) FROM actions", [], |row| row.get(0))?.unwrap_or(0))
    }

    /// In the order of the robot's queue.
    pub fn unfinished_actions(&self, robot: &str) -> Result<Vec<Record>, Problem> {
        // An older journal that is only being read has not been upgraded.
        let order = if self.version()? < PLACES_VERSION { "seq" } else { PLACE };
        let unfinished =
            "INDEXED BY unfinished_actions WHERE robot = ?1 AND status IN ('pending', 'running')";
        self.all(&format!("{RECORD} {unfinished} ORDER BY {order}"), [robot], record)
    }

    /// Gives each of two actions the other's place in the robot's queue.
    pub fn swap_actions(&self, robot: &str, [first, second]: &[String; 2]) -> Result<(), Problem> {
        self.write(
            &format!(
                "INSERT OR REPLACE INTO places
                 SELECT robot, iif(id = ?2, ?3, ?2), {PLACE} FROM actions WHERE robot = ?1 AND id IN (?2, ?3)"
            ),
            (robot, first, second),
        )
    }

    pub fn add_evidence(
        &self,
        robot: &str,
        id: &str,
        phase: Phase,
        evidence: &Evidence,
    ) -> Result<(), Problem> {
        self.write(
            "INSERT INTO evidence (robot, action_id, phase, tick, picture) VALUES (?1, ?2, ?3, ?4, ?5)",
            (robot, id, phase.as_str(), evidence.tick, &evidence.picture),
        )?;
        let seq = self.connection.last_insert_rowid();
        evidence.readings.iter().try_for_each(|reading| {
            self.write("INSERT INTO readings VALUES (?1, ?2, ?3)", (seq, &reading.subject, to_json(reading)))
        })
    }

    pub fn evidence(&self, robot: &str, id: &str, phase: Phase) -> Result<Option<Evidence>, Problem> {
        let found = self.one(
            "SELECT seq, tick, picture FROM evidence WHERE robot = ?1 AND action_id = ?2 AND phase = ?3",
            (robot, id, phase.as_str()),
            |row| Ok((row.get::<_, i64>(0)?, row.get(1)?, row.get(2)?)),
        )?;
        let Some((seq, tick, picture)) = found else { return Ok(None) };
        let readings =
            self.all("SELECT reading FROM readings WHERE evidence = ?1", [seq], |row| from_json(row, 0))?;
        Ok(Some(Evidence { tick, readings, picture }))
    }

    /// Declares all evidence so far out of date for an object or robot.
    pub fn disturb(&self, subject: &str) -> Result<(), Problem> {
        self.write(
            "INSERT OR REPLACE INTO disturbances SELECT ?1, coalesce(max(seq), 0) FROM evidence",
            [subject],
        )
    }

    /// The readings of an object or robot since the last action on it, oldest first.
    pub fn fresh_readings(&self, subject: &str) -> Result<Vec<Reading>, Problem> {
        self.all(
            "SELECT reading FROM readings WHERE subject = ?1
             AND evidence > coalesce((SELECT evidence FROM disturbances WHERE subject = ?1), 0)
             ORDER BY evidence, rowid",
            [subject],
            |row| from_json(row, 0),
        )
    }

    pub fn add_input(&self, tick: u64, input: &Input) -> Result<(), Problem> {
        let values = (time::precise_stamp(), tick, to_json(input));
        self.write("INSERT INTO inputs (at, tick, input) VALUES (?1, ?2, ?3)", values)
    }

    /// Each input with its tick, oldest first.
    pub fn inputs(&self) -> Result<Vec<(u64, Input)>, Problem> {
        self.all("SELECT tick, input FROM inputs ORDER BY seq", [], |row| {
            Ok((row.get(0)?, from_json(row, 1)?))
        })
    }

    /// Notes how long a tick of these robots lasts, so that the journal can be read without their driver.
    pub fn note_tick<'a>(
        &self,
        mut robots: impl Iterator<Item = &'a str>,
        tick: Duration,
    ) -> Result<(), Problem> {
        self.transaction(|| robots.try_for_each(|robot| self.set_setting(&format!("tick of {robot}"), &tick)))
    }

    /// `None` in a journal from before that was noted.
    pub fn tick_of(&self, robot: &str) -> Result<Option<Duration>, Problem> {
        self.setting(&format!("tick of {robot}"))
    }

    pub fn set_snapshot(&self, driver: &str, tick: u64, state: &str) -> Result<(), Problem> {
        self.write("INSERT OR REPLACE INTO snapshots VALUES (?1, ?2, ?3)", (driver, tick, state))
    }

    pub fn snapshot(&self, driver: &str) -> Result<Option<(u64, String)>, Problem> {
        self.one("SELECT tick, state FROM snapshots WHERE driver = ?1", [driver], |row| {
            Ok((row.get(0)?, row.get(1)?))
        })
    }
}
