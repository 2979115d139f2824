//! The tab row and the hint row. A click on a word does what its key does.

use phy_workspaces::control::LeadingPhase;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};
use ratatui::text::Span;
use ratatui::widgets::Widget;
use unicode_width::UnicodeWidthStr;

use crate::dashboard::content::text::{self, cell, span};
use crate::dashboard::keys::{self, Binding, Intent, Purpose};
use crate::dashboard::model::{Dialog, Model};
use crate::dashboard::palette::{CAUTION, QUIET, STRONG};
use crate::dashboard::pane::Pane;

fn button(
    model: &mut Model,
    spans: &[Span<'_>],
    intent: Option<Intent>,
    room: &mut Rect,
    buffer: &mut Buffer,
) {
    for span in spans {
        let place = Rect { width: (span.width() as u16).min(room.width), ..*room };
        span.render(place, buffer);
        model.layout.drawn.buttons.extend(intent.map(|intent| (place, intent)));
        *room = Rect { x: place.right(), width: room.width - place.width, ..*room };
    }
}

pub(super) fn draw_tabs(model: &mut Model, mut area: Rect, buffer: &mut Buffer) {
    let full: usize = Pane::ALL.iter().map(|pane| pane.name().len() + 3).sum();
    let letters = if full <= usize::from(area.width) { usize::MAX } else { 4 };
    for pane in Pane::ALL {
        let style =
            if pane == model.layout.focus { Style::new().add_modifier(Modifier::REVERSED) } else { QUIET };
        let tab = format!("{} {}", pane as usize + 1, &pane.name()[..pane.name().len().min(letters)]);
        button(
            model,
            &[Span::raw(" "), Span::styled(tab, style)],
            Some(Intent::Focus(pane)),
            &mut area,
            buffer,
        );
    }
}

/// Whatever needs attention takes the place of the keys.
pub(super) fn draw(model: &mut Model, mut area: Rect, buffer: &mut Buffer) {
    if let Some(advice) = advice(model) {
        return span(&format!(" {advice}"), QUIET).render(area, buffer);
    }
    if let Some(trouble) = trouble(model) {
        return cell(&format!(" ! {trouble}"), usize::from(area.width), CAUTION).render(area, buffer);
    }
    let scopes = model.scopes();
    let (help, others): (Vec<&Binding>, Vec<&Binding>) =
        keys::hints(&scopes).partition(|binding| binding.label == "?");
    let is_playing = model.cursor.as_ref().is_some_and(|cursor| cursor.is_playing);
    for binding in others.into_iter().chain(help) {
        let word = match binding.hint {
            "pause" if model.link.is_paused() => "resume",
            "override" if model.link.has_control() => "give back",
            "step by step" if model.link.telemetry.needs_approval => "run freely",
            "teleoperate" => match model.leader().map(|leader| leader.phase) {
                Some(LeadingPhase::TakenOver) => "give back",
                Some(LeadingPhase::Idle)
                    if model.link.robot(&model.follower()).is_some_and(|it| it.running.is_some()) =>
                {
                    "take over"
                }
                Some(LeadingPhase::Idle) | None => "teleoperate",
                Some(_) => "end",
            },
            "play" if is_playing => "hold",
            hint => hint,
        };
        let reserved = if binding.label == "?" { 0 } else { " ? help ".len() };
        if binding.label.width() + word.width() + 3 + reserved <= usize::from(area.width) {
            let spans = [
                Span::styled(format!(" {}", binding.label), STRONG),
                Span::styled(format!(" {word} "), QUIET),
            ];
            button(model, &spans, binding.keys.first().map(|(_, intent)| *intent), &mut area, buffer);
        }
    }
}

fn advice(model: &Model) -> Option<String> {
    if let Some(field) = model
        .input
        .typing
        .map(|purpose| model.input.field(purpose))
        .filter(|field| !field.candidates.is_empty())
    {
        return Some(field.candidates.join("  "));
    }
    let advice = match (model.input.typing, &model.input.dialog) {
        (Some(Purpose::Search), _) if model.input.searched == Pane::World => {
            "Enter turns the view to this ref · Tab completes · Esc leaves"
        }
        (Some(Purpose::Search), _) => "Enter keeps the search · Esc clears it · ! in front inverts",
        (Some(Purpose::Instruction), _) => {
            "bring tube to pH 6 · put A on B · send R to X, Y · Tab completes · Esc leaves"
        }
        (Some(Purpose::Command), _) => "Tab lists and completes the commands · ↑ recalls · Esc leaves",
        (Some(Purpose::Answer), _) => "Enter gives it to the model · Esc leaves",
        (Some(Purpose::Lesson), _) => "Enter adds it to LESSONS.md · Esc leaves",
        (None, Some(Dialog::Form)) => "↑ ↓ row · ← → choose · type a value · Enter sends · Esc leaves",
        (None, Some(Dialog::Help | Dialog::Record { .. })) => "↑ ↓ PgUp PgDn scroll · any other key closes",
        (None, Some(Dialog::Confirm(_))) => "y yes · any other key no",
        (None, None) => return None,
    };
    Some(advice.to_owned())
}

fn trouble(model: &Model) -> Option<String> {
    let status = model.link.status.as_ref().filter(|_| model.cursor.is_none());
    let refusal = model.leading().and_then(|leader| leader.refusal.as_ref());
    (refusal.map(|refusal| format!("held by {refusal}; move the leader back")))
        .or_else(|| model.notice.as_ref().map(|(text, _)| text.clone()))
        .or_else(|| status?.problems.first().map(text::problem))
        .or_else(|| model.agent.error.as_ref().map(|error| format!("the agent has ended: {error}")))
        .or_else(|| status?.stop.as_ref().map(|stop| format!("stopped by {} at {}", stop.source, stop.at)))
        .or_else(|| {
            model.leader()?.trouble.as_ref().map(|why| format!("the leader arm cannot be read: {why}"))
        })
}
