//! A session's observations before its skill and after each attempt, and what perception makes of them.

use std::time::{Duration, Instant};

use phy_hal::target::{Fault, Frame};
use phy_workspaces::task::Tone;

use super::attempts::{Attempts, Look};
use crate::sessions::perception::testimony::is_frozen;

/// A real camera's noise makes each picture differ from the last. One that stands for this long is frozen.
const NEXT_PICTURE: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(40);

impl Attempts<'_, '_, '_> {
    pub(super) fn is_simulated(&self) -> bool {
        self.order.terms().is_some_and(|terms| terms.is_simulated)
    }

    /// Takes an observation if the session has any use for one, keeps its images, and runs perception on it.
    pub(super) fn look(&mut self, moment: &str, earlier: Option<&Look>) -> Result<Look, Fault> {
        let mut look = Look { frame: Frame::new(), taken: Instant::now(), testimony: None };
        let Some(adapt) = self.plan.adapt.clone().filter(|_| self.order.needs_observation(&self.plan)) else {
            return Ok(look);
        };
        let is_judged = earlier.is_some() && self.plan.pipeline.is_some() && !self.order.goals.is_empty();
        // Only a picture that has come since the first answer is surely newer than the last motion.
        let mut is_standing = is_judged && !self.is_simulated();
        let mut observe = || self.handle.observe()?.adapted(&adapt).map(|observed| observed.frame);
        look.frame = observe()?;
        let deadline = Instant::now() + NEXT_PICTURE;
        while is_standing && Instant::now() < deadline {
            std::thread::sleep(POLL);
            let next = observe()?;
            if !is_frozen(&look.frame, &next) {
                (look.frame, is_standing) = (next, false);
            }
        }
        self.record.keep_images(&look.frame, moment)?;
        let (Some(pipeline), Ok(artifacts)) = (&mut self.plan.pipeline, &self.record.artifacts) else {
            return Ok(look);
        };
        let stand = self.handle.scene()?.robots.get(&pipeline.robot).map(|robot| robot.pose);
        let (run, mut testimony) =
            pipeline.perceive(&look.frame, moment, stand.unwrap_or_default(), artifacts)?;
        if is_standing || earlier.is_some_and(|earlier| is_frozen(&earlier.frame, &look.frame)) {
            testimony.withdraw("its picture has not changed, so the camera may be frozen");
        }
        let refs = self.handle.show_perceived(run)?;
        let refs = if refs.is_empty() { "nothing".to_owned() } else { refs.join(", ") };
        self.record.say(Tone::Plain, format!("perception sees {refs}"));
        Ok(Look { testimony: Some(testimony), ..look })
    }
}
