//! One attempt at one server.

use std::time::{Duration, SystemTime};

use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER};
use reqwest::{Client, Response};
use serde_json::Value;
use sse_stream::SseStream;

use super::api::Api;
use super::draft::{Draft, End};
use super::provider::Endpoint;
use super::request::{Form, Request};
use super::{Failure, Message, Prompt, Reply, Secrets, Usage, anthropic, chat, responses};
use crate::web::root_cause;

const MAX_STREAM_BYTES: usize = 16 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;
/// A server that trickles is given this many times as long as one that is silent.
const TRICKLE_FACTOR: u32 = 10;
const LONGEST_WAIT_S: f64 = 86_400.0;

pub(super) struct Attempt<'a> {
    pub client: &'a Client,
    pub endpoint: &'a Endpoint,
    pub secrets: &'a Secrets,
    /// How long the server may be silent.
    pub patience: Duration,
}

impl Attempt<'_> {
    /// Where another form of the request may be taken, that is tried too.
    pub async fn ask(&self, prompt: &Prompt) -> Result<(Reply, Usage), Failure> {
        let body = |form| {
            let request = Request::new(self.endpoint, prompt, form);
            let mut body = match self.endpoint.api {
                Api::Chat => chat::body(&request),
                Api::Responses => responses::body(&request),
                Api::Anthropic => anthropic::body(&request),
            };
            self.secrets.hide_in(&mut body);
            body
        };
        let first = body(Form::Whole);
        let failure = match self.exchange(&first, prompt).await {
            Ok(answer) => return Ok(answer),
            Err(failure) => failure,
        };
        let has_natives = || {
            prompt
                .messages
                .iter()
                .any(|message| matches!(message, Message::Assistant(reply) if reply.native.is_some()))
        };
        let is_our_limit = self.endpoint.reply_tokens.is_none() && self.endpoint.api != Api::Anthropic;
        let form = match &failure {
            Failure::ContextFull(_) => Form::Unlimited,
            Failure::Truncated if is_our_limit => Form::Unlimited,
            Failure::Invalid(cause) if cause.contains("max_") => Form::Unlimited,
            Failure::Invalid(_) if has_natives() => Form::Plain,
            _ => return Err(failure),
        };
        let second = body(form);
        if second == first {
            return Err(failure);
        }
        // A plain request that is refused too is refused for what it lacks, which is not the cause.
        self.exchange(&second, prompt)
            .await
            .map_err(|again| if form == Form::Plain { failure } else { again })
    }

    async fn exchange(&self, body: &Value, prompt: &Prompt) -> Result<(Reply, Usage), Failure> {
        let whole = tokio::time::timeout(self.patience * TRICKLE_FACTOR, self.stream(body)).await;
        let draft = whole.map_err(|_| Failure::unavailable("the reply does not end"))??;
        let (mut reply, usage) = draft.finish(self.endpoint, &prompt.tools)?;
        self.secrets.hide_in_reply(&mut reply);
        Ok((reply, usage))
    }

    async fn promptly<T>(&self, work: impl Future<Output = T>) -> Result<T, Failure> {
        let silent = |_| Failure::unavailable(format!("no answer for {} s", self.patience.as_secs_f64()));
        tokio::time::timeout(self.patience, work).await.map_err(silent)
    }

    async fn send(&self, body: &Value) -> Result<Response, Failure> {
        let Endpoint { api, url, key, provider, .. } = self.endpoint;
        let mut request = self.client.post(url.clone());
        if *api == Api::Anthropic {
            request = request.header("anthropic-version", anthropic::VERSION);
        }
        if let Some(key) = key {
            let own_header = if *api == Api::Anthropic {
                Some("x-api-key")
            } else {
                (provider == "azure").then_some("api-key")
            };
            request = match own_header.zip(HeaderValue::from_str(key).ok()) {
                Some((name, mut value)) => {
                    value.set_sensitive(true);
                    request.header(name, value)
                }
                None => request.bearer_auth(key),
            };
        }
        self.promptly(request.json(body).send()).await?.map_err(|error| {
            // Only the host is named, since a URL may hold a password.
            let place = format!(
                "{}:{}",
                url.host_str().unwrap_or_default(),
                url.port_or_known_default().unwrap_or(0)
            );
            Failure::unavailable(format!("cannot reach {place}: {}", root_cause(&error.without_url())))
        })
    }

    async fn read(&self, response: &mut Response, limit: usize) -> Result<String, Failure> {
        let mut bytes = Vec::new();
        while let Some(chunk) =
            self.promptly(response.chunk()).await?.ok().flatten().filter(|_| bytes.len() < limit)
        {
            bytes.extend(chunk);
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    async fn stream(&self, body: &Value) -> Result<Draft, Failure> {
        let (mut response, mut draft) = (self.send(body).await?, Draft::default());
        if !response.status().is_success() {
            let body = self.read(&mut response, MAX_ERROR_BYTES).await.unwrap_or_default();
            return Err(Failure::of_response(
                response.status().as_u16(),
                &body,
                retry_after(response.headers()),
            ));
        }
        if response
            .headers()
            .get(CONTENT_TYPE)
            .is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"))
        {
            self.absorb(&mut draft, &self.read(&mut response, MAX_STREAM_BYTES).await?)?;
            return Ok(draft);
        }
        let mut room = MAX_STREAM_BYTES;
        let bytes = response.bytes_stream().map_err(|_| std::io::Error::other("it was cut short")).map(
            move |chunk| {
                let chunk = chunk?;
                room =
                    room.checked_sub(chunk.len()).ok_or_else(|| std::io::Error::other("it is too long"))?;
                Ok::<_, std::io::Error>(chunk)
            },
        );
        let mut events = std::pin::pin!(SseStream::from_bytes_stream(bytes));
        while let Some(event) = self.promptly(events.next()).await? {
            // Some servers hang up rudely once they have said all.
            if event.is_err() && draft.end.is_some() {
                break;
            }
            let event = event
                .map_err(|error| Failure::unavailable(format!("the stream broke: {}", root_cause(&error))))?;
            match event.data.as_deref().map(str::trim) {
                Some("[DONE]") if self.endpoint.api == Api::Chat => {
                    draft.end.get_or_insert(End::Whole);
                    break;
                }
                Some("[DONE]") => break,
                Some("") | None => {}
                Some(data) => self.absorb(&mut draft, data)?,
            }
            // In a chat, the count of tokens comes after the end.
            if draft.end.is_some() && self.endpoint.api != Api::Chat {
                break;
            }
        }
        Ok(draft)
    }

    fn absorb(&self, draft: &mut Draft, data: &str) -> Result<(), Failure> {
        let event: Value =
            serde_json::from_str(data).map_err(|_| Failure::unavailable("the server sent broken JSON"))?;
        match self.endpoint.api {
            _ if let Some(failure) = Failure::of_event(&event) => return Err(failure),
            Api::Chat => chat::absorb(draft, &event),
            Api::Responses => responses::absorb(draft, &event),
            Api::Anthropic => anthropic::absorb(draft, &event),
        }
        Ok(())
    }
}

/// The header holds seconds or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    let until = |date: SystemTime| date.duration_since(SystemTime::now()).unwrap_or_default().as_secs_f64();
    let seconds: f64 = text.parse().ok().or_else(|| httpdate::parse_http_date(text).ok().map(until))?;
    Duration::try_from_secs_f64(seconds.min(LONGEST_WAIT_S)).ok()
}
