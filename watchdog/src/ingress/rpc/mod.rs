//! The target RPC as a server, so that Python code can drive this watchdog's robots through its gate.

mod peer;
mod service;

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use phy_workspaces::Problem;
use phy_workspaces::access::{Admission, Unwelcome};
use tungstenite::handshake::server::{Callback, ErrorResponse, Request, Response};
use tungstenite::http::StatusCode;

use crate::shared::Shared;
use crate::wire::Socket;

const MAX_CONNECTIONS: usize = 64;
/// Requests hold no images.
const MAX_REQUEST_BYTES: usize = 1 << 20;

pub struct RpcServer {
    listener: TcpListener,
    admission: Admission,
}

impl RpcServer {
    pub fn bind(address: SocketAddr, needs_token: bool) -> Result<Self, Problem> {
        let admission = Admission::at(address, needs_token)?;
        let listener = TcpListener::bind(address)
            .map_err(|error| Problem::new(format!("cannot listen on {address}: {error}")))?;
        Ok(Self { listener, admission })
    }

    pub fn address(&self) -> Option<SocketAddr> {
        self.listener.local_addr().ok()
    }

    pub(crate) fn serve(self, shared: Arc<Shared>) {
        let admission = Arc::new(self.admission);
        std::thread::spawn(move || {
            for stream in self.listener.incoming() {
                match stream {
                    // Each connection's thread holds a reference.
                    Ok(stream) if Arc::strong_count(&admission) <= MAX_CONNECTIONS => {
                        let (admission, shared) = (Arc::clone(&admission), Arc::clone(&shared));
                        let _ = std::thread::Builder::new()
                            .name("rpc".into())
                            .spawn(move || greet(stream, Auth(&admission), &shared));
                    }
                    Ok(_) => {}
                    // Out of file descriptors, most likely; some may come free.
                    Err(_) => std::thread::sleep(Duration::from_millis(10)),
                }
            }
        });
    }
}

struct Auth<'a>(&'a Admission);

impl Callback for Auth<'_> {
    fn on_request(self, request: &Request, response: Response) -> Result<Response, ErrorResponse> {
        let status = match self.0.judge(|name| request.headers().get(name).map(|value| value.as_bytes())) {
            Ok(()) => return Ok(response),
            Err(Unwelcome::ForeignOrigin) => StatusCode::FORBIDDEN,
            Err(Unwelcome::BadToken) => StatusCode::UNAUTHORIZED,
        };
        let mut refusal = ErrorResponse::new(None);
        *refusal.status_mut() = status;
        Err(refusal)
    }
}

fn greet(stream: TcpStream, auth: Auth<'_>, shared: &Shared) {
    if Socket::prepare(&stream, Duration::MAX).is_ok()
        && let Ok(socket) =
            tungstenite::accept_hdr_with_config(stream, auth, Socket::config(MAX_REQUEST_BYTES))
    {
        service::serve(&peer::Peer::new(Socket::new(socket)), shared);
    }
}
