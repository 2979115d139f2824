//! One connection to Discord's gateway: identify or resume, beat, and pass messages on.

use std::collections::HashSet;
use std::time::{Duration, UNIX_EPOCH};

use futures_util::{SinkExt, StreamExt};
use jiff::Timestamp;
use phy_agent_core::chat::{Inbox, Incoming, Trouble};
use phy_workspaces::control::means_stop;
use reqwest::{Upgraded, Url};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::Role;

use crate::channels::web::{TIMEOUT, Web, passing};

/// Servers and their roles, messages in servers, direct messages, and their text.
const INTENTS: u32 = 1 | 1 << 9 | 1 << 12 | 1 << 15;

mod op {
    pub const DISPATCH: u8 = 0;
    pub const HEARTBEAT: u8 = 1;
    pub const IDENTIFY: u8 = 2;
    pub const RESUME: u8 = 6;
    pub const RECONNECT: u8 = 7;
    pub const INVALID_SESSION: u8 = 9;
    pub const HELLO: u8 = 10;
    pub const HEARTBEAT_ACK: u8 = 11;
}

pub(super) struct Session {
    id: String,
    pub url: String,
    sequence: u64,
    /// The bot's own id.
    user: String,
    /// The ways to mention it: by its id, and by the role of its name that each server gives it.
    mentions: HashSet<String>,
}

#[derive(Deserialize)]
struct Event {
    op: u8,
    #[serde(default)]
    d: Value,
    s: Option<u64>,
    t: Option<String>,
}

#[derive(Deserialize)]
struct Posted {
    id: String,
    channel_id: String,
    guild_id: Option<String>,
    author: Author,
    content: String,
    timestamp: Timestamp,
}

#[derive(Deserialize)]
struct Author {
    id: String,
    #[serde(default)]
    bot: bool,
}

fn lost(why: impl std::fmt::Display) -> Trouble {
    Trouble::Passing(why.to_string())
}

/// By the HTTP client, so that its proxy and its certificates hold here too.
async fn connect(web: &Web, address: &str) -> Result<WebSocketStream<Upgraded>, Trouble> {
    let as_http = address.strip_prefix("ws").and_then(|rest| format!("http{rest}").parse().ok());
    let mut url: Url = as_http
        .filter(|url: &Url| url.scheme() == "https" || !web.is_encrypted())
        .ok_or_else(|| lost("it names no gateway that can be used"))?;
    url.set_query(Some("v=10&encoding=json"));
    let key = generate_key();
    let headers = [
        ("connection", "Upgrade"),
        ("upgrade", "websocket"),
        ("sec-websocket-version", "13"),
        ("sec-websocket-key", &key),
    ];
    let request =
        headers.into_iter().fold(web.client.get(url), |request, (name, value)| request.header(name, value));
    let response = timeout(TIMEOUT, request.send()).await.map_err(lost)?.map_err(passing)?;
    if response
        .headers()
        .get("sec-websocket-accept")
        .is_none_or(|given| *given != derive_accept_key(key.as_bytes()))
    {
        return Err(lost(format!("its gateway answers {}", response.status())));
    }
    Ok(WebSocketStream::from_raw_socket(response.upgrade().await.map_err(passing)?, Role::Client, None).await)
}

pub(super) async fn listen(
    web: &Web,
    url: &str,
    token: &str,
    session: &mut Option<Session>,
    inbox: &Inbox,
) -> Result<(), Trouble> {
    // If the address for resuming is gone, the next try begins anew.
    let mut socket = connect(web, url).await.inspect_err(|_| *session = None)?;
    // Until the greeting, the first beat stands for its deadline.
    let (mut period, mut next_beat, mut is_answered) = (TIMEOUT, Instant::now() + TIMEOUT, false);
    loop {
        let beat = json!({"op": op::HEARTBEAT, "d": session.as_ref().map(|session| session.sequence)});
        let reply = tokio::select! {
            biased;
            received = socket.next() => {
                let Some(event) = read(received.ok_or_else(|| lost("the connection ended"))?.map_err(lost)?, session)? else { continue };
                match event.op {
                    op::HELLO => {
                        period = Duration::from_millis(event.d["heartbeat_interval"].as_u64().unwrap_or(40_000).clamp(50, 600_000));
                        (next_beat, is_answered) = (Instant::now() + period / 2, true);
                        login(token, session.as_ref())
                    }
                    op::HEARTBEAT => beat,
                    op::RECONNECT => return Ok(()),
                    op::INVALID_SESSION => {
                        session.take_if(|_| event.d != true);
                        return Err(Trouble::Wait(Duration::from_secs(1)));
                    }
                    op::DISPATCH if !dispatch(&event, session, inbox) => return Ok(()),
                    other => {
                        is_answered |= other == op::HEARTBEAT_ACK;
                        continue;
                    }
                }
            }
            () = sleep_until(next_beat) => {
                if !std::mem::take(&mut is_answered) {
                    return Err(lost("the gateway has fallen silent"));
                }
                next_beat = Instant::now() + period;
                beat
            }
        };
        timeout(TIMEOUT, socket.send(Message::text(reply.to_string()))).await.map_err(lost)?.map_err(lost)?;
    }
}

fn read(message: Message, session: &mut Option<Session>) -> Result<Option<Event>, Trouble> {
    match message {
        Message::Text(text) => Ok(serde_json::from_str(&text).ok()),
        Message::Close(frame) => Err(match frame.map_or(0, |frame| u16::from(frame.code)) {
            4004 => Trouble::Lasting("the token is refused".to_owned()),
            4014 => Trouble::Lasting("the bot needs the Message Content intent".to_owned()),
            code @ 4010..=4013 => Trouble::Lasting(format!("the gateway closed with {code}")),
            code => {
                session.take_if(|_| matches!(code, 4007 | 4009));
                lost(format!("the gateway closed with {code}"))
            }
        }),
        _ => Ok(None),
    }
}

fn login(token: &str, session: Option<&Session>) -> Value {
    match session {
        Some(session) => {
            json!({"op": op::RESUME, "d": {"token": token, "session_id": session.id, "seq": session.sequence}})
        }
        None => {
            let properties =
                json!({"os": std::env::consts::OS, "browser": "phy-console", "device": "phy-console"});
            json!({"op": op::IDENTIFY, "d": {"token": token, "intents": INTENTS, "properties": properties}})
        }
    }
}

/// `false` if the inbox takes no more.
fn dispatch(event: &Event, session: &mut Option<Session>, inbox: &Inbox) -> bool {
    let (text, name) = (|value: &Value| value.as_str().unwrap_or_default().to_owned(), event.t.as_deref());
    if name == Some("READY") {
        let [id, url, user] =
            [&event.d["session_id"], &event.d["resume_gateway_url"], &event.d["user"]["id"]].map(text);
        let mentions = HashSet::from([format!("<@{user}>"), format!("<@!{user}>")]);
        *session = Some(Session { id, url, sequence: 0, user, mentions });
    }
    let Some(session) = session else { return true };
    inbox.connected();
    session.sequence = event.s.unwrap_or(session.sequence);
    // A server comes with all its roles, and a new role comes alone.
    let roles = event.d["roles"].as_array().into_iter().flatten().chain([&event.d["role"]]);
    let own_roles = roles.filter(|role| role["tags"]["bot_id"] == session.user.as_str());
    session.mentions.extend(own_roles.map(|role| format!("<@&{}>", text(&role["id"]))));
    let posted = Posted::deserialize(&event.d)
        .ok()
        .filter(|posted| name == Some("MESSAGE_CREATE") && !posted.author.bot);
    let Some(Posted { id, channel_id, guild_id, author, content, timestamp }) = posted else { return true };
    let text = session.mentions.iter().fold(content.clone(), |text, mention| text.replace(mention, ""));
    let is_answer = event.d["referenced_message"]["author"]["id"] == session.user.as_str();
    // The bot may be among those who are meant.
    let is_for_many = ["<@&", "@everyone", "@here"].iter().any(|mention| text.contains(mention));
    // In a server, people also talk to each other.
    let is_for_us = guild_id.is_none()
        || text != content
        || text.trim_start().starts_with(['/', '!'])
        || ((is_answer || is_for_many) && means_stop(&text));
    !is_for_us
        || inbox.deliver(Incoming::new(
            &channel_id,
            &id,
            &author.id,
            timestamp.try_into().unwrap_or(UNIX_EPOCH),
            &text,
        ))
}
