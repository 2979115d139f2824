//! Reads the workspace for the panes, on a thread of its own, and only what has changed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use phy_workspaces::files::environment::Environment;
use phy_workspaces::files::lessons;
use phy_workspaces::files::queue::Entry;
use phy_workspaces::files::queue_file::QueueFile;
use phy_workspaces::files::sessions::{self, Session};
use phy_workspaces::journal::Journal;
use phy_workspaces::scene::{Node, Scene};
use phy_workspaces::store::{Fingerprint, Watch};
use phy_workspaces::task::{Check, Remark, Task, TaskState};
use phy_workspaces::{Problem, Workspace, text};

use super::model::Message;

const POLL_PERIOD: Duration = Duration::from_millis(250);
const LEAST_REST: Duration = Duration::from_millis(40);

pub(super) enum Update {
    Scene(Result<Scene, Problem>),
    Queue(usize, Result<Vec<Entry>, Problem>),
    Lessons(Result<Vec<String>, Problem>),
    Sessions(Result<Vec<Session>, Problem>),
    Remarks(Vec<Remark>),
    /// The running task or else the last, with its latest checks.
    Task(Box<Task>, Vec<Check>),
}

struct Feed {
    workspace: Workspace,
    seen: HashMap<PathBuf, Fingerprint>,
    journal: Option<Journal>,
    remarks: u64,
}

pub(super) fn spawn(workspace: &Workspace, messages: Sender<Message>) -> Watch {
    let (hint, hints) = mpsc::sync_channel(1);
    let keep_open = hint.clone();
    let mut feed = Feed { workspace: workspace.clone(), seen: HashMap::new(), journal: None, remarks: 0 };
    std::thread::spawn(move || {
        let _keep_open = keep_open;
        loop {
            let began = Instant::now();
            if !feed
                .updates()
                .into_iter()
                .all(|update| messages.send(Message::Feed(Box::new(update))).is_ok())
            {
                return;
            }
            // A huge queue that changes all the time is read less often, not all the time.
            std::thread::sleep(LEAST_REST.max(began.elapsed() * 8));
            let _ = hints.recv_timeout(POLL_PERIOD);
        }
    });
    let names = &["ACTION.md", "ENVIRONMENT.md", "LESSONS.md", "SESSIONS.md", "TASK.md"];
    Watch::new(&workspace.folders(), names, move || hint.try_send(()).unwrap_or(()))
}

impl Feed {
    fn has_changed(&mut self, path: &Path) -> bool {
        let fingerprint = Fingerprint::of(path);
        self.seen.insert(path.to_owned(), fingerprint) != Some(fingerprint)
    }

    fn updates(&mut self) -> Vec<Update> {
        let workspace = self.workspace.clone();
        let mut updates = Vec::new();
        if self.has_changed(&workspace.environment_file()) {
            updates.push(Update::Scene(
                Environment::read(&workspace.environment_file()).map(|file| scene_of(&file)),
            ));
        }
        for (index, robot) in workspace.robots().iter().enumerate() {
            if self.has_changed(&robot.action_file()) {
                updates.push(Update::Queue(index, QueueFile::of(robot).read().map(|queue| queue.entries)));
            }
        }
        let lessons_file = workspace.lessons_file();
        if self.has_changed(&lessons_file) {
            let read =
                text::read(&lessons_file).and_then(|text| lessons::summaries(&text.unwrap_or_default()));
            updates.push(Update::Lessons(read.map_err(|problem| problem.in_file(&lessons_file))));
        }
        let has_new_sessions = self.has_changed(&workspace.sessions_file());
        if has_new_sessions {
            updates.push(Update::Sessions(sessions::read(&workspace.sessions_file())));
        }
        if let Err(problem) = self.read_journal(has_new_sessions, &mut updates) {
            tracing::debug!(%problem);
        }
        updates
    }

    fn read_journal(&mut self, has_new_sessions: bool, updates: &mut Vec<Update>) -> Result<(), Problem> {
        if self.journal.is_none() {
            self.journal = Journal::open_to_read(&self.workspace.journal_file())?;
        }
        let Some(journal) = &self.journal else { return Ok(()) };
        let remarks = journal.remarks_after(self.remarks)?;
        if remarks.is_empty() && !has_new_sessions {
            return Ok(());
        }
        self.remarks += remarks.len() as u64;
        updates.push(Update::Remarks(remarks));
        if let Some(task) = journal.tasks()?.into_iter().max_by_key(|task| task.state == TaskState::Running) {
            let checks = journal.verdicts(&task.id)?.pop().map(|verdict| verdict.checks).unwrap_or_default();
            updates.push(Update::Task(Box::new(task), checks));
        }
        Ok(())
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
