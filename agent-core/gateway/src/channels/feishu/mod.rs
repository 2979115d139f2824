//! Feishu and Lark: an event webhook to hear, and the IM API to speak.

mod webhook;

use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use phy_agent_core::chat::{Channel, ChannelSetup, Inbox, Part, Trouble};
use phy_workspaces::Problem;
use reqwest::multipart::Form;
use reqwest::{Method, RequestBuilder, Url};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use self::webhook::Keys;
use super::web::{self, Web};
use crate::http::serve_http;
use crate::locked;

const RATE_LIMITED: [i64; 2] = [99_991_400, 230_020];
const BAD_ACCESS_TOKEN: [i64; 2] = [99_991_661, 99_991_663];
/// An access token is renewed this long before its end.
const MARGIN: Duration = Duration::from_secs(300);

struct Feishu {
    web: Web,
    credentials: Value,
    keys: Arc<Keys>,
    listener: TcpListener,
    access: Mutex<Option<(String, Instant)>>,
}

pub(super) fn open(setup: &ChannelSetup<'_>, runtime: &Arc<Runtime>) -> Result<Box<dyn Channel>, Problem> {
    let web = Web::open(setup, runtime, "https://open.feishu.cn/open-apis")?;
    let credentials = json!({"app_id": setup.required("app_id")?, "app_secret": setup.secret("secret_variable", "PHY_FEISHU_SECRET")?});
    let keys = Arc::new(Keys {
        encrypt_key: setup.secret("encrypt_key_variable", "PHY_FEISHU_ENCRYPT_KEY")?,
        verification_token: setup.secret("verification_token_variable", "PHY_FEISHU_VERIFICATION_TOKEN")?,
    });
    let address = setup.text("listen").unwrap_or("127.0.0.1:9002").parse::<SocketAddr>();
    let address = address.map_err(|_| setup.problem("listen", "`listen` must be IP:PORT"))?;
    let listener = TcpListener::bind(address)
        .map_err(|error| setup.problem("listen", format!("cannot listen on {address}: {error}")))?;
    Ok(Box::new(Feishu { web, credentials, keys, listener, access: Mutex::default() }))
}

impl Feishu {
    fn post(&self, url: Url, fill: impl FnOnce(RequestBuilder) -> RequestBuilder) -> Result<Value, Trouble> {
        let reply = self.web.call(fill(self.web.request(Method::POST, url)))?;
        let wait_s = reply.number("x-ogw-ratelimit-reset");
        match reply.body["code"].as_i64() {
            Some(0) => Ok(reply.body),
            Some(code) if RATE_LIMITED.contains(&code) => Err(Trouble::Wait(web::wait(wait_s))),
            Some(code) if BAD_ACCESS_TOKEN.contains(&code) => {
                *locked(&self.access) = None;
                Err(Trouble::Passing("the access token has ended".to_owned()))
            }
            Some(code) if reply.status.is_success() => {
                Err(Trouble::Lasting(format!("Feishu answers with the code {code}")))
            }
            _ => Err(reply.trouble("msg", wait_s)),
        }
    }

    fn access_token(&self) -> Result<String, Trouble> {
        let kept = locked(&self.access).clone().filter(|(_, until)| Instant::now() < *until);
        if let Some((token, _)) = kept {
            return Ok(token);
        }
        let url = self.web.url(&["auth", "v3", "tenant_access_token", "internal"]);
        let granted = self.post(url, |request| request.json(&self.credentials))?;
        let token = granted["tenant_access_token"].as_str().unwrap_or_default().to_owned();
        let lifetime = Duration::from_secs(granted["expire"].as_u64().unwrap_or(0).min(7200));
        *locked(&self.access) = Some((token.clone(), Instant::now() + lifetime.saturating_sub(MARGIN)));
        Ok(token)
    }
}

impl Channel for Feishu {
    fn listen(&self, inbox: &Inbox) -> Result<(), Trouble> {
        let router = webhook::router(Arc::clone(&self.keys), inbox.clone());
        inbox.connected();
        let served = self
            .listener
            .try_clone()
            .and_then(|listener| self.web.runtime.block_on(serve_http(listener, router)));
        served.map_err(|error| Trouble::Passing(error.to_string()))
    }

    fn send(&self, chat: &str, id: &str, part: Part<'_>) -> Result<(), Trouble> {
        let token = self.access_token()?;
        let (kind, content) = match part {
            Part::Text(text) => ("text", json!({"text": text})),
            Part::Png(png) => {
                let form = Form::new().text("image_type", "message").part("image", web::picture(png)?);
                let uploaded = self.post(self.web.url(&["im", "v1", "images"]), |request| {
                    request.bearer_auth(&token).multipart(form)
                })?;
                ("image", json!({"image_key": uploaded["data"]["image_key"]}))
            }
            _ => return Err(web::unknown_part()),
        };
        let mut url = self.web.url(&["im", "v1", "messages"]);
        url.set_query(Some("receive_id_type=chat_id"));
        let message =
            json!({"receive_id": chat, "msg_type": kind, "content": content.to_string(), "uuid": id});
        self.post(url, |request| request.bearer_auth(&token).json(&message)).map(drop)
    }

    /// A request may have 150 kB, which this keeps to even if each character is escaped twice over.
    fn max_length(&self) -> usize {
        8000
    }

    /// Its text has tags and links, and no way to escape them, so their openers become lookalikes.
    fn escape(&self, letter: char) -> String {
        match letter {
            '<' => '＜',
            '[' => '［',
            other => other,
        }
        .into()
    }

    fn gap(&self, _: &str) -> Duration {
        Duration::from_millis(250)
    }
}
