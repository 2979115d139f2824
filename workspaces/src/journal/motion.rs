//! The motion of a run, as it is stored.

use super::Journal;
use crate::Problem;
use crate::trajectory::{Clip, Trajectory};

const FIRST_VERSION: usize = 3;

impl Journal {
    pub fn add_clip(&self, clip: &Clip) -> Result<(), Problem> {
        self.write(
            "INSERT INTO motion (part, from_tick, to_tick, frames) VALUES (?1, ?2, ?3, ?4)",
            (clip.part, clip.from_tick, clip.to_tick, &clip.frames),
        )
    }

    /// Empty for a run whose motion was not recorded.
    pub fn trajectory(&self) -> Result<Trajectory, Problem> {
        // An older journal that is only being read has not been upgraded.
        if self.version()? < FIRST_VERSION {
            return Ok(Trajectory::default());
        }
        // A repair that had to guess where the tables lie may have put other rows here.
        let sql =
            "SELECT part, from_tick, to_tick, frames FROM motion WHERE typeof(frames) = 'blob' ORDER BY seq";
        let clips = self.all(sql, [], |row| {
            Ok(Clip { part: row.get(0)?, from_tick: row.get(1)?, to_tick: row.get(2)?, frames: row.get(3)? })
        });
        clips.map(Trajectory::of)
    }
}
