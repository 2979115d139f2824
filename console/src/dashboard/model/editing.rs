//! What the operator does to the chosen row, and to a whole file in the editor.

use std::time::{Duration, Instant};

use phy_workspaces::chronicle::Act;
use phy_workspaces::control::{Request, Steer};
use phy_workspaces::files::lessons::Standing;
use phy_workspaces::task::Priority;

use super::{Dialog, Model, Pane, Question};
use crate::dashboard::content::record;
use crate::dashboard::keys::Intent;
use crate::dashboard::message::Effect;

const PAUSE_PATIENCE: Duration = Duration::from_secs(3);

impl Model {
    fn chosen(&self) -> Option<&str> {
        self.viewports[self.focus as usize].chosen.as_deref()
    }

    pub(super) fn change_row(&mut self, intent: Intent) {
        if intent == Intent::Add {
            let robot = self.queues.get(self.chosen_queue()).map(|(robot, _)| robot.clone());
            return self.open_form(&robot.unwrap_or_default());
        }
        let done = self.chosen().map(str::to_owned).and_then(|key| match self.focus {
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
        let session = self
            .sessions
            .value
            .iter_mut()
            .map(|entry| &mut entry.session)
            .find(|session| session.id == id)?;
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
        let note = self.lessons.value.get(place)?;
        let wanted = if intent == Intent::Pin { Standing::Pinned } else { Standing::Retired };
        let standing = if note.standing == wanted { Standing::Usual } else { wanted };
        self.effects.push(Effect::Act(Act::MarkLesson { place, summary: note.summary.clone(), standing }));
        Some(())
    }

    pub(super) fn inspect(&mut self) {
        match record::of_row(self, self.focus, self.chosen().unwrap_or_default()) {
            Some((path, text)) => self.open(Dialog::Record { path, text }),
            None if self.focus.is_file() => self.notify("choose a row first, with ↑ and ↓"),
            None => {}
        }
    }

    pub(super) fn ask_to_edit(&mut self) {
        let robot = self.queues.get(self.chosen_queue()).and_then(|(id, _)| self.workspace.robot(id).ok());
        let file = match (self.focus, robot) {
            (Pane::Actions, Some(robot)) => robot.action_file(),
            (Pane::Environment, _) => self.workspace.environment_file(),
            (Pane::Sessions, _) => self.workspace.sessions_file(),
            (Pane::Lessons, _) => self.workspace.lessons_file(),
            _ => return,
        };
        self.end_jog();
        if self.has_watchdog() {
            let name = file.strip_prefix(self.workspace.root()).unwrap_or(&file).display().to_string();
            self.send(Request::Pause);
            self.effects.push(Effect::Act(Act::OpenEditor { file: name }));
        }
        self.awaited_edit = Some((file, Instant::now()));
    }

    /// The editor takes the stop key away, so it opens only once the robots are known to stand still.
    pub(super) fn review_edit(&mut self) {
        let Some((file, since)) = self.awaited_edit.take() else { return };
        let is_still = self.is_simulated() || self.robots().iter().all(|robot| !robot.moving);
        if !self.has_watchdog() || self.is_paused() && is_still && self.heard > since {
            self.effects.push(Effect::Edit(file));
        } else if since.elapsed() > PAUSE_PATIENCE {
            self.notify("the robots have not paused, so the editor stays closed");
        } else {
            self.awaited_edit = Some((file, since));
        }
    }

    pub fn note_edited(&mut self, edited: Result<(), String>) {
        (self.heard, self.is_changed) = (Instant::now(), true);
        edited.err().into_iter().for_each(|error| self.notify(error));
    }
}
