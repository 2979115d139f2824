use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use crate::{AtPath, Problem};

pub const MAX_FILE_BYTES: u64 = 16 << 20;

/// A file's text, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>, Problem> {
    read_bytes(path)?.map(|bytes| decode(&bytes).map_err(|problem| problem.in_file(path))).transpose()
}

/// A file's bytes, or `None` if there is no such file.
pub fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>, Problem> {
    // Opening a pipe would block, and a device may never end.
    let size = match path.metadata() {
        Ok(metadata) if !metadata.is_file() => return Err(Problem::new("not a regular file").in_file(path)),
        metadata => metadata.map_or(0, |metadata| metadata.len().min(MAX_FILE_BYTES)),
    };
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        other => other.at_path("read", path)?,
    };
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).at_path("read", path)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Problem::new("the file is larger than the limit of 16 MiB").in_file(path));
    }
    Ok(Some(bytes))
}

/// UTF-8 or UTF-16, with or without a byte order mark and with any line ends, as text with `\n`.
pub fn decode(bytes: &[u8]) -> Result<String, Problem> {
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
        [1..=127, 0, ..] => utf16(bytes, u16::from_le_bytes)?,
        [0, 1..=127, ..] => utf16(bytes, u16::from_be_bytes)?,
        _ => String::from_utf8(bytes.to_vec()).map_err(|error| {
            let valid = &bytes[..error.utf8_error().valid_up_to()];
            not_text(1 + valid.iter().filter(|&&byte| byte == b'\n').count())
        })?,
    };
    // Ctrl-Z is how DOS tools end a file.
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    Ok(if text.contains('\r') {
        text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.to_owned()
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Problem> {
    let (pairs, odd_byte) = bytes.as_chunks::<2>();
    let mut text = String::new();
    for decoded in char::decode_utf16(pairs.iter().map(|&pair| unit(pair))) {
        text.push(decoded.map_err(|_| not_text(super::line_at(&text, text.len())))?);
    }
    if odd_byte.is_empty() { Ok(text) } else { Err(not_text(super::line_at(&text, text.len()))) }
}

fn not_text(line: usize) -> Problem {
    Problem::new("this is neither UTF-8 nor UTF-16 text").at_line(line).remedy("save the file as UTF-8")
}
