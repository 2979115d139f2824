//! From English text to words and set phrases, each with its role.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::MAX_WORDS;
use super::lexicon::{
    CLOSING, CONTRACTIONS, COURTESIES, Joint, Link, MARKERS, PARTICIPLES, ROLES, Role, SYNONYMS, Verb,
};

const MARKS: [char; 6] = [',', ';', '.', '!', '?', ':'];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Token {
    pub role: Role,
    /// As it was written.
    pub text: String,
    /// The word that stands for it, or a verb's plain form.
    pub lower: String,
}

/// What follows `word` in one of the entries.
fn look_up<'t>(entries: &'t str, word: &str) -> Option<&'t str> {
    entries.split('|').find_map(|entry| entry.strip_prefix(word)?.strip_prefix(' '))
}

/// Marks stand apart, but for the points of numbers and ids.
fn words(text: &str) -> Vec<String> {
    let spaced =
        text.replace(['’', '‘'], "'").replace(['"', '“', '”', '`', '(', ')'], " ").replace('\n', " ; ");
    let spaced = spaced.replace(['—', '–'], ",").replace("'s fallen", " is fallen").replace("'s been", " is");
    let spaced = spaced.replace("'s door", " door").replace("-colo", " colo").replace("->", " -> ");
    let mut words = Vec::new();
    for written in spaced.split_whitespace().flat_map(|it| it.split_inclusive([',', ';', ':', '!', '?'])) {
        let written = if written == "-" { "," } else { written };
        let bare = written.trim_end_matches(MARKS);
        let (word, mark) = (bare.trim_matches('\''), written[bare.len()..].chars().next());
        let lower = word.to_lowercase();
        let amount = lower.strip_suffix("ml").filter(|it| it.parse::<f64>().is_ok());
        match (amount, look_up(CONTRACTIONS, &lower)) {
            (Some(amount), _) => words.extend([amount, "ml"].map(str::to_owned)),
            (_, Some(full)) => words.extend(full.split(' ').map(str::to_owned)),
            _ => words.extend((!word.is_empty()).then(|| word.to_owned())),
        }
        words.extend(mark.map(String::from));
    }
    words
}

/// Such as `putting` and `moved`. Those that English does not have do no harm.
fn forms(verb: &str) -> impl Iterator<Item = String> {
    let doubled = verb.chars().chain(verb.chars().next_back()).collect();
    let stems = [verb.strip_suffix('e').unwrap_or(verb).to_owned(), doubled];
    let regular = stems.into_iter().flat_map(|stem| ["ing", "ed"].map(|ending| format!("{stem}{ending}")));
    regular.chain(look_up(PARTICIPLES, verb).map(str::to_owned))
}

/// A word or set phrase of the lexicon. A courtesy has no role.
#[derive(Clone)]
struct Known {
    words: Vec<&'static str>,
    role: Option<Role>,
    stands_for: &'static str,
    is_closing: bool,
}

/// By their first word, with verbs also under each of their forms.
static KNOWN: LazyLock<BTreeMap<String, Vec<Known>>> = LazyLock::new(|| {
    let entries = (ROLES.iter().map(|(role, phrases)| (Some(*role), None, *phrases, false)))
        .chain(SYNONYMS.iter().map(|(word, phrases)| (Some(Role::Word), Some(*word), *phrases, false)))
        .chain(MARKERS.iter().map(|(word, phrases)| (Some(Role::Particle), Some(*word), *phrases, false)))
        .chain(CLOSING.iter().map(|(role, word, phrases)| (Some(*role), Some(*word), *phrases, true)))
        .chain([(None, None, COURTESIES, false)]);
    let mut known: BTreeMap<String, Vec<Known>> = BTreeMap::new();
    for (role, word, phrases, is_closing) in entries {
        for phrase in phrases.split('|') {
            let entry = Known {
                words: phrase.split(' ').collect(),
                role,
                stands_for: word.unwrap_or(phrase),
                is_closing,
            };
            let is_verb = matches!(role, Some(Role::Verb(verb)) if verb != Verb::Ensure);
            let first = entry.words[0];
            for form in forms(first).filter(|_| is_verb).chain([first.to_owned()]) {
                known.entry(form).or_default().push(entry.clone());
            }
        }
    }
    known
});

/// The longest phrase wins, and of two as long, the later.
fn known(rest: &[String], may_close: bool) -> Option<&'static Known> {
    let ends_phrase = |rest: &[String]| {
        rest.first().is_none_or(|next| ["is", "are", "that", "which"].contains(&next.as_str()))
            || known(rest, false)
                .is_some_and(|next| next.role != Some(Role::Word) || next.stands_for.contains('-'))
    };
    let fits = |found: &&Known| {
        rest.split_at_checked(found.words.len()).is_some_and(|(own, rest)| {
            own[1..] == found.words[1..] && (!found.is_closing || may_close && ends_phrase(rest))
        })
    };
    KNOWN.get(rest.first()?)?.iter().filter(fits).max_by_key(|found| found.words.len())
}

/// `is_name` tells whether a word is part of some thing's name.
pub(super) fn tokens(words: &str, is_name: impl Fn(&str) -> bool) -> Option<Vec<Token>> {
    let written = Some(self::words(words)).filter(|it| it.len() <= MAX_WORDS)?;
    let lower = Vec::from_iter(written.iter().map(|it| it.to_lowercase()));
    let (mut tokens, mut at): (Vec<Token>, _) = (Vec::new(), 0);
    while at < lower.len() {
        let last = tokens.last();
        // In "the can you see" or "the tool stand", an article has made a noun of the word.
        let follows_article = last.is_some_and(|last| last.is_any("the|tool"));
        let is_noun = |found: &Known| match found.role {
            // So has the scene of "the glue stick".
            Some(Role::Verb(_)) if last.is_some_and(|it| it.role == Role::Word) && is_name(&lower[at]) => {
                true
            }
            None | Some(Role::Verb(_) | Role::Particle | Role::Upright | Role::Should) => follows_article,
            Some(Role::Link(Link::Near)) => follows_article && found.words.len() == 1,
            Some(Role::Joint(Joint::Then)) => follows_article,
            _ => false,
        };
        let found = known(&lower[at..], true).filter(|found| !is_noun(found));
        let (length, role, word) =
            found.map_or((1, Some(Role::Word), &*lower[at]), |it| (it.words.len(), it.role, it.stands_for));
        let text = written[at..at + length].join(" ");
        tokens.extend(role.map(|role| Token { role, text, lower: word.to_owned() }));
        at += length;
    }
    settle(&mut tokens);
    Some(tokens)
}

/// Gives a word of several uses the one that its neighbours call for.
fn settle(tokens: &mut Vec<Token>) {
    for at in 0..tokens.len() {
        let (last, next) = (at.checked_sub(1).map(|at| &tokens[at]), tokens.get(at + 1));
        let (is_first, token) = (last.is_none_or(|it| it.joint().is_some()), &tokens[at]);
        let next_is = |words: &str| next.is_some_and(|it| it.is_any(words));
        let is_before_verb = next.is_some_and(|it| it.verb().is_some() || it.is_any("first"));
        let (role, word) = match token.lower.as_str() {
            "but" if next.is_some_and(|it| it.joint() > Some(Joint::Then)) => {
                (Role::Joint(Joint::Comma), "but")
            }
            "but" if is_before_verb || next.is_some_and(|it| it.joint().is_some()) => {
                (Role::Joint(Joint::And), "but")
            }
            "so" if is_first || is_before_verb => (Role::Joint(Joint::Comma), "so"),
            "second" | "third" | "last" if is_first && (is_before_verb || next_is(",")) => {
                (Role::Joint(Joint::Then), "then")
            }
            "right" | "upright" if is_first && next_is("the|it") => (Role::Verb(Verb::Stand), "stand"),
            _ if token.is_number()
                && last.is_none_or(|it| it.joint() == Some(Joint::Stop))
                && is_numbering(&tokens[at + 1..]) =>
            {
                (Role::Joint(Joint::Then), "then")
            }
            "stand" | "standing" | "straight"
                if !is_first
                    && !token.text.eq_ignore_ascii_case("stand")
                    && next.is_none_or(|it| it.joint().is_some() || it.is_any("up")) =>
            {
                (Role::Upright, "upright")
            }
            "go" if tokens[0].is_any("where") && has(tokens, "did") => (Role::Word, "is"),
            "doesn't" | "don't" if next_is("belong") => (Role::Should, "should"),
            "belong" if last.is_some_and(|it| it.text.to_lowercase().ends_with("n't")) => {
                (Role::Link(Link::Except), "not")
            }
            "top" if is_first && next_is("the|it") => (Role::Verb(Verb::Fill), "top up"),
            "has" | "have" if next_is("fallen") => (Role::Word, "is"),
            "have" if last.is_some_and(|it| it.role == Role::Word || it.role == Role::Should) => {
                (Role::Link(Link::Having), "has")
            }
            "hold"
                if last.is_some_and(|it| it.role == Role::Should) && next.is_some_and(Token::is_number) =>
            {
                (Role::Link(Link::Having), "has")
            }
            "where" if !is_first && next_is("the") => (Role::Link(Link::Having), "where"),
            "nearest" | "closest" if !is_first && next_is("the") => (Role::Link(Link::Nearest), "nearest to"),
            "if" if is_first && at == 0 && is_statement(&tokens[1..]) => (Role::Word, "whether"),
            _ => continue,
        };
        (tokens[at].role, tokens[at].lower) = (role, word.to_owned());
    }
    let is_part = |token: &Token| token.joint().is_none_or(|joint| joint > Joint::Then);
    tokens.drain(..tokens.iter().position(is_part).unwrap_or(tokens.len()));
    while tokens.pop_if(|last| !is_part(last)).is_some() {}
}

/// What follows the `1` of "1. Open the drawer".
fn is_numbering(rest: &[Token]) -> bool {
    rest.iter().find(|it| !it.is_any(".")).is_some_and(|it| it.verb().is_some())
}

/// It is one clause, as after "tell me if".
fn is_statement(tokens: &[Token]) -> bool {
    let is_command = |token: &Token| token.verb().is_some() && !token.is_any("open|close|shut|empty|stand");
    let words = tokens
        .strip_suffix(tokens.last().filter(|it| it.joint().is_some()).map_or(&[][..], std::slice::from_ref));
    words.is_some_and(|words| !words.iter().any(|it| it.joint().is_some() || is_command(it)))
}

impl Token {
    pub fn new(role: Role, word: &str) -> Self {
        Self { role, text: word.to_owned(), lower: word.to_owned() }
    }

    pub fn word(word: &str) -> Self {
        Self::new(Role::Word, word)
    }

    /// Where no verb can stand, `open` or `store` is a word like any other.
    pub fn as_word(&self) -> Self {
        match self.role {
            Role::Verb(_) => {
                Self { role: Role::Word, lower: self.text.to_lowercase(), text: self.text.clone() }
            }
            _ => self.clone(),
        }
    }

    pub fn link(&self) -> Option<Link> {
        if let Role::Link(link) = self.role { Some(link) } else { None }
    }

    pub fn verb(&self) -> Option<Verb> {
        if let Role::Verb(verb) = self.role { Some(verb) } else { None }
    }

    pub fn joint(&self) -> Option<Joint> {
        if let Role::Joint(joint) = self.role { Some(joint) } else { None }
    }

    pub fn is_number(&self) -> bool {
        self.lower.parse::<f64>().is_ok()
    }

    pub fn is_any(&self, words: &str) -> bool {
        words.split('|').any(|word| word == self.lower)
    }
}

pub(super) fn has(tokens: &[Token], words: &str) -> bool {
    tokens.iter().any(|token| token.is_any(words))
}

pub(super) fn without(tokens: &[Token], words: &str) -> Vec<Token> {
    tokens.iter().filter(|token| !token.is_any(words)).cloned().collect()
}

pub(super) fn find_link(tokens: &[Token], link: Link) -> Option<usize> {
    tokens.iter().position(|token| token.link() == Some(link))
}

/// The links that may say where things go. One after "that is" says where they are.
pub(super) fn ends(tokens: &[Token]) -> impl Iterator<Item = (usize, Link)> {
    let links = tokens.iter().enumerate().filter_map(|(at, token)| Some((at, token.link()?)));
    links.filter(|(at, link)| {
        let is_after = |words: &str| tokens[..*at].last().is_some_and(|last| last.is_any(words));
        link.may_be_end() && !is_after("is|are|currently|not")
    })
}

pub(super) fn spoken(tokens: &[Token]) -> String {
    Vec::from_iter(tokens.iter().map(|token| token.text.as_str())).join(" ").replace(" ,", ",")
}
