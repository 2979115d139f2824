//! Cuts a camera's bytes into JPEG and PNG pictures, whatever stands between them.

use super::picture::{JPEG_MARK, PNG_MARK, unreadable};

const MAX_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(super) struct Splitter {
    bytes: Vec<u8>,
    /// How far the picture that they begin with has been walked, or 0 while they begin with none.
    walked: usize,
    /// Since the last whole picture.
    received: usize,
}

impl Splitter {
    /// The newest picture that these bytes complete.
    pub fn push(&mut self, bytes: &[u8]) -> Result<Option<Vec<u8>>, String> {
        self.bytes.extend_from_slice(bytes);
        self.received += bytes.len();
        let newest = std::iter::from_fn(|| self.cut()).last();
        if self.received > MAX_BYTES { Err(self.objection()) } else { Ok(newest) }
    }

    /// For a source that has ended with no picture.
    pub fn objection(&self) -> String {
        unreadable(self.received)
    }

    fn cut(&mut self) -> Option<Vec<u8>> {
        if self.walked == 0 {
            let is_mark = |start: &[u8]| start == PNG_MARK || start.starts_with(JPEG_MARK);
            let start = self.bytes.windows(PNG_MARK.len()).position(is_mark);
            self.bytes.drain(..start.unwrap_or(self.bytes.len().saturating_sub(PNG_MARK.len())));
            start?;
            self.walked = if self.bytes.starts_with(PNG_MARK) { 8 } else { 2 };
        }
        let end = if self.bytes.starts_with(PNG_MARK) { self.walk_png()? } else { self.walk_jpeg()? };
        let rest = self.bytes.split_off(end);
        (self.walked, self.received) = (0, rest.len());
        Some(std::mem::replace(&mut self.bytes, rest))
    }

    fn walk_png(&mut self) -> Option<usize> {
        loop {
            let (length, kind) = self.bytes.get(self.walked..)?.split_first_chunk()?;
            let end = self.walked.checked_add(u32::from_be_bytes(*length) as usize)?.checked_add(12)?;
            self.bytes.get(..end)?;
            if kind.starts_with(b"IEND") {
                return Some(end);
            }
            self.walked = end;
        }
    }

    /// Segments are skipped by their length, since one may hold a thumbnail.
    fn walk_jpeg(&mut self) -> Option<usize> {
        loop {
            self.walked += match *self.bytes.get(self.walked..)? {
                [0xFF, 0xD9, ..] => return Some(self.walked + 2),
                [0xFF, 0xC0..=0xCF | 0xDA..=0xFE, high, low, ..] => {
                    2 + usize::from(u16::from_be_bytes([high, low]))
                }
                [] | [0xFF] | [0xFF, 0xC0..=0xCF | 0xDA..=0xFE, ..] => return None,
                _ => 1,
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Picture;

    #[test]
    fn pictures_come_out_whole_however_they_arrive_and_a_thumbnail_ends_none() {
        let jpeg = b"\xFF\xD8\xFF\xE1\x00\x06\xFF\xD8\xFF\xD9\xFF\xDA\x00\x02\x12\xFF\x00\xFF\xD0\xFF\xD9";
        let (png, between) = (Picture::encode(&[0xFF, 0xD8, 0xFF], 1, 1), &b"\r\n--frame\r\n\r\n"[..]);
        let stream = [between, jpeg, between, &png, jpeg, b"\xFF\xD8\xFF"].concat();
        for size in 1..jpeg.len() {
            let mut splitter = Splitter::default();
            let pictures = Vec::from_iter(stream.chunks(size).filter_map(|it| splitter.push(it).unwrap()));
            assert_eq!(pictures, [&jpeg[..], &png, jpeg], "{size}");
        }
    }
}
