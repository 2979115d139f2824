//! A workspace's watchdog and its agent, for a door that has no console: each is started only if there is none.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use phy_agent_core::{Agent, AgentError, FileLink, Mind};
use phy_workspaces::Workspace;
use phy_workspaces::control::Client;

use super::service::serve_inbox_while;

const LOOK_PERIOD: Duration = Duration::from_millis(100);
const LEAVING_TIMEOUT: Duration = Duration::from_secs(3);

/// Hosts the agent whenever its lease is free and a watchdog is there.
pub(crate) struct Daemon {
    shared: Arc<Shared>,
    /// It closes when the agent, its providers and its MCP servers have gone.
    left: Receiver<()>,
}

#[derive(Default)]
struct Shared {
    is_dismissed: AtomicBool,
    /// The agent's connection, while it is hosted here.
    line: Mutex<Option<Client>>,
}

impl Shared {
    fn stays(&self) -> bool {
        !self.is_dismissed.load(Ordering::SeqCst)
    }

    fn swap_line(&self, line: Option<Client>) -> Option<Client> {
        std::mem::replace(&mut self.line.lock().unwrap_or_else(PoisonError::into_inner), line)
    }

    fn host(&self, workspace: &Workspace, socket: &Path, mind: &mut Option<Mind>) -> Result<(), AgentError> {
        let link = FileLink::connect(workspace, socket)?;
        let line = link.hang_up_handle()?;
        let mut agent = Agent::open(workspace, Box::new(link))?.with_mind(mind.take());
        self.swap_line(Some(line));
        let served =
            if self.stays() { serve_inbox_while(&mut agent, workspace, || self.stays()) } else { Ok(()) };
        self.swap_line(None);
        *mind = agent.into_mind();
        served
    }
}

impl Daemon {
    pub fn start(root: &Path, mut mind: Option<Mind>) -> Self {
        let (shared, root, (alive, left)) = (Arc::<Shared>::default(), root.to_owned(), mpsc::channel());
        let own = Arc::clone(&shared);
        std::thread::spawn(move || {
            let mut last_trouble = String::new();
            while own.stays() {
                let free = Workspace::open(&root).ok().filter(|workspace| !Agent::is_hosted(workspace));
                if let Some(workspace) = free
                    && let Some(socket) =
                        workspace.sockets().into_iter().find(|socket| Client::connect(socket).is_ok())
                    && let Err(error) = own.host(&workspace, &socket, &mut mind)
                    && std::mem::replace(&mut last_trouble, error.to_string()) != last_trouble
                {
                    tracing::warn!(%error, "the agent begins anew");
                }
                std::thread::sleep(LOOK_PERIOD);
            }
            drop((mind, alive));
        });
        Self { shared, left }
    }

    /// The watchdog halts the robots of an agent that hangs up. Returns whether the agent was hosted here.
    pub fn dismiss(&self) -> bool {
        self.shared.is_dismissed.store(true, Ordering::SeqCst);
        self.shared.swap_line(None).inspect(Client::hang_up).is_some()
    }

    pub fn await_leaving(self) {
        let _ = self.left.recv_timeout(LEAVING_TIMEOUT);
    }
}
