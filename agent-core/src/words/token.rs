//! English words by the part that they play.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verb {
    Put,
    Fetch,
    Remove,
    Stack,
    Swap,
    Sort,
    Clear,
    Open,
    Close,
    Pour,
    Fill,
    Stand,
    Inspect,
    /// Known only to the exact forms.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Link {
    On,
    In,
    /// These three can only say where something goes.
    Onto,
    Into,
    To,
    From,
    OutOf,
    With,
    Near,
    /// In quarter turns to the left from straight behind.
    Side(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Verb(Verb),
    Link(Link),
    And,
    Then,
    /// Such as `up` or `away`, which belongs to the verb wherever it stands.
    Particle,
    Upright,
    /// It turns or limits the sense in a way that no goal can say.
    Barred,
    Word,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Token {
    pub role: Role,
    /// As it was written.
    pub text: String,
    pub lower: String,
}

const COURTESIES: &str = "please|pls|altogether|in all|in total|kindly|can you|could you|would you|will you|i want you to|i would like you to|i'd like you to|\
    i need you to|for me|thanks|thank you|now|first|also|just|carefully|gently|again|go ahead and|tell me|let's|hey|ok|okay|too|as well";

/// Each with the word that stands for it in a phrase.
const SYNONYMS: [(&str, &str); 8] = [
    (
        "left",
        "on the left|at the left|on your left|leftmost|left hand|left-hand|on the left side|on the left hand side",
    ),
    (
        "right",
        "on the right|at the right|on your right|rightmost|right hand|right-hand|on the right side|on the right hand side",
    ),
    ("front", "at the front|nearest|closest"),
    ("rear", "at the back|furthest|farthest"),
    (
        "fallen",
        "fallen over|knocked over|tipped over|toppled|lying down|has fallen over|has fallen|fell over",
    ),
    ("by-color", "by colour|by color|by their colour|by their color|according to colour|according to color"),
    ("how-many", "how many"),
    ("how-much", "how much"),
];

const ROLES: [(Role, &str); 32] = [
    (
        Role::Verb(Verb::Put),
        "put|place|move|set|drop|lay|carry|transfer|give|hand|pass|throw|toss|store|return|leave|position|shift|deliver|pop|stow|load|gather|collect|turn",
    ),
    (Role::Verb(Verb::Fetch), "take|get|fetch|bring|grab|pick|hold|lift|grasp|retrieve"),
    (Role::Verb(Verb::Remove), "remove"),
    (
        Role::Verb(Verb::Stack),
        "stack|pile|make a tower of|build a tower of|make a tower with|build a tower with|build a tower from",
    ),
    (Role::Verb(Verb::Swap), "swap|exchange|switch"),
    (Role::Verb(Verb::Sort), "sort"),
    (Role::Verb(Verb::Clear), "clear|empty|tidy|clean|unload"),
    (Role::Verb(Verb::Open), "open|pull open|slide open"),
    (Role::Verb(Verb::Close), "close|shut|push shut"),
    (Role::Verb(Verb::Pour), "pour|add"),
    (Role::Verb(Verb::Fill), "fill|top up"),
    (Role::Verb(Verb::Stand), "stand|straighten"),
    (
        Role::Verb(Verb::Inspect),
        "inspect|check|examine|scan|look at|look over|look in|look inside|take a look at|have a look at|take a close look at",
    ),
    (Role::Verb(Verb::Other), "send|go"),
    (Role::Link(Link::On), "on|upon|on top of|atop"),
    (Role::Link(Link::In), "in|inside|inside of|within"),
    (Role::Link(Link::Onto), "onto|on to"),
    (Role::Link(Link::Into), "into|in to"),
    (Role::Link(Link::To), "to|over to"),
    (Role::Link(Link::From), "from"),
    (Role::Link(Link::OutOf), "out of|off|off of|out from"),
    (Role::Link(Link::With), "with"),
    (Role::Link(Link::Near), "near|near to|beside|next to|close to|by|alongside"),
    (Role::Link(Link::Side(0)), "behind|in back of"),
    (
        Role::Link(Link::Side(1)),
        "left of|to the left of|on the left of|on the left side of|to the left side of|at the left of",
    ),
    (Role::Link(Link::Side(2)), "in front of"),
    (
        Role::Link(Link::Side(3)),
        "right of|to the right of|on the right of|on the right side of|to the right side of|at the right of",
    ),
    (Role::And, "and|,|;"),
    (
        Role::Then,
        "then|after that|afterwards|afterward|next|finally|lastly|when you're done|once that's done",
    ),
    (Role::Particle, "up|down|away|out|back|over|around|round|places|positions"),
    (Role::Upright, "upright|the right way up|on its base"),
    (
        Role::Barred,
        "not|don't|dont|never|no|except|but|without|unless|if|or|until|before|after|while|only|instead|under|below|between|half",
    ),
];

/// Marks stand apart, but for the points and commas of numbers and ids.
fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for written in text.replace('’', "'").replace(['"', '“', '”', '(', ')'], " ").split_whitespace() {
        let bare = written.trim_end_matches([',', ';', '.', '!', '?', ':']);
        let word = bare.trim_matches('\'');
        let amount =
            word.to_lowercase().strip_suffix("ml").filter(|it| it.parse::<f64>().is_ok()).map(str::to_owned);
        match (
            amount,
            word.strip_suffix("'s").filter(|it| ["what", "where", "that"].contains(&&*it.to_lowercase())),
        ) {
            (Some(amount), _) => words.extend([amount, "ml".to_owned()]),
            (_, Some(stem)) => words.extend([stem.to_owned(), "is".to_owned()]),
            _ => words.extend((!word.is_empty()).then(|| word.to_owned())),
        }
        words.extend((bare.len() < written.len()).then(|| ",".to_owned()));
    }
    words
}

pub(super) fn tokens(text: &str) -> Vec<Token> {
    let words = words(text);
    let (mut tokens, mut rest): (Vec<Token>, _) = (Vec::new(), &words[..]);
    while let Some(first) = rest.first() {
        let longest = |phrases: &str| {
            let lengths = phrases.split('|').filter_map(|phrase| {
                let length = phrase.split(' ').count();
                phrase
                    .split(' ')
                    .zip(rest.get(..length)?)
                    .all(|(a, b)| a.eq_ignore_ascii_case(b))
                    .then_some(length)
            });
            lengths.max()
        };
        let known =
            (ROLES.iter().filter_map(|(role, phrases)| Some((longest(phrases)?, Some((*role, None))))))
                .chain(
                    SYNONYMS.iter().filter_map(|(word, phrases)| {
                        Some((longest(phrases)?, Some((Role::Word, Some(*word)))))
                    }),
                )
                .chain(longest(COURTESIES).map(|length| (length, None)));
        let (length, found) =
            known.max_by_key(|(length, _)| *length).unwrap_or((1, Some((Role::Word, None))));
        // In "the can you see" or "the tool stand", an article has made a noun of the word.
        let follows_article = tokens.last().is_some_and(|last| last.lower == "the" || last.lower == "tool");
        let (length, found) = match found {
            None | Some((Role::Verb(_) | Role::Particle | Role::Upright, _)) if follows_article => {
                (1, Some((Role::Word, None)))
            }
            _ => (length, found),
        };
        if let Some((role, word)) = found {
            let text = if length == 1 { first.clone() } else { rest[..length].join(" ") };
            tokens.push(Token { role, lower: word.map_or_else(|| text.to_lowercase(), str::to_owned), text });
        }
        rest = &rest[length..];
    }
    let is_joint = |token: &Token| matches!(token.role, Role::And | Role::Then);
    let first = tokens.iter().position(|token| !is_joint(token)).unwrap_or(tokens.len());
    let end = tokens.iter().rposition(|token| !is_joint(token)).map_or(first, |last| last + 1);
    tokens[first..end].to_vec()
}

impl Token {
    pub fn word(word: &str) -> Self {
        Self { role: Role::Word, text: word.to_owned(), lower: word.to_owned() }
    }

    pub fn link(&self) -> Option<Link> {
        if let Role::Link(link) = self.role { Some(link) } else { None }
    }

    pub fn is_any(&self, words: &str) -> bool {
        words.split('|').any(|word| word == self.lower)
    }
}

pub(super) fn spoken(tokens: &[Token]) -> String {
    Vec::from_iter(tokens.iter().map(|token| token.text.as_str())).join(" ").replace(" ,", ",")
}
