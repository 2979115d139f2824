use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use encoding_rs::{DecoderResult, UTF_8};

use crate::{AtPath, Problem};

pub const MAX_FILE_BYTES: u64 = 16 << 20;
const SHORTEN: &str = "move what is no longer needed to another file";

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
        return Err(Problem::new("the file is larger than the limit of 16 MiB")
            .in_file(path)
            .remedy(SHORTEN));
    }
    Ok(Some(bytes))
}

/// Refuses text that is about to be written, if `read` would then refuse it.
pub fn within_limit(text: String) -> Result<String, Problem> {
    if text.len() as u64 > MAX_FILE_BYTES {
        return Err(Problem::new("the file is full: this change would take it past 16 MiB").remedy(SHORTEN));
    }
    Ok(text)
}

/// UTF-8, or what a byte order mark says, with any line ends, as text with `\n`.
pub fn decode(bytes: &[u8]) -> Result<String, Problem> {
    let mut decoder = UTF_8.new_decoder();
    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or_default();
    let mut text = String::with_capacity(room);
    let (end, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
    if text.contains('\r') {
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n");
    }
    if let Some(offset) = text.find('\0').or((end != DecoderResult::InputEmpty).then_some(text.len())) {
        let cause = format!("this is not {} text", decoder.encoding().name());
        return Err(Problem::new(cause)
            .at_line(super::line_at(&text, offset))
            .remedy("save the file as UTF-8"));
    }
    // Ctrl-Z is how DOS tools end a file, and some tools add a second byte order mark.
    text.truncate(text.trim_end_matches('\u{1a}').len());
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}
