//! The control socket: two threads for each client, so that reading a stop never waits for a write.

use std::collections::HashMap;
use std::io::BufReader;
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use phy_workspaces::control::{Endpoint, LinkError, Request, Steer, read_message, write_message};
use serde::Deserialize;

use super::{Connection, Outbox};
use crate::locked;
use crate::service::Shared;

/// The open streams; `None` once the door has closed.
type Clients = Arc<Mutex<Option<HashMap<usize, Arc<UnixStream>>>>>;

/// Closes every connection when it is dropped.
pub(crate) struct SocketDoor {
    endpoint: Endpoint,
    clients: Clients,
}

impl SocketDoor {
    pub fn open(endpoint: Endpoint, listener: UnixListener, shared: Arc<Shared>) -> Self {
        let clients: Clients = Arc::new(Mutex::new(Some(HashMap::new())));
        let door = Self { endpoint, clients: Arc::clone(&clients) };
        thread::spawn(move || {
            for (number, stream) in listener.incoming().enumerate() {
                let Ok(stream) = stream.map(Arc::new) else {
                    // Out of file descriptors, most likely; some may come free.
                    thread::sleep(Duration::from_millis(10));
                    continue;
                };
                match locked(&clients).as_mut() {
                    Some(open) => open.insert(number, Arc::clone(&stream)),
                    None => return,
                };
                let (shared, clients) = (Arc::clone(&shared), Arc::clone(&clients));
                let _ = thread::Builder::new().name("client".into()).spawn(move || {
                    serve(&stream, &shared);
                    locked(&clients).as_mut().map(|open| open.remove(&number));
                });
            }
        });
        door
    }

    pub fn path(&self) -> &std::path::Path {
        self.endpoint.socket()
    }
}

fn serve(stream: &Arc<UnixStream>, shared: &Arc<Shared>) {
    let (connection, replies) = Connection::open(shared, Outbox::Socket);
    let writer = Arc::clone(stream);
    let _ = thread::Builder::new().name("replies".into()).spawn(move || {
        let _ = replies.iter().try_for_each(|reply| write_message(&writer, &reply));
    });
    let mut reader = BufReader::new(&**stream);
    loop {
        match read_message::<serde_json::Value>(&mut reader) {
            Ok(message) => match (Request::deserialize(&message), Steer::deserialize(&message)) {
                (Ok(request), _) => connection.send(request),
                (_, Ok(steer)) => connection.steer(steer),
                (Err(why), _) => connection.refuse(format!("not a request: {why}")),
            },
            Err(LinkError::Garbled(why)) => connection.refuse(format!("not a request: {why}")),
            Err(_) => return,
        }
    }
}

impl Drop for SocketDoor {
    fn drop(&mut self) {
        for stream in locked(&self.clients).take().into_iter().flat_map(HashMap::into_values) {
            let _ = stream.shutdown(Shutdown::Both);
        }
        // Wakes the accepting thread, which then finds the door closed.
        let _ = UnixStream::connect(self.endpoint.socket());
    }
}
