//! One invocation, followed until the gateway says that it is over. Nothing else proves that the robot has stopped.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use phy_workspaces::action::{Outcome, Parameters, Status};
use phy_workspaces::text::{excerpt, fresh_id};
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::{Client, Miss};
use super::standby::ForgeCanceller;
use crate::locked;
use phy_watchdog::standby::Standby;

const POLL_PERIOD: Duration = Duration::from_millis(50);
const POLL_PATIENCE: Duration = Duration::from_secs(1);
const INVOKE_PATIENCE: Duration = Duration::from_secs(10);
/// How long Forge itself takes a robot to be busy with an invocation whose outcome is unknown.
const UNKNOWN_HOLD: Duration = Duration::from_secs(30);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Tool {
    pub id: String,
    /// A Session is stopped, and an Action is cancelled.
    pub is_session: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Call {
    tool: Tool,
    arguments: Parameters,
    /// Empty until the gateway has accepted it.
    invocation_id: String,
}

impl Call {
    pub(super) fn new(tool: Tool, arguments: Parameters) -> Self {
        Self { tool, arguments, invocation_id: String::new() }
    }

    /// An outcome that is unknown holds only the reason.
    pub(super) fn send(self, client: &Client) -> Result<Self, Outcome> {
        let body = json!({"arguments": self.arguments, "caller_id": format!("phy-console:{}", fresh_id())});
        let path = ["tools", &format!("{}:invoke", self.tool.id)];
        match client.call(Method::POST, &path, Some(&body), INVOKE_PATIENCE) {
            Ok(accepted) => match accepted["invocation_id"].as_str() {
                Some(id) => Ok(Self { invocation_id: id.to_owned(), ..self }),
                None => Err(Outcome::new(Status::Unknown, "its gateway names no invocation")),
            },
            Err(miss @ (Miss::Unsent(_) | Miss::Refused(400..500 | 503, _))) => Err(Outcome::refused(miss)),
            Err(miss) => Err(Outcome::new(Status::Unknown, miss.to_string())),
        }
    }

    pub(super) fn cancel(&self, client: &Client) {
        let verb = if self.tool.is_session { "stop" } else { "cancel" };
        let _ = client.call(Method::POST, &["invocations", &self.invocation_id, verb], None, POLL_PATIENCE);
    }

    pub(super) fn state(&self, client: &Client) -> Result<Value, Miss> {
        client.call(Method::GET, &["invocations", &self.invocation_id], None, POLL_PATIENCE)
    }
}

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

pub(super) fn is_over(state: &Value) -> bool {
    ending(state)
        .is_some_and(|outcome| outcome.status != Status::Unknown || state["occupies_concurrency"] == false)
}

fn ending(state: &Value) -> Option<Outcome> {
    let errors = [&state["result"]["error"], &state["error"]];
    let why = excerpt(
        errors.into_iter().find_map(|error| error["message"].as_str()).unwrap_or("no reason is given"),
    );
    Some(match state["phase"].as_str()? {
        "completed" => Outcome::completed(format!(
            "Its gateway reports success: {}",
            excerpt(&state["result"]["outputs"].to_string())
        )),
        "failed" => Outcome::failed(format!("Failed: {why}")),
        "cancelled" | "stopped" => Outcome::cancelled("Cancelled at its gateway"),
        "unknown" => Outcome::new(Status::Unknown, format!("Outcome unknown: {why}")),
        _ => return None,
    })
}
