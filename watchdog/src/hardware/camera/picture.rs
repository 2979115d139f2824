//! From a camera's bytes to a PNG of a size that is cheap to keep and to show to a model.

use std::io::Cursor;

use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::Picture;

const MAX_SIDE: usize = 8192;
const KEPT_SIDE: usize = 1024;
/// Any PNG of this size fits in the 1 MiB that WebSocket clients usually take, also in base64.
const WATCHED_SIDE: usize = 480;
const PNG_MARK: &[u8] = b"\x89PNG";

struct Pixels {
    width: usize,
    height: usize,
    channels: usize,
    bytes: Vec<u8>,
}

/// The first whole JPEG in a stream. Segments are skipped by their length, since one may hold a thumbnail.
pub(super) fn first_jpeg(bytes: &[u8]) -> Option<&[u8]> {
    let start = bytes
        .windows(3)
        .position(|mark| mark == [0xFF, 0xD8, 0xFF])
        .filter(|_| !bytes.starts_with(PNG_MARK))?;
    let mut at = start + 2;
    loop {
        at += match *bytes.get(at..at + 2)? {
            [0xFF, 0xD9] => return Some(&bytes[start..at + 2]),
            [0xFF, 0xC0..=0xCF | 0xDA..=0xFE] => {
                2 + usize::from(u16::from_be_bytes([*bytes.get(at + 2)?, *bytes.get(at + 3)?]))
            }
            _ => 1,
        };
    }
}

pub(super) fn to_png(bytes: &[u8]) -> Result<Vec<u8>, String> {
    let pixels = match first_jpeg(bytes) {
        Some(jpeg) => from_jpeg(jpeg),
        None => from_png(bytes),
    };
    let pixels = pixels.filter(|pixels| {
        !pixels.bytes.is_empty() && pixels.bytes.len() == pixels.width * pixels.height * pixels.channels
    });
    let unreadable =
        || format!("its {} bytes are no whole JPEG or PNG of up to {MAX_SIDE} pixels a side", bytes.len());
    Ok(encode(&pixels.ok_or_else(unreadable)?, KEPT_SIDE))
}

pub(super) fn for_watching(png: &[u8]) -> Option<Vec<u8>> {
    Some(encode(&from_png(png)?, WATCHED_SIDE))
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

fn encode(pixels: &Pixels, side: usize) -> Vec<u8> {
    let Pixels { width, height, channels, .. } = *pixels;
    let step = width.max(height).div_ceil(side);
    let kept = pixels
        .bytes
        .chunks(width * channels)
        .step_by(step)
        .flat_map(|row| row.chunks(channels).step_by(step));
    let rgb = kept.flat_map(|pixel| match *pixel {
        [red, green, blue, ..] => [red, green, blue],
        _ => [pixel[0]; 3],
    });
    Picture::encode(&rgb.collect::<Vec<u8>>(), width.div_ceil(step), height.div_ceil(step))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_thumbnail_does_not_end_the_picture_that_holds_it() {
        let jpeg = b"\xFF\xD8\xFF\xE1\x00\x06\xFF\xD8\xFF\xD9\xFF\xDA\x00\x02\x12\xFF\x00\xFF\xD0\xFF\xD9";
        let stream = [b"--frame\r\n\r\n", &jpeg[..], b"\r\n--frame\r\n\r\n\xFF\xD8\xFF"].concat();
        assert_eq!(first_jpeg(&stream), Some(&jpeg[..]));
        assert!((0..jpeg.len()).all(|cut| first_jpeg(&jpeg[..cut]).is_none()));
    }

    #[test]
    fn a_large_picture_is_made_smaller() {
        let large = Pixels { width: 2049, height: 10, channels: 1, bytes: vec![7; 20_490] };
        let small = from_png(&encode(&large, KEPT_SIDE)).unwrap();
        assert_eq!((small.width, small.height, &small.bytes[..3]), (683, 4, &[7, 7, 7][..]));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn noise_is_no_picture(start in 0..3usize, noise in prop::collection::vec(any::<u8>(), 0..200)) {
            let bytes = [[PNG_MARK, b"\xFF\xD8\xFF", b""][start], &noise, b"\xFF\xD9"].concat();
            prop_assert!(to_png(&bytes).is_err());
        }
    }
}
