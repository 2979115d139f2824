//! A Forge robot's standby. It sends each invocation itself, since only the gateway's answer names what to cancel.

use std::path::PathBuf;

use phy_workspaces::action::Outcome;

use super::call::{Call, is_over};
use super::client::{Client, Miss};
use super::setup::Setup;
use phy_watchdog::hardware::RobotFile;
use phy_watchdog::standby::Canceller;

pub(crate) struct ForgeCanceller(Client);

impl Canceller for ForgeCanceller {
    const DRIVER: &str = "forge";
    type Address = PathBuf;
    type Work = Call;

    fn connect(file: PathBuf) -> Result<Self, String> {
        let setup = RobotFile::load(&file).and_then(|file| Setup::read(&file));
        let Setup { url, token, .. } = setup.map_err(|problem| problem.to_string())?;
        Client::new(url, token).map(Self)
    }

    fn begin(&mut self, call: Call) -> Result<Call, Outcome> {
        call.send(&self.0)
    }

    fn cancel(&mut self, call: &Call) -> bool {
        call.cancel(&self.0);
        match call.state(&self.0) {
            Ok(state) => is_over(&state),
            Err(miss) => matches!(miss, Miss::Refused(404, _)),
        }
    }
}
