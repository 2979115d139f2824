//! What a console shows of a real robot's camera.

use serde::{Deserialize, Serialize};

use crate::figure::Lens;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CameraId {
    pub robot: String,
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CameraFrame {
    /// The newest frame, as a JPEG or a PNG. It is empty until one has come.
    pub base64: String,
    pub age_s: f64,
    pub is_frozen: bool,
    /// Why the last try for a frame failed.
    pub trouble: Option<String>,
    pub lens: Option<Lens>,
}
