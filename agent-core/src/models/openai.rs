//! The chat completions format, which most servers speak.

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::draft::{CallDraft, Draft};
use super::provider::Endpoint;
use super::{Call, Message, Picture, Prompt, captioned, visible};

pub(super) fn body(endpoint: &Endpoint, prompt: &Prompt) -> Value {
    let mut body = json!({
        "model": endpoint.model,
        "messages": messages(endpoint, prompt),
        "stream": true,
        "stream_options": {"include_usage": true},
    });
    // OpenAI's reasoning models refuse `max_tokens` and `temperature`.
    if endpoint.provider != "openai" {
        body["max_tokens"] = json!(endpoint.reply_tokens);
    }
    if !prompt.tools.is_empty() {
        let tools = prompt.tools.iter().map(|tool| {
            json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": tool.schema}})
        });
        body["tools"] = tools.collect();
    }
    if let Some(schema) = prompt.schema.as_ref().filter(|_| endpoint.takes_schemas) {
        body["response_format"] = json!({"type": "json_schema", "json_schema": {"name": "answer", "strict": true, "schema": schema}});
        if endpoint.states_goals_first {
            body["temperature"] = json!(0);
        }
    }
    body
}

fn messages(endpoint: &Endpoint, prompt: &Prompt) -> Vec<Value> {
    let images = |pictures: &[Picture]| -> Vec<Value> {
        let url = |picture: &Picture| format!("data:{};base64,{}", picture.media_type, picture.base64);
        visible(pictures, endpoint.takes_images)
            .map(|picture| json!({"type": "image_url", "image_url": {"url": url(picture)}}))
            .collect()
    };
    let user = |text: &str, images: Vec<Value>| match images.is_empty() {
        true => json!({"role": "user", "content": text}),
        false => {
            json!({"role": "user", "content": ([vec![json!({"type": "text", "text": text})], images].concat())})
        }
    };
    let (mut messages, mut held_back) =
        (vec![json!({"role": "system", "content": prompt.system})], Vec::new());
    for (index, message) in prompt.messages.iter().enumerate() {
        messages.push(match message {
            Message::User { text, pictures } => user(&captioned(text, pictures, endpoint.takes_images), images(pictures)),
            Message::Assistant(reply) => {
                let mut message = json!({"role": "assistant", "content": reply.text});
                if !reply.calls.is_empty() {
                    message["tool_calls"] = reply.calls.iter().map(call).collect();
                }
                // Its thinking mode wants the reasoning behind a tool call back.
                if endpoint.provider == "deepseek" && !reply.calls.is_empty() {
                    message["reasoning_content"] = json!(reply.reasoning);
                }
                message
            }
            Message::Tool { id, text, pictures, .. } => {
                held_back.extend(images(pictures));
                json!({"role": "tool", "tool_call_id": id, "content": captioned(text, pictures, endpoint.takes_images)})
            }
        });
        // A tool's result can hold no picture here, and nothing may come between the results of one reply.
        if !held_back.is_empty() && !matches!(prompt.messages.get(index + 1), Some(Message::Tool { .. })) {
            messages.push(user("The pictures that the tools returned:", std::mem::take(&mut held_back)));
        }
    }
    messages
}

fn call(call: &Call) -> Value {
    json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments_as_object().to_string()}})
}

/// Takes a chunk of a stream, or the whole answer of a server that does not stream.
pub(super) fn absorb(draft: &mut Draft, event: &Value) {
    let choice = &event["choices"][0];
    let part = choice.get("delta").or(choice.get("message")).unwrap_or(&Value::Null);
    draft.text += part["content"].as_str().unwrap_or_default();
    draft.reasoning += part["reasoning_content"].as_str().or(part["reasoning"].as_str()).unwrap_or_default();
    part["tool_calls"].as_array().into_iter().flatten().for_each(|fragment| join(&mut draft.calls, fragment));
    draft.has_ended |= choice["finish_reason"].as_str().is_some_and(|reason| !reason.is_empty())
        || choice["message"].is_object();
    draft.is_truncated |= choice["finish_reason"] == "length";
    draft.usage.input = event["usage"]["prompt_tokens"].as_u64().or(draft.usage.input);
    draft.usage.output = event["usage"]["completion_tokens"].as_u64().or(draft.usage.output);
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
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn calls(fragments: Vec<Value>) -> Vec<(String, Value)> {
        let mut draft = Draft { has_ended: true, ..Draft::default() };
        fragments.into_iter().for_each(|fragment| {
            absorb(&mut draft, &json!({"choices": [{"delta": {"tool_calls": [fragment]}}]}))
        });
        draft.finish(&[]).unwrap().0.calls.into_iter().map(|call| (call.name, call.arguments)).collect()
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
