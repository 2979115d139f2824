//! OpenAI's Responses format. Nothing is stored on the server, so its reasoning travels with each request, encrypted.

use phy_workspaces::text::digest;
use serde_json::{Value, json};

use super::draft::{CallDraft, Draft, End};
use super::request::Request;
use super::{Message, Picture, Reply, captioned, visible};

pub(super) fn body(request: &Request<'_>) -> Value {
    let Request { endpoint, prompt, messages, reply_tokens } = request;
    let input: Value = messages.iter().flat_map(|message| items(message, endpoint.takes_images)).collect();
    let mut body = json!({
        "model": endpoint.model,
        "instructions": prompt.whole_system(),
        "input": input,
        "stream": true,
        "store": false,
        "include": ["reasoning.encrypted_content"],
        "prompt_cache_key": digest(prompt.system.as_bytes()).chars().take(32).collect::<String>(),
    });
    if let Some(tokens) = reply_tokens {
        body["max_output_tokens"] = json!(tokens);
    }
    if !prompt.tools.is_empty() {
        // Left strict, it would have every optional field filled in.
        let tools = prompt.tools.iter().map(|tool| {
            json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.schema, "strict": false})
        });
        body["tools"] = tools.collect();
    }
    if let Some(schema) = prompt.schema.as_ref().filter(|_| endpoint.takes_schemas) {
        body["text"] =
            json!({"format": {"type": "json_schema", "name": "answer", "strict": true, "schema": schema}});
    }
    body
}

fn items(message: &Message, takes_images: bool) -> Vec<Value> {
    let content = |text: &str, pictures: &[Picture]| {
        let text = captioned(text, pictures, takes_images);
        let mut parts = vec![json!({"type": "input_text", "text": text})];
        parts.extend(visible(pictures, takes_images).map(
            |picture| json!({"type": "input_image", "image_url": picture.data_url(), "detail": "auto"}),
        ));
        if parts.len() == 1 { json!(text) } else { json!(parts) }
    };
    match message {
        Message::User { text, pictures } => vec![json!({"role": "user", "content": content(text, pictures)})],
        Message::Assistant(reply) => output(reply),
        Message::Tool { id, text, pictures, .. } => {
            vec![json!({"type": "function_call_output", "call_id": id, "output": content(text, pictures)})]
        }
    }
}

fn output(reply: &Reply) -> Vec<Value> {
    let is_call = |item: &&mut Value| item["type"] == "function_call";
    let mut items = reply.native_items("function_call").unwrap_or_else(|| {
        let text = (!reply.text.is_empty()).then(|| json!({"role": "assistant", "content": reply.text}));
        text.into_iter().chain(reply.calls.iter().map(|_| json!({"type": "function_call"}))).collect()
    });
    for (item, call) in items.iter_mut().filter(is_call).zip(&reply.calls) {
        (item["call_id"], item["name"]) = (json!(call.id), json!(call.name));
        item["arguments"] = call.arguments_as_text(&item["arguments"]);
    }
    items
}

/// Only whole items count, so the deltas are passed over. A server that does not stream sends the bare response.
pub(super) fn absorb(draft: &mut Draft, event: &Value) {
    let response = match event["type"].as_str() {
        Some("response.output_item.done") => return draft.items.push(event["item"].clone()),
        Some("response.completed" | "response.incomplete" | "response.failed") => &event["response"],
        None if event["output"].is_array() => event,
        _ => return,
    };
    if let Some(items) = response["output"].as_array().filter(|items| !items.is_empty()) {
        draft.items.clone_from(items);
    }
    draft.items.retain(Value::is_object);
    let word = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut end = match (response["status"].as_str(), response["incomplete_details"]["reason"].as_str()) {
        (_, Some("max_output_tokens")) => End::Truncated,
        (_, Some(reason)) => End::of_reason(reason, "").or_broken(reason),
        (Some(status @ ("incomplete" | "failed" | "cancelled")), _) => End::Broken(status.to_owned()),
        _ if event["type"] == "response.incomplete" => End::Truncated,
        _ => End::Whole,
    };
    for item in &draft.items {
        let parts = |key: &str| item[key].as_array().cloned().unwrap_or_default();
        match item["type"].as_str() {
            Some("function_call") => {
                let (id, name, arguments) =
                    (word(&item["call_id"]), word(&item["name"]), word(&item["arguments"]));
                draft.calls.push(CallDraft { id, name, arguments, ..CallDraft::default() });
                if item["status"] == "incomplete" && end == End::Whole {
                    end = End::Truncated;
                }
            }
            Some("reasoning") => draft
                .reasoning
                .extend([parts("summary"), parts("content")].concat().iter().map(|part| word(&part["text"]))),
            Some("message") => {
                for part in parts("content") {
                    draft.text += &word(&part["text"]);
                    draft.refusal += &word(&part["refusal"]);
                }
            }
            _ => {}
        }
    }
    draft.end = Some(end);
    draft.usage.input = response["usage"]["input_tokens"].as_u64();
    draft.usage.output = response["usage"]["output_tokens"].as_u64();
}
