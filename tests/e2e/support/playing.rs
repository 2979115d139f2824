use phy_workspaces::control::{Request, Status};

use super::{Pty, RAINBOW, Sandbox, last_tube_only};

/// A loaded machine may starve the console for long enough that its robots pause; that is resumed here.
pub fn await_running(sandbox: &Sandbox, what: &str, holds: impl Fn(&Status) -> bool) -> Status {
    sandbox.await_status(what, |status| {
        if status.pause_reason.as_deref() == Some("the console fell silent") {
            let _ = sandbox.client().map(|mut client| client.call(&Request::Resume));
        }
        holds(status)
    })
}

pub fn playing() -> (Sandbox, Pty) {
    let sandbox = Sandbox::new();
    sandbox.write("short.toml", last_tube_only(RAINBOW));
    let pty = Pty::open(&sandbox, "--sim short.toml --workspace ws --speed 1");
    await_running(&sandbox, "motion", |status| status.robots[0].moving);
    (sandbox, pty)
}

/// A console on a simulator that has no task.
pub fn idling() -> (Sandbox, super::Process, Pty) {
    let sandbox = Sandbox::new();
    let watchdog = sandbox.serve("--sim ph_rainbow --speed 1");
    let pty = Pty::open(&sandbox, "--workspace ws");
    pty.see("IDLE");
    pty.see("humanoid  idle");
    (sandbox, watchdog, pty)
}
