//! HTTP for the built-in channels, from their own threads.

use std::sync::Arc;
use std::time::Duration;

use phy_agent_core::chat::{ChannelSetup, Trouble};
use phy_agent_core::web::{client, root_cause};
use phy_workspaces::Problem;
use phy_workspaces::text::excerpt;
use reqwest::header::HeaderMap;
use reqwest::multipart::Part;
use reqwest::{Client, Method, RequestBuilder, StatusCode, Url};
use serde_json::Value;
use tokio::runtime::Runtime;

pub(super) const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_BODY_BYTES: usize = 8 << 20;
const LONGEST_WAIT_S: f64 = 3600.0;

pub(super) struct Web {
    pub client: Client,
    base: Url,
    pub runtime: Arc<Runtime>,
}

pub(super) struct Reply {
    pub status: StatusCode,
    headers: HeaderMap,
    pub body: Value,
}

/// A URL may hold a token, so none is quoted.
pub(super) fn passing(error: reqwest::Error) -> Trouble {
    let cause =
        if error.is_timeout() { "no answer came".to_owned() } else { root_cause(&error.without_url()) };
    Trouble::Passing(cause)
}

pub(super) fn unknown_part() -> Trouble {
    Trouble::Lasting("it is of a kind that this channel cannot show".to_owned())
}

pub(super) fn wait(seconds: Option<f64>) -> Duration {
    Duration::from_secs_f64(seconds.filter(|seconds| *seconds >= 0.0).unwrap_or(5.0).min(LONGEST_WAIT_S))
}

pub(super) fn picture(png: &[u8]) -> Result<Part, Trouble> {
    Part::bytes(png.to_vec()).file_name("evidence.png").mime_str("image/png").map_err(passing)
}

impl Web {
    pub fn open(setup: &ChannelSetup<'_>, runtime: &Arc<Runtime>, usual: &str) -> Result<Self, Problem> {
        let is_sound = |url: &Url| {
            let is_local = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
            url.scheme() == "https" || (url.scheme() == "http" && is_local)
        };
        let base = setup.text("base_url").unwrap_or(usual).parse().ok().filter(is_sound);
        let base =
            base.ok_or_else(|| setup.problem("base_url", "`base_url` must be https, or http on loopback"))?;
        let client = client(&base).map_err(|why| setup.problem("base_url", why))?;
        Ok(Self { client, base, runtime: Arc::clone(runtime) })
    }

    pub fn is_encrypted(&self) -> bool {
        self.base.scheme() == "https"
    }

    /// Each segment is escaped, so that no chat's id can lead elsewhere.
    pub fn url(&self, segments: &[&str]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.client.request(method, url).timeout(TIMEOUT)
    }

    pub fn call(&self, request: RequestBuilder) -> Result<Reply, Trouble> {
        self.runtime.block_on(async {
            let mut response = request.send().await.map_err(passing)?;
            let (status, headers, mut bytes) = (response.status(), response.headers().clone(), Vec::new());
            while let Some(chunk) = response.chunk().await.map_err(passing)? {
                bytes.extend_from_slice(&chunk);
                if bytes.len() > MAX_BODY_BYTES {
                    return Err(Trouble::Passing("the answer is too large".to_owned()));
                }
            }
            Ok(Reply { status, headers, body: serde_json::from_slice(&bytes).unwrap_or_default() })
        })
    }
}

impl Reply {
    pub fn number(&self, header: &str) -> Option<f64> {
        self.headers.get(header)?.to_str().ok()?.trim().parse().ok()
    }

    /// `field` is where the platform says what is wrong.
    pub fn trouble(&self, field: &str, wait_s: Option<f64>) -> Trouble {
        let why = format!("{} {}", self.status, excerpt(self.body[field].as_str().unwrap_or_default()));
        match self.status.as_u16() {
            429 => Trouble::Wait(wait(wait_s.or(self.number("retry-after")))),
            400..=407 | 410..=499 => Trouble::Lasting(why),
            _ => Trouble::Passing(why),
        }
    }
}
