//! The protocol of openpi's policy servers.

use std::time::Duration;

use phy_hal::target::{Fault, Frame};
use phy_workspaces::runtime::InputContract;
use serde_json::json;

use super::dialect::Dialect;
use super::link::Link;
use crate::sessions::Handle;
use crate::wire::{Keys, Packet, pack};

pub(super) struct Openpi {
    prompt_key: String,
}

impl Openpi {
    pub const SCHEMES: [&str; 2] = ["openpi", "policyws"];

    pub fn new(contract: &InputContract) -> Self {
        Self { prompt_key: contract.prompt.as_deref().unwrap_or("prompt").to_owned() }
    }
}

impl Dialect for Openpi {
    fn login(&self) -> &'static str {
        "Api-Key"
    }

    fn reply_prefix(&self) -> &'static str {
        ""
    }

    /// The server speaks first.
    fn greet(&mut self, link: &mut Link, timeout: Duration, handle: &mut Handle<'_>) -> Result<(), Fault> {
        link.receive(timeout, handle).map(drop)
    }

    fn ask(
        &mut self,
        link: &mut Link,
        inputs: &Frame,
        prompt: &str,
        timeout: Duration,
        handle: &mut Handle<'_>,
    ) -> Result<Packet, Fault> {
        link.send(pack(&json!({&self.prompt_key: prompt}), &[], inputs, Keys::Bin))?;
        link.receive(timeout, handle)
    }
}
