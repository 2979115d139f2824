//! Text as it arrives from people, models and robots, and as it may leave again.

mod comment;
pub(crate) mod data;
mod decode;
mod escape;
pub(crate) mod fence;
pub mod json;
pub mod keys;
pub mod toml;
mod word;
pub(crate) mod yaml;

pub use data::unfenced;
pub use decode::{MAX_FILE_BYTES, decode, read, read_bytes, within_limit};
pub use escape::{markdown_inline, printable, shell_word};
pub use phy_model::text::{excerpt, is_plain_id, suggestion};
pub use word::{Word, bare};

/// The deepest nesting that any file may have.
pub const MAX_DEPTH: usize = 64;

/// The 1-based line that holds a byte offset.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.as_bytes().iter().take(offset).filter(|&&byte| byte == b'\n').count()
}

/// SHA-256 in hex, as `sha256sum` prints it.
pub fn digest(bytes: &[u8]) -> String {
    use sha2::Digest;
    sha2::Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Twelve hex digits that no other call gives, the form of the original's generated ids.
pub fn fresh_id() -> String {
    use std::hash::{BuildHasher, RandomState};
    format!("{:012x}", RandomState::new().hash_one(std::process::id()) >> 16)
}
