//! The envelope of `phyagentos.runtime_rpc.v2`.

use std::time::{SystemTime, UNIX_EPOCH};

use phy_workspaces::text::excerpt;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tungstenite::Bytes;

use super::{Keys, Packet, pack};
use phy_hal::target::Frame;

const VERSION: &str = "phyagentos.runtime_rpc.v2";
pub const SCHEMES: [&str; 1] = ["targetws"];

pub const DESCRIBE: &str = "target.describe";
pub const CONFIGURE: &str = "target.configure_session";
pub const START: &str = "target.start_session";
pub const RESET: &str = "target.reset";
pub const OBSERVE: &str = "target.observe";
pub const CHUNK: &str = "target.action_chunk";
pub const STATUS: &str = "target.execution_status";
pub const TOOLS: &str = "agent_tool.describe";
pub const CALL: &str = "agent_tool.call";
pub const CANCEL: &str = "target.cancel";
pub const CLOSE: &str = "target.close";
/// Our addition, which only a served environment answers.
pub const AUDIT: &str = "target.audit";
pub const ERROR: &str = "runtime.error";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Envelope {
    #[serde(rename = "type")]
    pub kind: String,
    pub seq: u64,
    pub session_id: Option<String>,
    pub target_id: Option<String>,
    pub skillruntime_id: Option<String>,
    pub episode_id: Option<String>,
    pub trace_id: Option<String>,
}

impl Envelope {
    pub fn of(packet: &Packet) -> Result<Self, String> {
        let data = &packet.data;
        if data.get("version").is_some_and(|version| version != VERSION) {
            return Err(format!("the version is not {VERSION}"));
        }
        if !data["timestamp_ns"].is_u64() || data.get("payload").is_some_and(|payload| !payload.is_object()) {
            return Err("`timestamp_ns` must be a whole number, and `payload` a map".to_owned());
        }
        Self::deserialize(data).map_err(|error| format!("bad envelope: {}", excerpt(&error.to_string())))
    }

    /// The envelope that a reply to this must have.
    pub fn reply(&self) -> Self {
        let kind = match self.kind.as_str() {
            OBSERVE => "target.observation",
            CALL => "agent_tool.result",
            same => same,
        };
        Self { kind: kind.to_owned(), ..self.clone() }
    }

    /// Each way in which this is not the reply to a request.
    pub fn mismatches(&self, request: &Self) -> Vec<String> {
        let (found, wanted) = (json!(self), json!(request.reply()));
        let keys = ["type", "seq", "session_id", "target_id", "skillruntime_id"]
            .into_iter()
            .filter(|key| found[key] != wanted[key]);
        keys.map(|key| format!("{key} {} in place of {}", excerpt(&found[key].to_string()), wanted[key]))
            .collect()
    }

    /// `arrays` join the map that the payload has at the path `at`.
    pub fn seal(&self, payload: Value, at: &[&str], arrays: &Frame) -> Bytes {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let mut data = json!(self);
        (data["version"], data["timestamp_ns"], data["payload"]) =
            (VERSION.into(), (now.as_nanos() as u64).into(), payload);
        pack(&data, &[&["payload"], at].concat(), arrays, Keys::Str)
    }
}
