//! Looks, as a skill asks for them. One that needs pictures read ends in a later tick.

use std::sync::Arc;

use phy_perception::{Gaze, Look};

use super::Context;

/// How often a camera that has given no picture is asked again, and for how long.
const RETRY_S: f64 = 0.25;
const PATIENCE_S: f64 = 3.0;

#[derive(Default)]
pub(crate) struct Sight {
    wish: Option<Wish>,
    answer: Option<Result<(), String>>,
    /// The last look that was more than a glance, and its tick.
    pub last: Option<(u64, Arc<Look>)>,
    /// What is wrong with the camera, until it gives a picture again.
    pub fault: Option<String>,
}

struct Wish {
    gaze: Gaze,
    since: u64,
    due: u64,
}

impl Sight {
    pub fn due(&self, now: u64) -> Option<&Gaze> {
        self.wish.as_ref().filter(|wish| wish.due <= now).map(|wish| &wish.gaze)
    }

    pub fn call_off(&mut self) {
        (self.wish, self.answer) = (None, None);
    }
}

impl Context<'_> {
    /// Called tick after tick until it says `true`. Nobody waits for a glance.
    pub fn look(&mut self, gaze: Gaze) -> Result<bool, String> {
        if !self.body.reads_pictures() {
            self.look_at_once(&gaze);
            return Ok(true);
        }
        if let Some(answer) = self.sight.answer.take() {
            return answer.map(|()| true);
        }
        let now = self.body.now();
        if self.sight.wish.as_ref().is_none_or(|wish| wish.gaze.is_glance()) {
            self.sight.wish = Some(Wish { gaze, since: now, due: now });
        }
        Ok(false)
    }

    /// For a detector that needs no pictures.
    pub fn look_at_once(&mut self, gaze: &Gaze) -> Look {
        let look = self.body.look(self.index, gaze, &self.tracker.expected());
        self.tracker.take_in(&look, self.seconds());
        look
    }

    /// Takes in what the pictures have shown, and gives where it has looked unless they were spoiled.
    pub fn receive(&mut self, look: Look) -> Option<Gaze> {
        let (wish, now) = (self.sight.wish.take()?, self.body.now());
        self.sight.fault = look.fault.as_ref().map(|fault| fault.why.clone());
        let is_awaited = !wish.gaze.is_glance();
        match &look.fault {
            Some(fault) if is_awaited && fault.may_pass && now < wish.since + self.ticks(PATIENCE_S) => {
                self.sight.wish = Some(Wish { due: now + self.ticks(RETRY_S), ..wish });
                None
            }
            Some(fault) => {
                self.sight.answer = is_awaited.then(|| Err(fault.why.clone()));
                None
            }
            None => {
                self.tracker.take_in(&look, self.seconds());
                if is_awaited {
                    (self.sight.answer, self.sight.last) = (Some(Ok(())), Some((now, Arc::new(look))));
                }
                Some(wish.gaze)
            }
        }
    }

    /// Whether a camera, which has just looked, has a close view of something.
    pub fn has_view(&self, id: &str, looked_s: f64) -> bool {
        let Some(track) = self.tracker.get(id) else { return false };
        self.robot
            .cameras(self.state())
            .any(|(eye, range_m)| self.tracker.has_view(track, eye, range_m, looked_s))
    }

    /// After a look `Over` it.
    pub fn survey(&mut self, id: &str) -> Result<(), String> {
        let pictured = self.sight.last.clone().filter(|_| self.body.reads_pictures());
        let looked_s = pictured.as_ref().map_or(self.seconds(), |(tick, _)| self.body.clock().seconds(*tick));
        let track = self.tracker.get(id).filter(|_| self.has_view(id, looked_s));
        let track = track.ok_or_else(|| format!("it has no close view of {id}"))?;
        let known: Vec<_> = self.tracker.nodes().filter(|node| node.id != id).collect();
        let inspection = match pictured {
            Some((_, look)) => look.inspection.clone(),
            None => self.body.inspect(self.index, &track.node, &known, track.blind.as_ref()),
        };
        self.tracker.take_in_inspection(id, inspection, looked_s);
        Ok(())
    }
}
