//! Statements, put as commands: "the cube belongs in the tray" is "put the cube in the tray".

use super::lexicon::{Link, Role, Verb};
use super::token::{Token, ends, find_link, has, without};

/// The `is` of the clause itself, and not that of "the cup that is red".
pub(super) fn copula(tokens: &[Token]) -> Option<usize> {
    (1..tokens.len()).find(|at| {
        tokens[*at].is_any("is|are")
            && !tokens[at - 1].is_any("that|which|what|whatever|whichever")
            && !has(&tokens[..*at], "where")
    })
}

fn command(verb: Verb, word: &str, parts: &[&[Token]]) -> Vec<Token> {
    [&[Token::new(Role::Verb(verb), word)], &parts.concat()[..]].concat()
}

/// With its verb first, if it has one. What is not understood has none.
pub(super) fn as_command(tokens: &[Token]) -> Option<Vec<Token>> {
    let should = tokens.iter().position(|token| token.role == Role::Should);
    let (first, rest) = tokens.split_first()?;
    match (first.verb(), should, copula(tokens)) {
        (Some(Verb::Want), ..) if matches!(rest, [to, verb, ..] if to.is_any("to") && verb.verb().is_some()) => {
            as_command(&rest[1..])
        }
        (Some(Verb::Want | Verb::Ensure), Some(at), _) | (Some(Verb::Want | Verb::Ensure), _, Some(at)) => {
            state(tokens.get(1..at)?, &tokens[at + 1..])
        }
        (Some(verb @ (Verb::Want | Verb::Ensure)), ..) => {
            let rest =
                if rest.first()?.is_any("to") && rest.get(1)?.is_any("see") { &rest[2..] } else { rest };
            let to_be = rest.array_windows().position(|[to, be]| to.is_any("to") && be.is_any("be"));
            match to_be.or(rest.iter().position(|it| it.verb().is_some() || it.is_any("ml"))) {
                Some(at) if !rest[at].is_any("ml") => state(&rest[..at], &rest[at..]),
                None if verb == Verb::Want => Some(tokens.to_vec()),
                _ => state(rest, &[]),
            }
        }
        // "Use the jug to fill the cup."
        (Some(Verb::Other), None, _) if first.is_any("use") => {
            let at = rest.array_windows().position(|[to, verb]| {
                to.is_any("to") && matches!(verb.verb(), Some(Verb::Pour | Verb::Fill))
            })?;
            Some([&rest[at + 1..], &[Token::new(Role::Link(Link::From), "from")], &rest[..at]].concat())
        }
        // "Leave the drawer open", "push it shut".
        (Some(Verb::Put | Verb::Fetch), None, None)
            if !first.is_any("hold") && rest.last()?.is_any("open|close|shut") =>
        {
            let (last, thing) = rest.split_last()?;
            Some([std::slice::from_ref(last), thing].concat())
        }
        (Some(Verb::Put), None, _) if first.is_any("leave|keep") && has(rest, "alone|out") => {
            Some(command(Verb::Spare, "leave", &[&without(rest, "alone|out")]))
        }
        (Some(_), None, _) => Some(tokens.to_vec()),
        (None, Some(at), _) => state(&tokens[..at], &tokens[at + 1..]),
        (None, None, Some(_)) => Some(command(Verb::Mention, "notice", &[tokens])),
        (None, None, None) if first.is_any("see") => Some(command(Verb::Mention, "notice", &[rest])),
        _ => None,
    }
}

/// That `thing` is to be as `wanted` says.
fn state(thing: &[Token], wanted: &[Token]) -> Option<Vec<Token>> {
    let is_glue = |it: &Token| it.is_any("be|sitting|placed|both|all") || it.role == Role::Should;
    let is_to = |at: usize| {
        wanted[at].is_any("to") && wanted.get(at + 1).is_some_and(|it| is_glue(it) || it.verb().is_some())
    };
    let start = (0..wanted.len()).find(|at| !is_glue(&wanted[*at]) && !is_to(*at)).unwrap_or(wanted.len());
    let (thing, wanted) = (&without(thing, "there")[..], &wanted[start..]);
    let whole = [thing, wanted].concat();
    match wanted {
        // "Only these are there" would also say where nothing else is.
        _ if has(&whole, "only") || thing.first().is_some_and(|it| it.link().is_some()) => None,
        [not, rest @ ..] if not.is_any("not") => {
            let place = without(rest, "be");
            place.first()?.link().map(|_| command(Verb::Deny, "keep", &[thing, &place]))
        }
        [verb, rest @ ..] if verb.verb().is_some() => {
            Some([std::slice::from_ref(verb), thing, rest].concat())
        }
        _ if has(&whole, "ml") => {
            let level = match find_link(&whole, Link::Having) {
                Some(at) => {
                    [&whole[..at], &[Token::new(Role::Link(Link::To), "to")], &whole[at + 1..]].concat()
                }
                None => whole,
            };
            Some(command(Verb::Fill, "fill", &[&level]))
        }
        [having, rest @ ..] if having.link() == Some(Link::Having) => {
            let rest =
                if matches!(rest, [.., _, it] if it.is_any("it")) { &rest[..rest.len() - 2] } else { rest };
            Some(command(Verb::Put, "put", &[rest, &[Token::new(Role::Link(Link::To), "to")], thing]))
        }
        _ if ends(&whole).next().is_some()
            || whole.iter().any(|it| it.role == Role::Upright || it.link() == Some(Link::OutOf)) =>
        {
            Some(command(Verb::Put, "put", &[&whole]))
        }
        _ => None,
    }
}
