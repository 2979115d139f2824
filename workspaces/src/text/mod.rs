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
pub use phy_model::text::{MAX_DEPTH, excerpt, is_plain_id, line_at, suggestion};
pub use word::{Word, bare};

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
