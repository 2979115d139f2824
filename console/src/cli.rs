use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{ArgGroup, Args, Parser, Subcommand};
use phy_agent_core::Mind;
use phy_workspaces::control::{Injection, Speed};
use phy_workspaces::task::Priority;

use crate::dashboard::{self, Language, Opening};
use crate::exit::Failure;
use crate::host::Checks;

/// A terminal console and simulator workbench for robots driven by an agent.
#[derive(Parser)]
#[command(
    name = "phy-console",
    version,
    args_conflicts_with_subcommands = true,
    after_help = "Examples:\n  phy-console --sim ph_rainbow\n  phy-console --sim ph_rainbow --headless --json --seed 3\n  \
                  phy-console --robot arm.toml\n  phy-console --workspace lab\n\n\
                  Exit codes: 0 verified or done, 1 failed or refused, 2 bad input or usage, 3 stopped by the operator."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub play: Play,
}

#[derive(Args)]
pub(crate) struct Play {
    /// Play a scenario: a file, or the name of a built-in one
    #[arg(long, value_name = "SCENARIO")]
    pub sim: Option<PathBuf>,
    /// Supervise a real robot, by its robot file; repeat it for a fleet
    #[arg(long, value_name = "ROBOT.toml", conflicts_with = "sim")]
    pub robot: Vec<PathBuf>,
    /// Where the run keeps its files, and resumes from; alone, a running workspace to attach to
    #[arg(long, value_name = "DIR")]
    pub workspace: Option<PathBuf>,
    /// Use this seed, not the scenario's
    #[arg(long, value_name = "N", requires = "sim")]
    pub seed: Option<u64>,
    /// Simulated seconds to one real second
    #[arg(long, value_name = "X|max", requires = "sim")]
    pub speed: Option<Speed>,
    /// Print a plain transcript, at full speed; the default when stdout is not a terminal
    #[arg(long, requires = "sim")]
    pub headless: bool,
    /// Run headless and print only the report
    #[arg(long, requires = "sim")]
    pub json: bool,
    /// Wait for the operator to accept, edit or reject each motion
    #[arg(long)]
    pub approve: bool,
    /// Try each motion in a twin of the believed scene first, and refuse it if it does harm there
    #[arg(long)]
    pub rehearse: bool,
    #[command(flatten)]
    pub thinking: Thinking,
    #[command(flatten)]
    pub show: Show,
}

#[derive(Args, Clone, Copy)]
pub(crate) struct Show {
    /// Open in presentation mode
    #[arg(long)]
    present: bool,
    /// The language of the captions [default: by the locale]
    #[arg(long, value_name = "en|zh")]
    lang: Option<Language>,
}

#[derive(Args)]
pub(crate) struct Thinking {
    /// Put a language model at the controls, such as ollama/NAME, openai/NAME or anthropic/NAME
    #[arg(long, value_name = "PROVIDER/NAME")]
    model: Option<String>,
    /// The models' settings [default: ~/.config/phy-console/settings.toml]
    #[arg(long, value_name = "FILE", requires = "model")]
    settings: Option<PathBuf>,
}

impl Play {
    pub fn checks(&self) -> Checks {
        Checks { needs_approval: self.approve, refuses_harm: self.rehearse }
    }
}

impl Thinking {
    pub fn mind(&self) -> Result<Option<Mind>, Failure> {
        let mind = self.model.as_deref().map(|model| Mind::open(model, self.settings.as_deref()));
        mind.transpose().map_err(Failure::bad_input)
    }

    /// The same options, for a command line.
    pub fn flags(&self) -> impl Iterator<Item = OsString> {
        let model = self.model.iter().flat_map(|model| ["--model".into(), model.into()]);
        model.chain(self.settings.iter().flat_map(|file| ["--settings".into(), file.into()]))
    }
}

impl Show {
    pub fn opening(self) -> Opening {
        Opening { is_presenting: self.present, language: self.lang.unwrap_or_else(Language::of_locale) }
    }
}

#[derive(Args)]
pub(crate) struct Replay {
    /// The run's workspace
    pub dir: PathBuf,
    /// Print the report, with no dashboard; the default when stdout is not a terminal
    #[arg(long)]
    pub headless: bool,
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
    /// Go on from this moment in a new run
    #[arg(long, value_name = "MM:SS", value_parser = dashboard::moment)]
    pub fork_at: Option<f64>,
    /// In the fork, draw sensor and dosing noise from this seed
    #[arg(long, value_name = "N", requires = "fork_at")]
    pub seed: Option<u64>,
    /// In the fork: `nudge OBJECT`, `weaken ROBOT` or `spoil VESSEL`
    #[arg(long, value_name = "FAULT", requires = "fork_at")]
    pub fault: Vec<Injection>,
    /// A new folder for the fork
    #[arg(long, value_name = "DIR", requires = "fork_at")]
    pub workspace: Option<PathBuf>,
    #[command(flatten)]
    pub thinking: Thinking,
    #[command(flatten)]
    pub show: Show,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run the execution layer alone, until SIGTERM
    #[command(
        after_help = "Examples:\n  phy-console watchdog --workspace lab --sim ph_rainbow\n  phy-console watchdog --workspace runs --once --session-id pick_1"
    )]
    Watchdog(Watchdog),
    /// Run the sessions of a workspace's SESSIONS.md
    #[command(
        after_help = "Examples:\n  phy-console sessions --example\n  phy-console sessions --workspace runs --headless"
    )]
    Sessions(Sessions),
    /// Run a workspace as a service: the Tool API, chat and schedules
    #[command(
        after_help = "Examples:\n  phy-console gateway --workspace lab --sim tabletop --no-token\n  phy-console gateway --workspace desk --model ollama/qwen3"
    )]
    Gateway(Gateway),
    /// Serve a workspace to an MCP client, on standard input and output
    #[command(after_help = "Example:\n  phy-console mcp --workspace lab --sim tabletop")]
    Mcp(Hosting),
    /// Keep the instructions that a gateway gives on a schedule
    #[command(
        subcommand,
        after_help = "Example:\n  phy-console cron add --workspace lab --every 2h 'inspect shelf_a'"
    )]
    Cron(crate::commands::cron::Cron),
    /// Host a robot in a Dora dataflow, for a watchdog on another machine
    #[command(after_help = "Example:\n  phy-console node --robot arm.toml")]
    Node {
        /// Its robot file
        #[arg(long, value_name = "ROBOT.toml")]
        robot: PathBuf,
        /// Its id in the dataflow, if Dora does not start it [default: the robot's id]
        #[arg(long, value_name = "ID")]
        node: Option<String>,
    },
    /// Latch the e-stop; with no --workspace, in every running workspace of this user
    #[command(after_help = "Example:\n  phy-console estop --workspace lab")]
    Estop {
        /// The workspace's folder
        #[arg(long, value_name = "DIR")]
        workspace: Option<PathBuf>,
    },
    /// Clear the e-stop and stay paused
    #[command(after_help = "Example:\n  phy-console reset --workspace lab")]
    Reset {
        #[command(flatten)]
        at: At,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
    /// Go on after a pause or a reset
    #[command(after_help = "Example:\n  phy-console resume --workspace lab")]
    Resume(At),
    /// Show the state at a glance
    #[command(after_help = "Example:\n  phy-console status --workspace lab --json")]
    Status {
        #[command(flatten)]
        at: At,
        /// Print it as JSON
        #[arg(long)]
        json: bool,
    },
    /// Queue one action and wait for its end
    #[command(
        after_help = "Example:\n  phy-console act --workspace lab --robot dog navigate_to '{\"x\": 1, \"y\": -1}'"
    )]
    Act(Act),
    /// Give the agent one instruction and wait for the verdict
    #[command(after_help = "Examples:\n  phy-console ask --workspace lab 'bring tube_3 to pH 6'\n  \
            phy-console ask --workspace lab --model ollama/qwen3 'make the third tube slightly acidic'")]
    Ask {
        #[command(flatten)]
        at: At,
        /// In a fleet with a watchdog for each robot, the robot that it is for
        #[arg(long, value_name = "ID")]
        robot: Option<String>,
        /// high, normal or low
        #[arg(long, default_value = "normal")]
        priority: Priority,
        #[command(flatten)]
        thinking: Thinking,
        /// The instruction
        text: String,
    },
    /// Make a workspace, or write out a built-in scenario or a robot file to edit
    #[command(
        after_help = "Examples:\n  phy-console init lesson --scenario ph_rainbow\n  phy-console init desk --robot so101"
    )]
    Init {
        /// The folder, which is made if it is missing
        dir: PathBuf,
        /// A built-in scenario, such as tabletop
        #[arg(long, value_name = "NAME")]
        scenario: Option<String>,
        /// so101, ros2, remote, forge or dora
        #[arg(long, value_name = "DRIVER", conflicts_with = "scenario")]
        robot: Option<String>,
    },
    /// Offer an emulated robot to practise on, with faults on demand from standard input
    #[command(after_help = "Example:\n  phy-console emulate so101 --dir practice")]
    Emulate(Emulate),
    /// Give a name to where a real robot, or its fingertip, is now
    #[command(after_help = "Example:\n  phy-console teach --workspace desk bowl container 0.12")]
    Teach(Teach),
    /// Switch a real arm's torque off, so that it falls unless it is held
    #[command(
        after_help = "Examples:\n  phy-console torque-off --workspace desk\n  phy-console torque-off --robot arm.toml"
    )]
    TorqueOff(TorqueOff),
    /// Go back through a recorded run, check that it repeats, or fork it
    #[command(
        after_help = "Examples:\n  phy-console replay lab\n  phy-console replay lab --headless --json\n  \
        phy-console replay lab --fork-at 2:30 --fault 'spoil tube_2'"
    )]
    Replay(Replay),
    /// Run many episodes, and count how often the agent really succeeds
    Bench(crate::commands::bench::Options),
    /// Write a run as an HTML report and as MCAP
    Export(crate::commands::export::Options),
    /// Show what a workspace has learned, or retire a piece of it
    Experience(crate::commands::experience::Options),
    /// Validate a scenario, a robot, a workspace or one of its files, without moving anything
    #[command(after_help = "Example:\n  phy-console check lesson/ph_rainbow.toml")]
    Check {
        /// A file or a folder
        path: PathBuf,
    },
    /// Print the completions for a shell
    #[command(after_help = "Example:\n  phy-console completions zsh > ~/.zfunc/_phy-console")]
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Write the manual pages into a folder
    #[command(after_help = "Example:\n  phy-console man ~/.local/share/man/man1")]
    Man {
        /// The folder, which is made if it is missing
        dir: PathBuf,
    },
}

#[derive(Args)]
pub(crate) struct At {
    /// The workspace's folder
    #[arg(long, value_name = "DIR")]
    pub workspace: PathBuf,
}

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
    /// Try each motion in a twin of the believed scene first, and refuse it if it does harm there
    #[arg(long)]
    pub rehearse: bool,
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
    /// Try each motion in a twin of the believed scene first, and refuse it if it does harm there
    #[arg(long)]
    rehearse: bool,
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
        let checks = Checks { needs_approval: self.approve, refuses_harm: self.rehearse };
        let pairs = paths.map(|(flag, path)| [flag.into(), path.into()]).chain(words).flatten();
        pairs.chain(checks.flags()).chain(self.unattended.then(|| "--unattended".into())).collect()
    }
}

#[derive(Args)]
pub(crate) struct Sessions {
    /// The workspace's folder. Its robots are those of its scenario.toml and of its TARGETS.md
    #[arg(long, value_name = "DIR", required_unless_present = "example")]
    pub workspace: Option<PathBuf>,
    /// Write the example's files first, where there are none [default: into a new folder]
    #[arg(long)]
    pub example: bool,
    /// Use this seed, not the scenario's
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Simulated seconds to one real second
    #[arg(long, value_name = "X|max")]
    pub speed: Option<Speed>,
    /// Print a plain transcript, and end when no session is left; the default when stdout is not a terminal
    #[arg(long)]
    pub headless: bool,
    /// Allow real robots to move in a headless run
    #[arg(long)]
    pub unattended: bool,
    #[command(flatten)]
    pub thinking: Thinking,
    #[command(flatten)]
    pub show: Show,
}

#[derive(Args)]
pub(crate) struct Act {
    #[command(flatten)]
    pub at: At,
    /// Needed in a fleet
    #[arg(long, value_name = "ID")]
    pub robot: Option<String>,
    /// Take control for this action: it cancels all that is queued, and the agent then looks again
    #[arg(long = "override")]
    pub takes_control: bool,
    /// One of the actions in the robot's EMBODIED.md
    pub action_type: String,
    /// The parameters, as an object
    #[arg(value_name = "JSON")]
    pub parameters: Option<String>,
}

#[derive(Args)]
pub(crate) struct Emulate {
    /// The robot
    #[arg(value_parser = ["so101"], ignore_case = true)]
    pub model: String,
    /// Where its robot file, calibration and port are; files that exist are used [default: a new folder]
    #[arg(long, value_name = "DIR")]
    pub dir: Option<PathBuf>,
    /// Begin with this fault, such as `mute elbow_flex`
    #[arg(long, value_name = "FAULT")]
    pub fault: Vec<String>,
    /// Write each frame that the servos receive to this file, in hex
    #[arg(long, value_name = "FILE")]
    pub log: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Teach {
    #[command(flatten)]
    pub at: At,
    /// Needed in a fleet
    #[arg(long, value_name = "ID")]
    pub robot: Option<String>,
    /// Drop what was taught or learned about NAME
    #[arg(long)]
    pub forget: bool,
    /// NAME, then object, container, surface or pose, then its width in metres
    #[arg(required = true, value_name = "NAME")]
    pub words: Vec<String>,
}

#[derive(Args)]
pub(crate) struct TorqueOff {
    /// The workspace in which it runs
    #[arg(long, value_name = "DIR", required_unless_present = "robot")]
    pub workspace: Option<PathBuf>,
    /// Its id in a fleet; with no --workspace, its robot file
    #[arg(long, value_name = "ID|ROBOT.toml")]
    pub robot: Option<String>,
    /// Do not ask first
    #[arg(long, short)]
    pub yes: bool,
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
