//! A chat of files: `in/SENDER.ID` is a message, and the answers appear in `out/`.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use phy_agent_core::chat::{Channel, ChannelSetup, Inbox, Incoming, Part, Trouble};
use phy_workspaces::Problem;

struct Folder(PathBuf);

pub fn open(setup: &ChannelSetup<'_>) -> Result<Box<dyn Channel>, Problem> {
    Ok(Box::new(Folder(setup.required("folder")?.into())))
}

fn passing(error: std::io::Error) -> Trouble {
    Trouble::Passing(error.to_string())
}

impl Channel for Folder {
    fn listen(&self, inbox: &Inbox) -> Result<(), Trouble> {
        loop {
            for file in fs::read_dir(self.0.join("in")).map_err(passing)?.flatten() {
                let name = file.file_name().to_string_lossy().into_owned();
                let Some((sender, id)) = name.split_once('.') else { continue };
                let sent = file.metadata().and_then(|metadata| metadata.modified()).map_err(passing)?;
                let text = fs::read_to_string(file.path()).map_err(passing)?;
                if inbox.deliver(Incoming::new(sender, id, sender, sent, &text)) {
                    fs::remove_file(file.path()).map_err(passing)?;
                }
            }
            inbox.connected();
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    fn send(&self, _chat: &str, id: &str, part: Part<'_>) -> Result<(), Trouble> {
        let (kind, bytes) = match part {
            Part::Text(text) => ("txt", text.as_bytes()),
            Part::Png(png) => ("png", png),
            _ => return Err(Trouble::Lasting("it is of a kind that cannot be shown".to_owned())),
        };
        fs::write(self.0.join(format!("out/{id}.{kind}")), bytes).map_err(passing)
    }

    fn max_length(&self) -> usize {
        10_000
    }
}
