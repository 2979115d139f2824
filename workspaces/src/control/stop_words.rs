//! Which instructions mean "stop". Every way in asks here, since a stop must not wait for its turn as a task.

const WORDS: [&str; 5] = ["stop", "estop", "emergencystop", "halt", "abort"];
/// They add nothing, wherever they stand. The `e` is that of "e-stop".
const FILLERS: [&str; 17] = [
    "please",
    "pls",
    "just",
    "now",
    "e",
    "emergency",
    "all",
    "full",
    "hey",
    "no",
    "oh",
    "ok",
    "wait",
    "robot",
    "robots",
    "everyone",
    "everything",
];
const CHINESE_WORDS: [&str; 11] =
    ["停止", "停下", "停住", "停机", "停機", "停车", "急停", "中止", "别动", "別動", "站住"];
const CHINESE_FILLERS: [&str; 15] = [
    "请",
    "請",
    "让",
    "快点",
    "快",
    "赶紧",
    "赶快",
    "立即",
    "立刻",
    "马上",
    "馬上",
    "紧急",
    "緊急",
    "全部",
    "机器人",
];

/// Whether a text begins with a stop word, in any case or width, behind any mentions and politeness.
///
/// One word may stand before it, as in `dog, stop walking` or `high: stop`. In doubt it is a stop, the safe reading.
pub fn means_stop(text: &str) -> bool {
    let text = without_mentions(&text.chars().map(narrow).collect::<String>().to_lowercase());
    let after_name = text.split_once([',', ':']).filter(|(name, _)| words(name).count() == 1);
    begins_with_stop(&text) || after_name.is_some_and(|(_, rest)| begins_with_stop(rest))
}

fn begins_with_stop(text: &str) -> bool {
    match words(text).take(3).collect::<Vec<_>>()[..] {
        // Followed by an object, this one is lab work.
        ["freeze"] => true,
        [first, second] => is_stop_word(first) || is_stop_word(second),
        [first, ..] => is_stop_word(first),
        [] => false,
    }
}

/// An id such as `stop_sign` is one word.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let words = words.map(|word| without_chinese_fillers(word.trim_matches('_')));
    words.filter(|word| !word.is_empty() && !FILLERS.contains(word))
}

fn is_stop_word(word: &str) -> bool {
    // Chinese puts no space after a robot's id, or after a Latin "stop".
    let (latin, rest) = word.split_at(word.find(|letter: char| !letter.is_ascii()).unwrap_or(word.len()));
    let mut letters: Vec<char> = latin.chars().filter(|letter| *letter != '_').collect();
    // "stooop"
    letters.dedup();
    let chinese = without_chinese_fillers(rest);
    WORDS.contains(&String::from_iter(letters).as_str())
        || CHINESE_WORDS.iter().any(|known| chinese.starts_with(known))
        || (chinese.starts_with('停') && chinese.chars().all(|letter| "停一下啊呀吧了啦".contains(letter)))
}

fn without_chinese_fillers(mut word: &str) -> &str {
    while let Some(rest) = CHINESE_FILLERS.iter().find_map(|filler| word.strip_prefix(filler)) {
        word = rest;
    }
    word
}

/// Input methods for Chinese type the full-width forms of ASCII.
fn narrow(letter: char) -> char {
    match letter {
        '！'..='～' => {
            char::from_u32(u32::from(letter) - u32::from('！') + u32::from('!')).unwrap_or(letter)
        }
        other => other,
    }
}

/// Drops `@name`, and Discord's `<@1>`, `<@!1>` and `<@&1>`.
fn without_mentions(text: &str) -> String {
    let is_of_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let mut parts = text.split('@');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |kept, part| {
        kept + " " + part.trim_start_matches(['!', '&']).trim_start_matches(is_of_name)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_stop_is_known_in_all_its_spellings() {
        let stops = "stop|/stop| /STOP@lab_bot|!stop|Stop!|stop the robot|/estop now|E-Stop|e_stop|emergency stop|HALT.|\
                     abort|freeze!|please stop|no no stop it|STOOOP|ｓｔｏｐ！|ＳＴＯＰ|dog stop|dog, stop walking|high: stop|\
                     **stop**|_stop_|🛑 stop|@lab_bot stop that|<@7> stop it|<@!7> <@&12> stop it|@_all stop it|\
                     @lab_bot停|停|停止|停止！|停。|停停停|急停|快停下|请立即停止移动|让dog停下|停一下|別動";
        for text in stops.split('|') {
            assert!(means_stop(text), "{text}");
        }
        let others = "|/status|stopper|put stopper on shelf|inspect stop_sign|stop_sign|send dog to bus stop|\
                      freeze the sample|do not stop|go to the door, then stop|@stop_bot inspect rack|检查停车场|\
                      走到门口然后停下|halter";
        for text in others.split('|') {
            assert!(!means_stop(text), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn nothing_that_follows_undoes_a_stop(mentions in "(<@[!&]?[0-9]{1,19}> ?|@[a-z_]{1,9} ){0,3}", rest in "\\PC{0,40}") {
            let text = format!("{mentions}Stop {rest}");
            prop_assert!(means_stop(&text));
            means_stop(&rest);
        }
    }
}
