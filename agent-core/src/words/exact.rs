//! The commands that name things by their refs, and so are read with no scene.

use phy_workspaces::goal::{Condition, Goal, MAX_STAGE};
use phy_workspaces::predicate::{Predicate, Signature, Sort};
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Scene;
use phy_workspaces::spelling::read_condition;
use phy_workspaces::text::{excerpt, is_plain_id};
use serde_json::{Map, Number, Value};

/// The words of the plain commands, for completion.
pub const COMMAND_WORDS: [&str; 10] =
    ["bring", "put", "give", "send", "inspect", "and", "to", "on", "in", "pH"];

/// Each Chinese form: how it begins, what stands between its two parts, how it ends, and the English for it.
const CHINESE_FORMS: [(&str, &str, &str, [&str; 2]); 8] = [
    ("把", "调到", "", ["bring", "to"]),
    ("把", "放到", "上", ["put", "on"]),
    ("把", "放在", "上", ["put", "on"]),
    ("把", "放到", "里", ["put", "in"]),
    ("把", "放进", "", ["put", "in"]),
    ("把", "交给", "", ["give", "to"]),
    ("让", "去", "", ["send", "to"]),
    ("", "检查", "", ["inspect", ""]),
];

/// Chinese has no spaces between words, so its clauses are put into English before they are split.
fn in_english(instruction: &str) -> String {
    let joined = instruction
        .replace("然后", ";then;")
        .replace(['；', '。', '\n'], ";")
        .replace(['，', '（', '）'], " ");
    let clauses = joined.split(';').map(|clause| {
        let clause = clause.trim().trim_start_matches('请');
        let translated = CHINESE_FORMS.iter().find_map(|(start, middle, end, [verb, preposition])| {
            let (first, second) = clause.strip_prefix(start)?.strip_suffix(end)?.split_once(middle)?;
            let second = second.trim();
            let value = second
                .get(..2)
                .filter(|unit| *verb == "bring" && unit.eq_ignore_ascii_case("ph"))
                .map(|_| format!("pH {}", &second[2..]));
            Some(format!("{verb} {first} {preposition} {}", value.as_deref().unwrap_or(second)))
        });
        translated.unwrap_or_else(|| clause.to_owned())
    });
    clauses.collect::<Vec<_>>().join(" and ")
}

pub fn goals(instruction: &str, robots: &[Profile]) -> Result<Vec<Goal>, String> {
    let spaced = in_english(instruction).replace([',', '(', ')'], " ").replace('±', " ± ");
    let words = spaced.split_whitespace().map(|word| word.trim_end_matches(['.', '!']));
    let words: Vec<&str> =
        words.filter(|word| !["the", "please", ""].contains(&word.to_lowercase().as_str())).collect();
    let stages = words.split(|word| word.eq_ignore_ascii_case("then"));
    let stages = stages.filter(|stage| stage.iter().any(|word| !word.eq_ignore_ascii_case("and")));
    let mut goals = Vec::new();
    for (words, stage) in stages.zip(1..) {
        for clause in words.split(|word| word.eq_ignore_ascii_case("and")).filter(|clause| !clause.is_empty())
        {
            let unclear = || format!("with no model, \"{}\" is not understood", excerpt(&clause.join(" ")));
            let condition = condition(clause, robots).filter(|_| stage <= MAX_STAGE).ok_or_else(unclear)?;
            goals.push(Goal { id: format!("goal_{}", goals.len() + 1), condition, stage });
        }
    }
    if goals.is_empty() { Err("the instruction is empty".to_owned()) } else { Ok(goals) }
}

pub(crate) fn names_only_known(goals: &[Goal], scene: &Scene) -> bool {
    goals.iter().map(|goal| &goal.condition).all(|condition| {
        condition.objects().iter().all(|id| scene.node(id).is_some() || scene.robots.contains_key(*id))
            && condition.robot().is_none_or(|id| scene.robots.contains_key(id))
    })
}

/// Each name is known, or is like `tube_3`, which no description is.
pub(crate) fn names_only_refs(goals: &[Goal], scene: &Scene) -> bool {
    let is_ref = |id: &&str| {
        scene.node(id).is_some()
            || scene.robots.contains_key(*id)
            || id.contains(|it: char| it == '_' || it.is_ascii_digit())
    };
    goals.iter().all(|goal| goal.condition.objects().iter().all(is_ref))
}

fn condition(clause: &[&str], robots: &[Profile]) -> Option<Condition> {
    Predicate::SIGNATURES.iter().find_map(|signature| {
        signature.phrases.iter().find_map(|phrase| by_phrase(clause, signature, phrase, robots))
    })
}

fn by_phrase(clause: &[&str], signature: &Signature, phrase: &str, robots: &[Profile]) -> Option<Condition> {
    if phrase.split(' ').count() != clause.len() {
        return None;
    }
    let mut fields = Map::from_iter([("kind".to_owned(), signature.kind.into())]);
    for (expected, word) in phrase.split(' ').zip(clause) {
        let value = match signature.slots().find(|slot| slot.key == expected) {
            Some(slot) if slot.is_ref() => Value::from(is_plain_id(word).then_some(*word)?),
            Some(_) => Number::from_f64(word.parse().ok()?)?.into(),
            None if expected.split('|').any(|choice| choice.eq_ignore_ascii_case(word)) => continue,
            None => return None,
        };
        fields.insert(expected.to_owned(), value);
    }
    // A lone robot need not be named.
    if let ([only], Some(slot)) = (robots, signature.slots().find(|slot| matches!(slot.sort, Sort::Robot(_))))
    {
        fields.entry(slot.key).or_insert(only.id.as_str().into());
    }
    read_condition(fields).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn reads_each_form() {
        let text = "Please bring tube_3 to pH 6 ±0.2, then put the Flask on the bench; send dog to (1.5, -2) and inspect 试管.";
        let read: Vec<String> =
            goals(text, &[]).unwrap().iter().map(|goal| goal.condition.to_string()).collect();
        assert_eq!(read, ["tube_3 at pH 6 ± 0.2", "Flask on bench", "dog at (1.5, -2)", "试管 inspected"]);
    }

    #[test]
    fn reads_each_form_in_chinese() {
        let text = "请把tube_3调到pH6.5，然后把 烧瓶 放到 bench 上；把water放进tray。把water交给arms；让dog去（1.5，-2）；检查试管";
        let english = "bring tube_3 to pH 6.5 then put 烧瓶 on bench; put water in tray; give water to arms; send dog to 1.5, -2; inspect 试管";
        assert_eq!(goals(text, &[]).unwrap(), goals(english, &[]).unwrap());
    }

    #[test]
    fn only_a_lone_robot_need_not_be_named() {
        let robots = ["arm", "dog"].map(|id| Profile { id: id.into(), ..Profile::default() });
        assert_eq!(goals("Pick up cube", &robots[..1]).unwrap()[0].condition.to_string(), "cube held by arm");
        assert_eq!(goals("give cube to dog", &robots[..1]).unwrap()[0].condition.robot(), Some("dog"));
        assert!(goals("pick up cube", &robots).is_err());
    }

    #[test]
    fn half_an_instruction_is_not_followed() {
        let refusal = goals("inspect rack and make tea", &[]).unwrap_err();
        assert!(refusal.contains("\"make tea\""), "{refusal}");
        assert!(goals("bring tube to pH NaN", &[]).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_goal_that_is_read_names_plain_refs(text in "((把|调到|检查|上|put|bring|send|inspect|to|on|pH|and|±|-?[0-9.]{1,3}|\\PC{1,4}) ){0,8}") {
            for goal in goals(&text, &[]).unwrap_or_default() {
                prop_assert!(goal.condition.subject.id().is_some_and(is_plain_id));
            }
        }
    }
}
