//! A scripted model on the emulated SO-101: what it has understood is read back before anything moves.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::provider::{Lab, Move, action, call, say};
use crate::support::{Arm, Pty, Ran, wait_for};

/// No rule reads it, so its goals are the model's.
const INSTRUCTION: &str = "kindly get hold of that thingy";

struct Bench {
    lab: Lab,
    arm: Arm,
    moves: Arc<Mutex<Vec<Move>>>,
}

impl Bench {
    fn new(settings: &str) -> Self {
        let moves = Arc::<Mutex<Vec<Move>>>::default();
        let script = Arc::clone(&moves);
        let mut lab = Lab::unserved(settings, move |_| script.lock().unwrap().pop().unwrap_or(say("Done.")));
        let arm = Arm::plug_in(&lab.sandbox);
        lab.watchdog = Some(lab.sandbox.serve("--robot arm/arm.toml --unattended"));
        Self { lab, arm, moves }
    }

    fn script(&self, moves: &[Move]) {
        *self.moves.lock().unwrap() = moves.iter().rev().cloned().collect();
    }

    /// `answers` are the lines of standard input.
    fn ask(&self, moves: &[Move], answers: &str) -> Ran {
        self.script(moves);
        let line =
            format!("printf '{answers}' | \"$0\" ask --workspace ws --model scripted/main '{INSTRUCTION}'");
        let arguments = ["-c", &line, env!("CARGO_BIN_EXE_phy-console")];
        self.lab.sandbox.spawn_program("sh".as_ref(), &arguments, &[]).finish()
    }
}

fn cube_held() -> Value {
    json!({"goals": [{"kind": "held", "object": "cube", "robot": "arm"}]})
}

#[test]
fn no_tool_of_a_model_moves_a_real_arm_without_a_yes() {
    let mut bench = Bench::new("");
    let writes = bench.arm.truth().goal_writes;
    let achieve = call("achieve", cube_held());
    let pick = call("execute_robot_action", action("arm", "pick", json!({"object": "cube"})));
    let own_question =
        call("ask_operator", json!({"question": "Do you approve the model's goals (yes or no)?"}));
    let harmless = call("set_goals", json!({"goals": [{"kind": "inspected", "object": "cube"}]}));
    let job = call("cron", json!({"action": "add", "instruction": "put cube in bowl", "at": "1m"}));
    for (moves, answers, reason) in [
        (vec![achieve.clone()], "no\\n", "has refused the model's goals"),
        (vec![achieve.clone()], "yes, but not the cube\\n", "has refused the model's goals"),
        (vec![achieve.clone()], "", "nobody has approved the model's goals"),
        (vec![own_question, achieve.clone()], "yes\\n", "nobody has approved the model's goals"),
        (vec![call("set_goals", cube_held()), pick.clone()], "n\\n", "has refused the model's goals"),
        (vec![harmless, achieve], "y\\nn\\n", "has refused the model's goals on the way"),
        (vec![pick], "n\\n", "has refused the model's action"),
        (vec![job], "n\\n", "has refused the model's job"),
    ] {
        bench.ask(&moves, answers).expect(1, reason);
    }
    assert_eq!((bench.lab.motions(), bench.arm.truth().goal_writes), (Vec::new(), writes));
    assert!(!bench.lab.sandbox.read("ws/cron.json").contains("bowl"));
}

#[test]
fn a_small_model_s_goals_are_read_back_too_and_silence_refuses_them() {
    let bench = Bench::new("answer_timeout_s = 1\n@\ngoals_first = true");
    bench.script(&[say(&cube_held().to_string())]);
    let pty = &mut Pty::open(&bench.lab.sandbox, "--workspace ws --model scripted/main");
    pty.see("IDLE");
    pty.press(&format!("i{INSTRUCTION}\r"));
    let journal = bench.lab.sandbox.journal().unwrap();
    let task = wait_for("the end", || journal.tasks().unwrap().pop().filter(|task| task.state.is_final()));
    assert_eq!((task.reason.as_str(), task.goals.len()), ("nobody has approved the model's goals", 0));
    assert_eq!((bench.lab.motions(), journal.open_question().unwrap()), (Vec::new(), None));
}

#[test]
fn the_dashboard_shows_the_goals_in_words_and_a_yes_lets_the_arm_work() {
    let mut bench = Bench::new("");
    bench.script(&[call("achieve", cube_held())]);
    let pty = &mut Pty::open(&bench.lab.sandbox, "--workspace ws --model scripted/main");
    pty.see("IDLE");
    pty.press(&format!("i{INSTRUCTION}\r"));
    pty.see("QUESTION  Do you approve the model's goals (yes or no)? cube held by arm");
    assert_eq!(bench.lab.motions(), [""; 0]);
    pty.press("iyes\r");
    pty.see("success: 1 of 1");
    assert_eq!(bench.arm.truth().held.as_deref(), Some("cube"));
}
