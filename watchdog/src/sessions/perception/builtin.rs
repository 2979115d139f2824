//! The built-in pipeline: colour to segments, and depth to objects in space.

use serde::Deserialize;

use super::vision::{self, Cloud, Color, Lens};
use super::{Perceiver, Percept};
use crate::sessions::Config;
use crate::sessions::config::settings;
use phy_hal::target::{Array, Frame};

fn array<'a>(frame: &'a Frame, key: &str) -> Result<&'a Array, String> {
    frame.get(key).ok_or_else(|| format!("the observation has no `{key}`"))
}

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

    fn perceive(&mut self, frame: &Frame, objects: &mut Vec<Percept>) -> Result<(), String> {
        let lens = Lens::new(
            array(frame, "image")?,
            array(frame, "depth")?,
            array(frame, "camera_intrinsics")?,
            array(frame, "camera_pose")?,
        )?;
        objects.retain_mut(|object| {
            let Some(Cloud { top, size }) = Cloud::of(&lens, &object.pixels) else { return false };
            (object.position, object.size) = (Some(top.with_z(top.z - size.z / 2.0)), Some(size));
            size.x.max(size.y).max(size.z) <= self.max_size_m.unwrap_or(f64::MAX)
        });
        Ok(())
    }
}
