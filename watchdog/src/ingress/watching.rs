//! Live frames for a console. They pass neither the coordinator nor a runner.

use base64::prelude::{BASE64_STANDARD, Engine};
use phy_hal::Latest;
use phy_workspaces::control::{CameraFrame, CameraId, Reply};

use crate::shared::{Outbox, Shared};

/// A frame may have to be encoded, and the connection's own thread must stay free for a stop.
pub(super) fn answer(shared: &Shared, camera: &CameraId, outbox: Outbox) {
    let Some((_, webcam)) = shared.webcams.iter().find(|(id, _)| id == camera).cloned() else {
        return outbox.answer(Err("there is no such camera".to_owned()));
    };
    let _ = std::thread::Builder::new().name("watching".to_owned()).spawn(move || {
        let Latest { frame, is_frozen, trouble } = (webcam.latest)();
        let (file, age) = frame.unwrap_or_default();
        let (base64, age_s) = (BASE64_STANDARD.encode(file), age.as_secs_f64());
        outbox.send(Reply::Camera(Box::new(CameraFrame {
            base64,
            age_s,
            is_frozen,
            trouble,
            lens: webcam.lens,
        })));
    });
}
