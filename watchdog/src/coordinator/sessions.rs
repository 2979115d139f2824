//! What a session asks of the gate.

use std::sync::mpsc::Sender;

use phy_workspaces::Problem;
use phy_workspaces::action::{Action, Outcome};
use phy_workspaces::runtime::perceived::Run;
use phy_workspaces::scene::Scene;

use super::Coordinator;
use crate::gate::SESSION;

pub(crate) enum SessionCall {
    /// Answered with whether the robot has nothing running.
    Reserve(Sender<bool>),
    Release,
    /// Answered with `running` once the driver has the action, and with its outcome once the journal has that.
    Submit(Action, Sender<Outcome>),
    Cancel {
        id: String,
        cause: String,
    },
    Scene(Sender<Scene>),
    /// ENVIRONMENT.md has one writer. Answered with the objects' refs.
    Perceived(Box<Run>, Sender<Result<Vec<String>, Problem>>),
}

impl Coordinator {
    pub(super) fn serve_session(&mut self, lane: usize, call: SessionCall) {
        match call {
            SessionCall::Reserve(is_free) => {
                self.gate.reserve(lane, true);
                let _ = is_free.send(self.gate.running(lane).is_none());
            }
            SessionCall::Release => self.gate.reserve(lane, false),
            SessionCall::Submit(action, progress) => {
                let (robot, id) = (self.robots[lane].clone(), action.id.clone());
                match self.submit(SESSION, &robot, action) {
                    Ok(()) => self.awaited[lane] = Some((id, progress)),
                    Err(why) => drop(progress.send(Outcome::refused(why))),
                }
            }
            SessionCall::Cancel { id, cause } => self.gate.cancel(lane, &id, &cause),
            SessionCall::Perceived(run, refs) => {
                drop(
                    refs.send(
                        self.files.as_ref().map_or(Ok(Vec::new()), |files| files.write_perceived(&run)),
                    ),
                );
            }
            SessionCall::Scene(scene) => drop(scene.send(self.scene.clone())),
        }
    }

    pub(super) fn tell_session(&mut self, lane: usize, id: &str, outcome: &Outcome) {
        if let Some((_, progress)) = self.awaited[lane].as_ref().filter(|(awaited, _)| awaited == id) {
            let _ = progress.send(outcome.clone());
        }
    }
}
