//! What a driver offers to sessions beyond commands: observations as arrays, and chunks of actions.

mod array;
mod promise;
mod sensed;

pub use phy_model::chunk::{ActionSpace, Chunk, STREAM};
pub use phy_model::stream::{BELIEVED_PLACE, Stream};

pub use self::array::{Array, Frame};
pub use self::promise::{Code, Fault, Limit, Promise};
pub use self::sensed::{Exposure, Photo, Sensed};

/// The action that puts a remote target into its starting state. Only a session may ask for it.
pub const RESET: &str = "reset_target";

/// Like a driver's, no call may last long: each is answered through its promise, from any thread.
///
/// Chunks come while the command `STREAM` runs. It is started and stopped like any other, and ends by `finish`.
pub trait Target {
    fn terms(&self, robot: usize) -> Terms;

    fn sense(&mut self, robot: usize, sensed: Promise<Sensed>);

    /// The gate has checked the chunk against the terms. The next comes only once `done` is kept. A stop drops it.
    fn feed(&mut self, robot: usize, chunk: &Chunk, done: Promise<Feedback>);

    /// An operator's `joint_position` row for the first arm, which takes the place of the stream's own until `None`.
    fn intervene(&mut self, _robot: usize, _row: Option<&[f64]>) -> Result<(), Fault> {
        Err(Fault::new(Code::TargetStep, "this robot cannot be taken over"))
    }

    /// The operator's row that would keep the first arm as it has been told.
    fn commanded(&mut self, _robot: usize) -> Option<Vec<f64>> {
        None
    }

    /// The step that began last, if its commands can be recorded.
    fn step(&mut self, _robot: usize) -> Option<Step> {
        None
    }

    /// No more chunks will come, so the stream is to complete.
    fn finish(&mut self, robot: usize);

    /// The stream waits for a chunk. Time that can be held stands still meanwhile.
    fn is_starved(&self, _robot: usize) -> bool {
        false
    }

    /// Whether its ticks fail because the link to its server broke.
    fn is_cut_off(&self) -> bool {
        false
    }

    /// A session begins. This must move nothing.
    fn open(&mut self, _robot: usize, _briefing: &Briefing, opened: Promise<Description>) {
        opened.keep(Description::default());
    }

    fn close(&mut self, _robot: usize, closed: Promise<()>) {
        closed.keep(());
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Terms {
    /// `None` if it takes no chunks.
    pub actions: Option<ActionSpace>,
    /// What a `Stream` may choose in place of that.
    pub more_actions: Vec<ActionSpace>,
    /// It takes a chunk while the last still runs, and an operator's rows.
    pub takes_live_streams: bool,
    pub is_simulated: bool,
    pub stopping: Stopping,
    pub has_reset: bool,
}

impl Terms {
    pub fn simulated(actions: Option<ActionSpace>) -> Self {
        Self { actions, is_simulated: true, ..Self::default() }
    }

    pub fn real(actions: Option<ActionSpace>, stopping: Stopping) -> Self {
        Self { actions, stopping, ..Self::default() }
    }

    pub fn spaces(&self) -> Vec<ActionSpace> {
        self.actions.iter().chain(&self.more_actions).cloned().collect()
    }

    /// The space of a stream, at its rate.
    pub fn space(&self, stream: &Stream) -> Result<ActionSpace, String> {
        let mut spaces = self.spaces();
        let (index, control_hz) = stream.choose(&spaces)?;
        if stream.is_live && !self.takes_live_streams {
            return Err("it takes a chunk only once the last has run, so a stream cannot be live".to_owned());
        }
        spaces[index].control_hz = control_hz;
        Ok(spaces.swap_remove(index))
    }

    /// It takes the action `RESET`.
    #[must_use]
    pub fn with_reset(self) -> Self {
        Self { has_reset: true, ..self }
    }
}

/// How soon a stop takes effect.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Stopping {
    #[default]
    AtOnce,
    /// In seconds.
    Within(f64),
    /// When the running command is over, however long that takes.
    Unbounded,
}

impl Stopping {
    pub fn seconds(self) -> f64 {
        match self {
            Self::AtOnce => 0.0,
            Self::Within(seconds) => seconds,
            Self::Unbounded => f64::INFINITY,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Briefing {
    pub session_id: String,
    pub task_description: String,
    pub skill_id: Option<String>,
    pub endpoint: Option<String>,
    /// The payloads of `configure_session` and of `reset`.
    pub context: serde_json::Value,
    pub entry: serde_json::Value,
}

/// What a target says of itself once it is reached.
#[derive(Clone, Debug, Default)]
pub struct Description {
    pub action_width: Option<usize>,
}

/// What a robot is told in one control step, for the record.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// It changes as the next step begins.
    pub number: u64,
    /// The goal as `joint_position`, of all arms.
    pub setpoint: Vec<f64>,
    /// The row that it came from. A planned motion has none.
    pub row: Option<Vec<f64>>,
    pub is_intervention: bool,
}

impl Step {
    pub fn new(number: u64, setpoint: Vec<f64>) -> Self {
        Self { number, setpoint, row: None, is_intervention: false }
    }

    #[must_use]
    pub fn of_row(self, row: Vec<f64>, is_intervention: bool) -> Self {
        Self { row: Some(row), is_intervention, ..self }
    }
}

/// What a target says once a chunk has run. It decides no verdict.
#[derive(Default)]
#[non_exhaustive]
pub struct Feedback {
    pub claims_success: bool,
    /// Its episode is over.
    pub is_done: bool,
    pub reward: f64,
    /// Saves asking for the next observation.
    pub sensed: Option<Sensed>,
    /// An operator had taken over, so some or all of the chunk has not run.
    pub is_overridden: bool,
}

impl Feedback {
    pub fn overridden(is_overridden: bool) -> Self {
        Self { is_overridden, ..Self::default() }
    }
}
