//! A campaign's results as JSON Lines: the campaign on the first line, and then one episode a line.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use phy_workspaces::text::{MAX_FILE_BYTES, excerpt};
use phy_workspaces::{AtPath, Problem};
use serde::{Deserialize, Serialize};

use super::campaign::{Campaign, Slot};
use super::episode::Episode;
use crate::exit::Failure;

pub(super) const FORMAT: u64 = 1;
/// How every first line begins, by which a torn one is told from somebody else's file.
const OPENING: &[u8] = br#"{"format":1,"campaign":"#;

pub(super) type Results = BTreeMap<Slot, Episode>;

#[derive(Serialize, Deserialize)]
struct Header<C> {
    format: u64,
    campaign: C,
}

#[derive(Debug, Default)]
struct Contents {
    campaign: Option<Campaign>,
    results: Results,
    /// What follows is a line that was being written when its writer ended.
    sound_bytes: u64,
    lacks_line_end: bool,
}

/// A file that is being added to, by this process only.
pub(super) struct ResultsFile {
    file: File,
    path: PathBuf,
}

impl ResultsFile {
    /// Begins the file, or goes on with it and returns what it has.
    pub fn open(path: &Path, campaign: &Campaign) -> Result<(Self, Results), Failure> {
        let file = open_file(path, File::options().read(true).append(true).create(true))?;
        // Some shared file systems have no locks, and that is no reason to refuse them.
        if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
            let problem = Problem::new("another campaign is writing this file").in_file(path);
            return Err(problem.remedy("give each shard its own").into());
        }
        let contents = read(BufReader::new(&file)).map_err(|problem| problem.in_file(path))?;
        contents.campaign.iter().try_for_each(|found| require_same(campaign, found, path))?;
        file.set_len(contents.sound_bytes).at_path("write", path)?;
        let mut results_file = Self { file, path: path.to_owned() };
        if contents.lacks_line_end {
            results_file.file.write_all(b"\n").at_path("write", path)?;
        }
        if contents.campaign.is_none() {
            results_file.write(&Header { format: FORMAT, campaign })?;
        }
        Ok((results_file, contents.results))
    }

    pub fn append(&mut self, episode: &Episode) -> Result<(), Problem> {
        self.write(episode)
    }

    fn write(&mut self, value: &impl Serialize) -> Result<(), Problem> {
        let line = serde_json::to_string(value).at_path("write", &self.path)? + "\n";
        self.file.write_all(line.as_bytes()).and_then(|()| self.file.sync_data()).at_path("write", &self.path)
    }
}

/// An episode that several files have counts once, as the first has it.
pub(super) fn merge(paths: &[PathBuf]) -> Result<(Campaign, Results), Failure> {
    let (mut campaign, mut results) = (None, Results::new());
    for path in paths {
        let file = open_file(path, File::options().read(true))?;
        let contents = read(BufReader::new(file)).map_err(|problem| problem.in_file(path))?;
        // A shard that ended before its first line leaves only gaps.
        let Some(found) = contents.campaign else { continue };
        require_same(campaign.get_or_insert_with(|| found.clone()), &found, path)?;
        contents.results.into_iter().for_each(|(slot, episode)| _ = results.entry(slot).or_insert(episode));
    }
    Ok((campaign.ok_or_else(|| Failure::bad_input("these files hold no campaign"))?, results))
}

fn open_file(path: &Path, options: &std::fs::OpenOptions) -> Result<File, Failure> {
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Err(Problem::new("not a regular file").in_file(path).into());
    }
    options.open(path).at_path("open", path).map_err(Failure::bad_input)
}

fn require_same(campaign: &Campaign, found: &Campaign, path: &Path) -> Result<(), Problem> {
    campaign.difference(found).map_or(Ok(()), |what| {
        let problem = Problem::new(format!("this file is of another campaign, with {what}"));
        Err(problem.in_file(path).at_line(1).remedy("give each campaign its own files"))
    })
}

fn read(mut source: impl BufRead) -> Result<Contents, Problem> {
    let (mut contents, mut bytes) = (Contents::default(), Vec::new());
    for number in 1.. {
        bytes.clear();
        let length = source.by_ref().take(MAX_FILE_BYTES).read_until(b'\n', &mut bytes);
        let length = length.map_err(|error| Problem::new(format!("cannot read: {error}")))? as u64;
        if length == MAX_FILE_BYTES {
            return Err(Problem::new("this line is longer than the limit of 16 MiB").at_line(number));
        }
        let line = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
        let is_last = !bytes.ends_with(b"\n");
        let may_be_torn = is_last
            && (contents.campaign.is_some() || OPENING.starts_with(line) || line.starts_with(OPENING));
        match contents.take(line) {
            Ok(()) => contents.sound_bytes += length,
            Err(_) if may_be_torn => break,
            Err(problem) => return Err(problem.at_line(number)),
        }
        if is_last {
            contents.lacks_line_end = length > 0;
            break;
        }
    }
    Ok(contents)
}

impl Contents {
    fn take(&mut self, line: &[u8]) -> Result<(), Problem> {
        match &self.campaign {
            _ if line.is_empty() => {}
            None => self.campaign = Some(header(line)?),
            Some(campaign) => {
                let unsound = |cause| Problem::new(cause).remedy("delete the line to have it played again");
                let episode: Episode = serde_json::from_slice(line)
                    .map_err(|error| unsound(format!("this is no episode: {}", cause(&error))))?;
                let foreign = || unsound("this episode is not one of the campaign's".to_owned());
                self.results.entry(campaign.slot_of(&episode).ok_or_else(foreign)?).or_insert(episode);
            }
        }
        Ok(())
    }
}

fn header(line: &[u8]) -> Result<Campaign, Problem> {
    let foreign = |error| Problem::new(format!("this is no file of `bench --out`: {}", cause(&error)));
    let Header::<serde_json::Value> { format, campaign } = serde_json::from_slice(line).map_err(foreign)?;
    if format != FORMAT {
        return Err(Problem::new(format!("the file has format {format}"))
            .remedy("open it with the phy-console that wrote it"));
    }
    let campaign = Campaign::deserialize(campaign).map_err(foreign)?;
    campaign.size().map(|_| campaign).map_err(Problem::new)
}

/// Without the parser's own line number, which is always 1.
fn cause(error: &serde_json::Error) -> String {
    excerpt(error.to_string().split(" at line ").next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    /// As release 0.1 writes it.
    const FILE: &str = include_str!("../../../../tests/fixtures/campaign-v1.jsonl");

    #[test]
    fn a_file_cut_anywhere_keeps_its_whole_lines() {
        assert!(FILE.as_bytes().starts_with(OPENING));
        for end in 0..=FILE.len() {
            let contents = read(&FILE.as_bytes()[..end]).unwrap();
            let whole = FILE.bytes().take(end + 1).filter(|&byte| byte == b'\n').count();
            assert_eq!(contents.results.len() + usize::from(contents.campaign.is_some()), whole, "{end}");
        }
    }

    #[test]
    fn line_ends_and_a_byte_order_mark_change_nothing() {
        let edited = format!("\u{feff}{}\r\n", FILE.replace('\n', "\r\n"));
        assert_eq!(read(edited.as_bytes()).unwrap().results, read(FILE.as_bytes()).unwrap().results);
    }

    #[test]
    fn somebody_elses_file_is_never_taken_for_a_torn_one() {
        for text in ["notes", "{\"a\": 1}", "{\"format\":2,\"campaign\":{}}"] {
            assert_eq!(read(text.as_bytes()).unwrap_err().line, Some(1));
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

        #[test]
        fn damage_is_read_or_refused_with_its_line(at in 0..FILE.len(), noise: Vec<u8>) {
            let damaged = [&FILE.as_bytes()[..at], &noise, &FILE.as_bytes()[at..]].concat();
            match read(&damaged[..]) {
                Ok(contents) => prop_assert!(contents.sound_bytes <= damaged.len() as u64),
                Err(problem) => prop_assert!(problem.line.is_some()),
            }
        }
    }
}
