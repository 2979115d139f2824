//! The emulated SO-101 keeps its whole arm clear of what it knows, and of another arm.

use crate::arm_work::is_near;
use crate::support::{Arm, Sandbox};

#[test]
fn two_arms_that_are_sent_to_one_point_do_not_meet() {
    let (near, far) = (Sandbox::new(), Sandbox::new());
    let mut arms = [Arm::plug_in(&near), Arm::plug_in(&far)];
    near.write(
        "arm/other.toml",
        format!(
            "format = 1\nid = 'other'\ndriver = 'so101'\nport = {:?}\ncalibration = 'calibration.json'\n\
             pose = [0.5, 0, 3.1416]\nservos.reply_timeout_s = 0.4\n",
            far.path("arm/port")
        ),
    );
    let _watchdog = near.serve("--robot arm/arm.toml --robot arm/other.toml --unattended");
    let send = |robot: &str| {
        near.spawn(&format!(r#"act --workspace ws --robot {robot} move_to {{"x": 0.25, "y": 0, "z": 0.1}}"#))
    };
    let ends = ["arm", "other"].map(send).map(|sent| sent.finish());
    let (first, second) = if ends[0].code == 0 { (0, 1) } else { (1, 0) };
    ends[first].expect(0, "Moved");
    ends[second].expect(1, &format!("it would touch {}", ["arm", "other"][first]));
    // The point is as far ahead of the one as of the other.
    assert!(is_near(arms[first].truth().fingertip, [0.25, 0.0, 0.1], 0.003));
    assert_eq!(arms[second].truth().goal_writes, [0; 6]);

    near.run(&format!("act --workspace ws --robot {} park", ["arm", "other"][first])).expect(0, "Parked");
    send(["arm", "other"][second]).finish().expect(0, "Moved");
}

#[test]
fn a_joint_move_through_the_bowl_is_refused_and_a_move_to_a_point_goes_over_it() {
    let (sandbox, mut arm, _watchdog) = Arm::served();
    sandbox.run(r#"act --workspace ws move_to {"x": 0.22, "y": 0.0, "z": 0.012}"#).expect(0, "Moved");
    let writes = arm.after(0.3).goal_writes;
    sandbox.run(r#"act --workspace ws move_joints {"shoulder_pan": 1.3}"#).expect(1, "it would touch bowl");
    assert_eq!(arm.truth().goal_writes, writes);

    let crossing = sandbox.spawn(r#"act --workspace ws move_to {"x": 0.2, "y": -0.2, "z": 0.012}"#);
    let over = arm.await_truth("the bowl's near rim", |truth| truth.fingertip[1] < -0.045);
    assert!(over.fingertip[2] > 0.04, "{over:?}");
    crossing.finish().expect(0, "Moved");
    assert!(is_near(arm.truth().fingertip, [0.2, -0.2, 0.012], 0.003));
}
