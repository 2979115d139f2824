//! Language models: what is said to them and what they answer, whoever serves them.

mod anthropic;
mod api;
mod call_repair;
mod chain;
mod chat;
mod conversation;
mod draft;
mod failure;
mod http;
mod outside_tools;
mod provider;
mod request;
mod responses;
mod secrets;
mod settings;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::api::Api;
pub(crate) use self::call_repair::sole_json;
pub(crate) use self::chain::{Answer, Chain, Roster};
pub(crate) use self::conversation::INTERRUPTED;
pub(crate) use self::failure::{Exhausted, Failure};
pub(crate) use self::request::TOKEN_BYTES;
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

    fn pictures(&self) -> &[Picture] {
        match self {
            Self::User { pictures, .. } | Self::Tool { pictures, .. } => pictures,
            Self::Assistant(_) => &[],
        }
    }

    /// A cautious guess, without its pictures.
    pub fn tokens(&self) -> usize {
        let bytes = match self {
            Self::User { text, .. } | Self::Tool { text, .. } => text.len(),
            Self::Assistant(reply) => {
                let calls = reply.calls.iter().map(|call| call.name.len() + call.arguments.to_string().len());
                reply.text.len() + reply.reasoning.len() + calls.sum::<usize>()
            }
        };
        bytes.div_ceil(TOKEN_BYTES)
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

impl Picture {
    fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reply {
    pub text: String,
    pub calls: Vec<Call>,
    /// What the server sent apart as the model's reasoning. Nothing in it is ever acted on.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub native: Option<Box<Native>>,
}

/// A reply as its provider sent it, with signatures and fields that we do not know. Only that model gets it back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Native {
    /// `PROVIDER/NAME`.
    model: String,
    api: Api,
    body: Value,
}

impl Reply {
    /// Its native blocks or items, if those of the type `call` are just its calls.
    fn native_items(&self, call: &str) -> Option<Vec<Value>> {
        let items = self.native.as_ref()?.body.as_array().filter(|items| !items.is_empty())?;
        (items.iter().filter(|item| item["type"] == call).count() == self.calls.len()).then(|| items.clone())
    }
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

    /// `sent` itself, where that is these arguments in JSON.
    fn arguments_as_text(&self, sent: &Value) -> Value {
        let arguments = self.arguments_as_object();
        let is_faithful = sent
            .as_str()
            .is_some_and(|text| serde_json::from_str::<Value>(text).is_ok_and(|read| read == arguments));
        if is_faithful { sent.clone() } else { arguments.to_string().into() }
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
    /// What stays the same from turn to turn, and so can be cached.
    pub system: String,
    /// The rest of the system prompt.
    pub situation: String,
    pub messages: Vec<Message>,
    pub tools: Vec<ToolSpec>,
    /// What the answer must fit, where the server can see to that.
    pub schema: Option<Value>,
}

impl Prompt {
    pub fn whole_system(&self) -> String {
        format!("{}\n\n{}", self.system, self.situation).trim_end().to_owned()
    }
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
