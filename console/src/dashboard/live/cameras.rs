//! Fetches and decodes live frames, on a thread and a connection of their own, so that no status waits behind one.

use std::sync::mpsc::{self, Sender, SyncSender};
use std::time::Instant;

use base64::prelude::{BASE64_STANDARD, Engine};
use phy_workspaces::Workspace;
use phy_workspaces::control::{CameraFrame, CameraId, Client, Reply, Steer};

use crate::dashboard::message::{LiveFrame, Message};
use crate::dashboard::picture;

/// A wish that finds it busy is dropped.
pub(super) fn spawn(workspace: &Workspace, messages: Sender<Message>) -> SyncSender<CameraId> {
    let ((wishes, inbox), workspace) = (mpsc::sync_channel::<CameraId>(1), workspace.clone());
    std::thread::spawn(move || {
        let (mut client, mut last_file, mut photo) = (None, String::new(), None);
        for camera in inbox {
            client =
                client.or_else(|| workspace.sockets().iter().find_map(|socket| Client::connect(socket).ok()));
            let Some(mut facts) = client.as_mut().and_then(|client| fetch(client, &camera)) else {
                client = None;
                continue;
            };
            let file = std::mem::take(&mut facts.base64);
            if file != last_file {
                photo = BASE64_STANDARD.decode(&file).ok().and_then(|file| picture::decode(&file));
                last_file = file;
            }
            let frame = LiveFrame { camera, photo: photo.clone(), facts, received: Instant::now() };
            let _ = messages.send(Message::Camera(Box::new(frame)));
        }
    });
    wishes
}

fn fetch(client: &mut Client, camera: &CameraId) -> Option<CameraFrame> {
    client.steer(&Steer::Watch { camera: camera.clone() }).ok()?;
    match client.receive() {
        Ok(Reply::Camera(frame)) => Some(*frame),
        _ => None,
    }
}
