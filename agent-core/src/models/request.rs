//! A prompt as one endpoint is to get it: repaired, and with a budget for the reply.

use super::api::Api;
use super::provider::Endpoint;
use super::{Message, Prompt, conversation};

/// Bytes to a token, on the cautious side.
pub(crate) const TOKEN_BYTES: usize = 3;
const PICTURE_TOKENS: usize = 1000;
const LEAST_REPLY_TOKENS: usize = 256;

/// What is left out of a second try, after a server has turned the first down.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Whole,
    /// Replies go back as text and calls only. A signature may have lapsed, or the server takes no such field.
    Plain,
    /// The server knows better than our settings how much room it has.
    Unlimited,
}

pub(super) struct Request<'a> {
    pub endpoint: &'a Endpoint,
    pub prompt: &'a Prompt,
    pub messages: Vec<Message>,
    pub reply_tokens: Option<usize>,
}

impl<'a> Request<'a> {
    pub fn new(endpoint: &'a Endpoint, prompt: &'a Prompt, form: Form) -> Self {
        let messages = conversation::repaired(&prompt.messages, endpoint, form != Form::Plain);
        let left = endpoint.context_tokens.saturating_sub(tokens(prompt, &messages)).max(LEAST_REPLY_TOKENS);
        // A hosted model's own limit is the best default. A local one may go on for ever.
        let wanted =
            endpoint.reply_tokens.or((endpoint.is_local || endpoint.api == Api::Anthropic).then_some(16_384));
        let reply_tokens = wanted.map(|wanted| wanted.min(left)).filter(|_| form != Form::Unlimited);
        Self { endpoint, prompt, messages, reply_tokens }
    }
}

/// What a chat template puts around the messages and each tool.
const TEMPLATE_TOKENS: usize = 384;

fn tokens(prompt: &Prompt, messages: &[Message]) -> usize {
    let tools = prompt
        .tools
        .iter()
        .map(|tool| tool.name.len() + tool.description.len() + tool.schema.to_string().len());
    let pictures = messages.iter().flat_map(Message::pictures).filter(|picture| !picture.base64.is_empty());
    (prompt.whole_system().len() + tools.sum::<usize>()) / TOKEN_BYTES
        + messages.iter().map(Message::tokens).sum::<usize>()
        + pictures.count() * PICTURE_TOKENS
        + TEMPLATE_TOKENS
        + 16 * (prompt.tools.len() + messages.len())
}
