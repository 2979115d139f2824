//! Playing one episode: a workspace, a watchdog, the agent, and the stand-in operator beside it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use phy_agent_core::{Agent, AgentError, Aid, Link, Mind, pool_experience, seed_experience};
use phy_gateway::schedule::CronTool;
use phy_sim::{Faults, Scenario, Simulator};
use phy_watchdog::sessions::Plugins;
use phy_watchdog::{Driver, Ingress, Settings, Watchdog};
use phy_workspaces::control::{Audit, Request, Speed};
use phy_workspaces::journal::Journal;
use phy_workspaces::task::{Decision, TaskState};
use phy_workspaces::text::shell_word;
use phy_workspaces::{Problem, store};

use super::agent_under_test::AgentUnderTest;
use super::campaign::{Campaign, Fixture, Slot, require_distinct};
use super::claim::Claim;
use super::episode::{self, Baseline, Episode, Score};
use super::external_agent::ExternalAgent;
use super::operator::{Leave, Operator};
use super::witness::{Notes, Witness};
use super::{Player, keeping, policies, retries, session};
use crate::cli::{Bench, DEFAULT_TIME_LIMIT_S};
use crate::commands::supervising;
use crate::exit::Failure;
use crate::host::Stage;
use crate::{Registry, Report, RunVerdict, output};

/// How an episode ended: the truth then, and the claim unless the journal's task has it.
type Ending = (Audit, Option<Claim>);

/// All that the episodes of a campaign share.
pub(super) struct Trials<'a> {
    campaign: Campaign,
    options: &'a Bench,
    scenarios: Vec<Scenario>,
    contenders: Vec<AgentUnderTest>,
    plugins: Plugins,
    is_stopped: Arc<AtomicBool>,
    /// An outside agent plays. It could look into the other agents' episodes too, which have the same faults.
    hides_truth: bool,
}

impl<'a> Trials<'a> {
    pub fn prepare(
        options: &'a Bench,
        registry: &Registry,
        is_stopped: Arc<AtomicBool>,
    ) -> Result<Self, Failure> {
        let scenarios = options.scenarios.iter().map(|source| Scenario::load(source));
        let scenarios = scenarios.collect::<Result<Vec<_>, _>>().map_err(Failure::bad_input)?;
        for (scenario, source) in scenarios.iter().zip(&options.scenarios) {
            let required = options.perception.map_or(Ok(()), |it| scenario.require_perceivable(it));
            required.map_err(|problem| problem.in_file(source))?;
        }
        let contenders = AgentUnderTest::all(options)?;
        let fixture = |scenario: &Scenario| Fixture {
            name: scenario.name().into(),
            sha256: scenario.digest(),
            perception: options.perception.unwrap_or(scenario.perception()),
        };
        let campaign = Campaign {
            scenarios: scenarios.iter().map(fixture).collect(),
            agents: contenders.iter().map(AgentUnderTest::name).collect(),
            ..Campaign::of_options(options)
        };
        campaign.size().map_err(Failure::bad_input)?;
        require_pool(options)?;
        require_distinct("scenario", scenarios.iter().map(Scenario::file_stem))?;
        require_distinct("agent", campaign.agents.iter().cloned())?;
        let hides_truth = !options.agent.is_empty();
        if hides_truth && let Err(error) = store::hide_own_process() {
            output::warn(&format!("warning: the agent can read this command line, with its seeds: {error}"));
        }
        Ok(Self {
            campaign,
            options,
            scenarios,
            contenders,
            plugins: registry.plugins.clone(),
            is_stopped,
            hides_truth,
        })
    }

    fn play_in(&self, slot: Slot, folder: &Path) -> Result<Option<Episode>, Failure> {
        let (scenario, contender) = (self.scenarios[slot.scenario].clone(), &self.contenders[slot.agent]);
        let stage = Stage::prepare_hidden(
            scenario,
            self.campaign.faults,
            self.options.perception,
            slot.seed,
            folder,
        )?;
        let journal = Journal::open(&stage.workspace.journal_file())?;
        if !self.hides_truth {
            stage.write_down(&journal)?;
        }
        Aid::withhold(&journal, &self.campaign.without)?;
        self.pool().into_iter().try_for_each(|pool| seed_experience(pool, &stage.workspace))?;
        let simulator = Simulator::new(&stage.scenario, stage.seed);
        // The planner tries nothing again without a revision, and it may handle a thing twice on purpose.
        let start = (!matches!(contender, AgentUnderTest::Planner))
            .then(|| retries::Start { map: simulator.all_knowing_scene(), profiles: simulator.profiles() });
        let watchdog = self.start_watchdog(&stage, contender, simulator)?;
        let mut operator = Operator::new(&watchdog, self.campaign.time_limit_s, &self.is_stopped);
        let notes = Arc::new(Notes::default());
        let Some((audit, claim)) = attend(contender, &stage, &watchdog, &mut operator, &notes)? else {
            return Ok(None);
        };
        drop(watchdog);
        if self.hides_truth {
            stage.write_down(&journal)?;
        }
        claim.into_iter().try_for_each(|claim| record_claim(&journal, &stage, claim))?;

        self.options.learn.iter().try_for_each(|pool| pool_experience(&stage.workspace, pool))?;
        let report = Report::record(&stage, audit, "")?;
        let verdicts = journal.verdicts(stage.scenario.name())?;
        let at_first_verdict = notes.was_met_at_first_verdict.get().copied();
        let faults = stage.scenario.fault_list();
        let has_retried = match &start {
            Some(start) => retries::has_any(
                &journal.actions_after(0)?,
                stage.scenario.goals(),
                start,
                !faults.is_empty(),
            ),
            None => false,
        };
        let supervision = match contender {
            AgentUnderTest::Sessions(_) => policies::of(&session::conclusions(&stage.workspace)?),
            _ => Vec::new(),
        };
        Ok(Some(Episode {
            agent: contender.name(),
            faults: faults.iter().map(|(kind, _)| (*kind).to_owned()).collect(),
            fault_objects: faults.iter().map(|(_, object)| object.map(str::to_owned)).collect(),
            score: Score::of(
                &report,
                operator.resets > 0 || has_retried || policies::had_setback(&supervision),
            ),
            tokens: episode::tokens(&journal)?,
            refusals: episode::refusals(&journal)?,
            missed_verdicts: verdicts.iter().filter(|it| it.decision != Decision::Success).count() as u64,
            resets: operator.resets,
            no_verifier: Baseline {
                claimed: !verdicts.is_empty() || report.verdict == RunVerdict::Success,
                achieved: at_first_verdict.unwrap_or(episode::is_truly_met(&report)),
            },
            replay: self.replay_command(slot),
            supervision,
            environment: None,
            report,
        }))
    }

    fn start_watchdog(
        &self,
        stage: &Stage,
        contender: &AgentUnderTest,
        simulator: Simulator,
    ) -> Result<Watchdog, Problem> {
        // A model looks at pictures, and only a watchdog with files draws them.
        let ingress = match contender {
            AgentUnderTest::Planner => Ingress::InProcess,
            AgentUnderTest::Model { .. } | AgentUnderTest::Sessions(_) => Ingress::OpenPolling,
            AgentUnderTest::Program(_) => Ingress::Open,
        };
        let mut settings = Settings::new(ingress, Speed::Max);
        settings.await_agent = matches!(contender, AgentUnderTest::Planner | AgentUnderTest::Model { .. });
        settings.records_motion = self.options.keep.is_some();
        settings.recording = match self.options.keep {
            Some(_) if self.options.record => phy_watchdog::Recording::Actions,
            Some(_) => phy_watchdog::Recording::Streams,
            None => phy_watchdog::Recording::Nothing,
        };
        settings.hides_truth = self.hides_truth;
        settings.sessions = (!settings.await_agent).then(|| supervising(&self.plugins));
        if let AgentUnderTest::Sessions(sessions) = contender {
            sessions.install(&stage.workspace)?;
        }
        Watchdog::start(&stage.workspace, vec![Box::new(simulator)], &settings)
    }

    /// The experience that each episode starts with.
    fn pool(&self) -> Option<&Path> {
        self.options.experience.as_deref().filter(|_| self.campaign.has_experience)
    }

    /// A name for the episode's folder.
    fn label(&self, slot: Slot) -> String {
        let agent =
            if self.contenders.len() > 1 { format!("-agent{}", slot.agent + 1) } else { String::new() };
        format!("{}{agent}-{}", self.scenarios[slot.scenario].file_stem(), slot.seed)
    }

    fn replay_command(&self, slot: Slot) -> String {
        let Campaign { without, time_limit_s, .. } = &self.campaign;
        let mut flags = self.contenders[slot.agent].flags();
        flags.extend(self.options.perception.map(|it| ("--perception", it.as_str().to_owned())));
        flags.extend(without.iter().map(|aid| ("--without", aid.as_str().to_owned())));
        flags.extend(self.pool().map(|pool| ("--experience", pool.display().to_string())));
        flags.extend(
            (*time_limit_s != DEFAULT_TIME_LIMIT_S).then(|| ("--time-limit", time_limit_s.to_string())),
        );
        flags.push(("--keep", self.label(slot)));
        let faults = match self.campaign.faults {
            Faults::AsWritten => "",
            Faults::Drawn | Faults::DrawnV2 | Faults::DrawnV1 => " --faults",
            Faults::None => " --no-faults",
        };
        let source = shell_word(&self.options.scenarios[slot.scenario]);
        let start = format!("phy-console bench {source} --seed {}{faults}", slot.seed);
        flags.iter().fold(start, |line, (flag, value)| format!("{line} {flag} {}", shell_word(value)))
    }
}

impl Player for Trials<'_> {
    fn campaign(&self) -> &Campaign {
        &self.campaign
    }

    fn play(&self, slot: Slot) -> Result<Option<Episode>, Failure> {
        let kept = keeping::place(self.options, &self.campaign, &self.label(slot))?;
        // A kept folder's name tells the seed, and its neighbours tell the faults.
        keeping::play(kept.as_deref(), self.hides_truth, |folder| self.play_in(slot, folder))
    }
}

/// Lets the agent work under the operator's eyes.
fn attend(
    contender: &AgentUnderTest,
    stage: &Stage,
    watchdog: &Watchdog,
    operator: &mut Operator<'_>,
    notes: &Arc<Notes>,
) -> Result<Option<Ending>, AgentError> {
    let failure = |reason| Some(Claim { is_success: false, reason });
    let mind = match contender {
        AgentUnderTest::Program(command) => {
            let agent = ExternalAgent::start(command, stage)?;
            let claim = match operator.watch(|| agent.claim().is_some())? {
                Leave::Finished => agent.claim(),
                Leave::GaveUp(why) => failure(why),
                Leave::CalledOff => return Ok(None),
            };
            return Ok(Some((operator.link.audit(stage.scenario.goals())?, claim)));
        }
        AgentUnderTest::Model { name, settings } => Some(Mind::open(name, settings.as_deref(), &CronTool)?),
        AgentUnderTest::Planner | AgentUnderTest::Sessions(_) => None,
    };
    let witness = Witness::new(watchdog, stage, Arc::clone(notes))?;
    // It outlives the audit, since the end of its connection halts the robots and lets time go.
    let mut agent = Agent::open(&stage.workspace, Box::new(witness))?.with_mind(mind);
    std::thread::scope(|scope| {
        let work = scope.spawn(|| match contender {
            AgentUnderTest::Sessions(_) => session::serve(&mut agent, &stage.workspace, notes).map(Some),
            _ => agent.run(stage.task()).map(|_| None),
        });
        let left = operator.watch(|| work.is_finished());
        let audit = operator.link.audit(stage.scenario.goals());
        notes.is_dismissed.store(true, Ordering::SeqCst);
        operator.link.send(Request::Shutdown)?;
        let claim = match (left?, work.join()) {
            (Leave::CalledOff, _) => return Ok(None),
            (Leave::GaveUp(why), _) => failure(why),
            (_, Ok(Ok(claim))) => claim,
            (_, Ok(Err(AgentError::File(problem)))) if problem.is_storage => return Err(problem.into()),
            (_, Ok(Err(error))) => failure(error.to_string()),
            (_, Err(_)) => failure("the agent panicked".to_owned()),
        };
        Ok(Some((audit?, claim)))
    })
}

/// As the scenario's task, so that a replay reports the same.
fn record_claim(journal: &Journal, stage: &Stage, claim: Claim) -> Result<(), Problem> {
    let mut task = stage.task();
    task.revisions = journal.tasks()?.iter().map(|task| task.revisions).sum();
    task.state = if claim.is_success { TaskState::Succeeded } else { TaskState::Failed };
    task.reason = claim.reason;
    journal.save_task(&task)
}

/// A pool that grew during the campaign would make results depend on the order of play.
fn require_pool(options: &Bench) -> Result<(), Failure> {
    let Some(pool) = &options.experience else { return Ok(()) };
    let refuse = |cause, remedy| Err(Failure::bad_input(Problem::new(cause).in_file(pool).remedy(remedy)));
    let real = |folder: &PathBuf| folder.canonicalize().ok();
    if !pool.is_dir() {
        refuse("there is no such folder", "fill it with --learn first")
    } else if options.learn.as_ref().and_then(real) == real(pool) {
        refuse("a campaign cannot learn into the folder that it starts from", "give --learn another")
    } else {
        Ok(())
    }
}
