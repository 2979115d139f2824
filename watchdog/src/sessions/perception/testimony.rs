//! Which of a run's objects a verdict may rest on.

use std::time::{Duration, Instant};

use phy_hal::target::{Array, Frame};
use phy_perception::{Caption, Image};
use phy_workspaces::geometry::{Footprint, Point, Pose};
use phy_workspaces::runtime::testimony::{Located, Testimony};

use super::{Percept, Pipeline, vision};
use crate::Picture;
use crate::finder::{USUAL_MIN_SCORE, doubt_of, ref_of};

/// Of a perceiver that states none. It is assumed, not measured.
const USUAL_ACCURACY_M: f64 = 0.02;
/// On the wall clock. The world may have changed while the verdict was awaited.
const MAX_AGE: Duration = Duration::from_secs(45);

/// Whether two observations hold the same picture, or the same depths, to the bit.
pub(in crate::sessions) fn is_frozen(earlier: &Frame, later: &Frame) -> bool {
    let raw = |frame, key| Frame::get(frame, key).map(Array::raw);
    let stands = |key| raw(later, key).is_some_and(|bytes| raw(earlier, key) == Some(bytes));
    stands("image") || stands("depth")
}

/// Withdraws a testimony whose picture was taken too long before `now`.
pub(in crate::sessions) fn expire(testimony: &mut Testimony, taken: Instant, now: Instant) {
    if now.duration_since(taken) > MAX_AGE {
        testimony.withdraw(&format!("its picture is older than {} s", MAX_AGE.as_secs()));
    }
}

impl Pipeline {
    fn ref_of(&self, object: &Percept) -> String {
        self.refs.get(&object.label).cloned().unwrap_or_else(|| ref_of(&object.label))
    }

    /// `base` is where the robot stands on the map.
    pub(super) fn testify(&self, frame: &Frame, objects: &[Percept], base: Pose) -> Testimony {
        let least = self.min_confidence.unwrap_or(USUAL_MIN_SCORE);
        let refs = Vec::from_iter(objects.iter().map(|object| self.ref_of(object)));
        let (sure, faint): (Vec<_>, Vec<_>) =
            objects.iter().zip(&refs).partition(|(object, _)| object.confidence >= least);
        let mut testimony = Testimony { robot: self.robot.clone(), ..Testimony::default() };
        for (object, id) in faint {
            let why = format!("its confidence of {} is below {least}", object.confidence);
            testimony.things.insert(id.clone(), Err(why));
        }
        let boxes = Vec::from_iter(sure.iter().map(|(object, id)| (id.as_str(), object.corners)));
        for (index, (object, id)) in sure.iter().enumerate() {
            let located = || locate(object, base).ok_or_else(|| "it has no place in space".to_owned());
            testimony.things.insert((*id).clone(), doubt_of(index, &boxes).map_or_else(located, Err));
        }
        let picture = frame.get("image").and_then(|image| vision::colors(image).ok());
        let unvouched = self.plugins.iter().zip(&self.run.pipeline).find(|(it, _)| !it.gives_evidence());
        match (unvouched, picture) {
            (Some((_, name)), _) => testimony.withdraw(&format!("the plug-in `{name}` gives no evidence")),
            (_, Some((pixels, _))) if pixels.chunks(3).any(|pixel| pixel != &pixels[..3]) => {}
            _ => testimony.withdraw("its picture is blank"),
        }
        testimony
    }

    /// A PNG of the picture with a frame round each object. Those that are no evidence stand out.
    pub(super) fn exhibit(
        &self,
        frame: &Frame,
        objects: &[Percept],
        testimony: &Testimony,
    ) -> Option<Vec<u8>> {
        let (pixels, [width, height]) = vision::colors(frame.get("image")?).ok()?;
        let mut image = Image::unplaced(pixels.as_chunks().0.to_vec(), [width, height]);
        let refs = Vec::from_iter(objects.iter().map(|object| self.ref_of(object)));
        image.draw_captions(objects.iter().zip(&refs).filter_map(|(object, id)| {
            let [left, top, right, bottom] = object.corners?.map(|edge| edge.min(width.max(height)) as i32);
            let is_known = testimony.things.get(id).is_some_and(Result::is_ok);
            Some(Caption { text: id, corners: [[left, top], [right - 1, bottom - 1]], is_known })
        }));
        Some(Picture::encode(image.pixels.as_flattened(), width, height))
    }
}

fn locate(object: &Percept, base: Pose) -> Option<Located> {
    let (at, size) = (object.position?, object.size?);
    let own = Footprint { pose: Pose::new(at.x, at.y, 0.0), half: [size.x / 2.0, size.y / 2.0], radius: 0.0 };
    let Footprint { pose, half: [long, wide], .. } = object.footprint.unwrap_or(own);
    let located = Located {
        center: base.to_map(pose.point().with_z(at.z)).rounded(4),
        size: Point::new(2.0 * long, 2.0 * wide, size.z).rounded(4),
        yaw: base.yaw + pose.yaw,
        accuracy_m: object.accuracy_m.unwrap_or(USUAL_ACCURACY_M),
    };
    let Located { center, size, yaw, accuracy_m } = located;
    let lengths = [size.x, size.y, size.z, accuracy_m];
    let is_finite = [center.x, center.y, center.z, yaw].iter().chain(&lengths).all(|it| it.is_finite());
    (is_finite && lengths.iter().all(|length| *length >= 0.0)).then_some(located)
}

#[cfg(test)]
mod tests {
    use super::super::Perceiver;
    use super::*;

    /// Whether it says that it gives evidence.
    struct Plugin(bool);

    impl Perceiver for Plugin {
        fn produces(&self) -> &[&str] {
            &[]
        }

        fn gives_evidence(&self) -> bool {
            self.0
        }

        fn perceive(&mut self, _: &Frame, _: &mut Vec<Percept>) -> Result<(), String> {
            Ok(())
        }
    }

    fn testify(gives_evidence: bool, shade: u8, change: fn(&mut Percept)) -> Testimony {
        let mut pipeline =
            Pipeline { plugins: vec![Box::new(Plugin(gives_evidence))], ..Pipeline::default() };
        pipeline.run.pipeline.push("own".into());
        let image = Array::of_bytes(&[1, 2, 3], vec![0, 0, 0, shade, 0, 0]).unwrap();
        let (position, size) = (Some(Point::new(1.0, 0.0, 0.5)), Some(Point::new(0.1, 0.1, 0.1)));
        let mut object = Percept { position, size, ..Percept::new("Red block", 0.5) };
        change(&mut object);
        let base = Pose::new(0.0, 2.0, std::f64::consts::FRAC_PI_2);
        pipeline.testify(&Frame::from([("image".to_owned(), image)]), &[object], base)
    }

    #[test]
    fn only_what_was_measured_in_a_recent_picture_is_evidence() {
        let mut sound = testify(true, 9, |_| {});
        let taken = Instant::now();
        expire(&mut sound, taken, taken + MAX_AGE);
        assert_eq!(sound.of("red_block").unwrap().center, Point::new(0.0, 3.0, 0.5));
        expire(&mut sound, taken, taken + 2 * MAX_AGE);
        for (testimony, why) in [
            (sound, "older than"),
            (testify(false, 9, |_| {}), "`own` gives no evidence"),
            (testify(true, 0, |_| {}), "blank"),
            (testify(true, 9, |it| it.confidence = 0.05), "below 0.1"),
            (testify(true, 9, |it| it.size = None), "no place"),
            (testify(true, 9, |it| it.accuracy_m = Some(-1.0)), "no place"),
            (testify(true, 9, |it| it.position = Some(Point::new(f64::NAN, 0.0, 0.0))), "no place"),
        ] {
            assert!(testimony.of("red_block").unwrap_err().contains(why), "{why}");
        }
    }
}
