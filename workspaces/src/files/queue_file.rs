//! ACTION.md on disk, shared with writers that know nothing of our lock.
//!
//! We never overwrite the file. We exchange it with the new version and keep the displaced one for a
//! while, so a write that landed in it, before or after the exchange, is still found.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::queue::{Entry, MAX_WAITING_BYTES, Queue, require_unique_ids};
use super::unclear_stops;
use crate::action::Action;
use crate::platform;
use crate::store::{self};
use crate::{AtPath, Problem, RobotFolder, text};

/// The exchange is safe without the lock, so a frozen holder delays us no longer than this.
const LOCK_PATIENCE: Duration = Duration::from_millis(100);

#[derive(Clone, Debug)]
pub struct QueueFile {
    path: PathBuf,
    displaced: PathBuf,
}

/// The queue as it was read for a change, under the lock.
pub struct Draft {
    pub queue: Queue,
    /// Whether the file was empty or missing, as it is for a moment under a writer that truncates.
    pub was_blank: bool,
    pub digest: String,
    _lock: Option<File>,
}

impl QueueFile {
    pub fn of(robot: &RobotFolder) -> Self {
        Self { path: robot.action_file(), displaced: robot.path.join(".displaced") }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn read(&self) -> Result<Queue, Problem> {
        self.parse(&text::read_bytes(&self.path)?.unwrap_or_default())
    }

    pub fn draft(&self) -> Result<Draft, Problem> {
        self.draft_from(None)
    }

    /// `known` is a queue and the digest of the content that it stands for. It saves parsing that content again.
    pub fn draft_from(&self, known: Option<(Queue, String)>) -> Result<Draft, Problem> {
        // Where the lock cannot even be created, the file must still be read: it may hold a stop.
        let lock = store::lock(&self.path, LOCK_PATIENCE).ok().flatten();
        let bytes = text::read_bytes(&self.path)?.unwrap_or_default();
        let (was_blank, digest) = (bytes.trim_ascii().is_empty(), short_digest(&bytes));
        let known = known.filter(|(_, known)| *known == digest);
        let queue = known.map_or_else(|| self.parse(&bytes), |(queue, _)| Ok(queue))?;
        Ok(Draft { queue, was_blank, digest, _lock: lock })
    }

    /// What stands for the file's present content; a `Draft` and `publish` give the same.
    pub fn digest(&self) -> Option<String> {
        Some(short_digest(&text::read_bytes(&self.path).ok()??))
    }

    pub fn publish(&self, draft: &Draft) -> Result<String, Problem> {
        self.replace(draft, draft.queue.render())
    }

    /// Like `publish`, but finished entries that `may_go` leave early if the file has grown long.
    pub fn publish_shedding(
        &self,
        draft: &mut Draft,
        may_go: impl Fn(&Entry) -> bool,
    ) -> Result<String, Problem> {
        let mut content = draft.queue.render();
        if content.len() > MAX_WAITING_BYTES {
            draft.queue.shed(content.len() - MAX_WAITING_BYTES, may_go);
            content = draft.queue.render();
        }
        self.replace(draft, content)
    }

    fn replace(&self, draft: &Draft, content: String) -> Result<String, Problem> {
        let room = if content.len() > MAX_WAITING_BYTES { draft.queue.require_room() } else { Ok(()) };
        let content =
            room.and_then(|()| text::within_limit(content)).map_err(|problem| problem.in_file(&self.path))?;
        // The name holds the two contents that need no second look: the one replaced, and the new one.
        let digest = short_digest(content.as_bytes());
        let name = format!("{}-{digest}-{}.md", draft.digest, text::fresh_id());
        let staged = self.displaced.join(name);
        if !self.displaced.is_dir() {
            fs::create_dir_all(&self.displaced).at_path("create", &self.displaced)?;
        }
        store::stage(&staged, &content, &self.path)?;
        platform::exchange(&staged, &self.path).at_path("replace", &self.path)?;
        Ok(digest)
    }

    /// Makes what has been published outlast a loss of power.
    pub fn sync(&self) -> Result<(), Problem> {
        let folder = self.path.parent().unwrap_or(&self.path);
        File::open(folder).and_then(|folder| folder.sync_all()).at_path("sync", folder)
    }

    pub fn append(&self, actions: impl IntoIterator<Item = Action>) -> Result<(), Problem> {
        let mut draft = self.draft()?;
        for entry in actions.into_iter().map(Entry::pending) {
            entry.require_readable().map_err(|problem| problem.in_file(&self.path))?;
            draft.queue.entries.push(entry);
        }
        require_unique_ids(&draft.queue.entries).map_err(|problem| problem.in_file(&self.path))?;
        self.publish(&draft).map(drop)
    }

    /// The ids of the unfinished stops in a file that cannot be read as a queue. One may be empty.
    pub fn stops_in_unclear(path: &Path) -> Vec<String> {
        unclear_stops::open_stop_actions(path)
    }

    /// The displaced files that are being kept. The watchdog looks them over and removes them.
    pub fn displaced(&self) -> Vec<PathBuf> {
        fs::read_dir(&self.displaced).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
    }

    /// What another writer put into a displaced file, if anything, and the name that marks it as dealt with.
    pub fn late_write(displaced: &Path) -> Result<Option<(Queue, PathBuf)>, Problem> {
        let bytes = text::read_bytes(displaced)?.unwrap_or_default();
        let digest = short_digest(&bytes);
        if displaced.file_name().is_some_and(|name| name.to_string_lossy().contains(&digest)) {
            return Ok(None);
        }
        let queue =
            text::decode(&bytes).and_then(|text| Queue::parse(&text)).map_err(|p| p.in_file(displaced))?;
        Ok(Some((queue, displaced.with_file_name(format!("{digest}-{}.md", text::fresh_id())))))
    }

    fn parse(&self, bytes: &[u8]) -> Result<Queue, Problem> {
        text::decode(bytes)
            .and_then(|text| Queue::parse(&text))
            .map_err(|problem| problem.in_file(&self.path))
    }
}

fn short_digest(bytes: &[u8]) -> String {
    text::digest(bytes)[..16].to_owned()
}
