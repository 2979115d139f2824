//! What each key and click does.

use crossterm::event::{Event, KeyCode, MouseEvent, MouseEventKind};
use phy_agent_core::COMMAND_WORDS;
use phy_workspaces::control::{Presence, Request, Speed};
use phy_workspaces::task::Priority;
use ratatui::layout::Position;

use super::{Dialog, Effect, Message, Model, Pane};
use crate::dashboard::Role;
use crate::dashboard::field::{Purpose, Typed};
use crate::dashboard::keys::{self, Intent};
use crate::dashboard::viewpoint::Mode;

const SPEEDS: [f64; 8] = [0.25, 0.5, 1.0, 1.5, 2.0, 4.0, 8.0, 16.0];

impl Model {
    pub(super) fn press(&mut self, key: KeyCode) -> Effect {
        match (self.dialog.take(), key) {
            (Some(Dialog::ConfirmReset), KeyCode::Char('y' | 'Y')) => return Effect::Send(Request::Reset),
            (Some(Dialog::ConfirmQuit), KeyCode::Char('y' | 'Y')) => return Effect::Quit,
            (Some(_), _) => return Effect::Redraw,
            (None, KeyCode::Char(digit @ '1'..='6')) => {
                self.focus_on(Pane::ALL[digit as usize - '1' as usize])
            }
            (None, _) => return keys::intent(key).map_or(Effect::Nothing, |intent| self.act(intent)),
        }
        Effect::Redraw
    }

    fn act(&mut self, intent: Intent) -> Effect {
        let status = self.status.clone().unwrap_or_default();
        let turned = |by: usize| Pane::ALL[(self.focus as usize + by) % Pane::ALL.len()];
        self.notice = None;
        match intent {
            Intent::Reset if status.estop => self.dialog = Some(Dialog::ConfirmReset),
            Intent::Reset => return self.update(Message::Notice("the e-stop is not latched".to_owned())),
            Intent::PauseOrResume => {
                return Effect::Send(if status.paused { Request::Resume } else { Request::Pause });
            }
            Intent::Faster | Intent::Slower => {
                let speed = next_speed(status.speed, intent == Intent::Faster);
                // Noted at once, so that quick presses add up before the watchdog has answered.
                self.status.iter_mut().flat_map(|status| &mut status.speed).for_each(|shown| *shown = speed);
                return Effect::Send(Request::Speed { speed });
            }
            Intent::Override if status.control.is_some() => return Effect::Send(Request::GiveBack),
            Intent::Override => return Effect::TakeControl,
            Intent::NextPane => self.focus_on(turned(1)),
            Intent::PreviousPane => self.focus_on(turned(Pane::ALL.len() - 1)),
            Intent::Zoom => self.is_zoomed = !self.is_zoomed,
            Intent::Back if !self.filter.text().is_empty() => self.filter.set(""),
            Intent::Back => self.is_zoomed = false,
            Intent::Type(purpose) => self.open_field(purpose),
            Intent::NextView
            | Intent::NextFollow
            | Intent::ToggleBelief
            | Intent::Orbit(_)
            | Intent::Magnify(_) => self.look(intent),
            Intent::Scroll(lines) if self.focus == Pane::World => self.viewpoint.orbit(0, -lines.signum()),
            Intent::Scroll(lines) => self.scroll(self.focus, lines),
            Intent::ScrollToTop => self.viewports[self.focus as usize].scrolled_to = Some(0),
            Intent::ScrollToEnd => self.viewports[self.focus as usize].scrolled_to = Some(usize::MAX),
            Intent::Help => self.dialog = Some(Dialog::Help),
            Intent::Quit
                if self.role == Role::Supervisor
                    && self.is_working()
                    && !status.paused
                    && status.watchdog == Presence::Running =>
            {
                self.dialog = Some(Dialog::ConfirmQuit);
            }
            Intent::Quit => return Effect::Quit,
        }
        Effect::Redraw
    }

    fn look(&mut self, intent: Intent) {
        self.focus_on(Pane::World);
        let (robots, cameras) =
            (self.robots().len(), self.figure.as_ref().map_or(0, |figure| figure.cameras.len()));
        let viewpoint = &mut self.viewpoint;
        match intent {
            Intent::NextView => return viewpoint.next_mode(cameras),
            Intent::NextFollow => viewpoint.next_follow(robots),
            Intent::Orbit(steps) => viewpoint.orbit(steps, 0),
            Intent::Magnify(steps) => viewpoint.magnify(steps),
            _ => viewpoint.shows_belief = !viewpoint.shows_belief,
        }
        viewpoint.mode = Mode::Orbit;
    }

    pub(super) fn open_field(&mut self, purpose: Purpose) {
        (self.typing, self.dialog, self.notice) = (Some(purpose), None, None);
        if purpose == Purpose::Filter {
            self.filter.set("");
            self.filtered = if self.focus == Pane::World { Pane::Transcript } else { self.focus };
        }
    }

    pub(super) fn type_in(&mut self, event: &Event) -> Effect {
        let Some(purpose) = self.typing else { return Effect::Nothing };
        let scene = &self.scene.value;
        let refs = scene.robots.keys().chain(scene.nodes.iter().map(|node| &node.id)).map(String::as_str);
        let words: Vec<&str> = COMMAND_WORDS.into_iter().chain(refs).collect();
        let field = if purpose == Purpose::Filter { &mut self.filter } else { &mut self.instruction };
        let typed = field.take(event, &words);
        self.typing = self.typing.filter(|_| typed == Typed::Edited);
        match (purpose, typed) {
            (Purpose::Filter, Typed::Left) => self.filter.set(""),
            (Purpose::Instruction, Typed::Entered(text)) if !text.is_empty() => return self.instruct(&text),
            _ => {}
        }
        Effect::Redraw
    }

    /// A priority may stand in front, as in `high: inspect rack`.
    fn instruct(&mut self, text: &str) -> Effect {
        let Some(status) = self.status.as_ref().filter(|status| status.watchdog == Presence::Running) else {
            return self
                .update(Message::Notice("with no watchdog of ours, no agent would read it".to_owned()));
        };
        let is_simulated = status.speed.is_some();
        self.instruction.commit();
        let (priority, text) = text
            .split_once(':')
            .and_then(|(first, rest)| Some((first.parse().ok()?, rest)))
            .unwrap_or((Priority::Normal, text));
        Effect::Instruct { text: text.trim().to_owned(), priority, is_simulated }
    }

    fn focus_on(&mut self, pane: Pane) {
        self.focus = pane;
        if pane != Pane::Transcript {
            self.side = pane;
        }
    }

    fn scroll(&mut self, pane: Pane, lines: isize) {
        let viewport = &mut self.viewports[pane as usize];
        viewport.top = viewport.top.saturating_add_signed(lines);
        viewport.scrolled_to = Some(viewport.top);
    }

    pub(super) fn point(&mut self, mouse: MouseEvent) -> Effect {
        let is_under = |pane: &Pane| {
            self.viewports[*pane as usize].area.contains(Position::new(mouse.column, mouse.row))
        };
        match (Pane::ALL.into_iter().find(is_under), mouse.kind) {
            (Some(pane), MouseEventKind::Down(_)) => self.focus_on(pane),
            (Some(Pane::World), MouseEventKind::ScrollUp) => self.viewpoint.magnify(1),
            (Some(Pane::World), MouseEventKind::ScrollDown) => self.viewpoint.magnify(-1),
            (Some(pane), MouseEventKind::ScrollUp) => self.scroll(pane, -3),
            (Some(pane), MouseEventKind::ScrollDown) => self.scroll(pane, 3),
            _ => return Effect::Nothing,
        }
        Effect::Redraw
    }
}

fn next_speed(speed: Option<Speed>, is_faster: bool) -> Speed {
    let now = if let Some(Speed::Times(factor)) = speed { factor } else { f64::INFINITY };
    match is_faster {
        true => SPEEDS.into_iter().find(|step| *step > now).map_or(Speed::Max, Speed::Times),
        false => Speed::Times(SPEEDS.into_iter().rfind(|step| *step < now).unwrap_or(now)),
    }
}
