//! phy-console with a target, a policy, a bridge, a perception plug-in and a chat channel of your own.
//!
//! Copy `workspace/` to DIR, and run `plugins sessions --workspace DIR`: a slider finds a lamp and moves under it.

mod bridge;
mod channel;
mod perceiver;
mod policy;
mod target;

use phy_console::Registry;
use phy_watchdog::sessions::Plugins;

fn main() -> std::process::ExitCode {
    let plugins = Plugins::default()
        .with_target("Slider", target::open)
        .with_policy("follow_light", |_| Ok(Box::new(policy::FollowLight)))
        .with_bridge("centimetres", |_| Ok(Box::new(bridge::Centimetres)))
        .with_perceiver("bright_spot", |_| Ok(Box::new(perceiver::BrightSpot)));
    phy_console::run(&Registry::default().with_plugins(plugins).with_channel("folder", channel::open))
}
