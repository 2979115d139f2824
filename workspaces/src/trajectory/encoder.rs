//! Packing frames into clips.

use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;

use super::delta::State;
use super::{Clip, Frame, MESH_PART};
use crate::figure::Meshes;

/// After this many frames comes a whole one, which bounds what a jump must unpack and what a lost row takes with it.
pub(super) const SEGMENT_FRAMES: usize = 300;

/// Takes frames in the order of time, and gives the clips to store.
#[derive(Default)]
pub struct Encoder {
    state: State,
    /// Since the last whole one, that included.
    frames: usize,
    /// `None` before the first frame.
    open: Option<OpenClip>,
    closed: Vec<Clip>,
    stored: Meshes,
}

struct OpenClip {
    part: u32,
    from_tick: u64,
    lines: Vec<u8>,
}

impl Encoder {
    pub fn push(&mut self, frame: Frame) {
        if self.open.is_none() || self.frames == SEGMENT_FRAMES {
            self.close(frame.tick);
            (self.state, self.frames) = (State::default(), 0);
            self.open = Some(OpenClip { part: 0, from_tick: frame.tick, lines: Vec::new() });
        }
        let meshes = self.stored.take_new(&frame.figure, usize::MAX);
        if !meshes.is_empty() {
            let frames = packed(&serde_json::to_vec(&meshes).unwrap_or_default());
            self.closed.push(Clip { part: MESH_PART, from_tick: frame.tick, to_tick: frame.tick, frames });
        }
        let delta = self.state.advance(frame);
        if let Some(open) = self.open.as_mut().filter(|_| self.frames == 0 || !delta.is_empty()) {
            // Writing to memory cannot fail.
            let _ = serde_json::to_writer(&mut open.lines, &delta);
            open.lines.push(b'\n');
            self.frames += 1;
        }
    }

    /// The clips that cover all since the last call, up to `tick`.
    pub fn take_clips(&mut self, tick: u64) -> Vec<Clip> {
        self.close(tick);
        std::mem::take(&mut self.closed)
    }

    fn close(&mut self, tick: u64) {
        let Some(open) = self.open.as_mut().filter(|open| open.from_tick < tick || !open.lines.is_empty())
        else {
            return;
        };
        let next = OpenClip { part: open.part + 1, from_tick: tick, lines: Vec::new() };
        let OpenClip { part, from_tick, lines } = std::mem::replace(open, next);
        self.closed.push(Clip { part, from_tick, to_tick: tick, frames: packed(&lines) });
    }
}

fn packed(bytes: &[u8]) -> Vec<u8> {
    let mut packer = ZlibEncoder::new(Vec::new(), Compression::fast());
    packer.write_all(bytes).and_then(|()| packer.finish()).unwrap_or_default()
}
