//! The source of a running workspace: its watchdog's socket, its files and its journal.

mod acts;
mod cameras;
mod feed;
mod link;

use std::sync::Arc;
use std::sync::mpsc::{Sender, SyncSender};

use phy_workspaces::Workspace;
use phy_workspaces::control::CameraId;
use phy_workspaces::store::Watch;

use self::acts::Chore;
use self::link::Link;
use super::Role;
use super::message::{Effect, Message};
use super::model::Model;
use super::terminal::Guard;
use crate::exit::Failure;

pub(super) struct Live {
    link: Arc<Link>,
    chores: Sender<Chore>,
    cameras: SyncSender<CameraId>,
    _watch: Watch,
}

impl Live {
    pub fn open(workspace: &Workspace, role: Role, messages: &Sender<Message>) -> Result<Self, Failure> {
        let link = Link::open(workspace, role, messages.clone())?;
        let chores = acts::spawn(workspace, Arc::clone(&link), messages.clone());
        let cameras = cameras::spawn(workspace, messages.clone());
        Ok(Self { link, chores, cameras, _watch: feed::spawn(workspace, messages.clone()) })
    }

    pub fn guard(&self) -> Arc<dyn Guard> {
        self.link.clone()
    }

    pub fn carry_out(&self, effect: Effect, model: &Model) {
        match effect {
            Effect::Send(request) => self.link.send(&request),
            Effect::Steer(steer) => self.link.steer(&steer),
            Effect::Watch(camera) => drop(self.cameras.try_send(camera)),
            Effect::Act(act) => {
                drop(self.chores.send(Chore {
                    act,
                    seconds: model.link.seconds,
                    is_simulated: model.link.is_simulated(),
                }));
            }
            _ => {}
        }
    }
}
