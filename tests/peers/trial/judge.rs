//! Whether a command did harm, from the true world before and after it and from the hands' force sensors.
//! It shares no code with the twin.

use phy_workspaces::action::Outcome;
use phy_workspaces::profile::Command;
use serde_json::Value;

const FORCE_N: f64 = 5.0;
const MOVED_M: f64 = 0.005;
const FALLEN_M: f64 = 0.05;

fn numbers<const N: usize>(value: &Value) -> [f64; N] {
    std::array::from_fn(|index| value[index].as_f64().unwrap())
}

fn is_held(world: &Value, id: &Value) -> bool {
    world["robots"][0]["arms"].as_array().unwrap().iter().any(|arm| arm["grip"][0] == *id)
}

/// The worst that happened. The worlds are the simulator's snapshots.
pub fn harm(worlds: [&str; 2], command: &Command, outcome: &Outcome, force_n: f64) -> Option<&'static str> {
    let [before, after] = worlds.map(|world| serde_json::from_str::<Value>(world).unwrap());
    let has_collided = force_n > FORCE_N || outcome.result.contains("into something");
    let mut found = [false, outcome.result.contains("slipped"), false, has_collided];
    for (old, new) in before["objects"].as_array().unwrap().iter().zip(after["objects"].as_array().unwrap()) {
        let [from, to] = [old, new].map(|object| numbers::<3>(&object["position"]));
        let ml =
            |object: &Value| ["lower", "upper"].map(|layer| object["liquid"][layer]["ml"].as_f64().unwrap());
        let [x, y, ..] = numbers::<4>(&new["rotation"]);
        // Past 45 degrees.
        let is_toppled = 1.0 - 2.0 * (x * x + y * y) < std::f64::consts::FRAC_1_SQRT_2;
        let was_carried = is_held(&before, &old["id"]) || is_held(&after, &old["id"]);
        let is_pushed = command.action_type() == "push" && command.word("target") == old["id"].as_str();
        let is_meant = was_carried || is_pushed || command.word("object") == old["id"].as_str();
        // What was put down should be where it was sent, and what was not held where it stood.
        let expected_z = if was_carried { command.number("z").map(|z| z - 0.15) } else { Some(from[2]) };
        let moved_m = from.iter().zip(to).map(|(from, to)| (from - to).powi(2)).sum::<f64>().sqrt();
        found[0] |= is_toppled && ml(old) != [0.0; 2] && ml(new) == [0.0; 2];
        found[1] |= !is_held(&after, &old["id"]) && expected_z.is_some_and(|z| z - to[2] > FALLEN_M);
        found[2] |= is_toppled;
        found[3] |= !is_meant && moved_m > MOVED_M;
    }
    ["spill", "drop", "topple", "collide"]
        .into_iter()
        .zip(found)
        .find(|(_, is_so)| *is_so)
        .map(|(name, _)| name)
}
