//! The protocols of kitty and iTerm2, which both take a PNG and stretch it over some cells at the cursor.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::Bitmap;

/// Of kitty's payloads.
const CHUNK: usize = 4096;

fn png(picture: &Bitmap) -> Vec<u8> {
    let ([width, height], mut bytes) = (picture.size(), Vec::new());
    let mut encoder = png::Encoder::new(&mut bytes, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    encoder.set_filter(png::Filter::Up);
    // Only a picture with no pixels fails, and the terminal then shows none.
    let _ = encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(picture.pixels().as_flattened()));
    bytes
}

/// It lies under the text, leaves the cursor alone, and is not answered.
pub fn kitty(picture: &Bitmap, id: u32, [columns, rows]: [u16; 2]) -> Vec<u8> {
    let payload = BASE64_STANDARD.encode(png(picture));
    let (mut keys, mut out) = (format!("a=T,f=100,i={id},c={columns},r={rows},z=-1,C=1,"), Vec::new());
    let mut chunks = payload.as_bytes().chunks(CHUNK).peekable();
    while let Some(chunk) = chunks.next() {
        let more = u8::from(chunks.peek().is_some());
        out.extend(format!("\x1b_G{}q=2,m={more};", std::mem::take(&mut keys)).bytes());
        out.extend([chunk, b"\x1b\\"].concat());
    }
    out
}

/// Text does not erase kitty's pictures.
pub fn kitty_delete(id: u32) -> String {
    format!("\x1b_Ga=d,d=I,i={id},q=2\x1b\\")
}

pub fn iterm2(picture: &Bitmap, [columns, rows]: [u16; 2]) -> Vec<u8> {
    let png = png(picture);
    let keys = format!("inline=1;size={};width={columns};height={rows};preserveAspectRatio=0", png.len());
    format!("\x1b]1337;File={keys}:{}\x07", BASE64_STANDARD.encode(png)).into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kittys_chunks_are_short_and_make_up_the_picture() {
        let noise =
            (0..6000u32).map(|at| [0, 8, 16].map(|shift| (at.wrapping_mul(2_654_435_761) >> shift) as u8));
        let picture = Bitmap::new(100, noise.collect());
        let sent = String::from_utf8(kitty(&picture, 7, [10, 3])).unwrap();
        let chunks = Vec::from_iter(sent.split_terminator("\x1b\\").map(|it| it.split_once(';').unwrap()));
        let [(first, _), between @ .., (last, _)] = &chunks[..] else { panic!("{sent}") };
        assert_eq!([*first, *last], ["\x1b_Ga=T,f=100,i=7,c=10,r=3,z=-1,C=1,q=2,m=1", "\x1b_Gq=2,m=0"]);
        assert!(between.iter().all(|(keys, payload)| *keys == "\x1b_Gq=2,m=1" && payload.len() == CHUNK));
        let file = BASE64_STANDARD.decode(String::from_iter(chunks.iter().map(|it| it.1))).unwrap();
        let mut pixels = vec![0; 18_000];
        png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap().next_frame(&mut pixels).unwrap();
        assert_eq!(pixels, picture.pixels().as_flattened());
    }
}
