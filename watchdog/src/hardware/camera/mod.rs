//! A camera that is a URL or a command, for pictures as evidence.

mod filmed;
mod picture;

use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use phy_workspaces::Problem;
use phy_workspaces::text::excerpt;
use phy_workspaces::text::toml::Table;
use reqwest::Url;
use serde::Deserialize;

pub(super) use self::filmed::Filmed;

const MAX_BYTES: usize = 32 << 20;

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

    /// A PNG picture that was taken after this call began.
    pub fn take(&self) -> Result<Vec<u8>, String> {
        let bytes = match (&self.written.url, self.written.command.as_deref()) {
            (Some(url), _) => self.fetch(url),
            (_, Some([program, arguments @ ..])) => self.run(program, arguments),
            _ => Ok(Vec::new()),
        };
        bytes
            .and_then(|bytes| picture::to_png(&bytes))
            .map_err(|why| format!("the camera gives no picture: {why}"))
    }

    fn too_late(&self) -> String {
        format!("none came within {} s", self.written.timeout_s)
    }

    /// Each picture has a connection of its own, since an open stream would hand over old frames first.
    fn fetch(&self, url: &str) -> Result<Vec<u8>, String> {
        let (runtime, client) = crate::wire::http::prepare(url)?;
        let explain = |error: reqwest::Error| match error {
            _ if error.is_timeout() => self.too_late(),
            _ if error.is_connect() => "nothing answers at its URL".to_owned(),
            _ => error.without_url().to_string(),
        };
        runtime.block_on(async {
            let request = client.timeout(self.patience()).build().map_err(explain)?.get(url);
            let mut response = request.send().await.map_err(explain)?;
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
        })
    }

    fn run(&self, program: &str, arguments: &[String]) -> Result<Vec<u8>, String> {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child =
            command.spawn().map_err(|error| format!("cannot run `{}`: {error}", excerpt(program)))?;
        let ((sender, printed), stdout) = (mpsc::channel(), child.stdout.take());
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            let _ = stdout.map(|stdout| stdout.take(MAX_BYTES as u64).read_to_end(&mut bytes));
            sender.send(bytes)
        });
        let printed = printed.recv_timeout(self.patience());
        let _ = (child.kill(), child.wait());
        match printed.map_err(|_| self.too_late())? {
            bytes if bytes.is_empty() => Err(format!("`{}` printed nothing", excerpt(program))),
            bytes => Ok(bytes),
        }
    }
}
