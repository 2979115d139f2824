//! `export`: a run as a report for a browser and as a recording for Foxglove.

mod charts;
mod foxglove;
mod html;
mod motion;
mod recording;
mod report;
mod run_record;

use phy_workspaces::{AtPath, store};

use self::run_record::RunRecord;
use crate::exit::{Exit, Failure};
use crate::{cli, output};

pub(super) fn run(options: &cli::Export) -> Result<Exit, Failure> {
    let run = RunRecord::read(&super::open(&options.dir)?)?;
    let folder = options.out.clone().unwrap_or_else(|| options.dir.join("export"));
    std::fs::create_dir_all(&folder).at_path("create the folder", &folder)?;
    let (page, recording) = (folder.join("report.html"), folder.join("run.mcap"));
    store::write(&page, &report::render(&run))?;
    recording::write(&run, &recording)?;
    run.gaps.iter().for_each(|gap| output::warn(&format!("warning: {gap}")));
    [page, recording].iter().for_each(|path| output::say(&format!("wrote {}", path.display())));
    Ok(Exit::Done)
}
