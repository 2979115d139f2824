//! A robot on another machine: a node that hosts its driver there, and a driver here that reaches the node.

#[cfg(feature = "dora")]
mod dora;
mod host;
mod messages;
mod proxy;

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

use phy_workspaces::text::is_plain_id;
use serde::Deserialize;

#[cfg(feature = "dora")]
use self::dora::join;
pub use self::host::host;
pub use self::proxy::reach;
use phy_hal::Driver;
use phy_watchdog::hardware::{RobotFile, Unusable};

/// The inputs and outputs of the two nodes in a dataflow.
const ORDERS: &str = "orders";
const REPORT: &str = "report";
/// Each message says all there is to say, so when more than this wait, the rest can be dropped.
const DEPTH: usize = 16;
const GREETING_PATIENCE: Duration = Duration::from_secs(15);

/// One end of a link that may lose, delay and repeat messages.
pub struct Wire {
    pub sent: SyncSender<String>,
    pub received: Receiver<String>,
}

impl Wire {
    pub fn pair() -> [Self; 2] {
        let ((to_b, from_a), (to_a, from_b)) = (mpsc::sync_channel(DEPTH), mpsc::sync_channel(DEPTH));
        [Self { sent: to_b, received: from_b }, Self { sent: to_a, received: from_a }]
    }

    /// The host's end. `node` is its id in the dataflow, which counts only if Dora has not started this process.
    pub fn for_host(node: &str) -> Result<Self, String> {
        join(node, ORDERS, REPORT)
    }
}

#[cfg(not(feature = "dora"))]
fn join(_: &str, _: &str, _: &str) -> Result<Wire, String> {
    Err("this phy-console was built without Dora; get it with `cargo install --locked --path . --features dora` in its source folder".to_owned())
}

pub(crate) fn open(file: &RobotFile) -> Result<Box<dyn Driver>, Unusable> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Written {
        node: String,
    }
    let Written { node } = file.settings()?;
    if !is_plain_id(&node) {
        return Err(file
            .problem("node", "this cannot be a node's id")
            .remedy("use letters, digits, `_` and `-`")
            .into());
    }
    let absent = |why: String| Unusable::Robot(vec![file.problem("node", why)]);
    let wire = join(&node, REPORT, ORDERS).map_err(|why| match cfg!(feature = "dora") {
        true => absent(why),
        false => file.problem("driver", why).into(),
    })?;
    let mut proxy = reach(wire, GREETING_PATIENCE).map_err(absent)?;
    if proxy.profile.id != file.id() {
        let cause =
            format!("the robot behind this node is `{}`", phy_workspaces::text::excerpt(&proxy.profile.id));
        return Err(file.problem("id", cause).remedy("correct `id` or `node`").into());
    }
    proxy.profile.limits = file.limits(proxy.profile.limits.clone())?;
    Ok(Box::new(proxy))
}
