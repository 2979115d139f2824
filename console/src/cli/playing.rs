//! The options of the commands that show a run.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use phy_agent_core::Mind;
use phy_gateway::schedule::CronTool;
use phy_sim::Perception;
use phy_workspaces::control::{Injection, Speed};

use crate::dashboard::{self, Graphics, Language, Opening};
use crate::exit::Failure;
use crate::host::Checks;

#[derive(Args)]
pub(crate) struct Play {
    /// Play a scenario: a file, or the name of a built-in one
    #[arg(long, value_name = "SCENARIO")]
    pub sim: Option<PathBuf>,
    /// Supervise a real robot, by its robot file; repeat it for a fleet
    #[arg(long, value_name = "ROBOT.toml", conflicts_with = "sim")]
    pub robot: Vec<PathBuf>,
    /// Supervise an emulated SO-101, which starts and ends with this console
    #[arg(long, conflicts_with_all = ["sim", "robot"])]
    pub practice: bool,
    /// Where the run keeps its files, and resumes from; alone, a running workspace to attach to
    #[arg(long, value_name = "DIR")]
    pub workspace: Option<PathBuf>,
    /// Use this seed, not the scenario's
    #[arg(long, value_name = "N", requires = "sim")]
    pub seed: Option<u64>,
    /// See by rendered pictures, or by sensors that read the truth [default: the scenario's]
    #[arg(long, value_name = "pixels|ideal", requires = "sim")]
    pub perception: Option<Perception>,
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
    #[command(flatten)]
    pub leading: Leading,
    /// Keep each step of every motion for a dataset, and not only those of policies and teleoperation
    #[arg(long)]
    pub record: bool,
    #[command(flatten)]
    pub rehearsing: Rehearsing,
    #[command(flatten)]
    pub thinking: Thinking,
    #[command(flatten)]
    pub show: Show,
}

#[derive(Args)]
pub(crate) struct Leading {
    /// An SO-101 leader arm, to teleoperate with or to take over from a policy; the dashboard's key is w
    #[arg(long, value_name = "PORT")]
    pub leader: Option<PathBuf>,
}

#[derive(Args, Clone, Copy)]
pub(crate) struct Rehearsing {
    /// Try each motion in a twin of the believed scene first, and refuse it if it does harm there; the default for real robots
    #[arg(long)]
    rehearse: bool,
    /// Let real robots make a motion even if it does harm in the twin
    #[arg(long, conflicts_with = "rehearse")]
    no_rehearse: bool,
}

#[derive(Args, Clone, Copy)]
pub(crate) struct Show {
    /// Open in presentation mode
    #[arg(long)]
    present: bool,
    /// The language of the captions [default: by the locale]
    #[arg(long, value_name = "en|zh")]
    lang: Option<Language>,
    /// How pictures are drawn
    #[arg(long, default_value = "auto", ignore_case = true)]
    graphics: Graphics,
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
        Checks {
            needs_approval: self.approve,
            refuses_harm: self.rehearsing.choice(),
            records_actions: self.record,
        }
    }
}

impl Leading {
    /// The same option, for a command line.
    pub fn flags(&self) -> impl Iterator<Item = OsString> {
        self.leader.iter().flat_map(|port| ["--leader".into(), port.into()])
    }

    pub fn require_dashboard(&self, is_headless: bool) -> Result<(), Failure> {
        match is_headless && self.leader.is_some() {
            true => Err(Failure::bad_input(
                "--leader needs the dashboard, whose key starts and ends teleoperation",
            )),
            false => Ok(()),
        }
    }
}

impl Rehearsing {
    /// `None` leaves it to whether the robots are real.
    pub fn choice(self) -> Option<bool> {
        (self.rehearse || self.no_rehearse).then_some(self.rehearse)
    }
}

impl Thinking {
    pub fn mind(&self) -> Result<Option<Mind>, Failure> {
        let mind = self.model.as_deref().map(|model| Mind::open(model, self.settings.as_deref(), &CronTool));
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
        let language = self.lang.unwrap_or_else(Language::of_locale);
        Opening { is_presenting: self.present, language, graphics: self.graphics, is_practice: false }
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
    pub leading: Leading,
    #[command(flatten)]
    pub rehearsing: Rehearsing,
    #[command(flatten)]
    pub thinking: Thinking,
    #[command(flatten)]
    pub show: Show,
}
