//! Perception: plug-ins, one after another, turn an observation into objects for ENVIRONMENT.md.

mod builtin;
pub(super) mod vision;

use std::time::Instant;

use phy_hal::target::{Array, Code, Fault, Frame};
use phy_workspaces::geometry::{Point, Pose, round};
use phy_workspaces::runtime::perceived::{Run, Seen};
use phy_workspaces::runtime::results::Artifacts;

pub(super) use self::builtin::{builder, segmenter};
use crate::Picture;

const MAX_OBJECTS: usize = 500;

pub trait Perceiver: Send {
    /// The names of its outputs, as a skill's `environment_outputs` asks for them.
    fn produces(&self) -> &[&str];

    /// The outputs that plug-ins before it must have produced.
    fn needs(&self) -> &[&str] {
        &[]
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
    /// Of its middle, in the frame of the robot's base.
    pub position: Option<Point>,
    pub size: Option<Point>,
}

impl Percept {
    pub fn new(label: &str, confidence: f64) -> Self {
        Self { label: label.to_owned(), confidence, ..Self::default() }
    }
}

pub(super) struct Pipeline {
    pub plugins: Vec<Box<dyn Perceiver>>,
    /// What all its runs have in common.
    pub run: Run,
    pub min_confidence: f64,
}

impl Pipeline {
    /// `moment` tells this run from the session's others.
    pub fn perceive(&mut self, frame: &Frame, moment: &str, artifacts: &Artifacts) -> Result<Run, Fault> {
        let (began, mut objects) = (Instant::now(), Vec::new());
        for (plugin, name) in self.plugins.iter_mut().zip(&self.run.pipeline) {
            plugin
                .perceive(frame, &mut objects)
                .map_err(|why| Fault::new(Code::Adapter, format!("{name}: {why}")))?;
        }
        objects.retain(|object| object.confidence >= self.min_confidence);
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
        for (index, Percept { label, confidence, pixels, position, size }) in objects.into_iter().enumerate()
        {
            let position = position.map(|at| base.map_or(at, |base| base.to_map(at)));
            let mut seen = Seen {
                label: phy_workspaces::text::excerpt(&label),
                confidence,
                position,
                size,
                ..Seen::default()
            };
            if let Some(&[height, width @ (1..), _]) =
                frame.get("image").map(Array::shape).filter(|_| !pixels.is_empty())
            {
                let mut mask = vec![0; height * width];
                pixels
                    .iter()
                    .for_each(|pixel| mask.get_mut(*pixel).into_iter().for_each(|shade| *shade = u8::MAX));
                seen.mask =
                    Some(artifacts.write(
                        &format!("mask_{moment}_{index}.png"),
                        &Picture::encode(&mask, width, height),
                    )?);
                let corners = pixels
                    .iter()
                    .map(|pixel| [pixel % width, pixel / width])
                    .map(|[x, y]| [x, y, x + 1, y + 1]);
                seen.bbox_2d =
                    corners.reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])]);
            }
            run.objects.push(seen);
        }
        Ok(run)
    }
}
