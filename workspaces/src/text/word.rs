//! Words and references as people write them in YAML.

use serde::Deserialize;

/// `dog` for `target://dog`.
pub fn bare(reference: &str) -> &str {
    reference.trim().rsplit("://").next().unwrap_or_default()
}

/// One of a fixed set of words, in lower case however it was written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub struct Word(String);

impl<T: AsRef<str>> From<T> for Word {
    fn from(text: T) -> Self {
        Self(text.as_ref().trim().to_lowercase())
    }
}

impl std::ops::Deref for Word {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}
