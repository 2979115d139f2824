//! What has happened in the run so far.

use phy_workspaces::chronicle::{Dated, Entry};
use phy_workspaces::task::{Decision, Remark};

use super::narration::Narration;
use super::trails::Trails;
use super::transcript::Transcript;
use super::{RunRecord, captions};
use crate::dashboard::message::Witness;

/// An event further back than this on the driver's clock gets no caption.
const NEWS_S: f64 = 20.0;

#[derive(Default)]
pub(in crate::dashboard) struct RunLog {
    pub transcript: Transcript,
    pub record: RunRecord,
    pub witness: Option<Box<Witness>>,
    pub trails: Trails,
    pub narration: Narration,
}

impl RunLog {
    /// Before the journal is read again from its start.
    pub(super) fn forget_journal(&mut self) {
        (self.transcript, self.record) = Default::default();
    }

    /// After a jump in a replay, only what happened at that very moment is news.
    pub(super) fn read_journal(
        &mut self,
        remarks: Vec<Remark>,
        entries: &[Dated],
        now_s: f64,
        has_jumped: bool,
    ) {
        if has_jumped {
            self.narration = Narration::default();
        }
        let news_s = now_s - if has_jumped { 0.1 } else { NEWS_S };
        self.transcript.extend(remarks);
        for dated in entries {
            let caption = captions::of_event(&dated.entry, &self.record).filter(|_| dated.seconds >= news_s);
            if matches!(&dated.entry, Entry::Verdict { verdict, .. } if verdict.decision != Decision::ReplanRequired)
            {
                // At a high speed the captions lag, and none may contradict the banner.
                self.narration = Narration::default();
            }
            caption.into_iter().for_each(|caption| self.narration.announce(caption));
            self.record.take_in(dated);
        }
    }
}
