//! Writes frames on a thread of its own, so that a terminal that takes no output holds up nothing else.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use crate::dashboard::message::Message;

#[derive(Clone)]
pub(super) struct Output {
    buffer: Vec<u8>,
    writer: Sender<Vec<u8>>,
    unwritten: Arc<AtomicUsize>,
}

impl Output {
    /// Sends `Quit` if the terminal is gone.
    pub fn spawn(messages: Sender<Message>) -> Self {
        let (writer, chunks) = mpsc::channel::<Vec<u8>>();
        let unwritten = Arc::new(AtomicUsize::new(0));
        let written = Arc::clone(&unwritten);
        std::thread::spawn(move || {
            for chunk in chunks {
                let mut stdout = io::stdout().lock();
                if stdout.write_all(&chunk).and_then(|()| stdout.flush()).is_err() {
                    let _ = messages.send(Message::Quit);
                }
                written.fetch_sub(1, Ordering::Release);
            }
        });
        Self { buffer: Vec::new(), writer, unwritten }
    }

    pub fn is_behind(&self) -> bool {
        self.unwritten.load(Ordering::Acquire) > 0
    }

    pub fn drain(&self) {
        while self.is_behind() {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.buffer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.buffer.is_empty() {
            self.unwritten.fetch_add(1, Ordering::Release);
            self.writer.send(std::mem::take(&mut self.buffer)).map_err(io::Error::other)?;
        }
        Ok(())
    }
}
