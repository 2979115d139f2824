//! The journal: one SQLite file with the record of what happened in a workspace.

mod actions;
mod chronicle;
mod conversations;
mod custody;
mod damage;
mod fork;
mod motion;
mod pruning;
mod tape;
mod tasks;

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::types::Type;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Params, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::custody::Custody;
pub use self::damage::Salvaged;
pub(crate) use self::pruning::Horizon;
pub use self::tape::Call;
use crate::{Problem, store};

/// Each step takes the journal from the version before it to the next. Steps are only ever added.
const MIGRATIONS: [&str; 3] = [include_str!("v1.sql"), include_str!("v2.sql"), include_str!("v3.sql")];
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Journal {
    connection: Connection,
    path: PathBuf,
}

impl Journal {
    /// Opens the journal, creating or upgrading it. Every commit is on the disk when it returns.
    pub fn open(path: &Path) -> Result<Self, Problem> {
        // Held from before the file is made, so that nobody takes it for one that has been emptied.
        let lock = (length(path).unwrap_or(0) == 0).then(|| store::lock(path, BUSY_TIMEOUT)).transpose()?;
        require_content(path)?;
        let journal = Self::connect(path, OpenFlags::default())?;
        journal.run("PRAGMA synchronous = FULL")?;
        if journal.version()? < MIGRATIONS.len() {
            // Changing the journal mode does not wait for another process that does the same.
            let _lock = lock.map_or_else(|| store::lock(path, BUSY_TIMEOUT), Ok)?;
            journal.run("PRAGMA journal_mode = WAL")?;
            journal.transaction(|| {
                MIGRATIONS.iter().skip(journal.version()?).try_for_each(|step| journal.run(step))?;
                journal.run(&format!("PRAGMA user_version = {}", MIGRATIONS.len()))
            })?;
        }
        Ok(journal)
    }

    /// Opens a journal only to read it. `None` if nothing has been recorded there.
    pub fn open_to_read(path: &Path) -> Result<Option<Self>, Problem> {
        if !path.exists() {
            return Ok(None);
        }
        if length(path) == Some(0) {
            let _made = store::lock(path, BUSY_TIMEOUT);
            require_content(path)?;
        }
        let journal =
            Self::connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        Ok((journal.version()? > 0).then_some(journal))
    }

    fn connect(path: &Path, flags: OpenFlags) -> Result<Self, Problem> {
        let connection = Connection::open_with_flags(path, flags)
            .map_err(|error| damage::explain(error, "open the journal", path))?;
        connection
            .busy_timeout(BUSY_TIMEOUT)
            .map_err(|error| damage::explain(error, "open the journal", path))?;
        // In KiB. The system caches the file too, and a process may have several connections.
        connection
            .pragma_update(None, "cache_size", -512)
            .map_err(|error| damage::explain(error, "open the journal", path))?;
        connection.set_prepared_statement_cache_capacity(32);
        Ok(Self { connection, path: path.to_owned() })
    }

    fn version(&self) -> Result<usize, Problem> {
        match self.one("PRAGMA user_version", [], |row| row.get(0))?.unwrap_or(0) {
            newer if newer > MIGRATIONS.len() => Err(Problem::new(format!("the journal has format {newer}"))
                .in_file(&self.path)
                .remedy("open it with the newer phy-console that wrote it")),
            version => Ok(version),
        }
    }

    /// Commits all that `work` writes, or none of it.
    pub fn transaction<T>(&self, work: impl FnOnce() -> Result<T, Problem>) -> Result<T, Problem> {
        self.run("BEGIN IMMEDIATE")?;
        work().and_then(|value| self.run("COMMIT").map(|()| value)).inspect_err(|_| {
            // After some errors SQLite has rolled back already, and this fails harmlessly.
            let _ = self.run("ROLLBACK");
        })
    }

    pub fn setting<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Problem> {
        self.one("SELECT value FROM settings WHERE name = ?1", [name], |row| from_json(row, 0))
    }

    pub fn set_setting(&self, name: &str, value: &impl Serialize) -> Result<(), Problem> {
        self.write("INSERT OR REPLACE INTO settings VALUES (?1, ?2)", (name, to_json(value)))
    }

    /// The settings whose names begin with `prefix`, by the rest of their names and in that order.
    pub fn settings_under<T: DeserializeOwned>(&self, prefix: &str) -> Result<Vec<(String, T)>, Problem> {
        self.all(
            "SELECT substr(name, length(?1) + 1), value FROM settings
             WHERE name > ?1 AND name < ?1 || char(1114111) ORDER BY name",
            [prefix],
            |row| Ok((row.get(0)?, from_json(row, 1)?)),
        )
    }

    /// Does nothing if there is no such setting.
    pub fn remove_setting(&self, name: &str) -> Result<(), Problem> {
        self.write("DELETE FROM settings WHERE name = ?1", [name])
    }

    fn run(&self, sql: &str) -> Result<(), Problem> {
        self.connection
            .execute_batch(sql)
            .map_err(|error| damage::explain(error, "write the journal", &self.path))
    }

    fn write(&self, sql: &str, values: impl Params) -> Result<(), Problem> {
        let written = self.connection.prepare_cached(sql).and_then(|mut statement| statement.execute(values));
        written.map(drop).map_err(|error| damage::explain(error, "write the journal", &self.path))
    }

    fn one<T>(&self, sql: &str, values: impl Params, read: Reader<T>) -> Result<Option<T>, Problem> {
        let row =
            self.connection.prepare_cached(sql).and_then(|mut statement| statement.query_row(values, read));
        row.optional().map_err(|error| damage::explain(error, "read the journal", &self.path))
    }

    fn all<T>(&self, sql: &str, values: impl Params, read: Reader<T>) -> Result<Vec<T>, Problem> {
        let statement = self.connection.prepare_cached(sql);
        let rows = statement.and_then(|mut statement| statement.query_map(values, read)?.collect());
        rows.map_err(|error| damage::explain(error, "read the journal", &self.path))
    }
}

fn length(path: &Path) -> Option<u64> {
    path.metadata().ok().map(|file| file.len())
}

/// SQLite would take an empty file for a new journal, and delete the log beside it.
fn require_content(path: &Path) -> Result<(), Problem> {
    if length(path) == Some(0) { Err(damage::damaged(path, "the file is empty")) } else { Ok(()) }
}

type Reader<T> = fn(&Row<'_>) -> rusqlite::Result<T>;

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

fn from_json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(&row.get::<_, String>(column)?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into()))
}
