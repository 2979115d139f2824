//! One turn of one conversation: the request, the reply, and the tools that it calls.

use std::time::{Duration, Instant};

use phy_workspaces::task::Tone;

use super::subagents::MAX_DEPTH;
use super::{Dialogue, End, State};
use crate::mind::consulting::{Post, show_words};
use crate::mind::waiting;
use crate::mind::{clipped, prompt, schemas};
use crate::models::{Exhausted, Message, Prompt, Reply, ToolSpec};
use crate::run::Break;

const MAX_RESULT_CHARS: usize = 8000;
const MAX_SHOWN_CHARS: usize = 300;
/// A wait that is longer than this is mentioned, so that the console does not seem to hang.
const QUIET_WAIT: Duration = Duration::from_secs(5);

impl Dialogue<'_, '_> {
    /// Asks for whoever is ready, and acts on the next reply if one comes soon.
    pub(super) fn take_turns(&mut self) -> Result<Option<End>, Break> {
        for place in 0..self.threads.len() {
            let thread = &mut self.threads[place];
            match &mut thread.state {
                State::Thinking { unannounced_since, .. } => {
                    if unannounced_since.take_if(|since| since.elapsed() > QUIET_WAIT).is_some() {
                        self.run.scribe.say(&thread.speaker, Tone::Plain, "thinking…".to_owned())?;
                    }
                }
                State::Waiting if thread.inbox.is_empty() => {}
                State::Ended(_) => {}
                _ if self.turns >= self.mind.settings.max_steps.into() => {
                    return self.give_up(0, format!("the model has had all {} of its turns", self.turns));
                }
                State::Ready | State::Waiting => self.ask(place)?,
            }
        }
        let Some((ticket, post)) = waiting::receive(self.run, &self.bus.1)? else { return Ok(None) };
        let is_awaited =
            |state: &State| matches!(state, State::Thinking { ticket: own, .. } if *own == ticket);
        let Some(place) = self.threads.iter().position(|thread| is_awaited(&thread.state)) else {
            return Ok(None);
        };
        let thread = &mut self.threads[place];
        match post {
            Post::Setback(text) => {
                Ok(self.run.scribe.say(&thread.speaker, Tone::Bad, text).map(|()| None)?)
            }
            Post::Ended(prompt, result) => {
                thread.state = State::Ready;
                self.mind.record(self.run, (&thread.speaker, &format!("turn {ticket}")), &prompt, &result)?;
                match result {
                    Ok(answer) => self.obey(place, answer.reply),
                    Err(exhausted) => self.make_room_or_give_up(place, &exhausted),
                }
            }
        }
    }

    pub(super) fn tools(&self, thread: usize) -> Vec<ToolSpec> {
        let mut tools = schemas::tools(
            self.run,
            &self.robots_of(thread),
            thread == 0,
            self.threads[thread].depth < MAX_DEPTH,
        );
        if self.threads.iter().any(|other| other.parent == Some(thread)) {
            tools.extend(schemas::subagent_tools());
        }
        tools.extend(self.cron_tool(thread));
        tools.iter_mut().for_each(|tool| schemas::make_lean(&mut tool.schema));
        tools.extend(self.mind.servers.iter().flat_map(|server| &server.tools).map(|tool| tool.spec.clone()));
        tools
    }

    fn role(&self, thread: usize) -> String {
        let goals: Vec<String> =
            self.run.task.goals.iter().map(|goal| crate::mind::goals::written(goal).to_string()).collect();
        let robots: Vec<&str> = self.robots_of(thread).iter().map(|profile| profile.id.as_str()).collect();
        let (task, robots) = (
            &self.run.task.instruction,
            if robots.is_empty() { "no robot".to_owned() } else { robots.join(", ") },
        );
        match (thread, &goals[..]) {
            (0, []) => format!("{task}\nYou command {robots}. The task has no success criteria yet."),
            (0, _) => format!("{task}\nYou command {robots}. The success criteria: [{}]", goals.join(", ")),
            _ => format!(
                "You are a sub-agent, and your last answer is your report. You command {robots}.\n{}",
                self.threads[thread].job
            ),
        }
    }

    fn ask(&mut self, place: usize) -> Result<(), Break> {
        let (system, situation) =
            (prompt::system(self.run, &self.skills), prompt::situation(self.run, &self.role(place)));
        let tools = self.tools(place);
        let (mind, thread) = (self.mind, &mut self.threads[place]);
        if !thread.inbox.is_empty() {
            thread.history.push(
                self.run,
                Message::user(mind.secrets.hide(&std::mem::take(&mut thread.inbox).join("\n\n"))),
            )?;
        }
        // The rest of the context is for the prompt, the tools and the reply.
        let room = thread.chain(mind).first().context_tokens / 3;
        if thread.history.tokens() > room {
            thread.history.shorten(mind, self.run, room / 2, false)?;
        }
        self.turns += 1;
        let prompt = Prompt { system, situation, messages: thread.history.shown(), tools, schema: None };
        let flight = mind.request(thread.chain(mind), prompt, self.turns, &self.bus.0);
        thread.state =
            State::Thinking { ticket: self.turns, unannounced_since: Some(Instant::now()), _flight: flight };
        Ok(())
    }

    fn make_room_or_give_up(&mut self, place: usize, exhausted: &Exhausted) -> Result<Option<End>, Break> {
        let history = &mut self.threads[place].history;
        if exhausted.is_too_long && history.shorten(self.mind, self.run, history.tokens() / 4, true)? {
            self.run.scribe.say(
                "agent",
                Tone::Plain,
                "the context was full, so the conversation is shortened".to_owned(),
            )?;
            return Ok(None);
        }
        self.give_up(place, exhausted.to_string())
    }

    fn obey(&mut self, place: usize, reply: Reply) -> Result<Option<End>, Break> {
        let speaker = self.threads[place].speaker.clone();
        show_words(self.run, &speaker, &reply.text)?;
        // It is on the disk before any of it is done, so that after a crash no call is made twice.
        self.threads[place].history.push(self.run, Message::Assistant(reply.clone()))?;
        if reply.calls.is_empty() {
            return self.finish_turn(place, &reply.text);
        }
        self.has_used_tools = true;
        for call in reply.calls {
            Break::check(self.run)?;
            if let Err(why) = self.threads[place].repeats.admit(&call) {
                return self.give_up(place, why);
            }
            self.run.scribe.say(
                &speaker,
                Tone::Detail,
                clipped(&format!("calls {} {}", call.name, call.arguments), MAX_SHOWN_CHARS),
            )?;
            let runs_before = self.attempts.len();
            let output = self.use_tool(place, &call)?;
            let is_error = output.is_err();
            let (text, pictures) = output.unwrap_or_else(|why| (why, Vec::new()));
            let (text, thread) =
                (clipped(&self.mind.secrets.hide(&text), MAX_RESULT_CHARS), &mut self.threads[place]);
            if is_error {
                thread.repeats.note_failure(&call);
                thread.is_light = false;
            }
            // An action's own failure has been told by the critic or the robot.
            if is_error && (self.attempts.len() == runs_before || call.name == "achieve") {
                self.run.scribe.say(
                    "agent",
                    Tone::Bad,
                    clipped(&format!("{}: {text}", call.name), MAX_SHOWN_CHARS),
                )?;
            }
            thread.history.push(self.run, Message::Tool { id: call.id, text, pictures, is_error })?;
        }
        self.start_waiting_runs(place).map(|()| None)
    }
}
