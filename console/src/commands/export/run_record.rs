//! All that a workspace records of its run, with times in seconds on the drivers' clocks.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use phy_workspaces::action::Record;
use phy_workspaces::chronicle::{Dated, Entry};
use phy_workspaces::control::{Audit, Input};
use phy_workspaces::evidence::{Phase, Reading};
use phy_workspaces::files::environment::Environment;
use phy_workspaces::journal::Journal;
use phy_workspaces::scene::Scene;
use phy_workspaces::task::{Remark, Task, Verdict};
use phy_workspaces::{PictureFile, Problem, RobotFolder, Workspace};

use super::motion::Motion;
use crate::host::{self, REAL_TICK, Reported, Stage};

/// For journals from before the length of a tick was kept.
const SIMULATED_TICK: Duration = Duration::from_millis(4);

pub(super) struct RunRecord {
    pub title: String,
    pub seed: Option<u64>,
    /// Its motion is then what was measured and believed, and no truth is known.
    pub is_real: bool,
    /// By robot.
    pub joint_names: BTreeMap<String, Vec<String>>,
    pub tasks: Vec<Judged>,
    pub spans: Vec<ActionSpan>,
    pub remarks: Vec<Remark>,
    pub stops_s: Vec<f64>,
    /// As believed at the end.
    pub scene: Scene,
    /// The simulator's truth, about the task that has the title for its id.
    pub audit: Option<Audit>,
    pub motion: Motion,
    pub end_s: f64,
    /// What could not be included, and why.
    pub gaps: Vec<String>,
}

pub(super) struct Judged {
    pub task: Task,
    pub verdicts: Vec<(f64, Verdict)>,
}

pub(super) struct ActionSpan {
    pub record: Record,
    pub start_s: f64,
    /// `None` if it has not ended.
    pub end_s: Option<f64>,
    pub sights: Vec<Sight>,
}

pub(super) struct Sight {
    pub phase: Phase,
    pub seconds: f64,
    pub readings: Vec<Reading>,
    pub picture: Option<PictureFile>,
}

impl RunRecord {
    pub fn read(workspace: &Workspace) -> Result<Self, Problem> {
        let nothing = || {
            Problem::new("nothing has been recorded here")
                .in_file(workspace.root())
                .remedy("run a scenario or a robot in this workspace first")
        };
        let journal = Journal::open_to_read(&workspace.journal_file())?.ok_or_else(nothing)?;
        let mut gaps = Vec::new();
        let mut note = |what: &str, problem: Problem| gaps.push(format!("{what}: {problem}"));
        let stage = workspace.scenario_file().exists().then(|| Stage::stored(workspace));
        let stage = stage
            .and_then(|stage| stage.map_err(|why| note("the run's name and seed are missing", why)).ok());
        let scene = Environment::read(&workspace.environment_file()).map(|file| file.scene());
        let scene = scene.map_err(|why| note("the map is empty", why)).unwrap_or_default();

        let records = journal.actions_after(0)?;
        let is_real = host::holds_real_run(workspace);
        let default = if is_real { REAL_TICK } else { SIMULATED_TICK };
        let tick_s = |robot: &str| Ok::<_, Problem>(journal.tick_of(robot)?.unwrap_or(default).as_secs_f64());
        let span = |record: Record| ActionSpan::read(workspace, &journal, tick_s(&record.robot)?, record);
        let spans: Vec<ActionSpan> = records.into_iter().map(span).collect::<Result<_, _>>()?;
        let first_tick_s = tick_s(workspace.robots().first().map_or("", |robot| &robot.id))?;
        let stops = journal.inputs()?.into_iter().filter(|(_, input)| matches!(input, Input::Stop { .. }));
        let stops_s: Vec<f64> = stops.map(|(tick, _)| tick as f64 * first_tick_s).collect();
        let remarks = journal.remarks_after(0)?;
        let ends = spans.iter().map(|span| span.end_s.unwrap_or(span.start_s)).chain(stops_s.iter().copied());
        let end_s = ends.chain(remarks.iter().map(|remark| remark.seconds)).fold(0.0, f64::max);

        let moved_s =
            spans.iter().filter(|span| span.record.started_tick.is_some()).filter_map(|span| span.end_s);
        let trajectory = journal.trajectory()?;
        let motion = if workspace.scenario_file().exists() {
            Motion::of(&trajectory, first_tick_s, moved_s.fold(0.0, f64::max), &mut gaps)
        } else if is_real && trajectory.last_tick().is_some() {
            // Each real robot has its own clock, so its actions do not tell where the recording should end.
            Motion::of(
                &trajectory,
                host::real_tick(workspace, &journal, &trajectory)?.as_secs_f64(),
                0.0,
                &mut gaps,
            )
        } else {
            Motion::default()
        };
        let end_s = motion.frames.last().filter(|_| is_real).map_or(end_s, |last| end_s.max(last.seconds));
        let joints = |robot: &RobotFolder| {
            let profile = host::stored_profile(robot)?;
            Some((profile.id, profile.limits.joints.into_iter().map(|joint| joint.name).collect()))
        };
        let pictures = spans.iter().flat_map(|span| &span.sights).filter_map(|sight| sight.picture.as_ref());
        let lost =
            pictures.collect::<BTreeSet<_>>().into_iter().filter(|picture| !picture.is_there()).count();
        gaps.extend((lost > 0).then(|| format!("evidence pictures that are missing: {lost}")));
        let folder_name = || workspace.root().file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self {
            title: stage.as_ref().map_or_else(folder_name, |(stage, _)| stage.scenario.name().to_owned()),
            is_real,
            joint_names: workspace.robots().iter().filter_map(joints).collect(),
            seed: stage.map(|(stage, _)| stage.seed),
            tasks: judged_tasks(&journal, end_s)?,
            audit: Reported::read(&journal)?.map(|reported| reported.audit),
            spans,
            remarks,
            stops_s,
            scene,
            motion,
            end_s,
            gaps,
        })
    }

    pub fn sights(&self) -> impl DoubleEndedIterator<Item = (&ActionSpan, &Sight)> {
        self.spans.iter().flat_map(|span| span.sights.iter().map(move |sight| (span, sight)))
    }

    /// Those that were asked to act.
    pub fn robots(&self) -> BTreeSet<&str> {
        self.spans.iter().map(|span| span.record.robot.as_str()).collect()
    }
}

impl ActionSpan {
    fn read(workspace: &Workspace, journal: &Journal, tick_s: f64, record: Record) -> Result<Self, Problem> {
        let seconds = |tick: u64| tick as f64 * tick_s;
        let mut sights = Vec::new();
        for phase in [Phase::Before, Phase::After] {
            sights.extend(journal.evidence(&record.robot, &record.action.id, phase)?.map(|evidence| Sight {
                phase,
                seconds: seconds(evidence.tick),
                picture: evidence.picture.and_then(|stored| PictureFile::named(workspace, &stored)),
                readings: evidence.readings,
            }));
        }
        let start_s = seconds(record.started_tick.or(record.ended_tick).unwrap_or(record.seen_tick));
        Ok(Self { start_s, end_s: record.ended_tick.map(seconds), sights, record })
    }
}

/// Only the event log dates a verdict. In a journal without one, verdicts stand at the end.
fn judged_tasks(journal: &Journal, end_s: f64) -> Result<Vec<Judged>, Problem> {
    let mut dated: BTreeMap<String, Vec<(f64, Verdict)>> = BTreeMap::new();
    for Dated { seconds, entry, .. } in journal.entries_after(0)? {
        if let Entry::Verdict { task, verdict } = entry {
            dated.entry(task).or_default().push((seconds, verdict));
        }
    }
    let judged = |task: Task| {
        let verdicts = match dated.remove(&task.id) {
            Some(verdicts) => verdicts,
            None => journal.verdicts(&task.id)?.into_iter().map(|verdict| (end_s, verdict)).collect(),
        };
        Ok(Judged { task, verdicts })
    };
    journal.tasks()?.into_iter().map(judged).collect()
}
