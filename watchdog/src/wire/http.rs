//! An HTTP client for a thread of its own.

use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder};
use tokio::runtime::{Builder, Runtime};

/// It takes no proxy and follows no redirect, so a request goes only where a robot's file says.
pub fn prepare(url: &str) -> Result<(Runtime, ClientBuilder), String> {
    #[allow(deprecated, reason = "the other provider needs a long C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let runtime = Builder::new_current_thread().enable_all().build().map_err(|error| error.to_string())?;
    let builder = Client::builder().no_proxy().redirect(Policy::none());
    // Plain HTTP must work on a machine that has no certificates.
    Ok((runtime, if url.starts_with("http:") { builder.tls_certs_only([]) } else { builder }))
}
