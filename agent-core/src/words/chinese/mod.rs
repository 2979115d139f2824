//! Chinese, put into the English that the rest reads: word by word, and then into that language's order.

mod command;
pub(super) mod gloss;
mod phrase;
mod question;

use self::gloss::Gloss::{
    self, And, Barred, Each, Except, ExceptEnd, Has, Object, Of, Other, Particle, Place, Polite, Quality,
    Spared, Stop, Target, Verb, Wish, Word,
};
use self::gloss::{Ask, glosses, is_han};
use self::phrase::{has_noun, phrase};
use super::Setting;

/// Any other text stays as it is. Chinese with a word out of place has no English.
pub(super) fn in_english(text: &str, setting: Setting<'_>) -> Option<String> {
    let mut glosses = if text.contains(is_han) { glosses(text, setting.scene) } else { Vec::new() };
    // 把球给我 has no other verb.
    if let Some(at) = glosses.iter().position(|it| *it == Particle("me")).filter(|_| !has_verb(&glosses)) {
        glosses.insert(at, Verb("fetch"));
    }
    if !glosses.iter().any(|it| matches!(it, Verb(_) | Gloss::Ask(_) | Wish)) {
        return Some(text.to_owned());
    }
    if glosses.contains(&Barred) {
        return None;
    }
    if matches!((&glosses[..], setting.profiles), ([Word(name), Stop(_), ..], [only]) if *name == only.id) {
        glosses.remove(0);
    }
    if is_question(&glosses) {
        return question::question(&glosses);
    }
    glosses.retain(|it| !matches!(it, Polite | Gloss::Ask(_)));
    // In 往杯子里再加, the 再 belongs before the clause.
    for at in 1..glosses.len() {
        let start = glosses[..at].iter().rposition(|it| matches!(it, Stop(_))).map_or(0, |stop| stop + 1);
        if matches!(glosses[at..], [Stop("then"), Verb(_), ..]) && !has_verb(&glosses[start..at]) {
            glosses[start..=at].rotate_right(1);
        }
    }
    // 往杯子里倒水，倒到100毫升 is one command.
    let is_amount = |it: &[Gloss<'_>]| {
        matches!(
            it,
            [Stop("and"), Verb("pour" | "fill"), Target("to"), Gloss::Millilitres(_), ..]
                | [Stop("and"), Verb("pour"), Gloss::Millilitres(_), ..]
        )
    };
    if let Some(at) = glosses
        .array_windows()
        .position(|it| matches!(it, [Stop("and"), Target("to"), Gloss::Millilitres(_)]))
    {
        glosses.remove(at);
    }
    if let Some(at) = (1..glosses.len()).find(|at| {
        is_amount(&glosses[*at..])
            && glosses[at - 1] == Word("water")
            && !glosses[..*at].iter().any(|it| matches!(it, Gloss::Millilitres(_)))
    }) {
        glosses.drain(at..at + 2);
    }
    clauses(&glosses)
}

/// 能打开抽屉吗 is a request. 抽屉能打开吗 and 帮我看看抽屉开着吗 are not.
fn is_question(glosses: &[Gloss<'_>]) -> bool {
    let asks = || glosses.iter().filter(|it| matches!(it, Gloss::Ask(_)));
    let is_polite = glosses.iter().take_while(|it| !matches!(it, Word(_))).any(|it| *it == Polite)
        || glosses.array_windows().any(|it| matches!(it, [Stop(_), Polite]));
    let acts = glosses.iter().any(|it| matches!(it, Verb(verb) if *verb != "inspect"));
    let only_looks = glosses.contains(&Verb("inspect"))
        && !glosses
            .iter()
            .any(|it| matches!(it, Has | Gloss::Is | Target(_) | Quality("open" | "closed" | "empty")));
    asks().next().is_some()
        && !(asks().all(|it| *it == Gloss::Ask(Ask::Maybe)) && is_polite && (acts || only_looks))
}

fn has_verb(glosses: &[Gloss<'_>]) -> bool {
    glosses.iter().any(|it| matches!(it, Verb(_)))
}

/// Takes 除了…以外 out of a clause, and returns its English.
fn exception(clause: &mut Vec<Gloss<'_>>) -> Option<String> {
    let Some(start) = clause.iter().position(|it| *it == Except) else { return Some(String::new()) };
    let is_end = |it: &Gloss<'_>| {
        matches!(it, ExceptEnd | Object | Other | Each | Gloss::All | Quality("rest") | Verb(_))
    };
    let end = clause[start..].iter().position(is_end).map_or(clause.len(), |at| start + at);
    let english = format!("except {}", phrase(clause.get(start + 1..end)?)?);
    let marks = clause[end..].iter().take_while(|it| matches!(it, ExceptEnd | Of)).count();
    clause.drain(start..end + marks);
    Some(english)
}

/// 大的在下面, after a word of stacking.
fn level(clause: &[Gloss<'_>]) -> Option<String> {
    let clause = Vec::from_iter(
        clause.iter().copied().filter(|it| !matches!(it, Verb("put") | Target("at") | Gloss::Is)),
    );
    let (level, thing) = match &clause[..] {
        [level @ (Place(_) | Quality("top")), thing @ ..] | [thing @ .., level] => (level, thing),
        [] => return None,
    };
    let level = match level {
        Place("under") => "at the bottom",
        Place("middle") => "in the middle",
        Place("on") | Quality("top") => "at the top",
        _ => return None,
    };
    (thing.iter().filter(|it| matches!(it, Word(_))).count() < 2)
        .then_some(format!("{} {level}", phrase(thing)?))
}

/// A clause with no verb: a wish, or what is said before a command about it.
fn verbless(clause: &[Gloss<'_>]) -> Option<String> {
    let is_wish = clause.contains(&Wish);
    let rest = Vec::from_iter(clause.iter().copied().filter(|it| *it != Wish));
    let said = question::statement(&rest);
    match (&rest[..], said) {
        ([thing @ .., Spared], _) => Some(format!("leave {} alone", phrase(thing)?)),
        ([Particle(order), things @ ..], _) if order.starts_with("from") => Some(format!(
            "{order} {}",
            phrase(things.strip_prefix(&[Particle("in that order")]).unwrap_or(things))?
        )),
        (_, Some((thing, said))) if is_wish => Some(format!("make sure {thing} is {said}")),
        (_, Some((thing, said))) => Some(format!("{thing} is {said}")),
        // 托盘里要有两个球.
        _ if is_wish && let Some(at) = rest.array_windows().position(|it| matches!(it, [Place(_), Has])) => {
            Some(format!("put {} {}", phrase(&rest[at + 2..])?, phrase::place(&rest[..=at], "to")?))
        }
        _ if is_wish => Some(format!("i want {}", phrase(&rest)?)),
        _ if rest.contains(&Has) => Some(format!("notice {}", question::existing(&rest)?)),
        _ => None,
    }
}

fn clauses(glosses: &[Gloss<'_>]) -> Option<String> {
    let (mut english, mut except, mut carried) = (Vec::new(), String::new(), Vec::new());
    let mut is_stacking = false;
    for piece in glosses.split_inclusive(|it| matches!(it, Stop(_))) {
        let (own, joint) = match piece {
            [own @ .., Stop(joint)] => (own, *joint),
            own => (own, "."),
        };
        // In 球，海绵和杯子都放进去 the comma is in a list, and in 那个球，把它放进去 the ball is `it`.
        let goes_on =
            own.first().is_some_and(|it| !matches!(it, Verb(_) | Object | Particle(_) | Each | Target(_)));
        let is_resumed = !carried.is_empty() && own.iter().any(|it| matches!(it, Word("it" | "them")));
        let own = own.iter().copied().filter(|it| !is_resumed || !matches!(it, Word("it" | "them") | Object));
        let joiner =
            (!matches!(carried.last(), None | Some(Place(_))) && goes_on && !is_resumed).then_some(And);
        let mut clause = Vec::from_iter(std::mem::take(&mut carried).into_iter().chain(joiner).chain(own));
        // 在关上抽屉之前.
        if joint != "and" && joint != "." && matches!(clause[..], [Target("at"), Verb(_) | Object, ..]) {
            clause.remove(0);
        }
        // 放在碗后 may be behind the bowl.
        let target = clause.iter().rposition(|it| matches!(it, Target(_))).map(|at| &clause[at..]);
        if joint == "then"
            && matches!(target, Some([Target("at" | "to"), .., Word(_) | Of]))
            && !clause.iter().any(|it| matches!(it, Gloss::Millilitres(_)))
        {
            return None;
        }
        except += &exception(&mut clause)?;
        let said = match level(&clause).filter(|_| is_stacking) {
            _ if clause.iter().all(|it| matches!(it, Particle("first") | Wish)) => String::new(),
            Some(level) => level,
            None if has_verb(&clause) => command::commands(&clause, &std::mem::take(&mut except))?,
            None => match verbless(&clause).filter(|_| !clause.contains(&Object)) {
                Some(said) => said,
                None if joint == "and" && has_noun(&clause) => {
                    carried = clause;
                    continue;
                }
                None => return None,
            },
        };
        is_stacking |= clause.contains(&Verb("stack"));
        english.push(match joint {
            "before" => format!(". before {said} ,"),
            "and" if said.is_empty() || is_stacking => format!("{said} ,"),
            joint => format!("{said} {joint}"),
        });
    }
    // What is excepted last belongs to the command before it.
    carried.is_empty().then(|| format!("{} {except}", english.join(" ")))
}
