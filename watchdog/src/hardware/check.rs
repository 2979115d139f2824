//! What `check` asks of any robot once its link is open. It starts no command.

use std::collections::BTreeSet;

use phy_workspaces::Problem;

use super::RobotFile;
use crate::Driver;
use phy_hal::LimitWatch;
use phy_hal::MAX_STATE_AGE_S;

/// Long enough for a sensor that has stopped to show as stale.
const WATCH_S: f64 = 0.8;

/// Who measures a robot.
#[derive(Clone, Copy)]
pub enum Measured {
    Here,
    ByItsServer,
}

/// Each finding: what is as it should be, or a problem with its remedy.
pub fn check(file: &RobotFile, driver: &mut dyn Driver, measured: Measured) -> Vec<Result<String, Problem>> {
    let mut findings = match measured {
        Measured::ByItsServer => {
            vec![Ok("only its server measures it; the gate holds its commands to their parameters' limits"
                .to_owned())]
        }
        Measured::Here => vec![observations(driver), refs(driver), limits(driver)],
    };
    findings.extend(file.cameras().iter().map(|camera| {
        let frame = camera.take(&|| true).map_err(|why| {
            file.camera_problem(why).remedy("see that the URL or the command gives JPEG or PNG pictures")
        })?;
        Ok(format!("{} gives a picture of {}×{} pixels", camera.title(), frame.width, frame.height))
    }));
    let named =
        |problem: Problem| if problem.path.is_some() { problem } else { problem.in_file(file.path()) };
    findings.into_iter().map(|finding| finding.map_err(named)).collect()
}

fn observations(driver: &mut dyn Driver) -> Result<String, Problem> {
    let (clock, remedy) = (driver.clock(), "mend that, and check again");
    for _ in 0..clock.ticks(WATCH_S) {
        std::thread::sleep(clock.tick);
        driver.tick().map_err(|fault| Problem::new(fault.0).remedy("check its power and its link"))?;
        // Some last only a tick.
        driver.state(0).alarm.iter().try_for_each(|alarm| Err(Problem::new(alarm).remedy(remedy)))?;
    }
    let state = driver.state(0);
    if clock.seconds(driver.now().saturating_sub(state.tick)) > MAX_STATE_AGE_S {
        return Err(Problem::new("its state is stale").remedy("see that its sensors still report"));
    }
    match &state.warning {
        Some(trouble) => Err(Problem::new(trouble).remedy(remedy)),
        None => Ok("its observations are fresh".to_owned()),
    }
}

fn refs(driver: &dyn Driver) -> Result<String, Problem> {
    let (scene, mut seen) = (driver.scene(), BTreeSet::new());
    let ids: Vec<&str> =
        scene.robots.keys().chain(scene.nodes.iter().map(|node| &node.id)).map(String::as_str).collect();
    match ids.iter().find(|id| !seen.insert(**id)) {
        Some(twice) => {
            Err(Problem::new(format!("the ref `{twice}` is used twice")).remedy("rename one of them"))
        }
        None => Ok(format!("its refs are unique: {}", ids.join(", "))),
    }
}

fn limits(driver: &dyn Driver) -> Result<String, Problem> {
    for profile in driver.profiles() {
        let limits = &profile.limits;
        if limits.base_speed_m_s.or(limits.tool_speed_m_s).is_none() && limits.joints.is_empty() {
            return Err(
                Problem::new("it has no limit of speed or of joints").remedy("its driver must declare some")
            );
        }
        LimitWatch::new(&profile, driver.state(0), 0.0).check_place(driver.state(0)).map_err(|broken| {
            Problem::new(format!("as it stands, {broken}")).remedy("move it back in, or correct [limits]")
        })?;
    }
    Ok("it stands within its limits".to_owned())
}
