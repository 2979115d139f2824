//! A workspace as a service: the Tool API, chat, schedules, and MCP. Every way in ends at the `Front`.

mod api;
mod devices;
mod heartbeat;
mod herald;
mod http;
mod mcp;
mod services;
mod settings;

use std::cell::RefCell;
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant, SystemTime};

use phy_workspaces::access::{Admission, Secret, TOKEN_VARIABLE};
use phy_workspaces::control::Confirmation;
use phy_workspaces::store::Lease;
use phy_workspaces::text::{excerpt, suggestion};
use phy_workspaces::{Problem, Workspace};
use tokio::runtime::{Builder, Runtime};

pub use self::heartbeat::{FILE_NAME as HEARTBEAT_FILE, check as check_heartbeat};
pub(crate) use self::herald::Herald;
pub(crate) use self::http::{read_body, serve_http};
pub use self::mcp::McpServer;
use self::services::Services;
pub use self::settings::Settings;
use crate::chat::{self, Bus, ChannelSetup, Named, Outbox, Router, Surroundings};
use crate::errand::{Errand, Withdrawal};
use crate::front::{Denial, Front};

/// For the calls to the watchdog and the journal.
const BLOCKING_THREADS: usize = 8;
const FLUSH_PATIENCE: Duration = Duration::from_secs(4);

pub struct Options<'a> {
    pub settings: Settings,
    pub listen: Option<SocketAddr>,
    pub needs_token: bool,
    pub has_model: bool,
    /// Kinds of channel, beside the built-in ones.
    pub channels: &'a [(String, chat::Open)],
    pub serial_ports: fn() -> Vec<PathBuf>,
    /// Gets each line for the terminal.
    pub tell: fn(&str),
}

/// All that can be refused has been: the ports are bound and the channels are open. Nothing is served yet.
pub struct Prepared<'a> {
    options: Options<'a>,
    runtime: Arc<Runtime>,
    listener: TcpListener,
    admission: Admission,
    channels: Vec<Named>,
    secrets: Vec<Secret>,
}

pub struct Gateway {
    front: Arc<Front>,
    bus: Arc<Bus>,
    outbox: Arc<Outbox>,
    router: JoinHandle<()>,
    services: Services,
    server: tokio::task::JoinHandle<std::io::Result<()>>,
    runtime: Arc<Runtime>,
    _lease: Lease,
}

fn runtime() -> Result<Runtime, Problem> {
    let built = Builder::new_multi_thread()
        .worker_threads(1)
        .max_blocking_threads(BLOCKING_THREADS)
        .enable_all()
        .build();
    built.map_err(|error| Problem::new(format!("cannot start a thread: {error}")))
}

async fn off_thread<T: Send + 'static>(
    front: &Arc<Front>,
    work: impl FnOnce(&Front) -> Result<T, Denial> + Send + 'static,
) -> Result<T, Denial> {
    let front = Arc::clone(front);
    tokio::task::spawn_blocking(move || work(&front))
        .await
        .map_err(|error| Denial::Unsure(error.to_string()))?
}

/// Needs none of the threads that other requests may have filled.
async fn estop(front: &Front, source: &str) -> Result<Confirmation, Denial> {
    let (sender, confirmation) = tokio::sync::oneshot::channel();
    front.estop(source, move |confirmed| drop(sender.send(confirmed)));
    confirmation.await.map_err(|_| Denial::Unsure("the stop was sent, but is not confirmed".to_owned()))
}

fn open_channels(options: &Options<'_>, surroundings: &Surroundings) -> Result<Vec<Named>, Problem> {
    let kinds = || options.channels.iter().map(|(kind, open)| (kind.as_str(), *open)).chain(chat::BUILT_IN);
    let open = |written: &settings::Channel| {
        let setup = ChannelSetup::new(&written.keys, written.line, surroundings);
        let (_, open) = kinds().find(|(kind, _)| *kind == written.kind).ok_or_else(|| {
            let advice = suggestion(&written.kind, kinds().map(|(kind, _)| kind));
            setup
                .problem("kind", format!("there is no channel of the kind `{}`", excerpt(&written.kind)))
                .remedy(advice)
        })?;
        let channel = open(&setup)?;
        setup.refuse_the_rest().map(|()| (written.name.clone(), Arc::from(channel)))
    };
    let opened: Result<_, Problem> = options.settings.channels.iter().map(open).collect();
    opened.map_err(|problem| problem.in_file(&options.settings.path))
}

impl<'a> Prepared<'a> {
    pub fn new(options: Options<'a>) -> Result<Self, Problem> {
        let address = options.listen.unwrap_or(options.settings.listen);
        let admission = match options.needs_token && std::env::var_os(TOKEN_VARIABLE).is_none() {
            // Chat and schedules need no token.
            true => Admission::Nobody,
            false => Admission::at(address, options.needs_token)?,
        };
        let runtime = Arc::new(runtime()?);
        let secrets = RefCell::new(Secret::from_variable(TOKEN_VARIABLE).into_iter().collect());
        let surroundings = Surroundings { runtime: Arc::clone(&runtime), secrets };
        let channels = open_channels(&options, &surroundings)?;
        let listener = TcpListener::bind(address).map_err(|error| {
            Problem::new(format!("cannot listen on {address}: {error}"))
                .remedy("choose another port with --listen")
        })?;
        Ok(Self {
            options,
            runtime,
            listener,
            admission,
            channels,
            secrets: surroundings.secrets.into_inner(),
        })
    }

    pub fn start(self, workspace: &Workspace) -> Result<Gateway, Problem> {
        let Self { options, runtime, listener, admission, channels, secrets } = self;
        let Options { settings, has_model, serial_ports, tell, .. } = options;
        let lease =
            Lease::take(&workspace.shared().join(".gateway.lock"), "gateway", None, Duration::from_secs(1))?;
        let front = Front::open(workspace)?;
        let outbox = Outbox::start(&front, &channels, settings.notify.clone(), secrets);
        let herald = Arc::new(Herald { front: Arc::clone(&front), outbox: Arc::clone(&outbox), tell });
        let (bus, queue) = Bus::open(&front, &outbox, &herald)?;
        let router = Router {
            front: Arc::clone(&front),
            outbox: Arc::clone(&outbox),
            routes: settings.routes.clone(),
            max_age: settings.max_age,
            has_model,
            started: (SystemTime::now(), Instant::now()),
        };
        let services = Services::start(&herald, &settings, serial_ports);
        let mut inboxes = Vec::new();
        for ((name, channel), written) in channels.into_iter().zip(&settings.channels) {
            if written.allow.is_empty() {
                herald.note(&format!("warning: `allow` of {name} is empty, so nobody is heard there"));
            }
            let inbox = bus.inbox(&name, &written.allow);
            inboxes.push(inbox.clone());
            std::thread::spawn(move || chat::keep_listening(channel.as_ref(), &inbox));
        }
        if matches!(admission, Admission::Nobody) {
            herald.note(&format!(
                "warning: {TOKEN_VARIABLE} is not set, so the Tool API refuses every request"
            ));
        }
        listener
            .local_addr()
            .iter()
            .for_each(|address| herald.note(&format!("listening on http://{address}")));
        let server = runtime
            .spawn(serve_http(listener, api::router(&front, admission, settings.invoke_timeout, inboxes)));
        let own_bus = Arc::clone(&bus);
        let router = std::thread::spawn(move || router.serve(&own_bus, &queue));
        Ok(Gateway { front, bus, outbox, router, services, server, runtime, _lease: lease })
    }
}

impl Gateway {
    /// The first step of closing. An agent that is not this process's would go on with the open tasks, so they end.
    pub fn halt(&self, has_own_agent: bool) {
        let open = Errand::open(&self.front.reader()).unwrap_or_default();
        for errand in open.iter().rev().filter(|errand| !has_own_agent && services::is_gateways(errand)) {
            let _ = self.front.withdraw(&errand.id, Withdrawal::Cancel);
        }
        self.front.halt();
    }

    /// Every message that was accepted gets its answer, now or after the next start.
    pub fn close(self) {
        self.bus.close();
        let _ = self.router.join();
        self.services.end();
        self.outbox.flush(FLUSH_PATIENCE);
        self.server.abort();
        // A channel's thread keeps the runtime, since it would panic if that ended under it.
        Arc::into_inner(self.runtime).into_iter().for_each(Runtime::shutdown_background);
    }
}
