//! A client of a policy's server.

use std::time::Duration;

use phy_hal::target::{Code, Fault, Frame};
use phy_workspaces::access::Secret;
use phy_workspaces::runtime::InputContract;

use super::Inference;
use super::dialect::Dialect;
use super::link::Link;
use super::openpi::Openpi;
use super::vla_eval::VlaEval;
use crate::sessions::Handle;
use crate::wire::{Address, Socket};

pub(in crate::sessions) struct Served {
    address: Address,
    dialect: Box<dyn Dialect>,
    /// It is dropped after any trouble, since a late reply could pass for the next.
    link: Option<Link>,
    pub key: Option<Secret>,
    /// Actions are read as float32, and some came with more bits.
    pub has_rounded: bool,
}

impl Served {
    /// `None` if the endpoint is no server's.
    pub fn at(endpoint: &str, contract: &InputContract) -> Option<Self> {
        let (address, dialect): (_, Box<dyn Dialect>) = match Address::parse(endpoint, &Openpi::SCHEMES) {
            Some(address) => (address, Box::new(Openpi::new(contract))),
            None => (Address::parse(endpoint, &VlaEval::SCHEMES)?, Box::new(VlaEval::new(contract))),
        };
        Some(Self { address, dialect, link: None, key: None, has_rounded: false })
    }

    pub fn connect(&mut self, timeout: Duration, handle: &mut Handle<'_>) -> Result<(), Fault> {
        if self.link.is_none() {
            let login = self.key.as_ref().map(|key| (self.dialect.login(), key));
            let socket = Socket::connect(&self.address, login, timeout);
            let mut link = Link(socket.map_err(|why| Fault::new(Code::PolicyConnection, why))?);
            self.dialect.greet(&mut link, timeout, handle)?;
            self.link = Some(link);
        }
        Ok(())
    }

    pub fn end_episode(&mut self) {
        self.link.take_if(|link| self.dialect.end_episode(link).is_err());
    }

    pub fn disconnect(&mut self) {
        self.end_episode();
        self.link = None;
    }

    pub fn infer(
        &mut self,
        inputs: &Frame,
        prompt: &str,
        timeout: Duration,
        handle: &mut Handle<'_>,
    ) -> Result<Inference, Fault> {
        let mut link =
            self.link.take().ok_or_else(|| Fault::new(Code::PolicyConnection, "there is no link"))?;
        let reply = self.dialect.ask(&mut link, inputs, prompt, timeout, handle)?;
        self.link = Some(link);
        let prefix = self.dialect.reply_prefix();
        let (chunk, is_wide) =
            reply.chunk(&format!("{prefix}actions")).map_err(|why| Fault::new(Code::PolicyProtocol, why))?;
        self.has_rounded |= is_wide;
        Ok(Inference { chunk, is_done: reply.at(&format!("{prefix}policy_meta.done")) == true })
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.disconnect();
    }
}
