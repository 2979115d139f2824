//! The recorded motion of a run, thinned out for the export.

use phy_workspaces::figure::Solid;
use phy_workspaces::time::clock_face;
use phy_workspaces::trajectory::{self, RobotFrame, Trajectory};

/// A longer run or a larger world gets fewer frames a second.
const FRAMES: std::ops::RangeInclusive<usize> = 50..=1500;
const MAX_SOLIDS: usize = 300_000;
/// Solids are sent in groups, and a group only when it has changed.
const GROUP: usize = 8;

#[derive(Default)]
pub(super) struct Motion {
    pub frames: Vec<Frame>,
}

pub(super) struct Frame {
    pub seconds: f64,
    pub robots: Vec<RobotFrame>,
    /// By the group's number. A group that is gone is empty.
    pub changes: Vec<(usize, Vec<Solid>)>,
    /// Each mesh has a frame of its own, so that it is sent once. These are new or gone, by their number.
    pub meshes: Vec<(usize, Option<Solid>)>,
    pub moved_meshes: Vec<(usize, Solid)>,
}

impl Motion {
    /// What is missing of the run up to `end_s`, when its last action ended, is named in `gaps`.
    pub fn of(trajectory: &Trajectory, tick_s: f64, end_s: f64, gaps: &mut Vec<String>) -> Self {
        let Some(last) = trajectory.last_tick() else {
            gaps.push("no motion is shown: it was not recorded".to_owned());
            return Self::default();
        };
        let face = |tick: u64| clock_face(tick as f64 * tick_s);
        let missing = trajectory.gaps((end_s / tick_s).round() as u64);
        gaps.extend(
            missing.iter().map(|gap| {
                format!("the motion from {} to {} was not recorded", face(gap.start), face(gap.end))
            }),
        );
        let (mut motion, mut shown, mut next_tick) = (Self::default(), <[Vec<Solid>; 2]>::default(), 0);
        for (index, segment) in trajectory.segments().iter().enumerate() {
            let frames = segment.frames().unwrap_or_else(|damage| {
                gaps.push(format!("the motion around {} is damaged", face(damage.tick)));
                Vec::new()
            });
            let count = frames.len();
            for (place, trajectory::Frame { tick, robots, figure, .. }) in frames.into_iter().enumerate() {
                let is_last = index + 1 == trajectory.segments().len() && place + 1 == count;
                // A real robot is not filmed while it stands, so the frame in which it came to rest must stay.
                let is_resting = figure.is_belief && robots.iter().all(|robot| !robot.is_moving);
                if tick < next_tick && !is_last && !is_resting {
                    continue;
                }
                let most = (MAX_SOLIDS / figure.solids.len().max(1)).clamp(*FRAMES.start(), *FRAMES.end());
                next_tick = tick.saturating_add(last.div_ceil(most as u64).max(1));
                let (meshes, plain): (Vec<Solid>, _) =
                    figure.solids.iter().cloned().partition(|solid| solid.mesh.is_some());
                let moved = meshes
                    .iter()
                    .cloned()
                    .enumerate()
                    .filter(|(number, new)| shown[1].get(*number) != Some(new));
                motion.frames.push(Frame {
                    seconds: tick as f64 * tick_s,
                    robots,
                    changes: changes(&shown[0], &plain),
                    meshes: replaced(&shown[1], &meshes),
                    moved_meshes: moved.collect(),
                });
                shown = [plain, meshes];
            }
        }
        motion
    }
}

fn replaced(old: &[Solid], new: &[Solid]) -> Vec<(usize, Option<Solid>)> {
    let look = |solids: &[Solid], number: usize| solids.get(number).map(|solid| (solid.form, solid.color));
    let numbers = (0..old.len().max(new.len())).filter(|number| look(old, *number) != look(new, *number));
    numbers.map(|number| (number, new.get(number).cloned())).collect()
}

fn changes(old: &[Solid], new: &[Solid]) -> Vec<(usize, Vec<Solid>)> {
    let changed = |number: usize| {
        let [old, new] = [old, new].map(|solids| solids.chunks(GROUP).nth(number).unwrap_or_default());
        (old != new).then(|| (number, new.to_vec()))
    };
    (0..old.len().max(new.len()).div_ceil(GROUP)).filter_map(changed).collect()
}
