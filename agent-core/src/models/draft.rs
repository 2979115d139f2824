//! A reply while it streams in. Only a whole one is ever acted on.

use std::collections::HashSet;

use phy_workspaces::text::fresh_id;
use serde_json::{Map, Value, json};

use super::api::Api;
use super::conversation::call_id;
use super::provider::Endpoint;
use super::{Call, Failure, Native, Reply, ToolSpec, Usage, call_repair};

const MAX_CALLS: usize = 64;

#[derive(Default)]
pub(super) struct Draft {
    pub text: String,
    pub reasoning: String,
    /// Why the model will not answer, where it says so apart from its text.
    pub refusal: String,
    pub calls: Vec<CallDraft>,
    /// The reply as it was sent: a chat message's fields, or else its blocks or items.
    pub fields: Map<String, Value>,
    pub items: Vec<Value>,
    pub usage: Usage,
    /// Set once the server has said that the reply is over.
    pub end: Option<End>,
    /// How it will end, where the server says that first.
    pub pending_end: Option<End>,
}

#[derive(Default)]
pub(super) struct CallDraft {
    pub index: Option<u64>,
    pub id: String,
    pub name: String,
    pub arguments: String,
    /// What else came with it, such as a signature.
    pub fields: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum End {
    Whole,
    /// It ran out of tokens.
    Truncated,
    /// The model, or a filter, has refused.
    Declined(String),
    Broken(String),
}

impl End {
    /// Each provider has its own words for a reply that went wrong.
    pub fn of_reason(reason: &str, explanation: &str) -> Self {
        let (lower, said) = (reason.to_lowercase(), format!("{reason} {explanation}").trim().to_owned());
        let has = |signs: &[&str]| signs.iter().any(|sign| lower.contains(sign));
        match () {
            () if has(&["length", "max_tokens", "context_window"]) => Self::Truncated,
            () if has(&["error", "abort", "malformed", "insufficient", "failed", "cancel"]) => {
                Self::Broken(said)
            }
            () if has(&["refus", "filter", "safety", "sensitive", "recitation", "prohibited", "block"]) => {
                Self::Declined(said)
            }
            () => Self::Whole,
        }
    }

    pub fn or_broken(self, reason: &str) -> Self {
        if self == Self::Whole { Self::Broken(reason.to_owned()) } else { self }
    }
}

impl Draft {
    pub fn finish(mut self, endpoint: &Endpoint, tools: &[ToolSpec]) -> Result<(Reply, Usage), Failure> {
        let is_truncated = match self.end.take() {
            None => return Err(Failure::unavailable("the stream was cut short")),
            Some(_) if !self.refusal.trim().is_empty() => return Err(Failure::Declined(self.refusal)),
            Some(End::Declined(why)) => return Err(Failure::Declined(why)),
            Some(End::Broken(why)) => {
                return Err(Failure::unavailable(format!("the reply ended in `{why}`")));
            }
            Some(end) => end == End::Truncated,
        };
        let (mut text, mut drafts) = (call_repair::without_reasoning(&self.text), self.calls);
        let is_in_text = drafts.is_empty() && !tools.is_empty();
        if is_in_text {
            let broken = || Failure::unavailable("a tool call in the text was cut short or broken");
            let (prose, calls) = call_repair::calls_in(&text, tools)
                .ok_or_else(|| if is_truncated { Failure::Truncated } else { broken() })?;
            let draft = |(name, arguments): (String, Value)| CallDraft {
                name,
                arguments: arguments.to_string(),
                ..CallDraft::default()
            };
            (text, drafts) = (prose, calls.into_iter().map(draft).collect());
        }
        if is_truncated && (!drafts.is_empty() || text.trim().is_empty()) {
            return Err(Failure::Truncated);
        }
        if drafts.len() > MAX_CALLS {
            return Err(Failure::Declined(format!("the reply has more than {MAX_CALLS} tool calls")));
        }
        let (calls, sent): (Vec<Call>, Vec<Value>) = tidied(drafts).unzip();
        let text = text.trim().to_owned();
        let body = match endpoint.api {
            Api::Chat if calls.is_empty() => self.fields.into(),
            Api::Chat => {
                // A call that was in the text goes back as a call, and not twice.
                self.fields.extend(is_in_text.then(|| ("content".to_owned(), json!(text))));
                self.fields.insert("tool_calls".to_owned(), sent.into());
                self.fields.into()
            }
            Api::Responses | Api::Anthropic => self.items.into(),
        };
        let native = Some(Box::new(Native { model: endpoint.label.clone(), api: endpoint.api, body }));
        Ok((Reply { text, calls, reasoning: self.reasoning, native }, self.usage))
    }
}

/// Each call, and the fields that it came with. One that came twice counts once, and each gets an id of its own.
fn tidied(drafts: Vec<CallDraft>) -> impl Iterator<Item = (Call, Value)> {
    let (mut seen, mut ids) = (HashSet::new(), HashSet::new());
    drafts.into_iter().filter_map(move |CallDraft { id, name, arguments: text, mut fields, .. }| {
        let arguments = call_repair::arguments(Value::String(text.clone()));
        if !id.is_empty() && !seen.insert((id.clone(), name.clone(), arguments.to_string())) {
            return None;
        }
        let id = if !id.is_empty() && ids.insert(id.clone()) { id } else { call_id(&fresh_id()) };
        fields.insert("function".to_owned(), json!({"arguments": text}));
        Some((Call { id, name: call_repair::tool_name(&name), arguments }, fields.into()))
    })
}
