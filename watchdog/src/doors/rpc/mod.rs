//! The target RPC as a server, so that Python code can drive this watchdog's robots through its gate.

mod peer;
mod service;

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use phy_workspaces::Problem;
use tungstenite::handshake::server::{Callback, ErrorResponse, Request, Response};
use tungstenite::http::StatusCode;

use crate::service::Shared;
use crate::wire::{Secret, Socket};

const TOKEN_VARIABLE: &str = "PHY_CONSOLE_TOKEN";
const MAX_CONNECTIONS: usize = 64;
/// Requests hold no images.
const MAX_REQUEST_BYTES: usize = 1 << 20;

pub struct RpcServer {
    listener: TcpListener,
    token: Option<Secret>,
}

impl RpcServer {
    pub fn bind(address: SocketAddr, needs_token: bool) -> Result<Self, Problem> {
        if !needs_token && !address.ip().is_loopback() {
            return Err(Problem::new("only a server on loopback may do without a token"));
        }
        let token = needs_token.then(|| match Secret::from_variable("Bearer", TOKEN_VARIABLE) {
            Ok(token) if token.is_guessable() => Err(format!("{TOKEN_VARIABLE} is too short")),
            token => token,
        });
        let remedy =
            "set it to 16 characters or more; for PhyAgentOS's own client, which sends none, pass --no-token";
        let token = token.transpose().map_err(|why| Problem::new(why).remedy(remedy))?;
        let listener = TcpListener::bind(address)
            .map_err(|error| Problem::new(format!("cannot listen on {address}: {error}")))?;
        Ok(Self { listener, token })
    }

    pub fn address(&self) -> Option<SocketAddr> {
        self.listener.local_addr().ok()
    }

    pub(crate) fn serve(self, shared: Arc<Shared>) {
        let token = Arc::new(self.token);
        std::thread::spawn(move || {
            for stream in self.listener.incoming() {
                match stream {
                    // Each connection's thread holds the token.
                    Ok(stream) if Arc::strong_count(&token) <= MAX_CONNECTIONS => {
                        let (token, shared) = (Arc::clone(&token), Arc::clone(&shared));
                        let _ = std::thread::Builder::new()
                            .name("rpc".into())
                            .spawn(move || greet(stream, Doorman(&token), &shared));
                    }
                    Ok(_) => {}
                    // Out of file descriptors, most likely; some may come free.
                    Err(_) => std::thread::sleep(Duration::from_millis(10)),
                }
            }
        });
    }
}

struct Doorman<'a>(&'a Option<Secret>);

impl Callback for Doorman<'_> {
    fn on_request(self, request: &Request, response: Response) -> Result<Response, ErrorResponse> {
        let given = request.headers().get("authorization").map_or(&[][..], |header| header.as_bytes());
        // Any web page may open a socket to loopback, and its browser then names the page. Python's
        // websocket-client names the server itself, which no page can have as its origin, as none is served here.
        let host = request.headers().get("host").and_then(|host| host.to_str().ok()).unwrap_or_default();
        let is_named_by_number = host.parse::<SocketAddr>().is_ok()
            || host.rsplit_once(':').is_some_and(|(name, _)| name == "localhost");
        let is_own = |origin: &[u8]| {
            origin == format!("http://{host}").as_bytes() && (is_named_by_number || self.0.is_some())
        };
        let status = match request.headers().get("origin") {
            Some(origin) if !is_own(origin.as_bytes()) => StatusCode::FORBIDDEN,
            _ if self.0.as_ref().is_some_and(|token| !token.is(given)) => StatusCode::UNAUTHORIZED,
            _ => return Ok(response),
        };
        let mut refusal = ErrorResponse::new(None);
        *refusal.status_mut() = status;
        Err(refusal)
    }
}

fn greet(stream: TcpStream, doorman: Doorman<'_>, shared: &Shared) {
    if Socket::prepare(&stream, Duration::MAX).is_ok()
        && let Ok(socket) =
            tungstenite::accept_hdr_with_config(stream, doorman, Socket::config(MAX_REQUEST_BYTES))
    {
        service::serve(&peer::Peer::new(Socket::new(socket)), shared);
    }
}
