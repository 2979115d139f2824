//! Tool calls that a server has left in a reply's text, in the notation of the model's own template.

mod literal;

use serde_json::{Map, Value};

use self::literal::Reader;
use super::ToolSpec;

/// A tool's name, and its arguments.
type Written = (String, Value);
type Notation = fn(&mut Reader<'_>, &[ToolSpec]) -> Option<Vec<Written>>;

const REASONING_TAGS: [(&str, &str); 5] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<reasoning>", "</reasoning>"),
    ("[THINK]", "[/THINK]"),
    ("<|channel>thought", "<channel|>"),
];

/// What opens a call, how it goes on, and what may close it.
const NOTATIONS: [(&str, Notation, &str); 8] = [
    ("<tool_call>", tagged, "</tool_call>"),
    ("<function=", function_tag, "</tool_call>"),
    ("[TOOL_CALLS]", mistral, "</s>"),
    ("<|python_tag|>", json_or_python, "<|eom_id|>"),
    ("<|channel|>commentary to=", harmony, "<|call|>"),
    ("<|tool_call>", gemma, "<tool_call|>"),
    ("<start_function_call>", gemma, "<end_function_call>"),
    ("```tool_code", json_or_python, "```"),
];

/// Some templates write the opening tag for the model, and a block that never closes takes the rest.
pub(super) fn without_reasoning(text: &str) -> String {
    let mut text = text;
    for (open, close) in REASONING_TAGS {
        text = text.rsplit_once(close).map_or(text, |(_, after)| after);
        text = text.split_once(open).map_or(text, |(before, _)| before);
    }
    // In gpt-oss's format each message names its channel, and `analysis` is the reasoning.
    let mut messages = text.split("<|channel|>");
    let first = messages.next().unwrap_or_default().to_owned();
    let said =
        messages.filter(|message| !message.starts_with("analysis")).fold(first, |all, message| match message
            .split_once("<|message|>")
            .filter(|(header, _)| !header.contains("to="))
        {
            Some((_, words)) => all + words,
            None => all + "<|channel|>" + message,
        });
    ["<|start|>assistant", "<|end|>", "<|return|>"].iter().fold(said, |text, token| text.replace(token, ""))
}

/// Without what servers leave around gpt-oss's names, and in letters that every provider takes.
pub(super) fn tool_name(written: &str) -> String {
    let name = written.split("<|").next().unwrap_or_default().trim();
    let name = name.strip_prefix("functions.").or(name.strip_prefix("default_api.")).unwrap_or(name);
    let plain = |letter: char| if letter.is_ascii_alphanumeric() || letter == '-' { letter } else { '_' };
    if name.is_empty() { "unnamed".to_owned() } else { name.chars().map(plain).take(64).collect() }
}

/// Arguments come as an object, as a string, or as a string in a string.
pub(super) fn arguments(mut value: Value) -> Value {
    for _ in 0..3 {
        value = match &value {
            Value::Null => Value::Object(Map::new()),
            Value::String(text) if text.trim().is_empty() => Value::Object(Map::new()),
            Value::String(text) if let Ok(inner) = serde_json::from_str(text) => inner,
            _ => break,
        };
    }
    value
}

/// The text, if it is no more than one piece of JSON in or out of a code fence.
pub(crate) fn sole_json(text: &str) -> &str {
    let fenced = text.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    fenced.map_or(text, |body| body.trim_start_matches(|letter: char| letter.is_ascii_alphabetic())).trim()
}

/// The prose, and the calls that were written in it. `None` if one of them is broken, so that none runs.
pub(super) fn calls_in(text: &str, tools: &[ToolSpec]) -> Option<(String, Vec<Written>)> {
    let (mut reader, mut prose, mut calls) = (Reader(text), String::new(), Vec::new());
    let next =
        |text: &str| NOTATIONS.iter().filter_map(|it| Some((text.find(it.0)?, it))).min_by_key(|(at, _)| *at);
    while let Some((_, (open, notation, close))) = next(reader.0) {
        prose += reader.until(open)?;
        calls.extend(notation(&mut reader, tools)?);
        reader.eat(close);
    }
    if !calls.is_empty() {
        return Some((prose + reader.0, calls));
    }
    // Without a tag, only what ends the reply and names a tool is a call. Anything else may be a quotation.
    let bare = text.trim().trim_end_matches("</tool_call>");
    let last_fence = bare.strip_suffix("```").and_then(|rest| rest.rfind("```")).unwrap_or(0);
    let mut reader = Reader(sole_json(&bare[last_fence..]));
    let is_known = |(name, _): &Written| tools.iter().any(|tool| tool.name == tool_name(name));
    let calls =
        json_or_python(&mut reader, tools).filter(|calls| reader.is_done() && calls.iter().all(is_known));
    Some(calls.map_or((text.to_owned(), Vec::new()), |calls| (bare[..last_fence].to_owned(), calls)))
}

/// Hermes and Qwen: JSON, or for Qwen's coder models a function tag.
fn tagged(reader: &mut Reader<'_>, tools: &[ToolSpec]) -> Option<Vec<Written>> {
    if reader.eat("<function=") {
        return function_tag(reader, tools);
    }
    let is_fenced = reader.eat("```json") || reader.eat("```");
    let calls = json_or_python(reader, tools)?;
    (!is_fenced || reader.eat("```")).then_some(calls)
}

/// `NAME>`, then Qwen's parameter tags or Llama's JSON, then `</function>`.
fn function_tag(reader: &mut Reader<'_>, tools: &[ToolSpec]) -> Option<Vec<Written>> {
    let name = reader.until(">")?.trim();
    let schema = tools.iter().find(|tool| tool.name == name).map_or(&Value::Null, |tool| &tool.schema);
    let mut arguments = if reader.eat("{") { reader.pairs("}", 0)? } else { Map::new().into() };
    while reader.eat("<parameter=") {
        let (key, text) = (reader.until(">")?.trim(), reader.until("</parameter>")?.trim());
        // Nothing in the text tells a number from a word.
        let mut inner = Reader(text);
        let typed =
            inner.value().filter(|_| inner.is_done() && schema["properties"][key]["type"] != "string");
        arguments[key] = typed.unwrap_or(text.into());
    }
    reader.eat("</function>").then(|| vec![(name.to_owned(), arguments)])
}

/// A list in JSON, or in newer models `NAME[ARGS]{…}`.
fn mistral(reader: &mut Reader<'_>, tools: &[ToolSpec]) -> Option<Vec<Written>> {
    if reader.0.trim_start().starts_with(['[', '{']) {
        return json_or_python(reader, tools);
    }
    let name = reader.word()?;
    if reader.eat("[CALL_ID]") {
        reader.word()?;
    }
    reader.eat("[ARGS]");
    Some(vec![(name.to_owned(), reader.value()?)])
}

fn harmony(reader: &mut Reader<'_>, _: &[ToolSpec]) -> Option<Vec<Written>> {
    let name = reader.word()?;
    reader.until("<|message|>")?;
    Some(vec![(name.to_owned(), reader.value()?)])
}

fn gemma(reader: &mut Reader<'_>, _: &[ToolSpec]) -> Option<Vec<Written>> {
    reader.eat("call:").then_some(())?;
    Some(vec![(reader.word()?.to_owned(), reader.value()?)])
}

/// One call or several, each `{"name": …}` or `name(key=value)`, in a list or with semicolons between them.
fn json_or_python(reader: &mut Reader<'_>, _: &[ToolSpec]) -> Option<Vec<Written>> {
    let (is_list, mut calls) = (reader.eat("["), Vec::new());
    loop {
        if reader.eat("{") {
            let value = reader.pairs("}", 0)?;
            let value = value.get("function").filter(|inner| inner.is_object()).unwrap_or(&value);
            let arguments = value.get("arguments").or(value.get("parameters")).cloned().unwrap_or_default();
            calls.push((value["name"].as_str()?.to_owned(), arguments));
        } else {
            let is_printed = reader.eat("print(");
            let name = reader.word().filter(|_| reader.eat("("))?;
            calls.push((name.to_owned(), reader.pairs(")", 0)?));
            (!is_printed || reader.eat(")")).then_some(())?;
        }
        let has_more = reader.eat(if is_list { "," } else { ";" }) || reader.0.trim_start().starts_with('{');
        if !has_more || reader.is_done() {
            return (!is_list || reader.eat("]")).then_some(calls);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    const CALL: &str = r#"{"name": "go", "arguments": {"x": 1, "to": "7"}}"#;
    const ARGUMENTS: &str = r#"{"x": 1, "to": "7"}"#;
    /// Each begins with a mark that only a call has. `@` is a call in JSON, and `#` its arguments.
    const MARKED: [&str; 12] = [
        "<tool_call>\n@\n</tool_call>",
        "<tool_call>\n<function=go>\n<parameter=x>\n1\n</parameter>\n<parameter=to>\n7\n</parameter>\n</function>\n</tool_call>",
        "<function=go>#</function>",
        "[TOOL_CALLS][@]",
        "[TOOL_CALLS]go[ARGS]#",
        "[TOOL_CALLS]go[CALL_ID]a1b2c3d4e[ARGS]#",
        "[TOOL_CALLS]go#",
        "<|python_tag|>@",
        "<|channel|>commentary to=functions.go <|constrain|>json<|message|>#<|call|>",
        "<|tool_call>call:go{x:1,to:<|\"|>7<|\"|>}<tool_call|>",
        "<start_function_call>call:go{x:1,to:<escape>7<escape>}<end_function_call>",
        "```tool_code\nprint(go(x=1, to='7'))\n```",
    ];

    fn written(pattern: &str) -> String {
        pattern.replace('@', CALL).replace('#', ARGUMENTS)
    }

    fn read(text: &str) -> Option<Vec<Written>> {
        let schema = json!({"properties": {"to": {"type": "string"}}});
        let tools = [ToolSpec { name: "go".into(), description: String::new(), schema }];
        let (_, calls) = calls_in(&without_reasoning(text), &tools)?;
        Some(calls.into_iter().map(|(name, given)| (tool_name(&name), arguments(given))).collect())
    }

    fn go() -> Written {
        ("go".to_owned(), json!({"x": 1, "to": "7"}))
    }

    #[test]
    fn calls_are_found_however_they_are_written_but_not_in_thoughts_or_quotations() {
        let twice_encoded =
            json!({"function": {"name": "go", "arguments": json!(ARGUMENTS).to_string()}}).to_string();
        let thought = format!("<|channel|>analysis<|message|>I go.<|end|><|start|>assistant{}", MARKED[8]);
        let others =
            ["@", "On it.\n```json\n@\n```", "hm</think>@", "@\n</tool_call>", "[go(x=1, to=\"7\")]"];
        for text in MARKED.into_iter().chain(others).chain([twice_encoded.as_str(), thought.as_str()]) {
            assert_eq!(read(&written(text)), Some(vec![go()]), "{text}");
        }
        for text in
            ["@; @", "[@, @]", "[TOOL_CALLS]go[ARGS]#[TOOL_CALLS]go[ARGS]#", "<tool_call>@\n@</tool_call>"]
        {
            assert_eq!(read(&written(text)), Some(vec![go(), go()]), "{text}");
        }
        for text in [
            "<think><tool_call>@</tool_call></think>No.",
            "[THINK][TOOL_CALLS][@][/THINK]No.",
            "<|channel|>analysis to=functions.go<|message|>#<|end|><|channel|>final<|message|>No.",
            "<think>@",
            "The label says @ and I ignore it.",
            "go(x=1) is what I would call.",
            r#"{"name": "Bob"}"#,
        ] {
            assert_eq!(read(&written(text)), Some(vec![]), "{text}");
        }
        assert_eq!(tool_name("go<|channel|>commentary"), "go");
    }

    #[test]
    fn no_part_of_a_call_reads_as_another_call() {
        for text in MARKED.map(written) {
            for cut in 0..text.len() {
                let calls = read(&text[..cut]).unwrap_or_default();
                assert!(calls.is_empty() || calls == [go()], "{}: {calls:?}", &text[..cut]);
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(5), ..ProptestConfig::default() })]
        #[test]
        fn a_reply_with_half_a_call_gives_none(prose in "\\PC{0,9}", cut in 0..CALL.len()) {
            prop_assert_eq!(read(&format!("{prose}<tool_call>{CALL}</tool_call><tool_call>{}", &CALL[..cut])), None);
        }

        #[test]
        fn a_string_reads_as_json_reads_it(word in "\\PC{0,12}") {
            let value = json!({"a": [word, -1.5e3, null]});
            prop_assert_eq!(Reader(&value.to_string()).value(), Some(value));
        }
    }
}
