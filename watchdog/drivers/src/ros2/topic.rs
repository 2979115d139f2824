//! Typed ends of a DDS topic.

use ros2_client::dds::rustdds::no_key::{DataWriterCdr, DeserializedCacheChange, SimpleDataReaderCdr};
use ros2_client::dds::rustdds::{SampleIdentity, Timestamp, WriteOptionsBuilder};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// No more than a tick has time for.
const MOST_AT_ONCE: usize = 256;

pub(super) struct Publisher<M: Serialize>(pub DataWriterCdr<M>);

impl<M: Serialize> Publisher<M> {
    /// `None` if it could not be sent.
    pub fn publish(&self, message: M) -> Option<SampleIdentity> {
        let options = WriteOptionsBuilder::new().source_timestamp(Timestamp::now());
        self.0.write_with_options(message, options.build()).ok()
    }
}

pub(super) struct Subscription<M>(pub SimpleDataReaderCdr<M>);

impl<M: DeserializeOwned + 'static> Subscription<M> {
    /// What has come since the last call. What cannot be read is left out.
    pub fn samples(&self) -> impl Iterator<Item = DeserializedCacheChange<M>> {
        self.0.drain_read_notifications();
        std::iter::from_fn(move || self.0.try_take_one().transpose()).take(MOST_AT_ONCE).flatten()
    }

    pub fn messages(&self) -> impl Iterator<Item = M> {
        self.samples().map(DeserializedCacheChange::into_value)
    }
}
