//! A camera that hangs, on the emulated arm.

use std::io::Read;
use std::net::TcpListener;

use phy_workspaces::evidence::Phase;
use rustix::fs::{Mode, OFlags};
use rustix::process::Signal;

use crate::support::{Arm, Process, Sandbox, signal, wait_until};

fn film(sandbox: &Sandbox, camera: &str) {
    sandbox.write(
        "arm/arm.toml",
        sandbox.read("arm/arm.toml").replace(r#"command = ["cat", "view.png"]"#, camera),
    );
}

/// A pipe that the camera's script, and all that it starts, hold open for as long as they live.
struct Lifeline(std::fs::File);

impl Lifeline {
    fn of_script(sandbox: &Sandbox, timeout_s: u32, script: &str) -> Self {
        assert_eq!(sandbox.spawn_program("mkfifo".as_ref(), &["arm/alive"], &[]).finish().code, 0);
        sandbox.write("arm/camera.sh", format!("exec 3>alive\necho >&3\n{script}\n"));
        film(sandbox, &format!("command = ['sh', 'camera.sh']\ntimeout_s = {timeout_s}"));
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Self(rustix::fs::open(sandbox.path("arm/alive"), flags, Mode::empty()).unwrap().into())
    }

    fn await_start(&mut self) {
        wait_until("the camera's script", || self.0.read(&mut [0]).is_ok_and(|count| count == 1));
    }

    fn await_end(&mut self) {
        wait_until("all of its processes to end", || self.0.read(&mut [0; 64]).is_ok_and(|count| count == 0));
    }
}

#[test]
fn a_cameras_command_ends_with_all_that_it_started() {
    // Only Linux tells of a process that has left its group.
    let escape = if cfg!(target_os = "linux") { "setsid sleep 600 &" } else { "" };
    for (timeout_s, script, code, text) in [
        (1, format!("{escape}\nsleep 600"), 1, "none came within 1 s"),
        (30, "sleep 600 >/dev/null &\ncat view.png".to_owned(), 0, "the camera gives a picture"),
    ] {
        let sandbox = Sandbox::new();
        let _arm = Arm::plug_in(&sandbox);
        let mut lifeline = Lifeline::of_script(&sandbox, timeout_s, &script);
        sandbox.run("check arm/arm.toml").expect(code, text);
        lifeline.await_start();
        lifeline.await_end();
    }
}

#[test]
fn a_cameras_command_ends_with_the_watchdog_however_that_ends() {
    for end in [Signal::TERM, Signal::KILL] {
        let sandbox = Sandbox::new();
        let _arm = Arm::plug_in(&sandbox);
        let mut lifeline = Lifeline::of_script(&sandbox, 30, "sleep 600");
        let watchdog = sandbox.serve("--robot arm/arm.toml --unattended");
        let _looking = sandbox.spawn("act --workspace ws observe");
        lifeline.await_start();
        signal(watchdog.id(), end);
        lifeline.await_end();
    }
}

/// Each step is over long before the camera's timeout of 30 s, by the emulator's clock.
fn assert_holds_nothing_up(sandbox: &Sandbox, arm: &mut Arm) -> Process {
    let watchdog = sandbox.serve("--robot arm/arm.toml --unattended");
    let (began, turning) =
        (arm.truth().seconds, sandbox.spawn(r#"act --workspace ws move_joints {"wrist_roll": 0.1}"#));
    arm.await_truth("the turn", |truth| truth.angles[4] > 0.09);
    arm.after(1.0);
    // Now the outcome waits for its picture, and the coordinator does not.
    sandbox.run("resume --workspace ws").expect(0, "resumed");
    sandbox.run("estop --workspace ws").expect(0, "confirmed by arm");
    turning.finish().expect(0, "Turned the joints");
    assert!(arm.truth().seconds < began + 20.0);
    sandbox
        .await_status("a warning", |status| status.problems.iter().any(|it| it.cause.contains("no picture")));
    let id = sandbox.records().remove(0).action.id;
    for phase in [Phase::Before, Phase::After] {
        assert_eq!(sandbox.journal().unwrap().evidence("arm", &id, phase).unwrap().unwrap().picture, None);
    }
    watchdog
}

#[test]
fn a_command_that_hangs_holds_up_no_motion_no_request_and_no_stop() {
    let sandbox = Sandbox::new();
    let mut arm = Arm::plug_in(&sandbox);
    let mut lifeline = Lifeline::of_script(&sandbox, 30, "sleep 600");
    let _watchdog = assert_holds_nothing_up(&sandbox, &mut arm);
    lifeline.await_start();
    lifeline.await_end();
}

#[test]
fn nor_does_a_url_that_hangs() {
    let (sandbox, server) = (Sandbox::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let mut arm = Arm::plug_in(&sandbox);
    film(&sandbox, &format!("url = 'http://{}/'\ntimeout_s = 30", server.local_addr().unwrap()));
    let _watchdog = assert_holds_nothing_up(&sandbox, &mut arm);
    let mut request = String::new();
    server.accept().unwrap().0.read_to_string(&mut request).unwrap();
    assert!(request.starts_with("GET /"), "and then it hung up");
}

#[test]
fn a_watcher_gets_a_current_frame_or_none() {
    use phy_workspaces::control::{Reply, Steer};

    let (sandbox, _arm, _watchdog) = Arm::served();
    let mut client = sandbox.client().unwrap();
    let robot = client.status().unwrap().robots.remove(0).id;
    let mut frame = || client.steer(&Steer::Frame { robot: robot.clone() }).and_then(|()| client.receive());
    assert!(matches!(frame(), Ok(Reply::Frame { png_base64: Some(png) }) if png.starts_with("iVBOR")));
    wait_until("no frame from a camera that fails", || {
        let _ = std::fs::remove_file(sandbox.path("arm/view.png"));
        frame().is_err_and(|error| error.to_string().contains("no picture"))
    });
}
