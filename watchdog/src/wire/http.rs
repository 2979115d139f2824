//! An HTTP client for a thread of its own.

use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder};
use tokio::runtime::{Builder, Runtime};

/// How often a wait looks whether it should go on.
const POLL: Duration = Duration::from_millis(10);

/// It takes no proxy and follows no redirect, so a request goes only where a robot's file says.
pub fn prepare(url: &str) -> Result<(Runtime, ClientBuilder), String> {
    #[allow(deprecated, reason = "the other provider needs a long C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let runtime = Builder::new_current_thread().enable_all().build().map_err(|error| error.to_string())?;
    let builder = Client::builder().no_proxy().redirect(Policy::none());
    // Plain HTTP must work on a machine that has no certificates.
    Ok((runtime, if url.starts_with("http:") { builder.tls_certs_only([]) } else { builder }))
}

/// Without the URL, which may hold a password.
pub(crate) fn explain(error: reqwest::Error) -> String {
    match error.is_connect() {
        true => "nothing answers at its URL".to_owned(),
        false => error.without_url().to_string(),
    }
}

/// Runs an exchange to its end, or until `may_wait` says no.
pub(crate) fn finish<T>(
    runtime: Runtime,
    exchange: impl Future<Output = Result<T, String>>,
    may_wait: impl Fn() -> Result<(), String>,
) -> Result<T, String> {
    let ended = runtime.block_on(async {
        let mut exchange = std::pin::pin!(exchange);
        loop {
            may_wait()?;
            if let Ok(ended) = tokio::time::timeout(POLL, &mut exchange).await {
                return ended;
            }
        }
    });
    // Dropping it would wait for a name server that hangs.
    runtime.shutdown_background();
    ended
}
