//! What the operator's key begins: a takeover of the stream that runs or, on an idle robot, a session of teleoperation.

mod following;
mod posting;

use std::sync::Arc;

use phy_hal::target::{Code, Fault};
use phy_workspaces::Workspace;
use phy_workspaces::control::LeadingPhase;
use phy_workspaces::journal::Journal;
use phy_workspaces::task::{Remark, Tone};

pub(super) use self::following::Following;
use super::record::warn_of;
use crate::leader::{Leader, Turn};
use crate::locked;
use crate::shared::{Event, Outbox, SessionCall, Shared};

/// An operator's turn at the leader, which has its own thread.
pub(crate) struct Lead {
    pub shared: Arc<Shared>,
    pub leader: Arc<Leader>,
    pub turn: Arc<Turn>,
    pub workspace: Workspace,
}

impl Lead {
    /// `outbox` is told whether it has begun.
    pub fn run(self, instruction: Option<String>, outbox: &Outbox) {
        let seized = instruction
            .is_none()
            .then(|| Following::begin(&self.shared, &self.leader, &self.turn, LeadingPhase::TakenOver));
        let begun = match seized {
            Some(Ok(following)) => {
                outbox.answer(Ok(()));
                return self.leader.end_turn(Some(self.take_over(following)));
            }
            _ => self.post_session(instruction),
        };
        match begun {
            Ok(id) => {
                outbox.answer(Ok(()));
                self.leader.end_turn(Some(self.await_session(&id)));
            }
            Err(why) => {
                self.leader.end_turn(None);
                outbox.answer(Err(why));
            }
        }
    }

    /// Returns how it ended.
    fn take_over(&self, mut following: Following<'_>) -> String {
        let stream = following.stream();
        self.say(Tone::Plain, "the operator takes over from the policy".to_owned());
        let follow = || {
            while !self.turn.is_released() {
                if following.stream() != stream {
                    self.turn.check(&self.shared.interlock)?;
                    return Err(Fault::new(Code::TargetStep, "no stream runs"));
                }
                following.step()?;
            }
            following.give_back()
        };
        let (tone, ending) = match follow() {
            Ok(()) => (Tone::Plain, "the operator has given back to the policy".to_owned()),
            Err(Fault { code: Code::TargetStep, .. }) => {
                (Tone::Bad, "the takeover is over, since the policy's stream has ended".to_owned())
            }
            Err(Fault { message, .. }) => {
                // Nobody has given back, so the policy must not go on, even where a pause only holds time.
                if let Some(id) = stream {
                    self.shared.send(Event::Session(
                        self.turn.lane,
                        SessionCall::Cancel { id, cause: message.clone() },
                    ));
                }
                (Tone::Bad, format!("the takeover and its policy were ended by {message}"))
            }
        };
        self.say(tone, ending.clone());
        ending
    }

    fn robot(&self) -> &str {
        &self.shared.profiles[self.turn.lane].id
    }

    /// On a thread of its own, so that the follower never waits for the disk.
    fn say(&self, tone: Tone, text: String) {
        let (seconds, text) = (locked(&self.shared.board).seconds, format!("{}: {text}", self.robot()));
        let (file, remark) =
            (self.workspace.journal_file(), Remark { seconds, speaker: "leader".to_owned(), text, tone });
        std::thread::spawn(move || {
            warn_of(Journal::open(&file).and_then(|journal| journal.add_remark(&remark)))
        });
    }
}
