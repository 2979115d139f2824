//! What every driver must do, whatever it drives.

use phy_sim::{Scenario, Simulator};
use phy_watchdog::Driver;
use phy_workspaces::action::{Outcome, Status};
use phy_workspaces::profile::Command;
use serde_json::{Value, json};

use crate::support::{Fake, RAINBOW, Rig, scenario};

fn command(driver: &dyn Driver, robot: usize, action_type: &str, parameters: &Value) -> Command {
    let (profile, scene) = (&driver.profiles()[robot], driver.scene());
    profile
        .admit(action_type, parameters.as_object().unwrap(), scene.robots[&profile.id].pose, &scene)
        .unwrap()
}

fn run(driver: &mut dyn Driver, robot: usize, action_type: &str, parameters: &Value) -> Outcome {
    let command = &command(driver, robot, action_type, parameters);
    driver.observe(robot, command);
    let ended = driver
        .start(robot, command)
        .or_else(|| (0..100_000).find_map(|_| driver.tick().unwrap().pop()).map(|(_, outcome)| outcome));
    ended.expect("the command ends")
}

/// `motions` has one long motion for each robot.
fn conforms(driver: &mut dyn Driver, motions: &[(&str, Value)]) {
    assert_eq!(driver.profiles().len(), motions.len());
    let ticks_in = |driver: &dyn Driver, seconds: f64| (seconds / driver.clock().tick.as_secs_f64()) as u64;
    for (robot, (action_type, parameters)) in motions.iter().enumerate() {
        assert!(["wait", "observe", "stop"].iter().all(|name| driver.profiles()[robot].can(name)));
        assert_eq!(run(driver, robot, "observe", &json!({})).status, Status::Completed);

        let began = driver.now();
        assert_eq!(run(driver, robot, "wait", &json!({"seconds": 1})).status, Status::Completed);
        assert!(
            (driver.now() - began).abs_diff(ticks_in(driver, 1.0)) <= 2,
            "a wait lasts as long as it says"
        );

        let motion = command(driver, robot, action_type, parameters);
        assert_eq!(driver.start(robot, &motion), None, "starting does not block for the motion");
        for _ in 0..ticks_in(driver, 0.4) {
            assert_eq!(driver.tick().unwrap(), []);
            assert_eq!(driver.state(robot).tick, driver.now(), "the state is fresh");
        }
        assert!(driver.state(robot).is_moving);
        driver.stop(robot);
        driver.stop(robot);
        (0..ticks_in(driver, 0.5))
            .for_each(|_| assert_eq!(driver.tick().unwrap(), [], "a stopped command does not end again"));
        let halted = driver.state(robot).clone();
        (0..ticks_in(driver, 2.0)).for_each(|_| drop(driver.tick().unwrap()));
        let later = driver.state(robot);
        assert!(
            !halted.is_moving && !later.is_moving && later.pose.point().distance(halted.pose.point()) < 0.001
        );
        assert!(
            later.joints.iter().zip(&halted.joints).all(|(now, then)| (now - then).abs() < 0.002),
            "it holds still"
        );

        assert_eq!(
            run(driver, robot, action_type, parameters).status,
            Status::Completed,
            "it works again after a stop"
        );
    }
    if let Some(snapshot) = driver.snapshot() {
        let (tick, scene) = (driver.now(), driver.scene());
        run(driver, 0, "wait", &json!({"seconds": 1}));
        driver.restore(&snapshot).unwrap();
        assert_eq!(
            (driver.now(), &driver.scene().nodes, &driver.scene().edges),
            (tick, &scene.nodes, &scene.edges)
        );
        assert!(
            scene.robots.iter().all(|(id, robot)| driver.scene().robots[id]
                .pose
                .point()
                .distance(robot.pose.point())
                < 0.001)
        );
        assert!(driver.restore("{}").is_err());
    }
}

#[test]
fn the_simulator() {
    let motions = [
        ("navigate_to", json!({"x": -3.0, "y": 1.5})),
        ("navigate_to", json!({"x": 1.0, "y": 2.0, "yaw": 0})),
        ("move_to", json!({"x": 3.1, "y": 0.1, "z": 1.2})),
    ];
    conforms(&mut Simulator::new(&scenario(RAINBOW), 1), &motions);
}

#[test]
fn the_desk_arm() {
    conforms(
        &mut Simulator::new(&Scenario::desktop("arm", &[]).unwrap(), 1),
        &[("move_to", json!({"x": 45, "y": 45, "z": 5}))],
    );
}

#[test]
fn the_fake_that_stands_in_for_faulty_hardware() {
    conforms(&mut Fake::new("rover", &Rig::default()), &[("move", json!({"seconds": 2}))]);
}
