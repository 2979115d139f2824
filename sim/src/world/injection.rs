//! Faults that are put into a running world.

use phy_workspaces::chemistry::{Label, Solute, Solution};
use phy_workspaces::control::Injection;
use phy_workspaces::text::{excerpt, suggestion};

use super::{Object, World};

/// Of molar hydrochloric acid.
const SPOILING_ML: f64 = 0.07;

impl World {
    pub fn inject(&mut self, injection: &Injection) -> Result<(), String> {
        match injection {
            Injection::Nudge { object } => {
                self.nudge(self.find(object, "loose", |object| object.spec.kind.is_loose())?)
            }
            Injection::Spoil { object } => {
                let index = self.find(object, "a vessel", |object| object.spec.capacity_ml().is_some())?;
                let acid = Solution::from_label(&Label::from([(Solute::HydrochloricAcid, 1.0)]), SPOILING_ML);
                let liquid = &mut self.objects[index].liquid;
                liquid.lower = liquid.lower.plus(acid);
                Ok(())
            }
            Injection::Weaken { robot: id } => {
                let advice = suggestion(id, self.robots.iter().map(|robot| robot.id()));
                let robot = self.robots.iter_mut().find(|robot| robot.id() == id);
                robot.ok_or_else(|| format!("there is no robot `{}`; {advice}", excerpt(id)))?.is_weakened =
                    true;
                Ok(())
            }
            Injection::Reseed { seed } => {
                self.noise_seed = *seed;
                Ok(())
            }
            other => Err(format!("the simulator has no fault `{other}`")),
        }
    }

    fn find(&self, id: &str, kind: &str, is_fit: fn(&Object) -> bool) -> Result<usize, String> {
        self.index_of(id).filter(|&index| is_fit(&self.objects[index])).ok_or_else(|| {
            let fit =
                self.objects.iter().filter(|object| is_fit(object)).map(|object| object.spec.id.as_str());
            format!("`{}` is not {kind}; {}", excerpt(id), suggestion(id, fit))
        })
    }
}
