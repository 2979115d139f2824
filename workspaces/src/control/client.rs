use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Reply, Request, Status, Steer, Telemetry};

const MAX_MESSAGE_BYTES: u64 = 4 << 20;
const USUAL_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("the watchdog has ended")]
    Closed,
    #[error("the watchdog does not answer")]
    Silent,
    #[error("{0}")]
    Refused(String),
    #[error("the control socket carried something unexpected: {0}")]
    Garbled(String),
}

impl From<io::Error> for LinkError {
    fn from(error: io::Error) -> Self {
        if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) {
            Self::Silent
        } else {
            Self::Closed
        }
    }
}

pub fn write_message(mut stream: &UnixStream, message: &impl Serialize) -> Result<(), LinkError> {
    let mut line = serde_json::to_vec(message).map_err(|error| LinkError::Garbled(error.to_string()))?;
    line.push(b'\n');
    Ok(stream.write_all(&line)?)
}

pub fn read_message<T: DeserializeOwned>(reader: &mut impl BufRead) -> Result<T, LinkError> {
    let mut line = Vec::new();
    reader.take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line)?;
    if !line.ends_with(b"\n") {
        return Err(LinkError::Closed);
    }
    serde_json::from_slice(&line).map_err(|error| LinkError::Garbled(error.to_string()))
}

/// One connection to a watchdog.
pub struct Client {
    reader: BufReader<UnixStream>,
}

impl Client {
    pub fn connect(socket: &Path) -> Result<Self, LinkError> {
        let client = Self { reader: BufReader::new(UnixStream::connect(socket)?) };
        client.set_patience(Some(USUAL_PATIENCE))?;
        Ok(client)
    }

    /// How long to wait for the watchdog; `None` is for ever.
    pub fn set_patience(&self, patience: Option<Duration>) -> Result<(), LinkError> {
        self.reader.get_ref().set_write_timeout(patience)?;
        Ok(self.reader.get_ref().set_read_timeout(patience)?)
    }

    /// A second handle on the same connection, so that one thread can send while another waits.
    pub fn split(&self) -> Result<Self, LinkError> {
        Ok(Self { reader: BufReader::new(self.reader.get_ref().try_clone()?) })
    }

    /// Ends the connection, also for its other handles.
    pub fn hang_up(&self) {
        let _ = self.reader.get_ref().shutdown(std::net::Shutdown::Both);
    }

    pub fn send(&self, request: &Request) -> Result<(), LinkError> {
        write_message(self.reader.get_ref(), request)
    }

    /// The next reply. A refusal comes as an error.
    pub fn receive(&mut self) -> Result<Reply, LinkError> {
        match read_message(&mut self.reader)? {
            Reply::Refused { reason } => Err(LinkError::Refused(reason)),
            reply => Ok(reply),
        }
    }

    pub fn steer(&self, steer: &Steer) -> Result<(), LinkError> {
        write_message(self.reader.get_ref(), steer)
    }

    pub fn telemetry(&mut self) -> Result<Telemetry, LinkError> {
        self.steer(&Steer::Telemetry)?;
        match self.receive()? {
            Reply::Telemetry(telemetry) => Ok(*telemetry),
            other => Err(LinkError::Garbled(format!("{other:?}"))),
        }
    }

    pub fn call(&mut self, request: &Request) -> Result<Reply, LinkError> {
        self.send(request)?;
        self.receive()
    }

    pub fn status(&mut self) -> Result<Status, LinkError> {
        match self.call(&Request::Status)? {
            Reply::Status(status) => Ok(*status),
            other => Err(LinkError::Garbled(format!("{other:?}"))),
        }
    }
}
