//! Collects what is to be journalled and commits it in one transaction. After a failure it keeps
//! everything and tries again.

use std::path::PathBuf;

use phy_hal::{Observation, Picture};
use phy_workspaces::action::{Action, Outcome};
use phy_workspaces::chronicle::Entry;
use phy_workspaces::control::Input;
use phy_workspaces::evidence::{Evidence, Phase};
use phy_workspaces::journal::Journal;
use phy_workspaces::trajectory::{Clip, Encoder, Frame};
use phy_workspaces::{AtPath, Problem};

use crate::shared::Snapshot;

pub(crate) const EPOCH_SETTING: &str = "epoch";

pub(super) fn stop_test_setting(robot: &str) -> String {
    format!("stop_tested {robot}")
}

pub(super) enum Fact {
    Seen { robot: String, action: Action, tick: u64 },
    Claimed { robot: String, id: String },
    Started { robot: String, id: String, tick: u64 },
    Ended { robot: String, id: String, outcome: Outcome, tick: u64 },
    Swapped { robot: String, ids: [String; 2] },
    Disturbed(String),
    Evidence { robot: String, id: String, phase: Phase, evidence: Evidence },
    Input { input: Input, tick: u64 },
    Snapshot { driver: String, tick: u64, snapshot: Snapshot },
    Motion(Clip),
    Entry { seconds: f64, entry: Entry },
    Epoch(u64),
    StopTested { robot: String },
}

pub(super) struct Recorder {
    pub journal: Journal,
    /// The workspace's root, where pictures are kept at all.
    picture_root: Option<PathBuf>,
    backlog: Vec<Fact>,
    /// Snapshots and motion that wait for the end of the run.
    withheld: Option<Vec<Fact>>,
    picture_problem: Option<Problem>,
    motion: Encoder,
    /// The last one that was noted.
    epoch: u64,
    /// Why the last commit failed.
    problem: Option<Problem>,
}

impl Recorder {
    pub fn new(journal: Journal, picture_root: Option<PathBuf>) -> Self {
        Self {
            journal,
            picture_root,
            backlog: Vec::new(),
            withheld: None,
            picture_problem: None,
            motion: Encoder::default(),
            epoch: 0,
            problem: None,
        }
    }

    pub fn note(&mut self, fact: Fact) {
        self.backlog.push(fact);
    }

    pub fn note_frames(&mut self, frames: Vec<Frame>) {
        frames.into_iter().for_each(|frame| self.motion.push(frame));
    }

    /// After a crash the world goes back to the last snapshot, so motion is kept only together with one.
    pub fn note_snapshot(&mut self, driver: &str, tick: u64, snapshot: Snapshot, frames: Vec<Frame>) {
        let mut facts = vec![Fact::Snapshot { driver: driver.to_owned(), tick, snapshot }];
        if !frames.is_empty() {
            self.note_frames(frames);
            facts.extend(self.motion.take_clips(tick).into_iter().map(Fact::Motion));
        }
        // Of a driver's snapshots, the journal keeps the calls of all and the state of the last.
        let earlier = self.withheld.iter_mut().flatten().rev().find_map(|fact| match fact {
            Fact::Snapshot { driver: own, snapshot, .. } if own == driver => Some(snapshot),
            _ => None,
        });
        earlier.into_iter().for_each(|earlier| earlier.state = String::new());
        self.withheld.as_mut().unwrap_or(&mut self.backlog).extend(facts);
    }

    pub fn withhold_truth(&mut self) {
        self.withheld = Some(Vec::new());
    }

    pub fn release_truth(&mut self) {
        if let Some(facts) = self.withheld.take() {
            self.backlog.extend(facts);
            self.commit(true);
        }
    }

    pub fn note_epoch(&mut self, epoch: u64) {
        if std::mem::replace(&mut self.epoch, epoch) != epoch {
            self.note(Fact::Epoch(epoch));
        }
    }

    pub fn note_disturbed(&mut self, subjects: impl IntoIterator<Item = String>) {
        self.backlog.extend(subjects.into_iter().map(Fact::Disturbed));
    }

    pub fn has_seen(&self, wanted_robot: &str, id: &str) -> Result<bool, Problem> {
        let is_it = |fact: &Fact| matches!(fact, Fact::Seen { robot, action, .. } if robot == wanted_robot && action.id == id);
        Ok(self.backlog.iter().any(is_it) || self.journal.action(wanted_robot, id)?.is_some())
    }

    pub fn note_evidence(&mut self, robot: &str, id: &str, phase: Phase, tick: u64, seen: Observation) {
        let picture = seen.picture.and_then(|picture| {
            self.store_picture(robot, picture).map_err(|problem| self.picture_problem = Some(problem)).ok()?
        });
        let evidence = Evidence { tick, readings: seen.readings, picture };
        self.note(Fact::Evidence { robot: robot.to_owned(), id: id.to_owned(), phase, evidence });
    }

    fn store_picture(&self, robot: &str, picture: Picture) -> Result<Option<String>, Problem> {
        let Some(root) = &self.picture_root else { return Ok(None) };
        let name = format!("evidence/{robot}-{:016x}.png", picture.key);
        let (path, staged) = (root.join(&name), root.join(format!("evidence/.{robot}.tmp")));
        if !path.exists() {
            let png = (picture.png)();
            if png.is_empty() {
                return Ok(None);
            }
            std::fs::create_dir_all(root.join("evidence"))
                .and_then(|()| std::fs::write(&staged, png))
                .and_then(|()| std::fs::rename(&staged, &path))
                .at_path("write", &path)?;
        }
        Ok(Some(name))
    }

    /// With `is_urgent` false, facts that nobody waits for stay for the next commit.
    pub fn commit(&mut self, is_urgent: bool) {
        self.problem = self.write_backlog(is_urgent).err();
    }

    pub fn problem(&self) -> Option<&Problem> {
        self.problem.as_ref()
    }

    fn write_backlog(&mut self, is_urgent: bool) -> Result<(), Problem> {
        let can_wait =
            |fact: &Fact| matches!(fact, Fact::Started { .. } | Fact::Evidence { .. } | Fact::Disturbed(_));
        if !self.backlog.is_empty() && (is_urgent || !self.backlog.iter().all(can_wait)) {
            self.journal
                .transaction(|| self.backlog.iter().try_for_each(|fact| write(&self.journal, fact)))?;
            self.backlog.clear();
        }
        self.picture_problem.take().map_or(Ok(()), Err)
    }
}

fn write(journal: &Journal, fact: &Fact) -> Result<(), Problem> {
    match fact {
        Fact::Seen { robot, action, tick } => journal.add_action(robot, action, *tick),
        Fact::Claimed { robot, id } => journal.claim_action(robot, id),
        Fact::Started { robot, id, tick } => journal.start_action(robot, id, *tick),
        Fact::Ended { robot, id, outcome, tick } => journal.end_action(robot, id, outcome, *tick),
        Fact::Swapped { robot, ids } => journal.swap_actions(robot, ids),
        Fact::Motion(clip) => journal.add_clip(clip),
        Fact::Disturbed(subject) => journal.disturb(subject),
        Fact::Evidence { robot, id, phase, evidence } => journal.add_evidence(robot, id, *phase, evidence),
        Fact::Input { input, tick } => journal.add_input(*tick, input),
        Fact::Entry { seconds, entry } => journal.add_entry(*seconds, entry).map(drop),
        Fact::Snapshot { driver, tick, snapshot: Snapshot { state, calls } } => {
            calls.iter().try_for_each(|(tick, call)| journal.log_call(driver, *tick, call))?;
            journal.set_snapshot(driver, *tick, state)
        }
        Fact::StopTested { robot } => journal.set_setting(&stop_test_setting(robot), &true),
        // Watchdogs that share a fleet share this setting, and it must never go down.
        Fact::Epoch(epoch) => journal
            .set_setting(EPOCH_SETTING, &journal.setting::<u64>(EPOCH_SETTING)?.unwrap_or(0).max(*epoch)),
    }
}
