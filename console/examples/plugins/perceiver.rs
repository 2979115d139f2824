//! A perception plug-in: the bright pixels are a lamp.

use phy_watchdog::sessions::{Perceiver, Percept};
use phy_watchdog::target::{Array, Frame};

pub struct BrightSpot;

impl Perceiver for BrightSpot {
    fn produces(&self) -> &[&str] {
        &["lamps"]
    }

    fn perceive(&mut self, frame: &Frame, objects: &mut Vec<Percept>) -> Result<(), String> {
        let image = frame.get("image").and_then(Array::bytes).ok_or("it needs an image")?;
        let mut lamp = Percept::new("lamp", 1.0);
        lamp.pixels =
            image.chunks(3).enumerate().filter(|(_, pixel)| pixel[0] > 128).map(|(at, _)| at).collect();
        objects.extend((!lamp.pixels.is_empty()).then_some(lamp));
        Ok(())
    }
}
