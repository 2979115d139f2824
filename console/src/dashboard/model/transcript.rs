//! What has been said, and which of it a filter lets through.

use std::collections::VecDeque;

use phy_workspaces::task::Remark;

use crate::dashboard::content::Filter;

const MAX_REMARKS: usize = 100_000;

#[derive(Default)]
pub(in crate::dashboard) struct Transcript {
    pub remarks: VecDeque<Remark>,
    /// How many of the oldest are only in the journal.
    pub dropped: usize,
    filter: Option<Filter>,
    /// The remarks that pass, counted from the first that was ever made, so that each is looked at once.
    passing: VecDeque<usize>,
    examined: usize,
}

impl Transcript {
    pub fn extend(&mut self, remarks: Vec<Remark>) {
        self.remarks.extend(remarks);
        self.dropped += self.remarks.drain(..self.remarks.len().saturating_sub(MAX_REMARKS)).len();
        self.passing.drain(..self.passing.partition_point(|number| *number < self.dropped));
    }

    pub fn set_filter(&mut self, filter: Option<Filter>) {
        if filter != self.filter {
            (self.filter, self.passing, self.examined) = (filter, VecDeque::new(), 0);
        }
        let Some(filter) = &self.filter else { return };
        let new = self.remarks.iter().zip(self.dropped..).skip(self.examined.saturating_sub(self.dropped));
        let passing = new.filter(|(remark, _)| filter.passes(&format!("{} {}", remark.speaker, remark.text)));
        self.passing.extend(passing.map(|(_, number)| number));
        self.examined = self.dropped + self.remarks.len();
    }

    pub fn shown_count(&self) -> usize {
        if self.filter.is_some() { self.passing.len() } else { self.remarks.len() }
    }

    pub fn shown(&self, index: usize) -> &Remark {
        &self.remarks[if self.filter.is_some() { self.passing[index] - self.dropped } else { index }]
    }
}

#[cfg(test)]
mod tests {
    use phy_workspaces::task::Tone;

    use super::*;

    #[test]
    fn a_filter_keeps_up_as_old_remarks_are_dropped() {
        let said = |numbers: std::ops::Range<usize>| {
            numbers
                .map(|number| Remark {
                    seconds: 0.0,
                    speaker: "a".into(),
                    text: format!("N{number}."),
                    tone: Tone::Plain,
                })
                .collect()
        };
        let mut transcript = Transcript::default();
        for numbers in [0..MAX_REMARKS, MAX_REMARKS..MAX_REMARKS + 20_000] {
            transcript.extend(said(numbers));
            transcript.set_filter(Filter::of("0000."));
        }
        assert_eq!((transcript.dropped, transcript.shown_count()), (20_000, 10));
        assert_eq!([&transcript.shown(0).text, &transcript.shown(9).text], ["N20000.", "N110000."]);
    }
}
