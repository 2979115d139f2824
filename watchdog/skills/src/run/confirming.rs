//! Gets a witness's word that an object is where it was put, for a robot that cannot see that.

use super::Context;

const ANSWER_TIMEOUT_S: f64 = 120.0;

/// The result, once there is one.
pub(super) fn advance(
    object: &str,
    support: &str,
    cx: &mut Context<'_>,
    elapsed: u64,
) -> Result<Option<String>, String> {
    let contains = cx.tracker.require(support)?.node.surface.is_some_and(|surface| surface.contains);
    let place = format!("{} {support}", if contains { "in" } else { "on" });
    let was_felt = cx.witness.set_down.take().is_some_and(|(id, on)| id == object && on == support);
    let result = match cx.witness.answer.take() {
        _ if was_felt && cx.witness.trusts_gripper => {
            format!("The gripper felt {object} until it was let go {place}")
        }
        Some(Some(true)) => format!("The operator confirms that {object} is {place}"),
        Some(Some(false)) => {
            cx.tracker.lose(object);
            return Err(format!("the operator says that {object} is not {place}; teach where it is"));
        }
        None if elapsed < cx.ticks(ANSWER_TIMEOUT_S) => {
            cx.witness.question = Some(format!("Is {object} {place}?"));
            return Ok(None);
        }
        _ => return Ok(Some(format!("Nobody answered, so there is no evidence that {object} is {place}"))),
    };
    let seconds = cx.seconds();
    if let Some(track) = cx.tracker.get_mut(object) {
        (track.support, track.node.missing, track.node.seen_s) =
            (Some(support.to_owned()), false, Some(seconds));
        track.node.confidence = 1.0;
    }
    cx.witness.vouched_for = Some(object.to_owned());
    Ok(Some(result))
}
