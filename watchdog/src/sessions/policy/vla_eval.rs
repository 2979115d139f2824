//! The protocol of vla-eval's model servers: numbered messages, in episodes.

use std::time::{Duration, SystemTime};

use phy_hal::target::{Array, Code, Fault, Frame};
use phy_workspaces::runtime::InputContract;
use phy_workspaces::text::printable;
use serde_json::{Value, json};

use super::dialect::Dialect;
use super::link::Link;
use crate::sessions::Handle;
use crate::wire::{Group, Keys, Packet, pack_groups};

const PROTOCOL_VERSION: u64 = 1;
const MAX_ERROR_LETTERS: usize = 400;

pub(super) struct VlaEval {
    /// Many servers take the first picture for the scene and the second for the wrist, whatever their names.
    camera_order: Vec<String>,
    state_key: Option<String>,
    /// Of the last message sent.
    seq: u64,
    /// How many observations the open episode has had.
    steps: Option<u64>,
}

impl VlaEval {
    pub const SCHEMES: [&str; 1] = ["vlaeval"];

    pub fn new(contract: &InputContract) -> Self {
        Self { camera_order: contract.images.clone(), state_key: contract.state.clone(), seq: 0, steps: None }
    }

    fn send(
        &mut self,
        link: &mut Link,
        kind: &str,
        payload: Value,
        arrays: &[Group<'_>],
    ) -> Result<(), Fault> {
        self.seq += 1;
        let timestamp = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        let message = json!({"type": kind, "payload": payload, "seq": self.seq, "timestamp": timestamp});
        link.send(pack_groups(&message, arrays, Keys::Str))
    }

    /// The answer to the last message. An error may be about the one before, which has no answer of its own.
    fn receive(
        &self,
        link: &mut Link,
        kind: &str,
        timeout: Duration,
        handle: &mut Handle<'_>,
    ) -> Result<Packet, Fault> {
        let reply = link.receive(timeout, handle)?;
        let why = match (reply.at("type").as_str(), reply.at("seq").as_u64()) {
            (Some("error"), _) => {
                let told = reply.at("payload.error").as_str().unwrap_or("it gave no reason");
                let told: String = link.0.without_secret(told).chars().take(MAX_ERROR_LETTERS).collect();
                format!("the server failed: {}", printable(&told))
            }
            (found, _) if found != Some(kind) => format!("its answer is no `{kind}` message of vla-eval"),
            (_, seq) if seq != Some(self.seq) => format!("its answer is not to the message {}", self.seq),
            _ => return Ok(reply),
        };
        Err(Fault::new(Code::PolicyProtocol, why))
    }

    /// Pictures go into `images`, and all else beside it.
    fn arrange<'a>(&self, inputs: &'a Frame) -> [Group<'a>; 2] {
        let place = |key: &String| self.camera_order.iter().position(|it| it == key).unwrap_or(usize::MAX);
        let (mut pictures, others): (Vec<_>, Vec<_>) =
            inputs.iter().partition(|(_, array)| is_picture(array));
        pictures.sort_by_key(|(key, _)| place(key));
        let named = |(key, array): (&'a String, &'a Array)| match self.state_key.as_ref() == Some(key) {
            true => ("state", array),
            false => (key.strip_prefix("observation/").unwrap_or(key), array),
        };
        [
            Group { at: &["payload", "images"], arrays: pictures.into_iter().map(named).collect() },
            Group { at: &["payload"], arrays: others.into_iter().map(named).collect() },
        ]
    }
}

fn is_picture(array: &Array) -> bool {
    array.bytes().is_some() && matches!(array.shape(), [_, _, 3])
}

impl Dialect for VlaEval {
    fn login(&self) -> &'static str {
        "Bearer"
    }

    fn reply_prefix(&self) -> &'static str {
        "payload."
    }

    fn greet(&mut self, link: &mut Link, timeout: Duration, handle: &mut Handle<'_>) -> Result<(), Fault> {
        self.steps = None;
        let own = concat!("phy-console ", env!("CARGO_PKG_VERSION"));
        self.send(link, "hello", json!({"harness_version": own, "protocol_version": PROTOCOL_VERSION}), &[])?;
        let hello = self.receive(link, "hello", timeout, handle)?;
        if hello.at("payload.protocol_version") == PROTOCOL_VERSION {
            return Ok(());
        }
        let why = format!("the server does not speak version {PROTOCOL_VERSION} of vla-eval's protocol");
        Err(Fault::new(Code::PolicyProtocol, why))
    }

    fn ask(
        &mut self,
        link: &mut Link,
        inputs: &Frame,
        prompt: &str,
        timeout: Duration,
        handle: &mut Handle<'_>,
    ) -> Result<Packet, Fault> {
        if self.steps.is_none() {
            self.send(link, "episode_start", json!({"task": {"name": prompt}}), &[])?;
        }
        *self.steps.get_or_insert(0) += 1;
        let arrays = self.arrange(inputs);
        self.send(link, "observation", json!({"images": {}, "task_description": prompt}), &arrays)?;
        self.receive(link, "action", timeout, handle)
    }

    fn end_episode(&mut self, link: &mut Link) -> Result<(), Fault> {
        let steps = self.steps.take();
        steps.map_or(Ok(()), |steps| self.send(link, "episode_end", json!({"steps": steps}), &[]))
    }
}
