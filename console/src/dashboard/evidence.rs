//! Fetches an action's evidence from the journal and the picture files.

use std::sync::mpsc::Sender;

use phy_workspaces::evidence::Phase;
use phy_workspaces::journal::Journal;
use phy_workspaces::{PictureFile, Workspace};

use super::message::{ActionKey, Message, Sight, Witness};
use super::picture::decode;

pub(super) fn load(workspace: &Workspace, action: ActionKey, messages: Sender<Message>) {
    let workspace = workspace.clone();
    std::thread::spawn(move || messages.send(Message::Evidence(Box::new(read(&workspace, action)))));
}

pub(super) fn read(workspace: &Workspace, action: ActionKey) -> Witness {
    let journal = Journal::open_to_read(&workspace.journal_file()).ok().flatten();
    let sides = [Phase::Before, Phase::After].map(|phase| {
        let evidence = journal.as_ref()?.evidence(&action.0, &action.1, phase).ok()??;
        let picture =
            evidence.picture.and_then(|stored| decode(&PictureFile::named(workspace, &stored)?.png()?));
        Some(Sight { readings: evidence.readings, picture })
    });
    Witness { action, sides }
}
