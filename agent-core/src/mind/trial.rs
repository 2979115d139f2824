//! `check --model`: a short conversation with no robot, which shows what a model and its server can do.

use std::path::Path;

use phy_workspaces::Problem;
use phy_workspaces::text::{excerpt, fresh_id};
use serde_json::{Value, json};

use super::json_schema::{object, text};
use super::{Mind, read_settings};
use crate::models::{Answer, Message, Picture, Prompt, ToolSpec, sole_json};

const TOOL: &str = "read_label";
const SYSTEM: &str = "You are being tested. Do as you are asked, and answer briefly.";
/// A red square, 32 pixels a side.
const RED_PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAACAAAAAgCAIAAAD8GO2jAAAAJ0lEQVR42u3NsQkAAAjAsP7/tF7hIASyp6lTCQQCgUAgEAgEgi/BAjLD/C5w/SM9AAAAAElFTkSuQmCC";

/// What works, or what does not and why.
type Finding = Result<String, String>;

impl Mind {
    /// Tries this model alone: no fallback answers for it, and no MCP server is started.
    pub fn try_out(model: &str, settings: Option<&Path>) -> Result<Vec<Finding>, Problem> {
        let mut settings = read_settings(settings)?;
        (settings.fallbacks, settings.mcp, settings.light, settings.reviewer) = Default::default();
        let mind = Self::with_settings(model, settings)?;
        let endpoint = mind.roster.main.first();
        let mut findings = if endpoint.takes_tools { mind.try_tool_call() } else { Vec::new() };
        // A server that cannot be reached would give the same error each time.
        if findings.first().is_none_or(Result::is_ok) {
            findings.extend((endpoint.takes_schemas || !endpoint.takes_tools).then(|| mind.try_schema()));
            findings.extend(endpoint.takes_images.then(|| mind.try_picture()));
        }
        Ok(findings)
    }

    fn answer(&self, prompt: Prompt) -> Result<Answer, String> {
        let prompt = Prompt { system: SYSTEM.to_owned(), ..prompt };
        self.runtime.block_on(self.roster.main.ask(&prompt, drop)).map_err(|exhausted| exhausted.causes)
    }

    fn try_tool_call(&self) -> Vec<Finding> {
        let (name, description) = (TOOL.to_owned(), "Read the label of a box.".to_owned());
        let tools = vec![ToolSpec { name, description, schema: object([("box", text("Its name"))], []) }];
        let mut messages =
            vec![Message::user(format!("Call {TOOL} on box_1, and then tell me what it says."))];
        let ask = |messages: &[Message]| {
            self.answer(Prompt { messages: messages.to_vec(), tools: tools.clone(), ..Prompt::default() })
        };
        let Answer { reply, time, .. } = match ask(&messages) {
            Ok(answer) => answer,
            Err(why) => return vec![Err(why)],
        };
        let mut findings = vec![Ok(format!("the server answers, in {:.1} s", time.as_secs_f64()))];
        if !reply.calls.iter().any(|call| call.name == TOOL && call.arguments.is_object()) {
            let provider = &self.roster.main.first().provider;
            findings.push(Err(format!(
                "the model made no tool call, and said `{}`; switch the server's tool calling on, or set \
                 `tools = false` under [providers.{provider}]",
                excerpt(&reply.text)
            )));
            return findings;
        }
        findings.push(Ok("it makes a tool call".to_owned()));
        let label = fresh_id();
        messages.push(Message::Assistant(reply.clone()));
        messages.extend(reply.calls.into_iter().map(|call| Message::Tool {
            id: call.id,
            text: format!("The label says {label}."),
            pictures: Vec::new(),
            is_error: false,
        }));
        findings.push(match ask(&messages) {
            Ok(second) if second.reply.text.contains(&label) => Ok("it reads the call's result".to_owned()),
            Ok(_) => Ok("the server takes the call's result, though the model does not repeat it".to_owned()),
            Err(why) => Err(format!("the second turn, with the call's result, fails: {why}")),
        });
        findings
    }

    fn try_schema(&self) -> Finding {
        let schema = Some(object([("sum", json!({"type": "number"}))], []));
        let messages = vec![Message::user(r#"What is 2 + 3? Answer in JSON, as {"sum": NUMBER}."#)];
        let answer = self.answer(Prompt { messages, schema, ..Prompt::default() });
        let reply = answer.map_err(|why| format!("an answer under a schema fails: {why}"))?.reply;
        Ok(
            match serde_json::from_str::<Value>(sole_json(&reply.text))
                .is_ok_and(|json| json["sum"].is_number())
            {
                true => "it answers under a schema".to_owned(),
                false => "the server takes a schema, though the answer does not fit it".to_owned(),
            },
        )
    }

    fn try_picture(&self) -> Finding {
        let picture =
            Picture { name: String::new(), media_type: "image/png".to_owned(), base64: RED_PNG.to_owned() };
        let question =
            Message::User { text: "In one word, what colour is this?".to_owned(), pictures: vec![picture] };
        let answer = self.answer(Prompt { messages: vec![question], ..Prompt::default() });
        let reply = answer.map_err(|why| format!("a picture fails: {why}"))?.reply;
        Ok(format!("the server takes a picture, and of a red one the model says `{}`", excerpt(&reply.text)))
    }
}
