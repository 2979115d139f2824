//! The space that a chain's profile declares: the largest shell about its shoulder in which the solver succeeds.

use phy_model::geometry::round;

use phy_model::profile;
use phy_model::robot::ArmModel;

use super::posture::Resting;

/// Samples to one length of the arm, outward. They are twice as far apart upward.
const SAMPLES: u32 = 32;
/// A profile declares nothing nearer to the shoulder's vertical than this.
const NEAREST_M: f64 = 0.05;

/// The fields are those of a profile's arm.
#[derive(Clone, Copy, Debug)]
pub struct Envelope {
    pub reach_m: [f64; 2],
    pub nearest_m: f64,
    pub hand_m: f64,
    pub max_bearing: f64,
    pub height_m: [f64; 2],
}

/// The radii between which the fingers get to one height.
struct Row {
    z: f64,
    radii: Option<[f64; 2]>,
}

impl Envelope {
    /// As a profile has it, for an arm whose fingers close on up to `opening_m`.
    pub fn declared(&self, model: &ArmModel, opening_m: f64) -> profile::Arm {
        let Self { reach_m, nearest_m, hand_m, max_bearing, height_m } = *self;
        let (name, shoulder, approach) = (model.name.clone(), model.shoulder, model.approach);
        profile::Arm {
            name,
            shoulder,
            reach_m,
            nearest_m,
            hand_m,
            approach,
            max_bearing,
            height_m,
            opening_m,
        }
    }

    pub(super) fn of(resting: &Resting<'_>, least_hand_m: f64) -> Option<Self> {
        let (length_m, shoulder_z) = (resting.stance.length_m, resting.shoulder.z);
        let step_m = length_m / f64::from(SAMPLES);
        let lowest = (resting.stowed.z - length_m).max(0.0);
        let heights = (0..).map(|row| lowest + 2.0 * step_m * f64::from(row));
        let rows: Vec<Row> = heights
            .take_while(|z| *z < resting.stowed.z + 0.3 * length_m)
            .map(|z| Row { z, radii: longest_run(step_m, |radius| resting.works_at(radius, z)) })
            .collect();
        let spans = (0..rows.len()).flat_map(|low| (low + 1..rows.len()).map(move |high| low..=high));
        // Where the wrist is, no file says, so the hand is taken to be as long as fits best.
        let hands = (0..12).map(|steps| round(least_hand_m + step_m * f64::from(steps), 3));
        let shells = spans.flat_map(|span| hands.clone().map(move |hand_m| (span.clone(), hand_m)));
        let fitted = shells.filter_map(|(span, hand_m)| {
            let rows = &rows[span];
            // An arm with a sideways offset leaves a column free about its shoulder's vertical, at every height.
            let columns = rows.iter().filter_map(|row| Some(row.radii?[0])).chain([0.0]);
            let shells =
                columns.filter_map(|column| Some((column, shell(rows, shoulder_z - hand_m, column)?)));
            let (column, ([near, far], area)) = shells.max_by(|a, b| a.1.1.total_cmp(&b.1.1))?;
            let envelope = Self {
                reach_m: [round(near + 0.0005, 3), round(far - 0.0005, 3)],
                nearest_m: if column > 0.0 { round(column + 0.0005, 3) } else { 0.0 },
                hand_m,
                max_bearing: resting.max_bearing,
                height_m: [round(rows.first()?.z + 0.0004, 3), round(rows.last()?.z - 0.0004, 3)],
            };
            Some((area, envelope))
        });
        // Most arms stand on the table that they work at, so a shell that takes in the space above it comes first.
        let mount_m = resting.stance.mount_m;
        let is_over_table = |Self { height_m: [low, high], .. }: &Self| {
            *low < mount_m + 0.005 && *high > mount_m + 0.25 * length_m
        };
        let best =
            fitted.max_by(|a, b| is_over_table(&a.1).cmp(&is_over_table(&b.1)).then(a.0.total_cmp(&b.0)));
        best.map(|(_, envelope)| envelope)
    }
}

/// The widest span of radii that all work, drawn in by half a step for what lies between the samples.
fn longest_run(step_m: f64, works: impl Fn(f64) -> bool) -> Option<[f64; 2]> {
    let samples: Vec<(f64, bool)> = (0..=SAMPLES)
        .map(|sample| NEAREST_M + step_m * f64::from(sample))
        .map(|radius| (radius, works(radius)))
        .collect();
    let run = samples.split(|(_, works)| !works).max_by_key(|run| run.len()).filter(|run| run.len() > 2)?;
    let (near, far) = (run.first()?.0, run.last()?.0);
    Some([if near > NEAREST_M { near + step_m / 2.0 } else { 0.0 }, far - step_m / 2.0])
}

/// The radii of the thickest shell about a height that keeps within the rows outside a column, and how much of them it covers.
fn shell(rows: &[Row], center_z: f64, column: f64) -> Option<([f64; 2], f64)> {
    let (mut near, mut far) = (2.0 * NEAREST_M, f64::MAX);
    for row in rows {
        let ([inner, outer], up) = (row.radii?, row.z - center_z);
        near = if inner > column { near.max(inner.hypot(up)) } else { near };
        far = far.min(outer.hypot(up));
    }
    let across = |radius: f64, row: &Row| (radius.powi(2) - (row.z - center_z).powi(2)).max(0.0).sqrt();
    let area: f64 = rows.iter().map(|row| (across(far, row) - across(near, row).max(column)).max(0.0)).sum();
    (area > 0.0).then_some(([near, far], area))
}
