//! A camera as a named pipe, which gives whoever reads it a picture of that moment. So an unread one costs nothing.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::{self, Receiver, Sender};

use phy_hal::Picture;
use phy_perception::{Image, Pinhole};
use phy_workspaces::figure::{Solid, View};
use phy_workspaces::geometry::{Point, Pose};

use crate::part::vector;
use crate::render;

const SIZE: [usize; 2] = [640, 480];
/// In pixels, for 62° across.
const FOCAL: f64 = 533.0;
/// What the cameras look at, in the arm's frame.
const MIDDLE: Point = Point::new(0.15, 0.0, 0.0);
/// Each one's name, its file and its place in the arm's frame.
pub(super) const WEBCAMS: [(&str, &str, Point); 2] = [
    ("camera", "view.png", Point::new(0.58, -0.12, 0.64)),
    ("side", "side.png", Point::new(0.25, 0.5, 0.62)),
];

/// All that a picture is made from.
#[derive(Clone)]
pub(super) struct Exposure {
    solids: Vec<Solid>,
    eye: Point,
    target: Point,
    /// Of its noise.
    seed: u64,
}

impl Exposure {
    pub fn image(&self) -> Image {
        let (&Self { eye, target, .. }, [width, height]) = (self, SIZE);
        let view = View { eye, target, width_m: eye.distance(target) * width as f64 / FOCAL };
        let mut pixels = render::draw(&self.solids, view, width, height);
        render::sensor::develop(&mut pixels, width, self.seed);
        let camera = Pinhole::aimed(vector(eye), vector(target), FOCAL as f32, SIZE);
        Image { camera, pixels, depths: Vec::new() }
    }
}

pub(super) struct Webcam {
    pub name: &'static str,
    link: PathBuf,
    eye: Point,
    target: Point,
    /// How far it has been turned on its stand, to the left.
    pub bump_rad: f64,
    pub frozen: Option<Exposure>,
    exposures: u64,
    /// From its thread, which draws and writes, since the bus must not wait for that.
    readers: Receiver<Sender<Exposure>>,
}

impl Webcam {
    pub fn plug(
        (name, file, eye): (&'static str, &str, Point),
        base: Pose,
        folder: &Path,
    ) -> io::Result<Self> {
        let (link, pipes) =
            (folder.join(file), [0, 1].map(|number| folder.join(format!(".{name}-{number}"))));
        pipes.iter().for_each(|pipe| drop(fs::remove_file(pipe)));
        if !Command::new("mkfifo").arg("--").args(&pipes).status()?.success() {
            return Err(io::Error::other("mkfifo has failed"));
        }
        point_at(&link, &pipes[0])?;
        let ((asker, readers), own_link) = (mpsc::channel(), link.clone());
        std::thread::spawn(move || serve(&own_link, pipes, &asker));
        let (eye, target) = (base.to_map(eye), base.to_map(MIDDLE));
        Ok(Self { name, link, eye, target, bump_rad: 0.0, frozen: None, exposures: 0, readers })
    }

    pub fn expose(&mut self, solids: Vec<Solid>) -> Exposure {
        let (straight, turned) =
            (Pose::new(self.eye.x, self.eye.y, 0.0), Pose::new(self.eye.x, self.eye.y, self.bump_rad));
        let target = turned.to_map(straight.to_local(self.target));
        self.exposures += 1;
        self.frozen.clone().unwrap_or(Exposure { solids, eye: self.eye, target, seed: self.exposures })
    }

    pub fn answer(&mut self, solids: impl FnOnce() -> Vec<Solid>) {
        if let Ok(reader) = self.readers.try_recv() {
            let _ = reader.send(self.expose(solids()));
        }
    }
}

/// A reader would wait for ever.
impl Drop for Webcam {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.link);
    }
}

fn point_at(link: &Path, pipe: &Path) -> io::Result<()> {
    let staged = pipe.with_extension("link");
    let _ = fs::remove_file(&staged);
    symlink(pipe.file_name().unwrap_or_default(), &staged).and_then(|()| fs::rename(&staged, link))
}

/// The two pipes take turns, so that each reader gets one picture and then the end of its file.
fn serve(link: &Path, mut pipes: [PathBuf; 2], asker: &Sender<Sender<Exposure>>) -> Option<()> {
    loop {
        let mut reader = File::options().write(true).open(&pipes[0]).ok()?;
        pipes.reverse();
        point_at(link, &pipes[0]).ok()?;
        let (answer, exposure) = mpsc::channel();
        asker.send(answer).ok()?;
        let Image { pixels, .. } = exposure.recv().ok()?.image();
        let _ = reader.write_all(&Picture::encode(pixels.as_flattened(), SIZE[0], SIZE[1]));
    }
}
