//! HTTP with bounds on connections, on the time that a request may take to arrive, and on its size.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::StatusCode;
use futures_util::StreamExt;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::timeout;

const MAX_CONNECTIONS: usize = 512;
const MAX_HEAD_BYTES: usize = 32 << 10;
pub(super) const MAX_BODY_BYTES: usize = 1 << 20;
const PATIENCE: Duration = Duration::from_secs(10);
const LINGER: Duration = Duration::from_secs(2);

pub(crate) async fn serve_http(listener: std::net::TcpListener, router: Router) -> std::io::Result<()> {
    listener.set_nonblocking(true)?;
    let (listener, room) = (TcpListener::from_std(listener)?, Arc::new(Semaphore::new(MAX_CONNECTIONS)));
    while let Ok(seat) = Arc::clone(&room).acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, most likely; some may come free.
            tokio::time::sleep(Duration::from_millis(10)).await;
            continue;
        };
        let (_, service) = (stream.set_nodelay(true), TowerToHyperService::new(router.clone()));
        tokio::spawn(async move {
            let mut builder = http1::Builder::new();
            builder.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(MAX_HEAD_BYTES);
            let _ = builder.serve_connection(TokioIo::new(stream), service).with_upgrades().await;
            drop(seat);
        });
    }
    Ok(())
}

/// A client that is still sending would see a broken connection in place of the refusal.
pub(super) fn discard(body: Body) {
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
    let read = timeout(PATIENCE, read).await.unwrap_or(Err(StatusCode::REQUEST_TIMEOUT));
    read.map(|()| bytes).inspect_err(|_| discard(Body::from_stream(chunks)))
}
