//! HTTP by hand, so that tests can send and answer what a library would not.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;

use serde_json::Value;

/// A request or a response.
#[derive(Clone, Debug)]
pub struct Message {
    pub head: String,
    pub body: Vec<u8>,
}

impl Message {
    pub fn read(reader: &mut impl BufRead) -> Option<Self> {
        let mut message = Self { head: String::new(), body: Vec::new() };
        while reader.read_line(&mut message.head).ok()? > 2 {}
        if message.header("transfer-encoding").is_some() {
            reader.read_to_end(&mut message.body).ok()?;
        } else {
            message.body =
                vec![0; message.header("content-length").map_or(Some(0), |length| length.parse().ok())?];
            reader.read_exact(&mut message.body).ok()?;
        }
        (!message.head.is_empty()).then_some(message)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head
            .lines()
            .filter_map(|line| line.split_once(": "))
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value)
    }

    /// A request's path, or a response's status.
    pub fn subject(&self) -> &str {
        self.head.split(' ').nth(1).unwrap_or_default()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// Returns its `data`.
    #[track_caller]
    pub fn expect(&self, status: u16, text: &str) -> Value {
        assert!(
            self.subject() == status.to_string() && self.text().contains(text),
            "want {status} with `{text}`: {}{}",
            self.head,
            self.text()
        );
        self.json()["data"].take()
    }
}

/// `line` is a method and a path, and `headers` are whole lines.
pub fn send(address: SocketAddr, line: &str, headers: &str, body: &[u8]) -> Message {
    let mut stream = TcpStream::connect(address).unwrap();
    let host = if headers.contains("Host:") { String::new() } else { format!("Host: {address}\r\n") };
    let head = format!(
        "{line} HTTP/1.1\r\n{host}Connection: close\r\nContent-Length: {}\r\n{headers}\r\n",
        body.len()
    );
    stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
    Message::read(&mut BufReader::new(stream)).unwrap()
}

/// A status, further header lines, and a body.
pub type Answer = (u16, String, Value);

/// With no answer, the connection is dropped.
pub fn serve(answer: impl Fn(&Message) -> Option<Answer> + Send + Sync + 'static) -> SocketAddr {
    let (listener, answer) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(answer));
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let answer = Arc::clone(&answer);
            std::thread::spawn(move || {
                let (status, headers, body) =
                    answer(&Message::read(&mut BufReader::new(Read::by_ref(&mut stream)))?)?;
                write!(stream, "HTTP/1.1 {status} X\r\nConnection: close\r\n{headers}\r\n{body}").ok()
            });
        }
    });
    address
}

pub fn free_address() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}
