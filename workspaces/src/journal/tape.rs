//! The input log: what a simulated driver was told, and when. With the scenario, the seed and the same simulator,
//! that is the whole run.

use serde::{Deserialize, Serialize};

use super::{Journal, from_json, to_json};
use crate::Problem;
use crate::chunk::Chunk;
use crate::control::Injection;
use crate::profile::Command;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "call", rename_all = "snake_case")]
pub enum Call {
    /// A watchdog began, and the calls after this went to the simulator with this id.
    Simulator {
        id: String,
    },
    /// A new watchdog went on from the snapshot of this tick.
    Restore,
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
    Inject {
        injection: Injection,
    },
    Feed {
        robot: usize,
        chunk: Chunk,
    },
    /// An operator's row, or with none the end of a takeover.
    Intervene {
        robot: usize,
        row: Option<Vec<f64>>,
    },
    /// No more chunks will come.
    Finish {
        robot: usize,
    },
}

impl Journal {
    pub fn log_call(&self, driver: &str, tick: u64, call: &Call) -> Result<(), Problem> {
        self.write("INSERT INTO tape (driver, tick, call) VALUES (?1, ?2, ?3)", (driver, tick, to_json(call)))
    }

    /// A driver's calls with their ticks, oldest first.
    pub fn calls(&self, driver: &str) -> Result<Vec<(u64, Call)>, Problem> {
        self.all("SELECT tick, call FROM tape WHERE driver = ?1 ORDER BY seq", [driver], |row| {
            Ok((row.get(0)?, from_json(row, 1)?))
        })
    }

    /// The id of the simulator at each start, oldest first. It is `None` for a run that began before ids were kept, or was pruned.
    ///
    /// It reads no other call, since those of another simulator need not be understood.
    pub fn simulator_ids(&self, driver: &str) -> Result<Vec<Option<String>>, Problem> {
        self.all(
            "SELECT iif(call ->> 'call' = 'simulator', call ->> 'id', NULL) FROM tape WHERE driver = ?1
             AND (call ->> 'call' = 'simulator' OR seq = (SELECT min(seq) FROM tape WHERE driver = ?1)) ORDER BY seq",
            [driver],
            |row| row.get(0),
        )
    }
}
