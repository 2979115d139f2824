//! Telegram's Bot API, by long polling. Text is sent with no parse mode, so nothing in it is markup.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, UNIX_EPOCH};

use phy_agent_core::chat::{Channel, ChannelSetup, Inbox, Incoming, Part, Trouble};
use phy_workspaces::Problem;
use phy_workspaces::control::means_stop;
use reqwest::multipart::Form;
use reqwest::{Method, RequestBuilder};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::web::{self, TIMEOUT, Web};
use crate::locked;

const POLL: Duration = Duration::from_secs(25);
/// Short, since no stop is heard meanwhile.
const NAME_TIMEOUT: Duration = Duration::from_secs(2);

struct Telegram {
    web: Web,
    token: String,
    bot: OnceLock<Bot>,
    /// The groups that have been told what privacy mode keeps from the bot.
    advised: Mutex<HashSet<String>>,
}

#[derive(Deserialize)]
struct Bot {
    username: String,
    #[serde(default)]
    can_read_all_group_messages: bool,
}

/// The text without the bot's name. `None` if it begins with another's, or with a command for another bot.
fn addressed_to(bot: &str, text: &str) -> Option<String> {
    let is_of_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let mut parts = text.split('@');
    let mut kept = parts.next().unwrap_or_default().trim_start().to_owned();
    let is_addressed =
        kept.is_empty() || kept.strip_prefix('/').is_some_and(|name| name.chars().all(is_of_name));
    let mut is_named = false;
    for part in parts {
        let (name, rest) = part.split_at(part.find(|letter| !is_of_name(letter)).unwrap_or(part.len()));
        if name.eq_ignore_ascii_case(bot) {
            is_named = true;
            kept.push_str(rest);
        } else {
            kept.extend(["@", part]);
        }
    }
    let is_anothers = is_addressed && text.contains('@') && !is_named;
    (!is_anothers).then(|| kept.trim_start_matches([' ', ',', ':', '，', '：']).to_owned())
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

pub(super) fn open(setup: &ChannelSetup<'_>, runtime: &Arc<Runtime>) -> Result<Box<dyn Channel>, Problem> {
    let (web, token) = (
        Web::open(setup, runtime, "https://api.telegram.org")?,
        setup.secret("token_variable", "PHY_TELEGRAM_TOKEN")?,
    );
    Ok(Box::new(Telegram { web, token, bot: OnceLock::new(), advised: Mutex::default() }))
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

    fn bot(&self) -> Option<&Bot> {
        self.bot.get().or_else(|| {
            let bot =
                Bot::deserialize(self.call("getMe", |request| request.timeout(NAME_TIMEOUT)).ok()?).ok()?;
            Some(self.bot.get_or_init(|| bot))
        })
    }

    /// `false` if the inbox takes no more.
    fn pass_on(&self, mut message: Incoming, inbox: &Inbox) -> bool {
        let is_group = message.chat.starts_with('-');
        let needs_name = (is_group || message.text.contains('@')) && !means_stop(&message.text);
        let Some(bot) = needs_name.then(|| self.bot()).flatten() else { return inbox.deliver(message) };
        let Some(text) = addressed_to(&bot.username, &message.text) else { return true };
        let mut advised = locked(&self.advised);
        if is_group && !bot.can_read_all_group_messages && !advised.contains(&message.chat) {
            let advice = format!(
                "To stop the robots from this group, send /stop@{}. Telegram's privacy mode keeps plain words from \
                 me, even “stop”, unless I am an admin here.",
                bot.username
            );
            advised.extend(inbox.advise(&message, &advice).then(|| message.chat.clone()));
        }
        message.text = text;
        inbox.deliver(message)
    }
}

impl Channel for Telegram {
    fn listen(&self, inbox: &Inbox) -> Result<(), Trouble> {
        let mut asked = json!({"timeout": 0, "allowed_updates": ["message"]});
        loop {
            let updates = self.call("getUpdates", |request| request.timeout(POLL + TIMEOUT).json(&asked))?;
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
                    is_all_taken &= self.pass_on(Incoming::new(&chat, &id, &sender, sent, &text), inbox);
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
            _ => return Err(web::unknown_part()),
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

#[cfg(test)]
mod tests {
    #[test]
    fn the_bots_name_is_dropped_and_so_is_a_message_for_another() {
        for (text, heard) in [
            ("@Lab_Bot, inspect rack", Some("inspect rack")),
            ("/photo@lab_bot rack", Some("/photo rack")),
            ("/answer ask ada@example.org", Some("/answer ask ada@example.org")),
            ("/status", Some("/status")),
            ("/status@other_bot", None),
            ("@lab_bot2 inspect rack", None),
        ] {
            assert_eq!(super::addressed_to("lab_bot", text).as_deref(), heard);
        }
    }
}
