//! Watching the heat of arms that hold themselves up, also after their console has gone.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use phy_watchdog::Connection;
use phy_workspaces::Workspace;
use phy_workspaces::control::{Posture, Reply, Request, Steer, Tending};
use phy_workspaces::journal::Journal;
use phy_workspaces::task::{Remark, Tone};
use phy_workspaces::time;
use signal_hook::consts::SIGTERM;

use crate::output;

pub(super) const PERIOD: Duration = Duration::from_millis(100);
/// The time that somebody has to support an overheated arm, where somebody may be there.
const GRACE: Duration = Duration::from_secs(30);
/// Longer than a USB port takes to come back by itself.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(5);

/// One robot's history.
#[derive(Clone)]
struct Watched {
    hot_since: Option<Instant>,
    /// Its last measurement, and when that came.
    measured: (u64, Instant),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Condition {
    Limp,
    /// Its torque is off, but a status should still tell of its heat.
    Cooling,
    Holding,
    /// For longer than it may be.
    Overheated,
    /// Its power or its cable has gone.
    Silent,
}

impl Watched {
    fn review(&mut self, posture: &Posture, grace: Duration, now: Instant) -> Condition {
        if posture.measured_tick != self.measured.0 {
            self.measured = (posture.measured_tick, now);
        }
        self.hot_since = (posture.has_torque && posture.is_overheated).then(|| self.hot_since.unwrap_or(now));
        match self.hot_since {
            _ if !posture.has_torque && !posture.is_overheated => Condition::Limp,
            _ if now - self.measured.1 > SILENCE_TIMEOUT => Condition::Silent,
            _ if !posture.has_torque => Condition::Cooling,
            Some(since) if now - since >= grace => Condition::Overheated,
            _ => Condition::Holding,
        }
    }
}

pub(super) struct HeatWatch<'a> {
    connection: &'a Connection,
    replies: &'a Receiver<Reply>,
    workspace: &'a Workspace,
    robots: Vec<(Watched, Condition)>,
}

impl<'a> HeatWatch<'a> {
    pub fn new(connection: &'a Connection, replies: &'a Receiver<Reply>, workspace: &'a Workspace) -> Self {
        let fresh = (Watched { hot_since: None, measured: (0, Instant::now()) }, Condition::Limp);
        Self { connection, replies, workspace, robots: vec![fresh; connection.profiles().len()] }
    }

    /// Called every `PERIOD` while the watchdog serves its robots.
    pub fn look(&mut self) {
        self.review(GRACE);
    }

    /// Keeps the robots stopped until no arm is known to hold or to be hot, or until SIGTERM.
    pub fn guard(&mut self, files: Vec<String>) {
        let is_dismissed = Arc::new(AtomicBool::new(false));
        let _ = signal_hook::flag::register(SIGTERM, Arc::clone(&is_dismissed));
        self.connection.stay_as_guard(files);
        while self.review(Duration::ZERO) && !is_dismissed.load(Ordering::SeqCst) {
            std::thread::sleep(PERIOD);
        }
        for (profile, (_, condition)) in self.connection.profiles().iter().zip(&self.robots) {
            match condition {
                Condition::Limp | Condition::Cooling => {}
                Condition::Silent => {
                    self.tell(&format!("{} no longer answers, so its guard has ended", profile.id))
                }
                _ => self.tell(&format!("{} still holds, but its guard was told to end", profile.id)),
            }
        }
    }

    /// Returns whether any arm is known to hold or to be hot.
    fn review(&mut self, grace: Duration) -> bool {
        for (index, posture) in self.connection.telemetry().postures.iter().enumerate() {
            let (watched, last) = &mut self.robots[index];
            let condition = watched.review(posture, grace, Instant::now());
            let is_news = std::mem::replace(last, condition) != condition;
            if condition == Condition::Overheated {
                self.release(&self.connection.profiles()[index].id, is_news);
            }
        }
        self.robots.iter().any(|(_, condition)| !matches!(condition, Condition::Limp | Condition::Silent))
    }

    /// Parking would be a motion under a latched stop, with nobody watching. So the arm falls where it is.
    fn release(&self, robot: &str, is_first_try: bool) {
        self.connection.steer(Steer::Tend { robot: robot.to_owned(), tending: Tending::TorqueOff });
        match self.connection.next_reply(self.replies) {
            Some(Reply::Done) => {
                self.tell(&format!("{robot} overheated, so the watchdog switched its torque off"))
            }
            Some(Reply::Refused { reason }) if is_first_try => {
                self.tell(&format!("{robot} is overheated, and {reason}"))
            }
            _ => {}
        }
    }

    /// On the terminal if there still is one, in the log, and in the transcript that the next console shows.
    fn tell(&self, news: &str) {
        output::warn(&format!("warning: {news}"));
        tracing::warn!("{news}");
        self.connection.send(Request::Status);
        let Some(Reply::Status(status)) = self.connection.next_reply(self.replies) else { return };
        let text = format!("{news} ({})", time::stamp());
        let remark =
            Remark { seconds: status.seconds, speaker: "watchdog".to_owned(), text, tone: Tone::Bad };
        if let Err(problem) =
            Journal::open(&self.workspace.journal_file()).and_then(|journal| journal.add_remark(&remark))
        {
            tracing::warn!(%problem);
        }
    }
}

pub(super) fn is_any_holding(connection: &Connection) -> bool {
    connection.telemetry().postures.iter().any(|posture| posture.has_torque)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unbroken_heat_outlasts_the_grace_and_only_lasting_silence_counts() {
        let (began, mut posture) = (Instant::now(), Posture::default());
        let mut watched = Watched { hot_since: None, measured: (0, began) };
        posture.has_torque = true;
        for (seconds, tick, is_overheated, wanted) in [
            (1, 1, true, Condition::Holding),
            (30, 2, false, Condition::Holding),
            (32, 3, true, Condition::Holding),
            (61, 4, true, Condition::Holding),
            (62, 5, true, Condition::Overheated),
            (66, 5, false, Condition::Holding),
            (68, 5, false, Condition::Silent),
            (69, 6, false, Condition::Holding),
        ] {
            (posture.measured_tick, posture.is_overheated) = (tick, is_overheated);
            assert_eq!(
                watched.review(&posture, GRACE, began + Duration::from_secs(seconds)),
                wanted,
                "{seconds} s"
            );
        }
    }
}
