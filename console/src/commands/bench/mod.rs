//! `bench`: many episodes through the same gate, scored against the simulator's truth.

mod agent_under_test;
mod campaign;
mod claim;
mod episode;
mod external_agent;
mod keeping;
mod operator;
mod policies;
mod policy_figures;
mod results_file;
mod retries;
mod served;
mod session;
mod summary;
mod table;
mod trial;
mod witness;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use indicatif::{ProgressBar, ProgressStyle};

use self::campaign::{Campaign, Slot};
use self::episode::{Episode, Score};
use self::results_file::{Results, ResultsFile};
use self::served::Served;
use self::summary::Summary;
use self::trial::Trials;
use crate::cli::Bench;
use crate::exit::{Exit, Failure};
use crate::{Registry, host, output};

/// Plays a campaign's episodes, in our simulator or on served environments.
trait Player: Sync {
    fn campaign(&self) -> &Campaign;

    /// `None` if the campaign was stopped meanwhile.
    fn play(&self, slot: Slot) -> Result<Option<Episode>, Failure>;
}

pub(super) fn run(options: &Bench, registry: &Registry) -> Result<Exit, Failure> {
    if !options.merge.is_empty() {
        return merge(&options.merge, options.out.as_deref(), options.json);
    }
    let is_stopped = Arc::new(AtomicBool::new(false));
    let player: Box<dyn Player> = if options.scenarios.iter().any(|path| served::is_served(path)) {
        Box::new(Served::prepare(options, registry, Arc::clone(&is_stopped))?)
    } else {
        Box::new(Trials::prepare(options, registry, Arc::clone(&is_stopped))?)
    };
    let campaign = player.campaign();
    let (mut results_file, mut results) = match &options.out {
        Some(path) => {
            ResultsFile::open(path, campaign).map(|(results_file, results)| (Some(results_file), results))?
        }
        None => (None, Results::new()),
    };
    let own = || campaign.slots().enumerate().filter(|(index, _)| options.shard.has(*index));
    let open: Vec<Slot> = own().map(|(_, slot)| slot).filter(|slot| !results.contains_key(slot)).collect();
    let signalled = Arc::clone(&is_stopped);
    host::on_signal(move |_| signalled.store(true, Ordering::SeqCst))?;

    let total = own().count();
    let bar = progress_bar(total, total - open.len());
    let jobs = options.jobs.or(std::thread::available_parallelism().ok()).map_or(1, NonZero::get);
    let mut failed = results.values().filter(|episode| !episode.score.is_success()).count();
    let played = play_all(player.as_ref(), &open, jobs, &is_stopped, |slot, episode| {
        results_file.iter_mut().try_for_each(|results_file| results_file.append(&episode))?;
        failed += usize::from(!episode.score.is_success());
        bar.set_message(format!("{failed} failed"));
        bar.inc(1);
        results.insert(slot, episode);
        Ok(())
    });
    bar.finish_and_clear();
    played?;

    show(campaign, &results, options.json);
    let left = open.iter().filter(|slot| !results.contains_key(slot)).count();
    if left == 0 {
        return Ok(Exit::Done);
    }
    let advice = match options.out {
        Some(_) => "the same command goes on from here",
        None => "with --out FILE, a campaign can be resumed",
    };
    output::warn(&format!("stopped with {left} of {total} episodes left; {advice}"));
    Ok(Exit::Stopped)
}

/// Hands over each episode as it ends. The first error stops the others.
fn play_all(
    player: &dyn Player,
    slots: &[Slot],
    jobs: usize,
    is_stopped: &AtomicBool,
    mut take: impl FnMut(Slot, Episode) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let (queue, (sender, ended)) = (Mutex::new(slots.iter().copied()), mpsc::channel());
    let next = || queue.lock().ok()?.next().filter(|_| !is_stopped.load(Ordering::SeqCst));
    std::thread::scope(|scope| {
        for sender in std::iter::repeat_n(sender, jobs.min(slots.len())) {
            scope.spawn(move || {
                std::iter::from_fn(next).all(|slot| sender.send((slot, player.play(slot))).is_ok())
            });
        }
        let taken = ended
            .into_iter()
            .try_for_each(|(slot, episode)| episode?.map_or(Ok(()), |episode| take(slot, episode)));
        taken.inspect_err(|_| is_stopped.store(true, Ordering::SeqCst))
    })
}

/// It draws itself only where standard error is a terminal.
fn progress_bar(total: usize, done: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} episodes, {msg}, {eta} left");
    let bar = ProgressBar::new(total as u64)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_position(done as u64)
        .with_message("none ended yet");
    bar.reset_eta();
    bar.tick();
    bar
}

fn merge(files: &[PathBuf], out: Option<&Path>, is_json: bool) -> Result<Exit, Failure> {
    let (campaign, results) = results_file::merge(files)?;
    if let Some(path) = out {
        let (mut results_file, kept) = ResultsFile::open(path, &campaign)?;
        let mut new = results.iter().filter(|(slot, _)| !kept.contains_key(slot));
        new.try_for_each(|(_, episode)| results_file.append(episode))?;
    }
    show(&campaign, &results, is_json);
    let gaps = campaign.gaps(|slot| results.contains_key(slot));
    gaps.iter().for_each(|gap| output::warn(&format!("missing: {gap}")));
    Ok(if gaps.is_empty() { Exit::Done } else { Exit::Failed })
}

fn show(campaign: &Campaign, results: &Results, is_json: bool) {
    let summary = Summary::of(campaign, results);
    let failures = table::failures(&summary);
    if is_json {
        output::json(&summary);
        failures.iter().for_each(|line| output::warn(line));
    } else {
        failures.iter().chain(&table::tables(&summary)).for_each(|line| output::say(line));
    }
    let lies = results.values().filter(|episode| episode.score == Score::FalseSuccess).count();
    if lies > 0 {
        output::warn(&format!("warning: the simulator's truth denies {lies} of the claimed successes"));
    }
}
