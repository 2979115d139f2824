//! Discord: its gateway socket to hear, and its REST API to speak.

mod socket;

use std::sync::{Arc, Mutex};

use phy_agent_core::chat::{Channel, ChannelSetup, Inbox, Part, Trouble};
use phy_workspaces::Problem;
use reqwest::multipart::Form;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use self::socket::Session;
use super::web::{self, Web};
use crate::locked;

const USER_AGENT: &str = concat!("DiscordBot (phy-console, ", env!("CARGO_PKG_VERSION"), ")");
const SUPPRESS_EMBEDS: u32 = 1 << 2;

struct Discord {
    web: Web,
    token: String,
    /// With this, a new connection gets what the last one missed.
    session: Mutex<Option<Session>>,
}

pub(super) fn open(setup: &ChannelSetup<'_>, runtime: &Arc<Runtime>) -> Result<Box<dyn Channel>, Problem> {
    let (web, token) = (
        Web::open(setup, runtime, "https://discord.com/api/v10")?,
        setup.secret("token_variable", "PHY_DISCORD_TOKEN")?,
    );
    Ok(Box::new(Discord { web, token, session: Mutex::default() }))
}

impl Discord {
    fn call(
        &self,
        method: Method,
        path: &[&str],
        fill: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Value, Trouble> {
        let request = self.web.request(method, self.web.url(path));
        let request =
            request.header("authorization", format!("Bot {}", self.token)).header("user-agent", USER_AGENT);
        let reply = self.web.call(fill(request))?;
        if !reply.status.is_success() {
            return Err(reply.trouble("message", reply.body["retry_after"].as_f64()));
        }
        if reply.number("x-ratelimit-remaining") == Some(0.0) {
            std::thread::sleep(web::wait(reply.number("x-ratelimit-reset-after")));
        }
        Ok(reply.body)
    }

    fn gateway_url(&self) -> Result<String, Trouble> {
        let gateway = self.call(Method::GET, &["gateway", "bot"], |request| request)?;
        let limit = &gateway["session_start_limit"];
        // Past this limit, Discord revokes the token.
        if limit["remaining"] == 0 {
            return Err(Trouble::Wait(web::wait(limit["reset_after"].as_f64().map(|ms| ms / 1000.0))));
        }
        Ok(gateway["url"].as_str().unwrap_or_default().to_owned())
    }
}

impl Channel for Discord {
    fn listen(&self, inbox: &Inbox) -> Result<(), Trouble> {
        let mut session = locked(&self.session);
        let url = session.as_ref().map_or_else(|| self.gateway_url(), |session| Ok(session.url.clone()))?;
        self.web.runtime.block_on(socket::listen(&self.web, &url, &self.token, &mut session, inbox))
    }

    fn send(&self, chat: &str, id: &str, part: Part<'_>) -> Result<(), Trouble> {
        let mut message = json!({"nonce": id, "enforce_nonce": true, "allowed_mentions": {"parse": []}, "flags": SUPPRESS_EMBEDS});
        let path = ["channels", chat, "messages"];
        match part {
            Part::Text(text) => {
                message["content"] = text.into();
                self.call(Method::POST, &path, |request| request.json(&message))
            }
            Part::Png(png) => {
                let form = Form::new()
                    .text("payload_json", message.to_string())
                    .part("files[0]", web::picture(png)?);
                self.call(Method::POST, &path, |request| request.multipart(form))
            }
            _ => return Err(web::unknown_part()),
        }
        .map(drop)
    }

    fn max_length(&self) -> usize {
        2000
    }

    fn escape(&self, letter: char) -> String {
        if "\\*_~`|>#-[]<@".contains(letter) { format!("\\{letter}") } else { letter.into() }
    }
}
