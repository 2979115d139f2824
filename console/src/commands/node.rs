//! `node`: one robot of this machine, for a watchdog on another.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use phy_drivers::node::{self, Wire};
use phy_workspaces::{AtPath, Problem, store, text};

use crate::exit::{Exit, Failure};
use crate::host::Fleet;
use crate::host::guard::{self, Takeover};
use crate::{Registry, host, output};

/// What the robot was taught, in the folder that its file gets by default.
const SNAPSHOT_FILE: &str = "node.json";

pub(super) fn run(path: &Path, node_id: Option<&str>, registry: &Registry) -> Result<Exit, Failure> {
    let fleet = Fleet::load(&[path.to_owned()], None)?;
    let (file, snapshot_file) = (&fleet.files[0], fleet.root.join(SNAPSHOT_FILE));
    let goes_on = Arc::new(AtomicBool::new(true));
    let own = Arc::clone(&goes_on);
    let wire = Wire::for_host(node_id.unwrap_or(file.id())).map_err(Failure::failed)?;
    std::fs::create_dir_all(&fleet.root).at_path("create the folder", &fleet.root)?;
    let takeover = Takeover::begin(&fleet)?;
    let mut driver = registry.open_robot(file)?;
    if let Some(snapshot) = text::read(&snapshot_file)? {
        let unread = |fault| {
            Problem::new(format!("{fault}")).in_file(&snapshot_file).remedy("move it away, and teach again")
        };
        driver.restore(&snapshot).map_err(unread)?;
    }
    super::standby::start(std::slice::from_mut(&mut driver), None)?;
    host::on_signal(move |_| own.store(false, Ordering::SeqCst))?;
    takeover.complete();
    // The control loop must not wait for a disk.
    let (snapshots, unwritten) = mpsc::channel::<String>();
    let writer = std::thread::spawn(move || {
        let problems = unwritten.iter().filter_map(|snapshot| store::write(&snapshot_file, &snapshot).err());
        problems.for_each(|problem| output::warn(&format!("warning: {problem}")));
    });
    output::warn(&format!("hosting {}; it moves only while a watchdog answers", file.id()));
    let has_torque = node::host(driver, wire, || goes_on.load(Ordering::SeqCst), &output::warn, snapshots);
    let _ = writer.join();
    if has_torque {
        guard::leave_guard(&fleet.root, &[guard::full_name(file)])?;
    }
    Ok(Exit::Done)
}
