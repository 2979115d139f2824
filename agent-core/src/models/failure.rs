//! How a call to a model goes wrong. Each kind calls for another remedy.

use std::time::Duration;

use serde_json::Value;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Failure {
    #[error("rate limited")]
    RateLimited { wait: Option<Duration> },
    /// Nothing that the server said is kept, since servers quote keys.
    #[error("the key was refused")]
    BadKey,
    #[error("the context is full")]
    ContextFull,
    /// It may well work if it is tried again.
    #[error("{cause}")]
    Unavailable { cause: String, wait: Option<Duration> },
    #[error("the request was refused: {0}")]
    Refused(String),
}

/// No model of a chain has answered.
#[derive(Clone, Debug, thiserror::Error)]
#[error("no model answered: {causes}")]
pub(crate) struct Exhausted {
    pub causes: String,
    /// A shorter prompt may do.
    pub is_too_long: bool,
}

const FULL_CONTEXT_SIGNS: [&str; 8] = [
    "context_length_exceeded",
    "context length",
    "context size",
    "context window",
    "prompt is too long",
    "input is too long",
    "range of input length",
    "exceed context limit",
];

impl Failure {
    pub(super) fn unavailable(cause: impl Into<String>) -> Self {
        Self::Unavailable { cause: cause.into(), wait: None }
    }

    /// `body` is what came with the status, or an error event of a stream.
    pub(super) fn of(status: u16, body: &str, wait: Option<Duration>) -> Self {
        let (parsed, lower) = (serde_json::from_str::<Value>(body).unwrap_or_default(), body.to_lowercase());
        let message = [&parsed["error"]["message"], &parsed["error"], &parsed["message"]]
            .into_iter()
            .find_map(Value::as_str);
        let said = format!("HTTP {status} {}", message.unwrap_or(body).trim());
        match status {
            401 | 403 => Self::BadKey,
            429 if !lower.contains("insufficient_quota") => Self::RateLimited { wait },
            413 => Self::ContextFull,
            _ if FULL_CONTEXT_SIGNS.iter().any(|sign| lower.contains(sign)) => Self::ContextFull,
            408 | 409 | 500.. => Self::Unavailable { cause: said, wait },
            _ => Self::Refused(said),
        }
    }

    /// An error in the body of a response that began as a success.
    pub(super) fn of_event(event: &Value) -> Self {
        let status = match (event["error"]["code"].as_u64(), event["error"]["type"].as_str()) {
            (Some(code @ 400..600), _) => code as u16,
            (_, Some("rate_limit_error")) => 429,
            (_, Some("authentication_error")) => 401,
            (_, Some("invalid_request_error")) => 400,
            _ => 500,
        };
        Self::of(status, &event.to_string(), None)
    }
}
