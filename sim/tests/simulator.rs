//! The physical claims of the simulator, and its scenario format.
#![allow(clippy::unwrap_used)]

use phy_hal::Driver;
use phy_sim::{Scenario, Simulator};
use phy_workspaces::action::{Outcome, Status};
use phy_workspaces::text;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const BENCH: &str = r#"format = 1
name = "bench"
instruction = "Look."

[[robots]]
id = "arms"
model = "dual_arm"
pose = [0.0, 0.0, 0.0]

[[objects]]
id = "bench"
kind = "table"
pose = [1.5, 0.0, 0.0]
size = [2.4, 1.6, 0.9]

[[objects]]
id = "near"
kind = "item"
on = "bench"
at = [-0.9, 0.0]
mass_kg = 0.5

[[objects]]
id = "far"
kind = "bottle"
on = "bench"
at = [0.15, 0.0]
contents = { sodium_hydroxide = 0.2 }
volume_ml = 50

[[objects]]
id = "beyond"
kind = "item"
on = "bench"
at = [1.1, 0.0]

[[objects]]
id = "cabinet"
kind = "block"
pose = [-0.6, 0.0, 0.0]
size = [0.3, 1.0, 1.8]

[[objects]]
id = "side"
kind = "table"
pose = [-1.2, 0.0, 0.0]
size = [0.6, 0.6, 0.9]

[[objects]]
id = "hidden"
kind = "item"
on = "side"

[[goals]]
id = "lifted"
kind = "held"
object = "near"
robot = "arms"
"#;

fn bench(more: &str) -> (Scenario, Simulator) {
    let scenario = Scenario::parse(&format!("{BENCH}{more}")).unwrap();
    let mut simulator = Simulator::new(&scenario, 1);
    run(&mut simulator, "observe", json!({}));
    (scenario, simulator)
}

fn run(simulator: &mut Simulator, action_type: &str, parameters: Value) -> Outcome {
    let (profile, scene) = (simulator.profiles().remove(0), simulator.scene());
    let command = profile
        .admit(action_type, parameters.as_object().unwrap(), scene.robots["arms"].pose, &scene)
        .unwrap();
    simulator.observe(0, &command);
    let outcome = simulator
        .start(0, &command)
        .unwrap_or_else(|| (0..50_000).find_map(|_| simulator.tick().unwrap().pop()).unwrap().1);
    simulator.observe(0, &command);
    outcome
}

#[test]
fn the_camera_has_a_range_is_occluded_and_reads_only_near_labels() {
    let scene = bench("").1.scene();
    let loose: Vec<&str> =
        scene.nodes.iter().filter(|node| !node.fixed).map(|node| node.id.as_str()).collect();
    assert_eq!(loose, ["near", "far"]);
    assert_eq!(scene.node("far").unwrap().vessel.as_ref().unwrap().label, None);
    assert!(scene.node("near").unwrap().confidence > scene.node("far").unwrap().confidence);
    assert_eq!(scene.support("near").unwrap().id, "bench");
}

/// Two pads of about 28 N bear 0.5 kg down to a friction of 0.09.
#[test]
fn a_grasp_holds_or_slips_as_friction_decides() {
    for (friction, holds) in [(0.8, true), (0.2, true), (0.06, false), (0.01, false)] {
        let (scenario, mut simulator) =
            bench(&format!("[[faults]]\nkind = \"slippery\"\nobject = \"near\"\nfriction = {friction}\n"));
        let outcome = run(&mut simulator, "pick", json!({"object": "near"}));
        assert_eq!(
            (outcome.status == Status::Completed, outcome.result.contains("slipped")),
            (holds, !holds),
            "{friction}: {outcome:?}"
        );
        assert_eq!(simulator.audit(scenario.goals()).unwrap().goals[0].is_met, holds);
        assert_eq!(simulator.scene().holders("near").is_empty(), !holds);
    }
}

#[test]
fn a_hand_is_kept_from_what_is_known_and_gives_up_on_what_is_not() {
    // The palm comes down on the item.
    let onto = json!({"x": 0.67, "y": 0.0, "z": 0.96});
    let (scenario, mut simulator) = bench("");
    assert_eq!(run(&mut simulator, "move_to", onto.clone()).reason(), "it would touch near");
    let low = json!({"x": 0.6, "y": 0.3, "z": 0.901});
    assert_eq!(run(&mut simulator, "move_to", low).reason(), "it would touch bench");

    let mut simulator = Simulator::new(&scenario, 1);
    let (profile, scene) = (simulator.profiles().remove(0), simulator.scene());
    let unlooked = profile.admit("move_to", onto.as_object().unwrap(), scene.robots["arms"].pose, &scene);
    simulator.start(0, &unlooked.unwrap());
    let (_, outcome) = (0..50_000).find_map(|_| simulator.tick().unwrap().pop()).unwrap();
    assert!(outcome.result.contains("ran into something"), "{outcome:?}");
    assert_eq!(
        run(&mut simulator, "move_to", json!({"x": 0.6, "y": 0.3, "z": 1.2})).status,
        Status::Completed
    );
}

#[test]
fn a_world_at_rest_needs_no_ticks_and_skipping_them_changes_nothing() {
    let hash_after = |let_time_pass: fn(&mut Simulator)| {
        let (_, mut simulator) = bench("");
        assert!(simulator.rest(0));
        let_time_pass(&mut simulator);
        run(&mut simulator, "pick", json!({"object": "near"}));
        assert!((0..200).any(|_| simulator.tick().is_ok() && simulator.rest(0)), "a loaded arm sleeps too");
        simulator.audit(&[]).unwrap().state_hash
    };
    assert_eq!(
        hash_after(|simulator| assert!(simulator.rest(500))),
        hash_after(|simulator| (0..500).for_each(|_| drop(simulator.tick())))
    );
}

/// If this fails, stored runs no longer repeat. Raise `REVISION` in src/identity.rs, and then renew both values.
#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
fn the_same_calls_give_the_same_hash_as_long_as_the_id_is_the_same() {
    let (_, mut simulator) = bench("");
    run(&mut simulator, "pick", json!({"object": "near"}));
    run(&mut simulator, "place", json!({"object": "near", "x": 0.6, "y": 0.2, "z": 0.95}));
    assert_eq!(
        [simulator.simulator_id().unwrap(), simulator.audit(&[]).unwrap().state_hash],
        [
            "revision 6, rapier 0.36.1, x86_64-linux",
            "71611a1f2650558c7529c962f807aad47e737038d3b813e8d7032095bee2104f"
        ]
    );
}

#[test]
fn a_scenario_reads_the_same_however_it_was_saved() {
    let hash = |bytes: &[u8]| {
        Simulator::new(&Scenario::parse(&text::decode(bytes).unwrap()).unwrap(), 1)
            .audit(&[])
            .unwrap()
            .state_hash
    };
    let saved = [
        format!("\u{feff}{}", BENCH.replace('\n', "\r\n")),
        format!("Here is the scenario:\n\n```TOML\n{BENCH}```\n\nEnjoy."),
        BENCH.replace("kind = \"item\"", "Kind = \"Item\"").replace("dual_arm", "DUAL_ARM"),
        BENCH.replace("0.0]", "0,]").replace("Look.", "看一看。"),
    ];
    let wide = format!("\u{feff}{BENCH}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    saved
        .map(String::into_bytes)
        .into_iter()
        .chain([wide])
        .for_each(|bytes| assert_eq!(hash(&bytes), hash(BENCH.as_bytes())));
    let deep = format!("{BENCH}x = {}{}", "[".repeat(5000), "]".repeat(5000));
    assert!(Scenario::parse(&deep).unwrap_err().line.is_some());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_edited_scenario_runs_or_is_refused_with_a_line(
        line in 0..BENCH.lines().count(),
        value in "nan|-inf|1e999|-1|0|1e-9|1e30|\"\"|\"near\"|\"rack\"|\"shelf\"|\\[\\]|\\[0, 0\\]|\\[0.1, 0.1, 0.1\\]|\\[0.01, 0.01, 2\\]|\\[1e30, 0, 0\\]|\\{\\}|true|\\PC{0,6}",
    ) {
        let edit = |(number, text): (usize, &str)| match text.split_once('=') {
            Some((key, _)) if number == line => format!("{key}= {value}\n"),
            None if number == line => format!("{value}\n"),
            _ => format!("{text}\n"),
        };
        match Scenario::parse(&BENCH.lines().enumerate().map(edit).collect::<String>()) {
            Ok(scenario) => {
                let mut simulator = Simulator::new(&scenario, 1);
                (0..20).for_each(|_| drop(simulator.tick()));
                prop_assert!(simulator.state(0).joints.iter().all(|angle| angle.is_finite()));
            }
            Err(problem) => prop_assert!(problem.line.is_some_and(|line| line <= BENCH.lines().count() + 1), "{problem}"),
        }
    }
}
