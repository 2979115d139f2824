use crate::exit::{Exit, Failure};

#[derive(clap::Args)]
pub(crate) struct Options {}

pub(super) fn run(_: &Options) -> Result<Exit, Failure> {
    Err(Failure::bad_input("this command is not available yet"))
}
