//! Reads SESSIONS.md whenever it changes, and gives each session whose turn has come a thread.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::Scope;
use std::time::Duration;

use phy_workspaces::files::sessions::{self, Claim, Conclusion, Entry, Owner, Schedule, Stage};
use phy_workspaces::journal::Journal;
use phy_workspaces::runtime::Catalog;
use phy_workspaces::store::{Fingerprint, Lease, Watch};
use phy_workspaces::task::Tone;
use phy_workspaces::{AtPath, Problem, Workspace};

use super::record::Record;
use super::{Reservation, Supervising, episode};
use crate::locked;
use crate::service::Shared;
use crate::target::{Code, Fault};

/// For the sessions that run to record their ends as the watchdog closes.
const CLOSING_PATIENCE: Duration = Duration::from_secs(4);

pub(super) struct Context<'a> {
    pub shared: &'a Shared,
    pub workspace: &'a Workspace,
    pub settings: &'a Supervising,
}

/// Dropping it waits for its thread, which ends when the watchdog closes.
pub(crate) struct Supervisor {
    ended: std::sync::Mutex<Receiver<()>>,
    _watch: Watch,
    _lease: Option<Lease>,
}

impl Supervisor {
    pub fn start(
        shared: &Arc<Shared>,
        workspace: &Workspace,
        settings: &Supervising,
        period: Duration,
        (wake, wakes): (SyncSender<()>, Receiver<()>),
    ) -> Result<Self, Problem> {
        let serves_all = settings.unserved.is_empty()
            && settings.only.is_none()
            && workspace.robots().len() == shared.profiles.len();
        let lease = serves_all
            .then(|| Lease::take(&workspace.supervisor_lease_file(), "supervisor", None, Duration::ZERO).ok())
            .flatten();
        let (hint, names) = (wake.clone(), &["SESSIONS.md", "TARGETS.md", "SKILLRUNTIME.md", "SKILLS.md"]);
        let watch =
            Watch::new(&[workspace.shared().to_owned()], names, move || hint.try_send(()).unwrap_or(()));
        let (shared, own_workspace, settings) = (Arc::clone(shared), workspace.clone(), settings.clone());
        let (alive, ended) = mpsc::channel();
        let work = move || {
            let context = Context { shared: &shared, workspace: &own_workspace, settings: &settings };
            std::thread::scope(|scope| {
                let mut desk = Desk {
                    context: &context,
                    scope,
                    wake,
                    files: Files::default(),
                    running: HashMap::new(),
                    resets: 0,
                    strangers: None,
                };
                desk.turn();
                let _ = alive.send(());
                while !shared.interlock.state().is_closing {
                    let _ = wakes.recv_timeout(period);
                    desk.turn();
                }
            });
        };
        std::thread::Builder::new()
            .name("supervisor".into())
            .spawn(work)
            .at_path("start a thread for", &workspace.sessions_file())?;
        // So that a pause for what it has found is there before anybody can ask.
        let _ = ended.recv_timeout(CLOSING_PATIENCE);
        Ok(Self { ended: ended.into(), _watch: watch, _lease: lease })
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        while locked(&self.ended).recv_timeout(CLOSING_PATIENCE).is_ok() {}
    }
}

/// The files as they were last read.
#[derive(Default)]
struct Files {
    fingerprints: Vec<Fingerprint>,
    entries: Vec<Entry>,
    catalog: Arc<Catalog>,
    problem: Option<Problem>,
}

impl Files {
    fn fingerprints(workspace: &Workspace) -> Vec<Fingerprint> {
        let paths = Catalog::FILES.map(|name| workspace.shared().join(name));
        paths.into_iter().chain([workspace.sessions_file()]).map(|path| Fingerprint::of(&path)).collect()
    }

    /// `true` if any has changed.
    fn refresh(&mut self, workspace: &Workspace) -> bool {
        let (path, fingerprints) = (workspace.sessions_file(), Self::fingerprints(workspace));
        if fingerprints == self.fingerprints {
            return false;
        }
        let entries = sessions::read_entries(&path);
        let read = entries
            .map(|entries| self.entries = entries)
            .and_then(|()| Catalog::read(workspace).map(|catalog| self.catalog = catalog.into()));
        (self.fingerprints, self.problem) = (fingerprints, read.err());
        true
    }
}

struct Worker {
    is_withdrawn: Arc<AtomicBool>,
    is_over: Arc<AtomicBool>,
}

struct Desk<'scope, 'env> {
    context: &'env Context<'env>,
    scope: &'scope Scope<'scope, 'env>,
    wake: SyncSender<()>,
    files: Files,
    running: HashMap<String, Worker>,
    /// The resets of the stop that have been dealt with.
    resets: u64,
    /// The sessions that were there at the start for no robot of ours, which may be another runtime's. `None` until then.
    strangers: Option<HashSet<String>>,
}

impl Desk<'_, '_> {
    fn turn(&mut self) {
        let (shared, before) = (self.context.shared, self.running.len());
        // Before the file is read, so that it shows these as over.
        self.running.retain(|_, worker| !worker.is_over.load(Ordering::SeqCst));
        let (resets, state) = (shared.resets.load(Ordering::SeqCst), shared.interlock.state());
        let is_changed = self.files.refresh(self.context.workspace) || before != self.running.len();
        let mut problem = self.files.problem.clone();
        if problem.is_none() && !state.is_closing {
            if self.strangers.is_none() {
                self.take_first_look();
            }
            let was_latched = std::mem::replace(&mut self.resets, resets) != resets || state.latch.is_some();
            problem = self.tidy(is_changed, was_latched).and_then(|()| self.start_those_due()).err();
        }
        locked(&shared.board).session_problem = problem;
    }

    fn lane(&self, entry: &Entry) -> Option<usize> {
        self.context
            .shared
            .profiles
            .iter()
            .position(|profile| profile.id == self.files.catalog.robot(&entry.target))
    }

    /// Also a session on a target that nobody serves, so that it is told why it cannot run.
    fn is_ours(&self, entry: &Entry) -> bool {
        let is_anothers = || {
            self.strangers.as_ref().is_some_and(|strangers| strangers.contains(&entry.session.id))
                || self.context.settings.unserved.contains(&entry.target)
                || self.context.workspace.robot(self.files.catalog.robot(&entry.target)).is_ok()
        };
        !self.files.catalog.is_agents(&entry.session.skill) && (self.lane(entry).is_some() || !is_anothers())
    }

    fn is_in_scope(&self, schedule: &Schedule<'_>) -> impl Fn(&Entry) -> bool + use<> {
        let (mut wanted, mut open) = (HashSet::new(), Vec::from_iter(self.context.settings.only.clone()));
        while let Some(id) = open.pop() {
            open.extend(
                schedule
                    .entry(&id)
                    .filter(|_| !wanted.contains(&id))
                    .into_iter()
                    .flat_map(|entry| entry.depends_on.clone()),
            );
            wanted.insert(id);
        }
        move |entry| wanted.is_empty() || wanted.contains(&entry.session.id)
    }

    /// Unless it was started to run them, what the watchdog finds waits for `resume`.
    fn take_first_look(&mut self) {
        let is_found = |entry: &&Entry| {
            let is_waiting =
                matches!(entry.stage, Stage::Pending | Stage::Claimed | Stage::PreflightChecking);
            is_waiting && !self.context.settings.starts_at_once && self.is_ours(entry)
        };
        let (own, strangers): (Vec<&Entry>, Vec<&Entry>) =
            self.files.entries.iter().filter(is_found).partition(|entry| self.lane(entry).is_some());
        if !own.is_empty() {
            self.context.shared.interlock.pause("sessions were found in SESSIONS.md at start");
        }
        self.strangers = Some(strangers.into_iter().map(|entry| entry.session.id.clone()).collect());
    }

    /// Passes on cancels, takes up what a crash has left, and closes what can never start.
    fn tidy(&mut self, is_changed: bool, was_latched: bool) -> Result<(), Problem> {
        if !is_changed && !was_latched {
            return Ok(());
        }
        let (workspace, schedule) = (self.context.workspace, Schedule::of(&self.files.entries));
        let path = workspace.sessions_file();
        for (id, worker) in &self.running {
            // A blank file is one that an editor is in the middle of saving.
            let is_withdrawn =
                schedule.entry(id).map_or(!schedule.entries.is_empty(), |entry| entry.session.is_withdrawn());
            worker.is_withdrawn.fetch_or(is_withdrawn, Ordering::SeqCst);
        }
        let is_idle = |entry: &&Entry| self.is_ours(entry) && !self.running.contains_key(&entry.session.id);
        let was_ours = |entry: &&Entry| {
            entry.stage == Stage::Cancelling
                || entry.claimed_by.as_ref().is_some_and(|by| by.starts_with(Claim::CLAIMANT))
        };
        for entry in
            schedule.entries.iter().filter(|entry| entry.stage.is_active()).filter(is_idle).filter(was_ours)
        {
            episode::recover(
                self.context,
                &Journal::open(&workspace.journal_file())?,
                Claim::inherit(&path, entry),
            )?;
        }
        let closable = |schedule: &Schedule<'_>| {
            let (mut closable, is_in_scope) = (schedule.doomed(), self.is_in_scope(schedule));
            closable.retain(|(id, _)| schedule.entry(id).is_some_and(&is_in_scope));
            // Their motions were decided before the stop. A policy decides from what it sees after it.
            let is_scripted = |entry: &&Entry| {
                self.lane(entry).is_some()
                    && self.files.catalog.skill(&entry.session.skill).is_some_and(|skill| !skill.is_policy())
            };
            let voided = schedule
                .pending()
                .into_iter()
                .filter(|_| was_latched)
                .filter(is_idle)
                .filter(is_scripted)
                .filter(|entry| is_in_scope(entry));
            let stopped = Conclusion::error(
                Stage::Cancelled,
                &Code::Stopped.to_string(),
                "its steps were queued before the e-stop was reset; set it back to pending if they still hold",
            );
            closable.extend(voided.map(|entry| (entry.session.id.clone(), stopped.clone())));
            closable
        };
        if !closable(&schedule).is_empty() {
            let (closed, journal) =
                (sessions::close_unclaimed(&path, closable)?, Journal::open(&workspace.journal_file())?);
            journal.transaction(|| {
                closed.iter().for_each(|(entry, conclusion)| {
                    Record::tell(
                        self.context,
                        &journal,
                        "session",
                        &entry.session.id,
                        Tone::Bad,
                        &conclusion.to_string(),
                    )
                });
                Ok(())
            })?;
        }
        Ok(())
    }

    fn next<'s>(&self, schedule: &Schedule<'s>) -> Option<&'s Entry> {
        let is_pending = |entry: &Entry| {
            entry.stage == Stage::Pending && !self.files.catalog.is_agents(&entry.session.skill)
        };
        schedule.entries.iter().find(|entry| is_pending(entry))?;
        let (has_agent, is_in_scope) =
            (Lease::is_held(&self.context.workspace.agent_lease_file()), self.is_in_scope(schedule));
        let taken = locked(&self.context.shared.board).in_session.clone();
        schedule.next(|entry| match self.files.catalog.is_agents(&entry.session.skill) {
            true if has_agent => Owner::Other,
            true => Owner::Nobody,
            false if entry.stage.is_active() || self.running.contains_key(&entry.session.id) => Owner::Other,
            false if !self.is_ours(entry) || !is_in_scope(entry) => Owner::Nobody,
            false if self.lane(entry).is_some_and(|lane| taken[lane]) => Owner::Other,
            false => Owner::Asker,
        })
    }

    fn start_those_due(&mut self) -> Result<(), Problem> {
        let (context, state) = (self.context, self.context.shared.interlock.state());
        let may_start = state.pause.is_none() && state.operator.is_none();
        let is_due = may_start
            && self.files.entries.iter().any(|entry| entry.stage == Stage::Pending)
            && self.next(&Schedule::of(&self.files.entries)).is_some();
        if !is_due {
            // Tidying may have given a session back, which the next turn finds.
            let is_read = self.files.fingerprints == Files::fingerprints(context.workspace);
            if context.settings.only.is_some()
                && is_read
                && self.running.is_empty()
                && (may_start || state.latch.is_some())
            {
                context.shared.interlock.close();
            }
            return Ok(());
        }
        let Some(mut claim) =
            Claim::take(&context.workspace.sessions_file(), |schedule| self.next(schedule))?
        else {
            return Ok(());
        };
        let _ = self.wake.try_send(());
        let robot = match self.lane(&claim.entry).map(|lane| Reservation::take(context.shared, lane)) {
            Some(None) => return claim.give_back(None),
            taken => taken.flatten(),
        };
        let worker = Worker { is_withdrawn: Arc::default(), is_over: Arc::default() };
        let (is_withdrawn, is_over, catalog, wake) = (
            Arc::clone(&worker.is_withdrawn),
            Arc::clone(&worker.is_over),
            Arc::clone(&self.files.catalog),
            self.wake.clone(),
        );
        self.running.insert(claim.id().to_owned(), worker);
        self.scope.spawn(move || {
            let objection = || match context.shared.interlock.state() {
                now if now.epoch != state.epoch => Some(Fault::new(Code::Stopped, now.cause)),
                _ => is_withdrawn
                    .load(Ordering::SeqCst)
                    .then(|| Fault::new(Code::Cancelled, "the withdrawal of its session")),
            };
            if let Err(problem) = episode::conduct(context, &catalog, claim, robot, &objection) {
                context.shared.interlock.stop(&problem.to_string());
            }
            is_over.store(true, Ordering::SeqCst);
            let _ = wake.try_send(());
        });
        Ok(())
    }
}
