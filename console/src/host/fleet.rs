//! Real robots, by their files, and the workspace that lasts from one of their runs to the next.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use phy_agent_core::Agent;
use phy_watchdog::Driver;
use phy_watchdog::hardware::RobotFile;
use phy_workspaces::files::embodied;
use phy_workspaces::journal::Journal;
use phy_workspaces::profile::Profile;
use phy_workspaces::task::{Remark, Tone};
use phy_workspaces::trajectory::Trajectory;
use phy_workspaces::{Problem, RobotFolder, Workspace, text};

use super::fleet_history;
use crate::exit::Failure;
use crate::{Registry, output};

/// Keeps a simulated run out of a workspace of real robots.
pub(crate) const REAL_SETTING: &str = "real_robots";

/// For journals from before the length of a tick was kept: that of every real driver then.
pub(crate) const REAL_TICK: Duration = Duration::from_millis(20);

pub(crate) fn holds_real_run(workspace: &Workspace) -> bool {
    let journal = Journal::open_to_read(&workspace.journal_file()).ok().flatten();
    journal.is_some_and(|journal| matches!(journal.setting(REAL_SETTING), Ok(Some(true))))
}

/// The length of the ticks that a real run's motion is counted in, which are those of its first robot.
pub(crate) fn real_tick(
    workspace: &Workspace,
    journal: &Journal,
    motion: &Trajectory,
) -> Result<Duration, Problem> {
    let frame = motion.segments().first().and_then(|segment| segment.frames().ok()?.pop());
    let filmed = frame.iter().flat_map(|frame| &frame.robots).map(|robot| &robot.id);
    let first = filmed.chain(workspace.robots().iter().map(|robot| &robot.id)).next();
    Ok(journal.tick_of(first.map_or("", String::as_str))?.unwrap_or(REAL_TICK))
}

/// As its EMBODIED.md has it.
pub(crate) fn stored_profile(robot: &RobotFolder) -> Option<Profile> {
    embodied::parse(&text::read(&robot.embodied_file()).ok()??).ok()?.profile
}

pub(crate) struct Fleet {
    pub files: Vec<RobotFile>,
    pub root: PathBuf,
}

impl Fleet {
    /// With no folder given, the same files always get the same one, in the user's data folder.
    pub fn load(paths: &[PathBuf], folder: Option<&Path>) -> Result<Self, Failure> {
        let mut files = paths
            .iter()
            .map(|path| RobotFile::load(path))
            .collect::<Result<Vec<_>, _>>()
            .map_err(Failure::bad_input)?;
        files.sort_by(|a, b| a.id().cmp(b.id()));
        if let Some([first, second]) = files.array_windows().find(|[a, b]| a.id() == b.id()) {
            let cause = format!("{} has the id `{}` too", first.path().display(), first.id());
            return Err(second.problem("id", cause).remedy("give each robot its own").into());
        }
        let root = match folder {
            Some(folder) => folder.to_owned(),
            None => fleet_history::default_root(&files)?,
        };
        if Workspace::open(&root).is_ok_and(|workspace| workspace.scenario_file().exists()) {
            return Err(Problem::new("this workspace holds a simulated run")
                .in_file(&root)
                .remedy("choose a new folder")
                .into());
        }
        Ok(Self { files, root })
    }

    pub fn open_drivers(&self, registry: &Registry) -> Result<Vec<Box<dyn Driver>>, Failure> {
        let drivers =
            self.files.iter().map(|file| registry.open_robot(file)).collect::<Result<Vec<_>, _>>()?;
        let mut owners: BTreeMap<String, &RobotFile> =
            self.files.iter().map(|file| (file.id().to_owned(), file)).collect();
        for (file, driver) in self.files.iter().zip(&drivers) {
            for node in driver.scene().nodes {
                if let Some(other) = owners.insert(node.id.clone(), file) {
                    let problem = Problem::new(format!(
                        "the ref `{}` is also used by {}",
                        node.id,
                        other.path().display()
                    ));
                    return Err(problem.in_file(file.path()).remedy("give one of them another `id`").into());
                }
            }
        }
        Ok(drivers)
    }

    pub fn workspace(&self) -> Result<Workspace, Problem> {
        let workspace = Workspace::create(
            &self.root,
            &self.files.iter().map(|file| file.id().to_owned()).collect::<Vec<_>>(),
        )?;
        let journal = Journal::open(&workspace.journal_file())?;
        journal.set_setting(REAL_SETTING, &true)?;
        fleet_history::record(&journal, &self.files)?;
        Agent::install_files(&workspace, false)?;
        let hints = fleet_history::hints(workspace.root(), &self.files);
        let recent = journal.remarks_after(journal.remark_count()?.saturating_sub(10))?;
        for text in hints {
            output::warn(&format!("warning: {text}"));
            // The dashboard covers the terminal, and shows the transcript.
            if recent.iter().all(|remark| remark.text != text) {
                let seconds = recent.last().map_or(0.0, |remark| remark.seconds);
                journal.add_remark(&Remark {
                    seconds,
                    speaker: "watchdog".to_owned(),
                    text,
                    tone: Tone::Plain,
                })?;
            }
        }
        Ok(workspace)
    }
}
