//! The reference policy. It picks up the thing of the colour that its prompt names, steering by the camera's
//! colour and depth and by the hand's own state. It is written, not learned, and is told no place.

use phy_workspaces::geometry::Point;

use super::{Inference, Policy};
use crate::sessions::Config;
use crate::sessions::perception::vision::{self, Cloud, Color, Lens};
use phy_hal::target::{Array, Frame};

const INPUTS: [&str; 5] = [
    "observation/image",
    "observation/depth",
    "observation/camera_intrinsics",
    "observation/camera_pose",
    "observation/state",
];
const ROWS: usize = 8;
/// In one row.
const TRAVEL_M: f64 = 0.012;
const CREEP_M: f64 = 0.005;
/// From the top of the object.
const HOVER_M: f64 = 0.08;
const GRIP_M: f64 = -0.025;
const LIFTED_M: f64 = 0.1;
/// Fingers that are closer than this hold nothing.
const EMPTY_M: f64 = 0.008;

#[derive(Default)]
struct Reach {
    /// The middle of the object's top, and how many pixels that rests on.
    sighting: Option<(Point, usize)>,
    /// How far apart the fingers were at the last look, once they have been told to close.
    closing: Option<f64>,
}

pub(in crate::sessions) fn make(_: &Config) -> Result<Box<dyn Policy>, String> {
    Ok(Box::new(Reach::default()))
}

impl Reach {
    fn look(&mut self, frame: &Frame, color: Color) -> Result<(), String> {
        let [image, depth, intrinsics, pose, _] =
            INPUTS.map(|key| frame.get(key).ok_or_else(|| format!("there is no `{key}`")));
        let lens = Lens::new(image.clone()?, depth?, intrinsics?, pose?)?;
        let largest = vision::segments(image?, color)?.into_iter().max_by_key(Vec::len);
        let Some((cloud, pixels)) =
            largest.and_then(|pixels| Some((Cloud::of(&lens, &pixels)?, pixels.len())))
        else {
            return Ok(());
        };
        // The hand hides part of the object as it comes near, and what is left would pull the middle aside.
        if self
            .sighting
            .is_none_or(|(top, most)| pixels * 10 >= most * 9 || top.ground_distance(cloud.top) > 0.03)
        {
            self.sighting =
                Some((cloud.top, self.sighting.map_or(pixels, |(_, most)| pixels.max(most * 9 / 10))));
        }
        Ok(())
    }
}

impl Policy for Reach {
    fn inputs(&self) -> &[&str] {
        &INPUTS
    }

    fn infer(&mut self, frame: &Frame, prompt: &str) -> Result<Inference, String> {
        let color = prompt.split(|c: char| !c.is_alphabetic()).find_map(Color::named);
        let color =
            color.ok_or_else(|| format!("the prompt names no colour; it knows {}", Color::names()))?;
        let Some([x, y, z, _, _, _, left, right]) =
            frame.get(INPUTS[4]).and_then(Array::numbers).and_then(|state| <[f64; 8]>::try_from(state).ok())
        else {
            return Err("the state must hold 8 numbers".to_owned());
        };
        let (hand, opening) = (Point::new(x, y, z), left - right);
        self.closing.take_if(|_| opening < EMPTY_M);
        if self.closing.is_none() {
            self.look(frame, color)?;
        }
        let (top, _) = self.sighting.ok_or_else(|| format!("nothing {} is in sight", color.name))?;
        let (aside, grip) = (hand.ground_distance(top), top.with_z(top.z + GRIP_M));
        let (goal, step_m) = match self.closing {
            Some(before) if before - opening > 0.0005 => (hand, 0.0),
            Some(_) => (hand.with_z(top.z + LIFTED_M + 0.01), CREEP_M),
            None if hand.z < top.z + HOVER_M / 2.0 && (aside > 0.015 || opening < 0.09) => {
                (hand.with_z(top.z + HOVER_M), CREEP_M)
            }
            None if aside > 0.015 || opening < 0.09 || hand.z > top.z + 1.5 * HOVER_M => {
                (top.with_z(top.z + HOVER_M), TRAVEL_M)
            }
            None => (grip, CREEP_M),
        };
        self.closing = self.closing.map(|_| opening).or((hand.distance(grip) < 0.004).then_some(f64::MAX));
        let gripper = if self.closing.is_some() { 1.0 } else { -1.0 };
        let after =
            |rows: usize| hand.toward(goal, (rows as f64 * step_m / hand.distance(goal).max(1e-9)).min(1.0));
        let rows = (0..ROWS)
            .map(|row| (after(row), after(row + 1)))
            .map(|(from, to)| vec![to.x - from.x, to.y - from.y, to.z - from.z, gripper]);
        Inference::new(rows.collect(), self.closing.is_some() && hand.z > top.z + LIFTED_M)
    }
}
