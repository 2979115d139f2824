//! Questions to the operator: a model's own, and the reading back of what it means to do with real robots.

use std::time::{Duration, Instant};

use phy_workspaces::task::Tone;

use super::Dialogue;
use crate::mind::output::{Output, said};
use crate::run::{Break, PERIOD};

const YES: [&str; 3] = ["y", "yes", "是"];

impl Dialogue<'_, '_> {
    pub(super) fn ask_operator(&mut self, thread: usize, question: &str) -> Result<Output, Break> {
        let speaker = self.threads[thread].speaker.clone();
        Ok(match self.await_answer(&speaker, question)? {
            Some(answer) => said(format!("The operator answers: {answer}")),
            None => Err("nobody has answered; do not guess at anything that cannot be undone".to_owned()),
        })
    }

    /// On real robots, the task ends here unless the operator says yes. No tool of the model runs meanwhile.
    pub(super) fn read_back(&mut self, what: &str, words: &str) -> Result<(), Break> {
        if !self.run.has_real_robots()? {
            return Ok(());
        }
        let question = format!("Do you approve the model's {what} (yes or no)? {words}");
        match self.await_answer("agent", &question)? {
            Some(answer) if YES.contains(&answer.trim().to_lowercase().as_str()) => Ok(self.run.scribe.say(
                "agent",
                Tone::Plain,
                format!("the operator has approved the model's {what}"),
            )?),
            Some(_) => Err(Break::Unapproved(format!("the operator has refused the model's {what}"))),
            None => Err(Break::Unapproved(format!("nobody has approved the model's {what}"))),
        }
    }

    fn await_answer(&mut self, speaker: &str, question: &str) -> Result<Option<String>, Break> {
        self.run.scribe.say(speaker, Tone::Question, format!("asks you: {question}"))?;
        self.run.journal.set_question(Some(question))?;
        let deadline = Instant::now() + Duration::from_secs_f64(self.mind.settings.answer_timeout_s);
        let mut wait = || loop {
            Break::check(self.run)?;
            match self.run.journal.answer()? {
                None if Instant::now() < deadline => std::thread::sleep(PERIOD),
                answer => return Ok::<_, Break>(answer),
            }
        };
        let answer = wait();
        self.run.journal.set_question(None)?;
        Ok(answer?.filter(|answer| !answer.is_empty()))
    }
}
