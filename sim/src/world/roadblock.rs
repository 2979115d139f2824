//! Things left standing in a robot's way, which no map shows until a robot comes upon them.

use phy_workspaces::geometry::{Footprint, Point, Pose};
use serde::{Deserialize, Serialize};

use super::World;
use crate::part::upright;
use crate::scenario::{Fault, Kind, Mishap, ObjectSpec, Scenario};

const SIZE: Point = Point::new(0.4, 0.4, 0.5);
/// Where what a fault brings waits for its turn, out of every sight and reach.
pub(super) const STORE: Point = Point::new(0.0, 0.0, -5.0);
/// The free floor that it leaves round robots, and in front of furniture that they work at.
const BERTH_M: f64 = 0.45;
const WORKING_ROOM_M: f64 = 1.2;
/// The gap at which a robot's range sensors tell it from the mapped furniture.
const NOTICED_M: f64 = 0.4;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Roadblock {
    object: usize,
    pose: Pose,
    is_noticed: bool,
}

/// One block for each fault that needs one.
pub(super) fn spares(scenario: &Scenario) -> Vec<ObjectSpec> {
    let needs_one = |fault: &&Fault| {
        matches!(fault, Fault::Waiting { mishap: Mishap::BlockedPath, .. } | Fault::Roadblock { .. })
    };
    let spare = |(_, id): (&Fault, String)| ObjectSpec {
        is_mapped: false,
        color: [226, 110, 30],
        ..ObjectSpec::plain(&id, Kind::Block, STORE, SIZE)
    };
    scenario.faults.iter().filter(needs_one).zip(free_ids(scenario, "obstacle")).map(spare).collect()
}

/// Numbered ids that nothing in the scenario has.
pub(super) fn free_ids(scenario: &Scenario, stem: &str) -> impl Iterator<Item = String> {
    let robots = scenario.robots.iter().map(|robot| &robot.profile.id);
    let taken = scenario.objects.iter().map(|object| &object.id).chain(robots);
    (1..)
        .map(move |number: u32| format!("{stem}_{number}"))
        .filter(move |id| taken.clone().all(|other| other != id))
}

impl ObjectSpec {
    pub fn is_in_store(&self) -> bool {
        self.z == STORE.z
    }
}

impl World {
    /// Sets up the blocks that stand from the start.
    pub(super) fn block_places(&mut self, faults: &[Fault]) {
        for fault in faults {
            let spare = self.objects.iter().position(|object| object.spec.is_in_store());
            if let (Fault::Roadblock { at }, Some(object)) = (fault, spare) {
                self.set_up(Roadblock { object, pose: Pose::new(at.x, at.y, 0.0), is_noticed: false });
            }
        }
    }

    /// Puts a block on the robot's way to `goal`, where a way round it is left.
    pub fn block_way(&mut self, robot: usize, goal: Point) -> Option<()> {
        let object = self.objects.iter().position(|object| object.spec.is_in_store())?;
        let others = self.robots.iter().enumerate().filter(|(other, _)| *other != robot);
        let floor = others.fold(self.floor(robot), |floor, (_, other)| {
            let route: Vec<Point> = other.base.iter().flat_map(|base| base.corners_ahead()).collect();
            floor.with_robot(
                other.model.radius_m,
                other.pose(&self.physics).point(),
                Point::default(),
                &route,
            )
        });
        let here = self.robots[robot].pose(&self.physics).point();
        let way = floor.path(here, goal)?;
        let mut places = way.windows(2).flat_map(|leg| {
            [0.5, 0.35, 0.65].map(|share| Pose::facing(leg[0].toward(leg[1], share), leg[1]))
        });
        let pose = places.find(|&pose| {
            let block = Footprint { pose, half: [SIZE.x / 2.0, SIZE.y / 2.0], radius: 0.0 };
            let clears_robots = self.robots.iter().enumerate().all(|(index, other)| {
                let is_passing = index != robot && other.is_moving(&self.physics) && other.base.is_some();
                !is_passing
                    && block.distance(other.pose(&self.physics).point()) > other.model.radius_m + BERTH_M
            });
            let mut worked_at = self
                .objects
                .iter()
                .map(|other| &other.spec)
                .filter(|spec| spec.kind.is_furniture() && spec.surface().is_some());
            clears_robots
                && worked_at.all(|spec| spec.footprint().distance(pose.point()) > WORKING_ROOM_M)
                && floor.clone().with(block).path(here, goal).is_some()
        })?;
        self.set_up(Roadblock { object, pose, is_noticed: false })
    }

    /// `None` for a roadblock that is not of this world.
    pub fn set_up(&mut self, roadblock: Roadblock) -> Option<()> {
        let is_spare = |spec: &ObjectSpec| spec.kind == Kind::Block && !spec.is_mapped;
        let object = self.objects.get_mut(roadblock.object).filter(|object| is_spare(&object.spec))?;
        (object.spec.pose, object.spec.z) = (roadblock.pose, 0.0);
        self.physics.bodies[object.body]
            .set_position(upright(roadblock.pose.point(), roadblock.pose.yaw), true);
        self.furniture.extend(roadblock.is_noticed.then(|| object.spec.footprint()));
        self.mishaps.roadblocks.push(roadblock);
        Some(())
    }

    /// What takes up floor without being on the map.
    pub fn unmapped(&self) -> impl Iterator<Item = Footprint> {
        let unnoticed = self.mishaps.roadblocks.iter().filter(|roadblock| !roadblock.is_noticed);
        unnoticed.map(|roadblock| self.objects[roadblock.object].spec.footprint())
    }

    /// The block that this robot has just come upon. Paths lead round it from now on.
    pub fn notice_roadblock(&mut self, robot: usize) -> Option<usize> {
        let (here, radius_m) =
            (self.robots[robot].pose(&self.physics).point(), self.robots[robot].model.radius_m);
        let footprint = |roadblock: &Roadblock| self.objects[roadblock.object].spec.footprint();
        let roadblock = (self.mishaps.roadblocks.iter_mut()).find(|roadblock| {
            !roadblock.is_noticed && footprint(roadblock).distance(here) < radius_m + NOTICED_M
        })?;
        roadblock.is_noticed = true;
        self.furniture.push(footprint(roadblock));
        Some(roadblock.object)
    }
}
