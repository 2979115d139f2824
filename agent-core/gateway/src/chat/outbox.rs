//! What is to be sent. It waits in the journal, so that neither a rate limit nor a restart loses it.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use jiff::Timestamp;
use phy_agent_core::EvidenceImage;
use phy_agent_core::chat::{Address, Channel, Part, Trouble};
use phy_workspaces::Problem;
use phy_workspaces::access::Secret;
use phy_workspaces::text::{digest, excerpt};
use phy_workspaces::time::Moment;
use serde::{Deserialize, Serialize};

use super::backoff::Backoff;
use super::media::{LIFETIME, Media};
use super::split;
use crate::locked;
use crate::workspace_api::WorkspaceApi;

/// For one channel. Past this, the oldest are dropped.
const MAX_WAITING: usize = 500;
const TIDY_PERIOD: Duration = Duration::from_secs(3600);

#[derive(Serialize, Deserialize)]
struct Letter {
    chat: String,
    written: Timestamp,
    /// The same on the monotonic clock, by which it expires unless the machine has restarted.
    #[serde(default)]
    posted: Option<Moment>,
    #[serde(flatten)]
    content: Content,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Content {
    Text(String),
    /// Its name in the media store.
    Picture(String),
}

/// A channel, with the name that the settings give it.
pub(crate) type Named = (String, Arc<dyn Channel>);

struct Line {
    channel: Arc<dyn Channel>,
    wake: SyncSender<()>,
}

pub(crate) struct Outbox {
    api: Arc<WorkspaceApi>,
    media: Media,
    lines: BTreeMap<String, Line>,
    secrets: Vec<Secret>,
    /// The last letter's. Each has a higher one than all before it, also across a restart.
    number: Mutex<i64>,
    /// The chats that are told what nobody in particular has asked for.
    pub notified: Vec<Address>,
}

fn prefix(channel: &str) -> String {
    format!("outbox/{channel}/")
}

impl Outbox {
    pub fn start(
        api: &Arc<WorkspaceApi>,
        channels: &[Named],
        notified: Vec<Address>,
        secrets: Vec<Secret>,
    ) -> Arc<Self> {
        let (mut lines, mut couriers) = (BTreeMap::new(), Vec::new());
        for (name, channel) in channels {
            let (wake, wakes) = mpsc::sync_channel(1);
            lines.insert(name.clone(), Line { channel: Arc::clone(channel), wake });
            couriers.push((name.clone(), wakes));
        }
        let (api, media) = (Arc::clone(api), Media::of(api.home()));
        let outbox = Arc::new(Self { api, media, lines, secrets, number: Mutex::new(0), notified });
        let waiting = outbox.lines.keys().flat_map(|name| outbox.waiting(name).unwrap_or_default());
        *locked(&outbox.number) = waiting.filter_map(|(number, _)| number.parse().ok()).max().unwrap_or(0);
        for (name, wakes) in couriers {
            let outbox = Arc::clone(&outbox);
            std::thread::spawn(move || outbox.carry(&name, &wakes));
        }
        outbox
    }

    pub fn without_secrets(&self, text: &str) -> String {
        self.secrets.iter().fold(text.to_owned(), |text, secret| secret.hide_in(&text))
    }

    pub fn has_channels(&self) -> bool {
        !self.lines.is_empty()
    }

    pub fn say(&self, to: &Address, text: &str) {
        let Some(Line { channel, .. }) = self.lines.get(&to.channel) else {
            return tracing::warn!(channel = ?excerpt(&to.channel), "there is no such channel to tell");
        };
        let parts =
            split::parts(&self.without_secrets(text), channel.max_length(), |letter| channel.escape(letter));
        self.post(to, parts.into_iter().map(Content::Text));
    }

    pub fn show(&self, to: &Address, image: &EvidenceImage) {
        match self.media.keep(&image.png) {
            Ok(name) => self.post(to, [Content::Picture(name)].into_iter()),
            Err(problem) => self.say(to, &format!("a picture cannot be sent: {}", problem.cause)),
        }
    }

    fn post(&self, to: &Address, mut contents: impl Iterator<Item = Content>) {
        let Some(line) = self.lines.get(&to.channel) else { return };
        let (mut number, journal, written) = (locked(&self.number), self.api.writer(), Timestamp::now());
        let posted = journal.transaction(|| {
            contents.try_for_each(|content| {
                *number = written.as_microsecond().max(*number + 1);
                let letter = Letter { chat: to.chat.clone(), written, posted: Some(Moment::now()), content };
                journal.set_setting(&format!("{}{number:020}", prefix(&to.channel)), &letter)
            })
        });
        if let Err(problem) = posted {
            tracing::error!(%problem, "a chat cannot be told");
        }
        let _ = line.wake.try_send(());
    }

    fn waiting(&self, channel: &str) -> Result<Vec<(String, Letter)>, Problem> {
        self.api.reader().settings_under(&prefix(channel))
    }

    /// What is not sent by then is sent after the next start.
    pub fn flush(&self, timeout: Duration) {
        let deadline = Instant::now() + timeout;
        let has_letters = |channel: &String| self.waiting(channel).is_ok_and(|letters| !letters.is_empty());
        while self.lines.keys().any(has_letters) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn carry(&self, name: &str, wakes: &Receiver<()>) {
        let Some(Line { channel, .. }) = self.lines.get(name) else { return };
        let (mut backoff, mut free_at) = (Backoff::default(), BTreeMap::<String, Instant>::new());
        loop {
            let letters = self.waiting(name).unwrap_or_default();
            free_at.retain(|_, moment| *moment > Instant::now());
            // Each chat's letters keep their order, and one that must wait holds up no other chat.
            let Some((number, letter)) =
                letters.iter().find(|(_, letter)| !free_at.contains_key(&letter.chat))
            else {
                if letters.is_empty() {
                    self.media.tidy(SystemTime::now());
                }
                let soonest = free_at.values().min().filter(|_| !letters.is_empty());
                let _ = wakes.recv_timeout(
                    soonest.map_or(TIDY_PERIOD, |at| at.saturating_duration_since(Instant::now())),
                );
                continue;
            };
            let age = letter.posted.as_ref().and_then(Moment::elapsed);
            let age = age.unwrap_or_else(|| letter.written.duration_until(Timestamp::now()).unsigned_abs());
            let is_stale = letters.len() > MAX_WAITING || age > LIFETIME;
            let sent = match is_stale {
                true => Err(Trouble::Lasting("it has waited too long".to_owned())),
                false => self.send(channel.as_ref(), number, letter),
            };
            if let Err(trouble) = &sent {
                tracing::warn!(channel = name, trouble = ?self.without_secrets(&trouble.to_string()), "not sent");
            }
            match sent {
                Err(Trouble::Wait(wait)) => std::thread::sleep(wait.clamp(Backoff::FIRST, TIDY_PERIOD)),
                Err(Trouble::Passing(_)) => std::thread::sleep(backoff.next()),
                Ok(()) | Err(_) => {
                    // Otherwise it would be sent again and again.
                    while self.api.writer().remove_setting(&format!("{}{number}", prefix(name))).is_err() {
                        std::thread::sleep(backoff.next());
                    }
                    backoff = Backoff::default();
                    free_at.extend(
                        (!is_stale)
                            .then(|| (letter.chat.clone(), Instant::now() + channel.gap(&letter.chat))),
                    );
                }
            }
        }
    }

    fn send(&self, channel: &dyn Channel, number: &str, letter: &Letter) -> Result<(), Trouble> {
        let id = &digest(format!("{number} {}", letter.chat).as_bytes())[..20];
        match &letter.content {
            Content::Text(text) => channel.send(&letter.chat, id, Part::Text(text)),
            Content::Picture(name) => {
                let png = self
                    .media
                    .fetch(name)
                    .ok_or_else(|| Trouble::Lasting("its picture has expired".to_owned()))?;
                channel.send(&letter.chat, id, Part::Png(&png))
            }
        }
    }
}
