//! The options of the commands that serve a workspace with no dashboard.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{ArgGroup, Args};
use phy_workspaces::control::Speed;

use super::playing::{Leading, Rehearsing};
use super::{At, Thinking};
use crate::host::Checks;

#[derive(Args)]
#[command(group = ArgGroup::new("source").args(["sim", "driver", "robot"]))]
#[command(group = ArgGroup::new("place").required(true).multiple(true).args(["sim", "driver", "robot", "workspace"]))]
pub(crate) struct Watchdog {
    /// The workspace's folder, whose TARGETS.md may name more robots; with --driver, the default is PhyAgentOS's own
    #[arg(long, value_name = "DIR")]
    pub workspace: Option<PathBuf>,
    /// Simulate a scenario's world
    #[arg(long, value_name = "SCENARIO", requires = "workspace")]
    pub sim: Option<PathBuf>,
    /// Serve a real robot, by its robot file; repeat it for a fleet
    #[arg(long, value_name = "ROBOT.toml", conflicts_with_all = ["seed", "speed", "robot_id"])]
    pub robot: Vec<PathBuf>,
    /// Serve a PhyAgentOS workspace with this driver, such as `simulation`
    #[arg(long, value_name = "NAME")]
    pub driver: Option<String>,
    /// Serve only this robot of a fleet
    #[arg(long, value_name = "ID", conflicts_with = "sim")]
    pub robot_id: Option<String>,
    /// Use this seed, not the scenario's
    #[arg(long, value_name = "N", conflicts_with = "driver")]
    pub seed: Option<u64>,
    /// Simulated seconds to one real second [default: 1]
    #[arg(long, value_name = "X|max")]
    pub speed: Option<Speed>,
    /// Seconds between looks at the queues, in case file events do not arrive
    #[arg(long, value_name = "S", default_value = "0.25", value_parser = interval)]
    pub interval: f64,
    /// Allow real robots to move with no console supervising them
    #[arg(long)]
    pub unattended: bool,
    /// Wait for a console to accept, edit or reject each motion
    #[arg(long)]
    pub approve: bool,
    #[command(flatten)]
    pub rehearsing: Rehearsing,
    /// Keep each step of every motion for a dataset, and not only those of policies and teleoperation
    #[arg(long)]
    pub record: bool,
    #[command(flatten)]
    pub leading: Leading,
    /// Run the next session of SESSIONS.md, and end
    #[arg(long)]
    pub once: bool,
    /// Run this session and those that it depends on, and end
    #[arg(long, value_name = "ID")]
    pub session_id: Option<String>,
    /// Serve the robots over the target RPC, to clients that have the token in PHY_CONSOLE_TOKEN
    #[arg(long, value_name = "[IP:]PORT", value_parser = listen)]
    pub listen: Option<SocketAddr>,
    /// On loopback, ask no client for a token, since PhyAgentOS's own sends none
    #[arg(long, requires = "listen")]
    pub no_token: bool,
    /// The sessions that are found at the start do not wait for `resume`
    #[arg(long, hide = true)]
    pub run_sessions: bool,
    /// Started by a console: wait for its agent, and end when standard input closes
    #[arg(long, hide = true)]
    pub hosted: bool,
}

#[derive(Args)]
pub(crate) struct Gateway {
    #[command(flatten)]
    pub hosting: Hosting,
    /// Where the Tool API listens, for clients that have the token in PHY_CONSOLE_TOKEN [default: 127.0.0.1:9001]
    #[arg(long, value_name = "[IP:]PORT", value_parser = listen)]
    pub listen: Option<SocketAddr>,
    /// On loopback, ask no client for a token, since Forge's own sends none
    #[arg(long)]
    pub no_token: bool,
    /// Its channels and other settings [default: ~/.config/phy-console/gateway.toml]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

#[derive(Args)]
#[command(group = ArgGroup::new("source").args(["sim", "driver", "robot"]))]
pub(crate) struct Hosting {
    #[command(flatten)]
    pub at: At,
    /// Start a watchdog that simulates this scenario's world [default: use the one that runs]
    #[arg(long, value_name = "SCENARIO")]
    pub sim: Option<PathBuf>,
    /// Start a watchdog for a real robot; repeat it for a fleet
    #[arg(long, value_name = "ROBOT.toml")]
    pub robot: Vec<PathBuf>,
    /// Start a watchdog with this driver, such as `simulation`
    #[arg(long, value_name = "NAME")]
    pub driver: Option<String>,
    /// Use this seed, not the scenario's
    #[arg(long, value_name = "N", conflicts_with_all = ["driver", "robot"])]
    seed: Option<u64>,
    /// Simulated seconds to one real second [default: 1]
    #[arg(long, value_name = "X|max", conflicts_with = "robot")]
    speed: Option<Speed>,
    /// Allow real robots to move with no console supervising them
    #[arg(long)]
    pub unattended: bool,
    /// Wait for a chat or a console to accept each motion
    #[arg(long)]
    approve: bool,
    #[command(flatten)]
    rehearsing: Rehearsing,
    #[command(flatten)]
    pub thinking: Thinking,
}

impl Hosting {
    pub fn watchdog_flags(&self) -> Vec<OsString> {
        let paths = self
            .sim
            .iter()
            .map(|path| ("--sim", path))
            .chain(self.robot.iter().map(|path| ("--robot", path)));
        let words = [
            ("--driver", self.driver.clone()),
            ("--seed", self.seed.map(|seed| seed.to_string())),
            ("--speed", self.speed.map(String::from)),
        ];
        let words = words.into_iter().filter_map(|(flag, word)| Some([flag.into(), word?.into()]));
        let checks = Checks {
            needs_approval: self.approve,
            refuses_harm: self.rehearsing.choice(),
            ..Checks::default()
        };
        let pairs = paths.map(|(flag, path)| [flag.into(), path.into()]).chain(words).flatten();
        pairs.chain(checks.flags()).chain(self.unattended.then(|| "--unattended".into())).collect()
    }
}

fn listen(text: &str) -> Result<SocketAddr, String> {
    let on_loopback = text.parse().map(|port: u16| SocketAddr::from(([127, 0, 0, 1], port)));
    on_loopback.or_else(|_| text.parse()).map_err(|_| "give a port, or IP:PORT".to_owned())
}

fn interval(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|seconds| (0.001..=3600.0).contains(seconds))
        .ok_or_else(|| "use 0.001 to 3600 seconds".to_owned())
}
