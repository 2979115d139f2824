//! The recorded motion of a run, which can be shown with no simulator and no robot.
//!
//! It is kept like a video: a whole frame now and then, and between those only what has changed.

mod delta;
mod encoder;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use flate2::read::ZlibDecoder;
use serde::{Deserialize, Serialize};

use self::delta::{Delta, State};
pub use self::encoder::Encoder;
use crate::figure::{Figure, Meshes};
use crate::geometry::{Point, Pose};
use crate::scene::Scene;

/// The time between frames while the world moves. There is also one whenever an action ends.
pub const FRAME_INTERVAL_S: f64 = 0.1;
/// Of one clip, unpacked. A stored clip is outside input.
const MAX_CLIP_BYTES: u64 = 256 << 20;
/// Marks a clip that holds no frames, but the meshes that frames name from its tick on.
const MESH_PART: u32 = u32::MAX;

/// The world at one tick.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    pub tick: u64,
    pub robots: Vec<RobotFrame>,
    /// What was believed. Its clock is not kept, since `tick` has it.
    pub scene: Arc<Scene>,
    /// How the world looked: really, if it was simulated.
    pub figure: Arc<Figure>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RobotFrame {
    pub id: String,
    pub pose: Pose,
    pub is_moving: bool,
    pub progress: Option<f64>,
    /// The corners of the path that the base has still to walk.
    pub route: Vec<Point>,
    pub joints: Vec<f64>,
    pub tools: Vec<Point>,
}

/// One row of the journal: the frames of a stretch of ticks, as lines of JSON in a zlib stream.
#[derive(Clone, Debug, PartialEq)]
pub struct Clip {
    /// 0 if it begins with a whole frame, and otherwise one more than that of the clip before.
    pub(crate) part: u32,
    pub(crate) from_tick: u64,
    pub(crate) to_tick: u64,
    pub(crate) frames: Vec<u8>,
}

/// The clips from one whole frame to the next.
#[derive(Debug)]
pub struct Segment {
    from_tick: u64,
    to_tick: u64,
    clips: Vec<Clip>,
    meshes: Arc<Meshes>,
}

/// All that was recorded. No frame is unpacked until it is asked for.
#[derive(Debug, Default)]
pub struct Trajectory {
    segments: Vec<Segment>,
}

impl Trajectory {
    /// A clip whose predecessor is lost is left out, since it only says what changed.
    pub(crate) fn of(mut clips: Vec<Clip>) -> Self {
        let mut meshes = Meshes::default();
        // Without a damaged mesh, the rest of the world still shows.
        for clip in clips.extract_if(.., |clip| clip.part == MESH_PART) {
            meshes.add(clip.unpacked().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default());
        }
        let meshes = Arc::new(meshes);
        let mut segments: Vec<Segment> = Vec::new();
        for clip in clips {
            match segments.last_mut() {
                _ if clip.part == 0 => {
                    segments.push(Segment {
                        from_tick: clip.from_tick,
                        to_tick: clip.to_tick,
                        clips: vec![clip],
                        meshes: Arc::clone(&meshes),
                    });
                }
                Some(last) if (last.clips.len(), last.to_tick) == (clip.part as usize, clip.from_tick) => {
                    last.to_tick = clip.to_tick;
                    last.clips.push(clip);
                }
                _ => {}
            }
        }
        Self { segments }
    }

    /// In the order of time.
    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// The index of the segment that covers a tick.
    pub fn segment_at(&self, tick: u64) -> Option<usize> {
        let index = self.segments.partition_point(|segment| segment.from_tick <= tick).checked_sub(1)?;
        (tick <= self.segments[index].to_tick).then_some(index)
    }

    pub fn last_tick(&self) -> Option<u64> {
        self.segments.last().map(|segment| segment.to_tick)
    }

    /// The stretches up to `end` of which nothing was recorded.
    pub fn gaps(&self, end: u64) -> Vec<Range<u64>> {
        let ends = [0].into_iter().chain(self.segments.iter().map(|segment| segment.to_tick));
        let starts = self.segments.iter().map(|segment| segment.from_tick).chain([end]);
        ends.zip(starts).map(|(from, to)| from..to).filter(|gap| !gap.is_empty()).collect()
    }
}

impl Clip {
    fn unpacked(&self) -> Option<String> {
        std::io::read_to_string(ZlibDecoder::new(&self.frames[..]).take(MAX_CLIP_BYTES)).ok()
    }
}

impl Segment {
    pub fn frames(&self) -> Result<Vec<Frame>, DamagedClip> {
        let (mut state, mut frames) = (State::default(), Vec::new());
        for clip in &self.clips {
            let damaged = DamagedClip { tick: clip.from_tick };
            for line in clip.unpacked().ok_or(damaged)?.lines() {
                let delta: Delta = serde_json::from_str(line).or(Err(damaged))?;
                // A fork keeps a clip whole, and only moves its end.
                if delta.tick > clip.to_tick {
                    return Ok(frames);
                }
                frames.push(
                    state
                        .apply(delta, &self.meshes)
                        .filter(|_| frames.len() < encoder::SEGMENT_FRAMES)
                        .ok_or(damaged)?,
                );
            }
        }
        Ok(frames)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the recorded motion is damaged from tick {tick}")]
pub struct DamagedClip {
    pub tick: u64,
}
