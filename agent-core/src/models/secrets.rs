//! Keeps keys out of all text that goes to a model or comes from outside.

use serde_json::Value;

use super::provider::{key_variables, variable};
use super::{Reply, Settings};

/// Anything shorter is a placeholder, such as the `none` that local servers are given.
const SHORTEST: usize = 8;

pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub fn of(settings: &Settings) -> Self {
        let is_secret = |name: &&String| {
            ["KEY", "TOKEN", "SECRET", "PASS"].iter().any(|word| name.to_uppercase().contains(word))
        };
        let of_servers = settings
            .mcp
            .values()
            .flat_map(|server| server.variables.iter().filter(is_secret).chain(&server.key_variable));
        let values = key_variables(settings).chain(of_servers.cloned()).filter_map(|name| variable(&name));
        Self(values.filter(|value| value.len() >= SHORTEST).collect())
    }

    pub fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[hidden]"))
    }

    /// Servers quote a refused key in part, such as its two ends.
    pub(super) fn hide_parts(&self, text: &str) -> String {
        let is_part = |word: &str| {
            let mut pieces = word.as_bytes().windows(SHORTEST);
            word.contains("***")
                || pieces.any(|piece| {
                    self.0.iter().any(|key| key.as_bytes().windows(SHORTEST).any(|own| own == piece))
                })
        };
        let hidden = self.hide(text);
        Vec::from_iter(hidden.split(' ').map(|word| if is_part(word) { "[hidden]" } else { word })).join(" ")
    }

    pub fn hide_in(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.hide(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_in(item)),
            Value::Object(fields) => {
                fields.values_mut().for_each(|field| self.hide_in(field));
                *fields = std::mem::take(fields)
                    .into_iter()
                    .map(|(name, field)| (self.hide(&name), field))
                    .collect();
            }
            _ => {}
        }
    }

    pub(super) fn hide_in_reply(&self, reply: &mut Reply) {
        (reply.text, reply.reasoning) = (self.hide(&reply.text), self.hide(&reply.reasoning));
        reply.native.iter_mut().for_each(|native| self.hide_in(&mut native.body));
        for call in &mut reply.calls {
            (call.id, call.name) = (self.hide(&call.id), self.hide(&call.name));
            self.hide_in(&mut call.arguments);
        }
    }
}
