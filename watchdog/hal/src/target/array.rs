use std::collections::BTreeMap;

use bytes::Bytes;
use phy_model::text::excerpt;

/// An observation's arrays, by key. The key of a nested one has dots in it.
pub type Frame = BTreeMap<String, Array>;

/// An array as NumPy has them, in C order. Cloning it copies no data.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    code: String,
    shape: Vec<usize>,
    data: Bytes,
}

impl Array {
    pub fn from_parts(code: &str, shape: Vec<usize>, data: Bytes) -> Result<Self, String> {
        let size = match code.as_bytes() {
            [b'<' | b'>' | b'|', b'b' | b'i' | b'u' | b'f' | b'S', ..] => code[2..].parse::<usize>().ok(),
            [b'<' | b'>', b'U', ..] => {
                code[2..].parse::<usize>().ok().and_then(|letters| letters.checked_mul(4))
            }
            _ => None,
        };
        let size = size
            .filter(|size| *size > 0)
            .ok_or_else(|| format!("an array of the dtype `{}` is refused", excerpt(code)))?;
        if shape.len() > 32
            || shape.iter().try_fold(size, |bytes, length| bytes.checked_mul(*length)) != Some(data.len())
        {
            return Err(format!(
                "{} bytes do not fit the dtype {code} and the shape {}",
                data.len(),
                excerpt(&format!("{shape:?}"))
            ));
        }
        Ok(Self { code: code.to_owned(), shape, data })
    }

    /// A `uint8` array, such as an image of the shape `[height, width, 3]`.
    pub fn of_bytes(shape: &[usize], bytes: Vec<u8>) -> Result<Self, String> {
        Self::from_parts("|u1", shape.to_vec(), bytes.into())
    }

    /// A `float32` array.
    pub fn of_floats(shape: &[usize], floats: &[f32]) -> Result<Self, String> {
        Self::from_parts(
            "<f4",
            shape.to_vec(),
            floats.iter().flat_map(|float| float.to_le_bytes()).collect::<Vec<u8>>().into(),
        )
    }

    /// A `float32` array of one dimension.
    pub fn vector(numbers: &[f64]) -> Self {
        let data: Vec<u8> = numbers.iter().flat_map(|number| (*number as f32).to_le_bytes()).collect();
        Self { code: "<f4".to_owned(), shape: vec![numbers.len()], data: data.into() }
    }

    /// NumPy's type string, such as `<f4`.
    pub fn type_string(&self) -> &str {
        &self.code
    }

    pub fn raw(&self) -> &[u8] {
        &self.data
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// NumPy's name for its type, such as `float32`.
    pub fn dtype(&self) -> String {
        let bits = self.code[2..].parse::<usize>().unwrap_or(0).saturating_mul(8);
        match &self.code[1..2] {
            "b" => "bool".to_owned(),
            "i" => format!("int{bits}"),
            "u" => format!("uint{bits}"),
            "f" => format!("float{bits}"),
            _ => "text".to_owned(),
        }
    }

    /// The data of a `uint8` array.
    pub fn bytes(&self) -> Option<&[u8]> {
        (&self.code[1..] == "u1").then_some(&self.data)
    }

    /// `None` for text, and for floats of other than 32 or 64 bits.
    pub fn numbers(&self) -> Option<Vec<f64>> {
        let size = self.code[2..].parse::<usize>().ok().filter(|size| *size <= 8)?;
        let number = |bytes: &[u8]| {
            let push = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
            let bits = if self.code.starts_with('>') {
                bytes.iter().fold(0, push)
            } else {
                bytes.iter().rev().fold(0, push)
            };
            match (&self.code[1..2], size) {
                ("b" | "u", _) => Some(bits as f64),
                ("i", _) => Some((((bits << (64 - 8 * size)) as i64) >> (64 - 8 * size)) as f64),
                ("f", 4) => Some(f32::from_bits(bits as u32).into()),
                ("f", 8) => Some(f64::from_bits(bits)),
                _ => None,
            }
        };
        self.data.chunks_exact(size).map(number).collect()
    }
}
