//! A bridge: from centimetres to metres.

use phy_watchdog::sessions::{ActionForm, Bridge};
use phy_watchdog::target::Chunk;

pub struct Centimetres;

impl Bridge for Centimetres {
    fn output(&self, input: &ActionForm) -> Result<ActionForm, String> {
        if input.representation != "step_cm" {
            return Err("it takes step_cm".to_owned());
        }
        let mut output = input.clone();
        output.representation = "step_m".to_owned();
        Ok(output)
    }

    fn apply(&mut self, chunk: &Chunk) -> Result<Chunk, String> {
        chunk.map(|row| row.iter().map(|centimetres| centimetres / 100.0).collect())
    }
}
