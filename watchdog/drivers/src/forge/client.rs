//! Requests to a Forge gateway. None is ever repeated here, since such a gateway would move the robot again.

use std::time::Duration;

use phy_workspaces::access::Secret;
use phy_workspaces::text::excerpt;
use reqwest::{Method, Url};
use serde_json::Value;
use tokio::runtime::Runtime;

use phy_watchdog::http;

const MAX_BODY_BYTES: usize = 4 << 20;

pub(super) struct Client {
    http: reqwest::Client,
    runtime: Runtime,
    url: Url,
    token: Option<Secret>,
}

pub(super) enum Miss {
    /// No connection came about, so nothing was sent.
    Unsent(String),
    Refused(u16, String),
    Unanswered(String),
}

impl std::fmt::Display for Miss {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Unsent(why) | Self::Unanswered(why) => f.write_str(why),
            Self::Refused(status, why) => write!(f, "its gateway answers {status}: {why}"),
        }
    }
}

impl Client {
    pub fn new(url: Url, token: Option<Secret>) -> Result<Self, String> {
        let (runtime, builder) = http::prepare(url.as_str())?;
        // With no idle connections, a failure to connect is the only one that comes before sending.
        let builder = builder.pool_max_idle_per_host(0);
        Ok(Self { http: builder.build().map_err(|error| error.to_string())?, runtime, url, token })
    }

    /// The answer's `data`.
    pub fn call(
        &self,
        method: Method,
        path: &[&str],
        body: Option<&Value>,
        patience: Duration,
    ) -> Result<Value, Miss> {
        let mut url = self.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        let request = self.http.request(method, url).timeout(patience);
        let request = self.token.iter().fold(request, |request, token| request.bearer_auth(token.reveal()));
        let request = body.into_iter().fold(request, reqwest::RequestBuilder::json);
        let missed = |error: reqwest::Error| match error.is_connect() {
            true => Miss::Unsent("nothing answers at its gateway's URL".to_owned()),
            false => Miss::Unanswered("its gateway gives no answer".to_owned()),
        };
        self.runtime.block_on(async {
            let (mut response, mut bytes) = (request.send().await.map_err(missed)?, Vec::new());
            while let Some(chunk) =
                response.chunk().await.map_err(missed)?.filter(|_| bytes.len() <= MAX_BODY_BYTES)
            {
                bytes.extend_from_slice(&chunk);
            }
            let text = self
                .token
                .iter()
                .fold(String::from_utf8_lossy(&bytes).into_owned(), |text, token| token.hide_in(&text));
            let answer: Value = serde_json::from_str(&text).unwrap_or_default();
            match answer["ok"].as_bool() {
                Some(true) => Ok(answer["data"].clone()),
                Some(false) => Err(Miss::Refused(
                    response.status().as_u16(),
                    excerpt(answer["msg"].as_str().unwrap_or_default()),
                )),
                None => Err(Miss::Unanswered(format!(
                    "its URL answers {}, and not as a Forge gateway",
                    response.status()
                ))),
            }
        })
    }
}
