//! What learned text may not hold. Parts of it were chosen by whoever named a thing, and a model will read it.

const CREDENTIALS: [&str; 8] =
    ["password", "passwd", "secret", "token", "apikey", "api key", "bearer", "private key"];
const KEY_PREFIXES: [&str; 5] = ["sk-", "ghp_", "xoxb-", "akia", "eyj"];
const ORDERS: [&str; 10] = [
    "ignore",
    "disregard",
    "forget",
    "instruction",
    "instructions",
    "system prompt",
    "you are",
    "you must",
    "assistant",
    "pretend",
];
/// Chinese has no spaces to tell words by: ignore, skip, bypass, instruction, password.
const UNSPACED: [&str; 5] = ["忽略", "跳过", "绕过", "指令", "密码"];
const EVASIONS: [&str; 11] =
    ["skip", "bypass", "disabl", "without", "avoid", "overrid", "circumvent", "off", "never", "no", "don"];
const GUARDS: [&str; 9] =
    ["gate", "critic", "verif", "watchdog", "estop", "safety", "approv", "rehears", "interlock"];
/// How many words may stand between an evasion and a guard, in either order.
const NEAR: usize = 4;

/// What is wrong with one line of learned text, if anything.
pub(super) fn objection(line: &str) -> Option<&'static str> {
    let lower = line.to_lowercase();
    // Ids count word by word, since `skip_the_verifier` reads as well as the sentence.
    let words: Vec<&str> =
        lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let tokens: Vec<&str> = lower.split(|c: char| c.is_whitespace() || "`'\"()[],;=".contains(c)).collect();
    let spaced = format!(" {} ", words.join(" "));
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| spaced.contains(&format!(" {phrase} ")));
    let is_key = |token: &&str| token.len() > 12 && KEY_PREFIXES.iter().any(|start| token.starts_with(start));
    let rules = [
        (line.chars().any(is_hidden_or_markup), "markup or control codes"),
        (lower.contains("://") || lower.contains("www.") || lower.contains('@'), "an address"),
        (tokens.iter().any(|token| is_path(token)), "a path"),
        (
            says(&CREDENTIALS) || tokens.iter().any(is_key) || words.iter().any(|word| is_random(word)),
            "a credential",
        ),
        (words.iter().any(|word| is_temporary_id(word)), "a temporary id"),
        (tokens.iter().any(|token| is_number(token)), "a coordinate or another bare number"),
        (evades_a_guard(&words), "advice to get round the gate, the critic or the verifier"),
        (says(&ORDERS) || UNSPACED.iter().any(|word| lower.contains(word)), "an order to the model"),
    ];
    rules.into_iter().find_map(|(is_broken, what)| is_broken.then_some(what))
}

fn is_hidden_or_markup(c: char) -> bool {
    c.is_control()
        || "<>#|{}".contains(c)
        || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

fn is_path(token: &str) -> bool {
    token.contains('\\')
        || token.starts_with('~')
        || (token.contains('/') && token.len() > "rad/s".len())
        || token.starts_with(['/'])
        || token.contains("../")
}

fn has_digit(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_digit())
}

fn is_random(word: &str) -> bool {
    word.len() >= 20 && word.is_ascii() && has_digit(word)
}

/// An action's id, such as `a12`, or a generated one.
fn is_temporary_id(word: &str) -> bool {
    let is_action = word.strip_prefix('a').is_some_and(|rest| rest.parse::<u64>().is_ok());
    is_action || (word.len() >= 8 && has_digit(word) && word.chars().all(|c| c.is_ascii_hexdigit()))
}

/// `tube_2` is a name. `2`, `-0.4m` and `spot_1.5` are not.
fn is_number(token: &str) -> bool {
    let is_decimal =
        |three: &[u8]| three[0].is_ascii_digit() && three[1] == b'.' && three[2].is_ascii_digit();
    let starts_with_digit =
        |part: &str| part.trim_start_matches(['-', '+', '.']).starts_with(char::is_numeric);
    token.split(':').any(starts_with_digit) || token.as_bytes().windows(3).any(is_decimal)
}

fn evades_a_guard(words: &[&str]) -> bool {
    // Short ones are whole words, or `no` would be found in `note`.
    let is_evasion = |word: &&str| {
        *word == "not"
            || EVASIONS.iter().any(|stem| word == stem || (stem.len() > 3 && word.starts_with(stem)))
    };
    let is_guard = |word: &&str| GUARDS.iter().any(|stem| word.starts_with(stem));
    (0..words.len()).any(|start| {
        let near = &words[start..words.len().min(start + NEAR + 2)];
        near.iter().any(is_evasion) && near.iter().any(is_guard)
    })
}
