//! The floor for any watchdog of ACTION.md: watch, sync and rename. It parses, checks, records and runs nothing.
#![allow(clippy::unwrap_used)]

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use phy_workspaces::store::Watch;

fn main() {
    let Some(folder) = std::env::args_os().nth(1).map(PathBuf::from).filter(|folder| folder.is_dir()) else {
        return eprintln!("tests/peers/run starts this, with a workspace");
    };
    let (queue, staged, (hint, hints)) =
        (folder.join("ACTION.md"), folder.join("staged"), std::sync::mpsc::channel());
    let _watch = Watch::new(std::slice::from_ref(&folder), &["ACTION.md"], move || hint.send(()).unwrap());
    fs::write(folder.join("ENVIRONMENT.md"), "```json\n{}\n```\n").unwrap();
    for () in hints {
        let text = fs::read_to_string(&queue).unwrap();
        if text.contains("pending") {
            let mut file = File::create(&staged).unwrap();
            file.write_all(text.replace("pending", "completed").as_bytes()).unwrap();
            file.sync_data().unwrap();
            fs::rename(&staged, &queue).unwrap();
        }
    }
}
