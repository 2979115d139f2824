//! Stand-ins for a robot's server and a policy's, for faults on demand. They share no code with the product's wire.

use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

/// A string under the key `data` stands for binary data, in hex or, after `zeros `, by its length.
fn packed(value: &Value, key: &str) -> rmpv::Value {
    match value {
        Value::Null => rmpv::Value::Nil,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_u64().map_or_else(|| number.as_f64().unwrap().into(), Into::into),
        Value::String(text) if key == "data" => rmpv::Value::Binary(match text.strip_prefix("zeros ") {
            Some(count) => vec![0; count.parse().unwrap()],
            None => (0..text.len())
                .step_by(2)
                .map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap())
                .collect(),
        }),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(|item| packed(item, "")).collect(),
        Value::Object(members) => rmpv::Value::Map(
            members.iter().map(|(key, value)| (key.as_str().into(), packed(value, key))).collect(),
        ),
    }
}

/// Binary data becomes its float32 numbers if it is short, and its length otherwise.
fn unpacked(value: &rmpv::Value) -> Value {
    match value {
        rmpv::Value::Boolean(flag) => json!(flag),
        rmpv::Value::Integer(whole) => whole.as_u64().map_or_else(|| json!(whole.as_i64()), Value::from),
        rmpv::Value::F64(float) => json!(float),
        rmpv::Value::String(text) => json!(text.as_str()),
        rmpv::Value::Binary(bytes) if bytes.len() > 2000 => json!(bytes.len()),
        rmpv::Value::Binary(bytes) => {
            bytes.as_chunks().0.iter().map(|float| f32::from_le_bytes(*float)).collect()
        }
        rmpv::Value::Array(items) => items.iter().map(unpacked).collect(),
        rmpv::Value::Map(members) => members
            .iter()
            .map(|(key, value)| (String::from_utf8_lossy(key.as_slice().unwrap()), unpacked(value)))
            .collect(),
        _ => Value::Null,
    }
}

pub fn send(socket: &mut WebSocket<TcpStream>, value: &Value) -> bool {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, &packed(value, "")).unwrap();
    socket.send(Message::Binary(bytes.into())).is_ok()
}

pub fn receive(socket: &mut WebSocket<TcpStream>) -> Option<Value> {
    loop {
        if let Message::Binary(bytes) = socket.read().ok()? {
            return Some(unpacked(&rmpv::decode::read_value(&mut &bytes[..]).unwrap()));
        }
    }
}

pub fn floats(shape: &[usize], numbers: &[f32]) -> Value {
    let data: String =
        numbers.iter().flat_map(|number| number.to_le_bytes()).map(|byte| format!("{byte:02x}")).collect();
    json!({"__ndarray__": true, "data": data, "dtype": "<f4", "shape": shape})
}

pub fn image(shape: [usize; 3]) -> Value {
    json!({"__ndarray__": true, "data": format!("zeros {}", shape.iter().product::<usize>()), "dtype": "|u1", "shape": shape})
}

#[derive(Default)]
pub struct Ledger {
    pub requests: Vec<Value>,
    pub connections: usize,
    pub open: usize,
    /// It drops its connections, and takes none.
    pub is_down: bool,
    /// Requests whose text holds this are not answered until it is taken away.
    pub held: Option<&'static str>,
    /// Changes each reply, given its request.
    pub twist: Option<fn(&Value, &mut Value)>,
    /// Answers an audit, given the last reset.
    pub audit: Option<fn(&Value) -> Value>,
    /// A command lasts as long as its `duration_s`.
    pub takes_time: bool,
    /// For a robot, its state. For a policy, its row of actions.
    pub numbers: Vec<f32>,
}

/// Like the original's servers, it reads no request while it is at one.
#[derive(Clone)]
pub struct StandIn {
    pub port: u16,
    ledger: Arc<Mutex<Ledger>>,
}

impl StandIn {
    /// Its state has eight numbers, and moves by the sum of the rows that it is sent.
    pub fn robot() -> Self {
        Self::start(None, vec![0.0; 8], |request, ledger| {
            let payload = &request["payload"];
            let width = payload["actions"]["shape"][1].as_u64().unwrap_or(1) as usize;
            for (at, step) in payload["actions"]["data"].as_array().into_iter().flatten().enumerate() {
                ledger.numbers[at % width] += step.as_f64().unwrap() as f32;
            }
            let observation = json!({"observation_id": "o", "image": image([32, 32, 3]), "wrist_image": image([32, 32, 3]), "state": floats(&[8], &ledger.numbers)});
            let mut reply = request.clone();
            (reply["type"], reply["payload"]) = match request["type"].as_str().unwrap() {
                "target.observe" => (json!("target.observation"), observation),
                "target.reset" => (json!("target.reset"), observation),
                "target.action_chunk" => (
                    json!("target.action_chunk"),
                    json!({"accepted": true, "success": false, "done": false, "obs": observation}),
                ),
                "target.audit" => {
                    let reset = ledger.requests.iter().rfind(|earlier| earlier["type"] == "target.reset");
                    let audit = ledger.audit.map(|audit| audit(reset.unwrap_or(&Value::Null)));
                    (json!("target.audit"), audit.unwrap_or(json!({})))
                }
                "agent_tool.call" => (
                    json!("agent_tool.result"),
                    json!({"result": {"success": true, "message": "ok", "reward": 1.0}}),
                ),
                same => (json!(same), json!({})),
            };
            reply
        })
    }

    /// It answers with ten of this row.
    pub fn policy(row: &[f32]) -> Self {
        Self::start(
            Some(json!({})),
            row.to_vec(),
            |_, ledger| json!({"actions": floats(&[10, ledger.numbers.len()], &ledger.numbers.repeat(10))}),
        )
    }

    /// A policy that is this function.
    pub fn scripted(answer: fn(&Value, &mut Ledger) -> Value) -> Self {
        Self::start(Some(json!({})), Vec::new(), answer)
    }

    /// The same for a robot's server.
    pub fn answering(answer: fn(&Value, &mut Ledger) -> Value) -> Self {
        Self::start(None, Vec::new(), answer)
    }

    fn start(greeting: Option<Value>, numbers: Vec<f32>, answer: fn(&Value, &mut Ledger) -> Value) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            port: listener.local_addr().unwrap().port(),
            ledger: Arc::new(Mutex::new(Ledger { numbers, ..Ledger::default() })),
        };
        let own = server.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().filter(|_| !own.ledger().is_down) {
                let (own, greeting) = (own.clone(), greeting.clone());
                own.ledger().connections += 1;
                own.ledger().open += 1;
                stream.set_nodelay(true).unwrap();
                std::thread::spawn(move || {
                    tungstenite::accept(stream)
                        .into_iter()
                        .for_each(|socket| own.serve(socket, greeting.as_ref(), answer));
                    own.ledger().open -= 1;
                });
            }
        });
        server
    }

    fn serve(
        &self,
        mut socket: WebSocket<TcpStream>,
        greeting: Option<&Value>,
        answer: fn(&Value, &mut Ledger) -> Value,
    ) {
        let _ = greeting.map(|greeting| send(&mut socket, greeting));
        while let Some(request) = receive(&mut socket) {
            self.ledger().requests.push(request.clone());
            let seconds = request["payload"]["arguments"]["step"]["params"]["duration_s"]
                .as_f64()
                .filter(|_| self.ledger().takes_time);
            std::thread::sleep(Duration::from_secs_f64(seconds.unwrap_or(0.0)));
            let is_held = |ledger: MutexGuard<'_, Ledger>| {
                !ledger.is_down && ledger.held.is_some_and(|text| request.to_string().contains(text))
            };
            while is_held(self.ledger()) {
                std::thread::sleep(Duration::from_millis(2));
            }
            let mut ledger = self.ledger();
            let mut reply = answer(&request, &mut ledger);
            ledger.twist.into_iter().for_each(|twist| twist(&request, &mut reply));
            if ledger.is_down {
                return;
            }
            drop(ledger);
            let _ = match reply.as_str() {
                Some(text) => socket.send(text.into()).is_ok(),
                None => send(&mut socket, &reply),
            };
        }
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap()
    }

    /// Each request in a word: a command's name, or else its type without the prefix.
    pub fn heard(&self) -> Vec<String> {
        let word = |request: &Value| {
            let kind = request["type"].as_str().unwrap_or("infer").trim_start_matches("target.");
            request["payload"]["arguments"]["step"]["command"].as_str().unwrap_or(kind).to_owned()
        };
        self.ledger().requests.iter().map(word).collect()
    }

    pub fn await_request(&self, word: &str) {
        super::wait_until(word, || self.heard().iter().any(|heard| heard == word));
    }

    #[track_caller]
    pub fn expect_untouched(&self) {
        super::wait_until("every connection to be closed", || self.ledger().open == 0);
        assert!(
            self.heard().iter().all(|word| ["describe", "observe"].contains(&word.as_str())),
            "{:?}",
            self.heard()
        );
    }
}
