//! One camera's thread. It opens the source when a frame is wanted, and keeps it open while that goes on sending.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use super::picture::Frame;
use super::splitter::Splitter;
use super::{FROZEN, FROZEN_AFTER, command, url};
use crate::locked;

/// A stream that nobody has asked for this long is closed, so that other programs can have the camera.
const LINGER: Duration = Duration::from_secs(60);
/// A source that nobody waits for is no stream if it has been silent for this long.
const QUIET: Duration = Duration::from_secs(1);
/// A frame that arrived this long ago will do for a step, and a stream is decoded this long after a step.
const FRESH: Duration = Duration::from_millis(120);
const STALE: Duration = Duration::from_millis(500);
const CLOSING_TIME: Duration = Duration::from_millis(700);

/// Empty until the camera has answered, or has failed to. Whoever gives up on it fills it too, which ends its taking.
pub(super) type Shot = Arc<OnceLock<Result<Arc<Frame>, String>>>;

#[derive(Clone)]
pub(super) enum Source {
    Url(String),
    Command { program: String, arguments: Vec<String>, folder: PathBuf },
}

struct Wish {
    shot: Shot,
    /// The frame may be no older.
    since: Instant,
    deadline: Instant,
}

pub(super) struct Feed {
    source: Source,
    pub timeout: Duration,
    /// How old a frame of a stream may be as it arrives.
    pub latency: Duration,
    recent: Arc<Mutex<Recent>>,
    /// From the first wish on: the way to the thread, and what closes when that has ended.
    thread: Mutex<Option<(Sender<Wish>, Receiver<()>)>>,
}

impl Feed {
    pub fn new(source: Source, timeout: Duration, latency: Duration) -> Self {
        Self { source, timeout, latency, recent: Arc::default(), thread: Mutex::default() }
    }

    pub fn lateness(&self) -> String {
        format!("none came within {} s", self.timeout.as_secs_f64())
    }

    /// Whether it has sent nothing but its last picture for longer than a policy may steer by one.
    pub fn is_repeating(&self) -> bool {
        locked(&self.recent)
            .last
            .as_ref()
            .is_some_and(|last| last.is_repeated && last.arrived.elapsed() > STALE)
    }

    /// The newest frame, however old, and when it came.
    pub fn last(&self) -> Option<(Arc<Frame>, Instant)> {
        locked(&self.recent).last.as_ref().map(|last| (Arc::clone(&last.frame), last.arrived))
    }

    /// The newest frame if that is fresh, and otherwise the next. It does not block.
    pub fn follow(&self) -> Shot {
        let (now, mut recent) = (Instant::now(), locked(&self.recent));
        recent.followed = Some(now);
        let fresh = recent
            .last
            .as_ref()
            .filter(|last| now < last.arrived + FRESH)
            .map(|last| Arc::clone(&last.frame));
        drop(recent);
        match fresh {
            Some(frame) => Arc::new(Ok(frame).into()),
            None => self.ask(now.checked_sub(self.latency + FRESH).unwrap_or(now)),
        }
    }

    /// For the next frame that is no older than `since`. It does not block.
    pub fn ask(&self, since: Instant) -> Shot {
        let (shot, deadline) = (Shot::default(), Instant::now() + self.timeout + self.latency);
        let mut thread = locked(&self.thread);
        let (wishes, _) = thread.get_or_insert_with(|| {
            let ((wishes, inbox), (alive, has_ended)) = (mpsc::channel(), mpsc::channel());
            let (source, latency, lateness) = (self.source.clone(), self.latency, self.lateness());
            let recent = Arc::clone(&self.recent);
            let _ = std::thread::Builder::new().name("camera".to_owned()).spawn(move || {
                Reader { inbox, wishes: Vec::new(), latency, lateness, recent }.run(&source);
                drop(alive);
            });
            (wishes, has_ended)
        });
        if wishes.send(Wish { shot: Arc::clone(&shot), since, deadline }).is_err() {
            let _ = shot.set(Err("its thread has ended".to_owned()));
        }
        shot
    }
}

/// The camera's command ends with it.
impl Drop for Feed {
    fn drop(&mut self) {
        if let Some((wishes, has_ended)) = locked(&self.thread).take() {
            drop(wishes);
            let _ = has_ended.recv_timeout(CLOSING_TIME);
        }
    }
}

struct Reader {
    inbox: Receiver<Wish>,
    wishes: Vec<Wish>,
    latency: Duration,
    lateness: String,
    recent: Arc<Mutex<Recent>>,
}

#[derive(Default)]
struct Recent {
    last: Option<LastFrame>,
    /// When a step last wanted a frame.
    followed: Option<Instant>,
    decoding: usize,
}

impl Recent {
    fn is_followed(&self) -> bool {
        self.followed.is_some_and(|then| then.elapsed() < FRESH)
    }
}

#[derive(Clone)]
struct LastFrame {
    /// Of its first copy, if it is repeated.
    arrived: Instant,
    is_repeated: bool,
    frame: Arc<Frame>,
    first_seen: Instant,
    /// Of the camera. A drawn picture has none, and may well stay the same.
    has_noise: bool,
}

impl Reader {
    fn run(mut self, source: &Source) {
        while let Ok(wish) = self.inbox.recv() {
            self.wishes.push(wish);
            while self.collect() && !self.wishes.is_empty() {
                self.read(source);
            }
        }
    }

    /// Takes in new wishes and drops those that are over. `false` once the camera is no more.
    fn collect(&mut self) -> bool {
        let is_alive = loop {
            match self.inbox.try_recv() {
                Ok(wish) => self.wishes.push(wish),
                Err(error) => break error == TryRecvError::Empty,
            }
        };
        for late in self.wishes.iter().filter(|wish| wish.deadline < Instant::now()) {
            let _ = late.shot.set(Err(self.lateness.clone()));
        }
        self.wishes.retain(|wish| wish.shot.get().is_none());
        is_alive
    }

    /// One connection, or one run of the command.
    fn read(&mut self, source: &Source) {
        let (opened, mut splitter, mut last_picture) = (Instant::now(), Splitter::default(), None);
        let (mut last_wanted, mut first_byte, mut is_hung_up) = (opened, None, false);
        let patience = self.wishes.iter().map(|wish| wish.deadline).max().unwrap_or(opened) - opened;
        let mut take_in = |bytes: &[u8]| {
            let (now, is_alive) = (Instant::now(), self.collect());
            last_wanted =
                if self.wishes.is_empty() && !locked(&self.recent).is_followed() { last_wanted } else { now };
            first_byte = first_byte.or((!bytes.is_empty()).then_some(now));
            if let Some(picture) = splitter.push(bytes)? {
                let sent = last_picture.and(first_byte.take()).and_then(|at| at.checked_sub(self.latency));
                self.deliver(picture, sent.unwrap_or(opened).max(opened));
                last_picture = Some(now);
            }
            let is_streaming =
                last_picture.is_some_and(|last| now < last + QUIET) && now < last_wanted + LINGER;
            let is_awaited = !self.wishes.is_empty() && now < last_picture.unwrap_or(opened) + patience;
            is_hung_up = !is_alive || !(is_streaming || is_awaited);
            Ok(!is_hung_up)
        };
        let ended = match source {
            Source::Url(address) => url::read(address, &mut take_in),
            Source::Command { program, arguments, folder } => {
                command::read(program, arguments, folder, &mut take_in)
            }
        };
        if last_picture.is_none() && !is_hung_up {
            let why = ended.err().unwrap_or_else(|| splitter.objection());
            self.wishes.drain(..).for_each(|wish| drop(wish.shot.set(Err(why.clone()))));
        }
    }

    /// It is decoded on another thread, since a stream that is not read hands over old frames later.
    fn deliver(&mut self, picture: Vec<u8>, taken: Instant) {
        let shots = Vec::from_iter(self.wishes.extract_if(.., |wish| wish.since <= taken).map(|it| it.shot));
        let (recent, arrived) = (Arc::clone(&self.recent), Instant::now());
        {
            let mut recent = locked(&recent);
            if shots.is_empty() && (!recent.is_followed() || recent.decoding > 0) {
                return;
            }
            recent.decoding += 1;
        }
        let _ = std::thread::Builder::new().name("decoding".to_owned()).spawn(move || {
            // Somebody waits for the shot, even if a decoder panics on what the camera sent.
            let decoded = std::panic::catch_unwind(|| Frame::decode(&picture));
            let frame = decoded.unwrap_or_else(|_| Err("its picture cannot be read".to_owned()));
            let frame = frame.and_then(|frame| unless_frozen(Arc::new(frame), arrived, &recent));
            locked(&recent).decoding -= 1;
            shots.iter().for_each(|shot| drop(shot.set(frame.clone())));
        });
    }
}

/// Frames are compared outside the lock, which the control thread takes too.
fn unless_frozen(frame: Arc<Frame>, arrived: Instant, recent: &Mutex<Recent>) -> Result<Arc<Frame>, String> {
    let last = locked(recent).last.clone();
    let newest = match last {
        Some(last) if last.frame == frame && last.has_noise && last.first_seen.elapsed() > FROZEN_AFTER => {
            return Err(FROZEN.to_owned());
        }
        // A sensor with noise never gives the same picture twice, so this one is as old as it was.
        Some(last) if last.frame == frame && last.has_noise => LastFrame { is_repeated: true, ..last },
        Some(last) if last.frame == frame => LastFrame { arrived, ..last },
        last => {
            let has_noise = last.is_some_and(|it| it.has_noise || it.frame.differs_all_over(&frame));
            LastFrame {
                frame: Arc::clone(&frame),
                arrived,
                is_repeated: false,
                first_seen: Instant::now(),
                has_noise,
            }
        }
    };
    locked(recent).last = Some(newest);
    Ok(frame)
}
