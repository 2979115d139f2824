//! Fetches an action's evidence from the journal and the picture files.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::sync::mpsc::Sender;

use phy_workspaces::Workspace;
use phy_workspaces::chemistry::Rgb;
use phy_workspaces::evidence::Phase;
use phy_workspaces::journal::Journal;

use super::message::{ActionKey, Message, Sight, Witness};

const MAX_PICTURE_BYTES: usize = 32 << 20;

pub(super) fn load(workspace: &Workspace, action: ActionKey, messages: Sender<Message>) {
    let workspace = workspace.clone();
    std::thread::spawn(move || messages.send(Message::Evidence(Box::new(read(&workspace, action)))));
}

pub(super) fn read(workspace: &Workspace, action: ActionKey) -> Witness {
    let journal = Journal::open_to_read(&workspace.journal_file()).ok().flatten();
    let sides = [Phase::Before, Phase::After].map(|phase| {
        let evidence = journal.as_ref()?.evidence(&action.0, &action.1, phase).ok()??;
        // Only the name is taken, so that a journal from elsewhere can point to no other file.
        let name = evidence.picture.as_deref().and_then(|path| Path::new(path).file_name());
        let picture = name.and_then(|name| decode(&workspace.root().join("evidence").join(name)));
        Some(Sight { readings: evidence.readings, picture })
    });
    Witness { action, sides }
}

fn decode(path: &Path) -> Option<(usize, Vec<Rgb>)> {
    let mut decoder = png::Decoder::new(BufReader::new(File::open(path).ok()?));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info().ok()?;
    let mut bytes = vec![0; reader.output_buffer_size().filter(|size| *size <= MAX_PICTURE_BYTES)?];
    let frame = reader.next_frame(&mut bytes).ok()?;
    let pixels = bytes.chunks_exact(frame.color_type.samples()).map(|pixel| match *pixel {
        [red, green, blue, ..] => [red, green, blue],
        _ => [pixel[0]; 3],
    });
    Some((frame.width as usize, pixels.collect()))
}
