//! End-to-end tests, in one binary so that the simulator is linked once.
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod architecture;
mod arm_console;
mod arm_faults;
mod arm_work;
mod command_line;
mod conformance;
mod drop_in;
mod faulty_drivers;
mod interruptions;
mod kills;
mod model_faults;
mod model_guards;
mod model_work;
mod operator;
mod queue_file;
mod rainbow;
mod rewind;
mod robot_files;
mod safety;
mod steering;
mod support;
mod terminal;
