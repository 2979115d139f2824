//! One clause with verbs, as English commands.

use super::gloss::Gloss::{
    self, And, Each, Millilitres, Object, Of, Other, Particle, Place, Quality, Source, Target, Verb, Wish,
    Word,
};
use super::gloss::Relation;
use super::phrase::{has_noun, phrase, place};

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Object,
    Source,
    Target,
}

#[derive(Default)]
struct Command<'a> {
    verb: Option<&'a str>,
    particles: Vec<&'a str>,
    object: Vec<Gloss<'a>>,
    source: Vec<Gloss<'a>>,
    target: Vec<Gloss<'a>>,
    /// For a target with no word of place after it.
    link: Option<&'a str>,
    ml: Option<f64>,
    /// The amount is to be reached, not added.
    is_level: bool,
}

fn ends_in_place(glosses: &[Gloss<'_>]) -> bool {
    matches!(glosses.last(), Some(Place(_)))
}

/// 瓶子里 and 瓶子里的水 are the bottle.
fn holder<'g, 'a>(glosses: &'g [Gloss<'a>]) -> &'g [Gloss<'a>] {
    match glosses {
        [noun @ .., Place("in" | "among"), Of, Word("water")]
        | [noun @ .., Place("in" | "among"), Word("water")] => noun,
        [noun @ .., Place("in" | "on" | "among")] => noun,
        _ => glosses,
    }
}

/// What stands in place of a phrase that is left unsaid.
fn phrase_or(glosses: &[Gloss<'_>], unsaid: &str) -> Option<String> {
    if glosses.iter().all(|it| *it == Each) { Some(unsaid.to_owned()) } else { phrase(glosses) }
}

impl<'a> Command<'a> {
    fn part(&mut self, part: Part) -> &mut Vec<Gloss<'a>> {
        match part {
            Part::Object => &mut self.object,
            Part::Source => &mut self.source,
            Part::Target => &mut self.target,
        }
    }

    /// Returns the part that follows the verb.
    fn take_verb(&mut self, verb: &'a str) -> Part {
        self.verb = self.verb.filter(|first| *first != "fetch").or(Some(verb));
        // In 碗里放一个球 and 抽屉里拿出海绵, the place comes first.
        if ends_in_place(&self.object) && ["put", "stack", "pour", "fill", "fetch"].contains(&verb) {
            let place = std::mem::take(&mut self.object);
            self.part(if verb == "fetch" { Part::Source } else { Part::Target }).extend(place);
        }
        if !has_noun(&self.object) && self.object.iter().all(|it| *it == Each)
            || !self.target.is_empty()
            || verb == "swap"
        {
            Part::Object
        } else {
            Part::Target
        }
    }

    fn pouring(&self, ml: f64) -> Option<String> {
        let is_turned = self.target.is_empty() || self.target == [Word("water")];
        let (vessel, liquid) =
            if is_turned { (&self.object, &self.target) } else { (&self.target, &self.object) };
        let (vessel, liquid) = if *vessel == [Word("water")] { (liquid, vessel) } else { (vessel, liquid) };
        let from = |glosses: &[Gloss<'_>]| {
            Some(if glosses.is_empty() {
                String::new()
            } else {
                format!("from {}", phrase(holder(glosses))?)
            })
        };
        let each = if self.particles.iter().any(|it| ["each", "respectively"].contains(it)) {
            &[Each][..]
        } else {
            &[]
        };
        let (vessel, from) =
            (phrase_or(&[holder(vessel), each].concat(), "it")?, from(liquid)? + " " + &from(&self.source)?);
        Some(if self.is_level {
            format!("fill {vessel} to {ml} ml {from}")
        } else {
            format!("pour {ml} ml into {vessel} {from}")
        })
    }

    fn english(mut self, except: &str) -> Option<String> {
        let mut verb = self.verb?;
        if let Some(ml) = self.ml {
            return self.pouring(ml).filter(|_| except.is_empty() && ["pour", "fill", "put"].contains(&verb));
        }
        // 放碗里 has no object, and 用方块搭塔 has it after 用.
        if self.target.is_empty() && ends_in_place(&self.object) && ["put", "stack"].contains(&verb) {
            std::mem::swap(&mut self.object, &mut self.target);
        } else if self.object.is_empty() && verb == "stack" {
            std::mem::swap(&mut self.object, &mut self.source);
        }
        // 方块拿两个 has its count after the verb.
        if matches!(self.target[..], [Gloss::Count(_)]) {
            self.object.append(&mut self.target);
        }
        let has_end = !self.target.is_empty() || self.particles.iter().any(|it| it.ends_with(" it"));
        let is_for_me = self.particles.contains(&"me") && !has_end;
        verb = match verb {
            "fetch" | "remove" | "swap" if has_end => "put",
            "fetch" if self.particles.iter().any(|it| ["out", "down"].contains(it)) && !is_for_me => "remove",
            "put" if self.particles.contains(&"out") && !has_end => "remove",
            "put" if self.particles.contains(&"up") && !has_end => "tidy",
            verb => verb,
        };
        let is_listed = self.target.contains(&And);
        let is_kept = |it: &&str| match *it {
            "me" => is_for_me,
            "respectively" => is_listed,
            "in that order" => {
                verb != "stack"
                    || !self
                        .particles
                        .iter()
                        .any(|it| it.starts_with("from") || it.contains("size") || it.contains("smallest"))
            }
            _ => true,
        };
        let (ends, particles): (Vec<&str>, Vec<&str>) =
            self.particles.iter().copied().filter(is_kept).partition(|it| it.ends_with(" it"));
        if !except.is_empty() {
            self.object.retain(|it| !matches!(it, Other | Quality("rest")));
        }
        let object =
            if ["inspect", "clear", "tidy"].contains(&verb) { holder(&self.object) } else { &self.object };
        let object = phrase_or(object, if verb == "stack" && !has_end { "" } else { "that" })?;
        let source = if self.source.is_empty() {
            String::new()
        } else {
            format!("from {}", phrase_or(holder(&self.source), "it")?)
        };
        let target = place(&self.target, self.link.filter(|it| *it != "at").unwrap_or("to"))?;
        Some(format!("{verb} {object} {source} {except} {target} {} {}", ends.join(" "), particles.join(" ")))
    }
}

/// In 把放在桌上的球拿起来, 放在 only says where the ball is.
fn describes(glosses: &[Gloss<'_>], at: usize) -> bool {
    let rest = &glosses[at + 1..];
    let span = &rest[..rest
        .iter()
        .position(|it| matches!(it, Verb(_) | Target(_) | Object | Source))
        .unwrap_or(rest.len())];
    let is_last_verb =
        span.len() == rest.len() && !glosses[..at.saturating_sub(1)].iter().any(|it| matches!(it, Verb(_)));
    glosses[at] == Target("at")
        && !ends_in_place(span)
        && !is_last_verb
        && span.array_windows().any(|it| matches!(it, [Place(_), Of]))
}

/// Each verb begins another. What is excepted belongs to the first.
pub(super) fn commands(glosses: &[Gloss<'_>], except: &str) -> Option<String> {
    let (mut commands, mut part) = (vec![Command::default()], Part::Object);
    for (at, gloss) in glosses.iter().enumerate() {
        let (last, command) = (glosses[..at].last(), commands.last_mut()?);
        let is_relative = |at: usize| at < glosses.len() && describes(glosses, at);
        if matches!(gloss, Verb("put" | "stack" | "pour"))
            && is_relative(at + 1)
            && !has_noun(&command.object)
        {
            command.object.extend((*gloss == Verb("pour")).then_some(Quality("fallen")));
            continue;
        }
        // In 叠放 or 收拾放, the second verb only finishes the first.
        let is_next = match gloss {
            Verb(_) => !matches!(last, Some(Verb(_))),
            _ => matches!(gloss, Object | Source),
        };
        if command.verb.is_some() && is_next {
            commands.push(Command::default());
            part = Part::Object;
        }
        let command = commands.last_mut()?;
        match *gloss {
            Verb(verb) => part = command.take_verb(verb),
            // 放到架子上去.
            Particle("onto it") if has_noun(&command.target) => command.target.push(Place("on")),
            // 把球移出碗 names where it comes from.
            Particle("out") if has_noun(&command.object) && command.target.is_empty() => {
                command.particles.push("out");
                part = Part::Source;
            }
            Particle(word) => command.particles.push(word),
            // In 盘子里放上一个球, it only finishes the verb.
            Place("on") if matches!(last, Some(Verb(_))) && !command.target.is_empty() => {}
            // 把球挨着杯子放.
            Gloss::Relation(Relation::Near)
                if part == Part::Object
                    && has_noun(&command.object)
                    && !ends_in_place(&command.object)
                    && command.object.last() != Some(&Of) =>
            {
                command.target.push(*gloss);
                part = Part::Target;
            }
            Object => part = Part::Object,
            Source => part = Part::Source,
            Target(_) if is_relative(at) && part == Part::Object => command.object.push(*gloss),
            Target("to") if matches!(glosses.get(at + 1), Some(Millilitres(_))) => command.is_level = true,
            // 往碗里放进一个球 has had its target.
            Target(_) if !command.target.is_empty() && !matches!(command.target[..], [Gloss::Count(_)]) => {
                part = Part::Object
            }
            Target(link) => {
                command.object.append(&mut command.target);
                (part, command.link) = (Part::Target, Some(link));
            }
            // 倒入50毫升水 names no vessel after 入.
            Millilitres(ml) if command.ml.replace(ml).is_none() => {
                part = if command.object.is_empty() { Part::Object } else { part }
            }
            Millilitres(_) => return None,
            Each => command.object.push(Each),
            Wish => {}
            _ => command.part(part).push(*gloss),
        }
    }
    // In 拿球放托盘, the tray is where the ball goes.
    if let [.., first, next] = &mut commands[..]
        && first.verb == Some("fetch")
        && !has_noun(&first.target)
        && next.verb == Some("put")
        && next.target.is_empty()
        && next.particles.is_empty()
        && !glosses.contains(&Object)
    {
        std::mem::swap(&mut next.object, &mut next.target);
    }
    // In 拿出两个球放进碗里, where they come out of does not matter.
    if let [.., first, next] = &mut commands[..]
        && first.verb == Some("fetch")
        && next.verb == Some("put")
        && next.object.is_empty()
    {
        first.particles.retain(|it| !["out", "down"].contains(it));
    }
    let english =
        commands.into_iter().enumerate().map(|(index, it)| it.english(if index == 0 { except } else { "" }));
    Some(english.collect::<Option<Vec<_>>>()?.join(" and "))
}
