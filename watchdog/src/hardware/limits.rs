//! The `[limits]` of a robot file.

use std::collections::BTreeMap;

use phy_workspaces::Problem;
use phy_workspaces::profile::{Clearance, JointRange, Limits, Zone};
use phy_workspaces::text::toml::{Table, bounds};
use phy_workspaces::text::{excerpt, suggestion};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Written {
    workspace: Option<Space>,
    keep_out: Vec<Space>,
    joints: BTreeMap<String, [f64; 2]>,
    base_speed_m_s: Option<f64>,
    tool_speed_m_s: Option<f64>,
    force_n: Option<f64>,
    payload_kg: Option<f64>,
    clearance_m: Option<Clearance>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Space {
    name: Option<String>,
    min: [f64; 3],
    max: [f64; 3],
}

impl Written {
    pub fn apply(&self, table: Table<'_>, mut limits: Limits) -> Result<Limits, Problem> {
        let unmeasured = |key: &str| {
            table.problem(key, format!("`{key}` does not apply to this robot")).remedy("remove it")
        };
        // Past these, a figure is more likely to be in the wrong unit than meant.
        let maxima = [
            ("base_speed_m_s", self.base_speed_m_s, &mut limits.base_speed_m_s, 0.05..=3.0),
            ("tool_speed_m_s", self.tool_speed_m_s, &mut limits.tool_speed_m_s, 0.05..=2.0),
            ("force_n", self.force_n, &mut limits.force_n, 0.1..=1000.0),
            ("payload_kg", self.payload_kg, &mut limits.payload_kg, 0.001..=50.0),
        ];
        for (key, wanted, limit, sane) in maxima {
            if let Some(wanted) = wanted {
                *limit.as_mut().ok_or_else(|| unmeasured(key))? = table.within(key, wanted, sane)?;
            }
        }
        if let Some(wanted) = self.clearance_m {
            wanted
                .sides()
                .iter()
                .try_for_each(|(_, metres)| table.within("clearance_m", *metres, 0.01..=5.0).map(drop))?;
            *limits.clearance_m.as_mut().ok_or_else(|| unmeasured("clearance_m"))? = wanted;
        }
        if let Some(space) = &self.workspace {
            limits.workspace = Some(bounds(table.inner("workspace"), space.min, space.max)?);
        }
        for (index, space) in self.keep_out.iter().enumerate() {
            let name = space.name.clone().unwrap_or_else(|| format!("zone {}", index + 1));
            limits
                .keep_out
                .push(Zone { name, bounds: bounds(table.entry("keep_out", index), space.min, space.max)? });
        }
        for (name, range) in &self.joints {
            narrow(table.inner("joints"), name, *range, &mut limits.joints)?;
        }
        Ok(limits)
    }
}

fn narrow(
    table: Table<'_>,
    name: &str,
    [min, max]: [f64; 2],
    joints: &mut [JointRange],
) -> Result<(), Problem> {
    let short = |joint: &JointRange| joint.name.rsplit('.').next().unwrap_or_default().to_lowercase();
    let names: Vec<String> = joints.iter().map(short).collect();
    let joint = joints.iter_mut().find(|joint| short(joint) == name).ok_or_else(|| {
        let advice = suggestion(name, names.iter().map(String::as_str));
        table.problem(name, format!("there is no joint `{}`", excerpt(name))).remedy(advice)
    })?;
    if min >= max || min < joint.min || max > joint.max {
        let remedy = format!(
            "give the least and the greatest angle in radians, within {} to {}",
            joint.min, joint.max
        );
        return Err(table.problem(name, format!("{min} to {max} is no range for {name}")).remedy(remedy));
    }
    (joint.min, joint.max) = (min, max);
    Ok(())
}
