//! Seeded scenes, drawn by a ray caster that shares nothing with the detector.

mod calibrating;
mod finding;
mod naming;
mod studio;
