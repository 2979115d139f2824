use serde_json::json;

use crate::support::{RAINBOW, Sandbox, edited, last_tube_only, wait_until};

#[test]
fn a_bad_scenario_exits_2_naming_the_line_and_cause() {
    let sandbox = Sandbox::new();
    for (old, new, cause) in [
        ("tolerance = 0.15", "tolerence = 0.15", "unknown key `tolerence`; did you mean `tolerance`?"),
        ("on = \"shelf_c\"", "on = \"shelf_z\"", "unknown ref `shelf_z`"),
        ("object = \"tube_3\"", "object = \"tube_33\"", "did you mean `tube_3`?"),
        ("id = \"saline\"", "id = \"water\"", "duplicate id `water`"),
        ("target = 9.5", "target = nan", "`target` is nan, which is not a finite number"),
        ("pose = [1.9, 0.0, 3.1416]", "pose = [1.9, inf, 0.0]", "not a finite number"),
        ("model = \"humanoid\"", "model = \"humanoyd\"", "did you mean `humanoid`?"),
        ("kind = \"residue\"", "kind = \"residu\"", "did you mean `residue`?"),
        ("size = [1.4, 0.8, 0.9]", "size = [-0.1, 1.0, 0.9]", "`size` is out of range"),
        ("slot = 2", "slot = 1 # again", "`tube_2` overlaps `tube_1`"),
        ("format = 1", "format = 2", "reads `format = 1`"),
        ("id = \"dog\"", "id = \"../dog\"", "cannot be used as the id"),
        ("seed = 7", "seed = \"7", "correct `seed = \"7`"),
    ] {
        let line = RAINBOW.lines().position(|line| line == old).unwrap() + 1;
        sandbox.write("bad.toml", edited(&[(old, new)]));
        for command in ["--sim bad.toml --workspace ws", "check bad.toml"] {
            sandbox.run(command).expect(2, &format!("bad.toml:{line}: ")).expect(2, cause);
        }
        assert!(!sandbox.path("ws").exists());
    }
    sandbox.run("--sim ph_rainbo").expect(2, "did you mean `ph_rainbow`?");
    sandbox.run("--sim ph_rainbow --speed 0").expect(2, "speed");
}

#[test]
fn init_writes_what_check_and_the_watchdog_accept() {
    let sandbox = Sandbox::new();
    sandbox.run("init lesson --scenario ph_rainbow").expect(0, "lesson/ph_rainbow.toml");
    assert_eq!(sandbox.read("lesson/ph_rainbow.toml"), RAINBOW);
    sandbox.run("init lesson --scenario ph_rainbow").expect(1, "exists already");
    sandbox.run("check lesson").expect(0, "robots: dog, humanoid, arms");
    sandbox.run("init ws").expect(0, "made the workspace");
    sandbox.run("check ws").expect(0, "SESSIONS.md: ok");
    sandbox.run("act --workspace ws nod_head").expect(1, "no watchdog is running");
    sandbox.run("status --workspace nowhere").expect(2, "nowhere");
    let _watchdog = sandbox.serve("--driver simulation --speed max");
    sandbox.run("act --workspace ws nod_head").expect(0, "completed");
    sandbox.run("act --workspace ws --override nod_head").expect(0, "completed");
    sandbox.run("act --workspace ws wait {seconds}").expect(2, "bad JSON");
}

#[test]
fn status_has_the_shape_that_scripts_rely_on() {
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve("--sim ph_rainbow");
    sandbox.run("act --workspace ws observe").expect(2, "--robot: arms, dog, humanoid");
    sandbox.queue("dog", "a3", "wait", json!({"seconds": 3000}));
    sandbox.queue("dog", "a4", "observe", json!({}));
    sandbox.await_status("the queue", |status| {
        status.robots[0].running.is_some() && status.robots[0].pending == 1
    });
    let status = sandbox.run("status --workspace ws --json").json();
    let (top, dog) = (["watchdog", "estop", "paused"], ["id", "moving", "running", "pending"]);
    assert_eq!(json!(top.map(|key| &status[key])), json!(["running", false, false]));
    assert_eq!(json!(dog.map(|key| &status["robots"][0][key])), json!(["dog", false, "a3", 1]));
    assert_eq!(status["robots"][0]["pose"][1], -1.8);
}

#[test]
fn a_workspace_keeps_to_its_scenario_and_seed() {
    let sandbox = Sandbox::new();
    drop(sandbox.serve("--sim ph_rainbow --seed 3"));
    sandbox.run("--sim ph_rainbow --workspace ws --seed 4").expect(2, "a run of seed 3");
    sandbox.write("other.toml", last_tube_only(RAINBOW));
    sandbox.run("--sim other.toml --workspace ws").expect(2, "another scenario");
}

#[test]
fn ask_hosts_the_agent_and_sessions_run_by_priority() {
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve("--sim ph_rainbow --speed max");
    sandbox
        .run("ask --workspace ws -- make \x1b[2Jtea")
        .expect(1, "\"make \\u{1b}[2Jtea\" is not understood");
    let session = |id: &str, priority: &str, text: &str| {
        format!(
            "- {{session_id: {id}, priority: {priority}, task_description: '{text}', target_ref: workspace, skillruntime_ref: agent}}\n"
        )
    };
    let waiting =
        [session("last", "low", "send dog to 0, 2"), session("first", "high", "inspect rack")].concat();
    sandbox.write("ws/shared/SESSIONS.md", format!("```yaml\nsessions:\n{waiting}```\n"));
    sandbox.run("ask --workspace ws -- bring tube_3 to pH 6").expect(0, "success");
    wait_until("all sessions", || {
        sandbox.read("ws/shared/SESSIONS.md").matches("success: true").count() == 3
    });
    let order: Vec<String> = sandbox
        .journal()
        .unwrap()
        .tasks()
        .unwrap()
        .into_iter()
        .skip(1)
        .map(|task| task.instruction)
        .collect();
    assert_eq!(order, ["inspect rack", "bring tube_3 to pH 6", "send dog to 0, 2"]);
    sandbox.run("ask --workspace ws -- bring tube_3 to pH 4.5").expect(0, "tube_3 read pH");
}

#[test]
fn the_critic_refuses_a_step_that_the_world_has_overtaken_and_writes_why() {
    let sandbox = Sandbox::new();
    sandbox.write("short.toml", last_tube_only(RAINBOW));
    let run = sandbox.spawn("--sim short.toml --workspace ws --speed 4");
    wait_until("the plan", || sandbox.records().iter().any(|record| record.action.action_type == "pick"));
    // Both of the station's hands are filled behind the agent's back.
    sandbox.queue("arms", "left", "pick", json!({"object": "probe"}));
    sandbox.queue("arms", "right", "pick", json!({"object": "pipette"}));
    sandbox.expect_end("arms", "right", "completed", "");
    sandbox
        .client()
        .unwrap()
        .call(&phy_workspaces::control::Request::Speed { speed: "max".parse().unwrap() })
        .unwrap();
    run.finish().expect(0, "critic   ✗ arms receive: arms has no free hand").expect(0, "1 revision");
    assert!(sandbox.read("ws/shared/LESSONS.md").contains("- **Critic Rejection**: arms has no free hand"));
}

#[test]
fn old_instructions_leave_the_inbox_for_the_journal_and_what_people_wrote_stays() {
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve("--sim tabletop");
    let theirs =
        "- {session_id: ask_bob, task_description: x, target_ref: workspace, skillruntime_ref: agent}";
    sandbox.write("ws/SESSIONS.md", format!("```yaml\nsessions:\n{theirs}\n```\n"));
    for number in 0..53 {
        sandbox.run(&format!("ask --workspace ws nonsense_{number}_")).expect(1, "not understood");
    }
    let inbox = sandbox.read("ws/SESSIONS.md");
    assert!(
        inbox.contains("ask_bob") && inbox.contains("nonsense_2_") && !inbox.contains("nonsense_1_"),
        "{inbox}"
    );
    assert_eq!(sandbox.journal().unwrap().tasks().unwrap().len(), 54);
}

#[test]
fn a_full_tray_is_named_as_the_reason() {
    let sandbox = Sandbox::new();
    let tabletop = include_str!("../../scenarios/tabletop.toml");
    sandbox.write("small.toml", tabletop.replace("size = [0.18, 0.18, 0.02]", "size = [0.1, 0.1, 0.02]"));
    let _watchdog = sandbox.serve("--sim small.toml --speed max");
    sandbox.run("ask --workspace ws -- put red in red_tray").expect(0, "success");
    sandbox
        .run("ask --workspace ws -- put green in red_tray")
        .expect(1, "no robot finds room for green in red_tray");
}

#[test]
fn a_tilde_is_the_home_folder_and_printed_commands_can_be_pasted() {
    let sandbox = Sandbox::new();
    let (home, program) = (sandbox.path("home"), env!("CARGO_BIN_EXE_phy-console"));
    let variables = [("HOME", home.to_str().unwrap())];
    let run = |arguments: &[&str]| sandbox.spawn_program(program.as_ref(), arguments, &variables).finish();
    run(&["init", "~/lab"]).expect(0, "home/lab");
    run(&["status", "--workspace=~/lab"]).expect(0, "absent");
    run(&["cron", "list", "--workspace", "~/lab"]).expect(0, "");
    assert!(home.join("lab/ACTION.md").exists() && !sandbox.path("~").exists());

    let name = "it's my $lab; (1)";
    for more in [&[][..], &["--scenario", "tabletop"], &["--robot", "so101"]] {
        let said = run(&[&["init", name], more].concat()).stdout;
        let command = said.split('`').find(|part| part.starts_with("phy-console ")).unwrap();
        let words =
            sandbox.spawn_program("sh".as_ref(), &["-c", &format!("printf '%s\\n' {command}")], &[]).finish();
        assert!(words.stdout.lines().last().unwrap().starts_with(name), "{command}");
    }
}
