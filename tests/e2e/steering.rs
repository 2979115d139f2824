//! Jogging and reordering over the socket: what the watchdog allows, and how it ends.

use phy_workspaces::action::Action;
use phy_workspaces::chunk::STREAM;
use phy_workspaces::control::{Client, LinkError, Request, Steer};
use phy_workspaces::profile::jog::{self, Jog};
use rustix::process::Signal;
use serde_json::json;

use crate::support::{Sandbox, signal, wait_for, wait_until};

fn push(client: &mut Client, robot: &str, axis: &str, is_positive: bool) -> Result<(), LinkError> {
    client.steer(&Steer::Jog { robot: robot.into(), jog: Jog { axis: axis.into(), is_positive } })?;
    client.receive().map(drop)
}

#[test]
fn only_who_has_control_can_jog_and_never_during_a_stop() {
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve("--sim ph_rainbow");
    let (mut operator, mut other) = (sandbox.client().unwrap(), sandbox.client().unwrap());
    let refusal = |client: &mut Client| push(client, "dog", "base.forward", true).unwrap_err().to_string();
    assert!(refusal(&mut operator).contains("take control"));
    operator.call(&Request::TakeControl { name: "first".into() }).unwrap();
    assert!(refusal(&mut other).contains("take control"));
    other.call(&Request::Stop { source: "a test".into() }).unwrap();
    refusal(&mut operator);
    assert!(sandbox.records().iter().all(|record| record.started_tick.is_none()));
}

#[test]
fn every_part_moves_slowly_its_own_way_and_halts_when_the_renewals_end() {
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve("--sim ph_rainbow --speed 16");
    let mut client = sandbox.client().unwrap();
    client.call(&Request::TakeControl { name: "a test".into() }).unwrap();
    let read = |client: &mut Client| {
        let (status, telemetry) = (client.status().unwrap(), client.telemetry().unwrap());
        let ([x, y, yaw], posture) = (status.robots[0].pose, &telemetry.postures[0]);
        (status.seconds, [x * yaw.cos() + y * yaw.sin(), posture.tools[0].z, posture.joints[0], yaw])
    };
    for (index, axis) in ["base.forward", "arm.up", "arm.shoulder_yaw", "base.turn"].into_iter().enumerate() {
        let (began_s, before) = read(&mut client);
        let (ended_s, after) = wait_for(axis, || {
            // A starved watchdog drops a late jog, as it should.
            if let Err(refusal) = push(&mut client, "dog", axis, true) {
                assert!(refusal.to_string().contains("too late"), "{axis}: {refusal}");
            }
            Some(read(&mut client)).filter(|(_, now)| now[index] > before[index] + 0.06)
        });
        let speed = (after[index] - before[index]) / (ended_s - began_s);
        assert!(index > 1 || speed < jog::SPEED_LIMIT_M_S, "{axis}: {speed}");
        sandbox.await_status("the halt", |status| {
            status.robots[0].running.is_none() && !status.robots[0].moving
        });
    }
    wait_until("the journal", || sandbox.records().iter().all(|record| record.outcome.status.is_final()));
    assert!(
        !client.status().unwrap().estop
            && sandbox.records().iter().all(|record| record.outcome.status.as_str() == "completed")
    );
}

#[test]
fn a_jog_held_against_a_wall_fails_before_it_touches() {
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve("--sim ph_rainbow");
    let mut client = sandbox.client().unwrap();
    client.call(&Request::TakeControl { name: "a test".into() }).unwrap();
    let failed = wait_for("the refusal", || {
        let _ = push(&mut client, "dog", "base.forward", false);
        sandbox.records().into_iter().find(|record| record.outcome.status.as_str() == "failed")
    });
    assert!(!client.status().unwrap().estop, "{failed:?}");
}

#[test]
fn the_order_that_an_operator_gave_outlasts_a_crash() {
    const WATCHDOG: &str = "--driver simulation --speed max";
    let sandbox = Sandbox::new();
    let watchdog = sandbox.serve(&format!("{WATCHDOG} --approve"));
    let mut client = sandbox.client().unwrap();
    ["a", "b", "c", "d"].iter().for_each(|id| sandbox.queue("robot", id, "nod_head", json!({})));
    wait_until("the question", || {
        sandbox.records().len() == 4 && !client.telemetry().unwrap().asks.is_empty()
    });
    let mut steer = |steer: Steer| client.steer(&steer).and_then(|()| client.receive()).unwrap();
    let robot = || "robot".to_owned();
    steer(Steer::Reorder { robot: robot(), id: "d".into(), is_sooner: true });
    steer(Steer::Reorder { robot: robot(), id: "d".into(), is_sooner: true });
    // Paused, so that the action that takes the first one's place is still waiting at the crash.
    sandbox.client().unwrap().call(&Request::Pause).unwrap();
    let stream = Action { id: "s".into(), action_type: STREAM.into(), ..Action::default() };
    let mut other = sandbox.client().unwrap();
    other.steer(&Steer::Replace { robot: robot(), id: "a".into(), action: stream.into() }).unwrap();
    assert!(other.receive().map(drop).unwrap_err().to_string().contains("only a session"));
    let action = Action { id: "e".into(), action_type: "shake_head".into(), ..Action::default() };
    steer(Steer::Replace { robot: robot(), id: "a".into(), action: action.into() });
    wait_until("the journal", || sandbox.records().len() == 5);
    signal(watchdog.id(), Signal::KILL);
    watchdog.finish();

    let _watchdog = sandbox.serve(WATCHDOG);
    sandbox.run("resume --workspace ws").expect(0, "resumed");
    ["b", "c", "d", "e"].iter().for_each(|id| sandbox.expect_end("robot", id, "completed", ""));
    let mut ran = sandbox.records();
    ran.retain(|record| record.started_tick.is_some());
    ran.sort_by_key(|record| record.started_tick);
    assert_eq!(Vec::from_iter(ran.iter().map(|record| record.action.id.as_str())), ["e", "d", "b", "c"]);
}
