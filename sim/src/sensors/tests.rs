//! The detector on rendered pictures, held against the world.

use phy_hal::Driver;
use phy_perception::{Beliefs, Gaze};
use phy_workspaces::action::{Outcome, Status};
use phy_workspaces::evidence::{Measurement, Reading};
use phy_workspaces::scene::{Hidden, Node};
use phy_workspaces::state::State;
use serde_json::{Value, json};

use super::{ideal, pixels};
use crate::world::World;
use crate::{Scenario, Simulator};

const BENCH: &str = r#"format = 1
name = "bench"
instruction = "Look."
perception = "pixels"
scatter_m = 0.02
robots = [{ id = "arms", model = "dual_arm", pose = [-0.7, 0.0, 0.0] }]
goals = [{ id = "seen", kind = "inspected", object = "tin" }]
objects = [
  { id = "bench", kind = "table", pose = [0.0, 0.0, 0.0], size = [0.7, 1.4, 0.9] },
  { id = "rack", kind = "rack", on = "bench", at = [-0.2, 0.0], slots = 2 },
  { id = "sour", kind = "test_tube", on = "rack", slot = 1, indicator = true, volume_ml = 6, contents = { acetic_acid = 0.1 } },
  { id = "soapy", kind = "test_tube", on = "rack", slot = 2, indicator = true, volume_ml = 6, contents = { borax = 0.01 } },
  { id = "cup", kind = "cup", on = "bench", at = [-0.1, 0.25], volume_ml = 80, color = [206, 72, 64] },
    { id = "mug", kind = "cup", on = "bench", at = [-0.2, 0.5], rpy = [3.1416, 0.0, 0.0], color = [72, 112, 206] },
  { id = "tin", kind = "item", on = "bench", at = [0.15, 0.1], label = "tea", yaw = 1.0, color = [60, 170, 80] },
  { id = "cracked", kind = "item", on = "bench", at = [0.15, -0.1], damaged = true, color = [60, 170, 80] },
  { id = "dented", kind = "item", on = "bench", at = [0.15, 0.4], damaged = true, shape = "box", color = [50, 60, 100] },
  { id = "can", kind = "item", on = "bench", at = [-0.1, -0.25], rpy = [1.5708, 0.0, 0.4] },
  { id = "cube", kind = "item", on = "bench", at = [0.1, -0.4], shape = "box", size = [0.04, 0.04, 0.04], rpy = [3.1416, 0.0, 0.5], color = [235, 200, 50] },
  { id = "ball", kind = "item", on = "bench", at = [-0.2, -0.45], shape = "sphere", size = [0.05, 0.05, 0.05], color = [150, 60, 190] },
]
"#;

fn bench(faults: &str, seed: u64) -> Simulator {
    Simulator::new(&Scenario::parse(&format!("{BENCH}faults = [{faults}]")).unwrap(), seed)
}

fn run(simulator: &mut Simulator, action_type: &str, parameters: Value) -> (Outcome, Vec<Reading>) {
    let (pose, scene) = (simulator.state(0).pose, simulator.scene());
    let command =
        simulator.profiles()[0].admit(action_type, parameters.as_object().unwrap(), pose, &scene).unwrap();
    let outcome = simulator.start(0, &command);
    let outcome = outcome
        .unwrap_or_else(|| std::iter::repeat_with(|| simulator.tick().unwrap()).flatten().next().unwrap().1);
    (outcome, simulator.observe(0, &command).readings)
}

fn observe(simulator: &mut Simulator) -> (Outcome, Vec<Reading>) {
    run(simulator, "observe", json!({}))
}

#[test]
fn places_tops_fronts_levels_and_colours_are_read_also_in_bad_light_and_by_a_bumped_camera() {
    let bad = r#"{ kind = "dim_light" }, { kind = "coloured_light" }, { kind = "bumped_camera" }"#;
    for (faults, seed) in [("", 1), ("", 2), (r#"{ kind = "coloured_light" }"#, 3), (bad, 4)] {
        let mut simulator = bench(faults, seed);
        observe(&mut simulator);
        let ((_, readings), scene, world) = (observe(&mut simulator), simulator.scene(), simulator.world());
        let loose = || world.objects.iter().filter(|object| object.spec.kind.is_loose());
        assert_eq!(
            scene.nodes.iter().filter(|node| !node.fixed).count(),
            loose().count(),
            "{seed}: {:?}",
            scene.nodes
        );
        for object in loose() {
            let (id, truth) = (&object.spec.id, object.node(&world.physics));
            let seen = scene.node(id).unwrap_or_else(|| panic!("{id} is not found on seed {seed}"));
            assert!(seen.center.distance(truth.center) < 0.002, "{id} on seed {seed}: {:?}", seen.center);
            assert!(id == "ball" || (seen.tilt() - truth.tilt()).abs() < 0.06, "{id} on seed {seed}");
            let of_it = || readings.iter().filter(|it| it.subject == *id).map(|it| &it.value);
            if let Some(color) = object.indicator_color() {
                let is_it = |it: &Measurement| match it {
                    Measurement::Color { rgb, noise } => {
                        (0..3).all(|at| (f64::from(rgb[at]) - color[at]).abs() < 3.0 * noise)
                    }
                    _ => false,
                };
                assert!(
                    of_it().any(is_it),
                    "{id} on seed {seed} is {color:?}: {:?}",
                    Vec::from_iter(of_it())
                );
            }
            let is_level = |it: &Measurement| matches!(it, Measurement::Volume { ml, accuracy_ml } if (ml - 80.0).abs() <= *accuracy_ml);
            assert_eq!(
                of_it().any(is_level),
                id == "cup",
                "{id} on seed {seed}: {:?}",
                Vec::from_iter(of_it())
            );
        }
        let (tin, yaw) =
            (scene.node("tin").unwrap(), world.objects[world.index_of("tin").unwrap()].yaw(&world.physics));
        assert!(tin.class == "tea" && (tin.yaw - yaw).abs() < 0.03, "{seed}: {tin:?}");
    }
}

#[test]
fn a_crack_and_a_dent_are_found_and_glare_leaves_doubt() {
    // The seed decides whether a pale thing is cracked or dented.
    for seed in [1, 2] {
        let mut simulator = bench(r#"{ kind = "glare", object = "tin" }"#, seed);
        observe(&mut simulator);
        for (id, grades) in [
            ("cracked", &[State::Defective][..]),
            ("dented", &[State::Defective]),
            ("cube", &[State::Sound]),
            ("tin", &[State::Doubtful]),
        ] {
            run(&mut simulator, "scan", json!({"target": id}));
            assert_eq!(Vec::from_iter(simulator.scene().states_of(id)), grades, "{id} on seed {seed}");
        }
    }
}

#[test]
fn a_dented_thing_is_found_from_close_by() {
    let near = BENCH.replace("at = [0.15, 0.4], damaged", "at = [-0.29, 0.14], damaged");
    let mut simulator = Simulator::new(
        &Scenario::parse(&near.replace("shape = \"box\", color = [50", "color = [50")).unwrap(),
        1,
    );
    observe(&mut simulator);
    assert!(simulator.scene().node("dented").is_some());
}

#[test]
fn a_frozen_frame_is_no_evidence() {
    let outcomes = (1..=6).map(|seed| {
        let mut simulator = bench(r#"{ kind = "frozen_frame" }"#, seed);
        let (outcome, readings) = observe(&mut simulator);
        let has_seen = readings.iter().any(|it| matches!(it.value, Measurement::Camera { .. }));
        assert_eq!(has_seen, !simulator.world().optics(0).is_frozen);
        assert_eq!(outcome.result.contains("frozen"), !has_seen, "{outcome:?}");
        outcome.status
    });
    let outcomes = Vec::from_iter(outcomes);
    assert!(outcomes.contains(&Status::Failed) && outcomes.contains(&Status::Completed), "{outcomes:?}");
}

#[test]
fn what_is_behind_a_board_is_hidden_and_a_look_alike_gets_no_ref_also_after_a_restart() {
    let faults = r#"{ kind = "occluder", object = "ball" }, { kind = "look_alike", object = "cube" }"#;
    let (mut simulator, mut restored) = (bench(faults, 1), bench(faults, 1));
    observe(&mut simulator);
    let (outcome, _) = run(&mut simulator, "scan", json!({"target": "ball"}));
    let ball = simulator.scene().node("ball").cloned().unwrap();
    assert_eq!((outcome.status, ball.hidden, ball.missing), (Status::Failed, Some(Hidden::ByThing), false));

    let place = simulator.scene().node("cube").unwrap().center;
    run(&mut simulator, "scan", json!({"target": "cube"}));
    restored.restore(&simulator.snapshot().unwrap()).unwrap();
    let scene = restored.scene();
    assert!(scene.node("cube").unwrap().center.distance(place) < 0.002);
    assert!(scene.node("unknown_1").unwrap().center.distance(place) > 0.1);
}

#[test]
fn the_detector_reports_what_its_pictures_show_and_not_the_world_of_its_robot() {
    let scenario = Scenario::parse(BENCH).unwrap();
    let ([own, pictured], detector) =
        ([1, 2].map(|seed| World::build(&scenario, seed)), pixels::detector(&scenario).into());
    let beliefs = Beliefs { tracker: ideal::all_knowing(&own), own: Vec::new(), others: Vec::new() };
    let look = pixels::photograph(&pictured, &detector, 0, &Gaze::Near)(beliefs, &|| false);
    let worst_m = |world: &World| {
        let off_m = |seen: &Node| {
            Some(world.objects[world.index_of(&seen.id)?].center(&world.physics).distance(seen.center))
        };
        look.detections.iter().filter_map(|it| off_m(&it.seen.node)).reduce(f64::max).unwrap()
    };
    assert!(worst_m(&pictured) < 0.005 && worst_m(&own) > 0.02, "{} {}", worst_m(&pictured), worst_m(&own));
}
