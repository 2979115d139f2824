//! Gets evidence that an object is where it was put: from a camera if that can tell, and else from a witness.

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
    match camera_verdict(object, support, cx) {
        Some(true) => return Ok(Some(format!("The camera sees {object} {place}"))),
        Some(false) => return Err(format!("the camera sees that {object} is not {place}")),
        None => {}
    }
    let is_seeing = !cx.robot.is_blind();
    // An earlier look may have found the place empty.
    let is_denied = is_seeing && cx.tracker.require(object)?.node.missing;
    let result = match cx.witness.answer.take() {
        _ if was_felt && cx.witness.trusts_gripper && !is_denied => {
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
        _ => {
            // What a camera saw before it failed says nothing of now.
            cx.tracker.get_mut(object).filter(|_| is_seeing).into_iter().for_each(|it| it.support = None);
            return Ok(Some(format!("Nobody answered, so there is no evidence that {object} is {place}")));
        }
    };
    let seconds = cx.seconds();
    if let Some(track) = cx.tracker.get_mut(object) {
        (track.support, track.node.missing, track.node.seen_s) =
            (Some(support.to_owned()), false, Some(seconds));
        (track.node.confidence, track.node.stale) = (1.0, false);
    }
    cx.witness.vouched_for = Some(object.to_owned());
    Ok(Some(result))
}

/// Whether it is there, if a look that has just ended tells.
fn camera_verdict(object: &str, support: &str, cx: &Context<'_>) -> Option<bool> {
    let (_, look) = cx.sight.last.as_ref().filter(|(tick, _)| *tick == cx.body.now())?;
    let is_seen = look.detections.iter().any(|it| it.seen.node.id == object);
    let is_gone = cx.tracker.get(object)?.node.missing;
    (is_seen || is_gone).then(|| is_seen && cx.tracker.riders(support).iter().any(|id| id == object))
}
