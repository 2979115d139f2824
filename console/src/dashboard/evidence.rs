//! Fetches an action's evidence from the journal and the picture files.

use std::io::Cursor;
use std::sync::mpsc::Sender;

use phy_workspaces::chemistry::Rgb;
use phy_workspaces::evidence::Phase;
use phy_workspaces::journal::Journal;
use phy_workspaces::{PictureFile, Workspace};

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
        let picture = evidence.picture.and_then(|stored| decode(&PictureFile::named(workspace, &stored)?));
        Some(Sight { readings: evidence.readings, picture })
    });
    Witness { action, sides }
}

fn decode(file: &PictureFile) -> Option<(usize, Vec<Rgb>)> {
    let mut decoder = png::Decoder::new(Cursor::new(file.png()?));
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
