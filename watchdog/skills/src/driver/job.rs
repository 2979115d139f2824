//! Work that is done off the control thread, so that no stop waits for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use phy_hal::Clock;

/// How long a tick of held time waits for a result before it lets its caller look for a stop.
const WAIT: Duration = Duration::from_micros(200);

/// One result for each of these robots. It is called off as it is dropped.
pub(super) struct Job<T> {
    pub robots: Vec<usize>,
    receiver: Receiver<Vec<T>>,
    results: Option<Vec<T>>,
    is_called_off: Arc<AtomicBool>,
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.is_called_off.store(true, Ordering::Relaxed);
    }
}

impl<T: Send + 'static> Job<T> {
    pub fn start(
        name: &str,
        robots: Vec<usize>,
        work: impl FnOnce(&dyn Fn() -> bool) -> Vec<T> + Send + 'static,
    ) -> Self {
        let ((sender, receiver), is_called_off) = (mpsc::channel(), Arc::new(AtomicBool::new(false)));
        let flag = Arc::clone(&is_called_off);
        let run = move || drop(sender.send(work(&|| flag.load(Ordering::Relaxed))));
        // A thread that cannot start drops its sender, as one that panics does.
        let _ = std::thread::Builder::new().name(name.to_owned()).spawn(run);
        Self { robots, receiver, results: None, is_called_off }
    }

    pub fn is_done(&mut self, clock: Clock) -> bool {
        if self.results.is_none() {
            self.results =
                match self.receiver.recv_timeout(if clock.can_hold { WAIT } else { Duration::ZERO }) {
                    Err(RecvTimeoutError::Timeout) => None,
                    received => Some(received.unwrap_or_default()),
                };
        }
        self.results.is_some()
    }

    /// `broken` stands in for the results of a thread that has broken down.
    pub fn finish(mut self, broken: impl Fn() -> T) -> Vec<(usize, T)> {
        let results =
            self.results.take().unwrap_or_default().into_iter().chain(std::iter::repeat_with(broken));
        self.robots.iter().copied().zip(results).collect()
    }
}
