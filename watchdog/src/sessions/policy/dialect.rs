//! What differs between the protocols of policy servers.

use std::time::Duration;

use phy_hal::target::{Fault, Frame};

use super::link::Link;
use crate::sessions::Handle;
use crate::wire::Packet;

pub(super) trait Dialect: Send {
    /// The word before a key in the `Authorization` header.
    fn login(&self) -> &'static str;

    /// Where a reply has its `actions`, as the start of a dotted path.
    fn reply_prefix(&self) -> &'static str;

    /// All that is said on a new link before the first observation.
    fn greet(&mut self, link: &mut Link, timeout: Duration, handle: &mut Handle<'_>) -> Result<(), Fault>;

    fn ask(
        &mut self,
        link: &mut Link,
        inputs: &Frame,
        prompt: &str,
        timeout: Duration,
        handle: &mut Handle<'_>,
    ) -> Result<Packet, Fault>;

    /// Has the server drop what it has kept of earlier observations.
    fn end_episode(&mut self, _link: &mut Link) -> Result<(), Fault> {
        Ok(())
    }
}
