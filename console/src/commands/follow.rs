//! `--workspace` on a terminal that can show no dashboard: the status as it changes, and the transcript.

use std::sync::mpsc;
use std::time::Duration;

use phy_workspaces::Workspace;
use phy_workspaces::journal::Journal;

use super::{safety, status};
use crate::exit::{Exit, Failure};
use crate::{host, output};

const PERIOD: Duration = Duration::from_millis(250);

pub(super) fn run(workspace: &Workspace) -> Result<Exit, Failure> {
    let (ended, end) = mpsc::channel();
    let root = workspace.root().to_owned();
    // The stop is sent from the signal's own thread, since this one may be blocked on its output.
    host::on_signal(move |signal| {
        let _ = ended.send(match signal {
            host::Signal::Interrupt => safety::estop(Some(&root)).map(|_| Exit::Stopped),
            host::Signal::End => Ok(Exit::Done),
        });
    })?;
    output::say("this terminal can show no dashboard, so the run is followed in lines; Ctrl-C is the e-stop");
    let journal = Journal::open_to_read(&workspace.journal_file())?;
    let (mut printed, mut shown) = (journal.as_ref().map_or(Ok(0), Journal::remark_count)?, None);
    loop {
        let now = status::gather(workspace)?;
        let motions = Vec::from_iter(now.robots.iter().map(|robot| (robot.motion(), robot.running.clone())));
        let state = (now.watchdog, now.stop.clone(), now.paused, now.problems.len(), motions);
        if shown.replace(state.clone()) != Some(state) {
            status::describe(&now).iter().for_each(|line| output::say(line));
        }
        for remark in journal.as_ref().map_or(Ok(Vec::new()), |journal| journal.remarks_after(printed))? {
            output::remark(&remark);
            printed += 1;
        }
        if let Ok(exit) = end.recv_timeout(PERIOD) {
            return exit;
        }
    }
}
