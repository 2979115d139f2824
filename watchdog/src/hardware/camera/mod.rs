//! A camera that is a URL or a command, for pictures as evidence.

mod command;
mod filmed;
mod picture;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use phy_workspaces::Problem;
use phy_workspaces::text::toml::Table;
use reqwest::Url;
use serde::Deserialize;

pub(super) use self::filmed::Filmed;

const MAX_BYTES: usize = 32 << 20;
/// How often a wait for a picture looks whether that is still wanted.
const POLL: Duration = Duration::from_millis(10);

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Written {
    url: Option<String>,
    command: Option<Vec<String>>,
    #[serde(default = "usual_timeout_s")]
    timeout_s: f64,
}

fn usual_timeout_s() -> f64 {
    5.0
}

impl Written {
    /// No message repeats the URL, which may hold a password.
    pub fn check(&self, table: Table<'_>) -> Result<(), Problem> {
        table.within("timeout_s", self.timeout_s, 0.1..=30.0)?;
        match (&self.url, self.command.as_deref()) {
            (Some(url), None)
                if Url::parse(url).is_ok_and(|url| ["http", "https"].contains(&url.scheme())) =>
            {
                Ok(())
            }
            (Some(_), None) => Err(table
                .problem("url", "this is no http or https URL")
                .remedy("for RTSP, use ffmpeg as a `command`")),
            (None, Some([_, ..])) => Ok(()),
            _ => Err(table
                .problem("url", "a camera has either a `url` or a `command`")
                .remedy("give just one of them")),
        }
    }
}

pub(super) struct Camera {
    written: Written,
    /// Where a command runs.
    folder: PathBuf,
}

impl Camera {
    pub fn new(written: &Written, folder: PathBuf) -> Self {
        Self { written: written.clone(), folder }
    }

    fn patience(&self) -> Duration {
        Duration::from_secs_f64(self.written.timeout_s)
    }

    /// A PNG picture that was taken after this call began. It gives up at the timeout, or once it is not wanted.
    pub fn take(&self, is_wanted: impl Fn() -> bool) -> Result<Vec<u8>, String> {
        let deadline = Instant::now() + self.patience();
        let may_wait = || match is_wanted() && Instant::now() < deadline {
            true => Ok(()),
            false => Err(format!("none came within {} s", self.written.timeout_s)),
        };
        let bytes = match (&self.written.url, self.written.command.as_deref()) {
            (Some(url), _) => fetch(url, may_wait),
            (_, Some([program, arguments @ ..])) => {
                command::output(program, arguments, &self.folder, may_wait)
            }
            _ => Ok(Vec::new()),
        };
        bytes
            .and_then(|bytes| picture::to_png(&bytes))
            .map_err(|why| format!("the camera gives no picture: {why}"))
    }
}

/// Each picture has a connection of its own, since an open stream would hand over old frames first.
fn fetch(url: &str, may_wait: impl Fn() -> Result<(), String>) -> Result<Vec<u8>, String> {
    let (runtime, client) = crate::wire::http::prepare(url)?;
    let explain = |error: reqwest::Error| match error.is_connect() {
        true => "nothing answers at its URL".to_owned(),
        false => error.without_url().to_string(),
    };
    let download = async {
        let mut response = client.build().map_err(explain)?.get(url).send().await.map_err(explain)?;
        if !response.status().is_success() {
            return Err(format!("it answers {}", response.status()));
        }
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(explain)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_BYTES || picture::first_jpeg(&bytes).is_some() {
                break;
            }
        }
        Ok(bytes)
    };
    let fetched = runtime.block_on(async {
        let mut download = std::pin::pin!(download);
        loop {
            match tokio::time::timeout(POLL, &mut download).await {
                Ok(fetched) => return fetched,
                Err(_) => may_wait()?,
            }
        }
    });
    // Dropping it would wait for a name server that hangs.
    runtime.shutdown_background();
    fetched
}
