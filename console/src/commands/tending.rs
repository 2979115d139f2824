//! `teach` and `torque-off`, and a robot's questions with no dashboard.

use std::io::IsTerminal;
use std::path::Path;
use std::time::Duration;

use phy_watchdog::hardware::RobotFile;
use phy_workspaces::control::{Client, LinkError, Steer, Tending};

use super::{choose_robot, serving};
use crate::exit::{Exit, Failure};
use crate::host::guard::Guard;
use crate::{Registry, cli, output};

const PERIOD: Duration = Duration::from_millis(50);

fn tend(
    folder: &Path,
    robot: Option<&str>,
    tending: impl FnOnce(&str) -> Result<Tending, Failure>,
) -> Result<Exit, Failure> {
    let workspace = super::open(folder)?;
    let robot = choose_robot(&workspace, robot)?;
    let (_, mut client) = serving(&workspace, robot)?;
    let tending = tending(&robot.id)?;
    client
        .steer(&Steer::Tend { robot: robot.id.clone(), tending: tending.clone() })
        .and_then(|()| client.receive())?;
    output::say(&format!("{}: {tending}", robot.id));
    Ok(Exit::Done)
}

pub(super) fn teach(options: &cli::Teach) -> Result<Exit, Failure> {
    let text = options.words.join(" ");
    let tending = if options.forget {
        Tending::Forget { name: text }
    } else {
        Tending::Teach(text.parse().map_err(Failure::bad_input)?)
    };
    tend(&options.at.workspace, options.robot.as_deref(), |_| Ok(tending))
}

pub(super) fn torque_off(options: &cli::TorqueOff, registry: &Registry) -> Result<Exit, Failure> {
    let confirmed = |robot: &str| match options.yes {
        false if !std::io::stdin().is_terminal() => {
            Err(Failure::bad_input(format!("{robot} would fall; support it, and pass --yes")))
        }
        false if ask(&format!("{robot} will fall, with what it holds. Is it supported?")) != Some(true) => {
            Err(Failure::failed("the torque stays on"))
        }
        _ => Ok(Tending::TorqueOff),
    };
    if let Some(folder) = &options.workspace {
        return tend(folder, options.robot.as_deref(), confirmed);
    }
    let file =
        RobotFile::load(options.robot.as_deref().unwrap_or_default().as_ref()).map_err(Failure::bad_input)?;
    if let Some(Guard { mut client, .. }) = Guard::of(&file) {
        let steer = Steer::Tend { robot: file.id().to_owned(), tending: confirmed(file.id())? };
        client.steer(&steer).and_then(|()| client.receive())?;
        output::say(&format!("{}: {}", file.id(), Tending::TorqueOff));
        return Ok(Exit::Done);
    }
    let mut driver = registry.open_robot(&file).map_err(|unusable| {
        let failure = Failure::from(unusable);
        Failure { message: format!("{}. If in doubt, cut its power", failure.message), ..failure }
    })?;
    driver.tend(0, &confirmed(file.id())?).map_err(Failure::failed)?;
    output::say(&format!("{}: {}", file.id(), Tending::TorqueOff));
    Ok(Exit::Done)
}

/// `None` at the end of the input.
pub(super) fn ask(question: &str) -> Option<bool> {
    loop {
        output::warn(&format!("{question} [y/n]"));
        let mut line = String::new();
        std::io::stdin().read_line(&mut line).ok().filter(|count| *count > 0)?;
        match line.trim().to_lowercase().as_str() {
            "y" | "yes" => return Some(true),
            "n" | "no" => return Some(false),
            _ => {}
        }
    }
}

/// Puts the robots' questions to standard input for as long as the watchdog runs.
pub(super) fn relay_questions(socket: &Path) -> Result<(), LinkError> {
    let mut client = Client::connect(socket)?;
    let (status, mut asked) = (client.status()?, None);
    if status.speed.is_some() {
        return Ok(());
    }
    std::thread::spawn(move || {
        while let Ok((status, telemetry)) =
            client.status().and_then(|status| Ok((status, client.telemetry()?)))
        {
            let mut open = status.robots.into_iter().zip(telemetry.postures);
            let open = open.find_map(|(robot, posture)| Some((robot.id, robot.running, posture.question?)));
            if let Some((robot, _, question)) = open.clone().filter(|_| open != asked) {
                asked = open;
                let tending = Tending::Answer { is_yes: ask(&question), question };
                // A console may have answered first, or be there to.
                let _ = client.steer(&Steer::Tend { robot, tending }).and_then(|()| client.receive());
            }
            std::thread::sleep(PERIOD);
        }
    });
    Ok(())
}
