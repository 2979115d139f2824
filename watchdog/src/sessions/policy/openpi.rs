//! A client of the openpi policy socket.

use std::time::{Duration, Instant};

use serde_json::json;

use super::{Inference, late};
use crate::sessions::Handle;
use crate::wire::{Address, Keys, Packet, Socket, Trouble, pack};
use phy_hal::target::{Code, Fault, Frame};
use phy_workspaces::access::Secret;

const POLL: Duration = Duration::from_millis(10);

pub(in crate::sessions) struct Openpi {
    address: Address,
    key: Option<Secret>,
    prompt_key: String,
    socket: Option<Socket>,
    /// The protocol reads actions as float32, and some came with more bits.
    pub has_rounded: bool,
}

impl Openpi {
    pub const SCHEMES: [&str; 2] = ["openpi", "policyws"];

    pub fn new(address: Address, key: Option<Secret>, prompt_key: &str) -> Self {
        Self { address, key, prompt_key: prompt_key.to_owned(), socket: None, has_rounded: false }
    }

    pub fn disconnect(&mut self) {
        self.socket = None;
    }

    /// The server speaks first.
    pub fn connect(&mut self, timeout: Duration, handle: &mut Handle<'_>) -> Result<(), Fault> {
        if self.socket.is_none() {
            self.socket = Some(
                Socket::connect(&self.address, self.key.as_ref().map(|key| ("Api-Key", key)), timeout)
                    .map_err(|why| Fault::new(Code::PolicyConnection, why))?,
            );
            self.exchange(None, timeout, handle)?;
        }
        Ok(())
    }

    /// Replies carry no number, so after any trouble the link is dropped: a late one could pass for the next.
    fn exchange(
        &mut self,
        request: Option<tungstenite::Bytes>,
        timeout: Duration,
        handle: &mut Handle<'_>,
    ) -> Result<Packet, Fault> {
        let troubled = |trouble: Trouble| {
            Fault::new(
                if matches!(trouble, Trouble::Lost(_)) {
                    Code::PolicyConnection
                } else {
                    Code::PolicyProtocol
                },
                trouble,
            )
        };
        let (mut socket, asked) = (
            self.socket.take().ok_or_else(|| Fault::new(Code::PolicyConnection, "there is no link"))?,
            Instant::now(),
        );
        request.into_iter().try_for_each(|request| socket.send(request)).map_err(troubled)?;
        while asked.elapsed() < timeout {
            if let Some(reply) = socket.poll(POLL).map_err(troubled)? {
                self.socket = Some(socket);
                return Ok(reply);
            }
            handle.check()?;
        }
        Err(late(timeout))
    }

    pub fn infer(
        &mut self,
        inputs: &Frame,
        prompt: &str,
        timeout: Duration,
        handle: &mut Handle<'_>,
    ) -> Result<Inference, Fault> {
        let reply = self.exchange(
            Some(pack(&json!({&self.prompt_key: prompt}), &[], inputs, Keys::Bin)),
            timeout,
            handle,
        )?;
        let (chunk, is_wide) = reply.chunk("actions").map_err(|why| Fault::new(Code::PolicyProtocol, why))?;
        self.has_rounded |= is_wide;
        Ok(Inference { chunk, is_done: reply.data["policy_meta"]["done"] == true })
    }
}
