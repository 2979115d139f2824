//! Feishu's events. Only one that is signed, encrypted and has the verification token is believed.

use std::sync::Arc;

use aes::Aes256;
use aes::cipher::block_padding::Pkcs7;
use aes::cipher::{BlockModeDecrypt, KeyIvInit};
use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use phy_agent_core::chat::{Inbox, Incoming};
use phy_workspaces::access::is_same;
use phy_workspaces::text::digest;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::http::read_body;

/// The check of the address comes with no signature. It is short, and no event is.
const MAX_UNSIGNED_BYTES: usize = 400;

pub(super) struct Keys {
    pub encrypt_key: String,
    pub verification_token: String,
}

#[derive(Deserialize)]
struct Message {
    message_id: String,
    chat_id: String,
    /// In milliseconds.
    create_time: String,
    content: String,
    mentions: Option<Vec<Mention>>,
}

#[derive(Deserialize)]
struct Mention {
    key: String,
}

pub(super) fn router(keys: Arc<Keys>, inbox: Inbox) -> Router {
    Router::new().fallback(async move |request: Request| {
        let headers = request.headers().clone();
        match read_body(request).await {
            // One answer for every failure, so that it says nothing of the padding.
            Ok(body) => keys
                .answer(&headers, &body, &inbox)
                .unwrap_or_else(|| StatusCode::UNAUTHORIZED.into_response()),
            Err(status) => status.into_response(),
        }
    })
}

impl Keys {
    fn is_signed(&self, headers: &HeaderMap, body: &[u8]) -> bool {
        let header = |name: &str| headers.get(name).map_or(&[][..], |value| value.as_bytes());
        let signed = [
            header("x-lark-request-timestamp"),
            header("x-lark-request-nonce"),
            self.encrypt_key.as_bytes(),
            body,
        ];
        is_same(&digest(&signed.concat()), &String::from_utf8_lossy(header("x-lark-signature")))
    }

    fn decrypt(&self, body: &[u8]) -> Option<Value> {
        let sealed =
            BASE64_STANDARD.decode(serde_json::from_slice::<Value>(body).ok()?["encrypt"].as_str()?).ok()?;
        serde_json::from_slice(&unseal(&self.encrypt_key, &sealed)?).ok()
    }

    fn answer(&self, headers: &HeaderMap, body: &[u8], inbox: &Inbox) -> Option<Response> {
        let is_signed = self.is_signed(headers, body);
        let event = (is_signed || body.len() <= MAX_UNSIGNED_BYTES).then(|| self.decrypt(body))??;
        let has_token =
            |given: &Value| given.as_str().is_some_and(|given| is_same(&self.verification_token, given));
        if event["type"] == "url_verification" && has_token(&event["token"]) {
            return Some(Json(json!({"challenge": event["challenge"]})).into_response());
        }
        (is_signed && has_token(&event["header"]["token"])).then(|| {
            let is_taken = incoming(&event).is_none_or(|message| inbox.deliver(message));
            (if is_taken { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, Json(json!({})))
                .into_response()
        })
    }
}

fn unseal(key: &str, sealed: &[u8]) -> Option<Vec<u8>> {
    let (iv, blocks) = sealed.split_at_checked(16)?;
    cbc::Decryptor::<Aes256>::new_from_slices(&Sha256::digest(key), iv)
        .ok()?
        .decrypt_padded_vec::<Pkcs7>(blocks)
        .ok()
}

/// Of a plain message, or of rich text: a title, and paragraphs of pieces among which a mention has no text.
fn text_of(content: &Value) -> Option<String> {
    let Some(paragraphs) = content["content"].as_array() else {
        return content["text"].as_str().map(str::to_owned);
    };
    let line = |pieces: &Value| {
        pieces.as_array().into_iter().flatten().filter_map(|piece| piece["text"].as_str()).collect()
    };
    let lines: Vec<String> =
        content["title"].as_str().map(str::to_owned).into_iter().chain(paragraphs.iter().map(line)).collect();
    Some(lines.join("\n")).filter(|text| !text.trim().is_empty())
}

fn incoming(event: &Value) -> Option<Incoming> {
    let is_message = event["header"]["event_type"] == "im.message.receive_v1";
    let message = Message::deserialize(&event["event"]["message"]).ok().filter(|_| is_message)?;
    let sender = event["event"]["sender"]["sender_id"]["open_id"].as_str()?;
    let sent = Timestamp::from_millisecond(message.create_time.parse().ok()?).ok()?;
    let text = text_of(&serde_json::from_str(&message.content).ok()?)?;
    let text =
        message.mentions.iter().flatten().rev().fold(text, |text, mention| text.replace(&mention.key, ""));
    Some(Incoming::new(&message.chat_id, &message.message_id, sender, sent.try_into().ok()?, &text))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The example of Feishu's documentation.
    #[test]
    fn the_published_example_decrypts() {
        let sealed = BASE64_STANDARD.decode("P37w+VZImNgPEO1RBhJ6RtKl7n6zymIbEG1pReEzghk=").unwrap();
        assert_eq!(unseal("test key", &sealed).unwrap(), b"hello world");
        assert_eq!(unseal("test key", &sealed[..9]), None);
    }
}
