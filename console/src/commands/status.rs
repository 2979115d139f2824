use phy_workspaces::action::Status as ActionStatus;
use phy_workspaces::control::{Presence, RobotStatus, Status, latch};
use phy_workspaces::files::environment::Environment;
use phy_workspaces::files::queue_file::QueueFile;
use phy_workspaces::files::{MAX_WARNINGS, sessions};
use phy_workspaces::journal::Journal;
use phy_workspaces::runtime::Catalog;
use phy_workspaces::time::clock_face;
use phy_workspaces::{Problem, Workspace, platform};

use crate::exit::{Exit, Failure};
use crate::output;

/// A policy's recording with two cameras can fill this in minutes.
const LOW_DISK_BYTES: u64 = 2_000_000_000;

#[derive(serde::Serialize)]
struct Disk {
    free_bytes: u64,
    is_low: bool,
}

impl Disk {
    fn of(workspace: &Workspace) -> Option<Self> {
        platform::free_bytes(workspace.root()).map(Self::with_free)
    }

    fn with_free(free_bytes: u64) -> Self {
        Self { free_bytes, is_low: free_bytes < LOW_DISK_BYTES }
    }

    fn warning(&self, workspace: &Workspace) -> Option<String> {
        let (free, root) =
            (indicatif::DecimalBytes(self.free_bytes), phy_workspaces::text::shell_word(workspace.root()));
        self.is_low.then(|| format!("warning   the disk has only {free} free; `phy-console prune --workspace {root} --older-than 30d` makes room"))
    }
}

pub(super) fn gather(workspace: &Workspace) -> Result<Status, Failure> {
    let mut status = None;
    for (_, mut client) in super::watchdogs(workspace) {
        client.set_patience(Some(std::time::Duration::from_secs(3)))?;
        let own = client.status()?;
        status = Some(status.map_or(own.clone(), |others| Status::merged(others, own)));
    }
    if let Some(robot) = workspace.unreachable_robot() {
        return Err(Failure::failed(format!(
            "{}: a watchdog holds this robot, but its lease or socket is gone; whether the robot moves is unknown",
            robot.path.display()
        )));
    }
    Ok(with_unserved_robots(status.unwrap_or_default(), workspace))
}

pub(super) fn run(workspace: &Workspace, is_json: bool) -> Result<Exit, Failure> {
    let (status, disk) = (gather(workspace)?, Disk::of(workspace));
    if is_json {
        let mut shown = serde_json::json!(status);
        shown["disk"] = serde_json::json!(disk);
        for (place, _) in status.robots.iter().enumerate().filter(|(_, robot)| robot.unmeasured) {
            shown["robots"][place]["moving"] = serde_json::Value::Null;
        }
        output::json(&shown);
    } else {
        describe(&status)
            .into_iter()
            .chain(disk.and_then(|disk| disk.warning(workspace)))
            .for_each(|line| output::say(&line));
    }
    Ok(Exit::Done)
}

/// Adds what the files say where no watchdog speaks.
fn with_unserved_robots(mut status: Status, workspace: &Workspace) -> Status {
    if status.watchdog == Presence::Absent {
        status.stop = latch::read(workspace);
        status.estop = status.stop.is_some() || latch::request_file(workspace).is_some();
        status.paused = status.estop;
        status.problems.extend(unwatched_problems(workspace));
    }
    let unserved: Vec<_> = workspace
        .robots()
        .iter()
        .filter(|robot| status.robots.iter().all(|served| served.id != robot.id))
        .collect();
    if unserved.is_empty() {
        return status;
    }
    let environment =
        Environment::read(&workspace.environment_file()).map_err(|problem| status.problems.push(problem));
    let scene = environment.map(|environment| environment.scene()).unwrap_or_default();
    for robot in unserved {
        let queue =
            QueueFile::of(robot).read().map_err(|problem| status.problems.push(problem)).unwrap_or_default();
        status
            .problems
            .extend(queue.skipped().take(MAX_WARNINGS).map(|warning| warning.in_file(&robot.action_file())));
        let pending =
            queue.entries.iter().filter(|entry| entry.status == Some(ActionStatus::Pending)).count();
        let pose = scene.robots.get(&robot.id).map(|view| view.pose).unwrap_or_default();
        status.robots.push(RobotStatus {
            id: robot.id.clone(),
            pose: [pose.x, pose.y, pose.yaw],
            pending,
            unmeasured: true,
            ..RobotStatus::default()
        });
    }
    status
}

/// What a watchdog would say of the files that it reads for all robots.
fn unwatched_problems(workspace: &Workspace) -> impl Iterator<Item = Problem> {
    let sessions = sessions::read_with_warnings(&workspace.sessions_file()).map(|(_, warnings)| warnings);
    let catalog = Catalog::read(workspace).map(|catalog| catalog.warnings);
    let journal = Journal::open_to_read(&workspace.journal_file())
        .and_then(|journal| journal.iter().try_for_each(Journal::require_sound));
    [sessions, catalog]
        .into_iter()
        .flat_map(|read| read.unwrap_or_else(|problem| vec![problem]))
        .chain(journal.err())
}

pub(super) fn describe(status: &Status) -> Vec<String> {
    let mut lines = vec![match status.watchdog {
        Presence::Running => format!("watchdog  running, clock {}", clock_face(status.seconds)),
        Presence::Absent => "watchdog  absent".to_owned(),
    }];
    lines.push(match &status.stop {
        Some(stop) => format!(
            "e-stop    LATCHED by {} at {}, {}",
            stop.source,
            stop.at,
            if stop.confirmed { "confirmed" } else { "UNCONFIRMED" }
        ),
        None if status.estop => "e-stop    asked for by an ESTOP file".to_owned(),
        None => "e-stop    clear".to_owned(),
    });
    lines.extend(status.pause_reason.iter().map(|reason| format!("paused    {reason}")));
    lines.extend(status.control.iter().map(|operator| format!("control   {operator}")));
    for robot @ RobotStatus { id, pose: [x, y, yaw], running, pending, .. } in &status.robots {
        let (motion, running) = (robot.motion(), running.as_deref().unwrap_or("nothing"));
        lines.push(format!(
            "{id:<9} at {x:.2}, {y:.2}, {yaw:.2} rad; {motion}; running {running}; {pending} pending"
        ));
    }
    lines.extend(status.problems.iter().map(|problem| format!("problem   {problem}")));
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_disk_that_is_measured_as_low_is_warned_of() {
        let folder = tempfile::tempdir().unwrap();
        let workspace = Workspace::create(folder.path(), &["arm".to_owned()]).unwrap();
        assert!(Disk::of(&workspace).unwrap().free_bytes > 0);
        assert_eq!(Disk::with_free(LOW_DISK_BYTES).warning(&workspace), None);
        assert!(Disk::with_free(1_500_000_000).warning(&workspace).unwrap().contains("only 1.50 GB free"));
        folder.close().unwrap();
        assert!(Disk::of(&workspace).is_none());
    }
}
