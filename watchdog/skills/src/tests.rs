//! The skills on a body with no physics, whose joints are wherever they are told to be.

mod streams;

use std::cell::Cell;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use phy_hal::target::{ActionSpace, Chunk, Promise, STREAM, Stream, Target};
use phy_hal::{
    ArmState, Body, BodyState, Camera, Clock, Driver, DriverFault, GripperGoal, Setpoint, Tracking, Workcell,
};
use phy_model::action::{Outcome, Status};
use phy_model::geometry::{Point, Pose};
use phy_model::profile::{ActionSpec, CONFIRM, Command, Moves, Profile, Role, jog, standard};
use phy_model::robot::{Gripper, Ground, RobotModel};
use phy_model::spatial::{Geom, Pose3, Vec3};
use phy_model::tending::Taught;
use phy_motion::description::Description;
use phy_motion::fitting::{FittedArm, Mounting, fit};
use phy_perception::{Detector, Gaze, Look, Reader, Track, Tracker};
use serde_json::{Value, json};

use crate::BodyDriver;

const CUBE_M: f64 = 0.04;
const CUBE: Point = Point::new(0.4, -0.2, 0.02);
const OPENING_M: f64 = 0.1;
const FINGER_STEP_M: f64 = 0.004;
const TICK: Duration = Duration::from_millis(20);

static ARM: LazyLock<FittedArm> = LazyLock::new(|| {
    let gripper = Gripper {
        has_fixed_jaw: false,
        opening_m: OPENING_M,
        finger_m: [0.05, 0.008, 0.02],
        overhang_m: 0.0,
        lowest_grip_m: 0.005,
    };
    let palm = vec![Geom::cuboid([0.07, 0.1, 0.03], [0.035, 0.0, 0.0], [0; 3])];
    let mounting = Mounting {
        height_m: 0.0,
        is_mobile: false,
        tip: None,
        tip_axis: None,
        keeps_own_gripper: true,
        hand_m: 0.12,
        palm,
        gripper,
    };
    let text = include_str!("../../../scenarios/urdf/six_axis.urdf");
    fit(&Description::parse("six_axis.urdf".as_ref(), text, &mut |_| Ok(None)).unwrap(), &mounting)
        .unwrap()
        .remove(0)
});

struct Puppet {
    id: &'static str,
    state: BodyState,
    /// Where the one thing in its world really is, and how wide.
    thing: (Point, f64),
    tool_path: Vec<Point>,
    /// It is on the wall clock, and reads pictures.
    is_real: bool,
    tick: Duration,
    looks: Cell<usize>,
    /// How often it was told to keep what it presses on.
    holds: usize,
}

impl Puppet {
    fn move_to(&mut self, joints: &[f64]) {
        let (arm, base) = (&mut self.state.arms[0], Pose3::from(self.state.robot.pose));
        let tool = base * ARM.model.chain.tool_pose(joints);
        if arm.gripper.is_gripping {
            self.thing.0 = (Vec3::from(self.thing.0) + tool.translation - arm.tool.translation).into();
        }
        (arm.joints, arm.commanded, arm.tool) = (joints.to_vec(), joints.to_vec(), tool);
        self.tool_path.push(tool.translation.into());
    }

    /// One tick toward a share of the travel. As in the simulator, a goal that is not to grip lets go.
    fn move_fingers(&mut self, share: f64, may_grip: bool) -> Tracking {
        let ArmState { tool, gripper, .. } = &mut self.state.arms[0];
        let least_m = if self.thing.0.distance(tool.translation.into()) < 0.01 { self.thing.1 } else { 0.0 };
        let (goal_m, now_m) = (share * OPENING_M, gripper.width_m);
        let next_m = goal_m.clamp(now_m - FINGER_STEP_M, now_m + FINGER_STEP_M);
        (gripper.width_m, gripper.is_gripping) = (next_m.max(least_m), may_grip && next_m < least_m);
        (gripper.travel, gripper.commanded) = (gripper.width_m / OPENING_M, share);
        Tracking::reached_if(next_m == goal_m)
    }
}

impl Body for Puppet {
    fn name(&self) -> &str {
        "puppet"
    }

    fn clock(&self) -> Clock {
        if self.is_real { Clock::wall(self.tick) } else { Clock::stepped(self.tick) }
    }

    fn robots(&self) -> Vec<(Profile, RobotModel)> {
        let move_to = ActionSpec::new("move_to", "").moving(Moves::Tool);
        let confirm =
            ActionSpec::new(CONFIRM, "").with_ref("object", Role::Named).with_ref("support", Role::Named);
        let stream = Stream::spec(&[ActionSpace::new(ActionSpace::JOINT_POSITION, 30.0)]);
        let profile = Profile {
            id: self.id.to_owned(),
            arms: vec![ARM.envelope.declared(&ARM.model, 0.08)],
            actions: vec![
                standard::pick(),
                standard::place(),
                move_to,
                confirm,
                stream,
                jog::spec(vec!["arm.up".to_owned(), "arm.gripper".to_owned()]),
            ],
            ..Profile::default()
        };
        let ground = Ground { name: "the table", z: 0.0, clearance_m: 0.005 };
        let arms = vec![ARM.model.clone()];
        vec![(
            profile,
            RobotModel {
                arms,
                eyes: Vec::new(),
                ground,
                tool_m_s: 0.5,
                jog_m_s: 0.2,
                stream_pace: 1.0,
                braking_s: 0.0,
                has_trajectory_controller: false,
            },
        )]
    }

    fn now(&self) -> u64 {
        self.state.robot.tick
    }

    fn resume_at(&mut self, tick: u64) {
        self.state.robot.tick = tick;
    }

    fn step(&mut self) -> Result<(), DriverFault> {
        self.state.robot.tick += 1;
        Ok(())
    }

    fn read(&self, _: usize) -> &BodyState {
        &self.state
    }

    fn engage(&mut self, _: usize) -> Result<(), String> {
        Ok(())
    }

    fn write(&mut self, _: usize, setpoint: &Setpoint) -> Result<Tracking, String> {
        let arm = &mut self.state.arms[0];
        match setpoint {
            Setpoint::Joints { positions, .. } => self.move_to(positions),
            Setpoint::Gripper { goal: GripperGoal::Close, .. } => {
                arm.gripper.is_gripping = self.thing.0.distance(arm.tool.translation.into()) < 0.01;
                arm.gripper.width_m = if arm.gripper.is_gripping { self.thing.1 } else { 0.0 };
            }
            Setpoint::Gripper { goal: GripperGoal::Width(width_m), .. }
                if arm.gripper.width_m != *width_m =>
            {
                (arm.gripper.width_m, arm.gripper.is_gripping) = (*width_m, false);
                return Ok(Tracking::Pending);
            }
            Setpoint::Gripper { goal: GripperGoal::Follow(share), .. } => {
                return Ok(self.move_fingers(*share, true));
            }
            Setpoint::Gripper { goal: GripperGoal::Travel(share), .. } => {
                return Ok(self.move_fingers(*share, false));
            }
            Setpoint::Gripper { goal: GripperGoal::Inch { is_opening }, .. } => {
                return Ok(self.move_fingers(f64::from(*is_opening), true));
            }
            Setpoint::Gripper { goal: GripperGoal::Hold, .. } => self.holds += 1,
            _ => {}
        }
        Ok(Tracking::Reached)
    }

    fn stop(&mut self, _: usize) {}
}

impl Camera for Puppet {}

impl Detector for Puppet {
    fn reads_pictures(&self) -> bool {
        self.is_real
    }

    fn photograph(&self, _: usize, _: &Gaze) -> Reader {
        self.looks.set(self.looks.get() + 1);
        Box::new(|_, _| Look::default())
    }
}

fn driver(id: &'static str, pose: Pose, others: &[Track]) -> BodyDriver<Puppet> {
    let mut state = BodyState { arms: vec![ArmState::default()], ..BodyState::default() };
    state.robot.pose = pose;
    let mut body = Puppet {
        id,
        state,
        thing: (CUBE, CUBE_M),
        tool_path: Vec::new(),
        is_real: false,
        tick: TICK,
        looks: Cell::new(0),
        holds: 0,
    };
    body.move_to(&ARM.model.home);
    let cube = Track::taught("cube", Taught::Object, CUBE.with_z(0.0), Point::new(CUBE_M, CUBE_M, CUBE_M));
    BodyDriver::new(body, Tracker::new(None, others.iter().cloned().chain([cube])))
}

fn command(driver: &impl Driver, action: &str, parameters: &Value) -> Command {
    let (profile, pose) = (driver.profiles().remove(0), driver.state(0).pose);
    profile.admit(action, parameters.as_object().unwrap(), pose, &driver.scene()).unwrap()
}

fn run(driver: &mut impl Driver, action: &str, parameters: Value) -> Outcome {
    let begun = driver.start(0, &command(driver, action, &parameters));
    begun.unwrap_or_else(|| {
        std::iter::repeat_with(|| driver.tick().unwrap().pop()).flatten().next().unwrap().1
    })
}

#[track_caller]
fn complete(driver: &mut impl Driver, action: &str, parameters: Value) {
    let outcome = run(driver, action, parameters);
    assert_eq!(outcome.status, Status::Completed, "{outcome:?}");
}

fn wall(height_m: f64) -> Track {
    Track::taught("wall", Taught::Surface, Point::new(0.55, 0.0, 0.0), Point::new(0.3, 0.02, height_m))
}

#[test]
fn a_thing_is_carried_over_a_wall_and_believed_to_be_where_it_is() {
    let mut arm = driver("arm", Pose::default(), &[wall(0.1)]);
    complete(&mut arm, "pick", json!({"object": "cube"}));
    assert_eq!(arm.scene().holders("cube"), ["arm"]);
    complete(&mut arm, "place", json!({"object": "cube", "x": 0.42, "y": 0.2, "z": 0.02}));
    let (scene, truly) = (arm.scene(), arm.body().thing.0);
    assert!(
        truly.distance(Point::new(0.42, 0.2, 0.02)) < 0.003 && scene.holders("cube").is_empty(),
        "{truly}"
    );
    assert!(scene.node("cube").unwrap().center.distance(truly) < 0.003);
    assert!(arm.body().tool_path.iter().all(|tool| tool.y.abs() > 0.03 || tool.x < 0.38 || tool.z > 0.12));
}

#[test]
fn the_jaws_open_again_on_nothing_and_on_what_has_the_wrong_width() {
    for (thing, felt) in [((Point::default(), CUBE_M), "nothing"), ((CUBE, 0.015), "something 15 mm wide")] {
        let mut arm = driver("arm", Pose::default(), &[]);
        arm.body_mut().thing = thing;
        let outcome = run(&mut arm, "pick", json!({"object": "cube"}));
        assert!(outcome.result.contains(&format!("closed on {felt} where cube should be")), "{outcome:?}");
        assert!(
            arm.body().state.arms[0].gripper.width_m > CUBE_M && arm.scene().node("cube").unwrap().missing
        );
    }
}

#[test]
fn a_load_that_leaves_the_hand_ends_the_action() {
    let mut arm = driver("arm", Pose::default(), &[]);
    arm.start(0, &command(&arm, "pick", &json!({"object": "cube"})));
    while arm.body().thing.0.z < 0.06 {
        assert_eq!(arm.tick().unwrap(), []);
    }
    arm.body_mut().state.arms[0].gripper.is_gripping = false;
    assert!(arm.tick().unwrap()[0].1.result.contains("cube has slipped"));
    assert!(arm.scene().node("cube").unwrap().missing);
}

#[test]
fn a_goal_inside_something_is_refused_before_anything_moves() {
    let mut arm = driver("arm", Pose::default(), &[wall(0.1)]);
    let outcome = run(&mut arm, "move_to", json!({"x": 0.45, "y": 0.012, "z": 0.02}));
    assert_eq!((outcome.is_refusal(), outcome.reason()), (true, "it would touch wall"));
    assert_eq!(arm.body().tool_path.len(), 1);
}

#[test]
fn a_wall_that_is_too_high_to_cross_is_gone_round() {
    let mut arm = driver(
        "arm",
        Pose::default(),
        &[Track::taught("post", Taught::Surface, Point::new(0.5, 0.2, 0.0), Point::new(0.25, 0.03, 1.5))],
    );
    complete(&mut arm, "move_to", json!({"x": 0.35, "y": 0.36, "z": 0.1}));
    let (post, path) = (arm.scene().node("post").unwrap().footprint(), &arm.body().tool_path);
    assert!(path.iter().all(|tool| post.distance(*tool) > 0.01));
    assert!(path.last().unwrap().distance(Point::new(0.35, 0.36, 0.1)) < 1e-4);
}

#[test]
fn a_jog_ends_above_the_table() {
    let mut arm = driver("arm", Pose::default(), &[]);
    let outcome = run(&mut arm, "jog", json!({"axis": "arm.up", "direction": "-"}));
    assert_eq!(outcome.reason(), "it would touch the table");
    assert!((0.0045..0.01).contains(&arm.body().tool_path.last().unwrap().z));
}

#[test]
fn time_stands_still_for_a_plan_and_a_stop_does_not_wait_for_it() {
    let mut arm = driver("arm", Pose::default(), &[]);
    arm.start(0, &command(&arm, "pick", &json!({"object": "cube"})));
    arm.stop(0);
    assert_eq!((arm.tick().unwrap(), arm.now(), arm.body().tool_path.len()), (Vec::new(), 1, 1));

    arm.start(0, &command(&arm, "pick", &json!({"object": "cube"})));
    while arm.now() == 1 {
        arm.tick().unwrap();
    }
    assert!(arm.state(0).progress.is_some(), "the first tick that passes is the plan's first");
}

#[test]
fn of_two_arms_that_are_sent_to_one_point_one_goes_and_the_other_is_refused() {
    let (cell, point) = (Workcell::default(), json!({"x": 0.3, "y": 0.35, "z": 0.15}));
    let mut arms = [driver("near", Pose::default(), &[]), driver("far", Pose::new(0.0, 0.7, 0.0), &[])];
    for arm in &mut arms {
        arm.share_workcell(&cell);
        arm.start(0, &command(arm, "move_to", &point));
    }
    let mut outcomes = Vec::new();
    while outcomes.len() < 2 {
        for arm in &mut arms {
            outcomes.extend(arm.tick().unwrap().into_iter().map(|(_, outcome)| outcome));
            arm.share_workcell(&cell);
        }
    }
    assert_eq!(outcomes[0].status, Status::Completed, "{outcomes:?}");
    assert!(outcomes[1].is_refusal() && outcomes[1].reason().starts_with("it would touch"), "{outcomes:?}");
    assert_eq!(arms.iter().filter(|arm| arm.body().tool_path.len() == 1).count(), 1, "one has never moved");
}

#[test]
fn a_real_arm_that_looks_before_each_try_waits_until_its_way_is_free() {
    let (cell, mut arm) = (Workcell::default(), driver("arm", Pose::default(), &[]));
    arm.body_mut().is_real = true;
    arm.share_workcell(&cell);
    cell.update("other", 0, Point::new(0.0, 0.7, 0.0), Vec::new());
    let sweep: Arc<[Geom]> = Arc::from([Geom::cuboid([0.1; 3], [0.3, 0.35, 0.15], [0; 3])]);
    assert!(cell.reserve(cell.view().1, [("other", 0, sweep)]));
    arm.start(0, &command(&arm, "move_to", &json!({"x": 0.3, "y": 0.35, "z": 0.15})));
    while arm.body().looks.get() < 3 {
        assert_eq!(arm.tick().unwrap(), []);
    }
    cell.free("other");
    let (_, outcome) = std::iter::repeat_with(|| arm.tick().unwrap().pop()).flatten().next().unwrap();
    assert_eq!(outcome.status, Status::Completed, "{outcome:?}");
}

#[test]
fn a_live_chunk_goes_on_from_the_row_under_way_and_not_from_those_that_it_replaces() {
    let mut arm = driver("arm", Pose::default(), &[]);
    let live = json!({"representation": ActionSpace::JOINT_POSITION, "pacing": "live"});
    assert_eq!(arm.start(0, &command(&arm, STREAM, &live)), None);
    let row = |step: u32| {
        let mut row = ARM.model.home.clone();
        row[0] += 0.05 * f64::from(step);
        row.push(1.0);
        row
    };
    for (steps, is_taken) in [(1..16, true), (1..16, true), (16..17, false)] {
        let (done, answer) = Promise::channel();
        arm.feed(0, &Chunk::try_from(Vec::from_iter(steps.map(row))).unwrap(), done);
        let refusal = answer.recv().unwrap().err();
        assert_eq!(refusal.is_none(), is_taken, "{refusal:?}");
        arm.tick().unwrap();
    }
}

#[test]
fn a_gripper_is_no_witness_of_what_it_set_down_before_a_stream() {
    let mat = Track::taught("mat", Taught::Surface, Point::new(0.42, 0.2, -0.02), Point::new(0.2, 0.2, 0.02));
    for has_streamed in [false, true] {
        let mut arm = driver("arm", Pose::default(), std::slice::from_ref(&mat)).trusting_grippers(true);
        complete(&mut arm, "pick", json!({"object": "cube"}));
        complete(&mut arm, "place", json!({"object": "cube", "x": 0.42, "y": 0.2, "z": 0.02}));
        if has_streamed {
            arm.start(0, &command(&arm, STREAM, &json!({})));
            arm.stop(0);
        }
        assert_eq!(arm.start(0, &command(&arm, CONFIRM, &json!({"object": "cube", "support": "mat"}))), None);
        arm.tick().unwrap();
        assert_eq!(arm.state(0).question.is_some(), has_streamed);
    }
}

#[test]
fn what_is_held_outlasts_a_restart() {
    let mut arm = driver("arm", Pose::default(), &[]);
    complete(&mut arm, "pick", json!({"object": "cube"}));
    let (snapshot, mut again) = (arm.snapshot().unwrap(), driver("arm", Pose::default(), &[]));
    again.body_mut().state = arm.body().state.clone();
    again.restore(&snapshot).unwrap();
    assert_eq!(again.scene().nodes, arm.scene().nodes);
    assert_eq!(again.scene().holders("cube"), ["arm"]);

    let mut emptied = driver("arm", Pose::default(), &[]);
    emptied.restore(&snapshot).unwrap();
    assert!(emptied.scene().holders("cube").is_empty() && emptied.scene().node("cube").unwrap().missing);
}
