//! A client of a ROS 2 service, in both of the framings that servers use.

use ros2_client::dds::rustdds::SampleIdentity;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::topic::{Publisher, Subscription};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Framing {
    /// Fast DDS: a reply names its request beside the message.
    Inline,
    /// Cyclone DDS: a header comes before the request, and again before its reply.
    Header,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct CallHeader {
    pub client: u64,
    pub sequence: i64,
}

/// Every client hears the replies to all of them, and knows its own by this.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CallId {
    Inline(SampleIdentity),
    Header(CallHeader),
}

pub(super) enum Client<Q: Serialize, R> {
    Inline(Publisher<Q>, Subscription<R>),
    Header(Publisher<(CallHeader, Q)>, Subscription<(CallHeader, R)>, CallHeader),
}

impl<Q: Serialize, R: DeserializeOwned + 'static> Client<Q, R> {
    /// `None` if it could not be sent.
    pub fn call(&mut self, request: Q) -> Option<CallId> {
        match self {
            Self::Inline(requests, _) => requests.publish(request).map(CallId::Inline),
            Self::Header(requests, _, last) => {
                last.sequence += 1;
                requests.publish((*last, request)).map(|_| CallId::Header(*last))
            }
        }
    }

    pub fn replies(&self) -> Vec<(CallId, R)> {
        match self {
            Self::Inline(_, replies) => (replies.samples())
                .filter_map(|reply| {
                    Some((CallId::Inline(reply.related_sample_identity()?), reply.into_value()))
                })
                .collect(),
            Self::Header(_, replies, _) => {
                replies.messages().map(|(header, reply)| (CallId::Header(header), reply)).collect()
            }
        }
    }
}
