//! `calibrate`: finds the places of an arm's cameras by moving the arm, with an operator at the stop key.

mod keys;
mod operator;

use std::io::IsTerminal;
use std::sync::Arc;

use phy_drivers::so101::{Calibrator, Stance, mounts_file};
use phy_perception::plane::Wave;
use phy_watchdog::hardware::{Camera, Frame, RobotFile};
use phy_watchdog::{Attendance, Ingress, Settings, Watchdog, locked};
use phy_workspaces::action::Status;
use phy_workspaces::control::{Request, Speed};
use phy_workspaces::profile::PARK;
use phy_workspaces::text::{excerpt, suggestion};
use serde_json::json;

use self::keys::Keys;
use self::operator::Operator;
use super::guarding;
use crate::exit::{Exit, Failure};
use crate::host::Fleet;
use crate::host::guard::{self, Takeover};
use crate::{Registry, cli, logging, output};

/// The arm at rest, and each camera's picture of it.
struct Still {
    stance: Stance,
    frames: Vec<Arc<Frame>>,
}

pub(super) fn run(options: &cli::Calibrate, registry: &Registry) -> Result<Exit, Failure> {
    let fleet = Fleet::load(std::slice::from_ref(&options.robot), options.workspace.as_deref())?;
    let file = &fleet.files[0];
    let cameras = choose_cameras(file, options.camera.as_deref())?;
    let calibrator = Calibrator::new(file).map_err(Failure::bad_input)?;
    if !std::io::stdin().is_terminal() {
        return Err(Failure::bad_input("calibrate moves the arm, so it needs a terminal for its stop key"));
    }
    take_frames(&cameras)?;

    // The watchdog is in this process, since a webcam has only one reader at a time.
    let takeover = Takeover::begin(&fleet)?;
    let (drivers, workspace) = (fleet.open_drivers(registry)?, fleet.workspace()?);
    logging::start(&workspace, "watchdog");
    let mut settings = Settings::new(Ingress::Open, Speed::Times(1.0));
    (settings.attendance, settings.refuses_harm) = (Some(Attendance::Supervised), true);
    let watchdog = Watchdog::start(&workspace, drivers, &settings).map_err(Failure::failed)?;
    takeover.complete();
    let (link, stopper) = (watchdog.connect(), std::sync::Mutex::new(watchdog.connect()));
    let stop = move |source: &str| locked(&stopper).0.send(Request::Stop { source: source.to_owned() });
    let ended = Keys::listen(stop).and_then(|keys| {
        let mut operator = Operator::take_control(&link, &keys, &workspace, file.id())?;
        calibrate(&mut operator, &calibrator, file, &cameras)
    });
    link.0.send(Request::Shutdown);
    watchdog.wait();
    if guarding::is_any_holding(&link.0) {
        guard::leave_guard(workspace.root(), &[guard::full_name(file)])?;
    }
    ended
}

fn choose_cameras<'a>(file: &'a RobotFile, name: Option<&str>) -> Result<Vec<&'a Camera>, Failure> {
    let chosen = Vec::from_iter(file.cameras().iter().filter(|it| name.is_none_or(|name| it.name() == name)));
    Err(Failure::bad_input(match name {
        _ if file.driver() != "so101" => file.problem("driver", "only an SO-101 can calibrate its cameras"),
        _ if !chosen.is_empty() => return Ok(chosen),
        Some(name) if !file.cameras().is_empty() => file
            .camera_problem(format!("there is no camera `{}`", excerpt(name)))
            .remedy(suggestion(name, file.cameras().iter().map(Camera::name))),
        _ => file.camera_problem("this robot has no camera").remedy("add one as [camera]"),
    }))
}

fn take_frames(cameras: &[&Camera]) -> Result<Vec<Arc<Frame>>, Failure> {
    cameras.iter().map(|camera| camera.take_live(&|| true).map_err(Failure::failed)).collect()
}

fn calibrate(
    operator: &mut Operator<'_>,
    calibrator: &Calibrator<'_>,
    file: &RobotFile,
    cameras: &[&Camera],
) -> Result<Exit, Failure> {
    let (stations, mut percents) = (calibrator.stations(), calibrator.percents());
    operator.pass_stop_test()?;
    operator.get_leave(&format!(
        "{} will go to {} places, 7 to 13 cm over the table and up to 31 cm out, and open and close its gripper at each. \
         Clear that space, and keep out of the picture. Space stops it.",
        file.id(),
        stations.len()
    ))?;
    let mut waves: Vec<Vec<Wave>> = cameras.iter().map(|_| Vec::new()).collect();
    let mut last = None;
    for (index, (place, roll)) in stations.iter().enumerate() {
        let heading = format!("{} of {}, at {place}", index + 1, stations.len());
        let moved = operator.act("move_to", &json!({"x": place.x, "y": place.y, "z": place.z}))?;
        if moved.status != Status::Completed {
            output::say(&format!("{heading}: left out. {}", moved.result));
            continue;
        }
        // A wrist that may not turn so far is as good as it is.
        operator.act("move_joints", &json!({"wrist_roll": roll}))?;
        let mut stills =
            [take_still(operator, cameras, percents[0])?, take_still(operator, cameras, percents[1])?];
        if percents[0] > percents[1] {
            stills.reverse();
        }
        percents.reverse();
        let mut seen_by = Vec::new();
        for (camera, waves) in waves.iter_mut().enumerate() {
            let wave = calibrator.wave(stills.each_ref().map(|it| (&*it.frames[camera], &it.stance)));
            seen_by.extend(wave.is_some().then(|| cameras[camera].title()));
            waves.extend(wave);
        }
        let seen_by = if seen_by.is_empty() { "no camera".to_owned() } else { seen_by.join(" and ") };
        output::say(&format!("{heading}: {seen_by} saw the jaw move"));
        last = Some(percents[0].min(percents[1]));
    }
    let closed = last.ok_or_else(|| Failure::failed("the arm has reached none of the places"))?;
    let width_m = take_still(operator, &[], closed)?.stance.width_m;
    let parked = operator.act(PARK, &json!({}))?;
    output::say(&parked.result);
    let (stance, mut exit) = (Stance { joints: operator.joints(), width_m }, Exit::Done);
    for ((camera, waves), frame) in cameras.iter().zip(&waves).zip(take_frames(cameras)?) {
        match calibrator.finish(camera, waves, &frame, &stance) {
            Ok(report) => output::say(&format!("{report}; stored in {}", mounts_file(file).display())),
            Err(problem) => {
                output::warn(&format!("error: {problem}"));
                exit = Exit::Failed;
            }
        }
    }
    Ok(exit)
}

fn take_still(operator: &mut Operator<'_>, cameras: &[&Camera], percent: f64) -> Result<Still, Failure> {
    let outcome = operator.act("gripper", &json!({"percent": percent}))?;
    let width_m = outcome.effect.get("gripper_width_m").filter(|_| outcome.status == Status::Completed);
    let width_m = *width_m.ok_or_else(|| Failure::failed(&outcome.result))?;
    Ok(Still { frames: take_frames(cameras)?, stance: Stance { joints: operator.joints(), width_m } })
}
