//! A remote target's standby. A server may take only one client at a time, so it connects only to send the stop.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::client::{Client, Miss};
use super::setup::{Server, Setup};
use crate::standby::Canceller;
use phy_hal::target::Briefing;

/// A server may answer only once its running request is over.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);

pub struct RemoteCanceller(Setup);

/// The server's session in which the robot was told to move.
#[derive(Clone, Serialize, Deserialize)]
pub struct Session {
    id: String,
    skill_id: Option<String>,
    endpoint: Option<String>,
}

impl Session {
    pub(super) fn of(briefing: &Briefing) -> Self {
        let Briefing { session_id: id, skill_id, endpoint, .. } = briefing.clone();
        Self { id, skill_id, endpoint }
    }
}

impl Canceller for RemoteCanceller {
    const DRIVER: &str = "remote";
    type Address = Server;
    type Work = Session;

    fn connect(server: Server) -> Result<Self, String> {
        Setup::for_stopping(server).map(Self)
    }

    fn cancel(&mut self, session: &Session) -> bool {
        let Session { id: session_id, skill_id, endpoint } = session.clone();
        let briefing = Briefing { session_id, skill_id, endpoint, ..Briefing::default() };
        let (Ok(mut client), asked) = (Client::connect(&self.0, &briefing), Instant::now()) else {
            return false;
        };
        let answer = client
            .send_stop(&self.0)
            .and_then(|()| client.receive(true, || asked.elapsed() > ANSWER_TIMEOUT));
        // A server that refuses has heard it. Asking again could only stop the next watchdog's work.
        matches!(answer, Ok(_) | Err(Miss::Refused(_)))
    }
}
