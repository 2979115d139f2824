//! The operator's requests for a leader arm.

use std::sync::Arc;

use super::Coordinator;
use crate::leader::{Leader, Turn};
use crate::sessions::Lead;
use crate::shared::Outbox;

impl Coordinator {
    fn leader(&self) -> Result<Arc<Leader>, String> {
        self.shared
            .leader
            .clone()
            .ok_or_else(|| "there is no leader arm; start with --leader PORT".to_owned())
    }

    /// Unless it is refused here, its own thread answers.
    pub(super) fn lead(
        &self,
        sender: u64,
        robot: &str,
        instruction: Option<String>,
        outbox: Outbox,
    ) -> Result<(), String> {
        let (leader, lane, state) = (self.leader()?, self.lane_of(robot)?, self.shared.interlock.state());
        let workspace =
            self.files.as_ref().ok_or("teleoperation needs a workspace's files")?.workspace.clone();
        let shown = leader.shown();
        let objections = [
            (!shown.followers.iter().any(|id| id == robot))
                .then(|| format!("{robot} does not have the leader's joints")),
            state.latch.map(|_| "the e-stop is latched; reset it first".to_owned()),
            self.gate.untested.contains(&lane).then(|| format!("{robot} must pass its stop test first")),
            state.pause.map(|_| "the robots are paused; resume first".to_owned()),
            state
                .operator
                .map(|operator| format!("{} has control, and must give it back first", operator.name)),
            shown.trouble.map(|why| format!("the leader cannot be read: {why}")),
        ];
        objections.into_iter().flatten().next().map_or(Ok(()), Err)?;
        let turn = leader.begin_turn(Turn::new(lane, sender, state.epoch))?;
        let lead = Lead { shared: Arc::clone(&self.shared), leader, turn, workspace };
        std::thread::spawn(move || lead.run(instruction, &outbox));
        Ok(())
    }

    /// Any operator may end it, whoever began it.
    pub(super) fn end_lead(&self) -> Result<(), String> {
        self.leader()?.turn().ok_or("nobody leads")?.release();
        Ok(())
    }
}
