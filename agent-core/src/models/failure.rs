//! How a call to a model goes wrong. Each kind calls for another remedy.

use std::time::Duration;

use serde_json::Value;

use super::provider::Endpoint;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Failure {
    #[error("rate limited{}", wait.map_or(String::new(), |wait| format!(" for {:.0} s", wait.as_secs_f64())))]
    RateLimited { cause: String, wait: Option<Duration> },
    #[error("the key was refused")]
    BadKey(String),
    #[error("the context is full")]
    ContextFull(String),
    #[error("the reply ran out of tokens")]
    Truncated,
    /// It may well work if it is tried again.
    #[error("{cause}")]
    Unavailable { cause: String, wait: Option<Duration> },
    /// The server finds the request itself malformed.
    #[error("the request was refused: {0}")]
    Invalid(String),
    #[error("the request was refused: {0}")]
    Refused(String),
    /// Only this reply is of no use.
    #[error("the model declined to answer: {0}")]
    Declined(String),
}

/// No model of a chain has answered.
#[derive(Clone, Debug, thiserror::Error)]
#[error("no model answered: {causes}")]
pub(crate) struct Exhausted {
    pub causes: String,
    /// A shorter prompt may do.
    pub is_too_long: bool,
}

const FULL_CONTEXT_SIGNS: [&str; 10] = [
    "context_length_exceeded",
    "context length",
    "context size",
    "context window",
    "prompt is too long",
    "input is too long",
    "range of input length",
    "exceed context limit",
    "exceeds the maximum number of tokens",
    "maximum model length",
];

/// Words of a refusal, and the provider's setting that mends it.
const SETTINGS: [(&[&str], &str); 5] = [
    (&["/v1/responses", "responses api"], "api = \"responses\""),
    (&["not support tool", "tool use", "tool-choice", "tool choice", "--jinja"], "tools = false"),
    (&["response_format", "json_schema"], "schemas = false"),
    (&["image", "multimodal"], "images = false"),
    (&["max_tokens", "max_output_tokens", "max_completion_tokens"], "reply_tokens"),
];

impl Failure {
    pub(super) fn unavailable(cause: impl Into<String>) -> Self {
        Self::Unavailable { cause: cause.into(), wait: None }
    }

    pub(super) fn of_response(status: u16, body: &str, wait: Option<Duration>) -> Self {
        let parsed = serde_json::from_str::<Value>(body).unwrap_or_default();
        // Gemini puts its error in a list.
        let words = cause_in(parsed.get(0).unwrap_or(&parsed)).unwrap_or_else(|| body.trim().to_owned());
        Self::of(Some(status), format!("HTTP {status} {words}"), body, wait)
    }

    /// The error that an event holds, in a response that began as a success.
    pub(super) fn of_event(event: &Value) -> Option<Self> {
        let event = [event, &event["response"], &event[0]]
            .into_iter()
            .find(|part| !part["error"].is_null() || part["type"] == "error" || part["object"] == "error");
        let event = event?;
        let error = if event["error"].is_object() { &event["error"] } else { event };
        let is = |words: &[&str]| words.iter().any(|word| error["type"] == *word || error["code"] == *word);
        let status = match error["code"].as_u64() {
            Some(code @ 400..600) => Some(code as u16),
            _ if is(&["rate_limit_error", "rate_limit_exceeded"]) => Some(429),
            _ if is(&["authentication_error"]) => Some(401),
            _ if is(&["invalid_request_error", "invalid_prompt", "insufficient_quota"]) => Some(400),
            _ => None,
        };
        Some(Self::of(status, cause_in(event).unwrap_or_else(|| error.to_string()), &error.to_string(), None))
    }

    fn of(status: Option<u16>, cause: String, body: &str, wait: Option<Duration>) -> Self {
        let lower = body.to_lowercase();
        let has = |signs: &[&str]| signs.iter().any(|sign| lower.contains(sign));
        match status {
            Some(401) => Self::BadKey(cause),
            // A 403 is as often a moderation or a region.
            Some(400 | 403) if has(&["api key", "api_key", "apikey", "api-key"]) => Self::BadKey(cause),
            Some(429) if !has(&["insufficient_quota"]) => Self::RateLimited { cause, wait },
            Some(413) => Self::ContextFull(cause),
            _ if has(&FULL_CONTEXT_SIGNS) => Self::ContextFull(cause),
            Some(408 | 409 | 500..) | None => Self::Unavailable { cause, wait },
            Some(400 | 422) => Self::Invalid(cause),
            _ => Self::Refused(cause),
        }
    }

    /// The server's own words, where they are not in the message already.
    pub(super) fn quoted(&self) -> Option<&str> {
        match self {
            Self::RateLimited { cause, .. } | Self::BadKey(cause) | Self::ContextFull(cause) => Some(cause),
            _ => None,
        }
    }

    pub(super) fn remedy(&self, endpoint: &Endpoint) -> Option<String> {
        let setting = |words: &str| format!("set `{words}` under [providers.{}]", endpoint.provider);
        let lower = self.to_string().to_lowercase();
        let has = |signs: &[&str]| signs.iter().any(|sign| lower.contains(sign));
        match self {
            Self::BadKey(_) => Some(format!("check {}{}", endpoint.key_variable, endpoint.key_note)),
            Self::ContextFull(_) => Some(format!("give the server more, or {}", setting("context_tokens"))),
            Self::Truncated => Some(format!("{}, or `context_tokens`, higher", setting("reply_tokens"))),
            Self::RateLimited { .. } | Self::Declined(_) => None,
            Self::Unavailable { .. } if has(&["no answer for"]) => Some("raise `timeout_s`".to_owned()),
            _ if let Some((_, words)) = SETTINGS.iter().find(|(signs, _)| has(signs)) => Some(setting(words)),
            _ if has(&["cannot reach", "http 404"]) => {
                Some(format!("check the model's name, and {}", endpoint.url_setting))
            }
            _ => None,
        }
    }
}

/// OpenRouter gives the upstream provider's words, and a moderation's reasons, apart from its own.
fn cause_in(body: &Value) -> Option<String> {
    let own = [&body["error"]["message"], &body["error"], &body["message"], &body["detail"]];
    let metadata = &body["error"]["metadata"];
    let details = [&metadata["raw"], &metadata["reasons"]].into_iter().filter(|detail| !detail.is_null());
    let details = details.map(|detail| detail.as_str().map_or_else(|| detail.to_string(), str::to_owned));
    Some(details.fold(own.into_iter().find_map(Value::as_str)?.trim().to_owned(), |all, more| {
        format!("{all}: {more}")
    }))
}
