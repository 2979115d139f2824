//! The faults that a scenario may state.

use phy_workspaces::Problem;
use phy_workspaces::chemistry::{Label, Solute, Solution};
use phy_workspaces::geometry::Point;
use phy_workspaces::text::toml::Table;

use super::ObjectSpec;
use super::describing::checked_label;
use super::format::{self, FaultKind};
use super::goals::{LOOSE, Need, VESSEL, find};

/// Where the world differs from what it seems to be. Numbers are places in the scenario's objects.
#[derive(Clone, Debug)]
pub(crate) enum Fault {
    Residue {
        vessel: usize,
        solution: Solution,
    },
    ProbeDrift {
        offset: f64,
    },
    ShortDose {
        stock: usize,
        fraction: f64,
    },
    Slippery {
        object: usize,
        friction: f64,
    },
    /// A crate that is on no map stands here from the start.
    Roadblock {
        at: Point,
    },
    /// Strikes once: at its `nth` occasion, or at the first later one that has room for it.
    Waiting {
        mishap: Mishap,
        object: Option<usize>,
        nth: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mishap {
    WeakGrip,
    Moved,
    Missing,
    Knocked,
    Turned,
    BlockedPath,
    ShortStroke {
        fraction: f64,
    },
    SpoiledStock {
        fraction: f64,
    },
    MissedDetection,
    Dropout,
    LostReply,
    Glare,
    Damaged,
    DimLight,
    ColouredLight,
    BumpedCamera,
    FrozenFrame,
    Occluder,
    /// Always tied to the object that it is a copy of.
    LookAlike,
    /// Its object is the one that is disturbed, and not the one that the action is about.
    Disturbed,
}

impl Fault {
    pub fn residue(vessel: usize, label: Option<Label>, ml: f64) -> Self {
        let label = label.unwrap_or_else(|| Label::from([(Solute::HydrochloricAcid, 1.0)]));
        Self::Residue { vessel, solution: Solution::from_label(&label, ml) }
    }

    pub fn object(&self) -> Option<usize> {
        match *self {
            Self::Residue { vessel: object, .. }
            | Self::ShortDose { stock: object, .. }
            | Self::Slippery { object, .. } => Some(object),
            Self::Waiting { object, .. } => object,
            Self::ProbeDrift { .. } | Self::Roadblock { .. } => None,
        }
    }

    /// Its `kind` in a scenario file.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Residue { .. } => "residue",
            Self::ProbeDrift { .. } => "probe_drift",
            Self::ShortDose { .. } => "short_dose",
            Self::Slippery { .. } => "slippery",
            Self::Roadblock { .. } => "blocked_path",
            Self::Waiting { mishap, .. } => match mishap {
                Mishap::WeakGrip => "weak_grip",
                Mishap::Moved => "moved",
                Mishap::Missing => "missing",
                Mishap::Knocked => "knocked",
                Mishap::Turned => "turned",
                Mishap::BlockedPath => "blocked_path",
                Mishap::ShortStroke { .. } => "short_dose",
                Mishap::SpoiledStock { .. } => "spoiled_stock",
                Mishap::MissedDetection => "missed_detection",
                Mishap::Dropout => "dropout",
                Mishap::LostReply => "lost_reply",
                Mishap::Glare => "glare",
                Mishap::Damaged => "damaged",
                Mishap::DimLight => "dim_light",
                Mishap::ColouredLight => "coloured_light",
                Mishap::BumpedCamera => "bumped_camera",
                Mishap::FrozenFrame => "frozen_frame",
                Mishap::Occluder => "occluder",
                Mishap::LookAlike => "look_alike",
                Mishap::Disturbed => "disturbed",
            },
        }
    }
}

pub(super) fn read_all(
    top: Table<'_>,
    written: &[format::Fault],
    objects: &[ObjectSpec],
) -> Result<Vec<Fault>, Problem> {
    written
        .iter()
        .enumerate()
        .map(|(index, written)| read(top.entry("faults", index), written, objects))
        .collect()
}

fn read(table: Table<'_>, fault: &format::Fault, objects: &[ObjectSpec]) -> Result<Fault, Problem> {
    let object = |need| find(table, "object", &fault.object, objects, need);
    let fraction = |usual| table.within("fraction", fault.fraction.unwrap_or(usual), 0.0..=0.9);
    let waiting = |mishap, need: Need| {
        let nth = table.within("nth", fault.nth.unwrap_or(1).into(), 1.0..=10_000.0)? as u32;
        Ok(Fault::Waiting { mishap, object: fault.object.as_ref().map(|_| object(need)).transpose()?, nth })
    };
    table.allow_only(match fault.kind {
        FaultKind::Residue => &["object", "contents", "volume_ml"],
        FaultKind::ProbeDrift => &["offset"],
        FaultKind::ShortDose | FaultKind::SpoiledStock => &["object", "fraction", "nth"],
        FaultKind::Slippery => &["object", "friction"],
        FaultKind::BlockedPath if fault.at.is_some() => &["at"],
        FaultKind::BlockedPath
        | FaultKind::Dropout
        | FaultKind::LostReply
        | FaultKind::DimLight
        | FaultKind::ColouredLight
        | FaultKind::BumpedCamera
        | FaultKind::FrozenFrame => &["nth"],
        _ => &["object", "nth"],
    })?;
    match fault.kind {
        FaultKind::Residue => {
            let label = fault.contents.clone().map(|label| checked_label(table, label)).transpose()?;
            let ml = table.within("volume_ml", fault.volume_ml.unwrap_or(0.07), 0.0..=1.0)?;
            Ok(Fault::residue(object(VESSEL)?, label, ml))
        }
        FaultKind::ProbeDrift => Ok(Fault::ProbeDrift {
            offset: table.within("offset", table.required("offset", fault.offset)?, -7.0..=7.0)?,
        }),
        FaultKind::ShortDose if fault.nth.is_some() => {
            waiting(Mishap::ShortStroke { fraction: fraction(0.2)? }, VESSEL)
        }
        FaultKind::ShortDose => Ok(Fault::ShortDose { stock: object(VESSEL)?, fraction: fraction(0.03)? }),
        FaultKind::Slippery => Ok(Fault::Slippery {
            object: object(LOOSE)?,
            friction: table.within("friction", fault.friction.unwrap_or(0.01), 0.0..=2.0)?,
        }),
        FaultKind::SpoiledStock => waiting(Mishap::SpoiledStock { fraction: fraction(0.1)? }, VESSEL),
        FaultKind::WeakGrip => waiting(Mishap::WeakGrip, LOOSE),
        FaultKind::Moved => waiting(Mishap::Moved, LOOSE),
        FaultKind::Missing => waiting(Mishap::Missing, LOOSE),
        FaultKind::Knocked => waiting(Mishap::Knocked, LOOSE),
        FaultKind::Turned => waiting(Mishap::Turned, LOOSE),
        FaultKind::BlockedPath if let Some(at) = fault.at => {
            let [x, y] = at.map(|metres| table.within("at", metres, -100.0..=100.0));
            Ok(Fault::Roadblock { at: Point::new(x?, y?, 0.0) })
        }
        FaultKind::BlockedPath => waiting(Mishap::BlockedPath, LOOSE),
        FaultKind::MissedDetection => waiting(Mishap::MissedDetection, LOOSE),
        FaultKind::Dropout => waiting(Mishap::Dropout, LOOSE),
        FaultKind::LostReply => waiting(Mishap::LostReply, LOOSE),
        FaultKind::Glare => waiting(Mishap::Glare, LOOSE),
        FaultKind::Damaged => waiting(Mishap::Damaged, LOOSE),
        FaultKind::DimLight => waiting(Mishap::DimLight, LOOSE),
        FaultKind::ColouredLight => waiting(Mishap::ColouredLight, LOOSE),
        FaultKind::BumpedCamera => waiting(Mishap::BumpedCamera, LOOSE),
        FaultKind::FrozenFrame => waiting(Mishap::FrozenFrame, LOOSE),
        FaultKind::Occluder => waiting(Mishap::Occluder, LOOSE),
        FaultKind::LookAlike if objects[object(LOOSE)?].is_solid() => waiting(Mishap::LookAlike, LOOSE),
        FaultKind::LookAlike => Err(table
            .problem("object", "a vessel, a plate or an instrument has no look-alike")
            .remedy("name a solid item")),
        FaultKind::Disturbed => waiting(Mishap::Disturbed, LOOSE),
    }
}
