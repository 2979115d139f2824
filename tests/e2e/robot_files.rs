//! `init --robot` and `check` on robot files.

use phy_workspaces::journal::Journal;

use crate::support::{Arm, Sandbox, wait_for};

#[test]
fn check_names_each_fault_of_the_arm_with_a_remedy_and_moves_nothing() {
    let sandbox = Sandbox::new();
    let (mut arm, check) = (Arm::plug_in(&sandbox), || sandbox.run("check arm/arm.toml"));
    check()
        .expect(0, "refs are unique: arm, bowl, cube, home, table")
        .expect(0, "the camera gives a picture");
    arm.order("mute elbow_flex");
    arm.order("mute gripper");
    check()
        .expect(1, "elbow_flex (servo 3) does not answer; check the cable")
        .expect(1, "gripper (servo 6) does not answer");
    arm.order("mend");
    arm.order("heat 1 60");
    check().expect(1, "shoulder_pan (servo 1) is at 60 °C");
    arm.order("unplug");
    check().expect(1, "there is no port arm/port; plug in");
    arm.order("mend");

    let calibration = sandbox.read("arm/calibration.json");
    sandbox.write("arm/calibration.json", calibration.replace(": -5,", ": 5,"));
    check().expect(1, "gripper (servo 6) does not match the calibration: its homing_offset is -5, not 5");
    sandbox.run("watchdog --robot arm/arm.toml --unattended").expect(1, "does not match the calibration");
    sandbox.write("arm/calibration.json", format!("\u{feff}{}", calibration.replace('\n', "\r\n")));
    let _watchdog = sandbox.serve("--robot arm/arm.toml --unattended");
    check().expect(1, "; end the program that has it");
    sandbox.run("--sim ph_rainbow --workspace ws").expect(2, "holds a run of real robots");
    let truth = arm.truth();
    assert_eq!((truth.torque, truth.goal_writes), ([false; 6], [0; 6]));
}

#[test]
fn a_port_that_another_program_has_open_without_a_lock_is_busy() {
    let sandbox = Sandbox::new();
    drop(Arm::plug_in(&sandbox));
    sandbox.write("arm/held.toml", sandbox.read("arm/arm.toml").replace("\"port\"", "\"device\""));
    let _open = std::fs::File::create(sandbox.path("arm/device")).unwrap();
    let reason = if cfg!(target_os = "linux") {
        format!("(process {}) has it open", std::process::id())
    } else {
        "serial port".into()
    };
    sandbox.run("check arm/held.toml").expect(1, &reason);
}

#[test]
fn a_wrong_file_is_refused_with_its_line_before_any_port_is_opened() {
    let sandbox = Sandbox::new();
    drop(Arm::plug_in(&sandbox));
    let file = sandbox.read("arm/arm.toml");
    for (old, new, reason) in [
        ("\"so101\"", "\"so-101\"", ":4: there is no driver `so-101`; did you mean `so101`?"),
        ("[camera]", "[camra]", "unknown key `camra`; did you mean `camera`?"),
        ("id = \"bowl\"", "id = \"cube\"", ":20: `cube` is used twice as a ref"),
        ("id = \"arm\"", "id = \"../arm\"", ":3: `../arm` cannot be a robot's id"),
        ("[0.22, 0.09]", "[220, 90]", ":14: cube is more than 2 m from the arm; give its place in metres"),
        ("[0.025, 0.025, 0.025]", "[0.025, -0.025, 0.025]", ":15: `size` is out of range"),
        ("[servos]", "[limits]\ntool_speed_m_s = 250\n[servos]", "`tool_speed_m_s` is out of range: 250"),
        ("[servos]", "[limits]\nforce_n = 5\n[servos]", "`force_n` does not apply to this robot"),
        ("[servos]", "[limits.joints]\nelbow_flex = [-90, 90]\n[servos]", "in radians"),
        ("command = [\"cat\", \"view.png\"]", "url = 'rtsp://me:secret@127.0.0.1/'", "no http or https URL"),
        ("calibration.json", "nowhere.json", ":6: there is no calibration at"),
        ("format = 1", "format = 2", ":2: this phy-console reads `format = 1`"),
    ] {
        sandbox.write("arm/wrong.toml", file.replace(old, new));
        assert!(!sandbox.run("check arm/wrong.toml").expect(2, reason).stderr.contains("secret"));
    }
    sandbox
        .run("watchdog --robot arm/arm.toml --robot arm/arm.toml --unattended")
        .expect(2, "has the id `arm` too");
    sandbox.run("--robot arm/arm.toml").expect(2, "needs a terminal for its stop key");
}

#[test]
fn init_finds_lerobots_calibration_and_every_commented_setting_is_sound() {
    let sandbox = Sandbox::new();
    let _arm = Arm::plug_in(&sandbox);
    sandbox.write("lerobot/robots/so_follower/mine.json", sandbox.read("arm/calibration.json"));
    let (home, binary) = (sandbox.path("lerobot"), env!("CARGO_BIN_EXE_phy-console").as_ref());
    let init = || {
        sandbox.spawn_program(
            binary,
            &["init", "desk", "--robot", "so101"],
            &[("HF_LEROBOT_CALIBRATION", home.to_str().unwrap())],
        )
    };
    init().finish().expect(0, "a likely calibration").expect(0, "likely port");
    init().finish().expect(1, "exists already");

    let uncomment = |line: &str| match line.strip_prefix("# ") {
        _ if line.starts_with("port") => "port = '../arm/port'".to_owned(),
        Some(rest) if rest.starts_with("command") => "command = ['cat', '../arm/view.png']".to_owned(),
        Some(rest) if rest.starts_with("reply") => rest.replace("0.05", "0.4"),
        Some(rest) if rest.starts_with('[') || rest.contains(" = ") => rest.to_owned(),
        _ => line.to_owned(),
    };
    sandbox.write(
        "desk/so101.toml",
        sandbox.read("desk/so101.toml").lines().map(uncomment).collect::<Vec<_>>().join("\r\n"),
    );
    sandbox.run("check desk").expect(0, "arm, cube, home, table");
}

#[test]
fn two_arms_share_one_stop_but_no_ref() {
    let (left, right) = (Sandbox::new(), Sandbox::new());
    let (mut left_arm, mut right_arm) = (Arm::plug_in(&left), Arm::plug_in(&right));
    let (file, port) = (left.read("arm/arm.toml"), format!("{:?}", right.path("arm/port")));
    left.write("arm/other.toml", file.replace("\"arm\"", "\"other\"").replace("\"port\"", &port));
    let options = "--robot arm/arm.toml --robot arm/other.toml --unattended";
    left.run(&format!("watchdog {options}")).expect(2, "the ref `bowl` is also used by");

    let other = format!(
        "format = 1\nid = 'other'\ndriver = 'so101'\nport = {port}\ncalibration = 'calibration.json'\n"
    );
    left.write("arm/other.toml", other + "pose = [1, 0, 3.1416]\nservos.reply_timeout_s = 0.4\n");
    let _watchdog = left.serve(options);
    left.run(r#"act --workspace ws --robot other move_to {"x": 0.8, "y": -0.03, "z": 0.1}"#)
        .expect(0, "Moved");
    assert!(crate::arm_work::is_near(right_arm.truth().fingertip, [0.2, 0.03, 0.1], 0.003));
    let swinging = left.spawn(r#"act --workspace ws --robot other move_joints {"shoulder_pan": 1.8}"#);
    right_arm.await_truth("the swing", |truth| truth.angles[0] > 0.0);
    left_arm.order("unplug");
    swinging.finish().expect(3, "Interrupted by the e-stop");
}

#[test]
fn an_impossible_range_is_refused_and_the_owner_is_told_how_to_hold_the_wrist() {
    let sandbox = Sandbox::new();
    let (_arm, hold) = (Arm::plug_in(&sandbox), "the moving jaw is straight above the fixed one");
    sandbox.run("init desk --robot so101").expect(0, hold);
    sandbox.run("check arm/arm.toml").expect(0, "wrist_roll reads 0°").expect(0, hold);
    let calibration = sandbox.read("arm/calibration.json");
    for (old, new, reason) in [
        ("3222", "4094", "shoulder_lift: its range, 852 to 4094, runs over the place where its count wraps"),
        ("3136", "2000", "elbow_flex: its range, 902 to 2000, is 97°"),
        ("2031", "900", "gripper: its range, 900 to 3354, is 216°"),
    ] {
        sandbox.write("arm/calibration.json", calibration.replace(old, new));
        sandbox.run("check arm/arm.toml").expect(2, reason).expect(2, "`lerobot-calibrate` again");
    }
}

#[test]
fn teaching_follows_a_renamed_file_and_is_pointed_to_when_it_cannot() {
    let sandbox = Sandbox::new();
    let _arm = Arm::plug_in(&sandbox);
    let start = |options: &str| {
        let watchdog = sandbox.spawn(&format!("watchdog --unattended --robot {options}"));
        let root = wait_for("the workspace", || {
            Some(watchdog.stderr().split_once("serving ")?.1.split_once(';')?.0.to_owned())
        });
        (watchdog, root)
    };
    let (watchdog, root) = start("arm/arm.toml");
    sandbox.run(&format!("teach --workspace {root} lookout pose")).expect(0, "lookout is here");
    drop(watchdog);

    let file = sandbox.read("arm/arm.toml");
    std::fs::rename(sandbox.path("arm/arm.toml"), sandbox.path("arm/left.toml")).unwrap();
    for _ in 0..2 {
        assert_eq!(start("arm/left.toml").1, root);
    }

    let pointer = format!("arm was taught lookout in {root}; if that is this robot, ");
    let (rename, reopen) = ("write `id = \"arm\"` in arm/left.toml", format!("add `--workspace {root}`"));
    sandbox.write("arm/copy.toml", &file);
    sandbox.write("arm/left.toml", file.replace("\"arm\"", "\"left\""));
    for (options, steps) in [
        ("arm/copy.toml".to_owned(), reopen.clone()),
        ("arm/left.toml".to_owned(), format!("{rename} and {reopen}")),
        (format!("arm/left.toml --workspace {root}"), rename.to_owned()),
    ] {
        let said = start(&options).0.stderr();
        assert!(said.contains(&format!("{pointer}{steps}\n")), "{said}");
    }

    // Release 0.1.0 kept no record of the files.
    Journal::open(format!("{root}/journal.sqlite").as_ref()).unwrap().remove_setting("robot_files").unwrap();
    sandbox.write("arm/moved.toml", &file);
    assert!(start("arm/moved.toml").0.stderr().contains(&format!("{pointer}{reopen}")));
    sandbox.write("arm/arm.toml", &file);
    let (watchdog, same) = start("arm/arm.toml");
    assert!(same == root && !watchdog.stderr().contains("taught"));
    sandbox.run(&format!("teach --workspace {root} --forget lookout")).expect(0, "forgotten");
}
