//! Perception: plug-ins, one after another, turn an observation into objects for ENVIRONMENT.md and the verifier.

mod builtin;
mod named;
pub(super) mod testimony;
pub(super) mod vision;

use std::collections::BTreeMap;
use std::time::Instant;

use phy_hal::target::{Array, Code, Fault, Frame};
use phy_workspaces::geometry::{Footprint, Point, Pose, round};
use phy_workspaces::runtime::perceived::{Run, Seen};
use phy_workspaces::runtime::results::Artifacts;
use phy_workspaces::runtime::testimony::Testimony;

pub(super) use self::builtin::{builder, segmenter};
pub(super) use self::named::{depth_segmenter, open_vocabulary};
use crate::Picture;
use crate::finder::Corners;

const MAX_OBJECTS: usize = 500;

pub trait Perceiver: Send {
    /// The names of its outputs, as a skill's `environment_outputs` asks for them.
    fn produces(&self) -> &[&str];

    /// The outputs that plug-ins before it must have produced.
    fn needs(&self) -> &[&str] {
        &[]
    }

    /// Whether all that it reports is measured in the observation. A verdict rests on a pipeline only if each says so.
    fn gives_evidence(&self) -> bool {
        false
    }

    /// Adds to, changes or thins out what the plug-ins before it have found.
    fn perceive(&mut self, frame: &Frame, objects: &mut Vec<Percept>) -> Result<(), String>;
}

/// One object in one observation. It gets its lasting ref afterwards.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Percept {
    pub label: String,
    pub confidence: f64,
    /// Its pixels in `image`, counted row by row.
    pub pixels: Vec<usize>,
    /// Of its box in `image`. With none, the box is that round its pixels.
    pub corners: Option<Corners>,
    /// Of its middle, in the frame of the robot's base.
    pub position: Option<Point>,
    pub size: Option<Point>,
    /// What it covers, if that is less than `size` says.
    pub footprint: Option<Footprint>,
    /// By how much its position may be off.
    pub accuracy_m: Option<f64>,
}

impl Percept {
    pub fn new(label: &str, confidence: f64) -> Self {
        Self { label: label.to_owned(), confidence, ..Self::default() }
    }
}

#[derive(Default)]
pub(super) struct Pipeline {
    pub plugins: Vec<Box<dyn Perceiver>>,
    /// What all its runs have in common.
    pub run: Run,
    pub robot: String,
    /// By label.
    pub refs: BTreeMap<String, String>,
    pub min_confidence: Option<f64>,
}

impl Pipeline {
    /// `moment` tells this run from the session's others. `stand` is the robot's place, unless the frame tells it.
    pub fn perceive(
        &mut self,
        frame: &Frame,
        moment: &str,
        stand: Pose,
        artifacts: &Artifacts,
    ) -> Result<(Run, Testimony), Fault> {
        let (began, mut objects) = (Instant::now(), Vec::new());
        for (plugin, name) in self.plugins.iter_mut().zip(&self.run.pipeline) {
            plugin
                .perceive(frame, &mut objects)
                .map_err(|why| Fault::new(Code::Adapter, format!("{name}: {why}")))?;
        }
        objects.retain(|object| object.confidence >= self.min_confidence.unwrap_or(0.0));
        if objects.len() > MAX_OBJECTS {
            return Err(Fault::new(
                Code::Adapter,
                format!("perception found more than {MAX_OBJECTS} objects"),
            ));
        }
        let base = frame
            .get("base_pose")
            .and_then(Array::numbers)
            .and_then(|pose| <[f64; 3]>::try_from(pose).ok())
            .map(|[x, y, yaw]| Pose::new(x, y, yaw));
        let mut run = Run {
            id: format!("{}_{moment}", self.run.session_id),
            frame_id: if base.is_some() { "map" } else { "base" }.to_owned(),
            latency_ms: round(began.elapsed().as_secs_f64() * 1e3, 2),
            artifact_dir: artifacts.name.clone(),
            ..self.run.clone()
        };
        for (index, object) in objects.iter_mut().enumerate() {
            let mut mask = None;
            if let Some(&[height, width @ (1..), _]) =
                frame.get("image").map(Array::shape).filter(|_| !object.pixels.is_empty())
            {
                let mut shades = vec![0; height * width];
                for pixel in &object.pixels {
                    shades.get_mut(*pixel).into_iter().for_each(|shade| *shade = u8::MAX);
                }
                let name = format!("mask_{moment}_{index}.png");
                mask = Some(artifacts.write(&name, &Picture::encode(&shades, width, height))?);
                object.corners = object.corners.or_else(|| box_round(&object.pixels, width));
            }
            run.objects.push(Seen {
                label: phy_workspaces::text::excerpt(&object.label),
                confidence: object.confidence,
                bbox_2d: object.corners,
                mask,
                position: object.position.map(|at| base.map_or(at, |base| base.to_map(at))),
                size: object.size,
            });
        }
        let mut testimony = self.testify(frame, &objects, base.unwrap_or(stand));
        if let Some(png) = self.exhibit(frame, &objects, &testimony) {
            testimony.picture = Some(artifacts.write(&format!("boxes_{moment}.png"), &png)?);
        }
        Ok((run, testimony))
    }
}

fn box_round(pixels: &[usize], width: usize) -> Option<Corners> {
    let corners =
        pixels.iter().map(|pixel| [pixel % width, pixel / width]).map(|[x, y]| [x, y, x + 1, y + 1]);
    corners.reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])])
}
