//! HTTP with bounds on connections, on the time that a request may take to arrive, and on its size.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::StatusCode;
use futures_util::{StreamExt, TryFutureExt};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use phy_workspaces::store::open_file_limit;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio::time::timeout;

const MAX_CONNECTIONS: u64 = 512;
/// For the journal, the WebSockets, and the stop's own way to the watchdog.
const RESERVED_FILES: u64 = 160;
const MAX_HEAD_BYTES: usize = 32 << 10;
pub(crate) const MAX_BODY_BYTES: usize = 1 << 20;
const TIMEOUT: Duration = Duration::from_secs(10);
const LINGER: Duration = Duration::from_secs(2);

/// An open connection, which is closed when this is dropped.
struct Seat {
    task: JoinHandle<()>,
    /// A request is being answered, or its answer is a stream.
    is_busy: Arc<AtomicBool>,
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// It never ceases to accept, since the next connection may bring the stop. At the limit, an old one makes room.
pub(crate) async fn serve_http(listener: std::net::TcpListener, router: Router) -> std::io::Result<()> {
    listener.set_nonblocking(true)?;
    let (listener, mut seats) = (TcpListener::from_std(listener)?, VecDeque::<Seat>::new());
    // The Tool API and a chat's webhook may both be full.
    let limit = (open_file_limit().saturating_sub(RESERVED_FILES) / 2).clamp(16, MAX_CONNECTIONS) as usize;
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, most likely.
            make_room(&mut seats);
            tokio::time::sleep(Duration::from_millis(10)).await;
            continue;
        };
        seats.retain(|seat| !seat.task.is_finished());
        seats.push_back(serve(stream, router.clone()));
        if seats.len() > limit {
            make_room(&mut seats);
            tokio::task::yield_now().await;
        }
    }
}

/// Closes the oldest idle connection, or else the oldest. The newer half is spared, as its requests may be on their way.
fn make_room(seats: &mut VecDeque<Seat>) {
    let idle = seats.iter().take(seats.len() / 2).position(|seat| !seat.is_busy.load(Ordering::Relaxed));
    seats.remove(idle.unwrap_or(0));
}

fn serve(stream: TcpStream, router: Router) -> Seat {
    let (_, routes) = (stream.set_nodelay(true), TowerToHyperService::new(router));
    let is_busy = Arc::new(AtomicBool::new(false));
    let own = Arc::clone(&is_busy);
    let service = service_fn(move |request: Request<Incoming>| {
        own.store(true, Ordering::Relaxed);
        let is_busy = Arc::clone(&own);
        routes.call(request).inspect_ok(move |response| {
            is_busy.store(response.body().size_hint().exact().is_none(), Ordering::Relaxed)
        })
    });
    let task = tokio::spawn(async move {
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(TIMEOUT).max_buf_size(MAX_HEAD_BYTES);
        let _ = builder.serve_connection(TokioIo::new(stream), service).with_upgrades().await;
    });
    Seat { task, is_busy }
}

/// A client that is still sending would see a broken connection in place of the refusal.
pub(crate) fn discard(body: Body) {
    tokio::spawn(timeout(LINGER, body.into_data_stream().all(async |chunk| chunk.is_ok())));
}

pub(crate) async fn read_body(request: Request) -> Result<Vec<u8>, StatusCode> {
    let body = request.into_body();
    let is_too_long = body.size_hint().lower() > MAX_BODY_BYTES as u64;
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    let read = async {
        while !is_too_long && bytes.len() <= MAX_BODY_BYTES {
            let Some(chunk) = chunks.next().await else { return Ok(()) };
            bytes.extend_from_slice(&chunk.map_err(|_| StatusCode::BAD_REQUEST)?);
        }
        Err(StatusCode::PAYLOAD_TOO_LARGE)
    };
    let read = timeout(TIMEOUT, read).await.unwrap_or(Err(StatusCode::REQUEST_TIMEOUT));
    read.map(|()| bytes).inspect_err(|_| discard(Body::from_stream(chunks)))
}
