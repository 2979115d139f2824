//! The HTTP client of model providers, MCP servers and chat channels.

use std::time::Duration;

use reqwest::{Client, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// It follows no redirect, so that a key goes only where it was meant to.
pub fn client(url: &Url) -> Result<Client, String> {
    #[expect(
        deprecated,
        reason = "it lacks only post-quantum key exchange, and the other provider takes minutes to build"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder =
        Client::builder().redirect(reqwest::redirect::Policy::none()).connect_timeout(CONNECT_TIMEOUT);
    if url.scheme() == "http" {
        // A local server must work on a machine that has no certificates.
        builder = builder.tls_certs_only([]);
    }
    if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
        builder = builder.no_proxy();
    }
    builder.build().map_err(|error| format!("cannot set up HTTPS: {}", root_cause(&error)))
}

/// The innermost error, which names what went wrong.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
}
