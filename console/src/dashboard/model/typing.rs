//! What is done with the text of each field.

use crossterm::event::Event;
use phy_agent_core::COMMAND_WORDS;
use phy_workspaces::chronicle::Act;
use phy_workspaces::control::means_stop;
use phy_workspaces::task::Priority;

use super::Model;
use super::field::Typed;
use crate::dashboard::command;
use crate::dashboard::keys::Purpose;
use crate::dashboard::message::Effect;
use crate::dashboard::pane::Pane;
use crate::host::fresh_session_id;

impl Model {
    pub(super) fn open_field(&mut self, purpose: Purpose) {
        self.end_jog();
        let purpose = if purpose == Purpose::Instruction && self.agent.question.is_some() {
            Purpose::Answer
        } else {
            purpose
        };
        self.input.typing = Some(purpose);
        if matches!(purpose, Purpose::Search | Purpose::Command) {
            self.input.fields[purpose as usize].set("");
        }
        if purpose == Purpose::Search {
            self.input.searched = if self.layout.is_presenting { Pane::World } else { self.layout.focus };
        }
    }

    pub(super) fn type_in(&mut self, event: &Event) {
        let Some(purpose) = self.input.typing else { return };
        let (scene, field) = (&self.files.scene.value, &mut self.input.fields[purpose as usize]);
        let refs = scene.robots.keys().chain(scene.nodes.iter().map(|node| &node.id)).map(String::as_str);
        let words: Vec<&str> = match purpose {
            Purpose::Command => match command::completions(field.before_caret()) {
                words if words.is_empty() || words.contains(&"seed") => {
                    words.into_iter().chain(refs).collect()
                }
                words => words,
            },
            Purpose::Instruction => COMMAND_WORDS.into_iter().chain(refs).collect(),
            Purpose::Search | Purpose::Lesson | Purpose::Answer => refs.collect(),
        };
        let typed = field.take(event, &words);
        self.input.typing = self.input.typing.filter(|_| typed == Typed::Edited);
        match (purpose, typed) {
            (Purpose::Search, Typed::Left) => field.set(""),
            (_, Typed::Left | Typed::Edited) => {}
            (_, Typed::Entered(text)) if text.is_empty() => {}
            (Purpose::Instruction | Purpose::Answer | Purpose::Command, Typed::Entered(text))
                if means_stop(&text) && (purpose != Purpose::Command || command::parse(&text).is_err()) =>
            {
                field.set("");
                self.effects.push(Effect::Stop("a typed stop"));
            }
            (Purpose::Search, Typed::Entered(_)) => self.next_match(1),
            (Purpose::Instruction, Typed::Entered(text)) => self.instruct(&text),
            (Purpose::Command, Typed::Entered(line)) => {
                field.commit();
                match command::parse(&line) {
                    Ok(command) => self.obey(command),
                    Err(why) => self.notify(why),
                }
            }
            (Purpose::Answer, Typed::Entered(text)) => {
                field.commit();
                let question = self.agent.question.clone().unwrap_or_default();
                self.effects.push(Effect::Act(Act::Answer { question, text }));
            }
            (Purpose::Lesson, Typed::Entered(text)) => {
                field.commit();
                self.effects.push(Effect::Act(Act::AddLesson { text }));
            }
        }
    }

    /// A priority may stand in front, as in `high: inspect rack`.
    fn instruct(&mut self, text: &str) {
        if !self.link.has_watchdog() {
            return self.notify("with no watchdog of ours, no agent would read it");
        }
        if let Some(robot) = self.link.telemetry.untested.first() {
            return self.notify(format!("{robot} must pass its stop test first; type :test"));
        }
        self.input.fields[Purpose::Instruction as usize].commit();
        let stated = text.split_once([':', '：']).and_then(|(first, rest)| Some((first.parse().ok()?, rest)));
        let (priority, text) = stated.unwrap_or((Priority::Normal, text));
        self.effects.push(Effect::Act(Act::Instruct {
            session: fresh_session_id(),
            text: text.trim().to_owned(),
            priority,
        }));
    }

    /// Where a search does not filter rows, it goes to what it finds.
    pub(super) fn next_match(&mut self, by: isize) {
        let pane = self.input.searched;
        let Some(filter) = self.input.filter(pane) else { return };
        let viewport = &self.layout.viewports[pane as usize];
        let is_found = match (pane, self.file(pane).filter(|_| viewport.shows_file)) {
            (Pane::World, _) => {
                let ids = || {
                    self.files
                        .scene
                        .value
                        .robots
                        .keys()
                        .chain(self.files.scene.value.nodes.iter().map(|node| &node.id))
                };
                let found = ids().filter(|id| filter.passes(id)).min_by_key(|id| id.len()).cloned();
                self.input.fields[Purpose::Search as usize].set("");
                found.map(|id| self.layout.follow_object(id)).is_some()
            }
            (Pane::Task, _) => {
                for by in [by, -by] {
                    self.log.record.pick_step(by, |progress| filter.passes(&progress.text()));
                    if self.log.record.shown().is_some_and(|shown| filter.passes(&shown.text())) {
                        return;
                    }
                }
                false
            }
            (_, Some(file)) => {
                let rows = file.document().iter().enumerate();
                let matches: Vec<usize> =
                    rows.filter(|(_, row)| filter.passes(&row.text())).map(|(place, _)| place).collect();
                let now = viewport.scrolled_to.unwrap_or(0);
                let next = match by > 0 {
                    true => matches.iter().find(|place| **place > now).or(matches.first()),
                    false => matches.iter().rfind(|place| **place < now).or(matches.last()),
                };
                next.map(|place| self.layout.viewports[pane as usize].scrolled_to = Some(*place)).is_some()
            }
            (_, None) => true,
        };
        if !is_found {
            self.notify("nothing matches");
        }
    }
}
