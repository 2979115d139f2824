//! Cameras that are a URL or a command. Each has a thread that reads it while somebody wants its frames.

mod command;
mod feed;
mod picture;
mod splitter;
mod streaming;
mod url;
mod watching;
mod with_camera;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use phy_workspaces::Problem;
use phy_workspaces::text::toml::Table;
use phy_workspaces::text::{excerpt, is_plain_id};
use reqwest::Url;
use serde::Deserialize;

use self::feed::{Feed, Shot, Source};
pub use self::picture::Frame;
pub(super) use self::with_camera::WithCamera;

/// How often a wait for a picture looks whether that is still wanted.
const POLL: Duration = Duration::from_millis(10);
/// A sensor's noise changes its picture sooner than this.
const FROZEN_AFTER: Duration = Duration::from_secs(2);
const FROZEN: &str = "its picture is frozen";
/// Between two tries for a picture that differs.
const RETAKE: Duration = Duration::from_millis(50);
/// On top of a camera's timeout.
const DECODING_TIME: Duration = Duration::from_secs(3);
const USUAL_NAME: &str = "camera";

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Written {
    #[serde(default = "usual_name")]
    pub name: String,
    url: Option<String>,
    command: Option<Vec<String>>,
    #[serde(default = "usual_timeout_s")]
    timeout_s: f64,
    #[serde(default = "usual_latency_s")]
    latency_s: f64,
}

fn usual_name() -> String {
    USUAL_NAME.to_owned()
}

fn usual_timeout_s() -> f64 {
    5.0
}

fn usual_latency_s() -> f64 {
    0.3
}

impl Written {
    /// No message repeats the URL, which may hold a password. A command runs in `folder`.
    pub fn camera(&self, table: Table<'_>, folder: PathBuf) -> Result<Camera, Problem> {
        if !is_plain_id(&self.name) {
            return Err(table
                .problem("name", format!("`{}` cannot be a camera's name", excerpt(&self.name)))
                .remedy("use up to 64 letters, digits, `_`, `-` and `.`"));
        }
        let timeout = Duration::from_secs_f64(table.within("timeout_s", self.timeout_s, 0.1..=30.0)?);
        let latency = Duration::from_secs_f64(table.within("latency_s", self.latency_s, 0.0..=10.0)?);
        let is_http = |url: &str| Url::parse(url).is_ok_and(|url| ["http", "https"].contains(&url.scheme()));
        let source = match (&self.url, self.command.as_deref()) {
            (Some(url), None) if is_http(url) => Source::Url(url.clone()),
            (Some(_), None) => {
                return Err(table
                    .problem("url", "this is no http or https URL")
                    .remedy("for RTSP, use ffmpeg as a `command`"));
            }
            (None, Some([program, arguments @ ..])) => {
                Source::Command { program: program.clone(), arguments: arguments.to_vec(), folder }
            }
            _ => {
                return Err(table
                    .problem("url", "a camera has either a `url` or a `command`")
                    .remedy("give just one of them"));
            }
        };
        Ok(Camera { name: self.name.clone(), feed: Arc::new(Feed::new(source, timeout, latency)) })
    }
}

/// Its clones share one connection or command, which ends with the last of them.
#[derive(Clone)]
pub struct Camera {
    name: String,
    feed: Arc<Feed>,
}

impl Camera {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// As a sentence calls it.
    pub fn title(&self) -> String {
        if self.name == USUAL_NAME { "the camera".to_owned() } else { format!("the camera {}", self.name) }
    }

    fn failure(&self, why: &str) -> String {
        format!("{} gives no picture: {why}", self.title())
    }

    fn patience(&self) -> Duration {
        self.feed.timeout + self.feed.latency + DECODING_TIME
    }

    /// A frame that was asked for after this call began. It gives up at the timeout, or once it is not wanted.
    pub fn take(&self, is_wanted: &dyn Fn() -> bool) -> Result<Arc<Frame>, String> {
        self.wait_for(&self.feed.ask(Instant::now()), is_wanted)
    }

    /// A frame that differs from one that was asked for after this call began. So it is no old one, served again.
    pub fn take_live(&self, is_wanted: &dyn Fn() -> bool) -> Result<Arc<Frame>, String> {
        let began = Instant::now();
        let first = self.wait_for(&self.feed.ask(began), is_wanted)?;
        let deadline = Instant::now() + FROZEN_AFTER;
        loop {
            let (is_last, next) =
                (Instant::now() > deadline, self.wait_for(&self.feed.ask(began), is_wanted)?);
            match next == first {
                false => return Ok(next),
                true if is_last => return Err(self.failure(FROZEN)),
                true => std::thread::sleep(RETAKE),
            }
        }
    }

    /// The newest frame of a camera that is followed from step to step. It does not block: only if there is no fresh
    /// frame does what it gives wait for one, until a deadline or for as long as the camera may take.
    fn latest(&self) -> impl FnOnce(Option<Instant>) -> Result<Arc<Frame>, String> + use<> {
        let (camera, shot) = (self.clone(), self.feed.follow());
        move |deadline| {
            let frame =
                camera.wait_for(&shot, &|| deadline.is_none_or(|deadline| Instant::now() < deadline))?;
            if camera.feed.is_repeating() { Err(camera.failure(FROZEN)) } else { Ok(frame) }
        }
    }

    fn wait_for(&self, shot: &Shot, is_wanted: &dyn Fn() -> bool) -> Result<Arc<Frame>, String> {
        let deadline = Instant::now() + self.patience();
        while shot.get().is_none() && is_wanted() && Instant::now() < deadline {
            std::thread::sleep(POLL);
        }
        shot.get_or_init(|| Err(self.feed.lateness())).clone().map_err(|why| self.failure(&why))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Picture;

    /// `$1` and `$2` are files with a dark and a light picture.
    fn scripted(script: &str) -> (Camera, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        for (name, level) in [("dark", 10), ("light", 200)] {
            std::fs::write(folder.path().join(name), Picture::encode(&[level; 12], 2, 2)).unwrap();
        }
        let arguments = ["-c", script, "sh", "dark", "light"].map(str::to_owned).to_vec();
        let source = Source::Command { program: "sh".to_owned(), arguments, folder: folder.path().into() };
        let feed = Feed::new(source, Duration::from_secs(20), Duration::from_millis(50));
        (Camera { name: usual_name(), feed: Arc::new(feed) }, folder)
    }

    #[test]
    fn a_command_that_keeps_printing_is_started_once_and_gives_no_old_frame() {
        let (camera, folder) = scripted("echo >>starts; while cat $1; do sleep 0.01; done");
        assert_eq!(camera.take(&|| true).unwrap().pixels[0], [10; 3]);
        std::fs::rename(folder.path().join("light"), folder.path().join("dark")).unwrap();
        assert_eq!(camera.take(&|| true).unwrap().pixels[0], [200; 3]);
        assert_eq!(std::fs::read(folder.path().join("starts")).unwrap().len(), 1);
    }

    #[test]
    fn a_picture_that_never_changes_is_not_live() {
        let (changing, _files) = scripted("while cat $1; do sleep 0.02; cat $2; sleep 0.02; done");
        assert!(changing.take_live(&|| true).is_ok());
        let (still, _folder) = scripted("cat $1");
        assert!(still.take(&|| true).is_ok());
        assert!(still.take_live(&|| true).is_err_and(|why| why.ends_with(FROZEN)));
    }

    #[test]
    fn a_camera_that_has_had_noise_gives_no_plain_picture_once_that_stops() {
        let (camera, folder) = scripted("cat $1");
        camera.take(&|| true).unwrap();
        std::fs::write(folder.path().join("dark"), Picture::encode(&[11; 12], 2, 2)).unwrap();
        assert!(camera.take_live(&|| true).is_err());
        assert!(camera.take(&|| true).is_err_and(|why| why.ends_with(FROZEN)));
    }
}
