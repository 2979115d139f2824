//! What each intent does.

use std::time::Instant;

use phy_workspaces::control::{Request, Speed, Steer};

use super::{Dialog, Mode, Model, Question};
use crate::dashboard::Role;
use crate::dashboard::keys::{Intent, Purpose};
use crate::dashboard::language::Language;
use crate::dashboard::message::{Effect, ExitReason, Transport};
use crate::dashboard::pane::Pane;

const SPEEDS: [f64; 8] = [0.25, 0.5, 1.0, 1.5, 2.0, 4.0, 8.0, 16.0];

impl Model {
    /// `at` is when the key was read.
    pub(super) fn act(&mut self, intent: Intent, at: Instant) {
        let is_latched = self.link.is_latched();
        // A held key must not wipe out why its jog was refused.
        self.notice.take_if(|_| !matches!(intent, Intent::Push(_)));
        match intent {
            Intent::Edit | Intent::StepByStep | Intent::Jog if self.role == Role::Replay => {
                self.refuse_in_replay()
            }
            Intent::Reset if is_latched => self.open(Dialog::Confirm(Question::Reset)),
            Intent::Reset => self.notify("the e-stop is not latched"),
            Intent::PauseOrResume if self.link.is_paused() => self.start_work(Request::Resume, &[]),
            Intent::PauseOrResume => self.send(Request::Pause),
            Intent::Faster if self.is_real() => self.ask_for_full_speed(),
            Intent::Slower if self.is_real() => self.reduce_speed(true),
            Intent::Testify(is_yes) => self.testify(is_yes),
            Intent::Faster | Intent::Slower => {
                self.set_speed(next_speed(self.speed(), intent == Intent::Faster))
            }
            Intent::Lead => self.toggle_lead(at),
            Intent::Override => self.toggle_override(),
            Intent::Jog => self.begin_jog(self.layout.viewpoint.active),
            Intent::JogRobot(robot) => self.begin_jog(robot),
            Intent::Push(push) => self.push(push, at),
            Intent::NextPart(by) => self.next_part(by),
            Intent::Approve | Intent::Amend | Intent::Reject => self.answer(intent),
            Intent::StepByStep if self.is_real() && self.link.telemetry.needs_approval => {
                self.ask_to(Question::EndApprovals)
            }
            Intent::StepByStep => self.set_approval(!self.link.telemetry.needs_approval),
            Intent::Advance => self.advance(),
            Intent::Add | Intent::Remove | Intent::Raise | Intent::Lower | Intent::Pin => {
                self.change_row(intent)
            }
            Intent::Inspect => self.inspect(),
            Intent::Edit => self.ask_to_edit(),
            Intent::ToggleFile => {
                let viewport = &mut self.layout.viewports[self.layout.focus as usize];
                (viewport.shows_file, viewport.scrolled_to) = (!viewport.shows_file, None);
            }
            Intent::Type(purpose) => self.open_field(purpose),
            Intent::NextMatch(by) => self.next_match(by),
            Intent::NextStep(by) => self.log.record.pick_step(by, |_| true),
            Intent::NextView
            | Intent::NextFollow
            | Intent::ToggleBelief
            | Intent::Orbit(_)
            | Intent::Magnify(_) => {
                self.look(intent);
            }
            Intent::Present => self.layout.toggle_presentation(),
            Intent::NextLanguage => {
                self.layout.language = self.layout.language.pick(Language::Chinese, Language::English)
            }
            Intent::Transport(order) => self.effects.push(Effect::Transport(order)),
            Intent::Focus(pane) => self.layout.focus_on(pane),
            Intent::NextPane(by) => self.layout.focus_on(self.layout.focus.turned(by)),
            Intent::Zoom => self.layout.is_zoomed = !self.layout.is_zoomed,
            Intent::Scroll(by) if self.layout.is_presenting || self.layout.focus == Pane::World => {
                self.layout.viewpoint.orbit(0, -by.signum())
            }
            Intent::Scroll(by) if self.layout.focus == Pane::Task => self.log.record.pick_plan(by),
            Intent::Scroll(by) => self.layout.viewports[self.layout.focus as usize].scroll(by),
            Intent::Help => self.open(Dialog::Help),
            Intent::Back => self.back(),
            Intent::Quit if self.role == Role::Supervisor && !self.robots_to_park().is_empty() => {
                self.ask_to_park()
            }
            Intent::Quit
                if self.role == Role::Supervisor
                    && self.log.record.is_working()
                    && self.link.has_watchdog()
                    && !self.link.is_paused() =>
            {
                self.open(Dialog::Confirm(Question::Quit));
            }
            Intent::Quit => self.effects.push(Effect::Leave(ExitReason::Quit)),
        }
    }

    pub(super) fn refuse_in_replay(&mut self) {
        self.notify(match self.link.is_simulated() {
            true => "a recording cannot be changed; :fork goes on from this moment in a new run",
            false => "a recording cannot be changed, and a real robot's run cannot be forked",
        });
    }

    fn back(&mut self) {
        let chosen = &mut self.layout.viewports[self.layout.focus as usize].chosen;
        if self.input.jogging.is_some() {
            self.end_jog();
        } else if !self.input.fields[Purpose::Search as usize].text().is_empty() {
            self.input.fields[Purpose::Search as usize].set("");
        } else if chosen.take().is_some() || std::mem::take(&mut self.layout.is_zoomed) {
        } else if matches!(self.layout.focus, Pane::Task | Pane::Plots) {
            (self.layout.focus, self.layout.side) = (Pane::Transcript, Pane::World);
        } else {
            self.layout.is_presenting = false;
        }
    }

    fn speed(&self) -> Option<Speed> {
        self.cursor.as_ref().map(|cursor| cursor.speed).or(self.link.status.as_ref()?.speed)
    }

    /// It is noted at once, so that quick presses add up before the answer has come.
    pub(super) fn set_speed(&mut self, speed: Speed) {
        if let Some(cursor) = &mut self.cursor {
            cursor.speed = speed;
            return self.effects.push(Effect::Transport(Transport::Speed(speed)));
        }
        self.link.status.iter_mut().flat_map(|status| &mut status.speed).for_each(|shown| *shown = speed);
        self.send(Request::Speed { speed });
    }

    pub(super) fn set_approval(&mut self, is_needed: bool) {
        self.link.telemetry.needs_approval = is_needed;
        self.effects.push(Effect::Steer(Steer::Approval { is_needed }));
        self.link.polls.telemetry.outdate_if(true);
    }

    /// Only a motion that has been on the screen can be answered, and only once.
    fn answer(&mut self, intent: Intent) {
        let is_drawn = |(robot, action): &(String, phy_workspaces::action::Action)| {
            self.layout.drawn.ask == Some((robot.clone(), action.id.clone()))
        };
        let Some(place) = self.link.telemetry.asks.iter().position(is_drawn) else { return };
        let (robot, action) = self.link.telemetry.asks[place].clone();
        if intent == Intent::Amend {
            return self.open_form_on(&robot, &action);
        }
        self.link.telemetry.asks.remove(place);
        self.link.polls.telemetry.outdate_if(true);
        self.effects.push(Effect::Steer(match intent {
            Intent::Reject => Steer::Reject { robot, id: action.id },
            _ => Steer::Approve { robot, id: action.id },
        }));
    }

    fn advance(&mut self) {
        match (self.log.narration.advance(), self.role) {
            (true, _) => {}
            (false, Role::Replay) => {
                self.effects.push(Effect::Transport(Transport::Step { is_forward: true }))
            }
            (false, _) => self.answer(Intent::Approve),
        }
    }

    fn look(&mut self, intent: Intent) {
        self.layout.show_world();
        let (robots, cameras) = (self.link.robots().len(), self.cameras().count());
        let viewpoint = &mut self.layout.viewpoint;
        match intent {
            Intent::NextView => return viewpoint.next_mode(cameras),
            Intent::NextFollow => viewpoint.next_follow(robots),
            Intent::Orbit(steps) => viewpoint.orbit(steps, 0),
            Intent::Magnify(steps) => viewpoint.magnify(steps),
            _ if !self.link.knows_truth() && !self.link.is_simulated() => {
                self.notice = Some((
                    "only a simulator knows the truth; this is the believed scene".to_owned(),
                    Instant::now(),
                ));
            }
            _ => viewpoint.shows_belief = !viewpoint.shows_belief,
        }
        viewpoint.mode = Mode::Orbit;
    }
}

fn next_speed(speed: Option<Speed>, is_faster: bool) -> Speed {
    let now = if let Some(Speed::Times(factor)) = speed { factor } else { f64::INFINITY };
    match is_faster {
        true => SPEEDS.into_iter().find(|step| *step > now).map_or(Speed::Max, Speed::Times),
        false => Speed::Times(SPEEDS.into_iter().rfind(|step| *step < now).unwrap_or(now)),
    }
}
