//! Reading a snapshot or an MJPEG stream over HTTP.

use super::POLL;
use crate::wire::http::{explain, prepare};

/// Hands over what arrives, and nothing now and then, until the answer ends or `take_in` wants no more.
pub(super) fn read(url: &str, take_in: &mut dyn FnMut(&[u8]) -> Result<bool, String>) -> Result<(), String> {
    let (runtime, client) = prepare(url)?;
    let ended = runtime.block_on(async {
        let mut request = std::pin::pin!(client.build().map_err(explain)?.get(url).send());
        let mut response = loop {
            match tokio::time::timeout(POLL, &mut request).await {
                Ok(response) => break response.map_err(explain)?,
                Err(_) if take_in(&[])? => {}
                Err(_) => return Ok(()),
            }
        };
        if !response.status().is_success() {
            return Err(format!("it answers {}", response.status()));
        }
        loop {
            let chunk =
                tokio::time::timeout(POLL, response.chunk()).await.unwrap_or(Ok(Some(<_>::default())));
            match chunk.map_err(explain)? {
                Some(chunk) if take_in(&chunk)? => {}
                _ => return Ok(()),
            }
        }
    });
    // Dropping it would wait for a name server that hangs.
    runtime.shutdown_background();
    ended
}
