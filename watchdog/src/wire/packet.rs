//! One message: plain data, and the NumPy arrays that stand at any depth in it.

use phy_workspaces::chunk::Chunk;
use phy_workspaces::text::MAX_DEPTH;
use rmpv::ValueRef;
use serde_json::{Map, Value};
use tungstenite::Bytes;

use phy_hal::target::{Array, Frame};

/// How the keys of an array's own map are written. Neither of the two peers reads the other's form.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Keys {
    Str,
    Bin,
}

#[derive(Debug, Default)]
pub(crate) struct Packet {
    /// With null in the place of each array, and of each number that is not finite.
    pub data: Value,
    /// By their dotted paths. They share the message's memory.
    arrays: Frame,
}

impl Packet {
    pub fn unpack(message: &Bytes) -> Result<Self, String> {
        let mut rest = &message[..];
        // The reader counts each level twice.
        let value = rmpv::decode::read_value_ref_with_max_depth(&mut rest, 2 * MAX_DEPTH)
            .map_err(|error| format!("bad msgpack: {error}"))?;
        if !rest.is_empty() || !matches!(value, ValueRef::Map(_)) {
            return Err("the message is not one msgpack map".to_owned());
        }
        let mut packet = Self::default();
        packet.data = packet.take(&value, &mut String::new(), message)?;
        Ok(packet)
    }

    fn take(&mut self, value: &ValueRef<'_>, path: &mut String, message: &Bytes) -> Result<Value, String> {
        let mut below = |key: &str, value| {
            let length = path.len();
            path.extend([if length == 0 { "" } else { "." }, key]);
            let taken = self.take(value, path, message);
            path.truncate(length);
            taken
        };
        Ok(match value {
            ValueRef::Nil | ValueRef::Ext(..) => Value::Null,
            ValueRef::Boolean(flag) => (*flag).into(),
            ValueRef::Integer(whole) => whole.as_i64().map_or_else(|| whole.as_u64().into(), Value::from),
            ValueRef::F32(float) => f64::from(*float).into(),
            ValueRef::F64(float) => (*float).into(),
            ValueRef::String(_) | ValueRef::Binary(_) => text(value).into(),
            ValueRef::Array(items) => items
                .iter()
                .enumerate()
                .map(|(index, item)| below(&index.to_string(), item))
                .collect::<Result<_, _>>()?,
            ValueRef::Map(members) => {
                let member = |name: &str| {
                    members.iter().find(|(key, _)| text(key) == Some(name)).map(|(_, value)| value)
                };
                if member("__npgeneric__").is_some() {
                    return below("data", member("data").ok_or("a NumPy scalar has no `data`")?);
                }
                if member("__ndarray__").is_none() {
                    let members = members.iter().map(|(key, value)| {
                        (text(key).map_or_else(|| key.to_string(), str::to_owned), value)
                    });
                    return members
                        .map(|(key, value)| below(&key, value).map(|value| (key, value)))
                        .collect::<Result<Map<_, _>, _>>()
                        .map(Value::Object);
                }
                let (Some(ValueRef::Binary(data)), Some(code), Some(ValueRef::Array(shape))) =
                    (member("data"), member("dtype").and_then(text), member("shape"))
                else {
                    return Err(format!("the array `{path}` lacks its data, dtype or shape"));
                };
                let shape =
                    shape.iter().map(|length| usize::try_from(length.as_u64()?).ok()).collect::<Option<_>>();
                let array = Array::from_parts(
                    code,
                    shape.ok_or("a shape holds whole numbers")?,
                    message.slice_ref(data),
                );
                self.arrays.insert(path.clone(), array.map_err(|why| format!("`{path}`: {why}"))?);
                Value::Null
            }
        })
    }

    pub fn at(&self, path: &str) -> &Value {
        path.split('.').fold(&self.data, |value, key| &value[key])
    }

    /// The arrays under a path. Plain numbers, and lists of them, become `float64` arrays.
    pub fn frame(&self, path: &str) -> Frame {
        fn gather(value: &Value, key: String, frame: &mut Frame) {
            match value.as_object() {
                Some(members) => members.iter().for_each(|(name, member)| {
                    gather(member, if key.is_empty() { name.clone() } else { format!("{key}.{name}") }, frame)
                }),
                None => frame.extend(listed(value).map(|array| (key, array))),
            }
        }
        let own = self.arrays.iter().filter_map(|(key, array)| {
            Some((key.strip_prefix(path)?.strip_prefix('.')?.to_owned(), array.clone()))
        });
        let mut frame = own.collect();
        gather(self.at(path), String::new(), &mut frame);
        frame
    }

    /// Actions of the shape `[A]` or `[T, A]`, and whether they came in more than 32 bits.
    pub fn chunk(&self, path: &str) -> Result<(Chunk, bool), String> {
        let array = self.arrays.get(path).cloned().or_else(|| listed(self.at(path)));
        let array = array.ok_or("`actions` is missing, or is no array of finite numbers")?;
        let numbers = array.numbers().filter(|_| array.dtype().starts_with("float"));
        let numbers = numbers.ok_or_else(|| format!("`actions` is {}, not float32", array.dtype()))?;
        let (&[width] | &[_, width]) = array.shape() else {
            return Err(format!("`actions` has the shape {:?}, not [T, A]", array.shape()));
        };
        let rows: Vec<Vec<f64>> = numbers.chunks(width.max(1)).map(<[f64]>::to_vec).collect();
        Ok((rows.try_into()?, array.dtype() != "float32"))
    }
}

fn text<'a>(value: &'a ValueRef<'_>) -> Option<&'a str> {
    match value {
        ValueRef::String(text) => text.as_str(),
        ValueRef::Binary(bytes) => std::str::from_utf8(bytes).ok(),
        _ => None,
    }
}

fn listed(value: &Value) -> Option<Array> {
    fn flatten(value: &Value, shape: &[usize], data: &mut Vec<u8>) -> Option<()> {
        match shape {
            [] => data.extend(value.as_f64().or(value.as_bool().map(f64::from))?.to_le_bytes()),
            [length, inner @ ..] => value
                .as_array()
                .filter(|items| items.len() == *length)?
                .iter()
                .try_for_each(|item| flatten(item, inner, data))?,
        }
        Some(())
    }
    let shape: Vec<usize> =
        std::iter::successors(value.as_array(), |items| items.first()?.as_array()).map(Vec::len).collect();
    let mut data = Vec::new();
    flatten(value, &shape, &mut data)?;
    Array::from_parts("<f8", shape, data.into()).ok()
}

/// Arrays that join the map at the path `at`, in this order.
pub(crate) struct Group<'a> {
    pub at: &'a [&'a str],
    pub arrays: Vec<(&'a str, &'a Array)>,
}

/// `arrays` join the map that `data` has at the path `at`.
pub(crate) fn pack(data: &Value, at: &[&str], arrays: &Frame, keys: Keys) -> Bytes {
    let arrays = arrays.iter().map(|(key, array)| (key.as_str(), array)).collect();
    pack_groups(data, &[Group { at, arrays }], keys)
}

pub(crate) fn pack_groups(data: &Value, groups: &[Group<'_>], keys: Keys) -> Bytes {
    fn view<'a>(value: &'a Value, path: &[&str], groups: &[Group<'a>], keys: Keys) -> ValueRef<'a> {
        match value {
            Value::Null => ValueRef::Nil,
            Value::Bool(flag) => ValueRef::Boolean(*flag),
            Value::Number(number) => number
                .as_i64()
                .map(ValueRef::from)
                .or(number.as_u64().map(ValueRef::from))
                .unwrap_or(ValueRef::F64(number.as_f64().unwrap_or_default())),
            Value::String(text) => text.as_str().into(),
            Value::Array(items) => {
                ValueRef::Array(items.iter().map(|item| view(item, path, &[], keys)).collect())
            }
            Value::Object(members) => {
                let plain = members.iter().map(|(key, member)| {
                    (key.as_str().into(), view(member, &[path, &[key]].concat(), groups, keys))
                });
                let own = groups.iter().filter(|group| group.at == path).flat_map(|group| &group.arrays);
                let own = own.map(|(key, array)| ((*key).into(), view_array(array, keys)));
                ValueRef::Map(plain.chain(own).collect())
            }
        }
    }
    let arrays = groups.iter().flat_map(|group| &group.arrays);
    let mut message =
        Vec::with_capacity(1024 + arrays.map(|(_, array)| array.raw().len() + 128).sum::<usize>());
    // Writing to memory cannot fail.
    let _ = rmpv::encode::write_value_ref(&mut message, &view(data, &[], groups, keys));
    message.into()
}

fn view_array(array: &Array, keys: Keys) -> ValueRef<'_> {
    let members = [
        ("__ndarray__", ValueRef::Boolean(true)),
        ("data", ValueRef::Binary(array.raw())),
        ("dtype", array.type_string().into()),
        ("shape", ValueRef::Array(array.shape().iter().map(|length| (*length).into()).collect())),
    ];
    let key =
        |name: &'static str| if keys == Keys::Bin { ValueRef::Binary(name.as_bytes()) } else { name.into() };
    ValueRef::Map(members.into_iter().map(|(name, value)| (key(name), value)).collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn message(floats: &[f32], keys: Keys) -> Bytes {
        let arrays =
            Frame::from([("actions".to_owned(), Array::of_floats(&[1, floats.len()], floats).unwrap())]);
        pack(&json!({"payload": {"odom": {"x": [1, -2.5]}, "id": "a"}}), &["payload"], &arrays, keys)
    }

    #[test]
    fn what_does_not_fit_is_refused_and_not_cast() {
        for (code, shape, bytes) in [
            ("<f4", vec![2], 7),
            ("|O", vec![1], 8),
            ("<c8", vec![1], 8),
            ("|V4", vec![1], 4),
            ("<f4", vec![usize::MAX, 2], 8),
            ("<é", vec![], 1),
        ] {
            assert!(Array::from_parts(code, shape, vec![0; bytes].into()).is_err(), "{code}");
        }
        assert_eq!(
            Array::from_parts(">i2", vec![1], vec![0xff, 0xfe].into()).unwrap().numbers().unwrap(),
            [-2.0]
        );
        let whole = Frame::from([("actions".to_owned(), Array::of_bytes(&[2], vec![1, 2]).unwrap())]);
        let chunk = |data: Value, arrays: &Frame| {
            Packet::unpack(&pack(&data, &[], arrays, Keys::Bin)).unwrap().chunk("actions")
        };
        assert!(chunk(json!({}), &whole).unwrap_err().contains("uint8"));
        for bad in [json!([[1.0], [1.0, 2.0]]), json!([[[1.0]]]), json!([]), json!([null]), json!(1.0)] {
            assert!(chunk(json!({"actions": bad}), &Frame::new()).is_err(), "{bad}");
        }
        let deep: Vec<u8> = [0x81, 0xa1, b'a'].repeat(100_000);
        assert!(Packet::unpack(&deep.into()).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn arrays_come_back_bit_for_bit(floats in prop::collection::vec(prop::num::f32::ANY, 1..40), is_bin: bool) {
            let frame = Packet::unpack(&message(&floats, if is_bin { Keys::Bin } else { Keys::Str })).unwrap().frame("payload");
            prop_assert_eq!(&frame["actions"], &Array::of_floats(&[1, floats.len()], &floats).unwrap());
            prop_assert_eq!(frame["odom.x"].numbers().unwrap(), [1.0, -2.5]);
        }

        #[test]
        fn a_damaged_message_is_refused_or_consistent(damage in prop::collection::vec((0..100usize, any::<u8>()), 1..4)) {
            let mut bytes = message(&[1.0, 2.0], Keys::Str).to_vec();
            let length = bytes.len();
            damage.into_iter().for_each(|(at, byte)| bytes[at % length] = byte);
            for array in Packet::unpack(&bytes.into()).unwrap_or_default().frame("payload").values() {
                prop_assert!(array.numbers().is_none_or(|numbers| numbers.len() == array.shape().iter().product::<usize>()));
            }
        }
    }
}
