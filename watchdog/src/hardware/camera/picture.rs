//! From a camera's bytes to a frame of a size that is cheap to read, to keep and to show to a model.

use std::io::Cursor;

use phy_workspaces::chemistry::Rgb;
use tungstenite::Bytes;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::Picture;

const MAX_SIDE: usize = 8192;
const KEPT_SIDE: usize = 1024;
/// Any PNG of this size fits in the 1 MiB that WebSocket clients usually take, also in base64.
const WATCHED_SIDE: usize = 480;
pub(super) const PNG_MARK: &[u8] = b"\x89PNG";
pub(super) const JPEG_MARK: &[u8] = b"\xFF\xD8\xFF";

#[derive(Debug)]
pub struct Frame {
    pub width: usize,
    pub height: usize,
    /// Row by row.
    pub pixels: Vec<Rgb>,
    /// As the camera sent it, unless it has been made smaller.
    pub(super) encoded: Option<Bytes>,
}

impl PartialEq for Frame {
    fn eq(&self, other: &Self) -> bool {
        self.width == other.width && self.pixels == other.pixels
    }
}

struct Pixels {
    width: usize,
    height: usize,
    channels: usize,
    bytes: Vec<u8>,
}

pub(super) fn unreadable(bytes: usize) -> String {
    format!("its {bytes} bytes are no whole JPEG or PNG of up to {MAX_SIDE} pixels a side")
}

impl Frame {
    /// From a JPEG or a PNG.
    pub fn decode(bytes: &[u8]) -> Result<Self, String> {
        let pixels = if bytes.starts_with(JPEG_MARK) { from_jpeg(bytes) } else { from_png(bytes) };
        let is_whole =
            |it: &Pixels| !it.bytes.is_empty() && it.bytes.len() == it.width * it.height * it.channels;
        let encoded = Some(Bytes::copy_from_slice(bytes));
        let Pixels { width, height, channels, bytes } =
            pixels.filter(is_whole).ok_or_else(|| unreadable(bytes.len()))?;
        let pixels = match channels {
            3 => bytes.as_chunks().0.to_vec(),
            4 => bytes.chunks(4).map(|pixel| [pixel[0], pixel[1], pixel[2]]).collect(),
            _ => bytes.chunks(channels).map(|pixel| [pixel[0]; 3]).collect(),
        };
        let frame = Self { width, height, pixels, encoded };
        Ok(if width.max(height) > KEPT_SIDE { frame.shrunk(KEPT_SIDE) } else { frame })
    }

    fn shrunk(&self, side: usize) -> Self {
        let step = self.width.max(self.height).div_ceil(side);
        let rows = self.pixels.chunks(self.width).step_by(step);
        let pixels = rows.flat_map(|row| row.iter().copied().step_by(step)).collect();
        Self { width: self.width.div_ceil(step), height: self.height.div_ceil(step), pixels, encoded: None }
    }

    pub(super) fn png(&self) -> Vec<u8> {
        Picture::encode(self.pixels.as_flattened(), self.width, self.height)
    }

    pub(super) fn png_for_watching(&self) -> Vec<u8> {
        self.shrunk(WATCHED_SIDE).png()
    }

    /// As a sensor's noise makes two pictures differ, and a thing that moves does not.
    pub(super) fn differs_all_over(&self, other: &Self) -> bool {
        let samples = self.pixels.iter().zip(&other.pixels).step_by(97);
        2 * samples.clone().filter(|(own, other)| own != other).count() > samples.len()
    }
}

fn from_jpeg(bytes: &[u8]) -> Option<Pixels> {
    let options = DecoderOptions::default().set_max_width(MAX_SIDE).set_max_height(MAX_SIDE);
    let mut decoder =
        JpegDecoder::new_with_options(ZCursor::new(bytes), options.jpeg_set_out_colorspace(ColorSpace::RGB));
    let bytes = decoder.decode().ok()?;
    let (width, height) = decoder.dimensions()?;
    Some(Pixels { width, height, channels: decoder.output_colorspace()?.num_components(), bytes })
}

fn from_png(bytes: &[u8]) -> Option<Pixels> {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info().ok()?;
    let (width, height) = (reader.info().width as usize, reader.info().height as usize);
    let mut bytes = vec![0; reader.output_buffer_size().filter(|_| width.max(height) <= MAX_SIDE)?];
    let channels = reader.next_frame(&mut bytes).ok()?.color_type.samples();
    Some(Pixels { width, height, channels, bytes })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_large_picture_is_made_smaller() {
        let small = Frame::decode(&Picture::encode(&[7; 20_490], 2049, 10)).unwrap();
        assert_eq!((small.width, small.height, small.pixels[0]), (683, 4, [7; 3]));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn noise_is_no_picture(start in 0..3usize, noise in prop::collection::vec(any::<u8>(), 0..200)) {
            let bytes = [[PNG_MARK, JPEG_MARK, b""][start], &noise, b"\xFF\xD9"].concat();
            prop_assert!(Frame::decode(&bytes).is_err());
        }
    }
}
