//! The thread that talks to the server, so that no call of the driver waits for the network.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use phy_workspaces::action::{Outcome, Status};
use phy_workspaces::chunk::Chunk;
use phy_workspaces::text::excerpt;
use serde_json::{Value, json};

use super::Setup;
use super::client::{Client, Miss};
use super::standby::{RemoteCanceller, Session};
use crate::locked;
use crate::standby::Standby;
use crate::wire::{Packet, rpc};
use phy_hal::target::{Array, Briefing, Code, Description, Fault, Feedback, Frame, Promise, Sensed};

const IDLE_PERIOD: Duration = Duration::from_millis(250);
const CLOSING_PATIENCE: Duration = Duration::from_secs(1);

pub(super) enum Job {
    Open(Box<Briefing>, Promise<Description>),
    Sense(Promise<Sensed>),
    Reset,
    /// Payloads of `agent_tool.call`, one after another.
    Steps(Vec<Value>),
    Chunk(Chunk, Promise<Feedback>),
    Halt,
    Close(Promise<()>),
}

/// What the driver and this thread share.
#[derive(Default)]
pub(super) struct Desk {
    /// Each stop raises it, and voids the jobs from before.
    pub halts: AtomicU64,
    pub news: Mutex<News>,
    pub standby: Standby<RemoteCanceller>,
}

#[derive(Default)]
pub(super) struct News {
    /// The server is at a motion, or has yet to confirm a stop.
    pub is_moving: bool,
    pub is_connected: bool,
    pub ended: Option<Outcome>,
    /// The link broke in a motion, and no stop has reached the robot since.
    pub lost: Option<Fault>,
}

pub(super) struct Link {
    setup: Setup,
    desk: Arc<Desk>,
    client: Option<Client>,
    briefing: Briefing,
    /// `halts` as it was when the present job was given.
    halts: u64,
    observation_id: Option<String>,
    chunks: u64,
    /// A session has one connection. Once that is lost, the server may be in any state.
    may_connect: bool,
}

impl Link {
    pub fn new(setup: Setup, desk: Arc<Desk>) -> Self {
        Self {
            setup,
            desk,
            client: None,
            briefing: own_briefing(),
            halts: 0,
            observation_id: None,
            chunks: 0,
            may_connect: true,
        }
    }

    pub fn run(mut self, jobs: &Receiver<(u64, Job)>) {
        loop {
            match jobs.recv_timeout(IDLE_PERIOD) {
                Ok((halts, job)) => {
                    self.halts = halts;
                    self.work(job);
                }
                Err(RecvTimeoutError::Timeout) => self.idle(),
                Err(RecvTimeoutError::Disconnected) => return self.close(),
            }
            let mut news = locked(&self.desk.news);
            news.is_connected = self.client.is_some();
            if !news.is_moving && news.lost.is_none() {
                self.desk.standby.release();
            }
        }
    }

    fn is_halted(&self) -> bool {
        self.desk.halts.load(Ordering::SeqCst) != self.halts
    }

    fn work(&mut self, job: Job) {
        match job {
            Job::Halt => self.halt(),
            Job::Close(closed) => {
                self.close();
                closed.keep(());
            }
            _ if self.is_halted() => {}
            Job::Open(briefing, opened) => opened.settle(self.open(*briefing)),
            Job::Sense(sensed) => {
                let reply = self.call(rpc::OBSERVE, json!({}), &Frame::new());
                // A server may have nothing to show before its reset, and that is no fault of the link.
                let is_linked = self.client.is_some();
                let fault = |miss: Miss| Fault {
                    code: if is_linked { Code::TargetStep } else { miss.fault().code },
                    ..miss.fault()
                };
                sensed.settle(reply.map(|reply| self.sensed(&reply, "payload")).map_err(fault));
            }
            Job::Reset => {
                let reply =
                    self.moving(|link| link.call(rpc::RESET, link.briefing.entry.clone(), &Frame::new()));
                self.end(reply.map(|_| Outcome::completed("The target is in its starting state")));
            }
            Job::Steps(steps) => {
                let outcome = self.moving(|link| link.run_steps(steps));
                self.end(outcome);
            }
            Job::Chunk(chunk, done) => match self.moving(|link| link.run_chunk(&chunk)) {
                Ok(feedback) => done.keep(feedback),
                Err(miss) => self.end(Err(miss)),
            },
        }
    }

    fn end(&self, ended: Result<Outcome, Miss>) {
        let mut news = locked(&self.desk.news);
        news.ended = match ended {
            _ if self.is_halted() => None,
            Ok(outcome) => Some(outcome),
            Err(Miss::Broken(fault)) => Some(fault.outcome(Status::Unknown)),
            Err(miss) => Some(miss.fault().outcome(Status::Failed)),
        };
    }

    fn open(&mut self, briefing: Briefing) -> Result<Description, Fault> {
        self.close();
        self.briefing = briefing;
        let described = self.call(rpc::DESCRIBE, json!({}), &Frame::new());
        self.may_connect = false;
        match described {
            Ok(reply) => {
                let shape = reply.data["payload"]["action_contract"]["shape"].as_array();
                Ok(Description {
                    action_width: shape.and_then(|shape| shape.last()?.as_u64()).map(|width| width as usize),
                })
            }
            // The original's own client never asks, so a server may not know the request.
            Err(Miss::Refused(_)) if self.client.is_some() => Ok(Description::default()),
            Err(miss) => Err(miss.fault()),
        }
    }

    fn call(&mut self, kind: &str, payload: Value, arrays: &Frame) -> Result<Packet, Miss> {
        if self.client.is_none() && !self.may_connect {
            return Err(Miss::Refused(Fault::new(Code::TargetProtocol, "the link was lost")));
        }
        let mut client = self
            .client
            .take()
            .map_or_else(|| Client::connect(&self.setup, &self.briefing), Ok)
            .map_err(Miss::Refused)?;
        let sent = if self.is_halted() { Err(Miss::Halted) } else { client.send(kind, payload, arrays) };
        let reply = sent.and_then(|()| client.receive(false, || self.is_halted()));
        if matches!(reply, Err(Miss::Broken(_))) && client.is_started {
            // It may still be heard, though no answer is awaited.
            let _ = client.send_stop(&self.setup);
        }
        self.client = (!matches!(reply, Err(Miss::Broken(_)))).then_some(client);
        reply
    }

    fn moving<T>(&mut self, motion: impl FnOnce(&mut Self) -> Result<T, Miss>) -> Result<T, Miss> {
        if self.client.as_ref().is_none_or(|client| !client.is_started) {
            for kind in [rpc::CONFIGURE, rpc::START] {
                // Nothing has been told to move yet, so even a broken link leaves no doubt.
                self.call(kind, self.briefing.context.clone(), &Frame::new())
                    .map_err(|miss| Miss::Refused(miss.fault()))?;
            }
            self.client.iter_mut().for_each(|client| client.is_started = true);
        }
        locked(&self.desk.news).is_moving = true;
        self.desk.standby.watch(Session::of(&self.briefing));
        let ended = motion(self);
        let mut news = locked(&self.desk.news);
        news.is_moving = self.is_halted();
        if let Err(Miss::Broken(fault)) = &ended {
            news.lost = Some(fault.clone()).filter(|_| !self.setup.terms.is_simulated);
        }
        ended
    }

    fn run_steps(&mut self, steps: Vec<Value>) -> Result<Outcome, Miss> {
        let mut outcome = Outcome::completed("");
        for step in steps {
            let reply = self.call(rpc::CALL, step, &Frame::new())?;
            let result = &reply.data["payload"]["result"];
            let message = excerpt(result["message"].as_str().unwrap_or("no message"));
            if result["success"] != true {
                return Ok(Outcome::failed(format!("Failed: the server says: {message}")));
            }
            outcome.result = format!("The server says: {message}");
            outcome.effect.extend(result["reward"].as_f64().map(|reward| ("reward".to_owned(), reward)));
        }
        Ok(outcome)
    }

    fn run_chunk(&mut self, chunk: &Chunk) -> Result<Feedback, Miss> {
        let control_hz = self.setup.terms.actions.as_ref().map_or(1.0, |space| space.control_hz);
        let most_rows =
            self.setup.slice_s.map_or(usize::MAX, |slice_s| ((slice_s * control_hz) as usize).max(1));
        let mut feedback = Feedback::default();
        for rows in chunk.rows().chunks(most_rows) {
            let refused = |why: &str| Miss::Refused(Fault::new(Code::TargetStep, why));
            let (shape, floats) = (
                [rows.len(), chunk.width()],
                rows.iter().flatten().map(|number| *number as f32).collect::<Vec<_>>(),
            );
            let arrays = Frame::from([(
                "actions".to_owned(),
                Array::of_floats(&shape, &floats).map_err(|why| refused(&why))?,
            )]);
            self.chunks += 1;
            let payload = json!({
                "chunk_id": format!("chunk_{}", self.chunks),
                "source_observation_id": self.observation_id,
                "action_contract": {"id": self.setup.contract_id, "shape": shape, "dtype": "float32"},
                "provenance": {"bridges_applied": self.briefing.context["adapter_plan"]["action_bridges"]},
                "safety": {"require_target_side_validation": true, "stop_on_timeout": true, "stop_on_nan": true},
            });
            let mut replies = vec![self.call(rpc::CHUNK, payload, &arrays)?];
            if ["success", "done"].iter().any(|key| replies[0].data["payload"].get(key).is_none()) {
                replies.insert(0, self.call(rpc::STATUS, json!({}), &Frame::new())?);
            }
            let said = |key: &str| {
                replies.iter().find_map(|reply| reply.data["payload"].get(key)).unwrap_or(&Value::Null)
            };
            if said("accepted") == false || said("safety_status") == "stopped" {
                return Err(refused(&format!(
                    "the server did not run the chunk: {}",
                    said("message").as_str().unwrap_or("no message")
                )));
            }
            (feedback.claims_success, feedback.is_done) =
                (said("success") == true, said("success") == true || said("done") == true);
            feedback.reward += said("reward").as_f64().unwrap_or_default();
            feedback.sensed = replies
                .iter()
                .find(|reply| reply.data["payload"]["obs"].is_object())
                .map(|reply| self.sensed(reply, "payload.obs"));
            if feedback.is_done {
                break;
            }
        }
        Ok(feedback)
    }

    fn sensed(&mut self, reply: &Packet, path: &str) -> Sensed {
        let frame = reply.frame(path);
        self.observation_id = reply.at(path)["observation_id"].as_str().map(str::to_owned);
        Sensed::new(0, move || frame)
    }

    /// A server that was never started is told nothing. Either way, the session is over.
    fn halt(&mut self) {
        let mut stopped = Ok(());
        if let Some(mut client) = self.client.take().filter(|client| client.is_started) {
            locked(&self.desk.news).is_moving = true;
            stopped = client.send_stop(&self.setup).and_then(|()| client.receive(true, || false)).map(drop);
            self.client = stopped.is_ok().then_some(client);
        }
        let mut news = locked(&self.desk.news);
        news.is_moving = false;
        if let Some(miss) = stopped.err().filter(|_| !self.setup.terms.is_simulated) {
            news.lost = Some(miss.fault());
        }
        drop(news);
        self.close();
    }

    fn idle(&mut self) {
        self.client.take_if(|client| client.idle().is_err());
        if locked(&self.desk.news).lost.is_some()
            && let Ok(mut client) = Client::connect(&self.setup, &self.briefing)
        {
            let stopped = client.send_stop(&self.setup).and_then(|()| client.receive(true, || false));
            locked(&self.desk.news).lost.take_if(|_| stopped.is_ok());
        }
    }

    fn close(&mut self) {
        self.may_connect = true;
        if let Some(mut client) = self.client.take().filter(|client| client.is_started) {
            let asked = Instant::now();
            let _ = client
                .send(rpc::CLOSE, json!({}), &Frame::new())
                .and_then(|()| client.receive(true, || asked.elapsed() > CLOSING_PATIENCE));
        }
        // A robot that is still owed a stop is looked for where it was.
        if locked(&self.desk.news).lost.is_none() {
            (self.briefing, self.observation_id) = (own_briefing(), None);
        }
    }
}

/// For commands that come outside any session.
fn own_briefing() -> Briefing {
    let session_id = format!("actions_{}", phy_workspaces::text::fresh_id());
    let context = json!({"session_id": session_id, "task_description": "single actions"});
    Briefing { session_id, entry: context.clone(), context, ..Briefing::default() }
}
