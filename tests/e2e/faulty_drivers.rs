//! Protective stops: a driver that fails, a limit that is broken, a supervisor that falls silent.

use phy_watchdog::{RobotState, ToolState};
use phy_workspaces::action::Status;
use phy_workspaces::control::{Request, Speed, Supervision};
use phy_workspaces::geometry::{Bounds, Point};
use phy_workspaces::profile::{Clearance, JointRange, Limits, Zone};
use serde_json::json;

use crate::support::{Fake, Inside, Levers, Rig, wait_until};

/// Two robots on drivers of their own, both moving.
fn moving_pair(limits: Limits) -> (Inside, Rig, Rig) {
    let (faulty, sound) = (Rig::default(), Rig::default());
    let mut first = Fake::new("faulty", &faulty);
    first.limits = limits;
    let inside = Inside::start(vec![Box::new(first), Box::new(Fake::new("sound", &sound))]);
    for (robot, rig) in [("faulty", &faulty), ("sound", &sound)] {
        inside.submit(robot, "move", "move", json!({"seconds": 1000}));
        inside.submit(robot, "next", "move", json!({"seconds": 1}));
        wait_until("motion", || rig.with(|levers| levers.moves > 0));
    }
    (inside, faulty, sound)
}

#[track_caller]
fn expect_protective_stop(inside: &Inside, own_status: Status, cause: &str) {
    let own = inside.outcome("faulty", "move");
    assert!(own.status == own_status && own.result.contains(cause), "{own:?}");
    assert_eq!(inside.outcome("sound", "move").status, Status::Cancelled, "every robot stops");
    assert!(
        ["faulty", "sound"].iter().all(|robot| inside.outcome(robot, "next").status == Status::Cancelled)
    );
    assert!(inside.status().stop.unwrap().source.contains(cause));
}

#[test]
fn a_disconnect_stops_all_and_a_reset_needs_it_mended() {
    let (inside, faulty, _) = moving_pair(Limits::default());
    faulty.with(|levers| levers.is_unplugged = true);
    expect_protective_stop(&inside, Status::Unknown, "the cable is out");
    assert!(!inside.status().stop.unwrap().confirmed);
    assert!(inside.call(Request::Reset).unwrap_err().contains("the cause is still there"));
    faulty.with(|levers| levers.is_unplugged = false);
    inside.await_confirmed_stop();
    inside.call(Request::Reset).unwrap();
    inside.call(Request::Resume).unwrap();
    inside.submit("faulty", "fresh", "move", json!({"seconds": 0}));
    assert_eq!(inside.outcome("faulty", "fresh").status, Status::Completed);
    assert_eq!(faulty.with(|levers| levers.starts), 2, "the unknown action is not run again");
}

#[test]
fn stale_state_stops_all() {
    let (inside, faulty, _) = moving_pair(Limits::default());
    faulty.with(|levers| levers.is_stale = true);
    expect_protective_stop(&inside, Status::Unknown, "is stale");
}

#[test]
fn a_panic_stops_all_and_the_robot_is_still_told() {
    let (inside, faulty, _) = moving_pair(Limits::default());
    let stops = faulty.with(|levers| {
        levers.panics = true;
        levers.stops
    });
    expect_protective_stop(&inside, Status::Unknown, "panicked: a fault on purpose");
    assert!(faulty.with(|levers| levers.stops) > stops);
    assert!(inside.call(Request::Reset).is_err());
}

#[test]
fn a_hung_driver_stops_all_and_delays_no_other() {
    let (inside, faulty, _) = moving_pair(Limits::default());
    faulty.with(|levers| levers.hangs = true);
    expect_protective_stop(&inside, Status::Unknown, "does not answer");
    assert!(!inside.status().stop.unwrap().confirmed);
    faulty.with(|levers| levers.hangs = false);
    inside.await_confirmed_stop();
    assert_eq!(inside.outcome("faulty", "move").status, Status::Unknown, "a late report changes nothing");
}

#[test]
fn a_robot_that_ignores_the_stop_never_confirms_it() {
    let (inside, faulty, _) = moving_pair(Limits::default());
    faulty.with(|levers| levers.ignores_stop = true);
    inside.call(Request::Stop { source: "the test".into() }).unwrap();
    assert_eq!(inside.outcome("faulty", "move").status, Status::Unknown);
    assert!(!inside.status().stop.unwrap().confirmed);
    assert!(inside.call(Request::Reset).unwrap_err().contains("not confirmed"));
}

#[test]
fn each_limit_is_held_against_measured_state() {
    let cube = |from: f64, to: f64| Bounds {
        min: Point::new(from, from, from.min(0.0)),
        max: Point::new(to, to, to),
    };
    let limits = Limits {
        workspace: Some(cube(-5.0, 5.0)),
        keep_out: vec![Zone { name: "pit".into(), bounds: cube(2.0, 3.0) }],
        joints: vec![JointRange { name: "elbow".into(), min: -1.0, max: 1.0 }],
        base_speed_m_s: Some(1.0),
        base_acceleration_m_s2: Some(2.0),
        tool_speed_m_s: Some(0.25),
        force_n: Some(50.0),
        payload_kg: Some(1.0),
        clearance_m: Some(Clearance::all_round(0.3)),
    };
    fn tool(state: &mut RobotState) -> &mut ToolState {
        state.tools = vec![ToolState::default()];
        &mut state.tools[0]
    }
    fn creep(state: &mut RobotState, x: f64, y: f64, free: Option<Clearance>) {
        (state.velocity, state.clearance) = (Point::new(x, y, 0.0), free);
    }
    type Breach = fn(&mut RobotState);
    let breaches: [(&str, Breach); 16] = [
        ("base is outside the workspace", |state| state.pose.x = 5.1),
        ("base is inside the keep-out zone `pit`", |state| (state.pose.x, state.pose.y) = (1.9, 2.5)),
        ("tool is outside the workspace", |state| tool(state).position.z = 5.1),
        ("tool is inside the keep-out zone", |state| tool(state).position = Point::new(2.5, 2.5, 1.0)),
        ("joint elbow", |state| state.joints = vec![1.01]),
        ("its speed", |state| creep(state, 1.1, 0.0, Some(Clearance::all_round(9.0)))),
        ("acceleration", |state| creep(state, 0.9, 0.0, Some(Clearance::all_round(9.0)))),
        ("tool speed", |state| tool(state).speed_m_s = 0.26),
        ("contact force", |state| tool(state).force_n = 51.0),
        ("payload", |state| tool(state).payload_kg = 1.1),
        ("at the front", |state| {
            creep(state, 0.1, 0.0, Some(Clearance { front: 0.2, ..Clearance::all_round(9.0) }))
        }),
        ("at the left", |state| creep(state, 0.0, 0.1, Some(Clearance::all_round(0.2)))),
        ("at the back", |state| creep(state, -0.1, 0.0, Some(Clearance::all_round(0.2)))),
        ("at the right is unknown", |state| creep(state, 0.0, -0.1, Some(Clearance::all_round(f64::NAN)))),
        ("at the front is unknown", |state| creep(state, 0.1, 0.0, None)),
        ("not a number", |state| state.joints = vec![f64::NAN]),
    ];
    for (cause, breach) in breaches {
        let (inside, faulty, _) = moving_pair(limits.clone());
        assert!(!inside.status().estop);
        faulty.with(|levers| levers.distort = Some(breach));
        expect_protective_stop(&inside, Status::Failed, cause);
    }
}

#[test]
fn on_real_robots_a_silent_or_lost_console_latches_the_stop() {
    for is_dropped in [false, true] {
        let (inside, ..) = moving_pair(Limits::default());
        let (console, _replies) = inside.watchdog.connect();
        console.send(Request::Supervise { supervision: Supervision::BeatOrStop });
        assert!(
            inside
                .call(Request::Supervise { supervision: Supervision::OpenSocket })
                .unwrap_err()
                .contains("another console")
        );
        let _console = (!is_dropped).then_some(console);
        expect_protective_stop(
            &inside,
            Status::Cancelled,
            if is_dropped { "has gone" } else { "fell silent" },
        );
        inside.await_confirmed_stop();
        assert_eq!(
            inside.call(Request::Reset).is_ok(),
            is_dropped,
            "while it is still silent, the cause is not gone"
        );
    }
}

#[test]
fn on_the_wall_clock_a_pause_stops_motion_and_speed_is_refused() {
    let (inside, faulty, _) = moving_pair(Limits::default());
    assert!(inside.call(Request::Speed { speed: Speed::Max }).is_err());
    inside.call(Request::Pause).unwrap();
    assert_eq!(inside.outcome("faulty", "move").status, Status::Cancelled);
    assert_eq!(faulty.with(|levers| levers.starts), 1);
    inside.call(Request::Resume).unwrap();
    assert_eq!(inside.outcome("faulty", "next").status, Status::Completed);
}

#[test]
fn a_confirmed_stop_is_withdrawn_while_a_robot_moves_or_is_not_measured() {
    let (inside, faulty, _) = moving_pair(Limits::default());
    inside.call(Request::Stop { source: "the test".into() }).unwrap();
    let levers: [fn(&mut Levers) -> &mut bool; 5] = [
        |it| &mut it.drifts,
        |it| &mut it.is_unplugged,
        |it| &mut it.is_stale,
        |it| &mut it.hangs,
        |it| &mut it.panics,
    ];
    for lever in levers {
        inside.await_confirmed_stop();
        faulty.with(|levers| *lever(levers) = true);
        inside.await_status("the doubt", |status| status.stop.as_ref().is_some_and(|stop| !stop.confirmed));
        assert!(inside.call(Request::Reset).is_err());
        faulty.with(|levers| *lever(levers) = false);
    }
}

#[test]
fn a_robot_that_moves_with_no_command_stops_all_and_is_told_again() {
    let (inside, faulty, _) = moving_pair(Limits::default());
    inside.call(Request::Stop { source: "the test".into() }).unwrap();
    inside.await_confirmed_stop();
    inside.call(Request::Reset).unwrap();
    inside.call(Request::Resume).unwrap();
    inside.submit("sound", "again", "move", json!({"seconds": 1000}));
    faulty.with(|levers| levers.drifts = true);
    assert_ne!(inside.outcome("sound", "again").status, Status::Completed);
    let stop = inside.status().stop.unwrap();
    assert!(stop.source == "faulty moves with no command" && !stop.confirmed, "{stop:?}");
    assert!(inside.call(Request::Reset).unwrap_err().contains("moves with no command"));
    let stops = faulty.with(|levers| levers.stops);
    wait_until("two more stops", || faulty.with(|levers| levers.stops) > stops + 1);
    faulty.with(|levers| levers.drifts = false);
    inside.await_confirmed_stop();
    inside.call(Request::Reset).unwrap();
}
