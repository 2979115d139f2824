//! The control socket: two threads for each client, so that reading a stop never waits for a write.

use std::collections::HashMap;
use std::io::BufReader;
use std::net::Shutdown;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use phy_workspaces::control::{Endpoint, LinkError, Request, Steer, read_message, write_message};
use phy_workspaces::{Problem, Workspace};
use serde::Deserialize;

use super::Connection;
use super::stream::{self, Greeting};
use crate::locked;
use crate::shared::Shared;

/// The open streams; `None` once it has closed.
type Clients = Arc<Mutex<Option<HashMap<RawFd, Arc<UnixStream>>>>>;

/// Closes every connection when it is dropped.
pub(crate) struct SocketIngress {
    /// More than one only after the workspace's folder was replaced, since a socket is named after it.
    listeners: Vec<(Endpoint, Acceptor)>,
    clients: Clients,
    shared: Arc<Shared>,
}

/// Dropping it ends the thread that accepts on its listener.
struct Acceptor(Arc<UnixListener>);

impl SocketIngress {
    pub fn open(endpoint: Endpoint, listener: UnixListener, shared: Arc<Shared>) -> Self {
        let clients: Clients = Arc::new(Mutex::new(Some(HashMap::new())));
        Self { listeners: vec![(endpoint, Acceptor::start(listener, &clients, &shared))], clients, shared }
    }

    /// Listens again if the socket was deleted or replaced, and returns the path that leases must name.
    pub fn restore(&mut self, workspace: &Workspace) -> Result<&Path, Problem> {
        for (endpoint, acceptor) in &mut self.listeners {
            if let Some(listener) = endpoint.restore(workspace)? {
                tracing::warn!("the control socket was deleted or replaced, and is restored");
                *acceptor = Acceptor::start(listener, &self.clients, &self.shared);
            }
        }
        let found = self.listeners.iter().position(|(endpoint, _)| endpoint.is_found_from(workspace));
        let place = found.unwrap_or(self.listeners.len());
        if found.is_none() {
            let (endpoint, listener) = Endpoint::bind(workspace)?;
            self.listeners.push((endpoint, Acceptor::start(listener, &self.clients, &self.shared)));
        }
        Ok(self.listeners[place].0.socket())
    }
}

impl Acceptor {
    fn start(listener: UnixListener, clients: &Clients, shared: &Arc<Shared>) -> Self {
        let listener = Arc::new(listener);
        let (own, clients, shared) = (Arc::clone(&listener), Arc::clone(clients), Arc::clone(shared));
        thread::spawn(move || {
            while Arc::strong_count(&own) > 1 {
                let Ok((stream, _)) = own.accept() else {
                    // Out of file descriptors, most likely; some may come free.
                    thread::sleep(Duration::from_millis(10));
                    continue;
                };
                let (number, stream) = (stream.as_raw_fd(), Arc::new(stream));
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
        Self(listener)
    }
}

impl Drop for Acceptor {
    /// On Linux this wakes its thread, to which no connection can be made once the socket's file is gone.
    fn drop(&mut self) {
        let _ =
            self.0.try_clone().and_then(|own| UnixStream::from(OwnedFd::from(own)).shutdown(Shutdown::Both));
    }
}

fn serve(socket: &Arc<UnixStream>, shared: &Arc<Shared>) {
    let (connection, replies) = Connection::open(shared);
    let writer = Arc::clone(socket);
    let _ = thread::Builder::new().name("replies".into()).spawn(move || {
        let _ = replies.iter().try_for_each(|reply| write_message(&writer, &reply));
    });
    let refuse_agent = || connection.refuse("an agent under test may not ask that".to_owned());
    let mut reader = BufReader::new(&**socket);
    loop {
        match read_message::<serde_json::Value>(&mut reader) {
            Ok(message) => match (Request::deserialize(&message), Steer::deserialize(&message)) {
                (Ok(request), _) if shared.hides_truth && !request.is_for_agents() => refuse_agent(),
                (_, Ok(steer)) if shared.hides_truth && !steer.is_for_agents() => refuse_agent(),
                (Ok(request), _) => connection.send(request),
                (_, Ok(steer)) => connection.steer(steer),
                (Err(_), _) if let Ok(greeting) = Greeting::deserialize(&message) => {
                    return stream::serve(socket, reader, shared, greeting);
                }
                (Err(why), _) => connection.refuse(format!("not a request: {why}")),
            },
            Err(LinkError::Garbled(why)) => connection.refuse(format!("not a request: {why}")),
            Err(_) => return,
        }
    }
}

impl Drop for SocketIngress {
    fn drop(&mut self) {
        for stream in locked(&self.clients).take().into_iter().flat_map(HashMap::into_values) {
            let _ = stream.shutdown(Shutdown::Both);
        }
        // Wakes the accepting thread, which then finds it closed.
        self.listeners.iter().for_each(|(endpoint, _)| drop(UnixStream::connect(endpoint.socket())));
    }
}
