//! How messages from the source, and the passing of time, change the model.

use std::time::{Duration, Instant};

use phy_workspaces::chronicle::{Dated, Entry};
use phy_workspaces::control::Status;
use phy_workspaces::geometry::Point;
use phy_workspaces::task::{Decision, Remark};

use super::{Model, Story};
use crate::dashboard::Role;
use crate::dashboard::content::captions;
use crate::dashboard::message::{Effect, Farewell, Message, Update};

const NOTICE_TIME: Duration = Duration::from_secs(8);
const SECOND: Duration = Duration::from_secs(1);
/// An event further back than this on the driver's clock gets no caption.
const NEWS_S: f64 = 20.0;

impl Model {
    pub fn update(&mut self, message: Message) {
        match message {
            Message::Input(event, at) => return self.take_input(&event, at),
            Message::Status(status, round_trip) => {
                self.last_round_trip = round_trip.or(self.last_round_trip);
                return self.hear(*status);
            }
            Message::NoWatchdog(stop) => {
                self.telemetry = Default::default();
                return self.hear(Status {
                    estop: stop.is_some(),
                    stop,
                    seconds: self.seconds,
                    ..Status::default()
                });
            }
            Message::Telemetry(telemetry) => {
                let has_changed = std::mem::replace(&mut self.telemetry, *telemetry) != self.telemetry;
                self.polls.telemetry.note_answer(false);
                return self.is_changed |= has_changed;
            }
            Message::Figure(figure) => {
                self.polls.figure.note_answer(figure != self.figure);
                if figure == self.figure {
                    return;
                }
                self.figure = figure;
            }
            Message::Resized => {}
            // A question that was open before a stop must not be answered by accident after it.
            Message::StopSent => {
                (self.dialog, self.typing) = (None, None);
                // The watchdog's answer may have overtaken this message.
                self.is_stop_unanswered = self.status.as_ref().is_none_or(|status| !status.estop);
                (self.jogging, self.awaited_edit) = (None, None);
            }
            Message::Notice(text) => self.notify(text),
            Message::AgentEnded(error) => self.agent_error = Some(error),
            Message::Feed(update) => self.take_in(*update),
            Message::Evidence(witness) => self.witness = Some(witness),
            Message::Cursor(cursor) => self.cursor = Some(cursor),
            Message::Quit => self.effects.push(Effect::Leave(Farewell::Quit)),
        }
        self.is_changed = true;
    }

    /// Notes the passing of time, and asks for what is on show and out of date.
    pub fn age(&mut self) {
        let silent_s = if self.role == Role::Replay { 0 } else { self.heard.elapsed().as_secs() };
        self.is_changed |= std::mem::replace(&mut self.silent_s, silent_s) != silent_s;
        self.has_changed_this_second |= self.is_changed;
        // Ages, marks and notices are counted in whole seconds, so one frame a second shows them.
        if self.last_second.elapsed() >= SECOND {
            (self.last_second, self.round_trip) = (Instant::now(), self.last_round_trip);
            self.is_changed |= !std::mem::take(&mut self.has_changed_this_second);
            self.notice.take_if(|(_, since)| since.elapsed() > NOTICE_TIME);
            self.polls.telemetry.outdate_if(true);
            self.polls.figure.outdate_if(self.story.is_working());
        }
        let is_held = self.cursor.as_ref().is_some_and(|cursor| !cursor.is_playing) || self.ask().is_some();
        self.is_changed |= !is_held && self.narration.age() && self.is_presenting;
        self.review_jog();
        self.review_errand();
        self.review_edit();
        self.poll();
    }

    fn hear(&mut self, mut status: Status) {
        (self.heard, self.seconds) = (Instant::now(), status.seconds);
        if !self.is_jogging() {
            // In the watchdog's order, so that one index means one robot everywhere.
            self.queues.sort_by_key(|(id, _)| {
                status.robots.iter().position(|robot| robot.id == *id).unwrap_or(usize::MAX)
            });
            self.viewpoint.note_activity(&status.robots);
        }
        if self.role != Role::Replay {
            for robot in &status.robots {
                self.trails.visit(&robot.id, status.seconds, Point::new(robot.pose[0], robot.pose[1], 0.0));
            }
        }
        let is_at_work = !status.paused && status.robots.iter().any(|robot| robot.running.is_some());
        let may_ask = status.robots.iter().any(|robot| robot.running.is_none() && robot.pending > 0);
        let has_moved = status.robots != self.robots();
        self.polls.figure.outdate_if(has_moved || is_at_work);
        self.polls.telemetry.outdate_if(
            has_moved
                || may_ask && !status.paused
                || self.is_jogging()
                || is_at_work && status.speed.is_none(),
        );
        // Only whole seconds are shown, so only they call for a new frame.
        (status.tick, status.seconds) = (0, status.seconds.floor());
        self.hardware.test_result.take_if(|_| !status.paused && status.control.is_none());
        let is_answer = self.is_stop_unanswered && status.estop;
        self.is_stop_unanswered &= !is_answer;
        self.is_changed |= self.status.replace(status) != self.status || is_answer;
    }

    fn take_in(&mut self, update: Update) {
        match update {
            Update::Scene(read) => self.scene.take_in(read),
            Update::Queue(robot, read) => {
                let id = &self.workspace.robots()[robot].id;
                if let Some((_, queue)) = self.queues.iter_mut().find(|(robot, _)| robot == id) {
                    queue.take_in(read);
                }
            }
            Update::Lessons(read) => self.lessons.take_in(read),
            Update::Sessions(read) => self.sessions.take_in(read),
            Update::Profile(profile) => drop(self.profiles.insert(profile.id.clone(), *profile)),
            Update::Question(question) => self.question = question,
            Update::Visit { robot, seconds, place } => self.trails.visit(&robot, seconds, place),
            Update::Journal { remarks, entries, is_whole } => self.read_journal(remarks, &entries, is_whole),
        }
    }

    fn read_journal(&mut self, remarks: Vec<Remark>, entries: &[Dated], is_whole: bool) {
        if is_whole {
            (self.transcript, self.story) = (Default::default(), Story::default());
        }
        // After a jump in a replay, only what happened at that very moment is news.
        let has_jumped = self.cursor.as_ref().is_some_and(|cursor| !cursor.is_playing) || is_whole;
        if has_jumped {
            self.narration = Default::default();
        }
        let news_s = self.seconds - if has_jumped { 0.1 } else { NEWS_S };
        self.transcript.extend(remarks);
        for dated in entries {
            let caption = captions::of_event(&dated.entry, &self.story).filter(|_| dated.seconds >= news_s);
            if matches!(&dated.entry, Entry::Verdict { verdict, .. } if verdict.decision != Decision::ReplanRequired)
            {
                // At a high speed the captions lag, and none may contradict the banner.
                self.narration = Default::default();
            }
            caption.into_iter().for_each(|caption| self.narration.announce(caption));
            self.story.take_in(dated);
        }
        // A fault moves things that no robot has touched.
        self.polls.figure.outdate_if(true);
    }
}
