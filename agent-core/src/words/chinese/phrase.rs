//! A noun with what describes it, which Chinese puts before the noun: 托盘里的球 is "ball that is in tray".

use super::gloss::Gloss::{
    self, All, And, Color, Count, Each, Has, Is, Of, Other, Place, Quality, Target, The, Word,
};
use super::gloss::Relation;

pub(super) fn has_noun(glosses: &[Gloss<'_>]) -> bool {
    glosses.iter().any(|it| matches!(it, Word(_)))
}

pub(super) fn link(place: &str) -> &str {
    match place {
        "left" => "left of",
        "right" => "right of",
        "front" => "in front of",
        "rear" => "behind",
        "middle" => "between",
        "among" => "in",
        other => other,
    }
}

/// With no links. Any other kind of word among them is not understood.
fn words(glosses: &[Gloss<'_>]) -> Option<String> {
    let mut words: Vec<String> = Vec::new();
    for (at, gloss) in glosses.iter().enumerate() {
        let is_counted = glosses.iter().any(|it| matches!(it, Count(count) if *count > 1.0));
        match *gloss {
            // 那一个 is "that one", and 两个都 is "both".
            Count(_)
                if *gloss == Count(1.0) && glosses[..at].iter().any(|it| matches!(it, The | Other | All)) => {
            }
            // 两个球挑一个 is one of the two.
            Count(count) if has_noun(&glosses[..at]) => words.insert(0, format!("{count} of")),
            Count(count) => words.push(count.to_string()),
            The if glosses.contains(&All) || glosses.contains(&Each) && !is_counted => {}
            The => words.insert(0, "the".to_owned()),
            All | Each => words.insert(0, "all".to_owned()),
            Other => words.push("other".to_owned()),
            Word("号") => {
                let number = words.pop().filter(|it| it.parse::<u32>().is_ok())?;
                return Some(format!("{} {} {number}", words.join(" "), self::words(&glosses[at + 1..])?));
            }
            Place("on") => words.push("top".to_owned()),
            Place("under") => words.push("bottom".to_owned()),
            Quality("not") => {
                return Some(format!(
                    "{} that is not {}",
                    self::words(&[&glosses[..at], glosses.get(at + 2..)?].concat())?,
                    self::words(&glosses[at + 1..at + 2])?
                ));
            }
            Word(word)
            | Quality(word)
            | Color(word)
            | Place(word @ ("left" | "right" | "front" | "rear" | "middle")) => words.push(word.to_owned()),
            Of | Is => {}
            _ => return None,
        }
    }
    let is_one = !has_noun(glosses)
        && (glosses.contains(&The)
            || glosses.contains(&Color("orange"))
            || matches!(glosses, [Quality(word), Of] if *word != "rest"))
        && glosses.len() > 1;
    words.extend(is_one.then(|| "one".to_owned()));
    Some(if glosses == [The] { "that".to_owned() } else { words.join(" ") })
}

/// Where a description such as 装着球的 or 离碗最近的 begins, where it ends, and its English.
fn relative(glosses: &[Gloss<'_>]) -> Option<(usize, usize, String)> {
    let same = glosses.iter().position(|it| *it == Word("sameness"));
    let start = glosses
        .iter()
        .position(|it| matches!(it, Has | Gloss::Relation(_)) || *it == And && same.is_some())?;
    let rest = &glosses[start + 1..];
    let after_noun = |is_end: &dyn Fn(&Gloss<'_>) -> bool| {
        (1..rest.len()).find(|at| {
            is_end(&rest[*at]) && has_noun(&rest[..*at]) && !matches!(rest[at - 1], Place(_) | Color(_))
        })
    };
    let (end, link) = match glosses[start] {
        And => (same?.checked_sub(start + 1)?, "the same colour as".to_owned()),
        Has => (after_noun(&|it| *it == Of)?, "containing".to_owned()),
        Gloss::Relation(Relation::Near) => {
            (after_noun(&|it| *it == Of).unwrap_or(rest.len()), "near".to_owned())
        }
        Gloss::Relation(relation) => {
            let end = after_noun(&|it| matches!(it, Quality(_)))?;
            match (relation, rest[end]) {
                (Relation::Distance, Quality("nearest")) => (end, "nearest to".to_owned()),
                (Relation::Distance, Quality("farthest")) => (end, "farthest from".to_owned()),
                (Relation::Than, Quality(word)) => (end, format!("{word} than")),
                _ => return None,
            }
        }
        _ => return None,
    };
    Some((start, (start + end + 2).min(glosses.len()), format!("{link} {}", phrase(&rest[..end])?)))
}

fn list(glosses: &[Gloss<'_>]) -> Option<String> {
    let items = Vec::from_iter(glosses.split(|it| *it == And));
    let is_all = glosses.contains(&Each) || glosses.first() == Some(&All);
    let place = items[0].iter().rposition(|it| matches!(it, Place("on" | "in"))).map(|at| &items[0][..=at]);
    let item = |(index, item): (usize, &&[Gloss<'_>])| {
        // 红、蓝两个球 are two in all.
        let is_total = |it: &Gloss<'_>| {
            *it == Count(items.len() as f64)
                && index > 0
                && !has_noun(items[0])
                && !items[0].iter().any(|it| matches!(it, Count(_)))
        };
        let own =
            item.iter().copied().filter(|it| !is_total(it) && *it != Each && (*it != Of || has_noun(item)));
        let is_all = is_all && !item.iter().any(|it| matches!(it, The | All | Count(_)));
        // In 桌上的方块和圆盘都, both are on the table.
        let shared = place.filter(|_| is_all && index > 0 && !item.iter().any(|it| matches!(it, Place(_))));
        phrase(&Vec::from_iter(
            shared.unwrap_or_default().iter().copied().chain(own).chain(is_all.then_some(Each)),
        ))
    };
    Some(items.iter().enumerate().map(item).collect::<Option<Vec<_>>>()?.join(" plus "))
}

pub(super) fn phrase(glosses: &[Gloss<'_>]) -> Option<String> {
    let is_after_thing = |at: usize| {
        let before = glosses[..at].strip_suffix(&[Of]).unwrap_or(&glosses[..at]);
        !matches!(before.last(), None | Some(Place(_) | And))
            && (has_noun(before) || before.len() < at || glosses[at] == Place("on"))
    };
    let place = (0..glosses.len()).rfind(|at| matches!(glosses[*at], Place(_)) && is_after_thing(*at));
    let and = glosses.iter().position(|it| *it == And);
    if let Some((start, end, english)) = relative(glosses)
        .filter(|it| place.is_none_or(|at| at < it.1) && and.is_none_or(|at| at >= it.0 && at < it.1))
    {
        // In 里面有球的碗, the place is the bowl itself.
        let before = if matches!(glosses[..start], [Place("in" | "on")]) { &[] } else { &glosses[..start] };
        return Some(format!("{} that is {english}", head(&[before, &glosses[end..]].concat())?));
    }
    // 左边和右边的托盘里, and 碗和盘子之间, are one place.
    let is_one_place = |(and, at): (usize, usize)| {
        and < at && (!has_noun(&glosses[..and]) || glosses[at] == Place("middle"))
    };
    let (at, Place(place)) = (match place.filter(|at| and.is_none_or(|and| is_one_place((and, *at)))) {
        Some(at) => (at, glosses[at]),
        None if and.is_some() => return list(glosses),
        None => {
            return words(&colors_apart(glosses)).or_else(|| {
                Some(colors_apart(glosses)).filter(|it| it.contains(&And)).and_then(|it| list(&it))
            });
        }
    }) else {
        return None;
    };
    // In 所有在桌上的方块 and 一个桌上的方块, the first words are about the cubes.
    let outer = glosses[..at].iter().position(|it| *it == Target("at"));
    let lead = outer.unwrap_or(
        glosses.iter().take_while(|it| matches!(it, All | Each) || **it == Count(1.0)).count().min(at),
    );
    let (inner, own) =
        (&glosses[lead + usize::from(outer.is_some())..at], [&glosses[..lead], &glosses[at + 1..]].concat());
    let is_counted = inner.iter().any(|it| matches!(it, Count(_)));
    match &own[..] {
        [] => None,
        _ if !has_noun(&own) && own != [Of] && (place == "among" || place == "in" && is_counted) => {
            Some(format!("{} of all {}", phrase(&own)?, phrase(inner)?))
        }
        _ => Some(format!("{} that is {} {}", head(&own)?, link(place), phrase(inner)?)),
    }
}

/// What a description is about. A bare 东西 is all that there is.
fn head(glosses: &[Gloss<'_>]) -> Option<String> {
    match Vec::from_iter(glosses.iter().filter(|it| **it != Of))[..] {
        [] | [Word("thing")] => Some("things".to_owned()),
        [Each | All] => Some("everything".to_owned()),
        [The] => Some("the thing".to_owned()),
        _ => phrase(glosses),
    }
}

/// 红蓝两个方块 are a red one and a blue one.
fn colors_apart<'a>(glosses: &[Gloss<'a>]) -> Vec<Gloss<'a>> {
    let colors = glosses.iter().take_while(|it| matches!(it, Color(_))).count();
    if colors < 2 {
        return glosses.to_vec();
    }
    let rest = glosses[colors..].iter().copied().filter(|it| *it != Count(colors as f64));
    glosses[..colors].iter().flat_map(|color| [And, *color]).skip(1).chain(rest).collect()
}

/// With its link first. `usual` is for a place that has none after it.
pub(super) fn place(glosses: &[Gloss<'_>], usual: &str) -> Option<String> {
    Some(match glosses {
        [] => String::new(),
        // 放在左边 is not said to be left of anything.
        [Place("left" | "right" | "front" | "rear")] => return None,
        [Place(only)] => format!("{} it", link(only)),
        [Gloss::Relation(Relation::Distance), noun @ .., Quality("nearest")]
        | [Gloss::Relation(Relation::Near), noun @ ..]
            if !noun.array_windows().any(|it| matches!(it, [Word(_), Of])) =>
        {
            format!("near {}", phrase(noun)?)
        }
        [noun @ .., Place(last)] => {
            // In 碗里和盘子上, each has its own.
            let is_inner =
                |at: usize| matches!(noun[at], Place("in" | "on")) && noun.get(at + 1) == Some(&And);
            let noun = Vec::from_iter((0..noun.len()).filter(|at| !is_inner(*at)).map(|at| noun[at]));
            let link = match (link(last), usual) {
                (link, "at") => link,
                ("in", _) => "into",
                ("on", _) => "onto",
                (link, _) => link,
            };
            format!("{link} {}", phrase(&noun)?)
        }
        noun => format!("{} {}", if usual == "at" { "in" } else { usual }, phrase(noun)?),
    })
}
