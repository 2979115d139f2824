//! One recording's files. They are only ever added to, so a kill loses no more than the last step.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use phy_hal::target::{Array, Photo};
use phy_workspaces::geometry::round;
use phy_workspaces::recording::{
    HEADING_FILE, Heading, INCOMPLETE_FILE, PICTURES_FILE, STEPS_FILE, StepLine,
};
use phy_workspaces::{AtPath, Problem, platform};

use super::Sample;
use crate::Picture;

/// A camera that has no picture this long after a step has none of that step.
const CAMERA_TIMEOUT: Duration = Duration::from_millis(200);
/// Pictures must not fill the disk that the journal is on.
const SPARE_BYTES: u64 = 1 << 30;
/// A larger array, such as a depth image, is no state.
const MAX_NUMBERS: usize = 256;

pub(super) struct Files {
    pub folder: PathBuf,
    heading: Heading,
    /// The steps and the pictures, from the first step on.
    pub open: Option<[File; 2]>,
    picture_bytes: u64,
    /// A planned motion's action is where it is told to be one step later, so its step waits for the next.
    pending: Option<StepLine>,
    is_short_of_space: bool,
}

impl Files {
    pub fn new(recordings: &Path, heading: Heading) -> Self {
        let folder = recordings.join(heading.folder_name());
        Self { folder, heading, open: None, picture_bytes: 0, pending: None, is_short_of_space: false }
    }

    fn files(&mut self) -> Result<&mut [File; 2], Problem> {
        let create = |name| File::create(self.folder.join(name)).at_path("write", &self.folder.join(name));
        let files = match self.open.take() {
            Some(files) => files,
            None => {
                fs::create_dir_all(&self.folder).at_path("create the folder", &self.folder)?;
                let files = [create(STEPS_FILE)?, create(PICTURES_FILE)?];
                let heading = serde_json::to_vec_pretty(&self.heading).unwrap_or_default();
                create(HEADING_FILE)?.write_all(&heading).at_path("write", &self.folder)?;
                files
            }
        };
        Ok(self.open.insert(files))
    }

    pub fn add(&mut self, Sample { seconds, taken, unix_s, step, sensed }: Sample) -> Result<(), Problem> {
        self.files()?;
        let is_short = platform::free_bytes(&self.folder).is_some_and(|free| free < SPARE_BYTES);
        if is_short && !std::mem::replace(&mut self.is_short_of_space, true) {
            tracing::warn!("the disk is nearly full, so steps are recorded with no pictures");
        }
        let mut pictures = BTreeMap::new();
        if !is_short {
            let drawn =
                (sensed.frame)().into_iter().map(|(key, image)| (key, Photo { image, encoded: None }));
            let deadline = Some(taken + CAMERA_TIMEOUT);
            let real =
                sensed.cameras.into_iter().filter_map(|(key, expose)| Some((key, expose(deadline).ok()?)));
            for (key, photo) in drawn.chain(real) {
                if let Some(bytes) = photo.encoded.or_else(|| Some(png(&photo.image)?.into())) {
                    self.files()?[1].write_all(&bytes).at_path("write the pictures in", &self.folder)?;
                    pictures.insert(key, [self.picture_bytes, bytes.len() as u64]);
                    self.picture_bytes += bytes.len() as u64;
                }
            }
        }
        let rounded = |numbers: Vec<f64>| Vec::from_iter(numbers.into_iter().map(|it| round(it, 6)));
        let numbers = |(key, array): (String, Array)| {
            Some((key, rounded(array.numbers().filter(|numbers| numbers.len() <= MAX_NUMBERS)?)))
        };
        let line = StepLine {
            seconds: round(seconds, 4),
            unix_s: round(unix_s, 3),
            observation: sensed.numbers.into_iter().filter_map(numbers).collect(),
            pictures,
            action: rounded(step.setpoint),
            row: step.row,
            is_intervention: step.is_intervention,
        };
        if line.row.is_some() {
            return self.write(&line);
        }
        let action = line.action.clone();
        self.pending.replace(line).map_or(Ok(()), |earlier| self.write(&StepLine { action, ..earlier }))
    }

    fn write(&mut self, line: &StepLine) -> Result<(), Problem> {
        let mut text = serde_json::to_vec(line).unwrap_or_default();
        text.push(b'\n');
        self.files()?[0].write_all(&text).at_path("write the steps in", &self.folder)
    }

    pub fn close(&mut self) -> Result<(), Problem> {
        self.pending.take().map_or(Ok(()), |last| self.write(&last))
    }

    pub fn mark_incomplete(&self) {
        let _ = File::create(self.folder.join(INCOMPLETE_FILE));
    }
}

fn png(image: &Array) -> Option<Vec<u8>> {
    let &[height, width, 3] = image.shape() else { return None };
    Some(Picture::encode(image.bytes()?, width, height))
}
