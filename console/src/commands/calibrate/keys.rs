//! A terminal whose keys are heard one by one: the stop keys at once, and `y` and `n` as answers.

use std::io::{BufRead, stdin};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use rustix::termios::{LocalModes, OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcsetattr};

use crate::exit::Failure;
use crate::host::{self, Signal};

const ESCAPE: u8 = 0x1b;
const CTRL_X: u8 = 0x18;
const CTRL_Z: u8 = 0x1a;
/// `_POSIX_VDISABLE`.
const NO_KEY: u8 = if cfg!(target_os = "macos") { 0xff } else { 0 };

pub(super) struct Keys {
    before: Termios,
    pub answers: Receiver<bool>,
}

impl Keys {
    /// `stop` is told what has asked for it. A signal, or the loss of the terminal, is a stop and then a no.
    pub fn listen(stop: impl Fn(&str) + Send + Sync + 'static) -> Result<Self, Failure> {
        let failed = |error| Failure::failed(format!("cannot listen for the stop key: {error}"));
        let before = tcgetattr(stdin()).map_err(failed)?;
        let mut direct = before.clone();
        direct.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
        (direct.special_codes[SpecialCodeIndex::VMIN], direct.special_codes[SpecialCodeIndex::VTIME]) =
            (1, 0);
        // Ctrl-Z would suspend the watchdog, which is in this process. It is a stop key instead.
        direct.special_codes[SpecialCodeIndex::VSUSP] = NO_KEY;
        let ((answer, answers), stop) = (mpsc::channel(), Arc::new(stop));
        let (refuse, signalled) = (answer.clone(), Arc::clone(&stop));
        host::on_signal(move |signal| {
            signalled(if signal == Signal::Interrupt { "Ctrl-C" } else { "a signal" });
            let _ = refuse.send(false);
        })?;
        tcsetattr(stdin(), OptionalActions::Flush, &direct).map_err(failed)?;
        std::thread::spawn(move || read_keys(stdin().lock(), &*stop, &answer));
        Ok(Self { before, answers })
    }
}

fn read_keys(terminal: impl BufRead, stop: &impl Fn(&str), answer: &Sender<bool>) {
    for key in terminal.bytes().map_while(Result::ok) {
        match key.to_ascii_lowercase() {
            b' ' | ESCAPE | CTRL_X | CTRL_Z => stop("the stop key"),
            key @ (b'y' | b'n') => answer.send(key == b'y').unwrap_or(()),
            _ => {}
        }
    }
    stop("the terminal has closed");
    let _ = answer.send(false);
}

impl Drop for Keys {
    fn drop(&mut self) {
        let _ = tcsetattr(stdin(), OptionalActions::Now, &self.before);
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    /// The stops and the answers, for a terminal that closes after these keys.
    fn heard(keys: &str) -> (Vec<String>, Vec<bool>) {
        let (stops, (answer, answers)) = (RefCell::new(Vec::new()), mpsc::channel());
        read_keys(keys.as_bytes(), &|source: &str| stops.borrow_mut().push(source.to_owned()), &answer);
        (stops.into_inner(), answers.try_iter().collect())
    }

    #[test]
    fn each_stop_key_stops_and_answers_nothing() {
        for key in [" ", "\x1b", "\x18", "\x1a"] {
            let (stops, answers) = heard(key);
            assert_eq!(stops, ["the stop key", "the terminal has closed"], "{key:?}");
            assert_eq!(answers, [false], "{key:?}");
        }
    }

    #[test]
    fn only_y_and_n_answer_and_a_terminal_that_closes_is_a_stop_and_a_no() {
        let (stops, answers) = heard("yN\rq是Y");
        assert_eq!(stops, ["the terminal has closed"]);
        assert_eq!(answers, [true, false, true, false]);
    }
}
