//! What the operator does to the chosen row, and to a whole file in the editor.

use std::time::{Duration, Instant};

use phy_workspaces::chronicle::Act;
use phy_workspaces::control::{Request, Steer};
use phy_workspaces::files::lessons::Standing;
use phy_workspaces::task::Priority;

use super::{Dialog, Model, Question, details};
use crate::dashboard::keys::Intent;
use crate::dashboard::message::Effect;
use crate::dashboard::pane::Pane;

const PAUSE_TIMEOUT: Duration = Duration::from_secs(3);

impl Model {
    pub(super) fn change_row(&mut self, intent: Intent) {
        if intent == Intent::Add {
            let robot = self.files.queues.get(self.chosen_queue()).map(|(robot, _)| robot.clone());
            return self.open_form(&robot.unwrap_or_default());
        }
        let done = self.layout.chosen().map(str::to_owned).and_then(|key| match self.layout.focus {
            Pane::Actions => self.change_action(&key, intent),
            Pane::Sessions => self.change_session(key, intent),
            _ => self.change_lesson(&key, intent),
        });
        if done.is_none() {
            self.notify("choose a row first, with ↑ and ↓");
        }
    }

    fn change_action(&mut self, key: &str, intent: Intent) -> Option<()> {
        let (robot, id) = key.split_once('\n').map(|(robot, id)| (robot.to_owned(), id.to_owned()))?;
        self.effects.push(match intent {
            Intent::Remove => Effect::Send(Request::Cancel { robot, id }),
            _ => Effect::Steer(Steer::Reorder { robot, id, is_sooner: intent == Intent::Raise }),
        });
        Some(())
    }

    fn change_session(&mut self, id: String, intent: Intent) -> Option<()> {
        let session = self.files.sessions.value.iter_mut().find(|session| session.id == id)?;
        let priority = match (intent, session.priority) {
            (Intent::Raise, Priority::Low) | (Intent::Lower, Priority::High) => Priority::Normal,
            (Intent::Raise, _) => Priority::High,
            _ => Priority::Low,
        };
        if session.is_over() {
            self.notify(format!("{id} is over"));
        } else if intent == Intent::Remove {
            self.open(Dialog::Confirm(Question::CancelSession(id)));
        } else if std::mem::replace(&mut session.priority, priority) != priority {
            self.effects.push(Effect::Act(Act::Prioritise { session: id, priority }));
        }
        Some(())
    }

    fn change_lesson(&mut self, key: &str, intent: Intent) -> Option<()> {
        let place: usize = key.parse().ok()?;
        let note = self.files.lessons.value.get(place)?;
        let wanted = if intent == Intent::Pin { Standing::Pinned } else { Standing::Retired };
        let standing = if note.standing == wanted { Standing::Usual } else { wanted };
        self.effects.push(Effect::Act(Act::MarkLesson { place, summary: note.summary.clone(), standing }));
        Some(())
    }

    pub(super) fn inspect(&mut self) {
        match details::of_row(self, self.layout.focus, self.layout.chosen().unwrap_or_default()) {
            Some((path, text)) => self.open(Dialog::Record { path, text }),
            None if self.layout.focus.is_file() => self.notify("choose a row first, with ↑ and ↓"),
            None => {}
        }
    }

    pub(super) fn ask_to_edit(&mut self) {
        let robot =
            self.files.queues.get(self.chosen_queue()).and_then(|(id, _)| self.workspace.robot(id).ok());
        let file = match (self.layout.focus, robot) {
            (Pane::Actions, Some(robot)) => robot.action_file(),
            (Pane::Environment, _) => self.workspace.environment_file(),
            (Pane::Sessions, _) => self.workspace.sessions_file(),
            (Pane::Lessons, _) => self.workspace.lessons_file(),
            _ => return,
        };
        self.end_jog();
        if self.link.has_watchdog() {
            let name = file.strip_prefix(self.workspace.root()).unwrap_or(&file).display().to_string();
            self.send(Request::Pause);
            self.effects.push(Effect::Act(Act::OpenEditor { file: name }));
        }
        self.input.awaited_edit = Some((file, Instant::now()));
    }

    /// The editor takes the stop key away, so it opens only once the robots are known to stand still.
    pub(super) fn review_edit(&mut self) {
        let Some((file, since)) = self.input.awaited_edit.take() else { return };
        let is_still = self.link.is_simulated() || self.link.robots().iter().all(|robot| !robot.moving);
        if !self.link.has_watchdog() || self.link.is_paused() && is_still && self.link.heard > since {
            self.effects.push(Effect::Edit(file));
        } else if since.elapsed() > PAUSE_TIMEOUT {
            self.notify("the robots have not paused, so the editor stays closed");
        } else {
            self.input.awaited_edit = Some((file, since));
        }
    }

    pub fn note_edited(&mut self, edited: Result<(), String>) {
        (self.link.heard, self.is_changed) = (Instant::now(), true);
        edited.err().into_iter().for_each(|error| self.notify(error));
    }
}
