//! Terminals with no size, no cursor addressing or no UTF-8.

use crate::support::{Pty, Sandbox};

#[test]
fn a_terminal_with_no_size_gets_a_usual_one() {
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve("--sim tabletop");
    Pty::open_with(&sandbox, "--workspace ws", [0, 0], &[]).see("IDLE");
}

#[test]
fn a_dumb_terminal_gets_lines_and_a_stop_key() {
    let (sandbox, dumb) = (Sandbox::new(), [("TERM", "dumb")]);
    let mut run = Pty::open_with(&sandbox, "--sim tabletop --workspace ws", [40, 140], &dumb);
    run.see("by the simulator's truth");
    assert_eq!(run.finish(), 0);

    let _watchdog = sandbox.serve("--sim tabletop");
    let mut follower = Pty::open_with(&sandbox, "--workspace ws", [40, 140], &dumb);
    follower.see("e-stop    clear");
    follower.press("\x03");
    assert_eq!(follower.finish(), 3);
    sandbox.await_status("the stop", |status| status.estop);
}

#[test]
fn a_locale_that_is_not_utf8_gets_ascii() {
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve("--sim tabletop");
    for (line, shown) in [("--workspace ws", "IDLE"), ("", "ph_rainbow")] {
        let is_ascii = |locale| {
            let pty =
                Pty::open_with(&sandbox, line, [40, 140], &[("LANG", "en_US.UTF-8"), ("LC_ALL", locale)]);
            pty.see(shown);
            pty.see("quit");
            pty.screen().is_ascii()
        };
        assert_eq!([is_ascii("de_DE.ISO-8859-1"), is_ascii("C.utf8")], [true, false], "{line}");
    }
}
