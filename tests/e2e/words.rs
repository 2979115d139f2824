//! The reader of plain words against the model-labelled instructions of `tests/words`, with all of the room known.

use std::collections::BTreeSet;

use phy_agent_core::words::{Meaning, Puzzle, Setting, read};
use phy_sim::Simulator;
use phy_watchdog::Driver;
use phy_workspaces::goal::{Goal, Selector};
use phy_workspaces::predicate::Predicate;
use phy_workspaces::scene::Scene;
use serde_json::{Value, json};

use crate::support::scenario;

#[derive(Debug, PartialEq)]
enum Mark {
    Understood,
    /// Nothing would have moved.
    Declined,
    Wrong,
}

fn subjects(goal: &Goal, scene: &Scene) -> Vec<String> {
    let own = goal.condition.predicate.definition().objects();
    match &goal.condition.subject {
        Selector::Matching(selection) => {
            let nodes = scene
                .nodes
                .iter()
                .filter(|node| selection.includes(node, scene) && !own.contains(&&*node.id));
            nodes.map(|node| node.id.clone()).collect()
        }
        other => vec![other.to_string()],
    }
}

/// One line for each object, with no tolerance.
fn spelled(goals: &[Goal], scene: &Scene) -> BTreeSet<String> {
    let of_goal = |goal: &Goal| {
        let predicate = match &goal.condition.predicate {
            Predicate::Volume(volume) => format!("{} mL", volume.target_ml),
            Predicate::Near(near) => format!("near {}", near.other),
            other => other.definition().to_string(),
        };
        Vec::from_iter(
            subjects(goal, scene).iter().map(|id| format!("{id} {predicate} in stage {}", goal.stage)),
        )
    };
    goals.iter().flat_map(of_goal).collect()
}

fn labelled(mut goal: Value, object: Option<&Value>) -> Goal {
    goal["id"] = json!("label");
    object.into_iter().for_each(|object| goal["object"] = object.clone());
    serde_json::from_value(goal).unwrap()
}

fn mark(expected: &Value, meaning: &Result<Meaning, Puzzle>, scene: &Scene) -> Mark {
    let each = |key: &str| expected[key].as_array().into_iter().flatten();
    let is_right = match meaning {
        Err(Puzzle::Open(asked)) if expected == "ambiguous" => {
            return if asked.ends_with('?') { Mark::Understood } else { Mark::Declined };
        }
        Err(_) => return if expected == "refuse" { Mark::Understood } else { Mark::Declined },
        Ok(Meaning::Answer(answer)) => {
            expected["answer"].is_array()
                && each("answer").all(|part| answer.contains(part.as_str().unwrap()))
        }
        Ok(Meaning::Goals(goals)) if expected["count"].is_number() => {
            let among = Vec::from_iter(each("among").map(|id| labelled(expected["goal"].clone(), Some(id))));
            let count: usize = goals
                .iter()
                .map(|goal| goal.condition.subject.at_least().unwrap_or(subjects(goal, scene).len()))
                .sum();
            expected["count"] == count && spelled(goals, scene).is_subset(&spelled(&among, scene))
        }
        Ok(Meaning::Goals(goals)) => {
            spelled(goals, scene)
                == spelled(&Vec::from_iter(each("goals").map(|goal| labelled(goal.clone(), None))), scene)
        }
    };
    if is_right { Mark::Understood } else { Mark::Wrong }
}

#[test]
fn most_are_understood_and_none_wrongly() {
    let simulator = Simulator::new(&scenario(include_str!("../words/room.toml")), 1);
    let (scene, profiles) = (&simulator.all_knowing_scene(), &simulator.profiles());
    let marked = include_str!("../words/instructions.jsonl").lines().map(|line| {
        let case: Value = serde_json::from_str(line).unwrap();
        let meaning = read(case["text"].as_str().unwrap(), Setting { scene, profiles, is_searched: true });
        let mark = mark(&case["expect"], &meaning, scene);
        if mark != Mark::Understood {
            let read = if let Ok(Meaning::Goals(goals)) = &meaning {
                format!("{:?}", spelled(goals, scene))
            } else {
                format!("{meaning:?}")
            };
            println!("{mark:?}: {case}\n  {read}");
        }
        mark
    });
    let marks: Vec<Mark> = marked.collect();
    let [understood, wrong] =
        [Mark::Understood, Mark::Wrong].map(|kind| marks.iter().filter(|it| **it == kind).count());
    println!("of {}, {understood} are understood and {wrong} wrong", marks.len());
    // This is what the reader scored before its writer saw them.
    assert!(understood >= 82 && wrong == 0);
}
