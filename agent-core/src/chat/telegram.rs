//! Telegram's Bot API, by long polling. Text is sent with no parse mode, so nothing in it is markup.

use std::time::{Duration, UNIX_EPOCH};

use phy_workspaces::Problem;
use reqwest::multipart::Form;
use reqwest::{Method, RequestBuilder};
use serde::Deserialize;
use serde_json::{Value, json};

use super::web::{self, PATIENCE, Web};
use super::{Channel, ChannelSetup, Inbox, Incoming, Part, Trouble};

const POLL: Duration = Duration::from_secs(25);

struct Telegram {
    web: Web,
    token: String,
}

#[derive(Deserialize)]
struct Message {
    message_id: i64,
    from: Party,
    chat: Party,
    date: u32,
    text: String,
}

#[derive(Deserialize)]
struct Party {
    id: i64,
}

pub(super) fn open(setup: &ChannelSetup<'_>) -> Result<Box<dyn Channel>, Problem> {
    let (web, token) = (
        Web::open(setup, "https://api.telegram.org")?,
        setup.secret("token_variable", "PHY_TELEGRAM_TOKEN")?,
    );
    Ok(Box::new(Telegram { web, token }))
}

impl Telegram {
    fn call(
        &self,
        method: &str,
        fill: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Value, Trouble> {
        let url = self.web.url(&[&format!("bot{}", self.token), method]);
        let mut reply = self.web.call(fill(self.web.request(Method::POST, url)))?;
        match reply.body["ok"] == true {
            true => Ok(reply.body["result"].take()),
            false => Err(reply.trouble("description", reply.body["parameters"]["retry_after"].as_f64())),
        }
    }
}

impl Channel for Telegram {
    fn listen(&self, inbox: &Inbox) -> Result<(), Trouble> {
        let mut asked = json!({"timeout": 0, "allowed_updates": ["message"]});
        loop {
            let updates = self.call("getUpdates", |request| request.timeout(POLL + PATIENCE).json(&asked))?;
            inbox.connected();
            // An offset is sent only once, to acknowledge: after a quiet week, ids begin anew at random.
            asked = json!({"timeout": POLL.as_secs(), "allowed_updates": ["message"]});
            let mut is_all_taken = true;
            for update in updates.as_array().into_iter().flatten() {
                if let Ok(Message { message_id, from, chat, date, text }) =
                    Message::deserialize(&update["message"])
                {
                    let [chat, id, sender] = [chat.id, message_id, from.id].map(|number| number.to_string());
                    let sent = UNIX_EPOCH + Duration::from_secs(date.into());
                    is_all_taken &= inbox.deliver(Incoming::new(&chat, &id, &sender, sent, &text));
                }
                asked["offset"] = update["update_id"].as_i64().unwrap_or_default().saturating_add(1).into();
            }
            if !is_all_taken {
                return Ok(());
            }
        }
    }

    fn send(&self, chat: &str, _: &str, part: Part<'_>) -> Result<(), Trouble> {
        match part {
            Part::Text(text) => self.call("sendMessage", |request| {
                request.json(
                    &json!({"chat_id": chat, "text": text, "link_preview_options": {"is_disabled": true}}),
                )
            }),
            Part::Png(png) => {
                let form = Form::new().text("chat_id", chat.to_owned()).part("photo", web::picture(png)?);
                self.call("sendPhoto", |request| request.multipart(form))
            }
        }
        .map(drop)
    }

    fn max_length(&self) -> usize {
        4096
    }

    /// A group, whose id is negative, takes twenty messages a minute.
    fn gap(&self, chat: &str) -> Duration {
        Duration::from_secs(if chat.starts_with('-') { 3 } else { 1 })
    }
}
