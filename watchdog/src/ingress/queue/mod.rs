//! One robot's ACTION.md as a way in: new entries come in, outcomes go out, and finished entries retire.

mod naming;
mod salvage;
mod unclear;

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use phy_workspaces::action::{Action, Outcome, Status};
use phy_workspaces::files::queue::{Entry, Queue};
use phy_workspaces::files::queue_file::{Draft, QueueFile};
use phy_workspaces::journal::Journal;
use phy_workspaces::profile::STOP;
use phy_workspaces::store::{self, Fingerprint};
use phy_workspaces::text::fresh_id;
use phy_workspaces::{Problem, RobotFolder};

use self::naming::Naming;
use self::salvage::Salvage;
use self::unclear::Unclear;

/// A finished entry stays at least this long, for readers that poll…
const RETENTION: Duration = Duration::from_secs(10);
/// …and this many stay for good, for people.
const KEPT_FINISHED: usize = 50;
/// A blank file is a writer that has truncated it and not yet written, until it has been blank this long.
const BLANK_TIMEOUT: Duration = Duration::from_millis(500);

pub(crate) enum Intake {
    New(Action),
    Withdrawn {
        id: String,
        cause: &'static str,
    },
    /// An entry that the journal does not know, and that somebody else finished or left running.
    History(Action, Outcome),
}

/// What the file should show of an action.
struct Shown {
    action: Action,
    outcome: Outcome,
    /// The order in which missing entries are put back.
    number: u64,
    /// Its writer put it in the live file, so its absence from there means that it was taken out.
    is_from_file: bool,
    /// The file has yet to show this outcome.
    is_news: bool,
    finished: Option<Instant>,
}

impl Shown {
    /// Whether it is put back if it is missing. A writer may clear its own finished entries, but one that
    /// we put in can be overwritten by a copy from before that, and its writer has yet to see it.
    fn belongs_in_file(&self) -> bool {
        let is_recent = self.finished.is_none_or(|since| since.elapsed() <= RETENTION);
        self.is_news || !self.outcome.status.is_final() || (!self.is_from_file && is_recent)
    }
}

pub(crate) struct QueueIngress {
    robot: String,
    file: QueueFile,
    shown: HashMap<String, Shown>,
    tracked: u64,
    /// The file has been long since memory was last given back.
    was_long: bool,
    /// Pairs of entries that have changed places at the gate, and not yet in the file.
    swaps: Vec<[String; 2]>,
    naming: Naming,
    salvage: Salvage,
    unclear: Unclear,
    /// Of the live file as it was last read.
    skipped: Vec<Problem>,
    fingerprint: Option<Fingerprint>,
    /// Of the content that has been dealt with.
    digest: Option<String>,
    /// That content as it was parsed, kept for the next write while there are actions to finish.
    parsed: Option<Queue>,
    blank_since: Option<Instant>,
    /// The file differs from what it should show.
    pub is_behind: bool,
    /// While the file cannot be read or written, its robot starts nothing.
    pub problem: Option<Problem>,
    pub warnings: Vec<Problem>,
}

impl QueueIngress {
    pub fn new(robot: &RobotFolder) -> Self {
        Self {
            robot: robot.id.clone(),
            file: QueueFile::of(robot),
            shown: HashMap::new(),
            tracked: 0,
            was_long: false,
            swaps: Vec::new(),
            naming: Naming::default(),
            salvage: Salvage::default(),
            unclear: Unclear::default(),
            skipped: Vec::new(),
            fingerprint: None,
            digest: None,
            parsed: None,
            blank_since: None,
            is_behind: true,
            problem: None,
            warnings: Vec::new(),
        }
    }

    pub fn is_open(&self) -> bool {
        self.problem.is_none() && self.blank_since.is_none()
    }

    pub fn knows(&self, id: &str) -> bool {
        self.shown.contains_key(id)
    }

    /// Adds an action that did not come from the live file; it is written there.
    pub fn add(&mut self, action: Action) {
        // One that would make the file unreadable is only in the journal.
        if Entry::pending(action.clone()).require_readable().is_err() {
            return;
        }
        self.track(action, Outcome::new(Status::Pending, ""), false);
        self.is_behind = true;
    }

    /// Notes an outcome that the journal holds.
    pub fn show(&mut self, id: &str, outcome: Outcome) {
        if let Some(shown) = self.shown.get_mut(id) {
            (shown.outcome, shown.is_news) = (outcome, true);
            self.is_behind = true;
        }
    }

    pub fn swap(&mut self, ids: [String; 2]) {
        self.swaps.push(ids);
        self.is_behind = true;
    }

    fn track(&mut self, action: Action, outcome: Outcome, is_from_file: bool) {
        self.tracked += 1;
        self.was_long |= self.shown.len() > 4 * KEPT_FINISHED;
        let shown = Shown {
            action,
            outcome,
            number: self.tracked,
            is_from_file,
            is_news: !is_from_file,
            finished: None,
        };
        self.shown.insert(shown.action.id.clone(), shown);
    }

    /// Looks for changes that no event has told of. `true` if the file should be read.
    pub fn poll(&mut self) -> bool {
        if self.was_long && self.shown.len() <= KEPT_FINISHED {
            self.was_long = false;
            store::release_memory();
        }
        let finished = || self.shown.values().filter_map(|shown| shown.finished);
        self.is_behind |=
            finished().count() > KEPT_FINISHED && finished().any(|since| since.elapsed() > RETENTION);
        !self.is_open() || self.fingerprint != Some(Fingerprint::of(self.file.path()))
    }

    /// All that has been taken in so far is in the journal.
    pub fn note_committed(&mut self) {
        self.salvage.mark_taken();
    }

    pub fn is_salvaging(&self) -> bool {
        self.salvage.is_watching()
    }

    /// Takes in what other writers put into files that had just been replaced.
    pub fn salvage(&mut self, journal: &Journal) -> Vec<Intake> {
        let mut intake = Vec::new();
        let (mut salvage, file) = (std::mem::take(&mut self.salvage), self.file.clone());
        salvage.late_writes(&file, |path, queue| {
            let Some(mut queue) = queue else {
                let is_asked = Unclear::default().has_new_stop(path, |id| self.has_seen(id, journal));
                return intake.extend(is_asked.then(|| self.stop()));
            };
            self.naming.name(&mut queue.entries, |id| self.shown.get(id).map(|shown| shown.outcome.status));
            for entry in &queue.entries {
                if let Err(problem) = self.take_in(entry, false, journal, &mut intake) {
                    self.problem = Some(problem);
                }
            }
        });
        self.salvage = salvage;
        self.gather_warnings();
        intake
    }

    fn gather_warnings(&mut self) {
        self.warnings = self.skipped.iter().cloned().chain(self.salvage.warnings()).collect();
    }

    fn has_seen(&self, id: &str, journal: &Journal) -> bool {
        self.knows(id) || journal.action(&self.robot, id).is_ok_and(|record| record.is_some())
    }

    /// A stop of our own, for one that stands in a file which cannot be read.
    fn stop(&mut self) -> Intake {
        let action = Action { id: fresh_id(), action_type: STOP.to_owned(), ..Action::default() };
        self.add(action.clone());
        Intake::New(action)
    }

    /// Reads the file and, if `may_write`, brings it up to date.
    pub fn sync(&mut self, journal: &Journal, may_write: bool) -> Vec<Intake> {
        let mut intake = Vec::new();
        self.fingerprint = Some(Fingerprint::of(self.file.path()));
        let is_unchanged = || self.is_open() && self.digest.is_some() && self.digest == self.file.digest();
        if (may_write && self.is_behind) || !is_unchanged() {
            self.problem = self.exchange(journal, may_write, &mut intake).err();
            let mut unclear = std::mem::take(&mut self.unclear);
            if self.problem.is_some() {
                let is_asked = unclear.has_new_stop(self.file.path(), |id| self.has_seen(id, journal));
                intake.extend(is_asked.then(|| self.stop()));
                self.unclear = unclear;
                self.skipped.clear();
            }
            self.gather_warnings();
        }
        intake
    }

    fn exchange(
        &mut self,
        journal: &Journal,
        may_write: bool,
        intake: &mut Vec<Intake>,
    ) -> Result<(), Problem> {
        let mut draft = self.file.draft_from(self.parsed.take().zip(self.digest.clone()))?;
        if draft.was_blank
            && self.digest.is_some()
            && self.blank_since.get_or_insert_with(Instant::now).elapsed() < BLANK_TIMEOUT
        {
            return Ok(());
        }
        self.blank_since = None;
        self.skipped = draft
            .queue
            .skipped()
            .take(phy_workspaces::files::MAX_WARNINGS)
            .map(|problem| problem.in_file(self.file.path()))
            .collect();
        let status_of = |id: &str| self.shown.get(id).map(|shown| shown.outcome.status);
        if self.naming.name(&mut draft.queue.entries, status_of) {
            // An id is in the file before its action is claimed; otherwise a crash would run it again.
            draft.digest = self.publish(&mut draft)?;
            self.file.sync()?;
        }
        for entry in &draft.queue.entries {
            self.take_in(entry, true, journal, intake)?;
        }
        let is_changed = self.bring_up_to_date(&mut draft, intake) || draft.was_blank;
        self.is_behind = is_changed;
        if may_write || !is_changed || draft.was_blank {
            draft.digest = if is_changed { self.publish(&mut draft)? } else { draft.digest };
            self.note_written(&draft);
        }
        let is_open = |entry: &Entry| entry.status.is_some_and(|status| !status.is_final());
        // Warnings name lines, which a write moves.
        let is_worth_keeping =
            !self.is_behind && self.skipped.is_empty() && draft.queue.entries.iter().any(is_open);
        (self.digest, self.parsed) = (Some(draft.digest), is_worth_keeping.then_some(draft.queue));
        Ok(())
    }

    fn publish(&mut self, draft: &mut Draft) -> Result<String, Problem> {
        self.salvage.expect_more();
        let is_in_journal = |entry: &Entry| {
            self.shown.get(&entry.action.id).is_some_and(|shown| shown.outcome.status.is_final())
        };
        self.file.publish_shedding(draft, is_in_journal)
    }

    fn take_in(
        &mut self,
        entry: &Entry,
        is_live: bool,
        journal: &Journal,
        intake: &mut Vec<Intake>,
    ) -> Result<(), Problem> {
        let action = &entry.action;
        let Some(status) = entry.status else {
            // Its writer may have meant to take it back.
            if self.shown.get(&action.id).is_some_and(|shown| !shown.outcome.status.is_final()) {
                intake
                    .push(Intake::Withdrawn { id: action.id.clone(), cause: "an unclear edit of ACTION.md" });
            }
            return Ok(());
        };
        if !self.knows(&action.id) {
            let (known, outcome) = match (journal.action(&self.robot, &action.id)?, status) {
                (Some(record), _) => (record.action, record.outcome),
                (None, Status::Pending) => {
                    intake.push(Intake::New(action.clone()));
                    (action.clone(), Outcome::new(Status::Pending, ""))
                }
                (None, _) => {
                    let outcome = match status {
                        Status::Running => {
                            Outcome::new(Status::Unknown, "Outcome unknown: it was found running")
                        }
                        _ => Outcome::new(status, entry.result()),
                    };
                    intake.push(Intake::History(action.clone(), outcome.clone()));
                    (action.clone(), outcome)
                }
            };
            self.is_behind |= !is_live;
            self.track(known, outcome, is_live);
        }
        let Some(shown) = self.shown.get(&action.id).filter(|shown| !shown.outcome.status.is_final()) else {
            return Ok(());
        };
        if status.is_final() && shown.action.asks_the_same(action) {
            intake.push(Intake::Withdrawn { id: action.id.clone(), cause: "an edit of ACTION.md" });
        } else if !shown.action.asks_the_same(action) && shown.outcome.status == Status::Pending {
            intake.push(Intake::Withdrawn { id: action.id.clone(), cause: "other content under its id" });
        }
        Ok(())
    }

    /// Makes the draft show what it should, and says whether that changed it.
    fn bring_up_to_date(&self, draft: &mut Draft, intake: &mut Vec<Intake>) -> bool {
        let entries = &mut draft.queue.entries;
        let mut is_changed = false;
        for entry in entries.iter_mut() {
            let (Some(shown), Some(status)) = (self.shown.get(&entry.action.id), entry.status) else {
                continue;
            };
            if !shown.action.asks_the_same(&entry.action) {
                let reused = || Outcome::refused("this id was used before, for another action");
                is_changed |= !status.is_final() && entry.show(&reused());
            } else if shown.outcome.status.is_final() || !status.is_final() {
                is_changed |= entry.show(&shown.outcome);
            }
        }
        let present: HashSet<&str> = entries.iter().map(|entry| entry.action.id.as_str()).collect();
        let absent = self.shown.values().filter(|shown| !present.contains(shown.action.id.as_str()));
        let mut missing: Vec<&Shown> = absent.filter(|shown| shown.belongs_in_file()).collect();
        missing.sort_by_key(|shown| shown.number);
        for shown in missing {
            if shown.is_from_file && shown.outcome.status == Status::Pending {
                intake.push(Intake::Withdrawn {
                    id: shown.action.id.clone(),
                    cause: "its removal from ACTION.md",
                });
            }
            let mut entry = Entry::pending(shown.action.clone());
            entry.show(&shown.outcome);
            entries.push(entry);
            is_changed = true;
        }
        for ids in &self.swaps {
            if let [Some(a), Some(b)] =
                ids.each_ref().map(|id| entries.iter().position(|entry| entry.action.id == *id))
            {
                entries.swap(a, b);
                is_changed = true;
            }
        }
        let finished = |entry: &Entry| self.shown.get(&entry.action.id).and_then(|shown| shown.finished);
        let before = entries.len();
        let mut surplus = entries.iter().filter_map(finished).count().saturating_sub(KEPT_FINISHED);
        entries.retain(|entry| {
            let retires = surplus > 0 && finished(entry).is_some_and(|since| since.elapsed() > RETENTION);
            surplus -= usize::from(retires);
            !retires
        });
        is_changed || entries.len() < before
    }

    fn note_written(&mut self, draft: &Draft) {
        let present: HashSet<&str> =
            draft.queue.entries.iter().map(|entry| entry.action.id.as_str()).collect();
        self.shown.retain(|id, shown| {
            shown.is_news = false;
            if shown.outcome.status.is_final() {
                shown.finished.get_or_insert_with(Instant::now);
            }
            present.contains(id.as_str())
        });
        self.shown.shrink_to(2 * self.shown.len());
        self.swaps.clear();
        self.is_behind = false;
    }
}
