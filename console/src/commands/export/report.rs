//! The report: one HTML file that needs no other, and runs no script.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use phy_workspaces::action::{Status, summary};
use phy_workspaces::evidence::Phase;
use phy_workspaces::geometry::round;
use phy_workspaces::goal::Goal;
use phy_workspaces::task::{Finding, TaskState, Tone, Verdict};
use phy_workspaces::time::clock_face;

use super::charts;
use super::html::{MAX_ROWS, decision_class, latest, status_class, table, text};
use super::run_record::{ActionSpan, Judged, RunRecord, Sight};
use crate::output::mark;

/// Should some text ever slip through unescaped, it could still run nothing and fetch nothing.
const POLICY: &str =
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";
const STYLE: &str = include_str!("report.css");
const BELIEF: &str = "This run was of real robots, so it shows belief and not truth: the joints as their sensors \
measured them, and each object where the robot believed it to be. Only the pictures show what really was there.";
const MAX_PICTURES: usize = 60;
const MAX_PICTURE_BYTES: usize = 24 << 20;

pub(super) fn render(run: &RunRecord) -> String {
    let sections = [
        ("Verdicts", latest(&run.tasks).iter().map(|judged| task(run, judged)).collect()),
        ("Timeline", charts::timeline(run)),
        ("Map", charts::map(run)),
        ("Plots", charts::plots(run)),
        ("Evidence", gallery(run)),
        ("Actions", actions(run)),
        ("Transcript", transcript(run)),
    ];
    let filled = || sections.iter().filter(|(_, body)| !body.is_empty());
    let links: String = filled().map(|(name, _)| format!("<a href=\"#{name}\">{name}</a>")).collect();
    let body: String =
        filled().map(|(name, body)| format!("<h2 id=\"{name}\">{name}</h2>\n{body}")).collect();
    let (title, version) = (text(&run.title), env!("CARGO_PKG_VERSION"));
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta name=\"generator\" content=\"phy-console {version}\">\n\
         <title>{title}</title>\n<style>\n{STYLE}</style></head>\n\
         <body><h1>{title}</h1>\n{}<nav>{links}</nav>\n{body}</body></html>\n",
        overview(run)
    )
}

fn overview(run: &RunRecord) -> String {
    let failed = run.spans.iter().filter(|span| span.record.outcome.status == Status::Failed).count();
    let mut facts: Vec<String> = run.seed.iter().map(|seed| format!("simulated with seed {seed}")).collect();
    facts.push(format!("lasted {}", clock_face(run.end_s)));
    facts.push(format!("actions: {}, of which failed: {failed}", run.spans.len()));
    if run.spans.len().max(run.remarks.len()) > MAX_ROWS {
        facts.push(format!("tables show their last {MAX_ROWS} rows"));
    }
    // Not the gaps' own words, which name this machine's folders.
    let gaps = run
        .gaps
        .iter()
        .map(|gap| if gap.contains('/') { gap.split(':').next().unwrap_or_default() } else { gap });
    facts.extend(gaps.map(str::to_owned));
    let caveat = if run.is_real { format!("<blockquote>{BELIEF}</blockquote>\n") } else { String::new() };
    format!("<p class=\"note\">{}</p>\n{caveat}", text(&facts.join(" · ")))
}

fn task(run: &RunRecord, Judged { task, verdicts }: &Judged) -> String {
    let class = match task.state {
        TaskState::Succeeded => "good",
        TaskState::Failed | TaskState::Rejected | TaskState::Cancelled => "bad",
        TaskState::Pending | TaskState::Running => "open",
    };
    let truths = run.audit.iter().filter(|_| task.id == run.title).flat_map(|audit| &audit.goals);
    let value = |value: Option<f64>| value.map(|value| round(value, 3).to_string()).unwrap_or_default();
    let row = |goal: &Goal| {
        let checks = verdicts.last().into_iter().flat_map(|(_, verdict)| &verdict.checks);
        // A goal about several things has a check for each, and stands as the worst of them.
        let check =
            checks.filter(|check| check.goal == goal.id).min_by_key(|check| check.finding == Finding::Met);
        let (class, finding) = match check.map(|check| check.finding) {
            Some(Finding::Met) => ("good", "met"),
            Some(Finding::Missed) => ("bad", "missed"),
            Some(Finding::NoEvidence) => ("bad", "no evidence"),
            Some(Finding::Conflict) => ("bad", "conflict"),
            None => ("open", "not judged"),
        };
        let truth = truths.clone().find(|truth| truth.id == goal.id);
        let class = if truth.is_some_and(|truth| !truth.is_met) && class == "good" { "bad" } else { class };
        let truth = truth
            .map(|truth| format!("{} {}", if truth.is_met { "met" } else { "not met" }, value(truth.value)));
        let (measured, note) =
            check.map(|check| (value(check.measured), check.note.clone())).unwrap_or_default();
        let truth = (!run.is_real).then(|| truth.unwrap_or_default());
        (class, [goal.to_string(), finding.to_owned(), measured, note].into_iter().chain(truth).collect())
    };
    let columns = if run.is_real { 4 } else { 5 };
    let earlier = |(seconds, verdict): &(f64, Verdict)| {
        let unmet = verdict.checks.iter().filter(|check| check.finding != Finding::Met);
        let unmet: Vec<String> = unmet.map(|check| format!("{}: {}", check.goal, check.note)).collect();
        let cells = vec![clock_face(*seconds), verdict.decision.as_str().to_owned(), unmet.join("\n")];
        (decision_class(verdict.decision), cells)
    };
    format!(
        "<h3>{} <span class=\"{class}\">{}</span></h3>\n<blockquote>{}</blockquote>\n<p>{} <span class=\"note\">revisions: {}</span></p>\n{}{}",
        text(&task.id),
        task.state.as_str(),
        text(&task.instruction),
        text(&task.reason),
        task.revisions,
        table(
            &["Goal", "Verifier", "Measured", "Evidence", "Simulator's truth"][..columns],
            task.goals.iter().map(row)
        ),
        table(&["Time", "Verdict", "Unmet"], verdicts.iter().map(earlier))
    )
}

/// Both sides of what failed come first, then the latest results; but they are shown in the order of time.
fn gallery(run: &RunRecord) -> String {
    let has_failed =
        |span: &ActionSpan| matches!(span.record.outcome.status, Status::Failed | Status::Unknown);
    let mut wanted: Vec<(&ActionSpan, &Sight)> =
        run.sights().rev().filter(|(span, sight)| has_failed(span) || sight.phase == Phase::After).collect();
    wanted.sort_by_key(|(span, _)| (!has_failed(span), span.record.action.action_type == "navigate_to"));
    let (mut seen, mut bytes) = (BTreeSet::new(), 0);
    let loaded = wanted.into_iter().filter_map(|(span, sight)| {
        let picture = sight.picture.as_ref().filter(|picture| seen.insert(*picture) || has_failed(span))?;
        Some((span, sight, BASE64_STANDARD.encode(picture.png()?)))
    });
    let fitting = loaded.take(MAX_PICTURES).take_while(|(.., data)| {
        bytes += data.len();
        bytes <= MAX_PICTURE_BYTES
    });
    let mut shown: Vec<_> = fitting.collect();
    if shown.is_empty() {
        return String::new();
    }
    shown.sort_by(|a, b| a.1.seconds.total_cmp(&b.1.seconds));
    let figure = |(ActionSpan { record, .. }, sight, data): &(&ActionSpan, &Sight, String)| {
        let what = summary(&record.action.action_type, &record.action.parameters);
        let caption =
            text(&format!("{} {}, {} {what}", clock_face(sight.seconds), record.robot, sight.phase.as_str()));
        let status = record.outcome.status;
        format!(
            "<figure><img alt=\"{caption}\" src=\"data:image/png;base64,{data}\"><figcaption>{caption} \
             <span class=\"{}\">{}</span></figcaption></figure>\n",
            status_class(status),
            status.as_str()
        )
    };
    format!(
        "<p class=\"note\">Up to {MAX_PICTURES} pictures: those of failures, and the latest. The MCAP file has them all.</p>\n\
         <div class=\"gallery\">\n{}</div>\n",
        shown.iter().map(figure).collect::<String>()
    )
}

fn actions(run: &RunRecord) -> String {
    let row = |ActionSpan { record, start_s, end_s, .. }: &ActionSpan| {
        let (action, outcome) = (&record.action, &record.outcome);
        let cells = vec![
            clock_face(*start_s),
            format!("{} {}", record.robot, action.id),
            summary(&action.action_type, &action.parameters),
            end_s.map(|end_s| format!("{:.1}", end_s - start_s)).unwrap_or_default(),
            outcome.status.as_str().to_owned(),
            outcome.result.clone(),
        ];
        (status_class(outcome.status), cells)
    };
    table(
        &["Start", "Robot and id", "Action", "Seconds", "Status", "Result"],
        latest(&run.spans).iter().map(row),
    )
}

fn transcript(run: &RunRecord) -> String {
    let rows = latest(&run.remarks).iter().map(|remark| {
        let said = format!("{}{}", mark(remark.tone), remark.text);
        (
            if remark.tone == Tone::Bad { "bad" } else { "" },
            vec![clock_face(remark.seconds), remark.speaker.clone(), said],
        )
    });
    table(&["Time", "Speaker", "Text"], rows)
}
