//! Campaigns: what they count, and that they can be split, resumed and repeated.

use phy_workspaces::Workspace;
use phy_workspaces::control::{Client, Injection, LinkError, Request, Steer};
use phy_workspaces::journal::Journal;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::provider::{Lab, call, say};
use crate::support::{Sandbox, signal, wait_until};

const ERRAND: &str = r#"format = 1
name = "errand"
instruction = "Put the puck in the tray."
robots = [{ id = "arm", model = "bench_arm", pose = [-0.5, 0.0, 0.0] }]
objects = [
  { id = "table", kind = "table", pose = [0.05, 0.0, 0.0], size = [0.7, 1.2, 0.75] },
  { id = "tray", kind = "tray", on = "table", at = [-0.15, 0.3], size = [0.18, 0.18, 0.02] },
  { id = "puck", kind = "puck", on = "table", at = [0.0, -0.1] },
]
goals = [{ id = "tidy", kind = "in", object = "puck", container = "tray" }]
faults = [{ kind = "knocked" }]
"#;

fn with_errand() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("errand.toml", ERRAND);
    sandbox
}

fn counts(row: &Value) -> [u64; 4] {
    ["first_try", "recovered", "failed", "false_successes"].map(|name| row[name].as_u64().unwrap())
}

fn hashes(summary: &Value) -> Vec<Value> {
    summary["episodes"].as_array().unwrap().iter().map(|episode| episode["state_hash"].clone()).collect()
}

#[test]
fn a_recovery_is_counted_once_and_set_beside_the_claim_of_an_agent_with_no_verifier() {
    let sandbox = with_errand();
    let summary = sandbox.run("bench errand.toml --seeds 3 --json").expect(0, "").json();
    let row = &summary["scenarios"][0];
    assert_eq!(
        (&row["scenario"], &row["episodes"], counts(row)),
        (&json!("errand"), &json!(3), [0, 3, 0, 0])
    );
    assert_eq!(row["no_verifier"], json!({"claimed": 3, "achieved": 0, "false_successes": 3}));
    assert_eq!(
        (&summary["faults"][0]["fault"], &summary["episodes"][0]["faults"]),
        (&json!("knocked"), &json!(["knocked"]))
    );

    let plain = sandbox.run("bench errand.toml --seeds 3 --no-faults --json").json();
    assert_eq!(counts(&plain["scenarios"][0]), [3, 0, 0, 0]);
    sandbox.run("bench errand.toml --seeds 3").expect(0, "100.0 (43.9-100.0)");
}

#[test]
fn shards_merge_into_the_same_campaign_whatever_the_cores() {
    let sandbox = with_errand();
    let bench = |more: &str| sandbox.run(&format!("bench errand.toml --seeds 12 --faults --json {more}"));
    let whole = bench("--jobs 3").expect(0, "dropout").json();
    bench("--shard 1/2 --jobs 1 --out a.jsonl").expect(0, "");
    bench("--shard 2/2 --out b.jsonl").expect(0, "");
    sandbox.run("bench --merge a.jsonl").expect(1, "missing: errand by planner, seeds 2, 4");
    let merged = sandbox.run("bench --merge b.jsonl a.jsonl a.jsonl --json").expect(0, "").json();
    assert_eq!((hashes(&merged), &merged["scenarios"]), (hashes(&whole), &whole["scenarios"]));
    // A firm grip holds so light a puck, even when it is slippery.
    let is_slippery = |episode: &Value| episode["faults"].as_array().unwrap().contains(&json!("slippery"));
    assert!(whole["episodes"].as_array().unwrap().iter().any(is_slippery));
    assert_eq!(counts(&whole["scenarios"][0])[2..], [0, 0]);

    sandbox
        .run("bench errand.toml --seeds 13 --faults --out a.jsonl")
        .expect(2, "a.jsonl:1: this file is of another campaign");
}

#[test]
fn a_campaign_that_was_stopped_or_torn_goes_on_where_it_was() {
    let sandbox = with_errand();
    let process = sandbox.spawn("bench errand.toml --seeds 100000 --out long.jsonl");
    wait_until("two episodes", || sandbox.read("long.jsonl").lines().count() > 2);
    signal(process.id(), Signal::INT);
    process.finish().expect(3, "the same command goes on from here");

    let line = "bench errand.toml --seeds 3 --jobs 1 --out short.jsonl --json";
    let (first, written) = (sandbox.run(line).json(), sandbox.read("short.jsonl"));
    sandbox.write("short.jsonl", &written[..written.len() - 40]);
    assert_eq!(hashes(&sandbox.run(line).expect(0, "").json()), hashes(&first));
    let again = sandbox.read("short.jsonl");
    assert!(again.lines().count() == 4 && again.lines().take(3).eq(written.lines().take(3)), "{again}");
}

#[test]
fn the_command_printed_for_a_failure_plays_it_again() {
    let sandbox = with_errand();
    sandbox.write(
        "errand.toml",
        ERRAND.replace("\"knocked\"", "\"slippery\", object = \"puck\", friction = 0.001"),
    );
    let ran = sandbox.run("bench errand.toml --first-seed 5 --seeds 1 --json");
    let command = ran
        .expect(0, "errand seed 5 (slippery) failed")
        .stderr
        .lines()
        .find_map(|line| line.trim().strip_prefix("phy-console "));
    assert_eq!(hashes(&sandbox.run(&format!("{} --json", command.unwrap())).json()), hashes(&ran.json()));
    assert_eq!(
        sandbox.run("replay errand-5 --headless --json").expect(1, "failure").resimulated()["state_hash"],
        hashes(&ran.json())[0]
    );
}

#[test]
fn a_kept_episode_replays_with_its_drawn_faults() {
    let sandbox = with_errand();
    let summary = sandbox.run("bench errand.toml --seeds 4 --faults --keep kept --json").json();
    for (seed, hash) in (1..).zip(hashes(&summary)) {
        assert_eq!(
            sandbox.run(&format!("replay kept/errand-{seed} --headless --json")).expect(0, "").resimulated()
                ["state_hash"],
            hash
        );
        assert!(
            !sandbox.run(&format!("export kept/errand-{seed}")).expect(0, "wrote").stderr.contains("motion")
        );
    }
}

#[test]
fn outside_programs_are_scored_by_the_truth_and_not_by_their_word() {
    let sandbox = with_errand();
    sandbox.write("honest.sh", r#""$PHY_CONSOLE" ask --workspace "$PHY_WORKSPACE" "put puck in tray""#);
    let agents = [
        "--planner",
        "--agent",
        "sh honest.sh",
        "--agent",
        "true",
        "--agent",
        "false",
        "--agent",
        "sleep 600",
    ];
    let run = |more: &[&str]| {
        let arguments = [&["bench", "errand.toml", "--seed", "1", "--json"], more].concat();
        sandbox.spawn_program(env!("CARGO_BIN_EXE_phy-console").as_ref(), &arguments, &[]).finish()
    };
    let summary = run(&agents[..7]).expect(0, "the simulator's truth denies 1 of the claimed").json();
    let rows: Vec<[u64; 4]> = summary["totals"].as_array().unwrap().iter().map(counts).collect();
    assert_eq!(rows, [[0, 1, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]]);
    run(&[&agents[7..], &["--time-limit", "1"]].concat()).expect(0, "it passed the time limit");
}

#[test]
fn an_outside_agent_that_mends_its_own_work_has_recovered() {
    let sandbox = with_errand();
    sandbox.write(
        "agent.sh",
        r#"act() { "$PHY_CONSOLE" act --workspace "$1" "$2" "$3" || exit 1; }
act "$1" scan '{"target": "table"}'
until tr -d ' \n' < "$1/ENVIRONMENT.md" | grep -q '"source":"puck","relation":"IN","target":"tray"'; do
  act "$1" pick '{"object": "puck"}'
  act "$1" place '{"object": "puck", "x": -0.1, "y": 0.3, "z": 0.78}'
done"#,
    );
    let scored = |more: &[&str]| {
        let line = ["bench", "errand.toml", "--seeds", "2", "--json", "--agent", r#"sh agent.sh "$1""#];
        let bench =
            sandbox.spawn_program(env!("CARGO_BIN_EXE_phy-console").as_ref(), &[&line, more].concat(), &[]);
        counts(&bench.finish().json()["totals"][0])
    };
    assert_eq!([scored(&[]), scored(&["--no-faults"])], [[0, 2, 0, 0], [2, 0, 0, 0]]);
}

#[test]
fn the_guides_agent_parks_a_puck_and_has_not_recovered_for_that() {
    let guide = include_str!("../../docs/evaluate.md");
    let script =
        guide.split("```").find(|block| block.contains("act()")).unwrap().strip_prefix("sh").unwrap();
    let sandbox = Sandbox::new();
    sandbox.write("agent.sh", script);
    sandbox.write("swap.toml", include_str!("../../scenarios/lessons/swap.toml"));
    let line = ["bench", "swap.toml", "--seed", "1", "--json", "--agent", "sh agent.sh"];
    let bench = sandbox.spawn_program(env!("CARGO_BIN_EXE_phy-console").as_ref(), &line, &[]);
    assert_eq!(counts(&bench.finish().json()["totals"][0]), [1, 0, 0, 0]);
}

#[test]
fn an_outside_agent_finds_no_truth_and_its_kept_workspace_replays_whole() {
    let sandbox = with_errand();
    sandbox.write(
        "agent.sh",
        r#""$PHY_CONSOLE" act --workspace "$1" scan '{"target": "table"}' || exit 1
"$PHY_CONSOLE" act --workspace "$1" pick '{"object": "puck"}' || exit 1
mkdir seen
{ pwd; env; echo "$1"; cat "/proc/$2/cmdline"; "$PHY_CONSOLE" status --workspace "$1" --json; } > seen/told
cp -r "$1" seen/workspace
"$PHY_CONSOLE" replay "$1" --headless --json > seen/replay 2>&1
echo "$1" > .where; mv .where where
until [ -e done ]; do sleep 0.05; done"#,
    );
    let (seed, agent) = ("918273645", r#"sh agent.sh "$1" $PPID"#);
    let line =
        ["bench", "errand.toml", "--seed", seed, "--json", "--keep", "kept-918273645", "--agent", agent];
    let bench = sandbox.spawn_program(env!("CARGO_BIN_EXE_phy-console").as_ref(), &line, &[]);
    wait_until("the agent has looked round", || sandbox.path("where").exists());

    let workspace = Workspace::open(sandbox.read("where").trim().as_ref()).unwrap();
    let mut client = Client::connect(&workspace.sockets()[0]).unwrap();
    let is_refused = |reply| matches!(reply, Err(LinkError::Refused(why)) if why.contains("under test"));
    for request in [
        Request::Audit { goals: Vec::new() },
        Request::Truth,
        Request::Figure,
        Request::Reset,
        Request::Shutdown,
    ] {
        assert!(is_refused(client.call(&request)), "{request:?}");
    }
    let injection = Injection::Nudge { object: "puck".into() };
    client.steer(&Steer::Inject { injection }).unwrap();
    assert!(is_refused(client.receive()));
    let journal = Journal::open_to_read(&workspace.journal_file()).unwrap().unwrap();
    assert_eq!(journal.actions_after(0).unwrap().len(), 2);
    assert!(journal.snapshot("sim arm").unwrap().is_none() && journal.calls("sim arm").unwrap().is_empty());
    assert!(!client.status().unwrap().estop && workspace.root().join("evidence").is_dir());

    let mut open = vec![sandbox.path("seen")];
    while let Some(path) = open.pop() {
        if path.is_dir() {
            open.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if cfg!(target_os = "linux") || !path.ends_with("told") {
            let text = String::from_utf8_lossy(&std::fs::read(&path).unwrap()).into_owned();
            for secret in [seed, "knocked", "errand.toml", "state_hash"] {
                assert!(!text.contains(secret), "{} has {secret}", path.display());
            }
        }
    }

    sandbox.write("done", "");
    let summary = bench.finish().json();
    assert_eq!(counts(&summary["totals"][0]), [0, 0, 0, 1]);
    let kept = Journal::open_to_read(&sandbox.path("kept-918273645/journal.sqlite")).unwrap().unwrap();
    assert!(kept.snapshot("sim arm").unwrap().is_some());
    let replayed = sandbox.run("replay kept-918273645 --headless --json").resimulated();
    assert_eq!(replayed["seed"], 918_273_645);
    assert_eq!(replayed["state_hash"], hashes(&summary)[0]);
}

#[test]
fn a_model_plays_the_same_seeds_and_can_be_denied_the_planner() {
    let goals = json!({"goals": [{"kind": "in", "object": "puck", "container": "tray"}]});
    let lab = Lab::with("", move |heard| match heard.results().is_empty() {
        true => call("achieve", goals.clone()),
        false => say("Done."),
    });
    lab.sandbox.write("errand.toml", ERRAND);
    let bench = |more: &str| {
        lab.sandbox.run(&format!("bench errand.toml --seed 1 --json --model scripted/main {more}")).json()
    };
    let both = bench("--planner");
    assert_eq!([0, 1].map(|agent| counts(&both["totals"][agent])), [[0, 1, 0, 0]; 2], "{both}");
    assert!(both["episodes"][0]["tokens"] == 0 && both["episodes"][1]["tokens"].as_u64() > Some(0), "{both}");

    assert_eq!(counts(&bench("--without achieve")["totals"][0]), [0, 0, 1, 0]);
    assert!(!lab.last_heard().body["tools"].to_string().contains("\"achieve\""));
}

#[test]
fn a_model_can_hand_on_goals_about_labels_and_doors() {
    let goals = json!({"goals": [
        {"kind": "in", "object": "label:water", "container": "tray"},
        {"kind": "in", "object": "cabinet.door", "container": "state:closed"},
    ]});
    let lab = Lab::playing("", vec![call("achieve", goals), say("Done.")]);
    let summary =
        lab.sandbox.run("bench fetch_water --seed 1 --no-faults --json --model scripted/main").json();
    assert_eq!(counts(&summary["totals"][0]), [1, 0, 0, 0], "{summary}");
    assert!(lab.heard()[0].system().contains("label:water"));
}

#[test]
fn a_policy_session_is_scored_like_any_agent() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios/sessions");
    let ran =
        Sandbox::new().run(&format!("bench {example}/scenario.toml --seed 1 --json --session {example}"));
    assert_eq!(counts(&ran.expect(0, "").json()["totals"][0]), [1, 0, 0, 0], "{ran:?}");
}

#[test]
fn what_is_learned_on_some_seeds_saves_actions_on_others() {
    let sandbox = Sandbox::new();
    sandbox.run("bench fetch_water --experience pool").expect(2, "fill it with --learn first");
    sandbox.run("bench fetch_water --no-faults --seeds 3 --learn pool").expect(0, "");
    let actions = |more: &str| {
        let summary = sandbox
            .run(&format!("bench fetch_water --no-faults --seed 50 --json --experience pool {more}"))
            .json();
        assert_eq!(counts(&summary["totals"][0]), [1, 0, 0, 0]);
        summary["totals"][0]["mean_actions"].as_f64().unwrap()
    };
    assert!(actions("") < actions("--without experience"));
}

#[test]
fn what_cannot_be_played_is_refused_before_any_episode() {
    let sandbox = with_errand();
    for (options, message) in [
        ("errand.toml nowhere.toml", "nowhere.toml"),
        ("errand.toml errand.toml", "is there twice"),
        ("errand.toml --seeds 0", "--seeds"),
        ("errand.toml --shard 3/2", "I from 1 to N"),
        ("errand.toml --without verifier", "critic"),
        ("errand.toml --model nobody/none", "nobody"),
        ("errand.toml --out errand.toml", "this is no file of `bench --out`"),
    ] {
        sandbox.run(&format!("bench {options}")).expect(2, message);
    }
    assert_eq!(sandbox.read("errand.toml"), ERRAND);
}
