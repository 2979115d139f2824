//! The wire formats that providers speak.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, Serialize)]
#[serde(try_from = "String", rename_all = "lowercase")]
pub(crate) enum Api {
    /// Chat completions.
    #[serde(rename = "openai")]
    Chat,
    Responses,
    Anthropic,
}

impl TryFrom<String> for Api {
    type Error = &'static str;

    fn try_from(word: String) -> Result<Self, Self::Error> {
        match word.to_lowercase().as_str() {
            "openai" => Ok(Self::Chat),
            "responses" => Ok(Self::Responses),
            "anthropic" => Ok(Self::Anthropic),
            _ => Err("`api` is openai, responses or anthropic"),
        }
    }
}
