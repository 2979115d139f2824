//! What the operator does to the files. It is done in order on a thread of its own, since a file may be locked.

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};

use phy_workspaces::chronicle::{Act, Entry};
use phy_workspaces::control::{Client, Request};
use phy_workspaces::files::{lessons, sessions};
use phy_workspaces::journal::Journal;
use phy_workspaces::task::Task;
use phy_workspaces::{Problem, Workspace};

use super::link::Link;
use crate::dashboard::message::Message;
use crate::host;

pub(super) struct Chore {
    pub act: Act,
    pub seconds: f64,
    pub is_simulated: bool,
}

pub(super) fn spawn(workspace: &Workspace, link: Arc<Link>, messages: Sender<Message>) -> Sender<Chore> {
    let ((sender, chores), workspace) = (mpsc::channel(), workspace.clone());
    std::thread::spawn(move || {
        for problem in chores.iter().filter_map(|chore| carry_out(&workspace, &link, chore).err()) {
            let _ = messages.send(Message::Notice(crate::dashboard::content::text::problem(&problem)));
        }
    });
    sender
}

fn carry_out(
    workspace: &Workspace,
    link: &Link,
    Chore { act, seconds, is_simulated }: Chore,
) -> Result<(), Problem> {
    let journal = Journal::open(&workspace.journal_file())?;
    match &act {
        Act::Instruct { session, text, priority } => {
            host::post_task(workspace, &Task::new(session, text, Vec::new(), *priority), is_simulated)?;
        }
        Act::Prioritise { session, priority } => {
            sessions::set_priority(&workspace.sessions_file(), session, *priority)?
        }
        Act::CancelSession { session } => {
            sessions::cancel(&workspace.sessions_file(), session)?;
            // The agent would see it only at its next turn, and the motion is not to go on until then.
            for robot in workspace.robots() {
                let open = journal.unfinished_actions(&robot.id)?.into_iter().rev();
                open.filter(|record| record.action.terms.task.as_ref() == Some(session)).for_each(|record| {
                    link.send(&Request::Cancel { robot: record.robot, id: record.action.id })
                });
            }
        }
        Act::Answer { question, text } => journal.answer_question(question, text)?,
        Act::AddLesson { text } => {
            lessons::add_note(&workspace.lessons_file(), text)?;
            journal.add_entry(seconds, &Entry::Lesson)?;
        }
        Act::MarkLesson { place, summary, standing } => {
            lessons::mark(&workspace.lessons_file(), *place, summary, *standing)?
        }
        // The link reaches one watchdog, and a fleet may have more.
        Act::OpenEditor { .. } => {
            let clients = workspace.sockets().into_iter().flat_map(|socket| Client::connect(&socket));
            clients.for_each(|client| drop(client.send(&Request::Pause)));
        }
        _ => {}
    }
    journal.add_entry(seconds, &Entry::Act { act }).map(drop)
}
