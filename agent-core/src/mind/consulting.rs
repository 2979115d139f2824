//! One exchange with a model, and its record in the transcript and the journal.

use std::sync::mpsc::{self, Sender};

use phy_workspaces::Problem;
use phy_workspaces::task::Tone;
use serde::Serialize;

use super::waiting::{self, Flight};
use super::{Mind, clipped};
use crate::models::{Answer, Chain, Exhausted, Message, Prompt, Reply, Usage};
use crate::run::{Break, Run};

const EXCHANGES: &str = "exchanges";
const MAX_SHOWN_CHARS: usize = 4000;

/// With the number of the request that it is about.
pub(super) type Ticketed = (u64, Post);

/// What a request sends back over the bus.
pub(super) enum Post {
    Setback(String),
    Ended(Box<Prompt>, Result<Answer, Exhausted>),
}

/// The messages before the last are in their conversation's own record.
#[derive(Serialize)]
struct Exchange<'a> {
    task: &'a str,
    purpose: &'a str,
    system: String,
    last_message: Option<&'a Message>,
    model: Option<&'a str>,
    reply: Option<&'a Reply>,
    usage: Option<Usage>,
    seconds: Option<f64>,
    error: Option<&'a str>,
}

impl Mind {
    pub(super) fn request(
        &self,
        chain: &Chain,
        prompt: Prompt,
        ticket: u64,
        bus: &Sender<Ticketed>,
    ) -> Flight {
        let (chain, bus) = (chain.clone(), bus.clone());
        self.launch(async move {
            let result = chain.ask(&prompt, |setback| drop(bus.send((ticket, Post::Setback(setback))))).await;
            let _ = bus.send((ticket, Post::Ended(Box::new(prompt), result)));
        })
    }

    /// Asks once, outside any conversation, and waits.
    pub(super) fn consult(
        &self,
        run: &mut Run<'_>,
        chain: &Chain,
        prompt: Prompt,
        purpose: &str,
    ) -> Result<Result<Reply, Exhausted>, Break> {
        let (bus, inbox) = mpsc::channel();
        let _flight = self.request(chain, prompt, 0, &bus);
        loop {
            match waiting::receive(run, &inbox)? {
                Some((_, Post::Setback(text))) => run.scribe.say("model", Tone::Bad, text)?,
                Some((_, Post::Ended(prompt, result))) => {
                    self.record(run, ("model", purpose), &prompt, &result)?;
                    return Ok(result.map(|answer| answer.reply));
                }
                None => {}
            }
        }
    }

    pub(super) fn record(
        &self,
        run: &Run<'_>,
        (speaker, purpose): (&str, &str),
        prompt: &Prompt,
        result: &Result<Answer, Exhausted>,
    ) -> Result<(), Problem> {
        let answer = result.as_ref().ok();
        let exchange = Exchange {
            task: &run.task.id,
            purpose,
            system: self.secrets.hide(&prompt.whole_system()),
            last_message: prompt.messages.last(),
            model: answer.map(|answer| answer.model.as_str()),
            reply: answer.map(|answer| &answer.reply),
            usage: answer.map(|answer| answer.usage),
            seconds: answer.map(|answer| answer.time.as_secs_f64()),
            error: result.as_ref().err().map(|error| error.causes.as_str()),
        };
        run.journal.add_to_conversation(EXCHANGES, run.scribe.seconds, &exchange)?;
        let Some(Answer { model, usage, time, .. }) = answer else { return Ok(()) };
        let [input, output] = [usage.input, usage.output]
            .map(|tokens| tokens.map_or("--".to_owned(), |count| count.to_string()));
        let facts =
            format!("{model} · {purpose} · {input} tokens in, {output} out · {:.1} s", time.as_secs_f64());
        run.scribe.say(speaker, Tone::Detail, facts)
    }
}

pub(super) fn show_words(run: &Run<'_>, speaker: &str, text: &str) -> Result<(), Problem> {
    let shown = clipped(text, MAX_SHOWN_CHARS);
    // Quoted, so that no line of it can pass for the verifier's.
    let mut lines = shown.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.try_for_each(|line| run.scribe.say(speaker, Tone::Plain, format!("“{line}”")))
}
