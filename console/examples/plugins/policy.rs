//! A policy: it moves until the brightest pixel is the middle one. Its actions are in centimetres.

use phy_watchdog::sessions::{Inference, Policy};
use phy_watchdog::target::{Array, Frame};

pub struct FollowLight;

impl Policy for FollowLight {
    fn inputs(&self) -> &[&str] {
        &["observation/image"]
    }

    fn infer(&mut self, observation: &Frame, _prompt: &str) -> Result<Inference, String> {
        let image = observation.get("observation/image").and_then(Array::bytes).ok_or("it needs an image")?;
        let lit = image.chunks(3).position(|pixel| pixel[0] > 128).ok_or("no light is in sight")?;
        let offset = lit as f64 - (image.len() / 6) as f64;
        Inference::new(vec![vec![(offset / 5.0).clamp(-1.0, 1.0)]; 5], offset == 0.0)
    }
}
