//! One turn of the supervisor: what to end, what to take up, and what to start.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::SyncSender;
use std::thread::Scope;

use phy_workspaces::Problem;
use phy_workspaces::files::sessions::{self, Claim, Conclusion, Owner, Schedule, Session, Stage};
use phy_workspaces::journal::Journal;
use phy_workspaces::store::Lease;
use phy_workspaces::task::Tone;

use super::Context;
use super::files::Files;
use super::stops::StopInstructions;
use crate::locked;
use crate::safety::State;
use crate::sessions::record::Record;
use crate::sessions::{Reservation, episode};
use phy_hal::target::{Code, Fault};

struct Worker {
    is_withdrawn: Arc<AtomicBool>,
    is_over: Arc<AtomicBool>,
}

pub(super) struct Scheduler<'scope, 'env> {
    context: &'env Context<'env>,
    scope: &'scope Scope<'scope, 'env>,
    wake: SyncSender<()>,
    files: Files,
    stops: StopInstructions,
    running: HashMap<String, Worker>,
    /// The resets of the stop that have been dealt with.
    resets: u64,
    /// Those that the first look found for no robot of ours. They may be another runtime's.
    strangers: Option<HashSet<String>>,
}

impl<'scope, 'env> Scheduler<'scope, 'env> {
    pub fn new(
        context: &'env Context<'env>,
        scope: &'scope Scope<'scope, 'env>,
        wake: SyncSender<()>,
    ) -> Self {
        Self {
            context,
            scope,
            wake,
            files: Files::default(),
            stops: StopInstructions::default(),
            running: HashMap::new(),
            resets: 0,
            strangers: None,
        }
    }

    pub fn turn(&mut self) {
        let (shared, before) = (self.context.shared, self.running.len());
        // Before the file is read, so that it shows these as over.
        self.running.retain(|_, worker| !worker.is_over.load(Ordering::SeqCst));
        // In this order, so that a stop is seen either as latched or as reset.
        let (state, resets) = (shared.interlock.state(), shared.resets.load(Ordering::SeqCst));
        let is_changed = self.files.refresh(self.context.workspace) || before != self.running.len();
        self.pass_on_cancels(is_changed);
        let stop_problem = is_changed.then(|| self.stops.obey(self.context, &self.files).err()).flatten();
        let mut problem = self.files.problem.clone().or(stop_problem);
        if problem.is_none() && !state.is_closing {
            if self.strangers.is_none() {
                self.take_first_look();
            }
            let was_latched = std::mem::replace(&mut self.resets, resets) != resets || state.latch.is_some();
            problem = self.tidy(is_changed, was_latched).and_then(|()| self.start_next(&state)).err();
        }
        let warnings = self.files.warnings.iter().chain(&self.files.catalog.warnings).cloned();
        locked(&shared.board).session_problems = problem.into_iter().chain(warnings).collect();
    }

    fn lane(&self, entry: &Session) -> Option<usize> {
        self.context
            .shared
            .profiles
            .iter()
            .position(|profile| profile.id == self.files.catalog.robot(&entry.target))
    }

    /// Also a session on a target that nobody serves, so that it is told why it cannot run.
    fn is_ours(&self, entry: &Session) -> bool {
        let is_anothers = || {
            self.strangers.as_ref().is_some_and(|strangers| strangers.contains(&entry.id))
                || self.context.settings.unserved.contains(&entry.target)
                || self.context.workspace.robot(self.files.catalog.robot(&entry.target)).is_ok()
        };
        !self.files.catalog.is_agents(&entry.skill) && (self.lane(entry).is_some() || !is_anothers())
    }

    fn is_in_scope(&self, schedule: &Schedule<'_>) -> impl Fn(&Session) -> bool + use<> {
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
        move |entry| wanted.is_empty() || wanted.contains(&entry.id)
    }

    /// Unless it was started to run them, what the watchdog finds waits for `resume`.
    fn take_first_look(&mut self) {
        let is_found = |entry: &&Session| {
            let is_waiting =
                matches!(entry.stage, Stage::Pending | Stage::Claimed | Stage::PreflightChecking);
            is_waiting && !self.context.settings.starts_at_once && self.is_ours(entry)
        };
        let (own, strangers): (Vec<&Session>, Vec<&Session>) =
            self.files.entries.iter().filter(is_found).partition(|entry| self.lane(entry).is_some());
        if !own.is_empty() {
            self.context.shared.interlock.pause("sessions were found in SESSIONS.md at start");
        }
        self.strangers = Some(strangers.into_iter().map(|entry| entry.id.clone()).collect());
    }

    fn pass_on_cancels(&self, is_changed: bool) {
        let entries = &self.files.entries;
        for (id, worker) in &self.running {
            let entry = entries.iter().find(|entry| entry.id == *id);
            // A blank file is one that an editor is in the middle of saving.
            let is_withdrawn = entry.map_or(!entries.is_empty(), |entry| entry.is_withdrawn());
            let is_unread = is_changed && self.files.problem.is_some();
            let is_withdrawn = is_withdrawn
                || is_unread && sessions::is_withdrawn(&self.context.workspace.sessions_file(), id);
            worker.is_withdrawn.fetch_or(is_withdrawn, Ordering::SeqCst);
        }
    }

    /// Takes up what a crash has left, and closes what can never start.
    fn tidy(&mut self, is_changed: bool, was_latched: bool) -> Result<(), Problem> {
        if !is_changed && !was_latched {
            return Ok(());
        }
        let (workspace, schedule) = (self.context.workspace, Schedule::of(&self.files.entries));
        let path = workspace.sessions_file();

        let is_idle = |entry: &&Session| self.is_ours(entry) && !self.running.contains_key(&entry.id);
        let was_ours = |entry: &&Session| entry.stage == Stage::Cancelling || entry.has_our_claim();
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
            let is_scripted = |entry: &&Session| {
                self.lane(entry).is_some()
                    && self.files.catalog.skill(&entry.skill).is_some_and(|skill| !skill.is_policy())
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
            closable.extend(voided.map(|entry| (entry.id.clone(), stopped.clone())));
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
                        &entry.id,
                        Tone::Bad,
                        &conclusion.to_string(),
                    )
                });
                Ok(())
            })?;
        }
        Ok(())
    }

    fn next<'s>(&self, schedule: &Schedule<'s>) -> Option<&'s Session> {
        let is_pending =
            |entry: &Session| entry.stage == Stage::Pending && !self.files.catalog.is_agents(&entry.skill);
        schedule.entries.iter().find(|entry| is_pending(entry))?;
        let (has_agent, is_in_scope) =
            (Lease::is_held(&self.context.workspace.agent_lease_file()), self.is_in_scope(schedule));
        let taken = locked(&self.context.shared.board).in_session.clone();
        schedule.next(|entry| match self.files.catalog.is_agents(&entry.skill) {
            true if has_agent => Owner::Other,
            true => Owner::Nobody,
            false if entry.stage.is_active() || self.running.contains_key(&entry.id) => Owner::Other,
            false if !self.is_ours(entry) || !is_in_scope(entry) => Owner::Nobody,
            false if self.lane(entry).is_some_and(|lane| taken[lane]) => Owner::Other,
            false => Owner::Asker,
        })
    }

    fn start_next(&mut self, state: &State) -> Result<(), Problem> {
        let (context, epoch) = (self.context, state.epoch);
        let may_start = state.pause.is_none() && state.operator.is_none();
        let is_due = may_start
            && self.files.entries.iter().any(|entry| entry.stage == Stage::Pending)
            && self.next(&Schedule::of(&self.files.entries)).is_some();
        if !is_due {
            // Tidying may have given a session back, which the next turn finds.
            if context.settings.only.is_some()
                && self.files.is_current(context.workspace)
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
                now if now.epoch != epoch => Some(Fault::new(Code::Stopped, now.cause)),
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
