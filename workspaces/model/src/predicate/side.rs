use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Definition, Judgement, ObjectSort, Predicate, Sighting, Signature, Slot, Subgoal};
use crate::geometry::{Footprint, Point, Pose};
use crate::scene::Scene;

/// The side of the square in which a plan puts a thing, and what it leaves unused at each edge.
const SQUARE_M: f64 = 0.3;
const SPARE_M: f64 = 0.02;
const WORDS: [&str; 4] = ["behind", "left of", "in front of", "right of"];

/// An object rests within 45° of a direction from another: so many quarter turns to the left of the viewer's heading.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Side<const QUARTERS: u8> {
    pub other: String,
    /// Where the first robot faced at the start. With none, where it faces now counts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub view_yaw: Option<f64>,
}

pub type Behind = Side<0>;
pub type LeftOf = Side<1>;
pub type InFrontOf = Side<2>;
pub type RightOf = Side<3>;

/// Any of the four.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bearing<'a> {
    pub other: &'a str,
    pub quarters: u8,
    pub view_yaw: Option<f64>,
}

impl<const QUARTERS: u8> Side<QUARTERS> {
    const OTHER: [Slot; 1] = [Slot::object("other", ObjectSort::Any)];
    pub const SIGNATURE: Signature = Signature {
        kind: ["behind", "left_of", "in_front_of", "right_of"][QUARTERS as usize],
        subject: Slot::object("object", ObjectSort::Loose),
        parameters: &Self::OTHER,
        phrases: &[],
        cues: &["left", "right", "front", "behind", "左", "右", "前", "后"],
    };

    fn bearing(&self) -> Bearing<'_> {
        Bearing { other: &self.other, quarters: QUARTERS, view_yaw: self.view_yaw }
    }
}

impl Predicate {
    pub fn side(quarters: u8, other: &str) -> Self {
        let (other, view_yaw) = (other.to_owned(), None);
        match quarters % 4 {
            0 => Behind { other, view_yaw }.into(),
            1 => LeftOf { other, view_yaw }.into(),
            2 => InFrontOf { other, view_yaw }.into(),
            _ => RightOf { other, view_yaw }.into(),
        }
    }

    pub fn bearing(&self) -> Option<Bearing<'_>> {
        match self {
            Self::Behind(side) => Some(side.bearing()),
            Self::LeftOf(side) => Some(side.bearing()),
            Self::InFrontOf(side) => Some(side.bearing()),
            Self::RightOf(side) => Some(side.bearing()),
            _ => None,
        }
    }

    /// Gives a side its viewer, unless it has one.
    pub fn view_from(&mut self, yaw: f64) {
        match self {
            Self::Behind(Side { view_yaw, .. })
            | Self::LeftOf(Side { view_yaw, .. })
            | Self::InFrontOf(Side { view_yaw, .. })
            | Self::RightOf(Side { view_yaw, .. }) => *view_yaw = view_yaw.or(Some(yaw)),
            Self::Not(not) => not.0.view_from(yaw),
            _ => {}
        }
    }
}

impl Bearing<'_> {
    fn heading(self, scene: &Scene) -> f64 {
        let now = || scene.robots.values().next().map_or(0.0, |robot| robot.pose.yaw);
        self.view_yaw.unwrap_or_else(now) + FRAC_PI_2 * f64::from(self.quarters)
    }

    /// How far inside the wedge a place is, with the other thing at `other`. It is negative outside.
    pub fn depth_m(self, place: Point, other: Point, scene: &Scene) -> f64 {
        let Point { x, y, .. } = Pose::new(other.x, other.y, self.heading(scene)).to_local(place);
        (x - y.abs()) * FRAC_1_SQRT_2
    }

    pub(super) fn subgoal(self, subject: &str, scene: &Scene) -> Subgoal {
        let Some(other) = scene.node(self.other).filter(|node| !node.missing) else {
            return Subgoal::Find { object: self.other.to_owned() };
        };
        let is_under = |node: &&crate::scene::Node| {
            node.is_furniture() && node.id != other.id && node.covers(other.center)
        };
        let (heading, words) = (self.heading(scene), WORDS[usize::from(self.quarters % 4)]);
        let middle = other.center.along(heading, SQUARE_M * FRAC_1_SQRT_2);
        let pose = Pose::new(middle.x, middle.y, heading + FRAC_PI_4);
        let region = Some(Footprint { pose, half: [SQUARE_M / 2.0 - SPARE_M; 2], radius: 0.0 });
        match scene.nodes.iter().find(is_under) {
            _ if subject == other.id => Subgoal::Impossible(format!("{subject} cannot be {words} itself")),
            None => {
                Subgoal::Impossible(format!("{} stands on no furniture to put things {words} it", other.id))
            }
            Some(under) => Subgoal::Put { support: under.id.clone(), region },
        }
    }
}

impl<const QUARTERS: u8> Definition for Side<QUARTERS> {
    fn objects(&self) -> Vec<&str> {
        vec![&self.other]
    }

    fn landmarks(&self) -> Vec<&str> {
        self.objects()
    }

    fn check(&self, seen: &Sighting<'_>) -> Judgement {
        seen.beside(&self.other, |other| {
            let depth_m = self.bearing().depth_m(seen.at, other.at, seen.scene);
            Judgement::of(seen.rests() && depth_m > seen.accuracy_m + other.accuracy_m)
        })
    }

    fn subgoal(&self, subject: &str, scene: &Scene) -> Subgoal {
        self.bearing().subgoal(subject, scene)
    }
}

impl<const QUARTERS: u8> fmt::Display for Side<QUARTERS> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", WORDS[usize::from(QUARTERS)], self.other)
    }
}
