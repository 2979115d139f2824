//! Faults that wait for their occasion, and then change the world and nothing else.
//!
//! No robot is told. What follows is up to the physics, the sensors and the agent.

use std::collections::{BTreeMap, BTreeSet};

use phy_workspaces::action::{Outcome, Status};
use phy_workspaces::chemistry::{Label, Solution};
use phy_workspaces::geometry::{Point, wrap_angle};
use phy_workspaces::profile::Command;
use serde::{Deserialize, Serialize};

use super::optics::Impairments;
use super::{Puddle, Roadblock, World};
use crate::noise::{Noise, Stream};
use crate::scenario::{Fault, Mishap};
use crate::ticks;

/// Longer than one look around, so that it takes a search to find the thing again.
const OVERLOOKED_S: f64 = 1.6;
/// From the start of a motion: when the driver falls silent, and when it answers again.
const SILENCE_S: [f64; 2] = [0.5, 0.8];
/// How far to either side of its line a reflection blinds a camera.
const GLARE_RAD: f64 = 0.2;
const TURNED_RAD: [f64; 2] = [0.6, 1.0];

/// What has happened so far. It is part of a snapshot, so that no fault strikes twice.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Mishaps {
    /// How many occasions each fault has had.
    occasions: BTreeMap<usize, u32>,
    struck: BTreeSet<usize>,
    /// Objects that no camera detects, each until a tick.
    overlooked: Vec<(usize, u64)>,
    /// Objects that glare, each along a bearing.
    glaring: Vec<(usize, f64)>,
    damaged: BTreeSet<usize>,
    /// The stock whose next stroke comes out short, and by what share.
    short: Option<(usize, f64)>,
    silence: Option<[u64; 2]>,
    pub roadblocks: Vec<Roadblock>,
    pub puddles: Vec<Puddle>,
    /// Those that have left the store, and where each was set down.
    pub look_alikes: Vec<(usize, Point)>,
    pub(super) sight: Impairments,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Moment {
    Asked,
    /// The hand is on its way to where the camera saw the object.
    Committed,
    Done,
}

impl World {
    pub fn is_overlooked(&self, object: usize) -> bool {
        self.mishaps.overlooked.iter().any(|&(which, until)| which == object && self.tick < until)
    }

    pub fn glares(&self, object: usize, eye: Point) -> bool {
        let bearing = self.objects[object].center(&self.physics).bearing_to(eye);
        let blinds =
            |&(which, along): &(usize, f64)| which == object && wrap_angle(bearing - along).abs() < GLARE_RAD;
        self.mishaps.glaring.iter().any(blinds)
    }

    pub fn is_damaged(&self, object: usize) -> bool {
        self.objects[object].spec.is_damaged || self.mishaps.damaged.contains(&object)
    }

    /// The share of a stroke from this stock that the pipette fails to draw.
    pub fn shortfall(&self, stock: usize) -> f64 {
        let once = self.mishaps.short.filter(|(which, _)| *which == stock);
        once.map_or(self.objects[stock].shortfall, |(_, fraction)| fraction)
    }

    pub fn is_silent(&self) -> bool {
        self.mishaps.silence.is_some_and(|[from, to]| (from..to).contains(&self.tick))
    }
}

/// One robot's command, as the occasion for faults.
pub(crate) struct Trigger<'a> {
    pub faults: &'a [Fault],
    pub world: &'a mut World,
    pub robot: usize,
    pub command: &'a Command,
}

impl Trigger<'_> {
    /// `true` if any fault has struck.
    pub fn fire(&mut self, moment: Moment, mut outcome: Option<&mut Outcome>) -> bool {
        if moment == Moment::Asked && self.command.action_type() == "dispense" {
            self.world.mishaps.short = None;
        }
        let struck = self.world.mishaps.struck.len();
        // What is in the hand already is out of harm's way.
        let is_free = |name: &&str| self.command.action_type() != "pour" || *name == "target";
        let named = ["object", "source", "target"]
            .into_iter()
            .filter(is_free)
            .find_map(|name| self.command.word(name));
        let subject = named.and_then(|id| self.world.index_of(id));
        for (index, fault) in self.faults.iter().enumerate() {
            let Fault::Waiting { mishap, object, nth } = *fault else { continue };
            let is_due = !self.world.mishaps.struck.contains(&index)
                && object.is_none_or(|object| Some(object) == subject || mishap == Mishap::Disturbed)
                && self.suits(mishap, moment, subject, object.is_some());
            if !is_due {
                continue;
            }
            let count = self.world.mishaps.occasions.entry(index).or_default();
            *count = count.saturating_add(1);
            if *count >= nth && self.strike((index, mishap), subject, outcome.as_deref_mut()).is_some() {
                self.world.mishaps.struck.insert(index);
            }
        }
        self.world.mishaps.struck.len() > struck
    }

    fn suits(&self, mishap: Mishap, moment: Moment, subject: Option<usize>, is_tied: bool) -> bool {
        const MOTIONS: &[&str] =
            &["navigate_to", "pick", "place", "open", "close", "dispense", "stand_up", "pour"];
        let (when, actions): (Moment, &[&str]) = match mishap {
            Mishap::WeakGrip | Mishap::Missing => (Moment::Committed, &["pick", "stand_up"]),
            Mishap::Moved => (Moment::Committed, &["pick", "stand_up", "pour"]),
            Mishap::Knocked | Mishap::Turned => (Moment::Done, &["place"]),
            Mishap::BlockedPath => (Moment::Committed, &["navigate_to"]),
            // A reference buffer is only ever measured.
            Mishap::SpoiledStock { .. } if is_tied => (Moment::Committed, &["dispense", "measure_ph"]),
            Mishap::ShortStroke { .. } | Mishap::SpoiledStock { .. } => (Moment::Committed, &["dispense"]),
            Mishap::MissedDetection | Mishap::Occluder | Mishap::LookAlike => {
                (Moment::Asked, &["pick", "scan"])
            }
            Mishap::DimLight | Mishap::ColouredLight | Mishap::BumpedCamera | Mishap::FrozenFrame => {
                return moment == Moment::Asked;
            }
            Mishap::Disturbed => return moment == Moment::Done && self.command.disturbs().next().is_some(),
            Mishap::Glare | Mishap::Damaged => (Moment::Asked, &["scan"]),
            Mishap::Dropout => (Moment::Committed, MOTIONS),
            Mishap::LostReply => (Moment::Done, MOTIONS),
        };
        let action = self.command.action_type();
        let is_loose = subject.is_some_and(|object| self.world.objects[object].spec.kind.is_loose());
        when == moment && actions.contains(&action) && (action != "scan" || is_loose)
    }

    /// `None` when the world has no room for it now.
    fn strike(
        &mut self,
        (index, mishap): (usize, Mishap),
        subject: Option<usize>,
        outcome: Option<&mut Outcome>,
    ) -> Option<()> {
        let world = &mut *self.world;
        let mut dice = Noise::new(world.seed, Stream::Faults, self.robot, world.tick);
        match mishap {
            Mishap::WeakGrip => world.robots[self.robot].is_weakened = true,
            Mishap::Moved => world.nudge(subject?).ok()?,
            Mishap::Missing => world.carry_off(subject?, &mut dice)?,
            Mishap::Knocked => world.knock_off(subject?, self.robot)?,
            Mishap::Turned => {
                world.turn(subject?, dice.between(TURNED_RAD[0], TURNED_RAD[1]) * dice.within(1.0).signum())
            }
            Mishap::BlockedPath => world.block_way(self.robot, self.command.point()?)?,
            Mishap::ShortStroke { fraction } => world.mishaps.short = Some((subject?, fraction)),
            Mishap::SpoiledStock { fraction } => {
                let liquid = &mut world.objects[subject?].liquid;
                let lost = liquid.draw(liquid.ml() * fraction);
                liquid.lower = liquid.lower.plus(Solution::from_label(&Label::new(), lost.ml()));
            }
            Mishap::MissedDetection => {
                world.mishaps.overlooked.push((subject?, world.tick + ticks(OVERLOOKED_S)));
            }
            Mishap::Glare => {
                let eye = world.robots[self.robot].eye(&world.physics);
                let bearing = world.objects[subject?].center(&world.physics).bearing_to(eye);
                world.mishaps.glaring.push((subject?, bearing));
            }
            // The crack was there all along, so it cannot be in an item that a camera has shown to be whole.
            Mishap::Damaged => {
                world.mishaps.damaged.extend([subject.filter(|object| !world.views.clear.contains(object))?])
            }
            Mishap::DimLight => world.dim_light(&mut dice),
            Mishap::ColouredLight => world.color_light(&mut dice),
            Mishap::BumpedCamera => world.bump_camera(self.robot, &mut dice),
            Mishap::FrozenFrame => world.freeze_frame(self.robot, &mut dice),
            Mishap::Occluder => world.occlude(subject?, self.robot, &mut dice),
            Mishap::LookAlike => world.bring_look_alike(&self.faults[..=index], self.robot)?,
            Mishap::Disturbed => {
                let in_work = Vec::from_iter(self.command.refs().filter_map(|(id, _)| world.index_of(id)));
                let chosen = self.faults[index].object();
                let may_be_it = |thing| !in_work.contains(&thing) && chosen.is_none_or(|it| it == thing);
                world.disturb(may_be_it, self.robot, &mut dice)?
            }
            Mishap::Dropout => {
                world.mishaps.silence = Some(SILENCE_S.map(|seconds| world.tick + ticks(seconds)))
            }
            Mishap::LostReply => {
                *outcome? =
                    Outcome { status: Status::Unknown, ..Outcome::failed("The robot's reply was lost") }
            }
        }
        Some(())
    }
}
