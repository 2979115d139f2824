//! A format's own keys, as people spell and misspell them.

use serde_json::{Map, Value};

use super::excerpt;
use crate::Problem;

fn letters(key: &str) -> impl Iterator<Item = char> + Clone {
    key.chars().filter(|c| !c.is_whitespace() && !"_-\u{feff}".contains(*c)).map(|c| c.to_ascii_lowercase())
}

/// `Session ID`, `sessionId` and `session-id` are all `session_id`.
pub(crate) fn is_same(key: &str, known: &str) -> bool {
    // A mark in front is how people switch a key off.
    key == known || !key.starts_with('_') && letters(key).eq(letters(known))
}

/// The format's spelling of a key, if it is one of its own.
pub(crate) fn spelling<'a>(key: &str, known: &[&'a str]) -> Option<&'a str> {
    known
        .iter()
        .find(|known| key == **known)
        .or_else(|| known.iter().find(|known| is_same(key, known)))
        .copied()
}

pub(crate) fn twice(key: &str) -> Problem {
    Problem::new(format!("the key `{}` appears twice", excerpt(key))).remedy("keep one of them")
}

/// Spells the format's own keys as it does, and leaves all others alone.
pub fn respell(map: &mut Map<String, Value>, known: &[&str]) -> Result<(), Problem> {
    if map.keys().all(|key| spelling(key, known).is_none_or(|spelled| spelled == key)) {
        return Ok(());
    }
    for (key, value) in std::mem::take(map) {
        let key = spelling(&key, known).map_or(key, str::to_owned);
        if map.insert(key.clone(), value).is_some() {
            return Err(twice(&key));
        }
    }
    Ok(())
}

/// `{status:cancelled}` is one key to YAML.
fn before_value(key: &str) -> &str {
    key.split([':', '：', '=']).next().unwrap_or_default()
}

fn slips(key: &str, known: &str) -> usize {
    let [key, known] = [before_value(key), known].map(|word| letters(word).take(64).collect::<String>());
    strsim::damerau_levenshtein(&key, &known)
}

/// Whether a slip of the fingers would make this of a known key.
pub(crate) fn is_slip_of(key: &str, known: &str) -> bool {
    let allowed = match known.len() {
        ..5 => 0,
        5 => usize::from(letters(key).next() == known.chars().next()),
        6..10 => 1,
        10.. => 2,
    };
    // Most keys are ruled out by their length, which is quicker.
    let is_near = letters(before_value(key)).count().abs_diff(letters(known).count()) <= allowed;
    !key.starts_with('_') && is_near && slips(key, known) <= allowed
}

/// A key that is a slip of a known one which is missing, and that one.
pub fn find_slip<'a>(map: &'a Map<String, Value>, known: &[&'a str]) -> Option<(&'a str, &'a str)> {
    let is_meant = |key: &str, known: &str| is_slip_of(key, known) && !map.contains_key(known);
    let mut strangers = map.keys().filter(|key| !known.contains(&key.as_str()));
    strangers.find_map(|key| Some((key.as_str(), *known.iter().find(|known| is_meant(key, known))?)))
}

pub fn mistaken(key: &str, meant: &str) -> Problem {
    Problem::new(format!("the key `{}` looks like a mistake for `{meant}`", excerpt(key)))
        .remedy("correct it, or give a key of your own another name")
}

/// The keys of one kind of entry.
pub(crate) struct EntryKeys {
    pub known: &'static [&'static str],
    /// Those that the entry would do something else without.
    pub weighty: &'static [&'static str],
    /// Whether a word is a status that keeps an entry from running.
    pub holds_back: fn(&str) -> bool,
}

impl EntryKeys {
    fn strangers<'a>(&self, entry: &'a Map<String, Value>) -> impl Iterator<Item = (&'a String, &'a Value)> {
        entry.iter().filter(|(key, _)| !self.known.contains(&key.as_str()) && !key.starts_with('_'))
    }

    /// A key that seems meant to take the entry back, such as `state: cancelled` or `cancelled: true`.
    pub fn mistaken_status<'a>(&self, entry: &'a Map<String, Value>) -> Option<(&'a str, &'static str)> {
        let is_meant = |(key, value): &(&String, &Value)| match value {
            Value::String(word) => (self.holds_back)(word) && slips(key, "status") <= 2,
            Value::Bool(true) => is_slip_of(key, "cancelled"),
            Value::Null => is_slip_of(key, "status"),
            _ => false,
        };
        self.strangers(entry).find(is_meant).map(|(key, _)| (key.as_str(), "status"))
    }

    /// A key that seems meant as a weighty one which is missing, such as `staus` or `params`, and that one.
    pub fn mistaken_key<'a>(&self, entry: &'a Map<String, Value>) -> Option<(&'a str, &'static str)> {
        self.strangers(entry).find_map(|(key, _)| {
            let stem: String = letters(key.trim_end_matches('s')).collect();
            let is_short_for = |known: &str| stem.len() >= 5 && known.replace('_', "").starts_with(&stem);
            let mut missing = self.weighty.iter().filter(|known| !entry.contains_key(**known));
            missing
                .find(|known| is_slip_of(key, known) || is_short_for(known))
                .map(|meant| (key.as_str(), *meant))
        })
    }
}
