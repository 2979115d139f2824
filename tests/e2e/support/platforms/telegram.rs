use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Log, OWNER, Platform, Post, SECRETS, Shared, WAIT_S};
use crate::support::http::{self, Answer};

#[derive(Default)]
struct Updates {
    unconfirmed: Vec<Value>,
    count: u64,
    is_cut: bool,
}

pub struct Telegram {
    address: SocketAddr,
    log: Shared,
    updates: Arc<Mutex<Updates>>,
}

fn ok(result: Value) -> Option<Answer> {
    Some((200, String::new(), json!({"ok": true, "result": result})))
}

fn poll(updates: &Mutex<Updates>, asked: &Value) -> Option<Answer> {
    let deadline = Instant::now() + Duration::from_secs(asked["timeout"].as_u64()?);
    loop {
        let mut updates = updates.lock().unwrap();
        updates.unconfirmed.retain(|update| update["update_id"].as_u64() >= asked["offset"].as_u64());
        if std::mem::take(&mut updates.is_cut) {
            return None;
        }
        if !updates.unconfirmed.is_empty() || Instant::now() >= deadline {
            return ok(json!(updates.unconfirmed));
        }
        drop(updates);
        std::thread::sleep(Duration::from_millis(5));
    }
}

impl Telegram {
    pub fn new() -> Self {
        let (log, updates) = (Shared::default(), Arc::default());
        let (own_log, own_updates) = (Arc::clone(&log), Arc::clone(&updates));
        let address = http::serve(move |request| {
            let Some(method) = request.subject().strip_prefix(&format!("/bot{}/", SECRETS[0].1)) else {
                return Some((
                    401,
                    String::new(),
                    json!({"ok": false, "error_code": 401, "description": "Unauthorized"}),
                ));
            };
            let asked = request.json();
            if method == "getUpdates" {
                return poll(&own_updates, &asked);
            }
            if method == "getMe" {
                return ok(
                    json!({"id": 7, "is_bot": true, "username": "lab_bot", "can_read_all_group_messages": false}),
                );
            }
            let mut log = own_log.lock().unwrap();
            let limited = json!({"ok": false, "error_code": 429, "parameters": {"retry_after": WAIT_S}});
            if let Err(answer) = log.admit((429, String::new(), limited)) {
                return answer;
            }
            if method == "sendPhoto" {
                log.take_picture(&request.body, "photo");
            } else {
                let text = asked["text"].as_str()?;
                log.require(
                    text.encode_utf16().count() <= 4096 && asked["parse_mode"].is_null(),
                    "plain text of up to 4096",
                );
                log.texts.push((asked["chat_id"].as_str()?.to_owned(), text.to_owned()));
            }
            ok(json!({"message_id": 1}))
        });
        Self { address, log, updates }
    }

    pub fn post_in(&self, chat: Value, Post { id, sender, text, sent_s }: &Post) {
        let updates = &mut *self.updates.lock().unwrap();
        updates.count += 1;
        let message =
            json!({"message_id": id, "from": {"id": sender}, "chat": chat, "date": sent_s, "text": text});
        updates.unconfirmed.push(json!({"update_id": updates.count, "message": message}));
    }
}

impl Platform for Telegram {
    fn settings(&self) -> String {
        format!(
            "[[channels]]\nkind = \"telegram\"\nbase_url = \"http://{}\"\nallow = [{OWNER}]\n",
            self.address
        )
    }

    fn post(&self, post: &Post) {
        self.post_in(json!({"id": post.sender, "type": "private"}), post);
    }

    fn cut(&self) {
        self.updates.lock().unwrap().is_cut = true;
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap()
    }
}
