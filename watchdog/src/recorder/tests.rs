use std::fs::{self, File};
use std::path::Path;

use phy_hal::target::{ActionSpace, Frame};
use phy_workspaces::profile::Profile;
use phy_workspaces::recording::{INCOMPLETE_FILE, STEPS_FILE};

use super::*;

fn heading() -> Heading {
    let joints = ActionSpace::new(ActionSpace::JOINT_POSITION, 30.0).with("pan", -1.0, 1.0);
    Heading::new(&Profile::default(), "action", None, &joints, None)
}

fn sample(step: Step) -> Message {
    let sensed = Sensed::new(0, Frame::new);
    Message::Sample(Box::new(Sample { seconds: 0.0, taken: Instant::now(), unix_s: 0.0, step, sensed }))
}

fn planned() -> Step {
    Step::new(0, vec![0.0])
}

fn streamed() -> Step {
    planned().of_row(vec![0.0], false)
}

/// Gives the take's folder.
fn begin(writer: &mut Writer, id: usize, steps: Vec<Step>) -> PathBuf {
    writer.write(id, Message::Begin(Box::new(heading())));
    steps.into_iter().for_each(|step| writer.write(id, sample(step)));
    writer.takes[&id].folder.clone()
}

/// A file that is open only for reading fails each write, as a full disk does.
fn spoil(writer: &mut Writer, id: usize) {
    let files = writer.takes.get_mut(&id).unwrap();
    files.open.as_mut().unwrap()[0] = File::open(files.folder.join(STEPS_FILE)).unwrap();
}

/// Its steps, and whether it is marked as incomplete.
fn kept(folder: &Path) -> (usize, bool) {
    (
        fs::read_to_string(folder.join(STEPS_FILE)).unwrap().lines().count(),
        folder.join(INCOMPLETE_FILE).exists(),
    )
}

#[test]
fn a_recording_that_loses_a_step_keeps_the_earlier_ones_and_is_marked_alone() {
    let root = tempfile::tempdir().unwrap();
    let mut writer = Writer { folder: root.path().to_owned(), takes: HashMap::new() };
    let folders = [
        begin(&mut writer, 0, vec![streamed(); 2]),
        // A planned motion's last step is written only at its end.
        begin(&mut writer, 1, vec![planned(); 2]),
        begin(&mut writer, 2, vec![streamed(); 2]),
        begin(&mut writer, 3, vec![planned(); 2]),
    ];
    spoil(&mut writer, 0);
    spoil(&mut writer, 1);
    for _ in 0..2 {
        writer.write(0, sample(streamed()));
    }
    assert_eq!(kept(&folders[0]), (2, true), "marked at once, in case of a kill");
    for id in 0..4 {
        writer.write(id, Message::End { is_whole: id != 2 });
    }
    assert_eq!(folders.map(|folder| kept(&folder)), [(2, true), (1, true), (2, true), (2, false)]);
    assert!(writer.takes.is_empty());
}

#[test]
fn steps_that_cannot_be_written_do_not_hold_up_simulated_time() {
    let no_folder = tempfile::NamedTempFile::new().unwrap();
    let (messages, inbox) = mpsc::channel();
    messages.send((0, Message::Begin(Box::new(heading())))).unwrap();
    (0..MAX_PICTURED).for_each(|_| messages.send((0, sample(streamed()))).unwrap());
    drop(messages);
    let (waiting, wakes) = (AtomicUsize::new(MAX_PICTURED), std::cell::Cell::new(0));
    write_all(&inbox, no_folder.path().to_owned(), &waiting, || wakes.set(wakes.get() + 1));
    assert_eq!((waiting.into_inner(), wakes.get()), (0, 1));
}
