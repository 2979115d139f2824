use serde::{Deserialize, Serialize};

use crate::geometry::{Bounds, Point};

/// What a robot must never exceed. The gate checks goals against these, and every tick checks measurements.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    /// Where the base's centre and the tools may be.
    pub workspace: Option<Bounds>,
    pub keep_out: Vec<Zone>,
    pub joints: Vec<JointRange>,
    pub base_speed_m_s: Option<f64>,
    pub base_acceleration_m_s2: Option<f64>,
    /// Relative to the base.
    pub tool_speed_m_s: Option<f64>,
    /// The force that a hand may press with on anything that it does not hold.
    pub force_n: Option<f64>,
    pub payload_kg: Option<f64>,
    /// The free floor that a moving base needs on the side that it moves toward.
    pub clearance_m: Option<Clearance>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Zone {
    pub name: String,
    #[serde(flatten)]
    pub bounds: Bounds,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JointRange {
    pub name: String,
    pub min: f64,
    pub max: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Clearance {
    pub front: f64,
    pub left: f64,
    pub back: f64,
    pub right: f64,
}

impl Clearance {
    pub fn all_round(metres: f64) -> Self {
        Self { front: metres, left: metres, back: metres, right: metres }
    }

    pub fn widest(&self) -> f64 {
        self.front.max(self.left).max(self.back).max(self.right)
    }

    /// Each side with its name, anticlockwise from the front.
    pub fn sides(&self) -> [(&'static str, f64); 4] {
        [("front", self.front), ("left", self.left), ("back", self.back), ("right", self.right)]
    }
}

impl Limits {
    /// Whether a base of this radius may stand at a place; if not, why.
    pub fn allows_base(&self, place: Point, radius: f64) -> Result<(), String> {
        if let Some(Bounds { min, max }) = self.workspace.filter(|workspace| !workspace.covers(place)) {
            return Err(format!(
                "outside the workspace (x {} to {}, y {} to {} m)",
                min.x, max.x, min.y, max.y
            ));
        }
        self.outside_zones(|zone| zone.footprint().distance(place) < radius)
    }

    /// Whether a tool may be at a point, give or take `slack` metres; if not, why.
    pub fn allows_tool(&self, point: Point, slack: f64) -> Result<(), String> {
        if let Some(Bounds { min, max }) =
            self.workspace.filter(|bounds| !bounds.grown(slack).contains(point))
        {
            return Err(format!("outside the workspace ({min} to {max} m)"));
        }
        self.outside_zones(|zone| zone.grown(-slack).contains(point))
    }

    fn outside_zones(&self, touches: impl Fn(&Bounds) -> bool) -> Result<(), String> {
        match self.keep_out.iter().find(|zone| touches(&zone.bounds)) {
            Some(zone) => Err(format!("inside the keep-out zone `{}`", zone.name)),
            None => Ok(()),
        }
    }
}
