//! One conversation: kept in the journal, and shortened without ever parting a call from its result.

use phy_workspaces::Problem;
use serde::{Deserialize, Serialize};

use super::{Mind, clipped};
use crate::models::{INTERRUPTED, Message, Prompt, TOKEN_BYTES};
use crate::run::{Break, Run};

const SHOWN_PICTURES: usize = 3;
const MAX_SUMMARY_CHARS: usize = 3000;
const SUMMARISE: &str = "Summarise this record of a robot agent's work for the agent itself, in under 200 words of plain prose. \
    Keep what was asked, what was done with which result, what failed and why, and what the operator said. Keep refs and numbers exact.";

#[derive(Serialize, Deserialize)]
#[serde(tag = "entry", rename_all = "snake_case")]
enum Entry {
    Message {
        message: Message,
    },
    /// A summary and the latest messages take the place of all before.
    Shortened {
        messages: Vec<Message>,
    },
}

pub(super) struct History {
    name: String,
    messages: Vec<Message>,
}

impl History {
    pub fn load(run: &Run<'_>, name: String) -> Result<Self, Problem> {
        let mut messages = Vec::new();
        for entry in run.journal.conversation(&name)? {
            match entry {
                Entry::Message { message } => messages.push(message),
                Entry::Shortened { messages: all } => messages = all,
            }
        }
        Ok(Self { name, messages })
    }

    pub fn push(&mut self, run: &Run<'_>, message: Message) -> Result<(), Problem> {
        self.messages.push(message.clone());
        run.journal.add_to_conversation(&self.name, run.scribe.seconds, &Entry::Message { message })
    }

    /// Answers the calls that a stop or a crash has left without a result. They are never made again unasked.
    pub fn close_calls(&mut self, run: &Run<'_>) -> Result<(), Problem> {
        let results =
            self.messages.iter().rev().take_while(|message| matches!(message, Message::Tool { .. })).count();
        let Some(Message::Assistant(reply)) = self.messages.iter().rev().nth(results).cloned() else {
            return Ok(());
        };
        reply.calls.into_iter().skip(results).try_for_each(|call| {
            let text = INTERRUPTED.to_owned();
            self.push(run, Message::Tool { id: call.id, text, pictures: Vec::new(), is_error: true })
        })
    }

    /// With only the latest pictures.
    pub fn shown(&self) -> Vec<Message> {
        let mut messages = self.messages.clone();
        let pictures = messages.iter_mut().flat_map(|message| match message {
            Message::User { pictures, .. } | Message::Tool { pictures, .. } => &mut pictures[..],
            Message::Assistant(_) => &mut [],
        });
        pictures.rev().skip(SHOWN_PICTURES).for_each(|picture| picture.base64.clear());
        messages
    }

    pub fn tokens(&self) -> usize {
        self.messages.iter().map(Message::tokens).sum()
    }

    /// Summarises all but about the last `kept` tokens. Returns whether that made it shorter.
    pub fn shorten(
        &mut self,
        mind: &Mind,
        run: &mut Run<'_>,
        kept: usize,
        is_needed: bool,
    ) -> Result<bool, Break> {
        let cut = cut(&self.messages, kept);
        if cut < 2 {
            return Ok(false);
        }
        let chain = &mind.roster.light;
        let record: String = self.messages[..cut]
            .iter()
            .map(|message| clipped(&as_text(message), MAX_SUMMARY_CHARS) + "\n")
            .collect();
        let latest = &record[record.ceil_char_boundary(
            record.len().saturating_sub(chain.first().context_tokens * TOKEN_BYTES / 2),
        )..];
        let prompt = Prompt {
            system: SUMMARISE.to_owned(),
            messages: vec![Message::user(latest)],
            ..Prompt::default()
        };
        let summary = mind
            .consult(run, chain, prompt, "summary")?
            .ok()
            .map(|reply| reply.text)
            .filter(|text| !text.is_empty());
        let note = match &summary {
            Some(summary) => {
                format!("Summary of the conversation so far:\n{}", clipped(summary, MAX_SUMMARY_CHARS))
            }
            None if is_needed => "The earlier conversation is left out for lack of room.".to_owned(),
            None => return Ok(false),
        };
        self.messages.splice(..cut, [Message::user(note)]);
        // Without a summary the journal keeps the long form, and the next task tries again.
        if summary.is_some() {
            run.journal.add_to_conversation(
                &self.name,
                run.scribe.seconds,
                &Entry::Shortened { messages: self.messages.clone() },
            )?;
        }
        Ok(true)
    }
}

fn as_text(message: &Message) -> String {
    match message {
        Message::User { text, .. } => format!("user: {text}"),
        Message::Tool { text, .. } => format!("result: {text}"),
        Message::Assistant(reply) => {
            let calls: String =
                reply.calls.iter().map(|call| format!("\ncall: {} {}", call.name, call.arguments)).collect();
            format!("agent: {}{calls}", reply.text)
        }
    }
}

/// Where the kept part begins. The last message is always in it, and it never begins with a result.
fn cut(messages: &[Message], kept: usize) -> usize {
    let mut sum = 0;
    let fitting = messages.iter().rev().take_while(|message| {
        sum += message.tokens();
        sum <= kept
    });
    let wanted = messages.len().saturating_sub(fitting.count().max(1));
    let mut starts = (0..messages.len()).filter(|place| !matches!(messages[*place], Message::Tool { .. }));
    starts.clone().find(|place| *place >= wanted).or(starts.next_back()).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::models::{Call, Reply};

    #[test]
    fn no_cut_parts_a_call_from_its_result() {
        let mut messages = vec![Message::user("measure them all")];
        for turn in 0..3 {
            let ids = [0, 1, 2].map(|call| format!("{turn}-{call}"));
            let calls = ids.iter().map(|id| Call {
                id: id.clone(),
                name: "read_ph".into(),
                arguments: serde_json::json!({}),
            });
            messages.push(Message::Assistant(Reply { calls: calls.collect(), ..Reply::default() }));
            messages.extend(ids.map(|id| Message::Tool {
                id,
                text: "pH 7.00".into(),
                pictures: Vec::new(),
                is_error: false,
            }));
        }
        let mut cuts: Vec<usize> = (0..200).map(|kept| cut(&messages, kept)).collect();
        cuts.dedup();
        assert_eq!(cuts, [9, 5, 1, 0]);
    }
}
