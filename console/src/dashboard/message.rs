//! What reaches the model, and what it asks to be done.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossterm::event::Event;
use phy_graphics::Bitmap;
use phy_workspaces::Problem;
use phy_workspaces::chronicle::{Act, Dated};
use phy_workspaces::control::{
    CameraFrame, CameraId, Injection, Request, Speed, Status, Steer, Stop, Telemetry,
};
use phy_workspaces::evidence::Reading;
use phy_workspaces::figure::Figure;
use phy_workspaces::files::lessons::Note;
use phy_workspaces::files::queue::Entry;
use phy_workspaces::files::sessions;
use phy_workspaces::geometry::Point;
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Scene;
use phy_workspaces::task::Remark;

use super::Opening;
use super::notice::Notice;

pub(super) enum Message {
    /// With the time at which it was read.
    Input(Event, Instant),
    Resized,
    /// For the screen, and not for the model.
    Terminal(Notice),
    Camera(Box<LiveFrame>),
    /// With the time that it took to come, if it answers a beat.
    Status(Box<Status>, Option<Duration>),
    Telemetry(Box<Telemetry>),
    Figure(Option<Arc<Figure>>),
    /// With the latch on disk, if there is one.
    NoWatchdog(Option<Stop>),
    StopSent,
    Notice(String),
    AgentEnded(String),
    Feed(Box<Update>),
    Evidence(Box<Witness>),
    Cursor(Cursor),
    Quit,
}

pub(super) enum Update {
    Scene(Read<Scene>),
    Queue(usize, Read<Vec<Entry>>),
    Lessons(Read<Vec<Note>>),
    Sessions(Read<Vec<sessions::Session>>),
    Profile(Box<Profile>),
    /// What the journal has gained, or with `is_whole` all that it holds.
    Journal {
        remarks: Vec<Remark>,
        entries: Vec<Dated>,
        is_whole: bool,
    },
    /// What a model has asked the operator, while that waits for an answer.
    Question(Option<String>),
    /// Where a robot stood at some time of a recording.
    Visit {
        robot: String,
        seconds: f64,
        place: Point,
    },
}

/// A file as it was read.
pub(super) struct Read<T> {
    pub parsed: Result<T, Problem>,
    pub text: String,
    /// When it was written. A recording has no such time.
    pub written: Option<Instant>,
}

impl<T> Read<T> {
    pub fn of(text: String, parse: impl FnOnce(&str) -> Result<T, Problem>) -> Self {
        Self { parsed: parse(&text), text, written: None }
    }
}

/// A real camera's newest frame.
pub(super) struct LiveFrame {
    pub camera: CameraId,
    pub photo: Option<Arc<Bitmap>>,
    /// Without its file.
    pub facts: CameraFrame,
    pub received: Instant,
}

/// An action, by its robot and id.
pub(super) type ActionKey = (String, String);

/// The evidence of an action, before and after it.
pub(super) struct Witness {
    pub action: ActionKey,
    pub sides: [Option<Sight>; 2],
}

pub(super) struct Sight {
    pub readings: Vec<Reading>,
    pub picture: Option<Arc<Bitmap>>,
}

/// Where a replay stands, in the run's seconds.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Cursor {
    pub seconds: f64,
    pub end: f64,
    pub is_playing: bool,
    pub speed: Speed,
    pub failures: Arc<[f64]>,
    /// The stretches whose motion was not recorded.
    pub unrecorded: Arc<[Range<f64>]>,
    /// The earliest moment from which a fork can go on.
    pub first_fork: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Transport {
    PlayOrPause,
    Speed(Speed),
    By(f64),
    To(f64),
    /// To the next or the previous moment at which anything began or ended.
    Step {
        is_forward: bool,
    },
    Failure {
        is_forward: bool,
    },
}

#[derive(Debug, PartialEq)]
pub(super) enum Effect {
    Stop(&'static str),
    Send(Request),
    Steer(Steer),
    /// Done to the files, and then journalled.
    Act(Act),
    LoadEvidence(ActionKey),
    /// Asks for one frame.
    Watch(CameraId),
    Transport(Transport),
    Edit(PathBuf),
    Leave(ExitReason),
}

/// Why the dashboard has ended.
#[derive(Debug, PartialEq)]
pub(crate) enum ExitReason {
    Quit,
    Fork { seconds: f64, seed: Option<u64>, fault: Option<Injection>, opening: Opening },
}
