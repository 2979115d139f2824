//! How messages from the source, and the passing of time, change the model.

use std::time::{Duration, Instant};

use phy_workspaces::control::Status;
use phy_workspaces::geometry::Point;

use super::Model;
use crate::dashboard::Role;
use crate::dashboard::message::{Effect, ExitReason, Message, Update};

const NOTICE_TIME: Duration = Duration::from_secs(8);
const SECOND: Duration = Duration::from_secs(1);

impl Model {
    pub fn update(&mut self, message: Message) {
        match message {
            Message::Input(event, at) => return self.take_input(&event, at),
            Message::Status(status, round_trip) => {
                self.link.last_round_trip = round_trip.or(self.link.last_round_trip);
                return self.take_status(*status);
            }
            Message::NoWatchdog(stop) => {
                self.link.telemetry = Default::default();
                return self.take_status(Status {
                    estop: stop.is_some(),
                    stop,
                    seconds: self.link.seconds,
                    ..Status::default()
                });
            }
            Message::Telemetry(telemetry) => {
                let before = std::mem::replace(&mut self.link.telemetry, *telemetry);
                let has_changed = before != self.link.telemetry;
                self.note_leaders_ending(before.leader);
                self.link.polls.telemetry.note_answer(false);
                return self.is_changed |= has_changed;
            }
            Message::Figure(figure) => {
                self.link.polls.figure.note_answer(figure != self.link.figure);
                if figure == self.link.figure {
                    return;
                }
                self.link.figure = figure;
            }
            Message::Camera(frame) => self.link.frame = Some(*frame),
            Message::Resized | Message::Terminal(_) => {}
            Message::StopSent => {
                self.input.close_all();
                // The watchdog's answer may have overtaken this message.
                self.link.is_stop_unanswered = !self.link.is_latched();
            }
            Message::Notice(text) => self.notify(text),
            Message::AgentEnded(error) => self.agent.error = Some(error),
            Message::Feed(update) => self.take_in(*update),
            Message::Evidence(witness) => self.log.witness = Some(witness),
            Message::Cursor(cursor) => self.cursor = Some(cursor),
            Message::Quit => self.effects.push(Effect::Leave(ExitReason::Quit)),
        }
        self.is_changed = true;
    }

    /// Notes the passing of time, and asks for what is on show and out of date.
    pub fn age(&mut self) {
        let silent_s = if self.role == Role::Replay { 0 } else { self.link.heard.elapsed().as_secs() };
        self.is_changed |= std::mem::replace(&mut self.link.silent_s, silent_s) != silent_s;
        self.has_changed_this_second |= self.is_changed;
        // Ages, marks and notices are counted in whole seconds, so one frame a second shows them.
        if self.second_began.elapsed() >= SECOND {
            (self.second_began, self.link.round_trip) = (Instant::now(), self.link.last_round_trip);
            self.is_changed |= !std::mem::take(&mut self.has_changed_this_second);
            self.notice.take_if(|(_, since)| since.elapsed() > NOTICE_TIME);
            self.link.polls.telemetry.outdate_if(true);
            self.link.polls.figure.outdate_if(self.log.record.is_working());
        }
        let is_held = self.cursor.as_ref().is_some_and(|cursor| !cursor.is_playing) || self.ask().is_some();
        self.is_changed |= !is_held && self.log.narration.age() && self.layout.is_presenting;
        // A glide ends only by being drawn, and a camera's view does not draw it.
        let shows_orbit = self.shows_world() && self.camera().is_none();
        self.is_changed |= shows_orbit && self.layout.viewpoint.director.is_gliding();
        self.review_jog();
        self.review_procedure();
        self.review_edit();
        // A leader's state changes with no key and no motion.
        self.link.polls.telemetry.outdate_if(self.leader().is_some());
        self.poll();
    }

    fn take_status(&mut self, mut status: Status) {
        (self.link.heard, self.link.seconds) = (Instant::now(), status.seconds);
        if !self.input.is_jogging() {
            // In the watchdog's order, so that one index means one robot everywhere.
            self.files.queues.sort_by_key(|(id, _)| {
                status.robots.iter().position(|robot| robot.id == *id).unwrap_or(usize::MAX)
            });
            self.layout.viewpoint.note_activity(&status.robots);
        }
        if self.role != Role::Replay {
            for robot in &status.robots {
                self.log.trails.visit(
                    &robot.id,
                    status.seconds,
                    Point::new(robot.pose[0], robot.pose[1], 0.0),
                );
            }
        }
        let is_at_work = !status.paused && status.robots.iter().any(|robot| robot.running.is_some());
        let may_ask = status.robots.iter().any(|robot| robot.running.is_none() && robot.pending > 0);
        let has_moved = status.robots != self.link.robots();
        self.link.polls.figure.outdate_if(has_moved || is_at_work);
        self.link.polls.telemetry.outdate_if(
            has_moved
                || may_ask && !status.paused
                || self.input.is_jogging()
                || is_at_work && status.speed.is_none(),
        );
        // Only whole seconds are shown, so only they call for a new frame.
        (status.tick, status.seconds) = (0, status.seconds.floor());
        self.hardware.test_result.take_if(|_| !status.paused && status.control.is_none());
        let is_answer = self.link.is_stop_unanswered && status.estop;
        self.link.is_stop_unanswered &= !is_answer;
        self.is_changed |= self.link.status.replace(status) != self.link.status || is_answer;
    }

    fn take_in(&mut self, update: Update) {
        match update {
            Update::Scene(read) => self.files.scene.take_in(read),
            Update::Queue(robot, read) => {
                let id = &self.workspace.robots()[robot].id;
                if let Some((_, queue)) = self.files.queues.iter_mut().find(|(robot, _)| robot == id) {
                    queue.take_in(read);
                }
            }
            Update::Lessons(read) => self.files.lessons.take_in(read),
            Update::Sessions(read) => self.files.sessions.take_in(read),
            Update::Profile(profile) => drop(self.files.profiles.insert(profile.id.clone(), *profile)),
            Update::Question(question) => self.agent.question = question,
            Update::Visit { robot, seconds, place } => self.log.trails.visit(&robot, seconds, place),
            Update::Journal { remarks, entries, is_whole } => {
                if is_whole {
                    self.log.forget_journal();
                }
                let has_jumped = is_whole || self.cursor.as_ref().is_some_and(|cursor| !cursor.is_playing);
                self.log.read_journal(remarks, &entries, self.link.seconds, has_jumped);
                // A fault moves things that no robot has touched.
                self.link.polls.figure.outdate_if(true);
            }
        }
    }
}
