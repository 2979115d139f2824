//! What the dashboard asks before it acts, and what each answer does.

use crossterm::event::KeyCode;
use phy_workspaces::chronicle::Act;
use phy_workspaces::control::{Request, Steer, Tending};

use super::{Dialog, Model};
use crate::dashboard::message::{Effect, ExitReason};
use crate::host::waiting::{self, Waiting};

#[derive(Clone, Debug, PartialEq)]
pub(in crate::dashboard) enum Question {
    Reset,
    Quit,
    CancelSession(String),
    /// It becomes one of the next two, once the watchdog has answered the request with this id.
    CheckingPark(String),
    Park,
    /// Why the arms cannot be parked as they are.
    QuitHolding(String),
    TorqueOff(String),
    EndApprovals,
    FullSpeed,
    /// A request that would start this work on real robots.
    Start(Request, Vec<Waiting>),
}

impl Question {
    /// Its `y` lets real robots do more, so a `y` that was typed or pasted ahead of it does not count.
    fn must_be_seen(&self) -> bool {
        matches!(self, Self::Park | Self::EndApprovals | Self::FullSpeed | Self::Start(..))
    }
}

impl Model {
    pub(super) fn ask_to(&mut self, question: Question) {
        self.open(Dialog::Confirm(question));
        self.is_changed = true;
    }

    /// Any key that is no answer has closed the question.
    pub(super) fn answer_question(&mut self, question: Question, key: KeyCode) {
        let is_seen = !self.input.dialog_viewport.area.is_empty();
        match (key, question) {
            (KeyCode::Char('y' | 'Y'), question) if is_seen || !question.must_be_seen() => {
                self.agree(question)
            }
            (KeyCode::Char('y' | 'Y'), question) => self.ask_to(question),
            (KeyCode::Char('x' | 'X'), Question::Start(_, work)) if is_seen => self.cancel_all(work),
            _ => {}
        }
    }

    fn agree(&mut self, question: Question) {
        match question {
            Question::Reset => self.send(Request::Reset),
            Question::Quit | Question::QuitHolding(_) => self.effects.push(Effect::Leave(ExitReason::Quit)),
            Question::CheckingPark(_) => self.ask_to(question),
            Question::Park => self.park_next(),
            Question::TorqueOff(robot) => {
                self.effects.push(Effect::Steer(Steer::Tend { robot, tending: Tending::TorqueOff }))
            }
            Question::CancelSession(session) => {
                self.effects.push(Effect::Act(Act::CancelSession { session }))
            }
            Question::EndApprovals => self.set_approval(false),
            Question::FullSpeed => self.reduce_speed(false),
            Question::Start(request, shown) => self.start_work(request, &shown),
        }
    }

    /// Sends a resume, or gives control back, unless that would start work on real robots which has not been agreed to.
    pub(super) fn start_work(&mut self, request: Request, agreed: &[Waiting]) {
        let is_latched = self.link.is_latched();
        let mut work = self.waiting_work();
        work.retain(|work| match request {
            _ if is_latched => false,
            // With control, only the operator's own actions run. Giving it back cancels them.
            Request::Resume => !self.link.has_control() || matches!(work, Waiting::Action { .. }),
            _ => !self.link.is_paused() && !matches!(work, Waiting::Action { .. }),
        });
        match self.is_real() && !waiting::is_within(&work, agreed) {
            true => self.ask_to(Question::Start(request, work)),
            false => self.send(request),
        }
    }

    fn waiting_work(&self) -> Vec<Waiting> {
        let actions =
            self.files.queues.iter().flat_map(|(robot, queue)| waiting::actions(robot, &queue.value));
        let files = self.files.queues.iter().map(|(_, queue)| &queue.file).chain([&self.files.sessions.file]);
        let unreadable = files
            .flat_map(|file| &file.problem)
            .map(|problem| Waiting::Unreadable { problem: problem.to_string() });
        actions.chain(waiting::sessions(&self.files.sessions.value)).chain(unreadable).collect()
    }

    /// The robots stay as they are, since a session's cancel takes a moment to reach its file.
    fn cancel_all(&mut self, work: Vec<Waiting>) {
        self.effects.extend(work.into_iter().filter_map(|work| match work {
            Waiting::Action { robot, id, .. } => Some(Effect::Send(Request::Cancel { robot, id })),
            Waiting::Session { id: session, .. } => Some(Effect::Act(Act::CancelSession { session })),
            Waiting::Unreadable { .. } => None,
        }));
        self.notify("the waiting work is cancelled, and nothing has started");
    }
}
