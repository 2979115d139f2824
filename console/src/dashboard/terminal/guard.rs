//! What the stop key acts on.

/// No call may block.
pub(in crate::dashboard) trait Guard: Send + Sync {
    fn stop(&self, source: &str);

    /// The stop key is being read.
    fn beat(&self) {}

    fn pause(&self) {}

    /// The console is about to end.
    fn leave(&self) {}
}
