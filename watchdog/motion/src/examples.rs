//! An arm on a table, for the tests.

use std::sync::LazyLock;

use phy_model::geometry::Point;
use phy_model::profile::Limits;
use phy_model::robot::{Gripper, Ground, Joints};
use phy_model::spatial::{Geom, Pose3};
use proptest::test_runner::{Config, RngSeed};

use crate::description::Description;
use crate::fitting::{self, FittedArm, Mounting};
use crate::{Arm, Checker, Hand, Obstacle, ObstacleKind};

pub const SIX_AXIS: &str = include_str!("../../../scenarios/urdf/six_axis.urdf");
pub const LINKAGE: &str = include_str!("../../../tests/fixtures/urdf/linkage.xml");
pub const LINKAGE_HAND: &str = include_str!("../../../tests/fixtures/urdf/linkage_hand.xml");
pub const HAND_M: f64 = 0.12;

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn parse(text: &str) -> Result<Description, phy_model::Problem> {
    Description::parse("arm.urdf".as_ref(), text, &mut |_| Ok(None))
}

pub fn mjcf(text: &str, hand: &str) -> Result<Description, phy_model::Problem> {
    Description::parse("arm.xml".as_ref(), text, &mut |name| {
        Ok((name == "linkage_hand.xml").then(|| hand.to_owned()))
    })
}

pub fn fit(text: &str, height_m: f64) -> Result<FittedArm, phy_model::Problem> {
    fitting::fit(&parse(text)?, &mounting(height_m)).map(|mut arms| arms.remove(0))
}

pub fn mounting(height_m: f64) -> Mounting {
    let gripper = Gripper {
        has_fixed_jaw: false,
        opening_m: 0.1,
        finger_m: [0.05, 0.008, 0.02],
        overhang_m: 0.0,
        lowest_grip_m: 0.005,
    };
    let palm = vec![Geom::cuboid([0.07, 0.1, 0.03], [0.035, 0.0, 0.0], [0; 3])];
    Mounting {
        height_m,
        is_mobile: false,
        tip: None,
        tip_axis: None,
        keeps_own_gripper: true,
        hand_m: HAND_M,
        palm,
        gripper,
    }
}

pub fn six_axis() -> &'static Arm {
    static ARM: LazyLock<Arm> = LazyLock::new(|| Arm::new(fit(SIX_AXIS, 0.0).unwrap().model));
    &ARM
}

pub fn block(name: &str, size: [f64; 3], center: [f64; 3]) -> Obstacle {
    Obstacle::new(name, ObstacleKind::Thing, [Geom::cuboid(size, center, [0; 3])])
}

pub struct Bench {
    pub arm: &'static Arm,
    pub limits: Limits,
    pub obstacles: Vec<Obstacle>,
}

impl Default for Bench {
    fn default() -> Self {
        Self { arm: six_axis(), limits: Limits::default(), obstacles: Vec::new() }
    }
}

impl Bench {
    pub fn at(&self, x: f64, y: f64, z: f64) -> Joints {
        self.arm.reach(&self.arm.model.home, self.arm.target_at(Point::new(x, y, z))).unwrap()
    }

    pub fn checker(&self) -> Checker<'_> {
        Checker {
            arm: self.arm,
            base: Pose3::IDENTITY,
            hand: Hand::default(),
            ground: Ground { name: "the table", z: 0.0, clearance_m: 0.0 },
            limits: &self.limits,
            obstacles: &self.obstacles,
        }
    }
}
