//! Values as models write them in calls: JSON, Python's literals, or Gemma's with bare keys and its own quotes.

use serde_json::{Map, Value};

const MAX_DEPTH: usize = 32;
const GEMMA_QUOTES: [&str; 2] = ["<escape>", "<|\"|>"];

/// The text that is still to be read. Each method gives `None` for what is broken or cut short.
pub(super) struct Reader<'a>(pub &'a str);

impl<'a> Reader<'a> {
    pub fn eat(&mut self, token: &str) -> bool {
        self.0.trim_start().strip_prefix(token).inspect(|rest| self.0 = rest).is_some()
    }

    pub fn is_done(&self) -> bool {
        self.0.trim().is_empty()
    }

    /// Moves past `end`, and returns what was before it.
    pub fn until(&mut self, end: &str) -> Option<&'a str> {
        let (before, after) = self.0.split_once(end)?;
        self.0 = after;
        Some(before)
    }

    pub fn word(&mut self) -> Option<&'a str> {
        let text = self.0.trim_start();
        let end = text.find(|letter: char| !letter.is_alphanumeric() && !"_-+.".contains(letter));
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        self.0 = rest;
        Some(word).filter(|word| !word.is_empty())
    }

    pub fn value(&mut self) -> Option<Value> {
        self.nested(0)
    }

    /// `key: value` or `key=value`, up to and with `end`.
    pub fn pairs(&mut self, end: &str, depth: usize) -> Option<Value> {
        let mut pairs = Map::new();
        while !self.eat(end) {
            let key = self.string().or_else(|| self.word().map(str::to_owned))?;
            (self.eat(":") || self.eat("=")).then_some(())?;
            pairs.insert(key, self.nested(depth + 1)?);
            (self.eat(",") || self.0.trim_start().starts_with(end)).then_some(())?;
        }
        Some(pairs.into())
    }

    fn nested(&mut self, depth: usize) -> Option<Value> {
        if depth > MAX_DEPTH {
            return None;
        } else if self.eat("{") {
            return self.pairs("}", depth);
        } else if self.eat("[") {
            let mut items = Vec::new();
            while !self.eat("]") {
                items.push(self.nested(depth + 1)?);
                (self.eat(",") || self.0.trim_start().starts_with(']')).then_some(())?;
            }
            return Some(items.into());
        }
        self.string().map(Value::String).or_else(|| match self.word()? {
            "true" | "True" => Some(true.into()),
            "false" | "False" => Some(false.into()),
            "null" | "None" => Some(Value::Null),
            number => number.parse().ok().map(Value::Number),
        })
    }

    fn string(&mut self) -> Option<String> {
        if let Some(quote) = GEMMA_QUOTES.into_iter().find(|quote| self.eat(quote)) {
            return self.until(quote).map(str::to_owned);
        }
        let text = self.0.trim_start();
        let quote = text.chars().next().filter(|letter| "\"'".contains(*letter))?;
        let mut is_escaped = false;
        let (end, _) = text.char_indices().skip(1).find(|(_, letter)| {
            let is_end = *letter == quote && !is_escaped;
            is_escaped = *letter == '\\' && !is_escaped;
            is_end
        })?;
        self.0 = &text[end + 1..];
        let inside = &text[1..end];
        let as_json =
            if quote == '"' { inside.to_owned() } else { inside.replace("\\'", "'").replace('"', "\\\"") };
        serde_json::from_str(&format!("\"{}\"", as_json.replace('\n', "\\n"))).ok()
    }
}
