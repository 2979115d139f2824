//! The Markdown files as they were last read, and what has just changed in them.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use phy_workspaces::files::lessons::Note;
use phy_workspaces::files::queue::Entry;
use phy_workspaces::files::sessions;
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Scene;
use phy_workspaces::{Problem, Workspace};

use crate::dashboard::content::{Row, document};
use crate::dashboard::message::Read;

const MARK_TIME: Duration = Duration::from_secs(3);

/// The workspace's files.
pub(in crate::dashboard) struct Files {
    pub scene: Loaded<Scene>,
    /// With each robot's id.
    pub queues: Vec<(String, Loaded<Vec<Entry>>)>,
    pub lessons: Loaded<Vec<Note>>,
    pub sessions: Loaded<Vec<sessions::Session>>,
    pub profiles: BTreeMap<String, Profile>,
}

impl Files {
    pub(super) fn unread(workspace: &Workspace) -> Self {
        Self {
            scene: Loaded::default(),
            queues: workspace.robots().iter().map(|robot| (robot.id.clone(), Loaded::default())).collect(),
            lessons: Loaded::default(),
            sessions: Loaded::default(),
            profiles: BTreeMap::new(),
        }
    }
}

/// A file's last good content.
#[derive(Default)]
pub(in crate::dashboard) struct Loaded<T> {
    pub value: T,
    pub file: File,
}

#[derive(Default)]
pub(in crate::dashboard) struct File {
    /// What is wrong with it now.
    pub problem: Option<Problem>,
    pub written: Option<Instant>,
    /// How many times it has been read.
    pub version: u64,
    text: String,
    earlier: String,
    changed: Option<Instant>,
    /// When each row, by its key, last changed.
    changes: HashMap<String, Instant>,
    document: OnceCell<Vec<Row>>,
}

/// Content whose rows can be told apart.
pub(in crate::dashboard) trait Itemised {
    /// Each row's key, and whatever of it is worth a mark when it changes.
    fn items(&self) -> HashMap<String, String>;
}

impl<T: Itemised> Loaded<T> {
    pub fn take_in(&mut self, read: Read<T>) {
        let (file, now) = (&mut self.file, Instant::now());
        file.changes.retain(|_, at| at.elapsed() < MARK_TIME);
        match read.parsed {
            Ok(value) => {
                let before = std::mem::replace(&mut self.value, value).items();
                let is_new =
                    |(key, state): &(String, String)| file.version > 0 && before.get(key) != Some(state);
                let changed: Vec<_> = self.value.items().into_iter().filter(is_new).collect();
                file.changes.extend(changed.into_iter().map(|(key, _)| (key, now)));
                file.problem = None;
            }
            Err(problem) => file.problem = Some(problem),
        }
        if read.text != file.text {
            file.changed = (file.version > 0).then_some(now);
            file.earlier = std::mem::replace(&mut file.text, read.text);
        }
        (file.written, file.version, file.document) = (read.written, file.version + 1, OnceCell::new());
    }
}

impl File {
    pub fn has_just_changed(&self) -> bool {
        self.changed.is_some_and(|at| at.elapsed() < MARK_TIME)
    }

    pub fn is_new(&self, key: &str) -> bool {
        self.changes.get(key).is_some_and(|at| at.elapsed() < MARK_TIME)
    }

    /// Rendered only once somebody looks at it.
    pub fn document(&self) -> &[Row] {
        self.document.get_or_init(|| document::render(&self.text, &self.earlier, self.problem.as_ref()))
    }
}

impl Itemised for Scene {
    fn items(&self) -> HashMap<String, String> {
        let supports: HashMap<&str, &str> =
            self.edges.iter().map(|edge| (edge.source.as_str(), edge.target.as_str())).collect();
        let nodes = self.nodes.iter().map(|node| {
            let contents = node.vessel.as_ref().map(|vessel| (vessel.ph, &vessel.added_ml));
            (
                node.id.clone(),
                format!(
                    "{:?}",
                    (
                        supports.get(node.id.as_str()),
                        Vec::from_iter(self.states_of(&node.id)),
                        node.missing,
                        node.surveyed,
                        contents
                    )
                ),
            )
        });
        let robots = self
            .robots
            .iter()
            .map(|(id, robot)| (id.clone(), format!("{:?}", (&robot.holding, &robot.navigation.mode))));
        nodes.chain(robots).collect()
    }
}

impl Itemised for Vec<Entry> {
    fn items(&self) -> HashMap<String, String> {
        self.iter().map(|entry| (entry.action.id.clone(), entry.status_word().to_owned())).collect()
    }
}

impl Itemised for Vec<sessions::Session> {
    fn items(&self) -> HashMap<String, String> {
        self.iter()
            .map(|session| (session.id.clone(), format!("{} {:?}", session.status, session.priority)))
            .collect()
    }
}

impl Itemised for Vec<Note> {
    fn items(&self) -> HashMap<String, String> {
        self.iter().enumerate().map(|(place, note)| (place.to_string(), format!("{note:?}"))).collect()
    }
}
