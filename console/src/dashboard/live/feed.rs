//! Reads the workspace for the panes, on a thread of its own, and only what has changed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use phy_workspaces::files::environment::Environment;
use phy_workspaces::files::queue::Queue;
use phy_workspaces::files::{embodied, lessons, sessions};
use phy_workspaces::journal::Journal;
use phy_workspaces::scene::{Node, Scene};
use phy_workspaces::store::{Fingerprint, Watch};
use phy_workspaces::{Problem, Workspace, text};

use crate::dashboard::message::{Message, Read, Update};

const POLL_PERIOD: Duration = Duration::from_millis(250);
const LEAST_REST: Duration = Duration::from_millis(40);
const LONGEST_REST: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Feed {
    seen: HashMap<PathBuf, Fingerprint>,
    journal: Option<Journal>,
    remarks: u64,
    entries: u64,
    question: Option<String>,
}

pub(super) fn spawn(workspace: &Workspace, messages: Sender<Message>) -> Watch {
    let (hint, hints) = mpsc::sync_channel(1);
    let (keep_open, own_workspace) = (hint.clone(), workspace.clone());
    std::thread::spawn(move || {
        let (_keep_open, mut feed) = (keep_open, Feed::default());
        loop {
            let began = Instant::now();
            let updates = feed.updates(&own_workspace);
            // A huge queue that changes all the time is read less often, not all the time.
            let rest = (!updates.is_empty()).then(|| (began.elapsed() * 8).clamp(LEAST_REST, LONGEST_REST));
            if !updates.into_iter().all(|update| messages.send(Message::Feed(Box::new(update))).is_ok()) {
                return;
            }
            rest.into_iter().for_each(std::thread::sleep);
            let _ = hints.recv_timeout(POLL_PERIOD);
        }
    });
    let names = &["ACTION.md", "ENVIRONMENT.md", "LESSONS.md", "SESSIONS.md", "TASK.md"];
    Watch::new(&workspace.folders(), names, move || hint.try_send(()).unwrap_or(()))
}

impl Feed {
    /// `None` if the file is as it was.
    fn read<T>(&mut self, path: &Path, parse: impl FnOnce(&str) -> Result<T, Problem>) -> Option<Read<T>> {
        let fingerprint = Fingerprint::of(path);
        if self.seen.insert(path.to_owned(), fingerprint) == Some(fingerprint) {
            return None;
        }
        let read = match text::read(path) {
            Ok(text) => Read::of(text.unwrap_or_default(), parse),
            Err(problem) => Read::of(String::new(), |_| Err(problem)),
        };
        let age =
            path.metadata().and_then(|file| file.modified()).ok().map(|at| at.elapsed().unwrap_or_default());
        let written = age.and_then(|age| Instant::now().checked_sub(age));
        Some(Read { parsed: read.parsed.map_err(|problem| problem.in_file(path)), written, ..read })
    }

    fn updates(&mut self, workspace: &Workspace) -> Vec<Update> {
        let mut updates = Vec::new();
        for (index, robot) in workspace.robots().iter().enumerate() {
            let profile =
                self.read(&robot.embodied_file(), embodied::parse).and_then(|read| read.parsed.ok()?.profile);
            updates.extend(profile.map(|profile| Update::Profile(Box::new(profile))));
            let queue = self.read(&robot.action_file(), |text| Ok(Queue::parse(text)?.entries));
            updates.extend(queue.map(|read| Update::Queue(index, read)));
        }
        let scene = self.read(&workspace.environment_file(), |text| Ok(scene_of(&Environment::parse(text)?)));
        updates.extend(scene.map(Update::Scene));
        updates.extend(self.read(&workspace.lessons_file(), lessons::notes).map(Update::Lessons));
        updates.extend(self.read(&workspace.sessions_file(), sessions::parse).map(Update::Sessions));
        updates.extend(
            self.read_journal(workspace).inspect_err(|problem| tracing::debug!(%problem)).ok().flatten(),
        );
        if let Some(Ok(question)) = self.journal.as_ref().map(Journal::open_question)
            && question != self.question
        {
            self.question.clone_from(&question);
            updates.push(Update::Question(question));
        }
        updates
    }

    fn read_journal(&mut self, workspace: &Workspace) -> Result<Option<Update>, Problem> {
        if self.journal.is_none() {
            self.journal = Journal::open_to_read(&workspace.journal_file())?;
        }
        let Some(journal) = &self.journal else { return Ok(None) };
        self.remarks = self.remarks.max(journal.pruned_remark_count()?);
        let (remarks, entries) = (journal.remarks_after(self.remarks)?, journal.entries_after(self.entries)?);
        self.remarks += remarks.len() as u64;
        self.entries = entries.last().map_or(self.entries, |last| last.number);
        Ok((!remarks.is_empty() || !entries.is_empty()).then_some(Update::Journal {
            remarks,
            entries,
            is_whole: false,
        }))
    }
}

/// The original's simulator lists objects without a scene graph. Their unit is not stated, so they get no place.
fn scene_of(file: &Environment) -> Scene {
    let mut scene = file.scene();
    for (id, object) in file.listed_objects().unwrap_or_default() {
        if scene.node(&id).is_none() {
            let class = [object.class, object.location].into_iter().flatten().collect::<Vec<_>>().join(", ");
            scene.nodes.push(Node { id, class, ..Node::default() });
        }
    }
    scene
}
