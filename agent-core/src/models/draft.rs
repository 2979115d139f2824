//! A reply while it streams in. Only a whole one is ever acted on.

use std::collections::HashSet;

use phy_workspaces::text::fresh_id;
use serde_json::Value;

use super::{Call, Failure, Reply, ToolSpec, Usage, salvage};

const MAX_CALLS: usize = 64;

#[derive(Default)]
pub(super) struct Draft {
    pub text: String,
    pub reasoning: String,
    pub calls: Vec<CallDraft>,
    pub usage: Usage,
    /// The server has said that the reply is over.
    pub has_ended: bool,
    /// It ended because it ran out of tokens.
    pub is_truncated: bool,
}

#[derive(Default)]
pub(super) struct CallDraft {
    pub index: Option<u64>,
    pub id: String,
    pub name: String,
    pub arguments: String,
}

impl Draft {
    pub fn finish(self, tools: &[ToolSpec]) -> Result<(Reply, Usage), Failure> {
        if !self.has_ended {
            return Err(Failure::unavailable("the stream was cut short"));
        }
        let mut text = salvage::without_reasoning(&self.text);
        let native = self.calls.into_iter().map(|call| Call {
            id: call.id,
            name: call.name,
            arguments: Value::String(call.arguments),
        });
        let mut calls: Vec<Call> = native.collect();
        if calls.is_empty() && !tools.is_empty() {
            (text, calls) = salvage::calls_in(&text, tools)
                .ok_or_else(|| Failure::unavailable("a tool call in the text was cut short or broken"))?;
        }
        if self.is_truncated && (!calls.is_empty() || text.trim().is_empty()) {
            return Err(Failure::unavailable("the reply ran out of tokens"));
        }
        if calls.len() > MAX_CALLS {
            return Err(Failure::Refused(format!("the reply has more than {MAX_CALLS} tool calls")));
        }
        Ok((
            Reply { text: text.trim().to_owned(), calls: tidied(calls), reasoning: self.reasoning },
            self.usage,
        ))
    }
}

/// A call that came twice counts once, and each gets an id that any provider takes.
fn tidied(calls: Vec<Call>) -> Vec<Call> {
    let is_plain = |word: &str| {
        (1..=40).contains(&word.len())
            && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter))
    };
    let (mut seen, mut ids, mut kept) = (HashSet::new(), HashSet::new(), Vec::new());
    for Call { id, name, arguments } in calls {
        let arguments = salvage::arguments(arguments);
        if id.is_empty() || seen.insert((id.clone(), name.clone(), arguments.to_string())) {
            let id =
                if is_plain(&id) && ids.insert(id.clone()) { id } else { format!("call_{}", fresh_id()) };
            let name: String = name
                .chars()
                .map(|letter| if letter.is_ascii_alphanumeric() || letter == '-' { letter } else { '_' })
                .take(64)
                .collect();
            kept.push(Call {
                id,
                name: if name.is_empty() { "unnamed".to_owned() } else { name },
                arguments,
            });
        }
    }
    kept
}
