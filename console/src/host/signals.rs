use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::exit::Failure;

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
