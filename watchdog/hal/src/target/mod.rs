//! What a driver offers to sessions beyond commands: observations as arrays, and chunks of actions.

mod array;
mod promise;

pub use phy_model::chunk::{ActionSpace, Chunk, STREAM};

pub use self::array::{Array, Frame};
pub use self::promise::{Code, Fault, Promise};
use crate::state::RobotState;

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

/// An observation. Its arrays are made later, off the control thread.
pub struct Sensed {
    pub tick: u64,
    pub frame: Box<dyn FnOnce() -> Frame + Send>,
}

impl Sensed {
    /// `tick` is the driver's `now`.
    pub fn new(tick: u64, frame: impl FnOnce() -> Frame + Send + 'static) -> Self {
        Self { tick, frame: Box::new(frame) }
    }

    /// What any driver knows.
    pub fn of_state(state: &RobotState) -> Self {
        let tools: Vec<f64> =
            state.tools.iter().flat_map(|tool| [tool.position.x, tool.position.y, tool.position.z]).collect();
        let arrays = [
            ("joint_positions", &state.joints[..]),
            ("base_pose", &[state.pose.x, state.pose.y, state.pose.yaw]),
            ("tool_positions", &tools),
        ];
        let frame = arrays.map(|(key, numbers)| (key.to_owned(), Array::vector(numbers))).into();
        Self::new(state.tick, move || frame)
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
}
