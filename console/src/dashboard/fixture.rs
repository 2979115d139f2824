//! A model in the middle of a task, for the tests of the model and the view.

use std::time::Instant;

use crossterm::event::{Event, KeyCode};
use phy_watchdog::Driver;
use phy_workspaces::Workspace;
use phy_workspaces::action::{Action, Outcome, Status as ActionStatus};
use phy_workspaces::chronicle::{self, Dated};
use phy_workspaces::control::{Presence, RobotStatus, Speed, Status, Stop, Telemetry};
use phy_workspaces::files::queue::{Entry, Queue};
use phy_workspaces::files::{lessons, sessions};
use phy_workspaces::task::{
    Check, Decision, Finding, Priority, Remark, Step, Task, TaskState, Tone, Verdict,
};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use serde_json::{Value, json};

use super::language::Language;
use super::message::{Message, Read, Update};
use super::model::Model;
use super::palette::Depth;
use super::{Graphics, Opening, Role, view};

pub(super) fn action(id: &str, action_type: &str, parameters: Value) -> Action {
    let parameters = parameters.as_object().unwrap().clone();
    Action { id: id.into(), action_type: action_type.into(), parameters, ..Action::default() }
}

fn record(task: &Task) -> Vec<Dated> {
    let steps = [
        ("dog", action("a0", "pick", json!({"object": "naoh"})), "bring naoh to bench"),
        ("arms", action("a1", "measure_ph", json!({"target": "tube_6"})), "check tube_6"),
        ("dog", action("a2", "navigate_to", json!({"x": 1.0, "y": 0.5})), "clear the way"),
    ];
    let steps = steps.map(|(robot, Action { action_type, parameters, .. }, purpose)| Step {
        robot: robot.into(),
        action_type,
        parameters,
        needs: Vec::new(),
        purpose: purpose.into(),
        goal: (robot == "arms").then(|| task.goals[5].id.clone()),
        is_from_model: false,
    });
    let measured =
        Outcome { effect: [("ph".to_owned(), 10.2)].into(), ..Outcome::completed("tube_6 reads pH 10.20") };
    let outcomes = [Outcome::failed("no view"), measured, Outcome::new(ActionStatus::Pending, "")];
    let progress = outcomes.into_iter().enumerate().map(|(index, outcome)| chronicle::Entry::Step {
        plan: 2,
        index,
        id: Some(format!("a{index}")),
        review: Some("within its limits".into()),
        outcome,
    });
    let check = Check {
        goal: task.goals[5].id.clone(),
        finding: Finding::Missed,
        measured: Some(10.2),
        note: "pH 10.20, want 11".into(),
        added_ml: Default::default(),
    };
    let plan = chronicle::Entry::Plan {
        task: task.id.clone(),
        revision: 1,
        reason: "more base".into(),
        is_search: false,
        steps: steps.into(),
    };
    let verdict = Verdict { decision: Decision::ReplanRequired, checks: vec![check] };
    let entries = [chronicle::Entry::Task { task: task.clone() }, plan].into_iter().chain(progress);
    let entries = entries.chain([chronicle::Entry::Verdict { task: task.id.clone(), verdict }]);
    entries.zip(1..).map(|(entry, number)| Dated { number, seconds: 100.0, entry }).collect()
}

pub(super) fn model(role: Role) -> Model {
    let scenario = phy_sim::Scenario::load("ph_rainbow".as_ref()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let workspace = Workspace::create(folder.path(), &scenario.robot_ids()).unwrap();
    let mut model = Model::new(
        &workspace,
        role,
        Opening {
            is_presenting: false,
            language: Language::English,
            graphics: Graphics::Auto,
            is_practice: false,
        },
    );
    let dog = RobotStatus {
        id: "dog".into(),
        pose: [0.5, -1.5, 1.0],
        running: Some("a2".into()),
        progress: Some(0.6),
        ..RobotStatus::default()
    };
    let status = Status {
        watchdog: Presence::Running,
        speed: Some(Speed::Times(4.0)),
        seconds: 192.0,
        robots: vec![dog],
        ..Status::default()
    };
    let simulator = phy_sim::Simulator::new(&scenario, 1);
    model.update(Message::Status(Box::new(status), None));
    model.update(Message::Figure(simulator.figure().map(Into::into)));

    let mut task =
        Task::new(scenario.name(), scenario.instruction(), scenario.goals().to_vec(), Priority::High);
    task.state = TaskState::Running;
    let later =
        sessions::with_task("", &Task::new("later", "inspect rack", Vec::new(), Priority::Low)).unwrap();
    let remark = |speaker: &str, text: &str, tone| Remark {
        seconds: 0.0,
        speaker: speaker.into(),
        text: text.into(),
        tone,
    };
    let remarks = vec![
        remark("you", "用实验室里的试剂配制并验证六级酸碱彩虹，每一支试管都要测量。", Tone::Plain),
        remark("critic", "shelf_b is out of reach for dog\x1b[2J\u{202e}", Tone::Bad),
    ];
    let mut queue = Queue::default();
    for (index, status) in
        [ActionStatus::Failed, ActionStatus::Completed, ActionStatus::Running, ActionStatus::Pending]
            .into_iter()
            .enumerate()
    {
        let mut entry = Entry::pending(action(&format!("a{index}"), "observe", json!({})));
        entry.show(&Outcome::new(status, "no view"));
        queue.entries.push(entry);
    }
    let lessons = "# Lessons Learned\n\n## Failed Action Attempt\n- **Action**: pick\n- **Critic Rejection**: it is 1.40 m high\n";
    let updates = [
        Update::Scene(Read::of(String::new(), |_| Ok(simulator.scene()))),
        Update::Sessions(Read::of(sessions::with_task(&later, &task).unwrap(), sessions::parse)),
        Update::Queue(0, Read::of(queue.render(), |_| Ok(queue.entries))),
        Update::Lessons(Read::of(lessons.into(), lessons::notes)),
        Update::Journal { remarks, entries: record(&task), is_whole: false },
    ];
    let profiles = simulator.profiles().into_iter().map(|profile| Update::Profile(Box::new(profile)));
    updates.into_iter().chain(profiles).for_each(|update| model.update(Message::Feed(Box::new(update))));
    model
}

impl Model {
    pub(super) fn press_key(&mut self, key: KeyCode) {
        self.update(Message::Input(Event::Key(key.into()), Instant::now()));
    }

    /// A frame is drawn before each key, as it would be for a person.
    pub(super) fn press_keys(&mut self, keys: &str) {
        for letter in keys.chars() {
            self.render(120, 40, Depth::None);
            self.press_key(match letter {
                '\n' => KeyCode::Enter,
                '\t' => KeyCode::Tab,
                '\x1b' => KeyCode::Esc,
                '↑' => KeyCode::Up,
                '↓' => KeyCode::Down,
                '←' => KeyCode::Left,
                '→' => KeyCode::Right,
                _ => KeyCode::Char(letter),
            });
        }
    }

    pub(super) fn render(&mut self, width: u16, height: u16, depth: Depth) -> TestBackend {
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        terminal.draw(|frame| view::draw(frame, self, depth)).unwrap();
        terminal.backend().clone()
    }

    pub(super) fn latch(&mut self, confirmed: bool) {
        let status = self.link.status.as_mut().unwrap();
        (status.estop, status.paused) = (true, true);
        status.stop = Some(Stop { source: "Space".into(), at: "2026-01-01T10:00:00Z".into(), confirmed });
    }

    pub(super) fn be_asked(&mut self, id: &str) {
        let mut telemetry = Telemetry::default();
        telemetry.needs_approval = true;
        telemetry.asks = vec![("dog".into(), action(id, "navigate_to", json!({"x": 1.0, "y": 0.5})))];
        self.update(Message::Telemetry(Box::new(telemetry)));
    }
}
