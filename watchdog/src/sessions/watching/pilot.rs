//! Rows in a policy's own action space that hold the arm still, or take it to a posture.

use phy_hal::target::ActionSpace;
use phy_workspaces::geometry::Point;

use super::senses::Posture;

const GRIPPER: &str = "gripper";
const TOOL_M_S: f64 = 0.15;
const TURN_RAD_S: f64 = 0.6;
/// Of the way that is left, in one chunk, since the hand lags behind its setpoints.
const GAIN: f64 = 0.6;
/// For rows from -1 to 1, whose scale is not known: the share of their range that is used, and the error that gets it.
const DEFLECTION: f64 = 0.5;
const DEFLECTED_AT_M: f64 = 0.04;
/// Such rows are steered more often.
const CHUNK_S: f64 = 0.2;
const UNSCALED_CHUNK_S: f64 = 0.025;
/// Of a gripper's travel, beyond where it is.
const WIDER: f64 = 0.2;

#[derive(Clone, Copy, Debug)]
enum Kind {
    /// With the places of `dx`, `dy` and `dz`.
    Shifts {
        axes: [usize; 3],
        is_in_metres: bool,
    },
    Joints,
}

#[derive(Clone, Debug)]
pub(super) struct Pilot {
    space: ActionSpace,
    kind: Kind,
    gripper: Option<usize>,
    turns: Vec<usize>,
    /// A row that moves nothing: the last that was sent, without its changes.
    still: Option<Vec<f64>>,
    /// How far the rows have turned the hand since the episode began.
    turned: Vec<f64>,
}

/// The first arm's. Those of a space for several have the arm's name in front.
fn place_of(space: &ActionSpace, name: &str) -> Option<usize> {
    space.components.iter().position(|it| it.name.rsplit('.').next() == Some(name))
}

pub(super) fn gripper_of(space: &ActionSpace) -> Option<usize> {
    place_of(space, GRIPPER)
}

impl Pilot {
    /// `None` for a space whose rows it cannot read.
    pub fn new(space: ActionSpace, is_normalized: bool, is_simulated: bool) -> Option<Self> {
        let kind = if space.representation == ActionSpace::JOINT_POSITION && !is_normalized {
            Kind::Joints
        } else {
            let [x, y, z] = ActionSpace::TRANSLATION.map(|name| place_of(&space, name));
            let axes = [x?, y?, z?];
            // A simulator's range of -1 to 1 is no metres, whatever its contract says. A real robot's might be.
            let is_unit =
                space.max_translation_m.is_none() && axes.iter().all(|at| space.components[*at].max == 1.0);
            ["base", "world"].contains(&space.frame.as_str()).then_some(())?;
            Kind::Shifts { axes, is_in_metres: !(is_normalized || is_unit && is_simulated) }
        };
        let turns = Vec::from_iter(ActionSpace::ROTATION.iter().filter_map(|name| place_of(&space, name)));
        Some(Self {
            kind,
            gripper: gripper_of(&space),
            turned: vec![0.0; turns.len()],
            turns,
            still: None,
            space,
        })
    }

    pub fn rows_in(&self, seconds: f64) -> usize {
        ((seconds * self.space.control_hz).round() as usize).clamp(1, self.space.max_rows.max(1))
    }

    /// Every row that has run, whoever made it.
    pub fn note(&mut self, rows: &[Vec<f64>]) {
        for row in rows.iter().filter(|row| row.len() == self.space.components.len()) {
            self.turned.iter_mut().zip(&self.turns).for_each(|(sum, at)| *sum += row[*at]);
            let is_kept = |name: &str| matches!(self.kind, Kind::Joints) || name.ends_with(GRIPPER);
            let kept = self
                .space
                .components
                .iter()
                .zip(row)
                .map(|(it, own)| if is_kept(&it.name) { *own } else { 0.0 });
            self.still = Some(kept.collect());
        }
    }

    /// The arm may not be where the last row would have put it, as after a refusal. The fingers keep their goal.
    pub fn start_from(&mut self, now: &Posture) {
        let width = self.space.components.len();
        if let (Kind::Joints, Some(joints)) = (self.kind, now.joints.get(..width)) {
            let told = self.still.take().unwrap_or_else(|| joints.to_vec());
            let parts = self.space.components.iter().zip(joints).zip(told);
            let row = parts.map(
                |((it, at), told)| if it.name.ends_with(GRIPPER) { told } else { at.clamp(it.min, it.max) },
            );
            self.still = Some(row.collect());
        }
    }

    pub fn still(&self) -> Option<Vec<f64>> {
        let is_relative = matches!(self.kind, Kind::Shifts { .. });
        self.still.clone().or_else(|| is_relative.then(|| vec![0.0; self.space.components.len()]))
    }

    /// `widest` is the most that the gripper has been open.
    pub fn opening(&self, now: &Posture, widest: f64) -> Option<Vec<f64>> {
        let (mut row, at) = (self.still()?, self.gripper?);
        let wanted = match self.kind {
            Kind::Shifts { .. } => -1.0,
            Kind::Joints => widest.max(now.joints.get(at).map_or(1.0, |share| share + WIDER)),
        };
        row[at] = wanted.max(self.space.components[at].min).min(self.space.components[at].max);
        Some(row)
    }

    /// What is left of the way, in seconds at full speed. With `turns_back`, the hand is to be as at the start.
    pub fn left_s(&self, now: &Posture, to: &Posture, turns_back: bool) -> f64 {
        match self.kind {
            Kind::Shifts { is_in_metres, .. } => {
                let most_s = if is_in_metres { TURN_RAD_S } else { DEFLECTION * self.space.control_hz };
                let turn = if turns_back { length(&self.turned) / most_s } else { 0.0 };
                now.hand.distance(to.hand) / TOOL_M_S + turn
            }
            Kind::Joints => {
                self.joint_changes(to).iter().fold(0.0, |most: f64, it| most.max(it.abs())) / TURN_RAD_S
            }
        }
    }

    /// Whether the hand is there, give or take `slack_m`.
    pub fn has_arrived(&self, now: &Posture, to: &Posture, turns_back: bool, slack_m: f64) -> bool {
        self.left_s(now, to, turns_back)
            <= if matches!(self.kind, Kind::Joints) { 1e-6 } else { slack_m / TOOL_M_S }
    }

    fn joint_changes(&self, to: &Posture) -> Vec<f64> {
        let parts = self.space.components.iter().zip(self.still.iter().flatten()).zip(&to.joints);
        let change = |((it, from), to): ((&phy_workspaces::chunk::Component, &f64), &f64)| {
            if it.name.ends_with(GRIPPER) { 0.0 } else { to.clamp(it.min, it.max) - from }
        };
        parts.map(change).collect()
    }

    /// The next chunk on the way.
    pub fn toward(&self, now: &Posture, to: &Posture, turns_back: bool) -> Option<Vec<Vec<f64>>> {
        let (mut row, control_hz) = (self.still()?, self.space.control_hz);
        let Kind::Shifts { axes, is_in_metres } = self.kind else {
            let (changes, rows) = (self.joint_changes(to), self.left_s(now, to, false) * control_hz);
            let after = |count: usize| {
                let share = (count as f64 / rows).min(1.0);
                Vec::from_iter(row.iter().zip(&changes).map(|(from, change)| from + share * change))
            };
            return Some((1..=self.rows_in(CHUNK_S).min(rows.ceil() as usize).max(1)).map(after).collect());
        };
        let rows = self.rows_in(if is_in_metres { CHUNK_S } else { UNSCALED_CHUNK_S });
        let (gain, most_shift, most_turn) = match is_in_metres {
            true => (GAIN / rows as f64, TOOL_M_S / control_hz, TURN_RAD_S / control_hz),
            false => (DEFLECTION / DEFLECTED_AT_M, DEFLECTION, DEFLECTION),
        };
        let [from, to] = [now.hand, to.hand].map(|Point { x, y, z }| [x, y, z]);
        let shift = [0, 1, 2].map(|axis| gain * (to[axis] - from[axis]));
        self.put(&mut row, &axes, &shift, most_shift, self.space.max_translation_m);
        if turns_back {
            let turn = Vec::from_iter(self.turned.iter().map(|sum| -sum / rows as f64));
            self.put(&mut row, &self.turns, &turn, most_turn, self.space.max_rotation_rad);
        }
        Some(vec![row; rows])
    }

    /// Shortens a change until every limit allows it.
    fn put(&self, row: &mut [f64], places: &[usize], change: &[f64], most: f64, limit: Option<f64>) {
        let ranges = places.iter().zip(change).map(|(at, part)| {
            let range = &self.space.components[*at];
            (if *part < 0.0 { -range.min } else { range.max }) / part.abs()
        });
        let share =
            ranges.fold((most.min(limit.unwrap_or(most)) / length(change)).min(1.0), f64::min).max(0.0);
        places.iter().zip(change).for_each(|(at, part)| row[*at] = share * part);
    }
}

fn length(parts: &[f64]) -> f64 {
    parts.iter().fold(0.0, |length, part| part.hypot(length))
}
