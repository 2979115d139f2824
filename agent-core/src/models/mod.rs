//! Language models: what is said to them and what they answer, whoever serves them.

mod anthropic;
mod chain;
mod draft;
mod failure;
mod http;
mod openai;
mod provider;
mod salvage;
mod secrets;
mod settings;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::chain::{Answer, Chain, Roster};
pub(crate) use self::failure::{Exhausted, Failure};
pub(crate) use self::http::{client, root_cause};
pub(crate) use self::salvage::sole_json;
pub(crate) use self::secrets::Secrets;
pub(crate) use self::settings::{McpServer, Settings};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub(crate) enum Message {
    User { text: String, pictures: Vec<Picture> },
    Assistant(Reply),
    Tool { id: String, text: String, pictures: Vec<Picture>, is_error: bool },
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into(), pictures: Vec::new() }
    }
}

/// The journal keeps only its name, so a picture is shown only while its task runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Picture {
    pub name: String,
    pub media_type: String,
    #[serde(skip)]
    pub base64: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reply {
    pub text: String,
    pub calls: Vec<Call>,
    /// What the server sent apart as the model's reasoning. Nothing in it is ever acted on.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Call {
    pub id: String,
    pub name: String,
    /// An object, or else whatever came in its place.
    pub arguments: Value,
}

impl Call {
    /// Providers refuse a history with anything else in it.
    fn arguments_as_object(&self) -> Value {
        Value::Object(self.arguments.as_object().cloned().unwrap_or_default())
    }
}

#[derive(Clone, Debug)]
pub(crate) struct ToolSpec {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Prompt {
    pub system: String,
    pub messages: Vec<Message>,
    pub tools: Vec<ToolSpec>,
    /// What the answer must fit, where the server can see to that.
    pub schema: Option<Value>,
}

/// Tokens, where the server has counted them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Usage {
    pub input: Option<u64>,
    pub output: Option<u64>,
}

/// The pictures that can be sent to a provider which does or does not take any.
fn visible(pictures: &[Picture], takes_images: bool) -> impl Iterator<Item = &Picture> {
    pictures.iter().filter(move |picture| takes_images && !picture.base64.is_empty())
}

/// A model must not be left to think that it has seen a picture.
fn captioned(text: &str, pictures: &[Picture], takes_images: bool) -> String {
    match visible(pictures, takes_images).count() < pictures.len() {
        true => format!("{text}\n(The picture is not shown to you.)"),
        false => text.to_owned(),
    }
}
