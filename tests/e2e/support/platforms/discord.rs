use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use serde_json::{Value, json};
use tungstenite::{Error, Message};

use super::{Log, OWNER, Platform, Post, SECRETS, Shared, WAIT_S};
use crate::support::{http, wait_until};

#[derive(Default)]
pub struct Session {
    /// The one at place N has the sequence number N + 1.
    events: Vec<(&'static str, Value)>,
    is_cut: bool,
    pub is_deaf: bool,
    pub identifies: usize,
    pub resumes: usize,
}

pub struct Discord {
    address: SocketAddr,
    log: Shared,
    pub session: Arc<Mutex<Session>>,
}

fn converse(stream: TcpStream, url: &str, session: &Mutex<Session>) -> Option<()> {
    let mut socket = tungstenite::accept(stream).ok()?;
    socket.get_ref().set_read_timeout(Some(Duration::from_millis(5))).ok()?;
    let (mut sent, mut replies) = (None, vec![json!({"op": 10, "d": {"heartbeat_interval": 1500}})]);
    loop {
        replies.drain(..).try_for_each(|reply| socket.send(Message::text(reply.to_string())).ok())?;
        let heard: Value = match socket.read() {
            Ok(message) => serde_json::from_slice(&message.into_data()).ok()?,
            Err(Error::Io(error)) if error.kind() == std::io::ErrorKind::WouldBlock => Value::Null,
            Err(_) => return None,
        };
        let (mut session, has_token) = (session.lock().unwrap(), heard["d"]["token"] == SECRETS[1].1);
        match heard["op"].as_u64() {
            _ if std::mem::take(&mut session.is_cut) => return None,
            Some(1) if !session.is_deaf => replies.push(json!({"op": 11})),
            Some(2) if has_token && heard["d"]["intents"].as_u64()? & 1 << 15 != 0 => {
                session.events = vec![(
                    "READY",
                    json!({"session_id": "s", "resume_gateway_url": url, "user": {"id": "7"}}),
                )];
                if heard["d"]["intents"].as_u64()? & 1 != 0 {
                    let roles =
                        json!([{"id": "70", "tags": {"bot_id": "7"}}, {"id": "80", "tags": {"bot_id": "8"}}]);
                    session.events.push(("GUILD_CREATE", json!({"id": "9", "roles": roles})));
                }
                (sent, session.identifies) = (Some(0), session.identifies + 1);
            }
            Some(6) if has_token && heard["d"]["session_id"] == "s" => {
                session.events.push(("RESUMED", Value::Null));
                (sent, session.resumes, session.is_deaf) =
                    (Some(heard["d"]["seq"].as_u64()? as usize), session.resumes + 1, false);
            }
            _ => {}
        }
        if let Some(sent) = &mut sent {
            let new = session.events.iter().zip(1..).skip(std::mem::replace(sent, session.events.len()));
            replies.extend(
                new.map(|((name, data), sequence)| json!({"op": 0, "t": name, "s": sequence, "d": data})),
            );
        }
    }
}

/// `None` if any of it would be taken for markup.
fn as_shown(content: &str) -> Option<String> {
    let (mut letters, mut shown) = (content.chars(), String::new());
    while let Some(letter) = letters.next() {
        shown.push(if letter == '\\' {
            letters.next()?
        } else {
            Some(letter).filter(|letter| !"*_`|<[@".contains(*letter))?
        });
    }
    Some(shown)
}

impl Discord {
    pub fn new() -> Self {
        let (log, session, listener) =
            (Shared::default(), Arc::default(), TcpListener::bind("127.0.0.1:0").unwrap());
        let url = format!("ws://{}", listener.local_addr().unwrap());
        let (own_log, own_session, own_url) = (Arc::clone(&log), Arc::clone(&session), url.clone());
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| _ = converse(stream, &own_url, &own_session))
        });
        let address = http::serve(move |request| {
            let mut log = own_log.lock().unwrap();
            log.require(
                request.header("authorization") == Some(&format!("Bot {}", SECRETS[1].1)),
                "the bot's token",
            );
            if request.subject() == "/gateway/bot" {
                return Some((
                    200,
                    String::new(),
                    json!({"url": url, "session_start_limit": {"remaining": 999}}),
                ));
            }
            if let Err(answer) =
                log.admit((429, String::new(), json!({"retry_after": WAIT_S as f64, "global": false})))
            {
                return answer;
            }
            let (asked, chat) = (request.json(), request.subject().split('/').nth(2)?.to_owned());
            match asked["content"].as_str() {
                None => log.take_picture(&request.body, "files[0]"),
                Some(content) => {
                    log.require(
                        content.encode_utf16().count() <= 2000 && as_shown(content).is_some(),
                        "escaped text of up to 2000",
                    );
                    log.require(
                        asked["allowed_mentions"]["parse"] == json!([])
                            && asked["nonce"].as_str()?.len() <= 25,
                        "no pings, and a nonce",
                    );
                    log.texts.push((chat, as_shown(content).unwrap_or_default()));
                }
            }
            Some((200, "X-RateLimit-Remaining: 4\r\n".to_owned(), json!({"id": "1"})))
        });
        Self { address, log, session }
    }

    pub fn post_in(&self, guild: Option<&str>, Post { id, sender, text, sent_s }: &Post) {
        wait_until("a session", || !self.session.lock().unwrap().events.is_empty());
        let [id, sender] = [id, sender].map(u64::to_string);
        // Only "now" and "long ago" are needed.
        let is_old = *sent_s + 60 < Post::new(0, "").sent_s;
        let timestamp = if is_old {
            "2020-01-01T00:00:00.000000+00:00".to_owned()
        } else {
            phy_workspaces::time::precise_stamp()
        };
        let message = json!({"id": id, "channel_id": sender, "guild_id": guild, "author": {"id": sender}, "content": text, "timestamp": timestamp});
        self.session.lock().unwrap().events.push(("MESSAGE_CREATE", message));
    }
}

impl Platform for Discord {
    fn settings(&self) -> String {
        format!(
            "[[channels]]\nkind = \"discord\"\nbase_url = \"http://{}\"\nallow = [\"{OWNER}\"]\n",
            self.address
        )
    }

    fn post(&self, post: &Post) {
        self.post_in(None, post);
    }

    fn cut(&self) {
        self.session.lock().unwrap().is_cut = true;
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap()
    }
}
