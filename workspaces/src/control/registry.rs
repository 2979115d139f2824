//! How watchdogs are found: by the lease in each robot's folder, and by a list for each user.

use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use crate::platform;
use crate::store::{self, FileId, Holder, Lease};
use crate::{AtPath, Problem, RobotFolder, Workspace, text};

impl Workspace {
    /// The sockets that the robots' last watchdogs listened on. Nobody may be listening now.
    pub fn sockets(&self) -> Vec<PathBuf> {
        let holders = self.robots().iter().filter_map(|robot| Holder::read(&robot.lease_file()));
        // A copied workspace carries the leases of its original, whose watchdog is not ours.
        let is_ours = |socket: &PathBuf| is_socket_of(socket, self);
        let mut sockets: Vec<PathBuf> = holders.filter_map(|holder| holder.socket).filter(is_ours).collect();
        sockets.sort();
        sockets.dedup();
        sockets
    }

    /// A robot whose watchdog lives, but whose lease or socket is missing. A watchdog restores both within moments.
    pub fn unreachable_robot(&self) -> Option<&RobotFolder> {
        let is_reachable = |robot: &RobotFolder| {
            let holder = Holder::read(&robot.lease_file());
            let is_there = |socket: PathBuf| socket.metadata().is_ok_and(|file| file.file_type().is_socket());
            holder.is_some_and(|holder| holder.socket.is_none_or(is_there))
        };
        self.robots().iter().find(|robot| !is_reachable(robot) && robot.is_served())
    }
}

impl RobotFolder {
    /// Whether a live watchdog holds this robot, also while the file of its lease is missing.
    pub fn is_served(&self) -> bool {
        Lease::is_held(&self.lease_file()) || Lease::is_held(&self.path)
    }
}

fn is_socket_of(socket: &Path, workspace: &Workspace) -> bool {
    let tag = workspace_tag(workspace.root());
    socket.file_name().is_some_and(|name| name.as_bytes().starts_with(tag.as_bytes()))
}

/// The same for every path that leads to a folder, also after it is renamed.
fn workspace_tag(root: &Path) -> String {
    use std::os::unix::fs::MetadataExt;
    let identity = root.metadata().map(|folder| (folder.dev(), folder.ino())).unwrap_or_default();
    text::digest(format!("{identity:?}").as_bytes())[..12].to_owned()
}

/// A watchdog's socket and its entry in the user's list; both are removed when this is dropped.
pub struct Endpoint {
    socket: PathBuf,
    /// The file that it listens on.
    bound: Option<FileId>,
    listing: Option<PathBuf>,
}

impl Endpoint {
    pub fn bind(workspace: &Workspace) -> Result<(Self, UnixListener), Problem> {
        let name = format!("{}-{}", workspace_tag(workspace.root()), text::fresh_id());
        let (socket, listing) = (platform::socket_folder()?.join(&name), listing_folder());
        let mut endpoint = Self { socket, bound: None, listing: listing.map(|folder| folder.join(name)) };
        let listener = endpoint.listen()?;
        endpoint.list(workspace);
        Ok((endpoint, listener))
    }

    fn listen(&mut self) -> Result<UnixListener, Problem> {
        // It gets its name once it listens. A client that is refused takes the watchdog for absent.
        let unnamed = self.socket.with_extension("new");
        let _ = fs::remove_file(&unnamed);
        let listener = UnixListener::bind(&unnamed).at_path("listen on", &self.socket)?;
        fs::set_permissions(&unnamed, fs::Permissions::from_mode(0o600)).at_path("protect", &self.socket)?;
        let bound = FileId::at(&unnamed);
        fs::rename(&unnamed, &self.socket).at_path("listen on", &self.socket)?;
        self.bound = bound;
        Ok(listener)
    }

    fn list(&mut self, workspace: &Workspace) {
        self.listing = self.listing.take().filter(|listing| {
            let listed = listing.parent().map_or(Ok(()), fs::create_dir_all);
            let listed = listed.and_then(|()| fs::write(listing, workspace.root().as_os_str().as_bytes()));
            listed
                .inspect_err(|error| tracing::warn!(%error, "a bare `estop` will not find this workspace"))
                .is_ok()
        });
    }

    /// Makes again what was deleted or replaced. If that was the socket, this is its new listener.
    pub fn restore(&mut self, workspace: &Workspace) -> Result<Option<UnixListener>, Problem> {
        if self.listing.as_ref().is_some_and(|listing| !listing.exists()) {
            self.list(workspace);
        }
        if FileId::at(&self.socket) == self.bound {
            return Ok(None);
        }
        platform::socket_folder()?;
        self.listen().map(Some)
    }

    /// Not so once another folder has taken the workspace's place.
    pub fn is_found_from(&self, workspace: &Workspace) -> bool {
        is_socket_of(&self.socket, workspace)
    }

    pub fn socket(&self) -> &Path {
        &self.socket
    }

    /// Clears up after a watchdog that was killed.
    pub fn forget(socket: &Path) {
        if let (Some(name), Ok(folder)) = (socket.file_name(), platform::socket_folder()) {
            drop(Self {
                socket: folder.join(name),
                bound: None,
                listing: listing_folder().map(|folder| folder.join(name)),
            });
        }
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        for path in self.listing.iter().chain([&self.socket]) {
            let _ = fs::remove_file(path);
        }
    }
}

fn listing_folder() -> Option<PathBuf> {
    Some(store::data_folder()?.join("running"))
}

/// The workspaces of this user in which a watchdog holds a robot.
pub fn running_workspaces() -> Vec<Workspace> {
    let listings =
        listing_folder().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    let mut roots: Vec<PathBuf> = listings
        .filter_map(|entry| Some(std::ffi::OsString::from_vec(fs::read(entry.path()).ok()?).into()))
        .collect();
    roots.sort();
    roots.dedup();
    let is_served = |workspace: &Workspace| workspace.robots().iter().any(RobotFolder::is_served);
    roots.iter().filter_map(|root| Workspace::open(root).ok()).filter(is_served).collect()
}
