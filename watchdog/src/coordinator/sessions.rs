//! Serving what a session asks of the gate.

use phy_workspaces::action::Outcome;

use super::Coordinator;
use crate::gate::SESSION;
use crate::shared::SessionCall;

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
                    Ok(()) => self.actions.record(lane, &id).session = Some(progress),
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
            SessionCall::Scene(scene) => drop(scene.send(self.drivers.scene().clone())),
        }
    }
}
