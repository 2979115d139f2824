//! A camera as a console watches it.

use std::sync::{Arc, Mutex};

use phy_hal::{Latest, Webcam};
use phy_workspaces::figure::Lens;

use super::feed::Shot;
use super::{Camera, Frame};
use crate::locked;

/// In base64 this fits a message of the control socket.
const MAX_FILE_BYTES: usize = 2 << 20;

impl Camera {
    /// It does not keep the camera from ending with its driver.
    pub(super) fn webcam(&self, lens: Option<Lens>) -> Webcam {
        let (feed, tries) = (Arc::downgrade(&self.feed), Mutex::new((None::<Shot>, None)));
        let latest = move || {
            let Some(feed) = feed.upgrade() else { return Latest::default() };
            let (shot, trouble) = &mut *locked(&tries);
            if let Some(answer) = shot.take_if(|shot| shot.get().is_some()) {
                *trouble = answer.get().and_then(|answer| answer.clone().err());
            }
            shot.get_or_insert_with(|| feed.follow());
            let frame = feed.last().map(|(frame, arrived)| (file_of(&frame), arrived.elapsed()));
            Latest { frame, is_frozen: feed.is_repeating(), trouble: trouble.clone() }
        };
        Webcam { name: self.name.clone(), lens, latest: Arc::new(latest) }
    }
}

fn file_of(frame: &Frame) -> Vec<u8> {
    let own = frame.encoded.as_ref().filter(|file| file.len() <= MAX_FILE_BYTES);
    own.map_or_else(|| frame.png_for_watching(), |file| file.to_vec())
}
