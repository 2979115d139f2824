use std::collections::BTreeMap;
use std::io::{BufReader, Read};
use std::os::unix::net::UnixStream;

use phy_watchdog::target::Array;
use phy_workspaces::control::{read_message, write_message};
use serde_json::{Value, json};

use super::Sandbox;

/// A program that streams actions to the robot in `ws`, as the Python package does.
pub struct Link {
    reader: BufReader<UnixStream>,
    /// What the watchdog said of the robot.
    pub robot: Value,
}

impl Link {
    pub fn open(sandbox: &Sandbox, robot: Option<&str>) -> Self {
        let socket = UnixStream::connect(&sandbox.workspace().sockets()[0]).unwrap();
        let mut link = Self { reader: BufReader::new(socket), robot: Value::Null };
        link.robot = link.call(&json!({"request": "stream", "robot": robot}));
        link
    }

    pub fn send(&self, request: &Value) {
        write_message(self.reader.get_ref(), request).unwrap();
    }

    pub fn call(&mut self, request: &Value) -> Value {
        self.send(request);
        read_message(&mut self.reader).unwrap()
    }

    #[track_caller]
    pub fn begin(&mut self, stream: &Value) {
        assert_eq!(
            self.call(&json!({"request": "begin", "stream": stream, "task": "wave"})),
            json!({"reply": "done"})
        );
    }

    pub fn observe(&mut self, pictures: bool) -> Result<BTreeMap<String, Array>, Value> {
        let reply = self.call(&json!({"request": "observe", "pictures": pictures}));
        let read = |heading: &Value| {
            let (dtype, shape) = (heading["dtype"].as_str().unwrap(), heading["shape"].clone());
            let shape: Vec<usize> = serde_json::from_value(shape).unwrap();
            let mut bytes = vec![0; shape.iter().product::<usize>() * dtype[2..].parse::<usize>().unwrap()];
            self.reader.read_exact(&mut bytes).unwrap();
            (
                heading["key"].as_str().unwrap().to_owned(),
                Array::from_parts(dtype, shape, bytes.into()).unwrap(),
            )
        };
        reply["arrays"].as_array().map(|arrays| arrays.iter().map(read).collect()).ok_or(reply.clone())
    }

    pub fn numbers(&mut self, key: &str) -> Vec<f64> {
        self.observe(false).unwrap()[key].numbers().unwrap()
    }

    /// After a fresh observation. The error is the reply.
    pub fn act(&mut self, rows: &[Vec<f64>]) -> Result<(), Value> {
        self.observe(false)?;
        let reply = self.call(&json!({"request": "act", "rows": rows}));
        if reply["reply"] == "acted" { Ok(()) } else { Err(reply) }
    }

    #[track_caller]
    pub fn expect_refusal(&mut self, rows: &[Vec<f64>], limit: &str, text: &str) {
        let refusal = self.act(rows).unwrap_err();
        assert!(
            refusal["limit"] == limit && refusal["message"].as_str().unwrap().contains(text),
            "{refusal}"
        );
    }

    pub fn finish(&mut self) {
        assert_eq!(self.call(&json!({"request": "finish"})), json!({"reply": "done"}));
    }
}
