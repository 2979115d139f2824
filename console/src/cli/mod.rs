//! The command line's grammar.

mod bench;
mod cron;
mod playing;
mod records;
mod robots;
mod serving;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use phy_workspaces::task::Priority;

pub(crate) use self::bench::{Bench, DEFAULT_TIME_LIMIT_S, MAX_EPISODES};
pub(crate) use self::cron::{Cron, NewJob};
pub(crate) use self::playing::{Play, Replay, Sessions, Thinking};
pub(crate) use self::records::{Experience, ExperienceChange, Export, Prune};
pub(crate) use self::robots::{Act, Calibrate, Emulate, Teach, TorqueOff};
pub(crate) use self::serving::{Gateway, Hosting, Watchdog};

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
    Cron(Cron),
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
    /// Started by a watchdog: cancel a robot's work if that watchdog is killed or frozen
    #[command(
        hide = true,
        after_help = "Example, with the watchdog's socket as standard input:\n  phy-console standby forge"
    )]
    Standby {
        /// The workspace that gets its log
        #[arg(long, value_name = "DIR")]
        workspace: Option<PathBuf>,
        /// The robot's driver
        driver: String,
    },
    /// Started by the Gymnasium environment: simulate a scenario in a temporary workspace until standard input closes
    #[command(hide = true, after_help = "Example:\n  phy-console simulate tabletop --seed 1")]
    Simulate {
        /// A scenario's name or file
        scenario: PathBuf,
        /// The episode's seed
        #[arg(long, value_name = "N")]
        seed: u64,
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
    /// Go on after a pause or a reset; it lists the waiting work, and asks first
    #[command(
        after_help = "Examples:\n  phy-console resume --workspace lab\n  phy-console resume --workspace lab --drop"
    )]
    Resume(Resume),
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
        after_help = "Examples:\n  phy-console init lesson --scenario ph_rainbow\n  phy-console init desk --robot so101\n  phy-console init lab --arm my_arm.urdf"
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
        /// A URDF or MJCF file, for which to write a first scenario
        #[arg(long, value_name = "FILE", conflicts_with_all = ["scenario", "robot"])]
        arm: Option<PathBuf>,
    },
    /// Offer an emulated robot to practise on, with faults on demand from standard input
    #[command(after_help = "Example:\n  phy-console emulate so101 --dir practice")]
    Emulate(Emulate),
    /// Find the places of an arm's cameras by moving the arm, so that it can see
    #[command(after_help = "Example:\n  phy-console calibrate --robot desk/so101.toml")]
    Calibrate(Calibrate),
    /// Print a tag as SVG, to tell apart things that look alike
    #[command(after_help = "Example:\n  phy-console tag 3 --top 0.04 > tag.svg")]
    Tag {
        /// As `tag` in a robot file
        number: u16,
        /// The shorter side of the top that it goes on, in metres
        #[arg(long, value_name = "M", default_value_t = 0.04)]
        top: f64,
    },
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
    Bench(Bench),
    /// Write a run as an HTML report and as MCAP
    Export(Export),
    /// List the tasks and sessions whose steps were recorded, with their verdicts
    #[command(after_help = "Example:\n  phy-console episodes --workspace lab --json")]
    Episodes {
        #[command(flatten)]
        at: At,
        /// Print it as JSON
        #[arg(long)]
        json: bool,
    },
    /// Show what a workspace has learned, or retire a piece of it
    Experience(Experience),
    /// Validate a scenario, a robot, a workspace or one of its files, without moving anything
    #[command(
        after_help = "Example:\n  phy-console check lesson/ph_rainbow.toml\n  phy-console check --model ollama/qwen3"
    )]
    Check {
        /// A file or a folder
        #[arg(required_unless_present = "model", conflicts_with = "model")]
        path: Option<PathBuf>,
        /// Try this language model instead, with a tool call over two turns
        #[arg(long, value_name = "PROVIDER/NAME")]
        model: Option<String>,
        /// The models' settings [default: ~/.config/phy-console/settings.toml]
        #[arg(long, value_name = "FILE", requires = "model")]
        settings: Option<PathBuf>,
    },
    /// Print a scenario's plan as if everything had been found, without moving anything
    #[command(after_help = "Example:\n  phy-console plan kitchen")]
    Plan {
        /// A file, or the name of a built-in scenario
        scenario: PathBuf,
        /// Also write domain.pddl, problem.pddl and plan.txt into this folder
        #[arg(long, value_name = "DIR")]
        pddl: Option<PathBuf>,
    },
    /// Free disk space, after saying what goes
    Prune(Prune),
    /// Save what is left of a damaged journal
    #[command(after_help = "Example:\n  phy-console repair --workspace lab")]
    Repair(At),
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
pub(crate) struct Resume {
    #[command(flatten)]
    pub at: At,
    /// Start the waiting work without asking; a script needs this for real robots
    #[arg(long, short)]
    pub yes: bool,
    /// Cancel the waiting work first
    #[arg(long = "drop", conflicts_with = "yes")]
    pub drops: bool,
}
