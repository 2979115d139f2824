//! From an instruction to goals without tools: by the rules, or by an answer that must fit a schema.

use phy_workspaces::goal::Goal;
use phy_workspaces::task::{Criteria, Tone};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::Dialogue;
use crate::binding::seems_met;
use crate::mind::json_schema::object;
use crate::mind::{goal_schemas, goals};
use crate::models::{Message, Prompt, Reply, sole_json};
use crate::run::{Break, Run};
use crate::words::{self, Meaning, Setting, exact};

const TRANSLATE: &str = "Turn the instruction for the robots into goals, as JSON. Give no goal that it does not ask for. \
    If it is a question, or asks for anything that these goals cannot say, give none.";

/// Small models copy a pattern better than they follow a description. No scene is likely to have these refs.
const EXAMPLES: [(&str, &str); 8] = [
    ("Take a look at the cupboard.", r#"{"goals":[{"kind":"inspected","object":"cupboard"}]}"#),
    ("Set the mug down on the desk.", r#"{"goals":[{"kind":"on","object":"mug","support":"desk"}]}"#),
    ("Have the rover go to x 2, y -1.", r#"{"goals":[{"kind":"at","robot":"rover","x":2,"y":-1}]}"#),
    ("Make jar_2 pH 4.5.", r#"{"goals":[{"kind":"ph","object":"jar_2","target":4.5}]}"#),
    ("What time is it?", r#"{"goals":[]}"#),
    ("The butler should hold the spoon.", r#"{"goals":[{"kind":"held","object":"spoon","robot":"butler"}]}"#),
    ("Drop the pen into the crate.", r#"{"goals":[{"kind":"in","object":"pen","container":"crate"}]}"#),
    ("Check what is on the counter.", r#"{"goals":[{"kind":"inspected","object":"counter"}]}"#),
];

#[derive(Deserialize)]
struct Stated {
    goals: Vec<Map<String, Value>>,
}

impl Dialogue<'_, '_> {
    /// A plain command about known things needs no model to be understood, so no model can water it down.
    /// `true` if the goals are a reading of free words, which a model's own is then held against.
    pub(super) fn read_by_rule(&mut self) -> Result<bool, Break> {
        let Run { task, scene, profiles, .. } = &*self.run;
        let stated = exact::goals(&task.instruction, profiles).unwrap_or_default();
        let named = stated.iter().flat_map(|goal| goal.condition.objects());
        let unseen: Vec<String> = named.filter(|id| scene.node(id).is_none()).map(str::to_owned).collect();
        let (plain, is_free) =
            match words::read(&task.instruction, Setting { scene, profiles, is_searched: false }) {
                _ if !stated.is_empty() && unseen.is_empty() && exact::names_only_known(&stated, scene) => {
                    (stated, false)
                }
                Ok(Meaning::Goals(goals)) => (goals, true),
                _ => {
                    self.unseen = unseen;
                    return Ok(false);
                }
            };
        self.adopt(plain, Criteria { in_words: None, are_fixed: true }, "planner")?;
        Ok(is_free)
    }

    /// Whether the model finds any goals. They become the task's if it has none.
    /// The model sees the instruction and the refs, and nothing of what was done.
    pub(super) fn read_by_model(&mut self) -> Result<Result<bool, String>, Break> {
        let (run, chain) = (&mut *self.run, self.threads[0].chain(self.mind));
        let things = run.scene.nodes.iter().map(|node| node.id.as_str());
        let robots = run.profiles.iter().map(|profile| profile.id.as_str());
        let system = format!(
            "{TRANSLATE}\nRobots: {}.\nThings: {}.",
            robots.collect::<Vec<_>>().join(", "),
            things.collect::<Vec<_>>().join(", ")
        );
        let examples = EXAMPLES.iter().flat_map(|(asked, text)| {
            [
                Message::user(*asked),
                Message::Assistant(Reply { text: (*text).to_owned(), ..Reply::default() }),
            ]
        });
        let messages =
            examples.chain([Message::user(self.mind.secrets.hide(&run.task.instruction))]).collect();
        let schema = object(
            [("goals", goal_schemas::schema_among(&run.profiles, &run.scene, &run.task, &self.unseen))],
            None,
        );
        let reply = match self.mind.consult(
            run,
            chain,
            Prompt { system, messages, schema: Some(schema), ..Prompt::default() },
            "goals",
        )? {
            Ok(reply) => reply,
            Err(exhausted) => return Ok(Err(exhausted.to_string())),
        };
        let stated =
            serde_json::from_str(sole_json(&reply.text)).map_or(Vec::new(), |stated: Stated| stated.goals);
        if stated.is_empty() {
            return Ok(Ok(false));
        }
        let plain = Vec::from_iter(run.task.goals.iter().map(|goal| &goal.condition));
        match goals::read(stated, &self.unseen, &run.scene).and_then(|goals| grounded(goals, run)) {
            Ok(goals) if plain.is_empty() => self.adopt_stated(goals, None)?,
            Ok(goals) => {
                if let Some(other) = goals.iter().find(|goal| !plain.contains(&&goal.condition)) {
                    let why = format!(
                        "the model's goal `{}` is not what the words say, and is not taken",
                        other.condition
                    );
                    run.scribe.say("critic", Tone::Bad, why)?;
                }
            }
            Err(why) => run.scribe.say("critic", Tone::Bad, why)?,
        }
        Ok(Ok(true))
    }
}

/// A schema makes even a model that has understood nothing give valid goals. So where the instruction names refs,
/// a goal that is about none of them is not taken. Nor are goals that leave out a pH, or only describe the scene.
fn grounded(goals: Vec<Goal>, run: &Run<'_>) -> Result<Vec<Goal>, String> {
    let text = run.task.instruction.to_lowercase();
    let is_named = |id: &str| text.contains(&id.to_lowercase());
    let names_any =
        run.scene.nodes.iter().map(|node| &node.id).chain(run.scene.robots.keys()).any(|id| is_named(id));
    let is_stray = |goal: &&Goal| {
        let (objects, robot) = (goal.condition.objects(), goal.condition.robot());
        names_any && !objects.into_iter().chain(robot).any(is_named)
    };
    match goals.iter().find(is_stray) {
        Some(goal) => {
            Err(format!("the model's goal `{}` is about nothing that the instruction names", goal.condition))
        }
        None if names_ph(&text) && goals.iter().all(|goal| goal.condition.ph().is_none()) => {
            Err("the instruction speaks of pH, and the model's goals do not".to_owned())
        }
        None if goals.iter().all(|goal| seems_met(&goal.condition, &run.scene)) => {
            Err("the model's goals only say how things are already".to_owned())
        }
        None => Ok(goals),
    }
}

/// As a property, and not as part of an instrument's name.
fn names_ph(text: &str) -> bool {
    let words = Vec::from_iter(
        text.split(|it: char| !it.is_ascii_alphabetic() && it != '_').filter(|it| !it.is_empty()),
    );
    let is_instrument =
        |next: Option<&&str>| next.is_some_and(|it| ["probe", "meter", "sensor"].contains(it));
    let is_it =
        |(at, word): (usize, &&str)| *word == "neutral" || *word == "ph" && !is_instrument(words.get(at + 1));
    words.iter().enumerate().any(is_it) || text.contains("中性")
}
