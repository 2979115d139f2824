//! The conformance suite, on every driver.

use std::process::Command;

use phy_drivers::BUILT_IN;
use phy_sim::{Scenario, Simulator};
use phy_watchdog::Driver;
use phy_watchdog::conformance::{self, Bench, Step};
use phy_watchdog::hardware::RobotFile;
use serde_json::json;

use crate::support::{Arm, Fake, Puppet, RAINBOW, Rig, Sandbox, scenario};

fn conforms(bench: &mut dyn Bench) {
    assert_eq!(conformance::run(bench, &Sandbox::new().path("ws")).unwrap().len(), 9);
}

pub fn open_robot(sandbox: &Sandbox, name: &str) -> Result<Box<dyn Driver>, String> {
    let file = RobotFile::load(&sandbox.path(name)).unwrap();
    let (_, open, _) = BUILT_IN.iter().find(|(name, ..)| *name == file.driver()).unwrap();
    file.open(open).map_err(|unusable| format!("{unusable:?}"))
}

struct Simulated {
    scenario: Scenario,
    robot: usize,
    places: [[f64; 2]; 2],
}

impl Bench for Simulated {
    fn open(&mut self) -> Result<Box<dyn Driver>, String> {
        Ok(Box::new(Simulator::new(&self.scenario, 1)))
    }

    fn robot(&self) -> usize {
        self.robot
    }

    fn motions(&self) -> [Step; 2] {
        self.places.map(|[x, y]| ("navigate_to", json!({"x": x, "y": y})))
    }

    fn obstruct(&mut self) -> Option<Step> {
        let [x, y] = self.places[0];
        Some(("semantic_navigate", json!({"goal_pose": {"x": x, "y": y}, "timeout_s": 0.5})))
    }

    fn disconnect(&mut self) -> Option<Step> {
        Some(("disconnect_robot", json!({})))
    }

    fn mend(&mut self) -> Option<Step> {
        Some(("connect_robot", json!({})))
    }
}

#[test]
fn the_simulator() {
    for (robot, places) in [[[1.0, -1.5], [-3.0, -1.5]], [[1.0, 2.0], [-2.0, 1.0]]].into_iter().enumerate() {
        conforms(&mut Simulated { scenario: scenario(RAINBOW), robot, places });
    }
}

struct Emulated(Arm, Sandbox, std::path::PathBuf);

impl Bench for Emulated {
    fn open(&mut self) -> Result<Box<dyn Driver>, String> {
        open_robot(&self.1, "arm/arm.toml")
    }

    fn motions(&self) -> [Step; 2] {
        [0.18, -0.18].map(|y| ("move_to", json!({"x": 0.18, "y": y, "z": 0.12})))
    }

    fn obstruct(&mut self) -> Option<Step> {
        self.0.order("jam shoulder_pan");
        None
    }

    fn disconnect(&mut self) -> Option<Step> {
        self.0.order("unplug");
        None
    }

    fn mend(&mut self) -> Option<Step> {
        self.0.order("mend");
        self.2 = self.1.path("arm/port").canonicalize().unwrap();
        None
    }

    fn is_released(&mut self) -> bool {
        let mut open = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
        !open.any(|file| std::fs::read_link(file.path()).is_ok_and(|file| file == self.2))
    }
}

#[test]
fn the_so101_on_its_emulator() {
    let sandbox = Sandbox::new();
    conforms(&mut Emulated(Arm::plug_in(&sandbox), sandbox, Default::default()));
}

struct CycloneBase(Puppet, Sandbox);

impl Bench for CycloneBase {
    fn open(&mut self) -> Result<Box<dyn Driver>, String> {
        open_robot(&self.1, "base.toml")
    }

    fn motions(&self) -> [Step; 2] {
        [0.4, 0.0].map(|x| ("navigate_to", json!({"x": x, "y": 0})))
    }

    fn obstruct(&mut self) -> Option<Step> {
        self.0.order("is_stuck true");
        None
    }

    fn disconnect(&mut self) -> Option<Step> {
        self.0.order("is_cut_off true");
        None
    }

    fn mend(&mut self) -> Option<Step> {
        self.0.order("is_stuck false");
        self.0.order("is_cut_off false");
        None
    }

    fn is_released(&mut self) -> bool {
        self.0.order("where").contains(r#""commanders": 0"#)
    }
}

#[test]
#[ignore = "tests/interop runs it, with Cyclone DDS and in a network namespace of its own"]
fn ros2_on_a_base_written_with_cyclone_dds() {
    let interfaces = std::fs::read_to_string("/proc/net/dev").unwrap();
    assert!(
        interfaces.lines().skip(2).all(|line| line.trim().starts_with("lo:")),
        "DDS must reach no real robot"
    );
    let sandbox = Sandbox::new();
    sandbox.write("base.toml", "format = 1\nid = 'base'\ndriver = 'ros2'\n");
    let base = Puppet::spawn(
        Command::new("python").arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop/cyclone_robot.py")),
    );
    conforms(&mut CycloneBase(base, sandbox));
}

struct Faked(Rig);

impl Bench for Faked {
    fn open(&mut self) -> Result<Box<dyn Driver>, String> {
        Ok(Box::new(Fake::new("rover", &self.0)))
    }

    fn motions(&self) -> [Step; 2] {
        [2.0, 0.1].map(|seconds| ("move", json!({"seconds": seconds})))
    }

    fn obstruct(&mut self) -> Option<Step> {
        None
    }

    fn disconnect(&mut self) -> Option<Step> {
        None
    }

    fn mend(&mut self) -> Option<Step> {
        None
    }
}

#[test]
fn the_suite_fails_a_driver_that_ignores_a_stop_or_claims_success_regardless() {
    for (ignores_stop, case) in [(true, "stepping"), (false, "timeout")] {
        let rig = Rig::default();
        rig.with(|levers| levers.ignores_stop = ignores_stop);
        assert_eq!(conformance::run(&mut Faked(rig), &Sandbox::new().path("ws")).unwrap_err().case, case);
    }
}

/// Arms that are bolted down have no link to lose in the simulator, and nothing to time out.
#[test]
fn the_simulators_fixed_arms_are_stepped_like_any_driver() {
    let (lab, desk) = (scenario(RAINBOW), Scenario::desktop("arm", &[]).unwrap());
    for (scenario, robot, points) in
        [(lab, 2, [[3.1, 0.1, 1.2], [3.1, -0.1, 1.1]]), (desk, 0, [[45.0, 45.0, 5.0], [30.0, 0.0, 20.0]])]
    {
        let motions = points.map(|[x, y, z]| ("move_to", json!({"x": x, "y": y, "z": z})));
        conformance::check_stepping(Box::new(Simulator::new(&scenario, 1)), robot, motions).unwrap();
    }
}
