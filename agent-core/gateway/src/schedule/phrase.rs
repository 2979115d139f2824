//! An instruction that ends in words about when, as the planner understands it with no model.

use super::When;

const MORNING: &str = "08:00";
const EVENING: &str = "18:00";

/// `INSTRUCTION every morning|evening|day at 7:30|hour|20 minutes|2 hours`, and perhaps `and tell me`.
pub(crate) fn recurring(text: &str) -> Option<(&str, When)> {
    let start = text.to_ascii_lowercase().rfind(" every ")?;
    let tail = text[start..].to_lowercase().replace([',', '.', '!'], " ");
    let words: Vec<&str> = tail.split_whitespace().skip(1).collect();
    let words = words.strip_suffix(&["and", "tell", "me"]).unwrap_or(&words);
    let every = |period: String| Some(When { every: Some(period), ..When::default() });
    let daily = |time: &str| {
        let (hour, minute) = time.split_once(':').unwrap_or((time, "0"));
        let (hour, minute): (u8, u8) = (hour.parse().ok()?, minute.parse().ok()?);
        Some(When { cron: Some(format!("{minute} {hour} * * *")), ..When::default() })
    };
    let when = match words {
        ["morning"] => daily(MORNING),
        ["evening"] => daily(EVENING),
        ["day" | "morning", "at", time] => daily(time),
        [unit @ ("minute" | "hour")] => every(format!("1 {unit}")),
        [count, unit @ ("seconds" | "minutes" | "hours")] => every(format!("{count} {unit}")),
        _ => None,
    };
    Some((&text[..start], when?))
}
