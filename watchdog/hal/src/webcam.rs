//! A real robot's cameras, for people who watch them.

use std::sync::Arc;
use std::time::Duration;

use phy_model::figure::Lens;

#[derive(Clone)]
pub struct Webcam {
    pub name: String,
    /// Once it is calibrated.
    pub lens: Option<Lens>,
    /// It never waits for the camera, and keeps it open. It may be called from any thread.
    pub latest: Arc<dyn Fn() -> Latest + Send + Sync>,
}

#[derive(Default)]
pub struct Latest {
    /// The newest frame as a JPEG or a PNG, and how long ago it came.
    pub frame: Option<(Vec<u8>, Duration)>,
    /// The camera sends the same frame again and again.
    pub is_frozen: bool,
    /// Why the last try for a frame failed.
    pub trouble: Option<String>,
}
