//! Makes a stored conversation one that any provider takes, whatever an error, a stop or another model left in it.

use std::collections::HashSet;

use phy_workspaces::text::digest;

use super::provider::Endpoint;
use super::{Message, Reply};

pub(crate) const INTERRUPTED: &str =
    "Interrupted. It may have run in part or not at all; look at the world before you repeat it.";
/// Mistral's tokenizer takes no other length, and the other providers take this one.
const ID_CHARS: usize = 9;

/// Stands where a role must speak and has not.
pub(super) fn no_reply() -> Reply {
    Reply { text: "(no reply)".to_owned(), ..Reply::default() }
}

pub(super) fn call_id(seed: &str) -> String {
    digest(seed.as_bytes()).chars().take(ID_CHARS).collect()
}

/// Roles alternate, the first and the last word are not the model's, and each call has one result under an id of
/// its own. Only replies of this very model keep their native form, and only with `keeps_native`.
pub(super) fn repaired(messages: &[Message], endpoint: &Endpoint, keeps_native: bool) -> Vec<Message> {
    let (mut all, mut ids) = (Vec::new(), HashSet::new());
    let has_spoken = |all: &[Message]| matches!(all.last(), None | Some(Message::Assistant(_)));
    for (place, message) in messages.iter().enumerate() {
        match message {
            Message::User { text, pictures } if text.trim().is_empty() && pictures.is_empty() => {}
            Message::User { .. } => {
                all.extend(
                    matches!(all.last(), Some(Message::User { .. })).then(|| Message::Assistant(no_reply())),
                );
                all.push(message.clone());
            }
            Message::Assistant(reply) if reply.text.trim().is_empty() && reply.calls.is_empty() => {}
            Message::Assistant(reply) => {
                all.extend(has_spoken(&all).then(|| Message::user("Go on.")));
                let mut reply = reply.clone();
                reply.native.take_if(|native| {
                    !keeps_native || native.model != endpoint.label || native.api != endpoint.api
                });
                let following = messages[place + 1..].iter();
                let mut stored: Vec<&Message> =
                    following.take_while(|message| matches!(message, Message::Tool { .. })).collect();
                let mut results = Vec::new();
                for (number, call) in reply.calls.iter_mut().enumerate() {
                    let is_its =
                        |result: &&Message| matches!(result, Message::Tool { id, .. } if *id == call.id);
                    let found = stored.iter().position(is_its).map(|found| stored.remove(found));
                    if reply.native.is_none() || !ids.insert(call.id.clone()) {
                        call.id = call_id(&format!("{place} {number} {}", call.id));
                    }
                    let (text, pictures, is_error) = match found {
                        Some(Message::Tool { text, pictures, is_error, .. }) => {
                            (text.clone(), pictures.clone(), *is_error)
                        }
                        _ => (INTERRUPTED.to_owned(), Vec::new(), true),
                    };
                    let text = if text.trim().is_empty() { "(nothing)".to_owned() } else { text };
                    results.push(Message::Tool { id: call.id.clone(), text, pictures, is_error });
                }
                all.push(Message::Assistant(reply));
                all.extend(results);
            }
            Message::Tool { .. } => {}
        }
    }
    all.extend(has_spoken(&all).then(|| Message::user("Go on.")));
    all
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::super::{Call, Native, Settings};
    use super::*;

    fn message() -> impl Strategy<Value = Message> {
        let (text, id) = (|| "(| |word)", || "(a|b|functions\\.go:0)");
        let reply = (text(), prop::collection::vec(id(), 0..3), prop::option::of("vllm/(m|other)"));
        prop_oneof![
            text().prop_map(Message::user),
            (id(), text()).prop_map(|(id, text)| Message::Tool {
                id,
                text,
                pictures: Vec::new(),
                is_error: false
            }),
            reply.prop_map(|(text, ids, model)| {
                let call = |id| Call { id, name: "go".into(), arguments: json!({}) };
                let native = model
                    .map(|model| Box::new(Native { model, api: super::super::Api::Chat, body: json!({}) }));
                Message::Assistant(Reply {
                    text,
                    calls: ids.into_iter().map(call).collect(),
                    native,
                    ..Reply::default()
                })
            }),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(5), ..ProptestConfig::default() })]
        #[test]
        fn whatever_was_stored_is_sent_in_order(stored in prop::collection::vec(message(), 0..9)) {
            let endpoint = Endpoint::named("vllm/m", &Settings::default()).unwrap();
            let (mut awaited, mut ids, mut last) = (Vec::new(), HashSet::new(), 'a');
            for message in repaired(&stored, &endpoint, true) {
                let role = match message {
                    Message::User { .. } => 'u',
                    Message::Tool { id, .. } => {
                        prop_assert_eq!(awaited.pop(), Some(id));
                        last = 't';
                        continue;
                    }
                    Message::Assistant(reply) => {
                        prop_assert!(awaited.is_empty() && reply.native.is_none_or(|native| native.model == "vllm/m"));
                        awaited = reply.calls.into_iter().rev().map(|call| call.id).collect();
                        prop_assert!(awaited.iter().all(|id| ids.insert(id.clone())));
                        'a'
                    }
                };
                prop_assert!(role != std::mem::replace(&mut last, role) && (role == 'a' || awaited.is_empty()));
            }
            prop_assert!(last != 'a' && awaited.is_empty());
        }
    }
}
