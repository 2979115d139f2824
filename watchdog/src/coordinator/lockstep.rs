//! Whose turn it is: the robots', or the agent's while simulated time waits.

use phy_workspaces::control::{Reply, Settled};

use crate::shared::Outbox;

#[derive(Default)]
pub(super) struct Lockstep {
    agent: Option<(u64, Outbox)>,
    /// Time does not begin until an agent has attached, so that a run does not depend on how soon it does.
    is_awaiting_agent: bool,
    /// Something has ended that the agent has not been told of.
    has_news: bool,
    /// The agent has been sent this and has not answered.
    open_turn: Option<Settled>,
    told_epoch: u64,
    /// What the agent says it has queued, and we have not read yet: a lane and an id each.
    pub expected: Vec<(usize, String)>,
}

impl Lockstep {
    pub fn new(is_awaiting_agent: bool) -> Self {
        Self { is_awaiting_agent, ..Self::default() }
    }

    pub fn is_agent(&self, connection: u64) -> bool {
        self.agent.as_ref().is_some_and(|(agent, _)| *agent == connection)
    }

    pub fn has_agent(&self) -> bool {
        self.agent.is_some()
    }

    pub fn attach(&mut self, connection: u64, outbox: Outbox) -> Result<(), String> {
        if self.has_agent() && !self.is_agent(connection) {
            return Err("another agent is attached".to_owned());
        }
        *self = Self { agent: Some((connection, outbox)), has_news: true, ..Self::default() };
        Ok(())
    }

    pub fn detach(&mut self) {
        *self = Self::default();
    }

    pub fn note_news(&mut self) {
        self.has_news = self.has_agent();
    }

    pub fn note_epoch(&mut self, epoch: u64) {
        if epoch != self.told_epoch {
            self.note_news();
        }
    }

    pub fn answer(&mut self, tick: u64, expected: Vec<(usize, String)>) -> Result<(), String> {
        self.open_turn.take_if(|turn| turn.tick == tick).ok_or("no turn is open at that tick")?;
        self.expected = expected;
        Ok(())
    }

    fn is_waiting(&self) -> bool {
        self.is_awaiting_agent || self.open_turn.is_some() || !self.expected.is_empty()
    }

    pub fn lets_robots_go(&self) -> bool {
        !self.is_waiting() && !self.has_news
    }

    pub fn owes_turn(&self) -> bool {
        !self.is_waiting() && self.has_news
    }

    pub fn give_turn(&mut self, settled: Settled) {
        if let Some((_, outbox)) = &self.agent {
            outbox.send(Reply::Settled(settled));
            (self.has_news, self.open_turn, self.told_epoch) = (false, Some(settled), settled.epoch);
        }
    }
}
