//! `emulate`: a robot to practise on, until SIGTERM or Ctrl-C.

use std::fs::File;
use std::io::{BufRead, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use phy_drivers::so101::{self, Calibrator, Setup, Stance};
use phy_sim::emulator::{Emulator, Motor, ORDERS, ROBOT_FILE, Rig};
use phy_watchdog::hardware::RobotFile;
use phy_workspaces::so101::width_m;
use phy_workspaces::{AtPath, Problem, store, text};

use crate::exit::{Exit, Failure};
use crate::{cli, host, output};

fn read_rig(robot_file: &Path, port: &Path) -> Result<Rig, Problem> {
    let file = RobotFile::load(robot_file)?;
    let setup = Setup::read(&file)?;
    if setup.port() != port {
        return Err(file
            .problem("port", "this file is not for an emulated arm")
            .remedy("choose another folder, or write `port = \"port\"`"));
    }
    let motor = |so101::Motor { id, drive_mode, homing_offset, range_min, range_max, .. }| Motor {
        id,
        drive_mode,
        homing_offset,
        range_min,
        range_max,
    };
    let (base, table_z) = setup.stand();
    Ok(Rig { motors: setup.motors().map(motor), base, table_z, nodes: setup.nodes().cloned().collect() })
}

/// What `calibrate` would find.
fn store_cameras(emulator: &mut Emulator, file: &RobotFile) -> Result<(), Problem> {
    let ([joints @ .., jaw], calibrator) = (emulator.angles(), Calibrator::new(file)?);
    let stance = Stance { joints: joints.to_vec(), width_m: width_m(jaw) };
    emulator.pictures().iter().try_for_each(|(name, image)| calibrator.store_exact(name, image, &stance))
}

fn open(folder: &Path) -> Result<Emulator, Problem> {
    let is_new = !folder.join(ROBOT_FILE).exists();
    let mut emulator = Emulator::open(folder, read_rig)?;
    if is_new {
        store_cameras(&mut emulator, &RobotFile::load(&folder.join(ROBOT_FILE))?)?;
    }
    Ok(emulator)
}

/// It lasts as long as this process. Returns its robot file, which is kept so that the stop test and teaching are too.
pub(super) fn start_practice_arm() -> Result<PathBuf, Problem> {
    let homeless =
        || Problem::new("there is no home folder").remedy("use `phy-console emulate so101 --dir DIR`");
    let folder = store::data_folder().ok_or_else(homeless)?.join("practice");
    let mut emulator = open(&folder)?;
    std::thread::spawn(move || {
        loop {
            emulator.serve(|_| {});
        }
    });
    Ok(folder.join(ROBOT_FILE))
}

pub(super) fn run(options: &cli::Emulate) -> Result<Exit, Failure> {
    let folder = options.dir.clone().unwrap_or_else(|| {
        std::env::temp_dir().join(format!("phy-console-{}-{}", options.model, text::fresh_id()))
    });
    let (sender, lines) = mpsc::channel();
    let signalled = sender.clone();
    host::on_signal(move |_| signalled.send(None).unwrap_or(()))?;
    // A job in the background that read its terminal would be suspended.
    if rustix::termios::tcgetpgrp(std::io::stdin())
        .ok()
        .is_none_or(|group| group == rustix::process::getpgrp())
    {
        std::thread::spawn(move || {
            std::io::stdin()
                .lock()
                .split(b'\n')
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(Some(line)))
        });
    }
    let mut log = options.log.as_ref().map(|path| File::create(path).at_path("write", path)).transpose()?;
    let mut emulator = open(&folder)?;
    options.fault.iter().try_for_each(|fault| emulator.obey(fault).map(drop)).map_err(Failure::bad_input)?;

    output::say(&format!(
        "an emulated SO-101 is on {}",
        emulator.device().unwrap_or("no port".as_ref()).display()
    ));
    output::say(&format!(
        "in another terminal: phy-console --robot {}",
        text::shell_word(folder.join(ROBOT_FILE))
    ));
    output::say("type a fault here; a JOINT is a name, or 1 to 6:");
    ORDERS.iter().for_each(|(usage, effect)| output::say(&format!("  {usage:<24}{effect}")));
    loop {
        emulator.serve(|frame| {
            if let Some(log) = &mut log {
                let line: String =
                    frame.iter().map(|byte| format!("{byte:02x}")).chain(["\n".to_owned()]).collect();
                let _ = log.write_all(line.as_bytes());
            }
        });
        match lines.try_recv() {
            Ok(None) => return Ok(Exit::Done),
            Ok(Some(line)) if !line.trim_ascii().is_empty() => output::say(
                &emulator.obey(&String::from_utf8_lossy(&line)).unwrap_or_else(|why| format!("error: {why}")),
            ),
            _ => {}
        }
    }
}
