//! One task under a model. Its conversations think side by side and post to one bus; this loop acts for them in turn.

mod asking;
mod criteria;
mod ending;
mod motion;
mod repeats;
mod scheduling;
mod subagents;
mod tools;
mod turns;
mod understanding;

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Instant;

use phy_workspaces::task::{Task, TaskState, Tone};

use self::motion::Attempt;
use self::repeats::Repeats;
use super::consulting::Ticketed;
use super::history::History;
use super::skills::{self, Skill};
use super::waiting::Flight;
use super::{Mind, routing};
use crate::models::Chain;
use crate::request::{Origin, TaskRequest};
use crate::run::{Break, Run};
use crate::{AgentError, Aid};

/// The conversation that goes on from task to task.
const MAIN: &str = "main";

/// How a task ends, and why.
type End = (TaskState, String);

pub(super) struct Dialogue<'r, 'a> {
    mind: &'r Mind,
    run: &'r mut Run<'a>,
    /// The first is the main agent's, and the rest are sub-agents'.
    threads: Vec<Thread>,
    /// The thread that commands each robot, where that is not the first.
    owners: BTreeMap<String, usize>,
    attempts: Vec<Attempt>,
    skills: BTreeMap<String, Skill>,
    /// The names in a plain command that are in no scene yet.
    unseen: Vec<String>,
    origin: Origin,
    has_changed_schedule: bool,
    bus: (Sender<Ticketed>, Receiver<Ticketed>),
    /// How many turns all threads have had together.
    turns: u64,
    has_begun: bool,
    has_used_tools: bool,
    /// The task's last final verdict, and how many actions there had been by then.
    judged: Option<(End, u64)>,
}

struct Thread {
    speaker: String,
    parent: Option<usize>,
    depth: usize,
    /// What a sub-agent was spawned for.
    job: String,
    state: State,
    /// What it is told at its next turn.
    inbox: Vec<String>,
    history: History,
    repeats: Repeats,
    /// The light model has it, until anything goes wrong.
    is_light: bool,
}

enum State {
    Ready,
    Thinking {
        ticket: u64,
        unannounced_since: Option<Instant>,
        _flight: Flight,
    },
    /// For its sub-agents.
    Waiting,
    Ended(String),
}

impl Thread {
    pub fn new(speaker: String, history: History, is_light: bool) -> Self {
        let (job, inbox, repeats) = Default::default();
        Self { speaker, parent: None, depth: 0, job, state: State::Ready, inbox, history, repeats, is_light }
    }

    pub fn is_live(&self) -> bool {
        !matches!(self.state, State::Ended(_))
    }

    pub fn chain<'m>(&self, mind: &'m Mind) -> &'m Chain {
        if self.is_light { &mind.roster.light } else { &mind.roster.main }
    }
}

impl<'r, 'a> Dialogue<'r, 'a> {
    pub fn open(mind: &'r Mind, run: &'r mut Run<'a>) -> Result<Self, AgentError> {
        let origin =
            TaskRequest::read(run.journal, &run.task.id)?.map(|request| request.origin).unwrap_or_default();
        let mut history = History::load(run, origin.conversation.clone().unwrap_or_else(|| MAIN.to_owned()))?;
        history.close_calls(run)?;
        run.journal.set_question(None)?;
        let mut main = Thread::new(
            "model".to_owned(),
            history,
            run.task.goals.is_empty() && routing::is_simple(&run.task.instruction),
        );
        main.inbox.push(run.task.instruction.clone());
        let (skills, unreadable) = skills::find(run.scribe.workspace);
        unreadable.iter().try_for_each(|problem| run.scribe.say("agent", Tone::Bad, problem.to_string()))?;
        for server in &mind.servers {
            let names: Vec<&str> = server.tools.iter().map(|tool| tool.spec.name.as_str()).collect();
            run.scribe.say(
                "agent",
                Tone::Plain,
                mind.secrets.hide(&format!("tools of {}: {}", server.name, names.join(", "))),
            )?;
        }
        let (owners, attempts, unseen) = Default::default();
        Ok(Self {
            mind,
            run,
            threads: vec![main],
            owners,
            attempts,
            skills,
            unseen,
            origin,
            has_changed_schedule: false,
            bus: mpsc::channel(),
            turns: 0,
            has_begun: false,
            has_used_tools: false,
            judged: None,
        })
    }

    pub fn hold(mut self) -> Result<End, AgentError> {
        loop {
            let cause = match self.work() {
                Ok(end) => return Ok(end),
                Err(cause) => cause,
            };
            self.break_off()?;
            if let Break::Unapproved(why) = cause {
                let is_untried = self.attempts.is_empty() && self.judged.is_none();
                return Ok((if is_untried { TaskState::Rejected } else { TaskState::Failed }, why));
            }
            if !cause.wait_out(self.run)? {
                return Ok((TaskState::Cancelled, Task::CANCELLED.to_owned()));
            }
            for thread in self.threads.iter_mut().filter(|_| self.has_begun) {
                thread.inbox.push(
                    "The work was interrupted, and goes on now. The world may have changed.".to_owned(),
                );
            }
        }
    }

    fn work(&mut self) -> Result<End, Break> {
        Break::of(&self.run.look_around()?)?;
        if !self.has_begun {
            if let Some(end) = self.begin()? {
                return Ok(end);
            }
            self.has_begun = true;
        }
        loop {
            if let Some(end) = self.take_turns()? {
                return Ok(end);
            }
        }
    }

    /// A small model only states the goals, unless the planner then fails.
    fn begin(&mut self) -> Result<Option<End>, Break> {
        let is_free_reading = self.awaits_goals() && self.read_by_rule()?;
        let endpoint = self.threads[0].chain(self.mind).first();
        if !endpoint.states_goals_first || Aid::Achieve.is_withheld(self.run.journal) {
            return Ok(None);
        }
        match (is_free_reading || self.awaits_goals()).then(|| self.read_by_model()).transpose()? {
            Some(Err(why)) => return Ok(Some((TaskState::Failed, why))),
            Some(Ok(false)) if endpoint.takes_tools => return Ok(None),
            _ => {}
        }
        if self.run.task.goals.is_empty() {
            return Ok((!endpoint.takes_tools)
                .then(|| (TaskState::Rejected, "the model found no goal in the instruction".to_owned())));
        }
        let (state, reason) = self.hand_to_planner()?;
        if state == TaskState::Succeeded || !endpoint.takes_tools {
            return Ok(Some((state, reason)));
        }
        self.threads[0].is_light = false;
        self.threads[0].inbox.push(format!("The planner has tried the task's goals, and failed: {reason}"));
        Ok(None)
    }

    /// Ends every request in flight. What was thought before a stop is never acted on after it.
    fn break_off(&mut self) -> Result<(), AgentError> {
        self.drop_waiting_runs();
        for thread in self.threads.iter_mut().filter(|thread| thread.is_live()) {
            if matches!(std::mem::replace(&mut thread.state, State::Ready), State::Thinking { .. }) {
                self.run.scribe.say(&thread.speaker, Tone::Plain, "its call was cancelled".to_owned())?;
            }
            thread.history.close_calls(self.run)?;
        }
        Ok(())
    }
}
