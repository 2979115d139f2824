//! Snapshots of format 1, in which the belief numbered things as the world does and took holds from it.

use phy_perception::{Cells, Front, Track, Tracker};
use phy_skills::Memory;
use phy_workspaces::scene::{Node, RobotView};
use phy_workspaces::state::State;
use serde::Deserialize;

use crate::sensors::ideal;
use crate::world::{Views, World};

#[derive(Deserialize)]
pub(super) struct Belief {
    /// One for each object of the world, once it is known.
    tracks: Vec<Option<OldTrack>>,
    robots: Vec<RobotView>,
}

#[derive(Deserialize)]
struct OldTrack {
    node: Node,
    deviation_m: f64,
    support: Option<usize>,
    #[serde(default)]
    is_surprising: bool,
    grade: Option<State>,
    blind: Option<Cells>,
}

/// What a pipette held.
#[derive(Deserialize)]
pub(super) struct Load {
    pub source: usize,
    pub counted_ml: f64,
}

impl Belief {
    /// The earliest of these snapshots have no record of what cameras have really seen.
    pub fn past_views(&self) -> Views {
        let having = |holds: fn(&OldTrack) -> bool| {
            (0..self.tracks.len()).filter(|&object| self.tracks[object].as_ref().is_some_and(holds)).collect()
        };
        Views {
            close: having(|track| track.node.seen_s.is_some()),
            clear: having(|track| track.grade.is_some_and(|grade| grade.satisfies(State::Judged))),
        }
    }

    /// `world` has been restored. `sources` gives each pipette's vessel. `None` if it is of another scenario.
    pub fn migrate(self, world: &World, sources: &[(usize, usize)]) -> Option<Memory> {
        if self.tracks.len() != world.objects.len() {
            return None;
        }
        let id = |object: usize| Some(world.objects.get(object)?.spec.id.clone());
        let mut tracker = Tracker::new(Some(world.room), []);
        for (index, old) in self.tracks.into_iter().enumerate().filter_map(|(index, old)| Some((index, old?)))
        {
            let (exact, is_held) = (ideal::exact_track(world, index), world.holders(index).next().is_some());
            let is_read = world.objects[index].spec.printed.as_ref() == Some(&old.node.class);
            let mut track = Track {
                node: old.node,
                deviation_m: old.deviation_m,
                support: old
                    .support
                    .map_or(Some(None), |support| id(support).map(Some))?
                    .filter(|_| !is_held),
                is_surprising: old.is_surprising,
                front_doubt: is_read.then_some(Front::DOUBT_RAD),
                grade: old.grade,
                blind: old.blind,
                drawn_from: sources
                    .iter()
                    .find(|(pipette, _)| *pipette == index)
                    .and_then(|(_, source)| id(*source)),
                ..exact.clone()
            };
            // That belief had a held thing wherever the world had it.
            if is_held {
                let yaw = if is_read { world.objects[index].yaw(&world.physics) } else { 0.0 };
                (track.node.center, track.node.yaw) = (exact.node.center, yaw);
            }
            tracker.insert(track);
        }
        ideal::take_holds(world, &mut tracker);
        Some(Memory { tracker, robots: self.robots })
    }
}
