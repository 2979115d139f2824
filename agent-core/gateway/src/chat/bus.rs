//! From the channels to the router. Strangers and doubles end here, and a stop goes round it.

use std::collections::{HashSet, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender, TrySendError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use phy_agent_core::chat::{Address, Channel, Inbox, Incoming, Recipient, Trouble};
use phy_workspaces::Problem;
use phy_workspaces::control::means_stop;
use phy_workspaces::text::{digest, excerpt};

use super::backoff::Backoff;
use super::{Notifier, Outbox};
use crate::locked;
use crate::workspace_api::WorkspaceApi;

const MAX_QUEUED: usize = 1024;
/// The messages that are remembered, so that they act once. Any before them are too old to act anyway.
const REMEMBERED: usize = 2000;
const HEARD: &str = "heard/";
const NAMED_STRANGERS: usize = 100;
/// A connection that has lasted this long was sound.
const SOUND_AFTER: Duration = Duration::from_secs(30);
/// A platform may ban a bot that keeps coming back with a bad token.
const LONG_REST: Duration = Duration::from_secs(600);

/// A message of a listed sender, seen for the first time.
pub(crate) struct Heard {
    pub from: Address,
    /// Names the message among those of all channels.
    pub key: String,
    pub message: Incoming,
    pub received: Instant,
}

pub(crate) struct Bus {
    api: Arc<WorkspaceApi>,
    outbox: Arc<Outbox>,
    notifier: Arc<Notifier>,
    /// `None` once the gateway is closing.
    queue: Mutex<Option<SyncSender<Heard>>>,
    /// Newest first.
    heard: Mutex<VecDeque<String>>,
    strangers: Mutex<HashSet<String>>,
}

/// The bus's end of one channel.
pub(crate) struct Listener {
    bus: Arc<Bus>,
    channel: String,
    allowed: Vec<String>,
    is_connected: AtomicBool,
}

impl Bus {
    pub fn open(
        api: &Arc<WorkspaceApi>,
        outbox: &Arc<Outbox>,
        notifier: &Arc<Notifier>,
    ) -> Result<(Arc<Self>, Receiver<Heard>), Problem> {
        let mut heard: Vec<(String, i64)> = api.reader().settings_under(HEARD)?;
        heard.sort_by_key(|(_, microsecond)| std::cmp::Reverse(*microsecond));
        let (sender, queue) = mpsc::sync_channel(MAX_QUEUED);
        let bus = Self {
            api: Arc::clone(api),
            outbox: Arc::clone(outbox),
            notifier: Arc::clone(notifier),
            queue: Mutex::new(Some(sender)),
            heard: Mutex::new(heard.into_iter().map(|(key, _)| key).collect()),
            strangers: Mutex::default(),
        };
        Ok((Arc::new(bus), queue))
    }

    pub fn listener(self: &Arc<Self>, channel: &str, allowed: &[String]) -> Arc<Listener> {
        Arc::new(Listener {
            bus: Arc::clone(self),
            channel: channel.to_owned(),
            allowed: allowed.into(),
            is_connected: AtomicBool::new(false),
        })
    }

    /// The router ends when it has dealt with what was accepted.
    pub fn close(&self) {
        *locked(&self.queue) = None;
    }

    /// From now on, the message is a double after a restart too.
    pub fn remember(&self, key: &str) -> Result<(), Problem> {
        let forgotten = {
            let mut heard = locked(&self.heard);
            let kept = heard.len().min(REMEMBERED);
            heard.split_off(kept)
        };
        let journal = self.api.writer();
        journal.transaction(|| {
            forgotten.iter().try_for_each(|key| journal.remove_setting(&format!("{HEARD}{key}")))?;
            journal.set_setting(&format!("{HEARD}{key}"), &jiff::Timestamp::now().as_microsecond())
        })
    }

    /// However old the message is, since a stop is never the unsafe choice.
    fn stop(self: &Arc<Self>, Heard { from, key, message, .. }: Heard) {
        let bus = Arc::clone(self);
        self.api.estop(&format!("{} on {}", message.sender, from.channel), move |confirmation| {
            bus.outbox.say(&from, &format!("{confirmation}. Only somebody at the machine can reset it."));
            let _ = bus.remember(&key);
        });
    }
}

impl Recipient for Listener {
    fn connected(&self) {
        if !self.is_connected.swap(true, Ordering::SeqCst) {
            self.bus.notifier.note(&format!("{} is connected", self.channel));
        }
    }

    fn advise(&self, message: &Incoming, advice: &str) -> bool {
        let is_heard = self.allowed.contains(&message.sender);
        if is_heard {
            let to = Address { channel: self.channel.clone(), chat: message.chat.clone() };
            let (outbox, advice) = (Arc::clone(&self.bus.outbox), advice.to_owned());
            // The journal may be busy, and the channel's next message may be a stop.
            std::thread::spawn(move || outbox.say(&to, &advice));
        }
        is_heard
    }

    fn deliver(&self, message: Incoming) -> bool {
        let bus = &self.bus;
        if !self.allowed.contains(&message.sender) {
            let (mut strangers, sender) = (locked(&bus.strangers), excerpt(&message.sender));
            if strangers.len() < NAMED_STRANGERS && strangers.insert(sender.clone()) {
                let chat = excerpt(&message.chat);
                bus.notifier.note(&format!(
                    "{}: {sender} in the chat {chat} is not in `allow`, and is not heard",
                    self.channel
                ));
            }
            return true;
        }
        let from = Address { channel: self.channel.clone(), chat: message.chat.clone() };
        let key = digest(format!("{from} {}", message.id).as_bytes())[..20].to_owned();
        let mut heard = locked(&bus.heard);
        if heard.contains(&key) {
            return true;
        }
        let new = Heard { from, key: key.clone(), message, received: Instant::now() };
        if means_stop(&new.message.text) {
            bus.stop(new);
        } else {
            match locked(&bus.queue).as_ref().map(|queue| queue.try_send(new).err()) {
                Some(None) => {}
                // Were it to come again, it would stand in the way of a stop.
                Some(Some(TrySendError::Full(_))) => {
                    tracing::warn!(channel = self.channel, "a message was dropped, as too many wait");
                    return true;
                }
                _ => return false,
            }
        }
        heard.push_front(key);
        true
    }
}

impl Listener {
    /// The channel's name, and whether its platform answers.
    pub fn health(&self) -> (&str, bool) {
        (&self.channel, self.is_connected.load(Ordering::SeqCst))
    }

    pub fn keep_listening(self: Arc<Self>, channel: &dyn Channel) {
        let inbox = Inbox::new(self.clone());
        let (mut backoff, bus) = (Backoff::default(), &self.bus);
        loop {
            let began = Instant::now();
            let ended = channel.listen(&inbox);
            let was_connected = self.is_connected.swap(false, Ordering::SeqCst);
            if began.elapsed() > SOUND_AFTER && was_connected {
                backoff = Backoff::default();
            }
            let why = ended.as_ref().err().map_or("its connection ended".to_owned(), ToString::to_string);
            let line = format!(
                "{} hears nothing, not even /stop: {}",
                self.channel,
                bus.outbox.without_secrets(&why)
            );
            if locked(&bus.queue).is_none() {
                return;
            }
            if was_connected || backoff.is_fresh() || matches!(ended, Err(Trouble::Lasting(_))) {
                bus.notifier.note(&format!("{line}; it will try again"));
            }
            std::thread::sleep(backoff.next().max(match ended {
                Err(Trouble::Wait(wait)) => wait,
                Err(Trouble::Lasting(_)) => LONG_REST,
                _ => Duration::ZERO,
            }));
        }
    }
}
