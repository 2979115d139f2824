//! Questions and statements, which have no verb of their own.

use super::gloss::Gloss::{
    self, And, Color, Each, Has, Is, Of, Particle, Place, Polite, Quality, Stop, Target, Verb, Word,
};
use super::gloss::{Ask, Relation};
use super::phrase::{has_noun, phrase, place};

/// The thing, and what is said of it: 球在碗里, 抽屉开着, 球比杯子大.
pub(super) fn statement(glosses: &[Gloss<'_>]) -> Option<(String, String)> {
    let glosses = glosses.strip_suffix(&[Of]).unwrap_or(glosses);
    let at = glosses.iter().rposition(|it| *it == Target("at")).filter(|at| *at > 0);
    let than = glosses.iter().position(|it| *it == Gloss::Relation(Relation::Than));
    match (glosses, at, than) {
        (_, Some(at), _) => Some((phrase(&glosses[..at])?, place(&glosses[at + 1..], "at")?)),
        _ if let Some(at) = glosses
            .iter()
            .position(|it| *it == Gloss::Relation(Relation::Near))
            .filter(|at| has_noun(&glosses[..*at])) =>
        {
            Some((phrase(&glosses[..at])?, place(&glosses[at..], "at")?))
        }
        ([words @ .., Quality(last)], _, Some(at)) => {
            Some((phrase(&words[..at])?, format!("{last} than {}", phrase(&words[at + 1..])?)))
        }
        ([thing @ .., Quality(last) | Color(last)], ..) if !thing.is_empty() => {
            let thing = thing.strip_suffix(&[Is]).unwrap_or(thing);
            Some((phrase(thing.strip_suffix(&[Place("in")]).unwrap_or(thing))?, (*last).to_owned()))
        }
        _ => None,
    }
}

/// What there is said to be: 桌上有球, 有球在桌上.
pub(super) fn existing(glosses: &[Gloss<'_>]) -> Option<String> {
    let mut glosses = glosses.to_vec();
    // One that a noun and 的 follow describes a thing.
    let is_own = |at: usize| {
        glosses[at] == Has && !glosses[at..].array_windows().any(|it| matches!(it, [Word(_), Of]))
    };
    if let Some(at) = (0..glosses.len()).find(|at| is_own(*at)) {
        glosses.remove(at);
    }
    glosses.retain(|it| !matches!(it, Is | Each));
    match (&glosses[..], glosses.iter().rposition(|it| *it == Target("at"))) {
        ([] | [Word("thing")], _) => Some("things".to_owned()),
        ([thing @ .., Place(_)], Some(at)) if at > 0 => {
            Some(format!("{} {}", existing(&thing[..at])?, place(&glosses[at + 1..], "at")?))
        }
        ([Target("at"), rest @ ..], _) => existing(rest),
        ([.., Place(_)], _) => Some(format!("things {}", place(&glosses, "at")?)),
        _ => phrase(&glosses),
    }
}

fn which(glosses: &[Gloss<'_>], at: usize) -> Option<String> {
    let (before, after) = (&glosses[..at], &glosses[at..]);
    match (before, after, after.iter().position(|it| *it == Has)) {
        // 球在哪个托盘里.
        ([thing @ .., Target("at")], ..) => Some(format!("where is {}", phrase(thing)?)),
        (_, [Quality(word)], _) if before.contains(&And) => {
            Some(format!("which is {word} , {}", phrase(before)?.replace(" plus ", " or ")))
        }
        // 哪个托盘里有球.
        ([], _, Some(has)) if has > 0 => {
            let owner = after[..has].iter().copied().filter(|it| !matches!(it, Place("in" | "on")));
            Some(format!("which {} has {}", phrase(&Vec::from_iter(owner))?, phrase(&after[has + 1..])?))
        }
        _ => Some(format!("which {}", existing(glosses)?)),
    }
}

pub(super) fn question(glosses: &[Gloss<'_>]) -> Option<String> {
    let asks =
        || glosses.iter().filter_map(|gloss| if let Gloss::Ask(ask) = gloss { Some(*ask) } else { None });
    let ask = asks().find(|ask| !matches!(ask, Ask::Maybe | Ask::Whether)).or(asks().next())?;
    let (mut rest, mut at) = (Vec::new(), 0);
    for (index, gloss) in glosses.iter().enumerate() {
        match *gloss {
            Of if matches!(glosses[..index], [.., Verb("put")]) => {}
            Has if ask == Ask::Where && glosses[..index].ends_with(&[Gloss::Ask(ask)]) => {}
            Gloss::Ask(found) if found == ask => at = rest.len(),
            Gloss::Ask(_)
            | Polite
            | Gloss::Object
            | Stop("." | "and")
            | Verb("inspect" | "put")
            | Particle("up" | "down" | "me") => {}
            Verb("fetch") if ask == Ask::What && !has_noun(&glosses[index..]) => rest.push(Word("hand")),
            Verb("open") => rest.push(Quality("open")),
            Verb("close") => rest.push(Quality("closed")),
            Verb("stand") => rest.push(Quality("upright")),
            Target("into" | "to") => rest.push(Target("at")),
            other => rest.push(other),
        }
    }
    let is_liquid = rest.last().is_some_and(|it| matches!(it, Word("water" | "ml")));
    match ask {
        Ask::What if rest.contains(&Word("hand")) => Some("what are you holding".to_owned()),
        Ask::Where => Some(format!("where is {}", phrase(&rest)?)),
        Ask::Color => Some(format!("what colour is {}", phrase(&rest)?)),
        Ask::HowMany if is_liquid => Some(format!(
            "how much water is in {}",
            phrase(rest.split(|it| matches!(it, Place("in" | "among") | Has)).next()?)?
        )),
        Ask::HowMany => Some(format!("how many {}", existing(&rest)?)),
        Ask::What
            if rest.last() == Some(&Is)
                && !rest.iter().rev().nth(1).is_some_and(|it| matches!(it, Place(_))) =>
        {
            Some(format!("what is the {}", phrase(&rest)?))
        }
        Ask::What | Ask::Which => which(&rest, at),
        Ask::Or => statement(&rest[..at]).map(|(thing, said)| format!("is {thing} {said} or {said}")),
        Ask::Maybe | Ask::Whether if rest.contains(&Has) && !rest.contains(&Is) => {
            Some(format!("is there {}", existing(&rest)?))
        }
        Ask::Maybe | Ask::Whether => {
            statement(&rest).map(|(thing, said)| format!("whether {thing} is {said}"))
        }
    }
}
