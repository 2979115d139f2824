//! Which messages an agent under test may send. A new one is refused until it is listed here.

use super::{Request, Steer};

impl Request {
    /// It shows nothing of a simulator's truth, and does not do the work of the campaign's operator.
    pub fn is_for_agents(&self) -> bool {
        matches!(
            self,
            Self::Stop { .. }
                | Self::Status
                | Self::Beat
                | Self::Supervise { .. }
                | Self::Resume
                | Self::Pause
                | Self::Speed { .. }
                | Self::TakeControl { .. }
                | Self::GiveBack
                | Self::Submit { .. }
                | Self::Cancel { .. }
                | Self::Attach
                | Self::Continue { .. }
                | Self::Detach
        )
    }
}

impl Steer {
    /// It neither changes the world by other means than the robots, nor gives an operator's word as evidence.
    pub fn is_for_agents(&self) -> bool {
        matches!(
            self,
            Self::Telemetry
                | Self::Jog { .. }
                | Self::EndJog { .. }
                | Self::Reorder { .. }
                | Self::Tether { .. }
                | Self::Scene
                | Self::Frame { .. }
        )
    }
}
