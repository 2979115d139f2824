//! The chat completions format, which most servers speak.

use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use super::conversation::no_reply;
use super::draft::{CallDraft, Draft, End};
use super::request::Request;
use super::{Message, Picture, Reply, anthropic, captioned, visible};

/// The keys of a streamed part whose pieces are joined. Any other keeps its last value.
const JOINED_KEYS: [&str; 3] = ["text", "summary", "thinking"];
/// Gemini wants a signature on each step's first call, and takes this for one that it has not made.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub(super) fn body(request: &Request<'_>) -> Value {
    let Request { endpoint, prompt, reply_tokens, .. } = request;
    let mut body = json!({
        "model": endpoint.model,
        "messages": messages(request),
        "stream": true,
        "stream_options": {"include_usage": true},
    });
    // OpenAI's reasoning models refuse `max_tokens` and `temperature`.
    let is_openai = ["openai", "azure"].contains(&endpoint.provider.as_str());
    if let Some(tokens) = reply_tokens {
        body[if is_openai { "max_completion_tokens" } else { "max_tokens" }] = json!(tokens);
    }
    if !prompt.tools.is_empty() {
        let tools = prompt.tools.iter().map(|tool| {
            json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": tool.schema}})
        });
        body["tools"] = tools.collect();
    }
    if let Some(schema) = prompt.schema.as_ref().filter(|_| endpoint.takes_schemas) {
        body["response_format"] = json!({"type": "json_schema", "json_schema": {"name": "answer", "strict": true, "schema": schema}});
        if endpoint.states_goals_first && !is_openai {
            body["temperature"] = json!(0);
        }
    }
    body
}

fn messages(request: &Request<'_>) -> Vec<Value> {
    let Request { endpoint, prompt, messages: stored, .. } = request;
    let images = |pictures: &[Picture]| -> Vec<Value> {
        visible(pictures, endpoint.takes_images)
            .map(|picture| json!({"type": "image_url", "image_url": {"url": picture.data_url()}}))
            .collect()
    };
    let user = |text: &str, images: Vec<Value>| match images.is_empty() {
        true => json!({"role": "user", "content": text}),
        false => {
            json!({"role": "user", "content": ([vec![json!({"type": "text", "text": text})], images].concat())})
        }
    };
    let label = endpoint.label.to_lowercase();
    // In their thinking modes, these want the field on every earlier reply, whoever made it.
    let wants_reasoning = ["deepseek", "kimi"].iter().any(|family| label.contains(family))
        || stored.iter().any(|message| {
            matches!(message, Message::Assistant(Reply { native: Some(native), .. }) if native.body["reasoning_content"].is_string())
        });
    let assistant = |reply: &Reply| {
        let mut message = assistant(reply);
        if wants_reasoning && !message["reasoning_content"].is_string() {
            message["reasoning_content"] =
                json!(if reply.reasoning.is_empty() { " " } else { &reply.reasoning });
        }
        let is_signed =
            message["tool_calls"][0].get("extra_content").or(message.get("reasoning_details")).is_some();
        if label.contains("gemini") && !reply.calls.is_empty() && !is_signed {
            message["tool_calls"][0]["extra_content"] =
                json!({"google": {"thought_signature": NO_SIGNATURE}});
        }
        message
    };
    let is_marked = label.starts_with("openrouter/anthropic/");
    let system = if is_marked { anthropic::cached_system(prompt) } else { json!(prompt.whole_system()) };
    let (mut messages, mut held_back) = (vec![json!({"role": "system", "content": system})], Vec::new());
    for (index, message) in stored.iter().enumerate() {
        messages.push(match message {
            Message::User { text, pictures } => {
                let mut images = images(pictures);
                images.append(&mut held_back);
                user(&captioned(text, pictures, endpoint.takes_images), images)
            }
            Message::Assistant(reply) => assistant(reply),
            Message::Tool { id, text, pictures, .. } => {
                held_back.extend(images(pictures));
                json!({"role": "tool", "tool_call_id": id, "content": captioned(text, pictures, endpoint.takes_images)})
            }
        });
        // A result can hold no picture here, so a user's message must. Mistral takes none straight after a result.
        let next = stored.get(index + 1);
        let is_last_result =
            matches!(message, Message::Tool { .. }) && !matches!(next, Some(Message::Tool { .. }));
        let is_user_next = matches!(next, Some(Message::User { .. }));
        if is_last_result && (is_user_next || !held_back.is_empty()) {
            messages.push(assistant(&no_reply()));
            if !is_user_next {
                messages.push(user("The pictures that the tools returned:", std::mem::take(&mut held_back)));
            }
        }
    }
    messages
}

fn assistant(reply: &Reply) -> Value {
    let fields = |sent: &Value| Value::Object(sent.as_object().cloned().unwrap_or_default());
    let mut message = fields(reply.native.as_ref().map_or(&Value::Null, |native| &native.body));
    message["role"] = json!("assistant");
    if message["content"].is_null() {
        message["content"] = json!(reply.text);
    }
    if !reply.calls.is_empty() {
        let calls = reply.calls.iter().enumerate().map(|(index, call)| {
            let mut sent = fields(&message["tool_calls"][index]);
            let arguments = call.arguments_as_text(&sent["function"]["arguments"]);
            (sent["id"], sent["type"]) = (json!(call.id), json!("function"));
            sent["function"] = json!({"name": call.name, "arguments": arguments});
            sent
        });
        message["tool_calls"] = calls.collect();
    }
    message
}

/// Takes a chunk of a stream, or the whole answer of a server that does not stream.
pub(super) fn absorb(draft: &mut Draft, event: &Value) {
    let choice = &event["choices"][0];
    let part = choice.get("delta").or(choice.get("message")).unwrap_or(&Value::Null);
    draft.text += &text_of(&part["content"]);
    for piece in part["content"].as_array().into_iter().flatten() {
        draft.reasoning += &text_of(&piece["thinking"]);
    }
    draft.reasoning += part["reasoning_content"].as_str().or(part["reasoning"].as_str()).unwrap_or_default();
    draft.refusal += part["refusal"].as_str().unwrap_or_default();
    for (key, value) in part.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        match key.as_str() {
            "tool_calls" => {
                value.as_array().into_iter().flatten().for_each(|call| join(&mut draft.calls, call))
            }
            "role" | "refusal" | "index" => {}
            _ => append(draft.fields.entry(key).or_insert(Value::Null), value),
        }
    }
    let reason = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty());
    // The first word of trouble stands, whatever a later chunk says.
    if (reason.is_some() || choice["message"].is_object())
        && draft.end.as_ref().is_none_or(|end| *end == End::Whole)
    {
        let explanation = choice["error"]["message"].as_str().unwrap_or_default();
        draft.end = Some(End::of_reason(reason.unwrap_or_default(), explanation));
    }
    draft.usage.input = event["usage"]["prompt_tokens"].as_u64().or(draft.usage.input);
    draft.usage.output = event["usage"]["completion_tokens"].as_u64().or(draft.usage.output);
}

/// A string, or the text parts of a list.
fn text_of(content: &Value) -> String {
    let parts = content.as_array().into_iter().flatten().filter(|part| part["type"] == "text");
    content.as_str().into_iter().chain(parts.filter_map(|part| part["text"].as_str())).collect()
}

/// Adds a streamed piece to a field. Mistral changes between strings and lists of parts within one reply.
fn append(whole: &mut Value, piece: &Value) {
    let as_parts =
        |text: &str| Value::from_iter((!text.is_empty()).then(|| json!({"type": "text", "text": text})));
    match (&mut *whole, piece) {
        (Value::String(text), Value::String(more)) => *text += more,
        (Value::String(text), Value::Array(_)) => {
            *whole = as_parts(text);
            append(whole, piece);
        }
        (Value::Array(_), Value::String(more)) => append(whole, &as_parts(more)),
        (Value::Array(parts), Value::Array(more)) => more.iter().for_each(|part| append_part(parts, part)),
        (Value::Object(fields), Value::Object(more)) => fields.extend(more.clone()),
        _ => whole.clone_from(piece),
    }
}

/// A signature covers a whole block, so the fragments of one must be joined.
fn append_part(parts: &mut Vec<Value>, part: &Value) {
    let goes_on = |last: &&mut Value| {
        JOINED_KEYS.iter().any(|key| last.get(key).is_some())
            && (&last["type"], &last["index"]) == (&part["type"], &part["index"])
    };
    let Some((last, fields)) = parts.last_mut().filter(goes_on).zip(part.as_object()) else {
        return parts.push(part.clone());
    };
    for (key, value) in fields.iter().filter(|(_, value)| !value.is_null() && **value != "") {
        match JOINED_KEYS.contains(&key.as_str()) {
            true => append(&mut last[key], value),
            false => last[key].clone_from(value),
        }
    }
}

/// Some servers give every call the index 0, and some give none an id.
fn join(calls: &mut Vec<CallDraft>, fragment: &Value) {
    let (index, function) = (fragment["index"].as_u64(), &fragment["function"]);
    let (id, name) =
        (fragment["id"].as_str().unwrap_or_default(), function["name"].as_str().unwrap_or_default());
    let is_whole = |call: &CallDraft| {
        !call.name.is_empty() && serde_json::from_str::<IgnoredAny>(&call.arguments).is_ok()
    };
    let arguments = match &function["arguments"] {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        object => object.to_string(),
    };
    let same_place =
        |call: &CallDraft| call.index == index && (id.is_empty() || call.id.is_empty() || call.id == id);
    let begins_another = |call: &CallDraft| {
        !name.is_empty() && is_whole(call) && (id != call.id || id.is_empty() || !arguments.is_empty())
    };
    let place =
        calls.iter().rposition(same_place).filter(|place| !begins_another(&calls[*place])).unwrap_or_else(
            || {
                calls.push(CallDraft { index, ..CallDraft::default() });
                calls.len() - 1
            },
        );
    let call = &mut calls[place];
    for (field, value) in [(&mut call.id, id), (&mut call.name, name)] {
        if field.is_empty() {
            value.clone_into(field);
        }
    }
    call.arguments += &arguments;
    let others = fragment.as_object().into_iter().flat_map(Map::clone);
    call.fields.extend(
        others
            .filter(|(key, value)| !value.is_null() && !["index", "id", "function"].contains(&key.as_str())),
    );
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::Settings;
    use super::super::provider::Endpoint;
    use super::*;

    fn calls(fragments: Vec<Value>) -> Vec<(String, Value)> {
        let mut draft = Draft { end: Some(End::Whole), ..Draft::default() };
        fragments.into_iter().for_each(|fragment| {
            absorb(&mut draft, &json!({"choices": [{"delta": {"tool_calls": [fragment]}}]}))
        });
        draft
            .finish(&Endpoint::named("vllm/m", &Settings::default()).unwrap(), &[])
            .unwrap()
            .0
            .calls
            .into_iter()
            .map(|call| (call.name, call.arguments))
            .collect()
    }

    #[test]
    fn a_call_that_is_sent_twice_under_one_id_counts_once() {
        let call = json!({"index": 0, "id": "a", "function": {"name": "pick", "arguments": {"x": 1}}});
        assert_eq!(calls(vec![call.clone(), call]).len(), 1);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(5), ..ProptestConfig::default() })]
        #[test]
        fn fragments_join_however_a_server_cuts_and_numbers_them(word in "\\PC{0,6}", size in 1..9usize, has_ids: bool, counts: bool) {
            let sent = ["pick", "place"].map(|name| (name.to_owned(), json!({"object": word, "as": name})));
            let mut fragments = Vec::new();
            for (place, (name, arguments)) in sent.iter().enumerate() {
                let index = if counts { place } else { 0 };
                fragments.push(json!({"index": index, "id": has_ids.then_some(name), "function": {"name": name}}));
                for piece in arguments.to_string().chars().collect::<Vec<_>>().chunks(size) {
                    fragments.push(json!({"index": index, "function": {"arguments": String::from_iter(piece)}}));
                }
            }
            prop_assert_eq!(calls(fragments), sent);
        }
    }
}
