use phy_workspaces::chemistry::Solution;
use serde::{Deserialize, Serialize};

/// What a vessel or a pipette really holds. What is added lies on top until it is mixed in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Liquid {
    pub lower: Solution,
    pub upper: Solution,
    pub has_indicator: bool,
}

impl Liquid {
    pub fn whole(&self) -> Solution {
        self.lower.plus(self.upper)
    }

    pub fn ml(&self) -> f64 {
        self.lower.ml + self.upper.ml
    }

    /// What a tip at the bottom meets.
    pub fn at_bottom(&self) -> Solution {
        if self.lower.ml > 1.0 { self.lower } else { self.whole() }
    }

    pub fn pour_in(&mut self, added: &Liquid) {
        self.has_indicator |= added.has_indicator;
        self.upper = self.upper.plus(added.whole());
        // The first few drops mix as they land.
        if self.lower.ml <= 1.0 {
            self.stir(1.0);
        }
    }

    pub fn draw(&mut self, ml: f64) -> Liquid {
        let from_lower = self.lower.draw(ml);
        let lower = from_lower.plus(self.upper.draw(ml - from_lower.ml));
        Liquid { lower, upper: Solution::default(), has_indicator: self.has_indicator }
    }

    /// Mixes in this share of what lies on top.
    pub fn stir(&mut self, share: f64) {
        self.lower = self.lower.plus(self.upper.draw(self.upper.ml * share));
    }
}
