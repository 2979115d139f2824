use super::{Journal, from_json, to_json};
use crate::chronicle::{Dated, Entry};
use crate::task::{Remark, Tone};
use crate::{Problem, time};

const FIRST_VERSION: usize = 2;

impl Journal {
    /// Returns the entry's number. What the operator and the watchdog do also gets a line in the transcript.
    pub fn add_entry(&self, seconds: f64, entry: &Entry) -> Result<u64, Problem> {
        self.write(
            "INSERT INTO chronicle (at, seconds, entry)
             VALUES (?1, max(?2, coalesce((SELECT seconds FROM chronicle ORDER BY seq DESC LIMIT 1), 0)), ?3)",
            (time::precise_stamp(), seconds, to_json(entry)),
        )?;
        let number = self.connection.last_insert_rowid() as u64;
        if let Some((speaker, text)) = entry.transcript_line() {
            let seconds = self
                .one("SELECT seconds FROM chronicle WHERE seq = ?1", [number], |row| row.get(0))?
                .unwrap_or(seconds);
            self.add_remark(&Remark { seconds, speaker: speaker.to_owned(), text, tone: Tone::Plain })?;
        }
        Ok(number)
    }

    /// The chronicle after its first `skipped` entries.
    pub fn entries_after(&self, skipped: u64) -> Result<Vec<Dated>, Problem> {
        // An older journal that is only being read has not been upgraded.
        if self.version()? < FIRST_VERSION {
            return Ok(Vec::new());
        }
        self.all("SELECT seq, seconds, entry FROM chronicle WHERE seq > ?1 ORDER BY seq", [skipped], |row| {
            Ok(Dated { number: row.get(0)?, seconds: row.get(1)?, entry: from_json(row, 2)? })
        })
    }
}
