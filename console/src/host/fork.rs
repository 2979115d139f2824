//! A new run that begins at a moment of a recorded one.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use phy_sim::{Scenario, Simulator};
use phy_watchdog::{Driver, StoredRun};
use phy_workspaces::chronicle::{Act, Entry};
use phy_workspaces::control::Injection;
use phy_workspaces::files::{lessons, sessions};
use phy_workspaces::journal::Journal;
use phy_workspaces::task::TaskState;
use phy_workspaces::time::clock_face;
use phy_workspaces::{AtPath, Problem, store, text};

use super::Stage;
use super::stage::OWN_SCENARIO_SETTING;

impl Stage {
    /// The new workspace holds the whole run up to that moment, so it replays from the start like any other.
    pub fn fork(
        &self,
        seconds: f64,
        injections: &[Injection],
        folder: Option<&Path>,
    ) -> Result<Self, Problem> {
        let source = Journal::open(&self.workspace.journal_file())?;
        let mut simulator = Simulator::new(&self.scenario, self.seed);
        let (clock, run) = (simulator.clock(), StoredRun::read(&simulator, &source)?);
        let end_s = clock.seconds(run.last_tick);
        if clock.ticks(seconds) > run.last_tick {
            return Err(
                Problem::new(format!("the run ends at {}", clock_face(end_s))).in_file(self.workspace.root())
            );
        }
        if let Some(why) =
            run.unrepeatable.as_ref().filter(|_| clock.ticks(seconds) < run.first_tick_to_fork())
        {
            return Err(Problem::new(format!("the run cannot be simulated up to that moment, as {why}"))
                .in_file(self.workspace.root())
                .remedy(format!("fork it at its end, with `--fork-at {end_s}`")));
        }
        if let Some(folder) =
            folder.filter(|folder| fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()))
        {
            return Err(Problem::new("this folder is not empty")
                .in_file(folder)
                .remedy("a fork needs a new one"));
        }
        let written = Scenario::load(&self.workspace.scenario_file())?;
        let perception = Some(self.scenario.perception());
        let fork = Self::prepare_with(written, self.faults, perception, Some(self.seed), folder)?;
        let journal = Journal::open(&fork.workspace.journal_file())?;
        let is_own = source.setting(OWN_SCENARIO_SETTING)? == Some(true);
        journal.set_setting(OWN_SCENARIO_SETTING, &is_own)?;
        if let Err(problem) =
            phy_watchdog::fork(&mut simulator, (&source, clock.ticks(seconds)), &journal, injections)
        {
            // It was empty a moment ago, and half a fork would pass for a fresh run.
            let _ = fs::remove_dir_all(fork.workspace.root());
            return Err(problem);
        }
        let from = format!("{} at {}", self.workspace.root().display(), clock_face(seconds));
        journal.add_entry(seconds, &Entry::Act { act: Act::Fork { from } })?;
        self.copy_files(&fork, lesson_count(&source)?.saturating_sub(lesson_count(&journal)?))?;
        for mut task in journal.tasks()? {
            // The world may differ now, so a verdict on the scenario no longer stands.
            if task.id == self.scenario.name() {
                task.state = TaskState::Running;
                journal.save_task(&task)?;
            }
            sessions::publish(&fork.workspace.sessions_file(), &task)?;
        }
        Ok(fork)
    }

    fn copy_files(&self, fork: &Self, later_lessons: usize) -> Result<(), Problem> {
        if let Some(text) = text::read(&self.workspace.lessons_file())? {
            store::write(&fork.workspace.lessons_file(), &lessons::without_last(&text, later_lessons)?)?;
        }
        copy_pictures(&self.workspace.root().join("evidence"), &fork.workspace.root().join("evidence"))
    }
}

/// Each is dated now, since `prune` goes by the date. A hard link would keep the old one, and so would `fs::copy` on macOS.
fn copy_pictures(source: &Path, target: &Path) -> Result<(), Problem> {
    fs::create_dir_all(target).at_path("create", target)?;
    let stored = fs::read_dir(source).into_iter().flatten().flatten();
    // A copy would turn a link to any file into a picture.
    stored.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file())).try_for_each(|picture| {
        let (from, to) = (picture.path(), target.join(picture.file_name()));
        let mut original = File::open(&from).at_path("read", &from)?;
        File::create(&to)
            .and_then(|mut copy| io::copy(&mut original, &mut copy))
            .map(drop)
            .at_path("write", &to)
    })
}

fn lesson_count(journal: &Journal) -> Result<usize, Problem> {
    Ok(journal.entries_after(0)?.iter().filter(|dated| dated.entry == Entry::Lesson).count())
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use phy_workspaces::pruning::{Cutoff, Files};

    use super::*;

    #[test]
    fn a_forks_pictures_are_new_to_prune_and_a_link_is_not_copied() {
        let folder = tempfile::tempdir().unwrap();
        let [source, target] = ["source", "target"].map(|name| folder.path().join(name));
        fs::create_dir(&source).unwrap();
        fs::write(source.join("old.png"), "png").unwrap();
        File::open(source.join("old.png")).unwrap().set_modified(UNIX_EPOCH).unwrap();
        std::os::unix::fs::symlink("old.png", source.join("link.png")).unwrap();
        copy_pictures(&source, &target).unwrap();
        assert_eq!(fs::read_to_string(target.join("old.png")).unwrap(), "png");
        assert!(!target.join("link.png").exists());
        let cutoff = Cutoff::ago(Duration::from_secs(3600));
        assert_eq!([&source, &target].map(|it| Files::older_than(&cutoff, it, |_| true).paths.len()), [1, 0]);
    }
}
