//! Keeps each step's observation and action. Pictures are drawn and files written here, off the control thread.

mod files;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;
use std::time::Instant;

use phy_hal::target::{Sensed, Step};
use phy_workspaces::recording::Heading;
use phy_workspaces::{AtPath, Problem};

use self::files::Files;

/// With more steps than this waiting, simulated time waits too. Past twice as many, a real robot's have no pictures.
const MAX_PICTURED: usize = 16;
/// Past this, the disk has stalled for minutes, and steps are left out.
const MAX_WAITING: usize = 8192;

/// What a watchdog records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Recording {
    Nothing,
    /// Those of policies and of teleoperation.
    Streams,
    /// Planned motions too.
    Actions,
}

struct Sample {
    seconds: f64,
    taken: Instant,
    unix_s: f64,
    step: Step,
    sensed: Sensed,
}

enum Message {
    Begin(Box<Heading>),
    Sample(Box<Sample>),
    End { is_whole: bool },
}

/// Dropping it waits until all has been written.
pub(crate) struct Recorder {
    pub what: Recording,
    line: Option<Line>,
    takes: AtomicUsize,
    thread: Option<JoinHandle<()>>,
}

#[derive(Clone)]
struct Line {
    messages: Sender<(usize, Message)>,
    waiting: Arc<AtomicUsize>,
}

/// The recording of one action, until it is dropped.
pub(crate) struct Take {
    id: usize,
    line: Option<Line>,
    last: Option<u64>,
    is_whole: bool,
}

impl Recorder {
    /// `caught_up` is called when it is no longer behind.
    pub fn start(
        what: Recording,
        folder: PathBuf,
        caught_up: impl Fn() + Send + 'static,
    ) -> Result<Self, Problem> {
        let ((messages, inbox), waiting) = (mpsc::channel(), Arc::<AtomicUsize>::default());
        let line = Line { messages, waiting: Arc::clone(&waiting) };
        let thread = std::thread::Builder::new()
            .name("recorder".to_owned())
            .spawn(move || write_all(&inbox, folder, &waiting, caught_up))
            .at_path("start a thread", "recorder".as_ref())?;
        Ok(Self { what, line: Some(line), takes: AtomicUsize::new(0), thread: Some(thread) })
    }

    pub fn begin(&self, heading: Heading) -> Take {
        let take = Take {
            id: self.takes.fetch_add(1, Ordering::Relaxed),
            line: self.line.clone(),
            last: None,
            is_whole: true,
        };
        take.send(Message::Begin(Box::new(heading)));
        take
    }

    pub fn is_behind(&self) -> bool {
        self.line.as_ref().is_some_and(|line| line.waiting.load(Ordering::SeqCst) >= MAX_PICTURED)
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.line = None;
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Take {
    fn send(&self, message: Message) {
        let _ = self.line.as_ref().map(|line| line.messages.send((self.id, message)));
    }

    pub fn is_new(&self, step: &Step) -> bool {
        self.last != Some(step.number)
    }

    pub fn add(&mut self, seconds: f64, step: Step, mut sensed: Sensed) {
        self.last = Some(step.number);
        let Some(Line { waiting, .. }) = &self.line else { return };
        if waiting.load(Ordering::SeqCst) < MAX_WAITING {
            if waiting.fetch_add(1, Ordering::SeqCst) > 2 * MAX_PICTURED {
                (sensed.frame, sensed.cameras) = (Box::new(Default::default), Vec::new());
            }
            let unix_s = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
            self.send(Message::Sample(Box::new(Sample {
                seconds,
                taken: Instant::now(),
                unix_s,
                step,
                sensed,
            })));
        } else {
            self.is_whole = false;
        }
    }
}

impl Drop for Take {
    fn drop(&mut self) {
        self.send(Message::End { is_whole: self.is_whole });
    }
}

fn write_all(
    inbox: &Receiver<(usize, Message)>,
    folder: PathBuf,
    waiting: &AtomicUsize,
    caught_up: impl Fn(),
) {
    let mut writer = Writer { folder, takes: HashMap::new() };
    for (id, message) in inbox {
        let is_sample = matches!(message, Message::Sample(_));
        writer.write(id, message);
        if is_sample && waiting.fetch_sub(1, Ordering::SeqCst) == MAX_PICTURED {
            caught_up();
        }
    }
}

struct Writer {
    folder: PathBuf,
    takes: HashMap<usize, Files>,
}

impl Writer {
    /// A take ends at its first error, so that its recording has no gap in the middle.
    fn write(&mut self, id: usize, message: Message) {
        let is_last = matches!(message, Message::End { .. });
        let written = match message {
            Message::Begin(heading) => {
                self.takes.insert(id, Files::new(&self.folder, *heading));
                Ok(())
            }
            Message::Sample(sample) => self.takes.get_mut(&id).map_or(Ok(()), |files| files.add(*sample)),
            Message::End { is_whole: true } => self.takes.get_mut(&id).map_or(Ok(()), Files::close),
            Message::End { is_whole: false } => Err(Problem::new("the disk did not keep up")),
        };
        if let Err(problem) = written {
            tracing::warn!(%problem, "some steps of this action are not recorded");
            self.takes.remove(&id).inspect(Files::mark_incomplete);
        } else if is_last {
            self.takes.remove(&id);
        }
    }
}
