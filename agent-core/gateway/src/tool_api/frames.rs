//! The frames of `/ws/images`. All sockets share them, so the cameras' work does not grow with their number.

use std::collections::BTreeMap;
use std::time::Instant;

use jiff::Timestamp;
use serde_json::json;

use crate::workspace_api::WorkspaceApi;

#[derive(Default)]
pub(super) struct Frames {
    /// When the cameras were last asked.
    asked: Option<Instant>,
    last_seq: i64,
    latest: BTreeMap<String, Frame>,
}

struct Frame {
    seq: i64,
    /// The evidence picture that it is, for a driver that gives no frames.
    stored_as: Option<String>,
    message: String,
}

/// What one socket has had.
pub(super) struct Viewer {
    since: Instant,
    seq: i64,
}

impl Viewer {
    pub fn new() -> Self {
        Self { since: Instant::now(), seq: 0 }
    }
}

impl Frames {
    /// No frame is older than the viewer's last look, or than its arrival.
    pub fn news(&mut self, workspace: &WorkspaceApi, viewer: &mut Viewer) -> Vec<String> {
        if self.asked.is_none_or(|asked| asked < viewer.since) {
            self.renew(workspace);
        }
        let new = self.latest.values().filter(|frame| frame.seq > viewer.seq);
        let new = new.map(|frame| frame.message.clone()).collect();
        *viewer = Viewer { since: Instant::now(), seq: self.last_seq };
        new
    }

    fn renew(&mut self, workspace: &WorkspaceApi) {
        self.asked = Some(Instant::now());
        // By the clock, so that it rises across a restart too.
        let now_ms = Timestamp::now().as_millisecond();
        let (seq, mut earlier) = (now_ms.max(self.last_seq + 1), std::mem::take(&mut self.latest));
        let frames = workspace.profiles().into_iter().filter_map(|profile| {
            let (data, stored_as) = match workspace.frame(&profile.id).ok()? {
                Some(data) => (data, None),
                None => workspace.image(&profile.id).map(|image| (image.base64(), Some(image.name))).ok()?,
            };
            let same =
                earlier.remove(&profile.id).filter(|old| stored_as.is_some() && old.stored_as == stored_as);
            let frame = same.unwrap_or_else(|| {
                let timestamp = stored_as.is_none().then_some(now_ms as f64 / 1000.0);
                let message = json!({
                    "type": "image", "id": profile.id, "seq": seq, "timestamp": timestamp,
                    "format": "png", "content_type": "image/png", "data": data,
                });
                Frame { seq, stored_as, message: message.to_string() }
            });
            Some((profile.id, frame))
        });
        (self.latest, self.last_seq) = (frames.collect(), seq);
    }
}
