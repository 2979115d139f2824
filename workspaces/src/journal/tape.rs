//! What a simulated driver was told, and when. With the scenario and the seed, that is the whole run.

use serde::{Deserialize, Serialize};

use super::{Journal, from_json, to_json};
use crate::Problem;
use crate::control::Injection;
use crate::profile::Command;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "call", rename_all = "snake_case")]
pub enum Call {
    /// Looking changes what a robot believes, and so how it moves.
    Observe {
        robot: usize,
        command: Command,
    },
    Start {
        robot: usize,
        command: Command,
    },
    Stop {
        robot: usize,
    },
    /// A new watchdog went on from the snapshot of this tick.
    Restore,
}

/// Anything on the tape.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "call", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cue {
    Inject {
        injection: Injection,
    },
    Feed {
        robot: usize,
        chunk: crate::chunk::Chunk,
    },
    /// No more chunks will come.
    Finish {
        robot: usize,
    },
    #[serde(untagged)]
    Call(Call),
}

impl Journal {
    pub fn add_call(&self, driver: &str, tick: u64, call: &Call) -> Result<(), Problem> {
        self.add_cue(driver, tick, &Cue::Call(call.clone()))
    }

    pub fn add_cue(&self, driver: &str, tick: u64, cue: &Cue) -> Result<(), Problem> {
        self.write("INSERT INTO tape (driver, tick, call) VALUES (?1, ?2, ?3)", (driver, tick, to_json(cue)))
    }

    /// A driver's calls with their ticks, oldest first.
    pub fn tape(&self, driver: &str) -> Result<Vec<(u64, Call)>, Problem> {
        let call = |(tick, cue)| if let Cue::Call(call) = cue { Some((tick, call)) } else { None };
        Ok(self.cues(driver)?.into_iter().filter_map(call).collect())
    }

    /// The same with the injections among them.
    pub fn cues(&self, driver: &str) -> Result<Vec<(u64, Cue)>, Problem> {
        self.all("SELECT tick, call FROM tape WHERE driver = ?1 ORDER BY seq", [driver], |row| {
            Ok((row.get(0)?, from_json(row, 1)?))
        })
    }
}
