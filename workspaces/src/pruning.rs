//! Removing what is old from a workspace. Actions, tasks and verdicts stay, so nothing can run twice for it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use jiff::Timestamp;

use crate::journal::{Horizon, Journal};
use crate::runtime::results::Artifacts;
use crate::store::Lease;
use crate::{AtPath, PictureFile, Problem, RobotFolder, Workspace};

/// What is from before this is old.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cutoff(Timestamp);

impl Cutoff {
    pub fn ago(age: Duration) -> Self {
        Self(Timestamp::now().checked_sub(age).unwrap_or_default().max(Timestamp::UNIX_EPOCH))
    }
}

impl std::fmt::Display for Cutoff {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.0}", self.0)
    }
}

/// Files and whole folders.
#[derive(Debug, Default)]
pub struct Files {
    pub paths: Vec<PathBuf>,
    pub bytes: u64,
}

impl Files {
    /// Those directly in `folder` in which nothing has been written since.
    pub fn older_than(cutoff: &Cutoff, folder: &Path, may_go: impl Fn(&PathBuf) -> bool) -> Self {
        Self::among(old_entries(cutoff, folder), may_go)
    }

    fn among(mut old: Sizes, may_go: impl Fn(&PathBuf) -> bool) -> Self {
        old.retain(|path, _| may_go(path));
        Self { bytes: old.values().sum(), paths: old.into_keys().collect() }
    }

    pub fn remove(&self) -> Result<(), Problem> {
        self.paths.iter().try_for_each(|path| {
            if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
                .at_path("remove", path)
        })
    }
}

/// In bytes.
type Sizes = BTreeMap<PathBuf, u64>;

/// It looks at every file under the folder, and a recording has thousands.
fn old_entries(cutoff: &Cutoff, folder: &Path) -> Sizes {
    let if_old = |path: PathBuf| {
        let (bytes, written) = measure(&path)?;
        (Timestamp::try_from(written).ok()? < cutoff.0).then_some((path, bytes))
    };
    entries(folder).filter_map(if_old).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Its size, and when any of it was last written. Links are not followed.
fn measure(path: &Path) -> Option<(u64, SystemTime)> {
    let metadata = path.symlink_metadata().ok()?;
    // Merely reading a workspace makes and touches these. Any other empty file may be about to be filled.
    let is_trace = match path.extension().and_then(|it| it.to_str()) {
        Some("sqlite-shm") => true,
        Some("sqlite-wal" | "lock") => metadata.len() == 0,
        _ => false,
    };
    match metadata.is_dir() {
        true => entries(path).try_fold((0, SystemTime::UNIX_EPOCH), |(bytes, written), inner| {
            measure(&inner).map(|inner| (bytes + inner.0, written.max(inner.1)))
        }),
        false => {
            Some((metadata.len(), if is_trace { SystemTime::UNIX_EPOCH } else { metadata.modified().ok()? }))
        }
    }
}

/// The recordings of each task that has one which is not `old`. What was left of its episode would pass for the whole.
fn kept_episodes(
    workspace: &Workspace,
    journal: &Journal,
    old: &Sizes,
) -> Result<BTreeSet<PathBuf>, Problem> {
    let mut episodes: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
    for (folder, heading) in workspace.recordings() {
        let Ok(heading) = heading else { continue };
        let record = journal.action(&heading.robot, &heading.action)?;
        if let Some(task) = record.and_then(|record| record.action.terms.task) {
            episodes.entry(task).or_default().push(folder);
        }
    }
    episodes.retain(|_, folders| folders.iter().any(|folder| !old.contains_key(folder)));
    Ok(episodes.into_values().flatten().collect())
}

pub fn is_in_use(workspace: &Workspace) -> bool {
    workspace.robots().iter().any(RobotFolder::is_served) || Lease::is_held(&workspace.agent_lease_file())
}

/// What would go.
pub struct Pruning {
    /// It is no later than the start of a task that has not ended.
    pub cutoff: Cutoff,
    pub pictures: Files,
    pub recordings: Files,
    pub artifacts: Files,
    pub rows: u64,
    horizon: Option<Horizon>,
}

impl Pruning {
    pub fn plan(workspace: &Workspace, cutoff: &Cutoff) -> Result<Self, Problem> {
        let (file, evidence) = (workspace.journal_file(), workspace.root().join("evidence"));
        let journal = file.exists().then(|| Journal::open(&file)).transpose()?;
        let begun = journal.as_ref().map(Journal::start_of_open_tasks).transpose()?.flatten();
        let cutoff =
            begun.and_then(|stamp| stamp.parse().ok()).map_or(*cutoff, |begun| Cutoff(begun).min(*cutoff));
        let is_filled = |folder: &PathBuf| entries(folder).next().is_some();
        let artifacts = Files::older_than(&cutoff, &workspace.shared().join(Artifacts::FOLDER), is_filled);
        let recordings = old_entries(&cutoff, &workspace.recordings_folder());
        let (mut pictures, mut rows, mut horizon, mut kept) = (Files::default(), 0, None, BTreeSet::new());
        if let Some(journal) = &journal {
            let path_of =
                |stored: &str| PictureFile::named(workspace, stored).map(|file| evidence.join(file.name()));
            let old = old_entries(&cutoff, &evidence);
            let uses = Vec::from_iter(
                journal.picture_uses()?.into_iter().filter_map(|(it, uses)| Some((path_of(&it)?, uses))),
            );
            // Evidence has no date, but a picture is written when it is first used.
            let dated =
                uses.iter().filter(|(path, _)| old.contains_key(path)).map(|(_, [first, _])| *first).max();
            let found = journal.horizon(format!("{:.6}", cutoff.0), dated.unwrap_or(0))?;
            let unused =
                uses.into_iter().filter(|(_, [_, last])| *last <= found.evidence).map(|(path, _)| path);
            let unused = BTreeSet::from_iter(unused);
            pictures = Files::among(old, |path| unused.contains(path));
            (rows, horizon) = (journal.rows_before(&found)?, Some(found));
            kept = kept_episodes(workspace, journal, &recordings)?;
        }
        let recordings = Files::among(recordings, |folder| !kept.contains(folder) && is_filled(folder));
        Ok(Self { cutoff, pictures, recordings, artifacts, rows, horizon })
    }

    pub fn carry_out(&self, workspace: &Workspace) -> Result<(), Problem> {
        // First, since the journal needs room to change.
        [&self.pictures, &self.recordings, &self.artifacts].into_iter().try_for_each(Files::remove)?;
        let Some(horizon) = self.horizon.as_ref().filter(|_| self.rows > 0) else { return Ok(()) };
        let journal = Journal::open(&workspace.journal_file())?;
        journal.remove_before(horizon)?;
        // That would hold up a watchdog, which fills the freed pages instead.
        if is_in_use(workspace) { Ok(()) } else { journal.shrink() }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tempfile::TempDir;

    use super::*;
    use crate::action::{Action, Outcome, Terms};
    use crate::chronicle::Entry;
    use crate::evidence::{Evidence, Phase};
    use crate::recording::HEADING_FILE;
    use crate::task::{Decision, Priority, Task, TaskState, Verdict};

    const DAY: Duration = Duration::from_secs(86_400);

    fn blank() -> (TempDir, Workspace, Journal) {
        let folder = tempfile::tempdir().unwrap();
        let workspace = Workspace::create(folder.path(), &["arm".to_owned()]).unwrap();
        let journal = Journal::open(&workspace.journal_file()).unwrap();
        (folder, workspace, journal)
    }

    fn write(workspace: &Workspace, name: &str, content: &str, days_ago: u32) {
        let path = workspace.root().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        fs::File::open(&path).unwrap().set_modified(SystemTime::now() - DAY * days_ago).unwrap();
    }

    fn look(journal: &Journal, robot: &str, id: &str, picture: Option<&str>) {
        journal.add_action(robot, &Action { id: id.to_owned(), ..Action::default() }, 0).unwrap();
        let evidence = Evidence { picture: picture.map(str::to_owned), ..Evidence::default() };
        journal.add_evidence(robot, id, Phase::After, &evidence).unwrap();
    }

    fn has_evidence(journal: &Journal, robot: &str, id: &str) -> bool {
        journal.evidence(robot, id, Phase::After).unwrap().is_some()
    }

    /// Later than all that has been stamped.
    fn now() -> Cutoff {
        std::thread::sleep(Duration::from_millis(2));
        Cutoff::ago(Duration::ZERO)
    }

    fn prune(workspace: &Workspace, cutoff: Cutoff) {
        Pruning::plan(workspace, &cutoff).unwrap().carry_out(workspace).unwrap();
    }

    #[test]
    fn an_old_picture_that_is_seen_again_makes_no_new_evidence_old() {
        let (_folder, workspace, journal) = blank();
        for (id, name) in [("a", "shelf"), ("b", "table"), ("c", "shelf"), ("d", "shelf")] {
            let name = format!("evidence/{name}.png");
            write(&workspace, &name, "png", 40);
            look(&journal, "arm", id, Some(&name));
        }
        for _ in 0..2 {
            prune(&workspace, Cutoff::ago(DAY * 30));
            assert_eq!(["b", "c", "d"].map(|id| has_evidence(&journal, "arm", id)), [false, true, true]);
        }
        assert_eq!(entries(&workspace.root().join("evidence")).count(), 1);
    }

    #[test]
    fn an_old_step_does_not_date_another_robots_action_of_its_id() {
        let (_folder, workspace, journal) = blank();
        look(&journal, "arm", "a1", None);
        let (id, outcome) = (Some("a1".to_owned()), Outcome::completed(""));
        journal.add_entry(0.0, &Entry::Step { plan: 0, index: 0, id, review: None, outcome }).unwrap();
        let cutoff = now();
        look(&journal, "dog", "a1", None);
        look(&journal, "dog", "a2", None);
        prune(&workspace, cutoff);
        assert_eq!(["arm", "dog"].map(|robot| has_evidence(&journal, robot, "a1")), [false, true]);
    }

    #[test]
    fn a_session_whose_trace_is_still_empty_is_not_old() {
        let (_folder, workspace, _) = blank();
        write(&workspace, "artifacts/runtime/running/trace.jsonl", "", 0);
        assert!(Pruning::plan(&workspace, &Cutoff::ago(DAY)).unwrap().artifacts.paths.is_empty());
    }

    #[test]
    fn an_episode_goes_whole_or_not_at_all() {
        let (_folder, workspace, journal) = blank();
        for (id, task, days_ago) in [("a", "over", 40), ("b", "astride", 40), ("c", "astride", 20)] {
            let terms = Terms { task: Some(task.to_owned()), ..Terms::default() };
            journal.add_action("arm", &Action { id: id.to_owned(), terms, ..Action::default() }, 0).unwrap();
            let heading = json!({"format": 1, "robot": "arm", "driver": "", "action": id, "control_hz": 30.0, "joints": []});
            write(&workspace, &format!("recordings/{id}/{HEADING_FILE}"), &heading.to_string(), days_ago);
        }
        let pruning = Pruning::plan(&workspace, &Cutoff::ago(DAY * 30)).unwrap();
        assert_eq!(pruning.recordings.paths, [workspace.recordings_folder().join("a")]);
        let heading = workspace.recordings_folder().join("a").join(HEADING_FILE);
        assert_eq!(pruning.recordings.bytes, heading.metadata().unwrap().len());
    }

    #[test]
    fn old_exchanges_go_and_a_conversation_that_goes_on_stays_whole() {
        let (_folder, workspace, journal) = blank();
        let say = |name: &str| journal.add_to_conversation(name, 0.0, &"hello").unwrap();
        let names = ["exchanges", "open", "idle"];
        names.into_iter().for_each(say);
        let cutoff = now();
        names.into_iter().take(2).for_each(say);
        prune(&workspace, cutoff);
        assert_eq!(names.map(|name| journal.conversation::<String>(name).unwrap().len()), [1, 2, 0]);
    }

    #[test]
    fn a_repair_keeps_the_numbers_by_which_steps_name_their_plans() {
        let (_folder, workspace, journal) = blank();
        journal.add_entry(0.0, &Entry::Lesson).unwrap();
        let number = journal.add_entry(0.0, &Entry::Lesson).unwrap();
        drop(journal);
        prune(&workspace, now());
        let salvaged = Journal::salvage(&workspace.journal_file()).unwrap();
        let entries = salvaged.journal.entries_after(0).unwrap();
        assert_eq!(Vec::from_iter(entries.iter().map(|dated| dated.number)), [number]);
    }

    #[test]
    fn a_fork_of_a_pruned_run_has_every_task_and_verdict_up_to_its_moment() {
        let (folder, workspace, journal) = blank();
        let judge = |id: &str, seconds: f64, decision: Decision, state: TaskState| {
            let task = Task { state, ..Task::new(id, "tidy up", Vec::new(), Priority::Normal) };
            let verdict = Verdict { decision, checks: Vec::new() };
            journal.add_verdict(&task, &verdict).unwrap();
            journal.add_entry(seconds, &Entry::Verdict { task: id.to_owned(), verdict }).unwrap();
            journal.save_task(&task).unwrap();
            journal.add_entry(seconds, &Entry::Task { task }).unwrap();
        };
        judge("old", 1.0, Decision::Success, TaskState::Succeeded);
        judge("astride", 2.0, Decision::ReplanRequired, TaskState::Running);
        let cutoff = now();
        judge("astride", 3.0, Decision::Failure, TaskState::Failed);
        judge("later", 9.0, Decision::Success, TaskState::Succeeded);
        prune(&workspace, cutoff);
        assert_eq!(journal.entries_after(0).unwrap().len(), 4);

        let fork = Journal::open(&folder.path().join("fork.sqlite")).unwrap();
        fork.copy_until(&journal, 1250, 5.0).unwrap();
        assert_eq!(fork.tasks().unwrap(), journal.tasks().unwrap()[..2]);
        let decisions =
            |id: &str| Vec::from_iter(fork.verdicts(id).unwrap().into_iter().map(|it| it.decision));
        assert_eq!(
            ["old", "astride", "later"].map(decisions),
            [vec![Decision::Success], vec![Decision::ReplanRequired, Decision::Failure], vec![]]
        );
    }
}
