//! A second process that cancels a robot's work when its watchdog is killed or frozen.
//!
//! A driver tells it of each piece of work before the robot hears of it, and sends a beat with each tick. The two
//! share a socket pair, which the kernel closes however the watchdog ends.

mod link;
mod process;

use phy_workspaces::action::Outcome;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use phy_hal::Launcher;

pub use self::link::Standby;
pub use self::process::serve;

/// A driver's part in the standby process.
pub trait Canceller: Sized + 'static {
    const DRIVER: &str;
    /// How to reach the robot. It holds no secret, since the process inherits the environment.
    type Address: Serialize + DeserializeOwned + Clone + Send + 'static;
    /// What must be known to cancel.
    type Work: Serialize + DeserializeOwned + Clone + Send + 'static;

    /// Does beforehand all that would take too long later. It must move nothing.
    fn connect(address: Self::Address) -> Result<Self, String>;

    /// Called many times a second while the watchdog lives.
    fn idle(&mut self) {}

    /// Starts work that can be cancelled only by whoever has seen the robot's answer.
    fn begin(&mut self, work: Self::Work) -> Result<Self::Work, Outcome> {
        Ok(work)
    }

    /// One attempt. It is repeated until it returns `true`, for work that is known to be over.
    fn cancel(&mut self, work: &Self::Work) -> bool;
}

/// From the driver, after the address.
#[derive(Serialize, Deserialize)]
enum Order<W> {
    Beat,
    /// The work that is open now.
    Watch(Option<W>),
    Begin(W),
}

#[derive(Serialize, Deserialize)]
enum Notice<W> {
    Connected(Result<(), String>),
    Begun(Result<W, Outcome>),
    /// The beats have ceased, so the process cancels the work and ends.
    Cancelling,
}
