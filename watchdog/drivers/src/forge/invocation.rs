//! One invocation, followed until the gateway says that it is over. Nothing else proves that the robot has stopped.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use phy_workspaces::action::{Outcome, Status};

use super::call::{Call, POLL_PATIENCE, ending};
use super::client::{Client, Miss};
use super::standby::ForgeCanceller;
use crate::locked;
use phy_watchdog::standby::Standby;

const POLL_PERIOD: Duration = Duration::from_millis(50);
/// How long Forge itself takes a robot to be busy with an invocation whose outcome is unknown.
const UNKNOWN_HOLD: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Invocation {
    pub is_unwanted: AtomicBool,
    /// While there is one, the robot may be moving unseen.
    pub fault: Mutex<Option<String>>,
    pub outcome: Mutex<Option<Outcome>>,
}

impl Invocation {
    pub fn begin(client: &Arc<Client>, standby: &Arc<Standby<ForgeCanceller>>, call: Call) -> Arc<Self> {
        let (invocation, client, standby) = (Arc::<Self>::default(), Arc::clone(client), Arc::clone(standby));
        let own = Arc::clone(&invocation);
        std::thread::spawn(move || {
            let outcome = match standby.begin(call.clone()).unwrap_or_else(|| call.send(&client)) {
                Ok(call) => own.follow(&client, &call),
                Err(Outcome { status: Status::Unknown, result: why, .. }) => {
                    own.complain(format!("{why}, so the robot may be moving and cannot be told to stop"));
                    std::thread::sleep(UNKNOWN_HOLD);
                    Outcome::new(Status::Unknown, format!("Outcome unknown: {why}"))
                }
                Err(refusal) => refusal,
            };
            standby.release();
            (*locked(&own.fault), *locked(&own.outcome)) = (None, Some(outcome));
        });
        invocation
    }

    fn complain(&self, fault: String) {
        *locked(&self.fault) = Some(fault);
    }

    fn follow(&self, client: &Client, call: &Call) -> Outcome {
        let (mut answered, mut unknown_since) = (Instant::now(), None);
        loop {
            let was_unwanted = self.is_unwanted.load(Ordering::SeqCst);
            // Forge's deadline does not stop the robot.
            if was_unwanted || unknown_since.is_some() {
                call.cancel(client);
            }
            match call.state(client) {
                Ok(state) => {
                    answered = Instant::now();
                    match ending(&state) {
                        Some(outcome) if outcome.status != Status::Unknown => return outcome,
                        Some(outcome) => {
                            self.complain(outcome.result.clone());
                            let held = unknown_since.get_or_insert(answered).elapsed();
                            if held > UNKNOWN_HOLD
                                || (state["occupies_concurrency"] == false && held > POLL_PATIENCE)
                            {
                                return outcome;
                            }
                        }
                        None => {}
                    }
                }
                Err(miss) if answered.elapsed() > POLL_PATIENCE => {
                    self.complain(format!("{miss}; the robot may still be moving"));
                    if matches!(miss, Miss::Refused(404, _)) {
                        std::thread::sleep(POLL_PATIENCE);
                        return Outcome::new(
                            Status::Unknown,
                            "Outcome unknown: its gateway has forgotten the invocation",
                        );
                    }
                }
                Err(_) => {}
            }
            let rested = Instant::now() + POLL_PERIOD;
            while Instant::now() < rested && self.is_unwanted.load(Ordering::SeqCst) == was_unwanted {
                std::thread::sleep(Duration::from_millis(2));
            }
        }
    }
}
