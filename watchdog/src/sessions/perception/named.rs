//! Perceivers for things that are known only by name: a detector's boxes, and what stands out in each.

use std::collections::HashSet;

use phy_hal::target::Frame;

use super::vision::{self, Lens};
use super::{Perceiver, Percept};
use crate::finder::{Finder, Found, area};
use crate::sessions::Config;
use crate::sessions::config::settings;

pub(in crate::sessions) fn open_vocabulary(config: &Config) -> Result<Box<dyn Perceiver>, String> {
    Ok(Box::new(Finder::new(settings(config)?).map_err(|(key, why)| format!("`{key}` is wrong: {why}"))?))
}

impl Perceiver for Finder {
    fn produces(&self) -> &[&str] {
        &["labels", "confidence", "boxes_2d"]
    }

    fn gives_evidence(&self) -> bool {
        true
    }

    fn perceive(&mut self, frame: &Frame, objects: &mut Vec<Percept>) -> Result<(), String> {
        let (pixels, size) = vision::colors(vision::array(frame, "image")?)?;
        for Found { name, score, corners } in self.find(pixels, size, || true)? {
            let confidence = phy_workspaces::geometry::round(score, 3);
            objects.push(Percept { corners: Some(corners), ..Percept::new(&name, confidence) });
        }
        Ok(())
    }
}

struct DepthSegmenter;

pub(in crate::sessions) fn depth_segmenter(_: &Config) -> Result<Box<dyn Perceiver>, String> {
    Ok(Box::new(DepthSegmenter))
}

impl Perceiver for DepthSegmenter {
    fn produces(&self) -> &[&str] {
        &["masks_2d"]
    }

    fn needs(&self) -> &[&str] {
        &["boxes_2d"]
    }

    fn gives_evidence(&self) -> bool {
        true
    }

    fn perceive(&mut self, frame: &Frame, objects: &mut Vec<Percept>) -> Result<(), String> {
        let lens = Lens::of(frame)?;
        let boxed = objects.iter_mut().filter(|object| object.pixels.is_empty());
        let mut boxed = Vec::from_iter(boxed.filter_map(|object| Some((object.corners?, object))));
        // The smallest first, or a thing above a bowl would be taken for its rim, and so seem to be inside.
        boxed.sort_by_key(|(corners, _)| area(*corners));
        let mut taken = HashSet::new();
        for (corners, object) in boxed {
            object.pixels = lens.standing_in(corners);
            object.pixels.retain(|pixel| taken.insert(*pixel));
        }
        Ok(())
    }
}
