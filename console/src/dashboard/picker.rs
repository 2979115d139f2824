//! What `phy-console` shows with no arguments: the built-in scenarios and the recent workspaces.

use std::ffi::OsString;
use std::sync::{Arc, mpsc};

use crossterm::event::{Event, KeyCode, KeyEventKind};
use phy_sim::Scenario;
use phy_workspaces::Workspace;
use phy_workspaces::control;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Layout;
use ratatui::style::{Modifier, Style};
use ratatui::text::Line;
use ratatui::widgets::{Block, Widget};

use super::content::text::{cell, span};
use super::content::{Row, Rows};
use super::global_estop::GlobalEstop;
use super::message::Message;
use super::model::Viewport;
use super::opening::Graphics;
use super::palette::{ACCENT, CAUTION, Depth, QUIET, STRONG};
use super::terminal::Screen;
use super::view::list;
use crate::exit::Failure;
use crate::host::{self, Stage, recent};

const NAME_CELLS: usize = 18;

struct Choice {
    heading: &'static str,
    name: String,
    detail: String,
    /// Each key, its word, and the command line that it stands for. The first is Enter.
    ways: Vec<(KeyCode, &'static str, Vec<OsString>)>,
}

struct Picker {
    choices: Vec<Choice>,
    chosen: usize,
    viewport: Viewport,
    notice: Option<String>,
}

/// The arguments of the command that was chosen; `None` if the user quit.
pub(crate) fn pick() -> Result<Option<Vec<OsString>>, Failure> {
    let (messages, inbox) = mpsc::channel();
    let mut picker = Picker::new(choices());
    let guard = Arc::new(GlobalEstop { workspace: None, messages: messages.clone() });
    let mut screen = Screen::enter(guard, Graphics::Blocks, &messages)?;
    let (depth, mut inputs) = (Depth::of_terminal(), 0);
    let draw = |picker: &mut Picker, frame: &mut Frame<'_>| {
        picker.draw(frame, depth);
        if !crate::terminal_kind::is_utf8() {
            super::view::ascii::apply(frame.buffer_mut());
        }
        Vec::new()
    };
    while screen.draw(|frame| draw(&mut picker, frame)).is_ok() {
        match inbox.recv() {
            Ok(Message::Input(event, _)) => {
                inputs += 1;
                screen.sync_keys(inputs, super::terminal::SpaceKey::NoField);
                if let Some(ending) = picker.take(&event) {
                    return Ok(ending);
                }
            }
            Ok(Message::Notice(text)) => picker.notice = Some(text),
            Ok(Message::Quit) | Err(_) => break,
            Ok(_) => {}
        }
    }
    Ok(None)
}

fn choices() -> Vec<Choice> {
    let running = control::running_workspaces();
    let scenarios = Scenario::built_in_names().flat_map(|name| Scenario::load(name.as_ref()));
    let ended = recent::workspaces()
        .into_iter()
        .filter(|workspace| running.iter().all(|other| other.root() != workspace.root()));
    let workspaces = running.iter().map(|workspace| of_workspace(workspace, true));
    scenarios
        .map(|scenario| of_scenario(&scenario))
        .chain([practice()])
        .chain(workspaces)
        .chain(ended.map(|workspace| of_workspace(&workspace, false)))
        .collect()
}

fn of_scenario(scenario: &Scenario) -> Choice {
    let line = |more: &[&str]| ["--sim", scenario.name()].iter().chain(more).map(OsString::from).collect();
    Choice {
        heading: "Scenarios",
        name: scenario.name().to_owned(),
        detail: scenario.instruction().to_owned(),
        ways: vec![
            (KeyCode::Enter, "play", line(&[])),
            (KeyCode::Char('t'), "present", line(&["--present"])),
        ],
    }
}

fn practice() -> Choice {
    Choice {
        heading: "Robots",
        name: "practice arm".to_owned(),
        detail: "An emulated SO-101 with a camera, under its real driver".to_owned(),
        ways: vec![(KeyCode::Enter, "start", vec!["--practice".into()])],
    }
}

fn of_workspace(workspace: &Workspace, is_running: bool) -> Choice {
    let root = workspace.root();
    let attach = (KeyCode::Enter, "attach", vec!["--workspace".into(), root.into()]);
    let stored = Stage::stored(workspace).ok();
    let task = stored.as_ref().and_then(|(stage, journal)| journal.task(stage.scenario.name()).ok()?);
    let state = task.as_ref().map_or("", |task| match task.state.is_final() || is_running {
        true => task.state.as_str(),
        false => "unfinished",
    });
    let ways = match &stored {
        Some(_) if !is_running => {
            let resume =
                vec!["--sim".into(), workspace.scenario_file().into(), "--workspace".into(), root.into()];
            vec![
                (KeyCode::Enter, "replay", vec!["replay".into(), root.into()]),
                (KeyCode::Char('r'), "resume", resume),
            ]
        }
        None if !is_running && host::holds_real_run(workspace) => {
            vec![attach, (KeyCode::Char('r'), "replay", vec!["replay".into(), root.into()])]
        }
        _ => vec![attach],
    };
    let home =
        std::env::home_dir().and_then(|home| Some(format!("~/{}", root.strip_prefix(home).ok()?.display())));
    let folder = root.file_name().unwrap_or_default().to_string_lossy();
    Choice {
        heading: if is_running { "Running" } else { "Recent" },
        name: stored.map_or(folder.into_owned(), |(stage, _)| stage.scenario.name().to_owned()),
        detail: format!("{state:<11}{}", home.unwrap_or_else(|| root.display().to_string())),
        ways,
    }
}

impl Picker {
    fn new(choices: Vec<Choice>) -> Self {
        Self { choices, chosen: 0, viewport: Viewport::default(), notice: None }
    }

    /// `Some` once it is over.
    fn take(&mut self, event: &Event) -> Option<Option<Vec<OsString>>> {
        let key = event.as_key_event().filter(|key| key.kind != KeyEventKind::Release)?.code;
        let by = match key {
            KeyCode::Char('q') => return Some(None),
            KeyCode::Up | KeyCode::Char('k') => -1,
            KeyCode::Down | KeyCode::Char('j') => 1,
            KeyCode::Home | KeyCode::PageUp => isize::MIN,
            KeyCode::End | KeyCode::PageDown => isize::MAX,
            _ => {
                let way = self.choices.get(self.chosen)?.ways.iter().find(|(bound, ..)| *bound == key)?;
                return Some(Some(way.2.clone()));
            }
        };
        (self.chosen, self.notice) =
            (self.chosen.saturating_add_signed(by).min(self.choices.len().saturating_sub(1)), None);
        None
    }

    fn draw(&mut self, frame: &mut Frame<'_>, depth: Depth) {
        let [top, body, bottom] = Layout::vertical([Length(1), Fill(1), Length(1)]).areas(frame.area());
        let (buffer, stop) = (frame.buffer_mut(), "SPACE or ^X: E-STOP all ");
        let title = cell(" phy-console", usize::from(top.width).saturating_sub(stop.len()), Style::new());
        Line::from(vec![title, stop.into()])
            .style(STRONG.add_modifier(Modifier::REVERSED))
            .render(top, buffer);
        let mut rows = Vec::new();
        for (index, choice) in self.choices.iter().enumerate() {
            if index == 0 || self.choices[index - 1].heading != choice.heading {
                rows.push(Row::line([span(choice.heading, ACCENT)]));
            }
            let head = [span("  ", QUIET), cell(&choice.name, NAME_CELLS, STRONG)];
            rows.push(Row::wrapped(head, span(&choice.detail, Style::new())).keyed(index.to_string()));
        }
        let block = Block::bordered().border_style(QUIET);
        self.viewport.choose(Some(self.chosen.to_string()));
        list::draw(&Rows::new(rows, ""), &mut self.viewport, block.inner(body), buffer);
        block.render(body, buffer);
        let ways = self.choices.get(self.chosen).into_iter().flat_map(|choice| &choice.ways);
        let hints = ways
            .map(|(key, word, _)| (key.to_string(), *word))
            .chain([("↑ ↓".into(), "choose"), ("q".into(), "quit")]);
        let hints = hints
            .flat_map(|(key, word)| [span(&format!(" {key}"), STRONG), span(&format!(" {word} "), QUIET)]);
        match &self.notice {
            Some(notice) => span(&format!(" ! {notice}"), CAUTION).render(bottom, buffer),
            None => Line::from_iter(hints).render(bottom, buffer),
        }
        depth.apply(buffer);
    }
}

#[cfg(test)]
mod tests {
    use ratatui::Terminal;
    use ratatui::backend::TestBackend;

    use super::*;

    #[test]
    fn screen() {
        let old = Choice {
            heading: "Recent",
            name: "实验\x1b[2J".into(),
            detail: "succeeded  ~/lab".into(),
            ways: vec![(KeyCode::Enter, "replay", vec!["replay".into()])],
        };
        let mut picker = Picker::new(vec![of_scenario(&Scenario::load("ph_rainbow".as_ref()).unwrap()), old]);
        let mut terminal = Terminal::new(TestBackend::new(80, 24)).unwrap();
        terminal.draw(|frame| picker.draw(frame, Depth::None)).unwrap();
        insta::assert_snapshot!("picker", terminal.backend());
        let keys = [KeyCode::Down, KeyCode::Down, KeyCode::Char('t'), KeyCode::Enter];
        assert_eq!(
            keys.map(|key| picker.take(&Event::Key(key.into()))),
            [None, None, None, Some(Some(vec!["replay".into()]))]
        );
    }
}
