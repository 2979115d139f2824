//! `node`: one robot of this machine, for a watchdog on another.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use phy_watchdog::hardware::RobotFile;
use phy_watchdog::node::{self, Wire};

use crate::exit::{Exit, Failure};
use crate::{Registry, host, output};

pub(super) fn run(path: &Path, node_id: Option<&str>, registry: &Registry) -> Result<Exit, Failure> {
    let file = RobotFile::load(path).map_err(Failure::bad_input)?;
    let goes_on = Arc::new(AtomicBool::new(true));
    let own = Arc::clone(&goes_on);
    let wire = Wire::for_host(node_id.unwrap_or(file.id())).map_err(Failure::failed)?;
    let driver = registry.open_robot(&file)?;
    host::on_signal(move |_| own.store(false, Ordering::SeqCst))?;
    output::warn(&format!("hosting {}; it moves only while a watchdog answers", file.id()));
    node::host(driver, wire, || goes_on.load(Ordering::SeqCst), &output::warn);
    Ok(Exit::Done)
}
