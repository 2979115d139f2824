//! The motion of a simulated run, from playing its tape again.

use phy_sim::Simulator;
use phy_watchdog::{Driver, Playback};
use phy_workspaces::Problem;
use phy_workspaces::figure::Solid;
use phy_workspaces::geometry::Pose;
use phy_workspaces::journal::Journal;

use crate::host::Stage;

const SHORTEST_INTERVAL_S: f64 = 0.1;
/// A longer run or a larger world gets fewer frames a second.
const FRAMES: std::ops::RangeInclusive<usize> = 50..=1500;
const MAX_SOLIDS: usize = 300_000;
/// Solids are sent in groups, and a group only when it has changed.
const GROUP: usize = 8;

#[derive(Default)]
pub(super) struct Film {
    pub robots: Vec<String>,
    pub frames: Vec<Frame>,
}

pub(super) struct Frame {
    pub seconds: f64,
    /// In the order of `robots`.
    pub poses: Vec<Pose>,
    /// By the group's number. A group that is gone is empty.
    pub changes: Vec<(usize, Vec<Solid>)>,
}

impl Film {
    pub fn shoot(stage: &Stage, journal: &Journal) -> Result<Self, Problem> {
        let mut simulator = Simulator::new(&stage.scenario, stage.seed);
        let mut playback = Playback::open(&simulator, journal)?;
        let robots: Vec<String> = simulator.profiles().into_iter().map(|profile| profile.id).collect();
        let solids_of = |simulator: &Simulator| simulator.figure().unwrap_or_default().solids;
        let most = (MAX_SOLIDS / solids_of(&simulator).len().max(1)).clamp(*FRAMES.start(), *FRAMES.end());
        let (clock, last) = (simulator.clock(), playback.last_tick());
        let interval = clock.ticks(SHORTEST_INTERVAL_S).max(last.div_ceil(most as u64)).max(1);
        let (mut frames, mut shown) = (Vec::new(), Vec::new());
        for tick in (0..last).step_by(interval as usize).chain([last]) {
            playback.advance(&mut simulator, tick)?;
            let solids = solids_of(&simulator);
            frames.push(Frame {
                seconds: clock.seconds(tick),
                poses: (0..robots.len()).map(|robot| simulator.state(robot).pose).collect(),
                changes: changes(&shown, &solids),
            });
            shown = solids;
        }
        Ok(Self { robots, frames })
    }
}

fn changes(old: &[Solid], new: &[Solid]) -> Vec<(usize, Vec<Solid>)> {
    let changed = |number: usize| {
        let [old, new] = [old, new].map(|solids| solids.chunks(GROUP).nth(number).unwrap_or_default());
        (old != new).then(|| (number, new.to_vec()))
    };
    (0..old.len().max(new.len()).div_ceil(GROUP)).filter_map(changed).collect()
}
