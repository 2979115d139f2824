//! What faults of sight do to a robot's pictures.

use std::collections::BTreeMap;

use phy_workspaces::chemistry::Rgb;
use phy_workspaces::geometry::Point;
use phy_workspaces::spatial::{Geom, Pose3, Quat, Vec3, heading};
use serde::{Deserialize, Serialize};

use super::World;
use crate::noise::Noise;
use crate::ticks;

/// From the thing to the board that hides it, and by how much that is the larger on each side.
const OCCLUDER_GAP_M: f64 = 0.1;
const OCCLUDER_MARGIN_M: f64 = 0.015;
const OCCLUDER_THICKNESS_M: f64 = 0.004;
const OCCLUDER_COLOR: Rgb = [128; 3];

/// The faults of sight that have struck. Keys are places among the robots.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Impairments {
    brightness: Option<f64>,
    tint: Option<[f64; 3]>,
    /// Each an axis, as long as its angle.
    bumps: BTreeMap<usize, [f64; 3]>,
    frozen_until: BTreeMap<usize, u64>,
    occluders: Vec<Occluder>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Occluder {
    center: Point,
    /// The eye that it faces.
    toward: Point,
    /// Its width and height.
    size: [f64; 2],
    until: u64,
}

impl Occluder {
    fn geom(&self) -> Geom {
        let line = Vec3::from(self.toward) - Vec3::from(self.center);
        let rotation =
            Quat::from_rotation_z(heading(line)) * Quat::from_rotation_y(-line.z.atan2(line.x.hypot(line.y)));
        Geom::cuboid([OCCLUDER_THICKNESS_M, self.size[0], self.size[1]], [0.0; 3], OCCLUDER_COLOR)
            .placed(&Pose3::from_parts(self.center.into(), rotation))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Optics {
    /// Of red, green and blue, as shares of the usual.
    pub light: [f32; 3],
    /// By how much its cameras have been turned, in the frame of its base.
    pub bump: Quat,
    /// They give one frame again and again.
    pub is_frozen: bool,
    /// What is in the way, and is no object.
    pub occluders: Vec<Geom>,
}

impl World {
    pub fn optics(&self, robot: usize) -> Optics {
        let Impairments { brightness, tint, bumps, frozen_until, occluders } = &self.mishaps.sight;
        Optics {
            light: tint.unwrap_or([1.0; 3]).map(|channel| (channel * brightness.unwrap_or(1.0)) as f32),
            bump: bumps.get(&robot).map_or(Quat::IDENTITY, |turn| Quat::from_scaled_axis((*turn).into())),
            is_frozen: frozen_until.get(&robot).is_some_and(|until| self.tick < *until),
            occluders: occluders.iter().filter(|it| self.tick < it.until).map(Occluder::geom).collect(),
        }
    }

    /// Whether a board stands between two points. No ray of the physics meets one.
    pub fn is_screened(&self, eye: Point, point: Point) -> bool {
        let crosses = |board: &Occluder| {
            let to_board = board.geom().pose.inverse();
            let [from, to] = [eye, point].map(|it| to_board.transform_point(it.into()));
            let at = from.lerp(to, from.x / (from.x - to.x));
            from.x * to.x < 0.0 && at.y.abs() < board.size[0] / 2.0 && at.z.abs() < board.size[1] / 2.0
        };
        self.mishaps.sight.occluders.iter().filter(|it| self.tick < it.until).any(crosses)
    }

    pub(super) fn dim_light(&mut self, dice: &mut Noise) {
        self.mishaps.sight.brightness = Some(dice.between(0.3, 0.5));
    }

    /// One channel stays whole and the next loses much, so that it is never just dimmer.
    pub(super) fn color_light(&mut self, dice: &mut Noise) {
        let mut tint = [1.0, dice.between(0.5, 0.75), dice.between(0.5, 1.0)];
        tint.rotate_left(dice.below(3));
        self.mishaps.sight.tint = Some(tint);
    }

    pub(super) fn bump_camera(&mut self, robot: usize, dice: &mut Noise) {
        let axis = Vec3::from([(); 3].map(|()| dice.normal(1.0))).normalize_or(Vec3::Z);
        self.mishaps.sight.bumps.insert(robot, (axis * dice.between(1.0, 3.0).to_radians()).to_array());
    }

    pub(super) fn freeze_frame(&mut self, robot: usize, dice: &mut Noise) {
        self.mishaps.sight.frozen_until.insert(robot, self.tick + ticks(dice.between(1.0, 5.0)));
    }

    /// On the line of sight, and square to it.
    pub(super) fn occlude(&mut self, thing: usize, robot: usize, dice: &mut Noise) {
        let (node, toward) = (self.objects[thing].node(&self.physics), self.robots[robot].eye(&self.physics));
        let line = (Vec3::from(toward) - Vec3::from(node.center)).normalize_or(Vec3::Z);
        let width_m = 2.0 * node.footprint().reach_m();
        let height_m = node.size.z * line.x.hypot(line.y) + width_m * line.z.abs();
        let ahead_m = OCCLUDER_GAP_M + width_m.max(node.size.z) / 2.0;
        self.mishaps.sight.occluders.push(Occluder {
            center: (Vec3::from(node.center) + line * ahead_m).into(),
            toward,
            size: [width_m, height_m].map(|side| side + 2.0 * OCCLUDER_MARGIN_M),
            until: self.tick + ticks(dice.between(2.0, 4.0)),
        });
    }
}

#[cfg(test)]
mod tests {
    use phy_hal::Driver;
    use serde_json::json;

    use super::*;
    use crate::{Scenario, Simulator};

    const DESK: &str = r#"format = 1
name = "desk"
instruction = "Look."
robots = [{ id = "arm", model = "bench_arm", pose = [-0.5, 0.0, 0.0] }]
objects = [
  { id = "table", kind = "table", pose = [0.05, 0.0, 0.0], size = [0.7, 1.2, 0.75] },
  { id = "puck", kind = "puck", on = "table", at = [0.0, -0.1] },
]
goals = [{ id = "seen", kind = "inspected", object = "puck" }]
faults = [
  { kind = "dim_light" }, { kind = "coloured_light" }, { kind = "bumped_camera" }, { kind = "frozen_frame" },
  { kind = "occluder" }, { kind = "look_alike", object = "puck" },
]
"#;

    fn run_for(simulator: &mut Simulator, seconds: f64) {
        let until = simulator.now() + ticks(seconds);
        while simulator.now() < until {
            simulator.tick().unwrap();
        }
    }

    #[test]
    fn faults_of_sight_strike_outlive_a_snapshot_and_pass_or_last() {
        let scenario = Scenario::parse(DESK).unwrap();
        let [mut struck, mut restored] = [(); 2].map(|()| Simulator::new(&scenario, 1));
        let copy = struck.world().index_of("look_alike_1").unwrap();
        assert!(
            struck.world().optics(0).light == [1.0; 3] && struck.world().objects[copy].spec.is_in_store()
        );
        struck.driver.look_around(0);
        let parameters = json!({"target": "puck"});
        let scan = struck.profiles()[0]
            .admit("scan", parameters.as_object().unwrap(), struck.state(0).pose, &struck.scene())
            .unwrap();
        struck.start(0, &scan);
        restored.restore(&struck.snapshot().unwrap()).unwrap();

        let (world, optics) = (restored.world(), restored.world().optics(0));
        let puck = world.objects[1].center(&world.physics);
        let (eye, board) =
            (world.robots[0].eye(&world.physics), Point::from(optics.occluders[0].pose.translation));
        assert!(optics.is_frozen && optics.light.iter().all(|it| (0.15..=0.5).contains(it)));
        assert!((1.0..=3.0).contains(&optics.bump.to_scaled_axis().length().to_degrees()));
        assert!((eye.distance(board) + board.distance(puck) - eye.distance(puck)).abs() < 0.001);
        assert!(world.is_screened(eye, puck) && !world.is_screened(eye, Point { y: puck.y + 0.2, ..puck }));

        run_for(&mut restored, 5.1);
        let (world, later) = (restored.world(), restored.world().optics(0));
        assert!(!later.is_frozen && later.occluders.is_empty() && !world.is_screened(eye, puck));
        assert_eq!((later.light, later.bump), (optics.light, optics.bump));
        let beside = world.objects[copy].center(&world.physics);
        assert!(!world.objects[copy].spec.is_in_store() && (beside.z - puck.z).abs() < 0.002);
        assert!((0.1..0.2).contains(&beside.distance(puck)));
    }
}
