//! The standby process's side.

use std::io::BufReader;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use phy_workspaces::control::{read_message, write_message};

use super::{Canceller, Notice, Order};

const PERIOD: Duration = Duration::from_millis(50);
/// With the cancel's own way, this stays within 500 ms.
const SILENCE_TIMEOUT: Duration = Duration::from_millis(300);
const RETRY_PERIOD: Duration = Duration::from_millis(20);
const CANCEL_TIMEOUT: Duration = Duration::from_secs(30);

/// Returns once the watchdog has gone or fallen silent, and its work is over.
pub fn serve<C: Canceller>(socket: UnixStream) -> Result<(), String> {
    let mut reader = BufReader::new(socket.try_clone().map_err(|error| error.to_string())?);
    let connected = read_message(&mut reader).map_err(|error| error.to_string()).and_then(C::connect);
    let tell = |notice: Notice<C::Work>| drop(write_message(&socket, &notice));
    tell(Notice::Connected(connected.as_ref().map(drop).map_err(String::clone)));
    let (mut canceller, (sender, orders)) = (connected?, mpsc::channel());
    std::thread::spawn(
        move || while read_message(&mut reader).is_ok_and(|order| sender.send(order).is_ok()) {},
    );

    let Some(work) = await_orphaned_work(&mut canceller, &orders, tell) else { return Ok(()) };
    tell(Notice::Cancelling);
    let began = Instant::now();
    while !canceller.cancel(&work) {
        if began.elapsed() > CANCEL_TIMEOUT {
            return Err(format!(
                "the {} robot has not confirmed the cancel; if it moves, cut its power",
                C::DRIVER
            ));
        }
        std::thread::sleep(RETRY_PERIOD);
    }
    tracing::warn!(
        driver = C::DRIVER,
        "the watchdog ended or froze with work open, and that work is cancelled"
    );
    Ok(())
}

/// `None` if the watchdog has ended with no work open.
fn await_orphaned_work<C: Canceller>(
    canceller: &mut C,
    orders: &Receiver<Order<C::Work>>,
    tell: impl Fn(Notice<C::Work>),
) -> Option<C::Work> {
    // Silence is counted in our own turns, so that a stall of the whole machine is not blamed on the watchdog.
    let (mut work, mut silence) = (None, Duration::ZERO);
    while work.is_none() || silence < SILENCE_TIMEOUT {
        let order = orders.recv_timeout(PERIOD);
        silence = if order.is_ok() { Duration::ZERO } else { silence + PERIOD };
        match order {
            Ok(Order::Watch(open)) => work = open,
            Ok(Order::Begin(wanted)) => {
                let begun = canceller.begin(wanted);
                work = begun.clone().ok();
                tell(Notice::Begun(begun));
            }
            Ok(Order::Beat) | Err(RecvTimeoutError::Timeout) => canceller.idle(),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    work
}
