//! Noticing that a journal is damaged, and saving what can still be read of it.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Error, ErrorCode, OpenFlags, Row, params_from_iter};
use serde::de::IgnoredAny;

use super::Journal;
use crate::text::{excerpt, shell_word};
use crate::{AtPath, Problem};

/// The columns that hold JSON.
const JSON_COLUMNS: [&str; 11] =
    ["action", "outcome", "task", "steps", "verdict", "remark", "reading", "input", "call", "value", "entry"];
/// What SQLite keeps beside a database, after the database itself.
const SUFFIXES: [&str; 3] = ["", "-wal", "-shm"];
/// Where a database's header has its number of pages. With zeros there, the file's length counts.
const PAGE_COUNT: std::ops::Range<usize> = 28..32;
/// Rows are tried one by one this far past a bad one, and then in ever longer strides.
const SINGLE_STEPS: u32 = 4096;

pub(super) fn damaged(path: &Path, why: &str) -> Problem {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref());
    let command = format!("phy-console repair --workspace {}", shell_word(folder));
    let problem = Problem::new(format!("the journal is damaged ({})", excerpt(why))).in_file(path);
    Problem { is_storage: true, ..problem.remedy(format!("save what is left of it with `{command}`")) }
}

pub(super) fn explain(error: Error, doing: &str, path: &Path) -> Problem {
    match (error.sqlite_error_code(), &error) {
        (Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase), _) => damaged(path, &error.to_string()),
        (_, Error::InvalidColumnType(..) | Error::Utf8Error(..)) => damaged(path, "a row cannot be read"),
        (_, Error::FromSqlConversionFailure(_, _, cause))
            if !cause.downcast_ref().is_some_and(serde_json::Error::is_data) =>
        {
            damaged(path, "a row cannot be read")
        }
        _ => Problem { is_storage: true, ..Problem::new(format!("cannot {doing}: {error}")).in_file(path) },
    }
}

/// What has become of a damaged journal.
pub struct Salvaged {
    /// It is whole, and not yet in the old one's place.
    pub journal: Journal,
    pub rows: usize,
    target: PathBuf,
    _folder: tempfile::TempDir,
}

impl Journal {
    /// Looks through the whole file, since SQLite notices damage only where it reads.
    pub fn require_sound(&self) -> Result<(), Problem> {
        match self.one("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))? {
            Some(finding) if finding != "ok" => {
                Err(damaged(&self.path, finding.lines().last().unwrap_or_default()))
            }
            _ => Ok(()),
        }
    }

    /// Reads every row too, which takes longer.
    pub fn require_sound_rows(&self) -> Result<(), Problem> {
        self.require_sound()?;
        if self
            .one("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))?
            .is_some_and(|found| found != "ok")
        {
            return Err(damaged(&self.path, "an index does not match its table"));
        }
        for table in self.tables()? {
            let are_sound =
                self.all(&format!("SELECT * FROM {table}"), [], |row| Ok(values(row, 0).is_some()))?;
            if are_sound.contains(&false) {
                return Err(damaged(&self.path, &format!("a row of `{table}` cannot be read")));
            }
        }
        Ok(())
    }

    fn tables(&self) -> Result<Vec<String>, Problem> {
        self.all(
            "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'",
            [],
            |row| row.get(0),
        )
    }

    /// Copies each row that can be read into a new journal. The damaged one is not touched.
    pub fn salvage(path: &Path) -> Result<Salvaged, Problem> {
        let folder = tempfile::Builder::new().prefix(".repair-").tempdir_in(path.with_file_name("."));
        let folder = folder.at_path("make a folder beside", path)?;
        let (new, copy) = (folder.path().join("new.sqlite"), folder.path().join("copy.sqlite"));
        drop(Self::open(&new)?);
        let (blank, journal) = (fs::read(&new).at_path("read", &new)?, Self::open(&new)?);
        let source = open_copy(path, &copy, &blank)?;
        let mut rows = 0;
        journal.transaction(|| {
            for table in journal.tables()? {
                rows += source.as_ref().map_or(Ok(0), |source| journal.copy_table(source, &table))?;
            }
            // What has disturbed a reading may be among what is lost, so none counts as fresh.
            journal.run(
                "DELETE FROM readings WHERE evidence NOT IN (SELECT seq FROM evidence);
                 DELETE FROM disturbances;
                 INSERT INTO disturbances SELECT DISTINCT subject, (SELECT max(seq) FROM evidence) FROM readings;",
            )
        })?;
        Ok(Salvaged { journal, rows, target: path.to_owned(), _folder: folder })
    }

    fn copy_table(&self, source: &Connection, table: &str) -> Result<usize, Problem> {
        let mut columns: Vec<String> =
            self.all("SELECT name FROM pragma_table_info(?1)", [table], |row| row.get(0))?;
        // Readers count rows, so they are numbered anew. Readings refer to their evidence by its number, and steps to
        // their plan.
        columns.retain(|column| column != "seq" || matches!(table, "evidence" | "chronicle"));
        let (names, places) = (columns.join(", "), vec!["?"; columns.len()].join(", "));
        let select = format!("SELECT rowid, {names} FROM {table} NOT INDEXED WHERE rowid >= ?1");
        let insert = format!("INSERT OR IGNORE INTO {table} ({names}) VALUES ({places})");
        let Ok(mut select) = source.prepare(&select) else { return Ok(0) };
        let (mut next, mut misses, mut copied) = (0i64, 0u32, 0);
        while misses < SINGLE_STEPS + 40 {
            let Ok(mut rows) = select.query([next]) else { break };
            loop {
                let row = match rows.next() {
                    Ok(Some(row)) => row,
                    Ok(None) => return Ok(copied),
                    Err(_) => break,
                };
                let Some(values) = values(row, 1) else { continue };
                let Some(after) = row
                    .get(0)
                    .ok()
                    .filter(|rowid| *rowid >= next)
                    .and_then(|rowid: i64| rowid.checked_add(1))
                else {
                    continue;
                };
                self.write(&insert, params_from_iter(values))?;
                (next, misses, copied) = (after, 0, copied + 1);
            }
            (next, misses) = (next.saturating_add(1 << misses.saturating_sub(SINGLE_STEPS)), misses + 1);
        }
        Ok(copied)
    }
}

impl Salvaged {
    /// Puts it in the place of the damaged one, and returns where that is kept.
    pub fn install(self) -> Result<PathBuf, Problem> {
        let (new, target) = (self.journal.path.clone(), &self.target);
        drop(self.journal);
        let mut names = (1..).map(|number| target.with_extension(format!("damaged-{number}.sqlite")));
        let kept = names.find(|name| !name.exists()).unwrap_or_default();
        // The old file stays in place until the last step: a workspace with no journal would be taken for a new one.
        fs::copy(target, &kept).and_then(|_| fs::File::open(&kept)?.sync_all()).at_path("keep", &kept)?;
        for suffix in SUFFIXES[1..].iter().filter(|suffix| with_suffix(target, suffix).exists()) {
            fs::rename(with_suffix(target, suffix), with_suffix(&kept, suffix)).at_path("keep", &kept)?;
        }
        fs::rename(new, target).at_path("replace", target).map(|()| kept)
    }
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Opens a copy. If its first page is lost, it gets that of a blank journal, whose tables begin on the same pages.
fn open_copy(path: &Path, copy: &Path, blank: &[u8]) -> Result<Option<Connection>, Problem> {
    let page =
        blank.get(16..18).map_or(0, |size| usize::from(size[0]) << 8 | usize::from(size[1])).min(blank.len());
    let mut bytes = fs::read(path).at_path("read", path)?;
    bytes.resize(bytes.len().next_multiple_of(page.max(1)).max(blank.len()), 0);
    for first_page in [None, Some(&blank[..page])] {
        first_page.into_iter().for_each(|first| bytes[..page].copy_from_slice(first));
        bytes.get_mut(PAGE_COUNT).into_iter().for_each(|count| count.fill(0));
        SUFFIXES.iter().for_each(|suffix| drop(fs::remove_file(with_suffix(copy, suffix))));
        fs::write(copy, &bytes).at_path("write", copy)?;
        if with_suffix(path, "-wal").exists() {
            fs::copy(with_suffix(path, "-wal"), with_suffix(copy, "-wal")).at_path("write", copy)?;
        }
        let opened = Connection::open_with_flags(copy, OpenFlags::default()).and_then(|connection| {
            connection.execute_batch("PRAGMA writable_schema = ON; PRAGMA cell_size_check = ON")?;
            connection.prepare("SELECT * FROM actions, tasks, transcript").map(drop).map(|()| connection)
        });
        if let Ok(connection) = opened {
            return Ok(Some(connection));
        }
    }
    Ok(None)
}

/// A row's values from a column on, if all are whole.
fn values(row: &Row<'_>, first: usize) -> Option<Vec<Value>> {
    let value = |column: usize| {
        let name = row.as_ref().column_name(column).ok()?;
        let holds_json = JSON_COLUMNS.contains(&name);
        match row.get_ref(column).ok()? {
            ValueRef::Text(text) => {
                let text = std::str::from_utf8(text).ok().filter(|text| !text.contains("\0\0\0\0"))?;
                (!holds_json || serde_json::from_str::<IgnoredAny>(text).is_ok())
                    .then(|| text.to_owned().into())
            }
            _ if holds_json => None,
            ValueRef::Null => Some(Value::Null),
            ValueRef::Integer(number) => Some(number.into()),
            ValueRef::Real(number) => Some(number.into()),
            // Only motion is binary, and it carries its own checksum.
            ValueRef::Blob(bytes) if name == "frames" => Some(bytes.to_vec().into()),
            ValueRef::Blob(_) => None,
        }
    };
    (first..row.as_ref().column_count()).map(value).collect()
}
