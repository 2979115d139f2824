//! Where a channel puts what it hears.

use std::sync::Arc;

use super::Incoming;

/// A channel's handle on the gateway.
#[derive(Clone)]
pub struct Inbox(Arc<dyn Recipient>);

/// The gateway's end of an [`Inbox`], whose methods say what each must do.
pub trait Recipient: Send + Sync {
    fn connected(&self);
    fn deliver(&self, message: Incoming) -> bool;
    fn advise(&self, message: &Incoming, advice: &str) -> bool;
}

impl Inbox {
    pub fn new(recipient: Arc<dyn Recipient>) -> Self {
        Self(recipient)
    }

    /// Tells that the platform answers, which `/ready` shows.
    pub fn connected(&self) {
        self.0.connected();
    }

    /// Never waits. `false` if the gateway is closing: the message is then not to be acknowledged, so that it comes again.
    #[must_use]
    pub fn deliver(&self, message: Incoming) -> bool {
        self.0.deliver(message)
    }

    /// Tells a chat something about the channel itself. `false` if the sender is a stranger, who gets no answer.
    pub fn advise(&self, message: &Incoming, advice: &str) -> bool {
        self.0.advise(message, advice)
    }
}
