use phy_watchdog::Driver;
use phy_workspaces::action::{Action, Outcome, Status as ActionStatus};
use phy_workspaces::control::{Presence, RobotStatus, Speed, Status, Stop};
use phy_workspaces::files::queue::Entry;
use phy_workspaces::files::sessions;
use phy_workspaces::task::{Priority, Remark, Task, TaskState, Tone};
use phy_workspaces::{Workspace, store};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::style::{Color, Modifier};

use super::*;
use crate::dashboard::Role;
use crate::dashboard::model::Dialog;

fn model() -> Model {
    let scenario = phy_sim::Scenario::load("ph_rainbow".as_ref()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let workspace = Workspace::create(folder.path(), &scenario.robot_ids()).unwrap();
    let mut model = Model::new(&workspace, Role::Supervisor);
    let simulator = phy_sim::Simulator::new(&scenario, 1);
    (model.scene.value, model.figure) = (simulator.scene(), simulator.figure());
    let mut task =
        Task::new(scenario.name(), scenario.instruction(), scenario.goals().to_vec(), Priority::High);
    task.state = TaskState::Running;
    store::write(&workspace.sessions_file(), "").unwrap();
    for session in [&Task::new("later", "inspect rack", Vec::new(), Priority::Low), &task] {
        sessions::publish(&workspace.sessions_file(), session).unwrap();
    }
    (model.task, model.sessions.value) = (Some(task), sessions::read(&workspace.sessions_file()).unwrap());
    let remark = |speaker: &str, text: &str, tone| Remark {
        seconds: 0.0,
        speaker: speaker.into(),
        text: text.into(),
        tone,
    };
    model.remarks = [
        remark("you", "用实验室里的试剂配制并验证六级酸碱彩虹，每一支试管都要测量。", Tone::Plain),
        remark("critic", "shelf_b is out of reach for dog\x1b[2J\u{202e}", Tone::Bad),
    ]
    .into();
    model.queues[0].1.value =
        [ActionStatus::Completed, ActionStatus::Failed, ActionStatus::Running, ActionStatus::Pending]
            .map(|status| {
                let mut entry = Entry::pending(Action { action_type: "observe".into(), ..Action::default() });
                entry.show(&Outcome::new(status, "no view"));
                entry
            })
            .into();
    model.lessons.value = vec!["pick: it is 1.40 m high".into()];
    let dog = RobotStatus {
        id: "dog".into(),
        pose: [0.5, -1.5, 1.0],
        progress: Some(0.6),
        ..RobotStatus::default()
    };
    model.status = Some(Status {
        watchdog: Presence::Running,
        speed: Some(Speed::Times(4.0)),
        seconds: 192.0,
        robots: vec![dog],
        ..Status::default()
    });
    model
}

fn render(model: &mut Model, width: u16, height: u16, depth: Depth) -> TestBackend {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal.draw(|frame| draw(frame, model, depth)).unwrap();
    terminal.backend().clone()
}

fn stop(model: &mut Model, confirmed: bool) {
    let status = model.status.as_mut().unwrap();
    (status.estop, status.paused) = (true, true);
    status.stop = Some(Stop { source: "Space".into(), at: "2026-01-01T10:00:00Z".into(), confirmed });
}

#[test]
fn screens() {
    let mut model = model();
    insta::assert_snapshot!("wide", render(&mut model, 120, 36, Depth::None));
    insta::assert_snapshot!("narrow", render(&mut model, 80, 24, Depth::None));
    (model.viewpoint.mode, model.typing) = (Mode::Orbit, Some(Purpose::Instruction));
    model.instruction.set("把 tube_3 调到 pH 6");
    model.filter.set("!彩虹");
    insta::assert_snapshot!("typing_beside_the_3d_view", render(&mut model, 80, 24, Depth::None));
    model.typing = None;
    stop(&mut model, true);
    model.dialog = Some(Dialog::Help);
    insta::assert_snapshot!("stopped_with_help", render(&mut model, 80, 24, Depth::None));
}

#[test]
fn the_banner_says_stopped_only_once_that_is_confirmed() {
    let mut model = model();
    let banner =
        |model: &mut Model| render(model, 80, 24, Depth::None).to_string().lines().next().unwrap().to_owned();
    model.is_stop_unanswered = true;
    assert!(banner(&mut model).contains("STOPPING"));
    stop(&mut model, false);
    assert!(banner(&mut model).contains("STOPPING"));
    model.silent_s = 2;
    assert!(banner(&mut model).contains("STOP UNCONFIRMED"));
    stop(&mut model, true);
    assert!(banner(&mut model).contains("STOPPED"));
}

#[test]
fn with_no_colour_the_banner_still_stands_out() {
    let backend = render(&mut model(), 120, 36, Depth::None);
    assert!(backend.buffer().content.iter().all(|cell| cell.fg == Color::Reset && cell.bg == Color::Reset));
    assert!(
        (0..120).all(|x| backend.buffer()[(x, 0)].modifier.contains(Modifier::REVERSED | Modifier::BOLD))
    );
}

#[test]
fn no_size_panics_and_the_banner_always_shows() {
    let mut model = model();
    model.instruction.set(&"机".repeat(200));
    model.remarks[1].text = "x".repeat(1 << 20);
    for (width, height) in [0, 1, 2, 20, 59, 60, 80, 110, 250]
        .into_iter()
        .flat_map(|width| [0, 1, 2, 3, 14, 24, 30, 70].map(|height| (width, height)))
    {
        for (pane, dialog) in Pane::ALL
            .into_iter()
            .zip([None, Some(Dialog::Help), Some(Dialog::ConfirmReset)].into_iter().cycle())
        {
            (model.focus, model.side, model.dialog) = (pane, pane, dialog);
            model.viewpoint.next_mode(2);
            model.typing = dialog.map(|_| Purpose::Instruction);
            model.viewports[pane as usize].scrolled_to = Some(usize::from(width % 3));
            let screen = render(&mut model, width, height, Depth::Sixteen);
            assert!(
                width < 20 || height == 0 || screen.to_string().lines().next().unwrap().contains("RUNNING"),
                "{width}×{height}"
            );
        }
    }
}
