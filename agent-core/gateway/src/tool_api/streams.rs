//! An invocation's events, and the two sockets from which Forge's client takes evidence.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{SinkExt, StreamExt, stream};
use hyper_util::rt::TokioIo;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::{interval, sleep, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use super::frames::Viewer;
use super::{Refusal, Shared, ToolApi};
use crate::workspace_api::{ApiError, Invocation, Phase};

const EVENT_PERIOD: Duration = Duration::from_millis(100);
/// After this many looks with no news, a comment shows whether the client is still there.
const QUIET_LOOKS: usize = 50;
const STATE_PERIOD: Duration = Duration::from_millis(200);
const FRAME_PERIOD: Duration = Duration::from_millis(500);
const SEND_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_HEARD_BYTES: usize = 4096;

/// They follow from how it stands, so a client can take them up again at any time, also after a restart.
fn events_of(invocation: &Invocation) -> Vec<(&'static str, Value)> {
    let mut events = vec![("progress", json!({"phase": Phase::Accepted}))];
    events.extend(invocation.has_begun.then(|| ("progress", json!({"phase": Phase::Running}))));
    let kind = match invocation.phase {
        Phase::Completed => "executor_completed",
        Phase::Cancelled => "cancelled",
        Phase::Stopped => "stopped",
        _ => "executor_failed",
    };
    events.extend(invocation.result().map(|result| (kind, result)));
    events
}

/// The next events, and how many have then been sent unless it is over.
async fn next_events(api: &ToolApi, id: &str, sent: usize) -> Option<(Vec<Event>, Option<usize>)> {
    for _ in 0..QUIET_LOOKS {
        let id = id.to_owned();
        let invocation = api.run(move |workspace| workspace.invocation(&id)).await.ok()?;
        let (events, is_over) = (events_of(&invocation), invocation.phase.is_final());
        if events.len() > sent || is_over {
            let written = events.iter().enumerate().skip(sent).map(|(sequence, (kind, data))| {
                let data = json!({"sequence": sequence, "type": kind, "data": data});
                Event::default().id(sequence.to_string()).event(kind).data(data.to_string())
            });
            return Some((written.collect(), (!is_over).then_some(events.len())));
        }
        sleep(EVENT_PERIOD).await;
    }
    Some((vec![Event::default().comment("waiting")], Some(sent)))
}

pub(super) async fn events(
    State(api): Shared,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let id = api.run(move |workspace| workspace.invocation(&id)).await?.id;
    let last = headers.get("last-event-id").and_then(|last| last.to_str().ok()?.trim().parse::<usize>().ok());
    let pieces = stream::unfold(Some(last.map_or(0, |last| last.saturating_add(1))), move |sent| {
        let (api, id) = (Arc::clone(&api), id.clone());
        async move { next_events(&api, &id, sent?).await }
    });
    Ok(Sse::new(pieces.flat_map(stream::iter).map(Ok::<_, Infallible>)).into_response())
}

fn seconds_now() -> f64 {
    Timestamp::now().as_millisecond() as f64 / 1000.0
}

enum Feed {
    State,
    Images(Viewer),
}

impl Feed {
    fn period(&self) -> Duration {
        match self {
            Self::State => STATE_PERIOD,
            Self::Images(_) => FRAME_PERIOD,
        }
    }

    async fn news(self, api: &ToolApi) -> Result<(Self, Vec<String>), ApiError> {
        let Self::Images(mut viewer) = self else {
            let mut state = json!(api.run(|workspace| Ok(workspace.status())).await?);
            (state["type"], state["timestamp"]) = ("state".into(), seconds_now().into());
            return Ok((self, vec![state.to_string()]));
        };
        // Sockets wait here for a slow camera, and so leave the threads to queries and cancels.
        let mut frames = Arc::clone(&api.frames).lock_owned().await;
        api.run(move |workspace| {
            let news = frames.news(workspace, &mut viewer);
            Ok((Self::Images(viewer), news))
        })
        .await
    }
}

pub(super) async fn state(State(api): Shared, request: Request) -> Result<Response, Refusal> {
    publish(api, request, Feed::State)
}

pub(super) async fn images(State(api): Shared, request: Request) -> Result<Response, Refusal> {
    publish(api, request, Feed::Images(Viewer::new()))
}

fn publish(api: Arc<ToolApi>, mut request: Request, mut feed: Feed) -> Result<Response, Refusal> {
    let key = request
        .headers()
        .get(header::SEC_WEBSOCKET_KEY)
        .ok_or_else(|| ApiError::Malformed("this is a WebSocket".to_owned()))?;
    let accept = derive_accept_key(key.as_bytes());
    let seat = Arc::clone(&api.sockets)
        .try_acquire_owned()
        .map_err(|_| ApiError::Busy("too many sockets are open".to_owned()))?;
    let upgrade = hyper::upgrade::on(&mut request);
    tokio::spawn(async move {
        let config = WebSocketConfig::default()
            .max_message_size(Some(MAX_HEARD_BYTES))
            .max_frame_size(Some(MAX_HEARD_BYTES));
        let mut socket =
            WebSocketStream::from_raw_socket(TokioIo::new(upgrade.await.ok()?), Role::Server, Some(config))
                .await;
        let (mut ticks, _seat) = (interval(feed.period()), seat);
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                heard = socket.next() => drop(heard?.ok()?),
                _ = ticks.tick() => {
                    let news;
                    (feed, news) = feed.news(&api).await.ok()?;
                    for message in news {
                        if !matches!(timeout(SEND_TIMEOUT, socket.send(Message::text(message))).await, Ok(Ok(()))) {
                            return Some(());
                        }
                    }
                }
            }
        }
    });
    let headers = [
        (header::CONNECTION, "Upgrade"),
        (header::UPGRADE, "websocket"),
        (header::SEC_WEBSOCKET_ACCEPT, &accept),
    ];
    Ok((StatusCode::SWITCHING_PROTOCOLS, headers).into_response())
}
