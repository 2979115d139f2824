//! The emulated SO-101 finds a thing that its file only names, with a stand-in for the open-vocabulary detector.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use base64::Engine;
use serde_json::json;

use crate::arm_work::{ask, is_near};
use crate::support::{Arm, Process, Sandbox, http, without};

const TOKEN: &str = "a-token-for-the-detector";
const PUT: &str = "put the banana in the bowl";

/// The box round all that is greenish yellow. The arm is a warmer one.
fn yellow(png: &str) -> Option<[usize; 4]> {
    let png = base64::engine::general_purpose::STANDARD.decode(png).unwrap();
    let mut reader = png::Decoder::new(std::io::Cursor::new(png)).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut bytes).unwrap().width as usize;
    let is_yellow = |[red, green, blue]: [u8; 3]| blue < green / 3 && green > red && green > 80;
    let pixels = bytes.as_chunks().0.iter().enumerate().filter(|(_, pixel)| is_yellow(**pixel));
    let boxes = pixels.map(|(at, _)| [at % width, at / width, at % width + 1, at / width + 1]);
    boxes.reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])])
}

/// The emulator has a long yellow thing, of which the watchdog's file says nothing. The number is how often the
/// detector reports it.
fn served(token: &str) -> (Sandbox, Arm, Process, Arc<AtomicUsize>) {
    let (sandbox, copies) = (Sandbox::new(), Arc::new(AtomicUsize::new(1)));
    drop(Arm::with_sight(&sandbox));
    let file = without(&sandbox.read("arm/arm.toml"), &["\"cube\""]);
    let banana = "[[objects]]\nid = 'banana'\nat = [0.2, 0.1]\nsize = [0.06, 0.02, 0.02]\nyaw = 0.7\nrgb = [200, 230, 30]";
    sandbox.write("arm/arm.toml", format!("{file}\n{banana}\n"));
    let (arm, count) = (Arm::with_sight(&sandbox), Arc::clone(&copies));
    let detector = http::serve(move |request| {
        let corners = yellow(request.json()["image"].as_str()?);
        let found = corners.map(|corners| json!({"name": "banana", "score": 0.3, "box": corners}));
        let found = Vec::from_iter(found.iter().cycle().take(count.load(Ordering::SeqCst)));
        let is_admitted = request.header("authorization") == Some(&format!("Bearer {TOKEN}"));
        Some((if is_admitted { 200 } else { 401 }, String::new(), json!({"found": found})))
    });
    sandbox.write(
        "arm/arm.toml",
        format!("{file}\n[detector]\nurl = 'http://{detector}'\nnames = ['banana']\n"),
    );
    let serve = ["watchdog", "--workspace", "ws", "--robot", "arm/arm.toml", "--unattended"];
    let program = env!("CARGO_BIN_EXE_phy-console").as_ref();
    let watchdog = sandbox.spawn_program(program, &serve, &[("PHY_DETECTOR_TOKEN", token)]);
    sandbox.await_status("the watchdog", |_| true);
    (sandbox, arm, watchdog, copies)
}

#[test]
fn a_thing_that_nobody_has_shown_is_found_put_away_and_verified_unless_its_box_is_in_doubt() {
    let (sandbox, mut arm, _watchdog, copies) = served(TOKEN);
    ask(&sandbox, PUT, "").expect(0, "The camera sees banana in bowl");
    assert!(is_near(arm.truth().objects["banana"], [0.22, -0.1, 0.014], 0.02), "{:?}", arm.truth());

    copies.store(2, Ordering::SeqCst);
    ask(&sandbox, PUT, "").expect(1, "no evidence that banana is in bowl");
    arm.order("put banana 1 1 0.01");
    let confirm = r#"act --workspace ws confirm {"object": "banana", "support": "bowl"}"#;
    sandbox.run(confirm).expect(1, "the camera sees that banana is not in bowl");
}

#[test]
fn a_wrong_key_is_refused_and_a_wrong_token_is_a_warning() {
    for (token, warning) in [("another", "it refuses the token"), ("", "PHY_DETECTOR_TOKEN is not set")] {
        let (sandbox, mut arm, _watchdog, _) = served(token);
        sandbox.run("act --workspace ws observe").expect(0, "");
        sandbox.await_status(warning, |status| status.problems.iter().any(|it| it.cause.contains(warning)));
        assert_eq!(arm.truth().goal_writes, [0; 6]);
        for (wrong, why) in [("['a/b']", "cannot be a ref"), ("[]", "`names` is wrong")] {
            sandbox.write("arm/wrong.toml", sandbox.read("arm/arm.toml").replace("['banana']", wrong));
            sandbox.run("check arm/wrong.toml").expect(2, why);
        }
    }
}
