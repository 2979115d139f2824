//! Anthropic's Messages format.

use serde_json::{Value, json};

use super::draft::{CallDraft, Draft, End};
use super::request::Request;
use super::{Message, Picture, Prompt, captioned, visible};

pub(super) const VERSION: &str = "2023-06-01";
/// The format always wants a limit, and every model takes this one.
const MODEST_REPLY_TOKENS: usize = 4096;

pub(super) fn body(request: &Request<'_>) -> Value {
    let Request { endpoint, prompt, messages, reply_tokens } = request;
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for (role, blocks) in messages.iter().map(|message| blocks(message, endpoint.takes_images)) {
        // The results of one reply must share one turn.
        match turns.last_mut().filter(|(last, _)| *last == role) {
            Some((_, content)) => content.extend(blocks),
            None => turns.push((role, blocks)),
        }
    }
    let messages: Value =
        turns.into_iter().map(|(role, content)| json!({"role": role, "content": content})).collect();
    let max_tokens = reply_tokens.unwrap_or(MODEST_REPLY_TOKENS);
    let mut body = json!({"model": endpoint.model, "max_tokens": max_tokens, "stream": true, "system": cached_system(prompt), "messages": messages});
    if !prompt.tools.is_empty() {
        let tools = prompt.tools.iter().map(
            |tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema}),
        );
        body["tools"] = tools.collect();
    }
    body
}

/// The mark caches all before it: the tools, and the part of the system prompt that stays the same.
pub(super) fn cached_system(prompt: &Prompt) -> Value {
    let lasting = json!({"type": "text", "text": prompt.system, "cache_control": {"type": "ephemeral"}});
    let changing = (!prompt.situation.is_empty()).then(|| json!({"type": "text", "text": prompt.situation}));
    [lasting].into_iter().chain(changing).collect()
}

fn blocks(message: &Message, takes_images: bool) -> (&'static str, Vec<Value>) {
    let content = |text: &str, pictures: &[Picture]| -> Vec<Value> {
        let text = json!({"type": "text", "text": captioned(text, pictures, takes_images)});
        let images = visible(pictures, takes_images).map(|picture| {
            json!({"type": "image", "source": {"type": "base64", "media_type": picture.media_type, "data": picture.base64}})
        });
        [text].into_iter().chain(images).filter(is_sendable).collect()
    };
    match message {
        Message::User { text, pictures } => ("user", content(text, pictures)),
        Message::Assistant(reply) => {
            let mut blocks = reply.native_items("tool_use").unwrap_or_else(|| {
                let uses = reply.calls.iter().map(|_| json!({"type": "tool_use"}));
                content(&reply.text, &[]).into_iter().chain(uses).collect()
            });
            blocks.retain(is_sendable);
            for (block, call) in
                blocks.iter_mut().filter(|block| block["type"] == "tool_use").zip(&reply.calls)
            {
                (block["id"], block["name"], block["input"]) =
                    (json!(call.id), json!(call.name), call.arguments_as_object());
            }
            ("assistant", blocks)
        }
        Message::Tool { id, text, pictures, is_error } => (
            "user",
            vec![
                json!({"type": "tool_result", "tool_use_id": id, "content": content(text, pictures), "is_error": is_error}),
            ],
        ),
    }
}

/// An empty text block is refused, though the server itself may send one.
fn is_sendable(block: &Value) -> bool {
    block["type"] != "text" || block["text"].as_str().is_some_and(|text| !text.trim().is_empty())
}

/// Events of other types are passed over, as the format asks.
pub(super) fn absorb(draft: &mut Draft, event: &Value) {
    let (index, delta) = (event["index"].as_u64(), &event["delta"]);
    match event["type"].as_str() {
        Some("content_block_start") => open(draft, index, &event["content_block"]),
        Some("content_block_delta") => extend(draft, index, delta),
        Some("message_delta") => draft.pending_end = Some(end(delta)),
        Some("message_stop") => draft.end = draft.pending_end.take().or(Some(End::Whole)),
        // A server that does not stream.
        Some("message") => {
            event["content"].as_array().into_iter().flatten().for_each(|block| open(draft, None, block));
            draft.end = Some(end(event));
        }
        _ => {}
    }
    for usage in [&event["message"]["usage"], &event["usage"]] {
        // What came from the cache, or went into it, is counted apart.
        let cached =
            ["cache_read_input_tokens", "cache_creation_input_tokens"].map(|key| usage[key].as_u64());
        let input = usage["input_tokens"]
            .as_u64()
            .map(|own| cached.into_iter().flatten().fold(own, u64::saturating_add));
        draft.usage.input = input.max(draft.usage.input);
        draft.usage.output = usage["output_tokens"].as_u64().or(draft.usage.output);
    }
}

fn word(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn end(stop: &Value) -> End {
    End::of_reason(word(&stop["stop_reason"]), word(&stop["stop_details"]["explanation"]))
}

fn open(draft: &mut Draft, index: Option<u64>, block: &Value) {
    if block["type"] == "tool_use" {
        let (id, name) = (word(&block["id"]).to_owned(), word(&block["name"]).to_owned());
        let given = block["input"].as_object().filter(|input| !input.is_empty());
        let arguments = given.map(|input| json!(input).to_string()).unwrap_or_default();
        draft.calls.push(CallDraft { index, id, name, arguments, ..CallDraft::default() });
    }
    draft.text += word(&block["text"]);
    draft.reasoning += word(&block["thinking"]);
    draft.items.extend(block.is_object().then(|| block.clone()));
}

/// Blocks come one after another, so a delta is for the last.
fn extend(draft: &mut Draft, index: Option<u64>, delta: &Value) {
    draft.text += word(&delta["text"]);
    draft.reasoning += word(&delta["thinking"]);
    if let Some(call) = draft.calls.iter_mut().rfind(|call| call.index == index) {
        call.arguments += word(&delta["partial_json"]);
    }
    let Some(block) = draft.items.last_mut() else { return };
    for key in ["text", "thinking", "signature"].into_iter().filter(|key| delta[*key].is_string()) {
        match &mut block[key] {
            Value::String(text) => *text += word(&delta[key]),
            other => other.clone_from(&delta[key]),
        }
    }
}
