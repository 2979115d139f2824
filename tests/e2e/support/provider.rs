//! A scripted provider on the loopback, for the faults and the malice that a real model cannot be made to show.

use std::io::{BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::{Value, json};

use super::http::Message;
use super::sandbox::Ran;
use super::{Process, Sandbox};

pub const KEY_VARIABLE: &str = "SCRIPTED_API_KEY";
pub const KEY: &str = "sk-scripted-0f6b1c9d2e7a";

#[derive(Clone)]
pub enum Move {
    Say(String),
    Calls(Vec<(&'static str, Value)>),
    /// A status, further header lines, and a body.
    Refuse(u16, &'static str, String),
    /// The body of an event stream, as it is.
    Stream(String),
    Hang,
}

pub fn say(text: &str) -> Move {
    Move::Say(text.to_owned())
}

pub fn call(name: &'static str, arguments: Value) -> Move {
    Move::Calls(vec![(name, arguments)])
}

pub fn action(robot: &str, action_type: &str, parameters: Value) -> Value {
    json!({"robot_id": robot, "action_type": action_type, "parameters": parameters})
}

pub fn walk(x: f64, y: f64) -> Move {
    call("execute_robot_action", action("dog", "navigate_to", json!({"x": x, "y": y})))
}

pub fn dog_at(x: f64, y: f64) -> Value {
    json!({"goals": [{"kind": "at", "robot": "dog", "x": x, "y": y}]})
}

impl Move {
    pub fn events(&self) -> String {
        let (deltas, reason): (Vec<Value>, _) = match self {
            Self::Say(text) => {
                (text.split_inclusive(' ').map(|word| json!({"content": word})).collect(), "stop")
            }
            Self::Calls(calls) => {
                let fragments = calls.iter().enumerate().flat_map(|(index, (name, arguments))| {
                    let (text, id) = (arguments.to_string(), phy_workspaces::text::fresh_id());
                    let (first, second) = text.split_at(text.floor_char_boundary(text.len() / 2));
                    let opening =
                        json!({"index": index, "id": id, "function": {"name": name, "arguments": first}});
                    [opening, json!({"index": index, "function": {"arguments": second}})]
                });
                (fragments.map(|fragment| json!({"tool_calls": [fragment]})).collect(), "tool_calls")
            }
            Self::Stream(events) => return events.clone(),
            Self::Refuse(..) | Self::Hang => unreachable!(),
        };
        let end = json!({"choices": [{"delta": {}, "finish_reason": reason}], "usage": {"prompt_tokens": 321, "completion_tokens": 12}});
        let chunks = deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]})).chain([end]);
        chunks.map(|chunk| format!("data: {chunk}\n\n")).collect::<String>() + "data: [DONE]\n\n"
    }
}

#[derive(Clone)]
pub struct Heard {
    pub at: Instant,
    pub head: String,
    pub body: Value,
}

impl Heard {
    pub fn system(&self) -> &str {
        self.body["messages"][0]["content"].as_str().unwrap()
    }

    pub fn last(&self) -> String {
        self.body["messages"].as_array().unwrap().last().unwrap()["content"].to_string().replace("\\\"", "\"")
    }

    /// The results of the tools, oldest first.
    pub fn results(&self) -> Vec<&str> {
        let messages = self.body["messages"].as_array().unwrap().iter();
        messages
            .filter(|message| message["role"] == "tool")
            .map(|message| message["content"].as_str().unwrap())
            .collect()
    }
}

/// A watchdog with no task, and a provider named `scripted` in the user's settings.
pub struct Lab {
    heard: Arc<Mutex<Vec<Heard>>>,
    /// How many hanging requests the client has closed.
    pub hung_up: Arc<AtomicUsize>,
    pub watchdog: Option<Process>,
    pub sandbox: Sandbox,
}

impl Lab {
    /// The moves in order, and the last again after that.
    pub fn playing(settings: &str, moves: Vec<Move>) -> Self {
        let turn = AtomicUsize::new(0);
        Self::with(settings, move |_| {
            moves[turn.fetch_add(1, Ordering::Relaxed).min(moves.len() - 1)].clone()
        })
    }

    pub fn with(settings: &str, script: impl Fn(&Heard) -> Move + Send + Sync + 'static) -> Self {
        let mut lab = Self::unserved(settings, script);
        lab.watchdog = Some(lab.sandbox.serve("--sim ph_rainbow --speed max"));
        lab
    }

    /// With no watchdog yet. In `settings`, a line `@` stands for the provider's table.
    pub fn unserved(settings: &str, script: impl Fn(&Heard) -> Move + Send + Sync + 'static) -> Self {
        let (listener, sandbox, script) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Sandbox::new(), Arc::new(script));
        let table = format!(
            "[providers.scripted]\nbase_url = \"http://{}/v1\"\nkey_variable = \"{KEY_VARIABLE}\"",
            listener.local_addr().unwrap()
        );
        let settings = if settings.contains('@') {
            settings.replace('@', &table)
        } else {
            format!("{settings}\n{table}")
        };
        sandbox.write(".config/phy-console/settings.toml", settings);
        let lab = Self { heard: Arc::default(), hung_up: Arc::default(), watchdog: None, sandbox };
        let (heard, hung_up) = (lab.heard.clone(), lab.hung_up.clone());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (heard, hung_up, script) = (heard.clone(), hung_up.clone(), script.clone());
                std::thread::spawn(move || {
                    let request = read_request(&stream)?;
                    heard.lock().unwrap().push(request.clone());
                    let (status, headers, body) = match script(&request) {
                        Move::Hang => {
                            return stream
                                .read(&mut [0])
                                .ok()
                                .map(|_| _ = hung_up.fetch_add(1, Ordering::Relaxed));
                        }
                        Move::Refuse(status, headers, body) => (status, headers, body),
                        other => (200, "Content-Type: text/event-stream\r\n", other.events()),
                    };
                    write!(stream, "HTTP/1.1 {status} X\r\nConnection: close\r\n{headers}\r\n{body}").ok()
                });
            }
        });
        lab
    }

    pub fn heard(&self) -> Vec<Heard> {
        self.heard.lock().unwrap().clone()
    }

    pub fn last_heard(&self) -> Heard {
        self.heard().pop().unwrap()
    }

    pub fn begin(&self, instruction: &str) -> Process {
        self.sandbox.spawn(&format!("ask --workspace ws --model scripted/main -- {instruction}"))
    }

    pub fn ask(&self, instruction: &str) -> Ran {
        self.begin(instruction).finish()
    }

    /// The types of the actions that reached the watchdog, other than looks.
    pub fn motions(&self) -> Vec<String> {
        self.sandbox
            .records()
            .into_iter()
            .map(|record| record.action.action_type)
            .filter(|name| name != "observe")
            .collect()
    }
}

fn read_request(stream: &TcpStream) -> Option<Heard> {
    let request = Message::read(&mut BufReader::new(stream))?;
    Some(Heard { at: Instant::now(), body: request.json(), head: request.head })
}
