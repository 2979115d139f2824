//! The panes.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Pane {
    #[default]
    Transcript,
    World,
    Actions,
    Environment,
    Sessions,
    Lessons,
    Task,
    Plots,
    Arm,
}

impl Pane {
    pub const ALL: [Self; 9] = [
        Self::Transcript,
        Self::World,
        Self::Actions,
        Self::Environment,
        Self::Sessions,
        Self::Lessons,
        Self::Task,
        Self::Plots,
        Self::Arm,
    ];

    pub fn name(self) -> &'static str {
        ["transcript", "world", "action", "environment", "sessions", "lessons", "task", "plots", "arm"]
            [self as usize]
    }

    pub fn title(self) -> &'static str {
        [
            "Transcript",
            "World",
            "ACTION.md",
            "ENVIRONMENT.md",
            "SESSIONS.md",
            "LESSONS.md",
            "Task",
            "Plots",
            "Arm",
        ][self as usize]
    }

    pub fn is_file(self) -> bool {
        matches!(self, Self::Actions | Self::Environment | Self::Sessions | Self::Lessons)
    }

    pub fn turned(self, by: isize) -> Self {
        Self::ALL[turn(self as usize, by, Self::ALL.len())]
    }
}

/// The place `by` steps on in a ring of `count`.
pub(super) fn turn(place: usize, by: isize, count: usize) -> usize {
    (place as isize + by).rem_euclid(count.max(1) as isize) as usize
}
