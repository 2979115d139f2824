//! The built-in pipeline: colour to segments, and depth to objects in space.

use serde::Deserialize;

use super::vision::{self, Cloud, Color, Lens, array};
use super::{Perceiver, Percept};
use crate::sessions::Config;
use crate::sessions::config::settings;
use phy_hal::target::Frame;

struct Segmenter(Vec<Color>);

pub(in crate::sessions) fn segmenter(config: &Config) -> Result<Box<dyn Perceiver>, String> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Written {
        colors: Vec<String>,
    }
    let color =
        |name: &String| Color::named(name).ok_or_else(|| format!("`colors` may hold {}", Color::names()));
    Ok(Box::new(Segmenter(settings::<Written>(config)?.colors.iter().map(color).collect::<Result<_, _>>()?)))
}

impl Perceiver for Segmenter {
    fn produces(&self) -> &[&str] {
        &["labels", "confidence", "boxes_2d", "masks_2d"]
    }

    fn gives_evidence(&self) -> bool {
        true
    }

    fn perceive(&mut self, frame: &Frame, objects: &mut Vec<Percept>) -> Result<(), String> {
        for color in &self.0 {
            for pixels in vision::segments(array(frame, "image")?, *color)? {
                // No probability: it only grows with the pixels that the object rests on.
                let confidence = phy_workspaces::geometry::round(1.0 - 1.0 / (pixels.len() as f64).sqrt(), 2);
                objects.push(Percept { pixels, ..Percept::new(color.name, confidence) });
            }
        }
        Ok(())
    }
}

#[derive(Deserialize)]
struct Builder {
    /// Anything larger is no object, but a wall or a robot.
    max_size_m: Option<f64>,
}

pub(in crate::sessions) fn builder(config: &Config) -> Result<Box<dyn Perceiver>, String> {
    Ok(Box::new(settings::<Builder>(config)?))
}

impl Perceiver for Builder {
    fn produces(&self) -> &[&str] {
        &["objects_3d"]
    }

    fn needs(&self) -> &[&str] {
        &["masks_2d"]
    }

    fn gives_evidence(&self) -> bool {
        true
    }

    fn perceive(&mut self, frame: &Frame, objects: &mut Vec<Percept>) -> Result<(), String> {
        let lens = Lens::of(frame)?;
        objects.retain_mut(|object| {
            // One with no depth stays, or its look-alike would seem to be the only one.
            let Some(cloud) = Cloud::of(&lens, &object.pixels) else { return true };
            let Cloud { top, size, .. } = cloud;
            (object.position, object.size) = (Some(top.with_z(top.z - size.z / 2.0)), Some(size));
            (object.footprint, object.accuracy_m) = (Some(cloud.footprint()), Some(cloud.accuracy_m));
            size.x.max(size.y).max(size.z) <= self.max_size_m.unwrap_or(f64::MAX)
        });
        Ok(())
    }
}
