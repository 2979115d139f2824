//! A blocking WebSocket whose reads can be given up and taken up again.

use std::io::ErrorKind;
use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use phy_workspaces::access::Secret;
use tungstenite::http::Uri;
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Bytes, ClientRequestBuilder, Error, HandshakeError, Message, WebSocket};

use super::Packet;

/// Several raw images of 4K.
const MAX_MESSAGE_BYTES: usize = 64 << 20;
const PATIENCE: Duration = Duration::from_secs(5);

/// A `ws://` address, from an endpoint of another scheme.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Address(Uri);

impl Address {
    pub fn parse(endpoint: &str, schemes: &[&str]) -> Option<Self> {
        let (scheme, rest) = endpoint.trim().split_once("://")?;
        let uri: Uri = format!("ws://{rest}").parse().ok()?;
        let is_sound = schemes.contains(&scheme.to_lowercase().as_str())
            && !uri.host()?.is_empty()
            && uri.port_u16()? > 0;
        (is_sound && !rest.contains('@')).then_some(Self(uri))
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0.authority().map_or("", |authority| authority.as_str()))
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Trouble {
    #[error("{0}")]
    Lost(String),
    /// The link still stands.
    #[error("{0}")]
    Garbled(String),
}

pub(crate) struct Socket {
    inner: WebSocket<TcpStream>,
    wait: Option<Duration>,
    /// When anything last came, a pong too.
    pub heard: Instant,
    secret: Option<Secret>,
}

impl Socket {
    pub fn config(max_bytes: usize) -> Option<WebSocketConfig> {
        Some(WebSocketConfig::default().max_message_size(Some(max_bytes)).max_frame_size(Some(max_bytes)))
    }

    pub fn prepare(stream: &TcpStream, patience: Duration) -> std::io::Result<()> {
        stream.set_nodelay(true)?;
        stream.set_write_timeout(Some(PATIENCE))?;
        stream.set_read_timeout(Some(patience.min(PATIENCE)))
    }

    pub fn new(inner: WebSocket<TcpStream>) -> Self {
        Self { inner, wait: None, heard: Instant::now(), secret: None }
    }

    /// `login` is a scheme, such as `Bearer`, and its secret.
    pub fn connect(
        address: &Address,
        login: Option<(&str, &Secret)>,
        patience: Duration,
    ) -> Result<Self, String> {
        let failed = |why: &dyn std::fmt::Display| format!("cannot connect to {address}: {why}");
        let mut stream = Err(ErrorKind::NotFound.into());
        for place in address.to_string().to_socket_addrs().map_err(|error| failed(&error))? {
            stream = stream.or_else(|_| TcpStream::connect_timeout(&place, patience.min(PATIENCE)));
        }
        let stream = stream
            .and_then(|stream| Self::prepare(&stream, patience).map(|()| stream))
            .map_err(|error| failed(&error))?;
        let request =
            login.iter().fold(ClientRequestBuilder::new(address.0.clone()), |request, (scheme, secret)| {
                request.with_header("Authorization", format!("{scheme} {}", secret.reveal()))
            });
        match tungstenite::client::client_with_config(request, stream, Self::config(MAX_MESSAGE_BYTES)) {
            Ok((inner, _)) => Ok(Self {
                inner,
                wait: None,
                heard: Instant::now(),
                secret: login.map(|(_, secret)| secret.clone()),
            }),
            Err(HandshakeError::Interrupted(_)) => Err(failed(&"it does not answer")),
            Err(HandshakeError::Failure(error)) => Err(failed(&error)),
        }
    }

    /// A server's text, which may quote what it was sent.
    pub fn without_secret(&self, text: &str) -> String {
        self.secret.iter().fold(text.to_owned(), |text, secret| secret.hide_in(&text))
    }

    pub fn send(&mut self, message: Bytes) -> Result<(), Trouble> {
        self.inner.send(Message::Binary(message)).map_err(lost)
    }

    pub fn ping(&mut self) -> Result<(), Trouble> {
        self.inner.send(Message::Ping(Bytes::new())).map_err(lost)
    }

    /// `None` if no whole message has come within `wait`. Pings are answered meanwhile.
    pub fn poll(&mut self, wait: Duration) -> Result<Option<Packet>, Trouble> {
        let stream = self.inner.get_ref();
        match wait {
            Duration::ZERO => stream.set_nonblocking(true),
            _ if self.wait.replace(wait) == Some(wait) => Ok(()),
            _ => stream.set_read_timeout(Some(wait)),
        }
        .map_err(lost)?;
        let read = self.inner.read();
        if wait.is_zero() {
            self.inner.get_ref().set_nonblocking(false).map_err(lost)?;
        }
        match read.inspect(|_| self.heard = Instant::now()) {
            Ok(Message::Binary(message)) => Packet::unpack(&message).map(Some).map_err(Trouble::Garbled),
            // It may be a whole traceback, whose last line says the most.
            Ok(Message::Text(text)) => Err(Trouble::Garbled(format!(
                "it sent text: {}",
                self.without_secret(text.trim().lines().last().unwrap_or_default())
            ))),
            Ok(Message::Close(_)) => Err(Trouble::Lost("the other side closed the link".to_owned())),
            Ok(_) => Ok(None),
            Err(Error::Io(error))
                if matches!(
                    error.kind(),
                    ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted
                ) =>
            {
                Ok(None)
            }
            Err(error) => Err(lost(error)),
        }
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        let _ = (self.inner.get_ref().set_nonblocking(true), self.inner.close(None));
    }
}

fn lost(error: impl std::fmt::Display) -> Trouble {
    Trouble::Lost(format!("the link was lost: {error}"))
}
