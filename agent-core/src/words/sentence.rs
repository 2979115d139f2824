//! From an instruction's words to its commands, each with the stage in which it is to be done.

use phy_workspaces::goal::MAX_STAGE;

use super::lexicon::{ASIDES, Joint, Link, Role, Verb};
use super::token::{Token, ends, find_link, has, spoken, without};
use super::{Puzzle, Setting, phrase, wish};

/// A verb with all that belongs to it.
pub(super) struct Clause {
    pub verb: Verb,
    /// The verb is the first.
    pub tokens: Vec<Token>,
    pub stage: u32,
}

/// What stands between two joints.
struct Part {
    /// The most telling of those before it.
    joint: Joint,
    /// Its `before` or `after` is about what follows, as in "after you open it, …".
    is_fronted: bool,
    tokens: Vec<Token>,
}

/// Without the words that only call the robot or fill a pause. With several robots, a name would say more.
pub(super) fn unaddressed(tokens: &[Token], setting: Setting<'_>) -> Vec<Token> {
    let is_name =
        |token: &Token| matches!(setting.profiles, [only] if only.id.eq_ignore_ascii_case(&token.lower));
    let is_edge = |token: Option<&Token>| token.is_none_or(|it| it.joint().is_some());
    let is_aside = |at: usize| {
        let (token, last, next) = (&tokens[at], tokens[..at].last(), tokens.get(at + 1));
        let is_called = token.is_any("robot") || is_name(token);
        let opens = next.is_some_and(|it| it.verb().is_some() || it.is_any("where|what|how-many"));
        is_edge(last)
            && (is_called && (is_edge(next) || opens)
                || token.is_any(ASIDES) && is_edge(next) && (at == 0 || !token.is_any("right")))
    };
    let mut kept = Vec::from_iter((0..tokens.len()).filter(|at| !is_aside(*at)).map(|at| tokens[at].clone()));
    let is_mark = |token: &Token| token.joint().is_some_and(|joint| joint <= Joint::Then);
    kept.drain(..kept.iter().take_while(|it| is_mark(it)).count());
    while kept.pop_if(|last| is_mark(last)).is_some() {}
    kept
}

fn parts(tokens: &[Token]) -> Vec<Part> {
    let (mut parts, mut joints): (Vec<Part>, _) = (Vec::new(), vec![Joint::Stop]);
    let mut markers = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        if let Some(joint) = token.joint().filter(|joint| *joint != Joint::Plus) {
            joints.push(joint);
            continue;
        }
        if token.is_any("first|too|only") && token.role == Role::Particle && !joints.is_empty() {
            markers.push(token.clone());
            continue;
        }
        // People leave out the comma of "open the drawer put the cup in it".
        let runs_on = token.verb().is_some()
            && token.text.eq_ignore_ascii_case(&token.lower)
            && tokens.get(at + 1).is_some_and(|next| next.is_any("the|it|them"))
            && parts.last().is_some_and(|last| {
                last.tokens.len() > 1
                    && last.tokens[0].verb().is_some_and(|verb| !matches!(verb, Verb::Want | Verb::Ensure))
            });
        match parts.last_mut().filter(|_| joints.is_empty() && !runs_on) {
            Some(last) => last.tokens.push(token.clone()),
            None => {
                let is_fronted = joints.iter().any(|it| matches!(it, Joint::And | Joint::Stop | Joint::Then));
                let joint = joints.drain(..).max().unwrap_or(Joint::Comma);
                parts.push(Part {
                    joint,
                    is_fronted,
                    tokens: [vec![token.clone()], std::mem::take(&mut markers)].concat(),
                });
            }
        }
    }
    parts.last_mut().into_iter().for_each(|last| last.tokens.append(&mut markers));
    // A `before` or `after` with nothing behind it.
    parts
        .last_mut()
        .filter(|_| !joints.is_empty())
        .into_iter()
        .for_each(|last| last.tokens.push(Token::new(Role::Barred, "…")));
    parts
}

fn has_end(tokens: &[Token]) -> bool {
    ends(tokens).next().is_some() || has(tokens, "where")
}

fn is_statement(tokens: &[Token]) -> bool {
    tokens.iter().any(|it| it.role == Role::Should) || wish::copula(tokens).is_some()
}

/// Whether `next` is more of the clause `last`, whose verb is `verb`. In "put a on b and c on d" it is not.
fn goes_on(last: &[Token], verb: Option<Verb>, next: &Part) -> bool {
    let (first, is_placed) = (&next.tokens[0], has_end(last));
    let has_end = has_end(&next.tokens);
    let is_level =
        |tokens: &[Token]| has(tokens, "bottom|middle|top|on top|bottom-up|top-down|by-size|small-first");
    let is_open_stack = verb == Some(Verb::Stack)
        && (last.len() == 1 || is_level(last) || is_level(&next.tokens) && (!is_placed || !has_end));
    let is_motion = |tokens: &[Token]| ends(tokens).any(|(_, link)| link.is_motion());
    match next.joint {
        _ if first.verb().is_some() => false,
        Joint::Before | Joint::After => false,
        _ if is_open_stack => true,
        Joint::Then => false,
        Joint::Stop => first.link() == Some(Link::Except),
        Joint::Comma
            if first.link().is_some()
                || first.is_any("which|that") && next.tokens.get(1).is_some_and(|it| it.is_any("is|are")) =>
        {
            true
        }
        _ if next.tokens.iter().all(|it| it.role == Role::Particle || it.is_any("by-color")) => true,
        _ if is_statement(last) && last[0].verb().is_none() && !is_placed => false,
        _ if is_statement(&next.tokens) && !matches!(verb, None | Some(Verb::Want | Verb::Ensure)) => false,
        _ if has(&next.tokens, "respectively")
            || last.iter().rev().find_map(Token::link) == Some(Link::Between)
                && !last.iter().any(|it| it.joint().is_some()) =>
        {
            true
        }
        _ if !has_end
            && (first.is_number() && !has(&next.tokens, "ml") || find_link(last, Link::Except).is_some()) =>
        {
            true
        }
        _ => match verb {
            Some(Verb::Fetch) => !is_motion(last),
            Some(Verb::Pour | Verb::Fill) => !has(last, "ml") || !has(&next.tokens, "ml"),
            Some(Verb::Put)
                if last[0].is_any("move|transfer|carry") && find_link(&next.tokens, Link::To).is_some() =>
            {
                !is_motion(last)
            }
            Some(Verb::Want | Verb::Ensure) => {
                !is_placed && !last[1..].iter().any(|it| it.verb().is_some() || it.role == Role::Upright)
            }
            Some(Verb::Put | Verb::Stack | Verb::Sort | Verb::Clear | Verb::Deny) | None => !is_placed,
            _ => true,
        },
    }
}

/// Joins the parts of each clause.
fn joined(parts: Vec<Part>) -> Vec<Part> {
    let (mut clauses, mut verb): (Vec<Part>, _) = (Vec::new(), None);
    for mut part in parts {
        // "…, with the red cube on top" is one more thing to put.
        if matches!(&part.tokens[..], [with, _, .., top] if with.is_any("with") && top.is_any("on top"))
            && clauses.last().is_some_and(|it| has_end(&it.tokens))
        {
            part.tokens.remove(0);
        }
        // "…, any two" says again what a count has said.
        let is_echo = |it: &Token| it.is_any("any|either|one|of|them") || phrase::number(&it.lower).is_some();
        if !clauses.is_empty()
            && part.joint != Joint::And
            && part.joint != Joint::Then
            && part.tokens[0].is_any("any|either")
            && part.tokens.iter().all(is_echo)
        {
            continue;
        }
        let own = part.tokens[0].verb();
        let is_alone = clauses.len() == 1;
        match clauses.last_mut() {
            // "From the shelf, take the jam."
            Some(last)
                if own.is_some()
                    && part.joint == Joint::Comma
                    && last.tokens[0].link().is_some()
                    && (is_alone || last.is_fronted) =>
            {
                last.tokens.splice(..0, part.tokens);
            }
            Some(last) if goes_on(&last.tokens, verb, &part) => {
                let first = &part.tokens[0];
                let is_item =
                    first.link().is_none() && first.role != Role::Particle && !first.is_any("which|by-color");
                let joint = if part.joint == Joint::Comma {
                    Token::new(Role::Joint(Joint::Comma), ",")
                } else {
                    Token::new(Role::Joint(Joint::And), "and")
                };
                last.tokens.extend(is_item.then_some(joint).into_iter().chain(part.tokens));
            }
            _ => {
                verb = verb.filter(|it| *it != Verb::Sort && !is_statement(&part.tokens));
                clauses.push(part);
            }
        }
        verb = own.or(verb);
    }
    clauses
}

/// A clause with no verb has that of the one before, or else is to put something somewhere.
fn completed(part: &Part, last: Option<&Clause>, setting: Setting<'_>) -> Option<Vec<Token>> {
    let tokens = &part.tokens;
    if tokens[0].verb().is_some() || is_statement(tokens) || tokens[0].is_any("see") {
        // "Once the drawer is open" names a state that is to be reached.
        let is_premise = part.joint == Joint::After && tokens[0].verb().is_none();
        let ensure = is_premise.then(|| Token::new(Role::Verb(Verb::Ensure), "ensure"));
        return wish::as_command(&Vec::from_iter(ensure.into_iter().chain(tokens.iter().cloned())));
    }
    let led_by = |verb, word| Some([&[Token::new(Role::Verb(verb), word)], &tokens[..]].concat());
    let has_end = has_end(tokens);
    match last {
        _ if tokens.last()?.is_any("fallen") => led_by(Verb::Mention, "notice"),
        _ if tokens[0].link().is_some() => None,
        Some(_) if !has_end && !has(tokens, "ml") && has(tokens, "too") => led_by(Verb::Ditto, "likewise"),
        Some(last) if !has_end && last.verb == Verb::Put && part.joint == Joint::Then => {
            led_by(Verb::Ditto, "likewise")
        }
        Some(_) if tokens.last()?.is_any("open|close|shut") => wish::as_command(&led_by(Verb::Put, "leave")?),
        Some(last)
            if matches!(
                last.verb,
                Verb::Put | Verb::Fetch | Verb::Stack | Verb::Pour | Verb::Fill | Verb::Deny
            ) || !has_end && last.verb != Verb::Mention =>
        {
            Some([&last.tokens[..1], tokens].concat())
        }
        _ if has(tokens, "ml") && has_end => led_by(Verb::Pour, "pour"),
        _ if has_end && phrase::may_begin(&tokens[0], setting.scene) => led_by(Verb::Put, "put"),
        _ => None,
    }
}

/// The stage of each. What `before`, `after` or `first` puts earlier is still read in its turn, for the sake of `it`.
fn stages(parts: &[Part]) -> Option<Vec<u32>> {
    // Each stage has the indices of its clauses.
    let mut stages: Vec<Vec<usize>> = vec![Vec::new()];
    let (mut current, mut main_stage) = (0, None);
    for (index, part) in parts.iter().enumerate() {
        let (is_first, last) = (has(&part.tokens, "first") && index > 0, stages.len());
        let new_at = match (part.joint, main_stage.take()) {
            (Joint::Comma | Joint::Then, Some(at)) => Some(at),
            (Joint::And, Some(at)) => {
                main_stage = Some(at);
                None
            }
            (_, Some(_)) => return None,
            (Joint::Before | Joint::After, _) if part.is_fronted => {
                main_stage = Some(last + usize::from(part.joint == Joint::After));
                Some(last)
            }
            (Joint::Then, _) => Some(last),
            (Joint::Before, _) => Some(current + 1),
            (Joint::After, _) => Some(current),
            _ => is_first.then_some(current),
        };
        if let Some(at) = new_at {
            stages.insert(at, Vec::new());
            current = at;
        }
        stages[current].push(index);
    }
    let stage_of = |index| (1..).zip(&stages).find(|(_, it)| it.contains(&index)).map(|(stage, _)| stage);
    (0..parts.len())
        .map(stage_of)
        .collect::<Option<_>>()
        .filter(|_| main_stage.is_none() && stages.len() <= MAX_STAGE as usize)
}

pub(super) fn clauses(tokens: &[Token], setting: Setting<'_>) -> Result<Vec<Clause>, Puzzle> {
    let parts = joined(parts(tokens));
    let stages = stages(&parts).ok_or_else(|| Puzzle::Unclear(spoken(tokens)))?;
    let mut clauses: Vec<Clause> = Vec::new();
    for (part, stage) in parts.iter().zip(stages) {
        let unclear = || Puzzle::Unclear(spoken(&part.tokens));
        let tokens = without(&completed(part, clauses.last(), setting).ok_or_else(unclear)?, "first");
        let is_odd = |token: &Token| matches!(token.role, Role::Barred | Role::Should);
        let verb = tokens
            .first()
            .and_then(Token::verb)
            .filter(|_| !tokens.iter().any(is_odd))
            .ok_or_else(unclear)?;
        if verb == Verb::Visit && !clauses.is_empty() {
            return Err(unclear());
        }
        match clauses.last_mut().filter(|last| verb == Verb::Spare && last.verb != Verb::Mention) {
            Some(last) => {
                last.tokens.extend([&[Token::new(Role::Link(Link::Except), "except")], &tokens[1..]].concat())
            }
            None => clauses.push(Clause { verb, tokens, stage }),
        }
    }
    match clauses.iter().all(|it| matches!(it.verb, Verb::Mention | Verb::Spare | Verb::Visit)) {
        true => Err(Puzzle::Unclear(spoken(tokens))),
        false => Ok(clauses),
    }
}
