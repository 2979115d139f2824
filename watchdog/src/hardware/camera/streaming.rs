//! A robot's cameras in what its policy observes.

use std::sync::Arc;

use phy_hal::target::{
    Array, Briefing, Chunk, Code, Description, Fault, Feedback, Photo, Promise, Sensed, Step, Target, Terms,
};
use tungstenite::Bytes;

use super::{Camera, Frame, USUAL_NAME, WithCamera};

/// As in the simulator, so that one policy serves both.
const USUAL_KEY: &str = "image";

struct Pixels(Arc<Frame>);

impl AsRef<[u8]> for Pixels {
    fn as_ref(&self) -> &[u8] {
        self.0.pixels.as_flattened()
    }
}

fn photo(frame: Arc<Frame>) -> Result<Photo, String> {
    let (shape, encoded) = (vec![frame.height, frame.width, 3], frame.encoded.clone());
    Ok(Photo { image: Array::from_parts("|u1", shape, Bytes::from_owner(Pixels(frame)))?, encoded })
}

fn with_cameras(mut sensed: Sensed, cameras: &[Camera]) -> Sensed {
    for camera in cameras {
        let (key, latest) =
            (if camera.name == USUAL_NAME { USUAL_KEY } else { &camera.name }, camera.latest());
        sensed.cameras.push((key.to_owned(), Box::new(move |deadline| latest(deadline).and_then(photo))));
    }
    sensed
}

impl Target for WithCamera {
    fn terms(&self, _: usize) -> Terms {
        self.terms.clone()
    }

    fn sense(&mut self, robot: usize, sensed: Promise<Sensed>) {
        let cameras = self.cameras.clone();
        let sensed = sensed.amended(move |sensed| with_cameras(sensed, &cameras));
        match self.driver.target() {
            Some(target) => target.sense(robot, sensed),
            None => sensed.keep(Sensed::of_state(self.driver.state(robot))),
        }
    }

    fn feed(&mut self, robot: usize, chunk: &Chunk, done: Promise<Feedback>) {
        let cameras = self.cameras.clone();
        let done = done.amended(move |mut feedback| {
            feedback.sensed = feedback.sensed.map(|sensed| with_cameras(sensed, &cameras));
            feedback
        });
        if let Some(target) = self.driver.target() {
            target.feed(robot, chunk, done);
        }
    }

    fn commanded(&mut self, robot: usize) -> Option<Vec<f64>> {
        self.driver.target()?.commanded(robot)
    }

    fn intervene(&mut self, robot: usize, row: Option<&[f64]>) -> Result<(), Fault> {
        let target = self.driver.target().ok_or_else(|| Fault::new(Code::TargetStep, "no stream runs"))?;
        target.intervene(robot, row)
    }

    fn step(&mut self, robot: usize) -> Option<Step> {
        self.driver.target()?.step(robot)
    }

    fn finish(&mut self, robot: usize) {
        self.driver.target().into_iter().for_each(|target| target.finish(robot));
    }

    fn is_cut_off(&self) -> bool {
        self.is_cut_off
    }

    fn open(&mut self, robot: usize, briefing: &Briefing, opened: Promise<Description>) {
        match self.driver.target() {
            Some(target) => target.open(robot, briefing, opened),
            None => opened.keep(Description::default()),
        }
    }

    fn close(&mut self, robot: usize, closed: Promise<()>) {
        match self.driver.target() {
            Some(target) => target.close(robot, closed),
            None => closed.keep(()),
        }
    }
}
