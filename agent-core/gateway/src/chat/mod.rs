//! What is the same for every chat platform: who is heard, what a message means, and what is sent when.

mod backoff;
mod bus;
mod media;
mod notifier;
mod outbox;
mod questions;
mod reports;
mod router;
mod split;

pub(crate) use self::bus::{Bus, Listener};
pub(crate) use self::notifier::Notifier;
pub(crate) use self::outbox::{Named, Outbox};
pub(crate) use self::questions::Questions;
pub(crate) use self::reports::report;
pub(crate) use self::router::{Route, Router};
