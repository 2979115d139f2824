//! Puts an episode of teleoperation into SESSIONS.md, where it runs and is judged like any other session.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use phy_workspaces::control::LeadingPhase;
use phy_workspaces::files::sessions::{self, Session, Stage};
use phy_workspaces::goal::Goal;
use phy_workspaces::runtime::Skill;
use phy_workspaces::store::Fingerprint;
use phy_workspaces::task::Priority;
use phy_workspaces::text::{fresh_id, printable};
use phy_workspaces::time;
use serde_json::json;

use super::Lead;
use crate::leader::Assignment;
use crate::locked;
use crate::sessions::record::warn_of;
use crate::sessions::{Handle, Reservation};
use crate::shared::{Event, SessionCall};

const PERIOD: Duration = Duration::from_millis(50);
/// An arm must not begin to follow long after the key was pressed.
const MAX_WAIT: Duration = Duration::from_secs(10);
const MAX_EPISODE_S: u32 = 86_400;
const NO_TASK: &str = "Teleoperation with no task";

impl Lead {
    fn busy(&self) -> String {
        format!("{} is busy, and no policy moves it now; wait, or cancel its work", self.robot())
    }

    /// Returns its id.
    pub(super) fn post_session(&self, instruction: Option<String>) -> Result<String, String> {
        self.turn
            .check(&self.shared.interlock)
            .map_err(|fault| format!("it was ended by {}", fault.message))?;
        let board = locked(&self.shared.board);
        if board.in_session[self.turn.lane] || board.robots[self.turn.lane].running.is_some() {
            return Err(self.busy());
        }
        drop(board);
        if let Some(instruction) = instruction.map(|words| printable(words.trim())) {
            let goals = (!instruction.is_empty()).then(|| self.understand(&instruction)).transpose()?;
            *locked(&self.leader.assignment) = goals.map(|goals| Assignment { instruction, goals });
        }
        let (id, assignment) = (format!("teleop_{}", fresh_id()), locked(&self.leader.assignment).clone());
        let mut entry = json!({
            "session_id": id,
            "task_description": assignment.as_ref().map_or(NO_TASK, |it| &it.instruction),
            "target_ref": format!("target://{}", self.robot()),
            "skillruntime_ref": format!("skillruntime://{}", Skill::TELEOPERATION),
            "status": "pending",
            "priority": Priority::High,
            "created_at": time::precise_stamp(),
            "timeouts": {"execute_timeout_s": MAX_EPISODE_S},
        });
        assignment.iter().for_each(|it| sessions::write_goals(&mut entry, &it.goals));
        self.turn.session.get_or_init(|| id.clone());
        sessions::append(&self.workspace.sessions_file(), vec![entry])
            .map(|()| id)
            .map_err(|problem| problem.to_string())
    }

    /// Words may name what has not been seen yet, so they get a second chance after a look.
    fn understand(&self, words: &str) -> Result<Vec<Goal>, String> {
        let read = |scene| (self.leader.understand)(words, &scene, &self.shared.profiles);
        let (sender, scene) = mpsc::channel();
        self.shared.send(Event::Session(self.turn.lane, SessionCall::Scene(sender)));
        read(scene.recv().unwrap_or_default()).or_else(|_| {
            let robot = Reservation::take(&self.shared, self.turn.lane).ok_or_else(|| self.busy())?;
            let objection = || self.turn.check(&self.shared.interlock).err();
            let mut handle = Handle::new(robot, Skill::TELEOPERATION, &objection);
            let looked = handle.await_robot().and_then(|()| handle.run("observe", Default::default()));
            read(looked.and_then(|_| handle.scene()).map_err(|fault| fault.message)?)
        })
    }

    /// Returns how it ended.
    pub(super) fn await_session(&self, id: &str) -> String {
        let (path, posted) = (self.workspace.sessions_file(), Instant::now());
        let (mut read, mut is_pending) = (None, true);
        loop {
            let fingerprint = Fingerprint::of(&path);
            if read.replace(fingerprint) != Some(fingerprint)
                && let Ok(entries) = sessions::read(&path)
            {
                match entries.into_iter().find(|entry| entry.id == id) {
                    Some(entry) if !entry.is_over() => is_pending = entry.stage == Stage::Pending,
                    Some(Session { error: Some(error), .. }) => return format!("no success: {error}"),
                    Some(_) if self.turn.is_verified() => {
                        return "success: the verifier found the goals met".to_owned();
                    }
                    Some(_) => return "teleoperation has ended, and was not judged".to_owned(),
                    None => return "its session was removed".to_owned(),
                }
            }
            let is_unwanted = self.turn.check(&self.shared.interlock).is_err() || self.turn.is_released();
            let is_late = is_pending && posted.elapsed() > MAX_WAIT;
            // Once the arm follows, the session ends itself.
            if is_late || is_unwanted && self.leader.shown().phase == LeadingPhase::Starting {
                warn_of(sessions::cancel(&path, id));
                let why = if is_late {
                    "other sessions come first; wait, or cancel them"
                } else {
                    "teleoperation was called off"
                };
                return why.to_owned();
            }
            std::thread::sleep(PERIOD);
        }
    }
}
