//! The reader of plain words against model-labelled instructions, with all of their room known.

use std::collections::BTreeSet;
use std::fs;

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

/// As whole words, since `no` is also in `nothing`.
fn says(answer: &str, part: &str) -> bool {
    answer.match_indices(part).any(|(at, _)| {
        !answer[..at].ends_with(char::is_alphanumeric)
            && !answer[at + part.len()..].starts_with(char::is_alphanumeric)
    })
}

fn mark(expected: &Value, meaning: &Result<Meaning, Puzzle>, scene: &Scene) -> Mark {
    let each = |key: &str| expected[key].as_array().into_iter().flatten();
    let is_right = match meaning {
        Err(Puzzle::Open(asked)) if expected == "ambiguous" => {
            return if asked.ends_with('?') { Mark::Understood } else { Mark::Declined };
        }
        Err(_) => return if expected == "refuse" { Mark::Understood } else { Mark::Declined },
        Ok(Meaning::Answer(answer)) => {
            expected["answer"].is_array() && each("answer").all(|part| says(answer, part.as_str().unwrap()))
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

/// Prints each line that is not understood, and returns how many are declined and how many wrong.
fn score(room: &str, cases: &[Value]) -> [usize; 2] {
    let simulator = Simulator::new(&scenario(room), 1);
    let (scene, profiles) = (&simulator.all_knowing_scene(), &simulator.profiles());
    let marks = Vec::from_iter(cases.iter().map(|case| {
        let meaning = read(case["text"].as_str().unwrap(), Setting { scene, profiles, is_searched: true });
        let mark = mark(&case["expect"], &meaning, scene);
        match &meaning {
            _ if mark == Mark::Understood => {}
            Ok(Meaning::Goals(goals)) => println!("{mark:?}: {case}\n  {:?}", spelled(goals, scene)),
            _ => println!("{mark:?}: {case}\n  {meaning:?}"),
        }
        mark
    }));
    let [understood, declined, wrong] = [Mark::Understood, Mark::Declined, Mark::Wrong]
        .map(|kind| marks.iter().filter(|it| **it == kind).count());
    println!("of {}: {understood} understood, {declined} declined, {wrong} wrong", marks.len());
    [declined, wrong]
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// A goal as `c1 in bowl`, `c1 not on table`, `cup volume 50` or `drawer open`.
fn short_goal(text: &str, stage: usize) -> Value {
    let words = Vec::from_iter(text.split_whitespace().filter(|word| *word != "not"));
    let mut goal =
        json!({"object": words[0], "kind": words[1], "stage": stage, "not": text.contains(" not ")});
    match words[1..] {
        ["in", other] => goal["container"] = json!(other),
        ["on", other] => goal["support"] = json!(other),
        ["held", robot] => goal["robot"] = json!(robot),
        ["volume", ml] => goal["target_ml"] = json!(ml.parse::<f64>().unwrap()),
        [_, other] => goal["other"] = json!(other),
        _ => {}
    }
    goal
}

/// After each line `= LABEL` come the instructions that have that label.
fn grouped_lines(text: &str) -> Vec<Value> {
    let (mut cases, mut expect) = (Vec::new(), Value::Null);
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let Some(label) = line.strip_prefix("= ") else {
            cases.push(json!({"text": line, "expect": expect}));
            continue;
        };
        expect = match (label.strip_prefix("answer "), label.split_once(" of ")) {
            _ if ["ambiguous", "refuse"].contains(&label) => json!(label),
            (Some(parts), _) => json!({"answer": Vec::from_iter(parts.split(' '))}),
            (_, Some((count, rest))) => {
                let (among, goal) = rest.split_once(' ').unwrap();
                json!({"count": count.parse::<usize>().unwrap(), "among": Vec::from_iter(among.split(',')), "goal": short_goal(&format!("any {goal}"), 1)})
            }
            _ => {
                let goals = label
                    .split(" then ")
                    .zip(1..)
                    .flat_map(|(goals, stage)| goals.split("; ").map(move |it| (it, stage)));
                let each = goals.flat_map(|(goal, stage)| {
                    let (objects, rest) = goal.split_once(' ').unwrap();
                    objects.split(',').map(move |object| short_goal(&format!("{object} {rest}"), stage))
                });
                json!({"goals": Vec::from_iter(each)})
            }
        };
    }
    cases
}

#[test]
fn the_instructions_that_it_was_developed_on_are_all_understood() {
    let room = include_str!("../words/room.toml");
    let scores = [
        score(room, &json_lines(include_str!("../words/instructions.jsonl"))),
        score(room, &grouped_lines(include_str!("../words/room.txt"))),
        score(
            include_str!("../words/classroom.toml"),
            &grouped_lines(include_str!("../words/classroom.txt")),
        ),
        score(
            include_str!("../../scenarios/tabletop.toml"),
            &grouped_lines(include_str!("../words/tabletop.txt")),
        ),
        score(
            include_str!("../../scenarios/kitchen.toml"),
            &grouped_lines(include_str!("../words/kitchen.txt")),
        ),
    ];
    assert_eq!(scores, [[0, 0]; 5]);
}

#[test]
fn of_other_instructions_85_in_100_are_understood_and_none_wrongly() {
    let set_aside =
        |extension: &str| format!("{}/tests/words/set_aside.{extension}", env!("CARGO_MANIFEST_DIR"));
    let [room, cases] = [("WORDS_ROOM", "toml"), ("WORDS_CASES", "jsonl")].map(|(variable, extension)| {
        fs::read_to_string(std::env::var(variable).unwrap_or(set_aside(extension))).unwrap()
    });
    let cases = if cases.starts_with('{') { json_lines(&cases) } else { grouped_lines(&cases) };
    let [declined, wrong] = score(&room, &cases);
    assert!(declined * 100 <= cases.len() * 15 && wrong == 0);
}

#[test]
fn a_noun_means_the_things_of_that_class_although_they_have_labels() {
    let cases = r#"{"text": "put two of the cans on the table", "expect": {"count": 2, "among": ["n1", "n2", "n3"], "goal": {"kind": "on", "support": "table"}}}"#;
    assert_eq!(score(include_str!("../words/set_aside.toml"), &json_lines(cases)), [0, 0]);
}
