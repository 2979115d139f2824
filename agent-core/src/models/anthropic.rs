//! Anthropic's Messages format.

use serde_json::{Value, json};

use super::draft::{CallDraft, Draft};
use super::provider::Endpoint;
use super::{Message, Picture, Prompt, captioned, visible};

pub(super) const VERSION: &str = "2023-06-01";

pub(super) fn body(endpoint: &Endpoint, prompt: &Prompt) -> Value {
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for (role, blocks) in prompt.messages.iter().map(|message| blocks(message, endpoint.takes_images)) {
        // The results of one reply must share one turn.
        match turns.last_mut().filter(|(last, _)| *last == role) {
            Some((_, content)) => content.extend(blocks),
            None => turns.extend((!blocks.is_empty()).then_some((role, blocks))),
        }
    }
    let messages: Value =
        turns.into_iter().map(|(role, content)| json!({"role": role, "content": content})).collect();
    let mut body = json!({"model": endpoint.model, "max_tokens": endpoint.reply_tokens, "stream": true, "system": prompt.system, "messages": messages});
    if !prompt.tools.is_empty() {
        let tools = prompt.tools.iter().map(
            |tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema}),
        );
        body["tools"] = tools.collect();
    }
    body
}

fn blocks(message: &Message, takes_images: bool) -> (&'static str, Vec<Value>) {
    // An empty text block is refused.
    let content = |text: &str, pictures: &[Picture]| -> Vec<Value> {
        let text = Some(captioned(text, pictures, takes_images)).filter(|text| !text.trim().is_empty());
        let images = visible(pictures, takes_images).map(|picture| {
            json!({"type": "image", "source": {"type": "base64", "media_type": picture.media_type, "data": picture.base64}})
        });
        text.map(|text| json!({"type": "text", "text": text})).into_iter().chain(images).collect()
    };
    match message {
        Message::User { text, pictures } => ("user", content(text, pictures)),
        Message::Assistant(reply) => {
            let uses = reply.calls.iter().map(|call| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments_as_object()}));
            ("assistant", content(&reply.text, &[]).into_iter().chain(uses).collect())
        }
        Message::Tool { id, text, pictures, is_error } => (
            "user",
            vec![
                json!({"type": "tool_result", "tool_use_id": id, "content": content(text, pictures), "is_error": is_error}),
            ],
        ),
    }
}

/// Events of other types are passed over, as the format asks.
pub(super) fn absorb(draft: &mut Draft, event: &Value) {
    let (index, block, delta) = (event["index"].as_u64(), &event["content_block"], &event["delta"]);
    let word = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    match event["type"].as_str() {
        Some("content_block_start") if block["type"] == "tool_use" => {
            draft.calls.push(CallDraft {
                index,
                id: word(&block["id"]),
                name: word(&block["name"]),
                arguments: String::new(),
            });
        }
        Some("content_block_start") => draft.text += &word(&block["text"]),
        Some("content_block_delta") => {
            draft.text += &word(&delta["text"]);
            draft.reasoning += &word(&delta["thinking"]);
            if let Some(call) = draft.calls.iter_mut().rfind(|call| call.index == index) {
                call.arguments += &word(&delta["partial_json"]);
            }
        }
        Some("message_delta") => {
            draft.is_truncated =
                matches!(delta["stop_reason"].as_str(), Some("max_tokens" | "model_context_window_exceeded"));
        }
        Some("message_stop") => draft.has_ended = true,
        _ => {}
    }
    for usage in [&event["message"]["usage"], &event["usage"]] {
        draft.usage.input = usage["input_tokens"].as_u64().or(draft.usage.input);
        draft.usage.output = usage["output_tokens"].as_u64().or(draft.usage.output);
    }
}
