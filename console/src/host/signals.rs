use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::exit::{Exit, Failure};

const ENDING_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signal {
    /// Ctrl-C, which is a stop key.
    Interrupt,
    /// The program is told to end, or has lost its terminal.
    End,
}

/// Calls `handle` on a thread of its own, so that it acts whatever else is blocked.
pub(crate) fn on_signal(mut handle: impl FnMut(Signal) + Send + 'static) -> Result<(), Failure> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT])
        .map_err(|error| Failure::failed(format!("cannot catch signals: {error}")))?;
    std::thread::spawn(move || {
        signals
            .forever()
            .for_each(|signal| handle(if signal == SIGINT { Signal::Interrupt } else { Signal::End }))
    });
    Ok(())
}

impl Signal {
    /// Ends the process shortly, unless it has ended in good order by then. What it waits for may never come.
    pub fn end_soon() {
        std::thread::spawn(|| {
            std::thread::sleep(ENDING_TIMEOUT);
            crate::output::warn(
                "the watchdog has not confirmed the end; if anything still moves, cut its power",
            );
            std::process::exit(Exit::Stopped as i32)
        });
    }
}
