//! The gateway's life cycle: it opens the channels, binds the port, serves, and closes in order.

mod background;
mod devices;

use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant, SystemTime};

use phy_agent_core::chat::{ChannelSetup, Open};
use phy_agent_core::request::{CancelReason, Requester, TaskRequest};
use phy_workspaces::access::{Admission, Secret, TOKEN_VARIABLE};
use phy_workspaces::store::Lease;
use phy_workspaces::text::{excerpt, suggestion};
use phy_workspaces::{Problem, Workspace};
use tokio::runtime::Runtime;

use self::background::Services;
use crate::chat::{Bus, Named, Notifier, Outbox, Router};
use crate::http::serve_http;
use crate::settings::{self, Settings};
use crate::workspace_api::WorkspaceApi;
use crate::{channels, runtime, tool_api};

const FLUSH_TIMEOUT: Duration = Duration::from_secs(4);

pub struct Options<'a> {
    pub settings: Settings,
    pub listen: Option<SocketAddr>,
    pub needs_token: bool,
    pub has_model: bool,
    /// Kinds of channel, beside the built-in ones.
    pub channels: &'a [(String, Open)],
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
    api: Arc<WorkspaceApi>,
    bus: Arc<Bus>,
    outbox: Arc<Outbox>,
    router: JoinHandle<()>,
    services: Services,
    server: tokio::task::JoinHandle<std::io::Result<()>>,
    runtime: Arc<Runtime>,
}

/// With the secrets that it has read. A registered kind hides a built-in one of its name.
fn open_channel(
    written: &settings::Channel,
    registered: &[(String, Open)],
    runtime: &Arc<Runtime>,
) -> Result<(Named, Vec<Secret>), Problem> {
    let setup = ChannelSetup::new(&written.keys, written.line);
    let channel = if let Some((_, open)) = registered.iter().find(|(kind, _)| *kind == written.kind) {
        open(&setup)?
    } else if let Some((_, open)) = channels::BUILT_IN.iter().find(|(kind, _)| *kind == written.kind) {
        open(&setup, runtime)?
    } else {
        let kinds =
            registered.iter().map(|(kind, _)| kind.as_str()).chain(channels::BUILT_IN.map(|(kind, _)| kind));
        let cause = format!("there is no channel of the kind `{}`", excerpt(&written.kind));
        return Err(setup.problem("kind", cause).remedy(suggestion(&written.kind, kinds)));
    };
    Ok(((written.name.clone(), Arc::from(channel)), setup.finish()?))
}

impl<'a> Prepared<'a> {
    pub fn new(options: Options<'a>) -> Result<Self, Problem> {
        let address = options.listen.unwrap_or(options.settings.listen);
        let admission = match options.needs_token && std::env::var_os(TOKEN_VARIABLE).is_none() {
            // Chat and schedules need no token.
            true => Admission::Nobody,
            false => Admission::at(address, options.needs_token)?,
        };
        let runtime = Arc::new(runtime::start()?);
        let (mut channels, mut secrets) = (Vec::new(), Vec::from_iter(Secret::from_variable(TOKEN_VARIABLE)));
        for written in &options.settings.channels {
            let (channel, its_secrets) = open_channel(written, options.channels, &runtime)
                .map_err(|problem| problem.in_file(&options.settings.path))?;
            channels.push(channel);
            secrets.extend(its_secrets);
        }
        let listener = TcpListener::bind(address).map_err(|error| {
            Problem::new(format!("cannot listen on {address}: {error}"))
                .remedy("choose another port with --listen")
        })?;
        Ok(Self { options, runtime, listener, admission, channels, secrets })
    }

    pub fn start(self, workspace: &Workspace) -> Result<Gateway, Problem> {
        let Self { options, runtime, listener, admission, channels, secrets } = self;
        let Options { settings, has_model, serial_ports, tell, .. } = options;
        let lease =
            Lease::take(&Requester::Api.lease_file(workspace), "gateway", None, Duration::from_secs(1))?;
        let api = WorkspaceApi::open(workspace, lease)?;
        let outbox = Outbox::start(&api, &channels, settings.notify.clone(), secrets);
        let notifier = Arc::new(Notifier { api: Arc::clone(&api), outbox: Arc::clone(&outbox), tell });
        let (bus, queue) = Bus::open(&api, &outbox, &notifier)?;
        let router = Router {
            api: Arc::clone(&api),
            outbox: Arc::clone(&outbox),
            routes: settings.routes.clone(),
            max_age: settings.max_age,
            has_model,
            started: (SystemTime::now(), Instant::now()),
        };
        let services = Services::start(&notifier, &settings, serial_ports);
        let mut listeners = Vec::new();
        for ((name, channel), written) in channels.into_iter().zip(&settings.channels) {
            if written.allow.is_empty() {
                notifier.note(&format!("warning: `allow` of {name} is empty, so nobody is heard there"));
            }
            let listener = bus.listener(&name, &written.allow);
            listeners.push(Arc::clone(&listener));
            std::thread::spawn(move || listener.keep_listening(channel.as_ref()));
        }
        if matches!(admission, Admission::Nobody) {
            notifier.note(&format!(
                "warning: {TOKEN_VARIABLE} is not set, so the Tool API refuses every request"
            ));
        }
        listener
            .local_addr()
            .iter()
            .for_each(|address| notifier.note(&format!("listening on http://{address}")));
        let server = runtime.spawn(serve_http(
            listener,
            tool_api::router(&api, admission, settings.invoke_timeout, listeners),
        ));
        let own_bus = Arc::clone(&bus);
        let router = std::thread::spawn(move || router.serve(&own_bus, &queue));
        Ok(Gateway { api, bus, outbox, router, services, server, runtime })
    }
}

impl Gateway {
    /// The first step of closing. The open tasks are kept for a restart only if no other process hosts the agent.
    pub fn halt(&self, has_own_agent: bool) {
        let open = TaskRequest::open(&self.api.reader()).unwrap_or_default();
        for request in open.iter().rev().filter(|request| !has_own_agent && background::is_gateways(request))
        {
            let _ = self.api.cancel(&request.id, CancelReason::Cancel);
        }
        self.api.halt();
    }

    /// Every message that was accepted gets its answer, now or after the next start.
    /// The lease outlasts `await_agent`, or an agent of this process would cancel the tasks that a restart is to take up.
    pub fn close(self, await_agent: impl FnOnce()) {
        self.bus.close();
        let _ = self.router.join();
        self.services.end();
        self.outbox.flush(FLUSH_TIMEOUT);
        self.server.abort();
        // A channel's thread keeps the runtime, since it would panic if that ended under it.
        Arc::into_inner(self.runtime).into_iter().for_each(Runtime::shutdown_background);
        await_agent();
    }
}
