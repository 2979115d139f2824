//! Where things can be: the table, and what is known to stand on it.

use glamx::{Vec2, Vec3};
use phy_model::scene::Node;

use super::solid::{LEVEL_M, Solid, on_level};
use crate::image::Pinhole;

/// How far past the table's declared edge a thing is still looked for.
const BRINK_M: f32 = 0.03;
/// The same from the camera, which sees nothing useful toward the horizon.
const FURTHEST_M: f32 = 3.0;
/// A thing covers another only if it is nearer by this much.
pub(super) const BEFORE_M: f32 = 0.004;

#[derive(Clone, Copy)]
pub(super) struct Placed {
    pub solid: Solid,
    /// A thing that is only believed to be there has none.
    pub paint: Option<u8>,
}

pub(super) struct Places {
    pub camera: Pinhole,
    table_z: f32,
    /// With none, it has no edge.
    tables: Vec<Solid>,
    pub things: Vec<Placed>,
}

impl Places {
    /// `believed` are taken at their word.
    pub fn new<'a>(camera: Pinhole, table_z: f32, believed: impl Iterator<Item = &'a Node>) -> Self {
        let solids = believed.filter(|node| !node.missing).map(Solid::of).filter(|it| it.width() > 0.0);
        let (tables, things): (Vec<Solid>, Vec<Solid>) =
            solids.partition(|it| it.top() < table_z + LEVEL_M / 2.0);
        let things = things.into_iter().map(|solid| Placed { solid, paint: None }).collect();
        Self { camera, table_z, tables, things }
    }

    fn is_over_table(&self, place: Vec3) -> bool {
        let is_over = |table: &Solid| table.ground_distance(place) < BRINK_M;
        place.distance(self.camera.eye) < FURTHEST_M
            && (self.tables.is_empty() || self.tables.iter().any(is_over))
    }

    pub fn shows_table(&self, at: Vec2) -> bool {
        on_level(&self.camera, at, self.table_z).is_some_and(|place| self.is_over_table(place))
    }

    /// A thing on each level that may bear it, with its middle at a place in the picture.
    pub fn stands(&self, thing: Solid, at: Vec2) -> Vec<Solid> {
        let stand =
            |level: f32| Some(Solid { center: on_level(&self.camera, at, level + thing.half.z)?, ..thing });
        let on_thing = |Placed { solid, .. }: &Placed| {
            stand(solid.level()?).filter(|it| solid.ground_distance(it.center) < thing.half.length())
        };
        let mut stands = Vec::from_iter(stand(self.table_z).filter(|it| self.is_over_table(it.center)));
        for stand in self.things.iter().filter_map(on_thing) {
            if stands.iter().all(|other| (other.center.z - stand.center.z).abs() > LEVEL_M / 2.0) {
                stands.push(stand);
            }
        }
        stands
    }

    /// Whether something bears it there, and nothing is in its way.
    pub fn admits(&self, thing: &Solid) -> bool {
        let is_at = |level: f32| (level - thing.bottom()).abs() < LEVEL_M;
        let solids = || self.things.iter().map(|it| &it.solid);
        let bears = |it: &Solid| it.level().is_some_and(is_at) && it.ground_distance(thing.center) < 0.0;
        let is_on_table = is_at(self.table_z) && self.is_over_table(thing.center);
        (is_on_table || solids().any(bears)) && solids().all(|it| thing.is_clear_of(it))
    }

    /// The first thing that a line of sight meets, and at what depth.
    pub fn first(&self, at: Vec2) -> Option<(f32, &Placed)> {
        let ray = self.camera.ray(at);
        let hits = self.things.iter().filter_map(|it| Some((it.solid.hit(self.camera.eye, ray)?, it)));
        hits.min_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// What a place in the picture should show, by the things that have been found.
    pub fn paint_at(&self, at: Vec2) -> Option<u8> {
        self.first(at)?.1.paint
    }

    /// Whether it shows a thing that may have any colour.
    pub fn is_unpainted_at(&self, at: Vec2) -> bool {
        self.first(at).is_some_and(|(_, it)| it.paint.is_none())
    }

    /// Whether anything is before a thing, at a place in the picture.
    pub fn covers(&self, thing: &Solid, at: Vec2) -> bool {
        let own = || thing.hit(self.camera.eye, self.camera.ray(at));
        self.first(at).is_some_and(|(other, _)| own().is_some_and(|own| other < own - BEFORE_M))
    }
}
