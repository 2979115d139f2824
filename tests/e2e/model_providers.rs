//! The rules and habits of real providers, each played by the scripted one.

use serde_json::{Value, json};

use crate::support::provider::{Heard, Lab, Move, call, dog_at, say};

const GO: &str = "walk a little to the north";

fn stream(events: &[Value]) -> Move {
    Move::Stream(events.iter().map(|event| format!("data: {event}\n\n")).collect())
}

fn chat(deltas: &[Value], reason: &str) -> Move {
    let chunks = deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]}));
    stream(&Vec::from_iter(chunks.chain([json!({"choices": [{"delta": {}, "finish_reason": reason}]})])))
}

fn refuse(status: u16, error: Value) -> Move {
    Move::Refuse(status, "", json!({"error": error}).to_string())
}

fn arguments() -> String {
    dog_at(0.0, -1.4).to_string()
}

fn achieving() -> Value {
    let function = json!({"name": "achieve", "arguments": arguments()});
    json!({"tool_calls": [{"index": 0, "id": "functions.achieve:0", "function": function, "extra_content": {"key": "c2ln"}}]})
}

fn with_role<'a>(heard: &'a Heard, role: &str) -> Vec<&'a Value> {
    heard.body["messages"].as_array().unwrap().iter().filter(|message| message["role"] == role).collect()
}

fn has_result_last(heard: &Heard) -> bool {
    heard.body["messages"].as_array().unwrap().last().unwrap()["role"] == "tool"
}

#[test]
fn a_chat_reply_goes_back_as_it_came_but_only_to_its_own_model() {
    let lab = Lab::with("", |heard| {
        let fragment = |more: Value| json!({"reasoning_content": "So. ", "reasoning_details": [more]});
        let thought = [
            fragment(json!({"type": "reasoning.text", "index": 0, "text": "Let "})),
            fragment(json!({"type": "reasoning.text", "index": 0, "text": "me see.", "signature": "abc"})),
        ];
        match has_result_last(heard) {
            true => chat(
                &[json!({"content": [{"type": "text", "text": "The"}]}), json!({"content": "re."})],
                "stop",
            ),
            false => chat(&[&thought[..], &[achieving()]].concat(), "tool_calls"),
        }
    });
    lab.ask(GO).expect(0, "“There.”");
    lab.ask(GO).expect(0, "success");
    let heard = lab.last_heard();
    let [first, plain, again] = with_role(&heard, "assistant")[..] else { panic!("{}", heard.body) };
    let details = json!([{"type": "reasoning.text", "index": 0, "text": "Let me see.", "signature": "abc"}]);
    assert_eq!((&first["reasoning_content"], &first["reasoning_details"]), (&json!("So. So. "), &details));
    assert_eq!(first["tool_calls"][0]["extra_content"], json!({"key": "c2ln"}));
    assert_eq!(first["tool_calls"][0]["id"], "functions.achieve:0");
    assert_ne!(again["tool_calls"][0]["id"], "functions.achieve:0");
    assert!(plain["reasoning_content"].is_string() && plain["content"][0]["text"] == "There.", "{plain}");

    lab.sandbox.run(&format!("ask --workspace ws --model scripted/gemini-3 -- {GO}")).expect(0, "success");
    let foreign = with_role(&lab.last_heard(), "assistant")[0].clone();
    assert!(foreign.get("reasoning_details").is_none() && !foreign.to_string().contains("c2ln"), "{foreign}");
    assert!(foreign["tool_calls"][0]["extra_content"]["google"]["thought_signature"].is_string());
    assert_eq!(foreign["tool_calls"][0]["id"].as_str().unwrap().len(), 9);
}

#[test]
fn a_server_that_refuses_its_own_fields_gets_the_conversation_without_them() {
    let lab = Lab::with("", |heard| match has_result_last(heard) {
        _ if heard.body.to_string().contains("c2ln") => refuse(400, json!({"message": "unknown field"})),
        true => say("There."),
        false => chat(&[achieving()], "tool_calls"),
    });
    lab.ask(GO).expect(0, "“There.”");
}

#[test]
fn roles_alternate_after_an_error_and_after_a_task_that_ended_on_a_result() {
    let outage = refuse(404, json!({"message": "not loaded"}));
    let lab =
        Lab::playing("", vec![outage.clone(), call("achieve", dog_at(0.0, -1.4)), outage, say("Hello.")]);
    lab.ask(GO).expect(1, "not loaded; check the model's name, and `base_url` under [providers.scripted]");
    lab.ask(GO).expect(0, "success");
    lab.ask("hello").expect(1, "“Hello.”");
    let messages = lab.last_heard().body["messages"].as_array().unwrap().clone();
    let roles = Vec::from_iter(messages.iter().map(|message| message["role"].as_str().unwrap()));
    assert_eq!(roles, ["system", "user", "assistant", "user", "assistant", "tool", "assistant", "user"]);
}

#[test]
fn no_call_runs_from_a_refused_or_broken_reply_and_the_cause_is_the_providers() {
    let refusal = json!({"refusal": "I will not."});
    let moderation =
        json!({"message": "Provider returned error", "metadata": {"raw": "flagged for violence"}});
    let no_tools = json!({"message": "gemma does not support tools"});
    let in_a_success =
        Move::Refuse(200, "Content-Type: application/json\r\n", r#"{"error": "no route"}"#.into());
    let cases = [
        (chat(&[achieving(), refusal], "tool_calls"), "declined to answer: I will not."),
        (chat(&[achieving()], "content_filter"), "declined to answer: content_filter"),
        (chat(&[achieving()], "error"), "the reply ended in `error`"),
        (refuse(403, moderation), "HTTP 403 Provider returned error: flagged for violence"),
        (refuse(400, no_tools), "set `tools = false` under [providers.scripted]"),
        (in_a_success, "scripted/main: no route"),
    ];
    let lab = Lab::playing("retries = 0", cases.iter().map(|(reply, _)| reply.clone()).collect());
    cases.iter().for_each(|(_, told)| _ = lab.ask(GO).expect(1, told));
    assert_eq!(lab.motions(), [""; 0]);
}

fn anthropic(blocks: &[(Value, Vec<Value>)], reason: &str) -> Move {
    let mut events = vec![
        json!({"type": "message_start", "message": {"usage": {"input_tokens": 5, "cache_read_input_tokens": 900}}}),
    ];
    for (index, (block, deltas)) in blocks.iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(
            deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})),
        );
    }
    events.extend([
        json!({"type": "message_delta", "delta": {"stop_reason": reason}}),
        json!({"type": "message_stop"}),
    ]);
    stream(&events)
}

#[test]
fn anthropic_gets_its_thinking_back_and_a_mark_for_its_cache() {
    let thinking = (
        json!({"type": "thinking", "thinking": ""}),
        vec![json!({"thinking": "Hm."}), json!({"signature": "c2ln"})],
    );
    let call = (
        json!({"type": "tool_use", "id": "toolu_1", "name": "achieve", "input": {}}),
        vec![json!({"partial_json": arguments()})],
    );
    let calling = |reason| anthropic(&[thinking.clone(), call.clone()], reason);
    let done = anthropic(&[(json!({"type": "text", "text": "There."}), Vec::new())], "end_turn");
    let lab = Lab::playing("@\napi = \"anthropic\"", vec![calling("refusal"), calling("tool_use"), done]);
    lab.ask(GO).expect(1, "declined to answer: refusal");
    assert_eq!(lab.motions(), [""; 0]);
    lab.ask(GO).expect(0, "905 tokens in");
    let (heard, earlier) = (lab.last_heard(), &lab.heard()[1]);
    let sent = &with_role(&heard, "assistant")[1]["content"];
    assert_eq!(sent[0], json!({"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}));
    assert_eq!((&sent[1]["id"], &sent[1]["input"]), (&json!("toolu_1"), &dog_at(0.0, -1.4)));
    assert!(
        heard.body["system"][0]["cache_control"].is_object()
            && heard.body["system"] != earlier.body["system"]
    );
    assert_eq!(
        (&heard.body["system"][0], &heard.body["tools"]),
        (&earlier.body["system"][0], &earlier.body["tools"])
    );
}

#[test]
fn the_responses_api_gets_its_items_back() {
    let response = |status: &str, output: Value| {
        stream(&[
            json!({"type": format!("response.{status}"), "response": {"status": status, "output": output}}),
        ])
    };
    let items = json!([
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2ln"},
        {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "achieve", "arguments": arguments()},
    ]);
    let done = json!([{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "There."}]}]);
    let moves = vec![
        response("incomplete", items.clone()),
        response("completed", items.clone()),
        response("completed", done),
    ];
    let lab = Lab::playing("retries = 0\n@\napi = \"responses\"", moves);
    lab.ask(GO).expect(1, "incomplete");
    assert_eq!(lab.motions(), [""; 0]);
    lab.ask(GO).expect(0, "“There.”");
    let Heard { head, body, .. } = lab.last_heard();
    let input = body["input"].as_array().unwrap();
    assert!(head.starts_with("POST /v1/responses ") && body.get("temperature").is_none(), "{head}");
    assert_eq!((json!(input[3..5]), &input[5]["call_id"]), (items, &json!("call_1")));
}

#[test]
fn the_first_turn_is_lean_and_the_reply_gets_what_room_is_left() {
    let lab = Lab::with("@\ncontext_tokens = 8192\nreply_tokens = 8000", |heard| {
        match heard.body["max_tokens"].as_u64() {
            Some(_) if heard.last().contains("smaller") => {
                refuse(400, json!({"message": "maximum context length is 4096"}))
            }
            _ => say("Hello."),
        }
    });
    lab.ask("Use what is in the lab to prepare and verify a six-step pH rainbow.").expect(1, "“Hello.”");
    let body = lab.last_heard().body;
    let bytes = json!([body["messages"], body["tools"]]).to_string().len() as u64;
    assert!(bytes <= 3 * 2500, "{bytes} bytes: {body}");
    assert!(
        (4096..8192 - bytes / 3).contains(&body["max_tokens"].as_u64().unwrap()),
        "{}",
        body["max_tokens"]
    );
    lab.ask("the server's context is smaller than the settings say").expect(1, "“Hello.”");
}

#[test]
fn check_makes_a_tool_call_over_two_turns_and_says_what_works() {
    let lab = Lab::with("", |heard| match (heard.body["model"].as_str().unwrap(), heard.results().pop()) {
        ("chatty", _) => say("I cannot."),
        (_, None) => call("read_label", json!({"box": "box_1"})),
        ("forgetful", _) => refuse(400, json!({"message": "roles must alternate"})),
        (_, Some(result)) => say(result),
    });
    let check = |model: &str| lab.sandbox.run(&format!("check --model scripted/{model}"));
    check("main").expect(0, "it makes a tool call").expect(0, "it reads the call's result");
    check("chatty").expect(1, "made no tool call").expect(1, "`tools = false`");
    check("forgetful").expect(1, "the second turn").expect(1, "roles must alternate");
    lab.sandbox.run("check --model nobody/x").expect(2, "there is no provider");
    assert!(lab.sandbox.records().is_empty());
}
