//! What a session leaves behind as it runs and when it ends.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::time::Duration;

use phy_workspaces::files::sessions::{Claim, Conclusion, Session, Stage};
use phy_workspaces::geometry::round;
use phy_workspaces::journal::Journal;
use phy_workspaces::runtime::results::{self, Artifacts};
use phy_workspaces::task::{Remark, Tone};
use phy_workspaces::{AtPath, Problem};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::context::Context;
use super::perception::vision;
use crate::Picture;
use crate::locked;
use phy_hal::target::Frame;

/// The journal's word on a session that may have moved something. It outranks any copy of SESSIONS.md.
#[derive(Serialize, Deserialize)]
pub(super) struct Ran {
    pub token: String,
    pub conclusion: Option<Conclusion>,
}

impl Ran {
    pub fn read(journal: &Journal, id: &str) -> Result<Option<Self>, Problem> {
        journal.setting(&format!("session {id}")).map(Option::flatten)
    }

    pub fn write(journal: &Journal, id: &str, ran: Option<&Self>) -> Result<(), Problem> {
        journal.set_setting(&format!("session {id}"), &ran)
    }
}

/// How a session that moved something ended, by the journal.
pub fn conclusion(journal: &Journal, id: &str) -> Result<Option<Conclusion>, Problem> {
    Ok(Ran::read(journal, id)?.and_then(|ran| ran.conclusion))
}

pub(super) struct Record<'a> {
    context: &'a Context<'a>,
    pub journal: &'a Journal,
    entry: Session,
    /// An error for a session whose id cannot name a folder.
    pub artifacts: Result<Artifacts, Problem>,
    trace: Option<BufWriter<File>>,
    steps: u64,
    reward: Option<f64>,
    inferences: (u64, f64),
    pub dropped_chunks: u64,
    /// For the episode alone.
    pub details: Value,
}

impl<'a> Record<'a> {
    pub fn new(
        context: &'a Context<'a>,
        journal: &'a Journal,
        entry: &Session,
        artifacts: Result<Artifacts, Problem>,
    ) -> Self {
        let entry = entry.clone();
        Self {
            context,
            journal,
            entry,
            artifacts,
            trace: None,
            steps: 0,
            reward: None,
            inferences: (0, 0.0),
            dropped_chunks: 0,
            details: json!({}),
        }
    }

    pub fn description(&self) -> &str {
        &self.entry.description
    }

    pub fn say(&self, tone: Tone, text: String) {
        self.say_as("session", tone, text);
    }

    pub fn say_as(&self, speaker: &str, tone: Tone, text: String) {
        Self::tell(self.context, self.journal, speaker, &self.entry.id, tone, &text);
    }

    /// A line of the transcript.
    pub fn tell(
        context: &Context<'_>,
        journal: &Journal,
        speaker: &str,
        session: &str,
        tone: Tone,
        text: &str,
    ) {
        let (seconds, text) = (locked(&context.shared.board).seconds, format!("{session}: {text}"));
        tracing::info!(speaker, ?text);
        warn_of(journal.add_remark(&Remark { seconds, speaker: speaker.to_owned(), text, tone }));
    }

    /// Returns it in milliseconds.
    pub fn count_inference(&mut self, latency: Duration) -> f64 {
        let latency_ms = round(latency.as_secs_f64() * 1e3, 3);
        self.inferences = (self.inferences.0 + 1, self.inferences.1 + latency_ms);
        latency_ms
    }

    pub fn count_step(&mut self, reward: Option<f64>, line: &impl Serialize) -> Result<(), Problem> {
        (self.steps, self.reward) =
            (self.steps + 1, reward.map(|reward| reward + self.reward.unwrap_or(0.0)).or(self.reward));
        self.trace(line)
    }

    /// A line of `trace.jsonl`.
    pub fn trace(&mut self, line: &impl Serialize) -> Result<(), Problem> {
        let artifacts = self.artifacts.as_ref().map_err(Clone::clone)?;
        let path = artifacts.path.join("trace.jsonl");
        let open = || {
            artifacts
                .write("trace.jsonl", b"")
                .and_then(|_| File::create(&path).at_path("write", &path))
                .map(BufWriter::new)
        };
        let trace = self.trace.take().map_or_else(open, Ok)?;
        let trace = self.trace.insert(trace);
        serde_json::to_writer(&mut *trace, line)
            .map_err(std::io::Error::from)
            .and_then(|()| trace.write_all(b"\n"))
            .at_path("write", &path)
    }

    /// Keeps an observation's colour images.
    pub fn keep_images(&self, frame: &Frame, moment: &str) -> Result<(), Problem> {
        let artifacts = self.artifacts.as_ref().map_err(Clone::clone)?;
        for key in ["image", "wrist_image"] {
            if let Some(Ok((bytes, [width, height]))) = frame.get(key).map(vision::colors) {
                artifacts.write(&format!("{key}_{moment}.png"), &Picture::encode(bytes, width, height))?;
            }
        }
        Ok(())
    }

    /// SESSIONS.md comes last, so that whoever sees the session end there finds all else written.
    pub fn end(mut self, claim: &mut Claim, mut conclusion: Conclusion, has_run: bool) {
        let (workspace, phase) = (self.context.workspace, claim.stage());
        if let Some(artifacts) = self.artifacts.as_ref().ok().filter(|_| conclusion.status != Stage::Rejected)
        {
            (conclusion.num_steps, conclusion.return_value) = (Some(self.steps), self.reward);
            conclusion.mean_policy_latency_ms =
                (self.inferences.0 > 0).then(|| round(self.inferences.1 / self.inferences.0 as f64, 3));
            conclusion.artifact_dir = Some(artifacts.name.clone());
            self.details["dropped_chunks"] = self.dropped_chunks.into();
            warn_of(
                self.trace
                    .iter_mut()
                    .try_for_each(Write::flush)
                    .at_path("write the trace in", &artifacts.path),
            );
            warn_of(artifacts.write_episode(
                &self.entry,
                &conclusion,
                &claim.written["benchmark"],
                self.details.take(),
            ));
            warn_of(results::log(workspace, &self.entry, &conclusion));
        }
        if has_run {
            warn_of(Ran::write(
                self.journal,
                claim.id(),
                Some(&Ran { token: claim.token.clone(), conclusion: Some(conclusion.clone()) }),
            ));
        }
        warn_of(results::learn(workspace, &self.entry, phase, &conclusion));
        self.say(if conclusion.success { Tone::Good } else { Tone::Bad }, conclusion.to_string());
        warn_of(claim.conclude(&conclusion));
    }
}

/// A Markdown file that somebody has broken is left as it is, and does not hold up the session.
pub(super) fn warn_of(written: Result<(), Problem>) {
    if let Err(problem) = written {
        tracing::warn!(%problem);
    }
}
