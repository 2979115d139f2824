//! Pictures in the terminal, live cameras, and the arm's pane.

use serde_json::json;

use crate::streams::changed;
use crate::support::{Arm, Link, Pty, Sandbox, wait_until};

const ATTRIBUTES: &str = "\x1b[c";
const READY: &str = "\x1b[5n";
const SIXEL: &str = "\x1bP0;1;0q";
const KITTY: &str = "\x1b_Ga=T";
const ITERM2: &str = "\x1b]1337;File=";

fn attach(sandbox: &Sandbox, variables: &[(&str, &str)], answers: &str) -> Pty {
    let mut pty = Pty::open_with(sandbox, "--workspace ws", [40, 140], variables);
    pty.see("IDLE");
    pty.press(answers);
    pty.press("v");
    pty.see("3D on arm");
    pty
}

#[test]
fn each_terminal_gets_the_pictures_that_it_says_it_draws_and_no_answer_is_taken_for_a_key() {
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve("--sim tabletop");
    for (variables, answers, wanted) in [
        (&[][..], "\x1b_Gi=31;OK\x1b\\\x1b[6;16;8t\x1b[?62;4c", KITTY),
        (&[], "\x1b_Gi=31;EINVAL:no such thing\x1b\\\x1b[?1;0;16S\x1b[6;16;8t\x1b[?62;4c", SIXEL),
        (&[("LC_TERMINAL", "iTerm2")], "\x1b[?62;4c", ITERM2),
        (&[], "\x1b[6;16;8t\x1b[?62;22c", "▀"),
        (&[], "", "▀"),
        (&[("TMUX", "/tmp/tmux")], "", "▀"),
    ] {
        let pty = attach(&sandbox, variables, answers);
        wait_until(wanted, || pty.count(wanted) > 0);
        assert!(
            [KITTY, SIXEL, ITERM2].iter().all(|kind| *kind == wanted || pty.count(kind) == 0),
            "{answers:?}"
        );
        assert_eq!(pty.count(ATTRIBUTES), usize::from(variables.iter().all(|(name, _)| *name != "TMUX")));
        assert_eq!(pty.count("#16;2;"), 0, "it has only 16 colours");
        let status = sandbox.try_status().unwrap();
        assert!(
            !status.estop && status.control.is_none() && pty.screen().contains("? help"),
            "{}",
            pty.screen()
        );
    }
}

#[test]
fn no_picture_is_sent_until_the_last_has_been_taken_while_text_and_the_stop_go_on() {
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve("--sim tabletop");
    let mut pty = attach(&sandbox, &[], "\x1b_Gi=31;OK\x1b\\\x1b[?62c");
    wait_until("a picture", || pty.count(READY) == 1);
    for (keys, shown) in [("lllf", "3D on the room"), ("b", "believed"), (" ", "STOPPED")] {
        pty.press(keys);
        pty.see(shown);
    }
    assert_eq!(pty.count(KITTY), 1);
    pty.press("\x1b[0n");
    wait_until("the next, in place of the first", || pty.count(KITTY) == 2 && pty.count("a=d,d=I") == 1);
    // A dialog would lie under it.
    pty.press("r");
    wait_until("blocks in its place", || pty.count("a=d,d=I") == 2 && pty.screen().contains('▀'));
}

#[test]
fn a_real_camera_is_live_with_its_detections_until_it_freezes() {
    let sandbox = Sandbox::new();
    let (mut arm, _watchdog) =
        (Arm::with_sight(&sandbox), sandbox.serve("--robot arm/arm.toml --unattended"));
    let mut pty = Pty::open(&sandbox, "--workspace ws");
    pty.see("torque off");
    pty.press("2zvv");
    pty.see("camera of arm");
    pty.see("● live");
    assert!(!pty.screen().contains("cube"), "nothing has been detected yet");
    sandbox.run("act --workspace ws observe").expect(0, "");
    pty.see("cube ");
    arm.order("freeze camera");
    pty.see("FROZEN for");
    arm.order("mend");
    pty.see("● live");
}

#[test]
fn the_arms_pane_has_its_heat_and_a_policys_refusals() {
    let (sandbox, mut arm, _watchdog) = Arm::served();
    let pty = Pty::open(&sandbox, "--workspace ws");
    pty.see("torque on");
    arm.order("heat elbow_flex 58");
    wait_until("its heat", || {
        pty.screen().lines().any(|row| row.starts_with("│elbow_flex") && row.contains("58°C"))
    });
    let mut link = Link::open(&sandbox, None);
    link.begin(&json!({"representation": "joint_position", "is_live": true}));
    pty.see("● recording");
    let start = link.numbers("joint_state");
    link.expect_refusal(&[changed(&start, 0, -1.0)], "step", "shoulder_pan would jump");
    pty.see("1 refused");
    pty.see("shoulder_pan would jump");
}

#[test]
fn the_picker_starts_the_practice_arm_with_its_console() {
    let sandbox = Sandbox::new();
    let mut pty = Pty::open(&sandbox, "");
    pty.see("practice arm");
    pty.press("\x1b[F\r");
    pty.see("FIRST CONTACT");
    pty.press(":test\r");
    pty.see("Press Space now");
    pty.press(" ");
    pty.see("STOP TEST PASSED");
    let mut second = Pty::open(&sandbox, "--practice");
    second.see("the emulated arm");
    assert_ne!(second.finish(), 0);
}

#[test]
fn a_practice_arm_that_holds_ends_with_its_console_and_leaves_no_guard_or_advice() {
    let sandbox = Sandbox::new();
    let mut pty = Pty::open(&sandbox, "--practice --workspace ws");
    pty.see("FIRST CONTACT");
    pty.press(":test\r");
    pty.see("Press Space now");
    pty.press(" ");
    pty.see("STOP TEST PASSED");
    pty.press("q");
    pty.see("anyway?");
    pty.press("y");
    assert_eq!(pty.finish(), 3);
    assert!(sandbox.try_status().is_none());
    assert_eq!(pty.count("torque-off --robot"), 0);
}
