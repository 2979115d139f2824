mod arm;
mod fake;
mod gateway;
pub mod http;
mod inside;
mod link;
mod mcp;
pub mod platforms;
mod playing;
pub mod provider;
mod pty;
mod sandbox;
mod sessions;
pub mod wire;

use std::time::{Duration, Instant};

pub use arm::{Arm, Puppet, Truth};
pub use fake::{Fake, Levers, Rig};
pub use gateway::{Gateway, TOKEN};
pub use inside::Inside;
pub use link::Link;
pub use mcp::McpClient;
use phy_sim::Scenario;
pub use playing::{await_running, idling, playing};
pub use pty::Pty;
pub use sandbox::{Process, Ran, Sandbox, signal};
pub use sessions::{fenced, session};

pub const RAINBOW: &str = include_str!("../../../scenarios/ph_rainbow.toml");

/// It only keeps a broken test from hanging.
fn deadline() -> Instant {
    Instant::now() + Duration::from_secs(rounds("PHY_PATIENCE_S", 120))
}

/// Polls until `probe` gives something.
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = deadline();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// The shipped scenario with some of its text replaced.
pub fn edited(replacements: &[(&str, &str)]) -> String {
    replacements.iter().fold(RAINBOW.to_owned(), |text, (old, new)| {
        assert!(text.contains(old), "the scenario has no `{old}`");
        text.replace(old, new)
    })
}

/// A scenario without the tables that contain all of these texts.
pub fn without(text: &str, marks: &[&str]) -> String {
    let kept: Vec<&str> =
        text.split("\n\n").filter(|table| !marks.iter().all(|mark| table.contains(mark))).collect();
    assert!(kept.len() < text.split("\n\n").count(), "no table has {marks:?}");
    kept.join("\n\n") + "\n"
}

/// The same lab with only the goal that needs a revision, which is quicker.
pub fn last_tube_only(text: &str) -> String {
    (1..=5).fold(text.to_owned(), |text, tube| without(&text, &["[[goals]]", &format!("\"tube_{tube}\"")]))
}

pub fn scenario(text: &str) -> Scenario {
    Scenario::parse(text).unwrap()
}

/// How many rounds a campaign has: few in CI, and as many as the variable says on demand.
pub fn rounds(variable: &str, usual: u64) -> u64 {
    std::env::var(variable).map_or(usual, |count| count.parse().unwrap())
}

/// SplitMix64, for seeded choices.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) % bound
    }
}
