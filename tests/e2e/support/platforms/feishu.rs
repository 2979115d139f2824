use std::io::Write;
use std::net::{SocketAddr, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, MutexGuard};

use aes::cipher::block_padding::Pkcs7;
use aes::cipher::{BlockModeEncrypt, KeyIvInit};
use base64::prelude::{BASE64_STANDARD, Engine};
use phy_workspaces::text::digest;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Log, OWNER, Platform, Post, SECRETS, Shared, WAIT_S};
use crate::support::http::{self, Message};

pub struct Feishu {
    address: SocketAddr,
    pub webhook: SocketAddr,
    log: Shared,
    /// Only the access token of this number is valid.
    access: Arc<AtomicU64>,
}

impl Feishu {
    pub const KEY: &str = SECRETS[3].1;
    pub const TOKEN: &str = SECRETS[4].1;

    pub fn new() -> Self {
        let (log, access) = (Shared::default(), Arc::<AtomicU64>::default());
        let (own_log, own_access) = (Arc::clone(&log), Arc::clone(&access));
        let address = http::serve(move |request| {
            let (mut log, asked) = (own_log.lock().unwrap(), request.json());
            let token = format!("t-{}", own_access.load(Ordering::SeqCst));
            if request.subject() == "/auth/v3/tenant_access_token/internal" {
                log.require(
                    asked["app_id"] == "cli_1" && asked["app_secret"] == SECRETS[2].1,
                    "the app's credentials",
                );
                return Some((
                    200,
                    String::new(),
                    json!({"code": 0, "tenant_access_token": token, "expire": 7200}),
                ));
            }
            if request.header("authorization") != Some(&format!("Bearer {token}")) {
                return Some((
                    400,
                    String::new(),
                    json!({"code": 99_991_663, "msg": "Invalid access token"}),
                ));
            }
            if let Err(answer) =
                log.admit((429, format!("x-ogw-ratelimit-reset: {WAIT_S}\r\n"), json!({"code": 99_991_400})))
            {
                return answer;
            }
            if request.subject() == "/im/v1/images" {
                log.take_picture(&request.body, "image");
                return Some((200, String::new(), json!({"code": 0, "data": {"image_key": "img_1"}})));
            }
            let content: Value = serde_json::from_str(asked["content"].as_str()?).ok()?;
            log.require(
                request.subject() == "/im/v1/messages?receive_id_type=chat_id"
                    && request.body.len() < 150_000,
                "its route and size",
            );
            match content["text"].as_str() {
                None => log.require(
                    asked["msg_type"] == "image" && content["image_key"] == "img_1",
                    "an uploaded image",
                ),
                Some(text) => {
                    log.require(!text.contains(['<', '[']), "no tags or links");
                    log.texts.push((
                        asked["receive_id"].as_str()?.to_owned(),
                        text.replace('＜', "<").replace('［', "["),
                    ));
                }
            }
            Some((200, String::new(), json!({"code": 0, "data": {}})))
        });
        Self { address, webhook: http::free_address(), log, access }
    }

    pub fn event(Post { id, sender, text, sent_s }: &Post, token: &str) -> Value {
        let message = json!({
            "message_id": format!("om_{id}"),
            "chat_id": sender.to_string(),
            "create_time": format!("{sent_s}000"),
            "message_type": "text",
            "content": json!({"text": format!("@_user_1 {text}")}).to_string(),
            "mentions": [{"key": "@_user_1"}],
        });
        let header = json!({"event_id": phy_workspaces::text::fresh_id(), "event_type": "im.message.receive_v1", "token": token});
        json!({"schema": "2.0", "header": header, "event": {"sender": {"sender_id": {"open_id": format!("ou_{sender}")}}, "message": message}})
    }

    /// Encrypted with the right key, and signed with the one that is given.
    pub fn deliver(&self, event: &Value, signing_key: Option<&str>) -> Message {
        let cipher =
            cbc::Encryptor::<aes::Aes256>::new_from_slices(&Sha256::digest(Self::KEY), &[7; 16]).unwrap();
        let sealed =
            [&[7; 16][..], &cipher.encrypt_padded_vec::<Pkcs7>(event.to_string().as_bytes())].concat();
        let body = json!({"encrypt": BASE64_STANDARD.encode(sealed)}).to_string();
        let headers = signing_key.map_or(String::new(), |key| {
            let signature = digest(format!("17abc{key}{body}").as_bytes());
            format!("X-Lark-Request-Timestamp: 17\r\nX-Lark-Request-Nonce: abc\r\nX-Lark-Signature: {signature}\r\n")
        });
        http::send(self.webhook, "POST /events", &headers, body.as_bytes())
    }
}

impl Platform for Feishu {
    fn settings(&self) -> String {
        let Self { address, webhook, .. } = self;
        format!(
            "[[channels]]\nkind = \"feishu\"\nbase_url = \"http://{address}\"\nlisten = \"{webhook}\"\napp_id = \"cli_1\"\nallow = [\"ou_{OWNER}\"]\n"
        )
    }

    fn post(&self, post: &Post) {
        self.deliver(&Self::event(post, Self::TOKEN), Some(Self::KEY)).expect(200, "");
    }

    /// An event breaks off, and the access token ends early.
    fn cut(&self) {
        TcpStream::connect(self.webhook)
            .unwrap()
            .write_all(b"POST / HTTP/1.1\r\nContent-Length: 900\r\n\r\n{\"enc")
            .unwrap();
        self.access.fetch_add(1, Ordering::SeqCst);
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap()
    }
}
