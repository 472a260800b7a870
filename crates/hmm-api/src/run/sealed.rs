//! Binary files that show damage: a value, then a CRC-32.
//!
//! A file's checksum starts from that of the file it belongs with, so files of different runs
//! cannot be mixed either.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// A CRC-32.
pub type Checksum = u32;

/// How a value is written.
#[derive(Clone, Copy)]
pub enum Encoding {
    /// MessagePack with the name of every field, which describes itself.
    Named,
    /// Postcard, which only the types that wrote it can read.
    Positional,
}

/// The checksum of `bytes` that belong with `parent`.
pub fn checksum(parent: Checksum, bytes: &[u8]) -> Checksum {
    let mut hasher = crc32fast::Hasher::new_with_initial(parent);
    hasher.update(bytes);
    hasher.finalize()
}

/// The file that holds `value`, and its checksum.
pub fn seal(encoding: Encoding, parent: Checksum, value: &impl Serialize) -> (Vec<u8>, Checksum) {
    let mut bytes = match encoding {
        Encoding::Named => rmp_serde::to_vec_named(value).ok(),
        Encoding::Positional => postcard::to_vec(value).ok(),
    }
    .expect("every sequence knows its length");
    let sum = checksum(parent, &bytes);
    bytes.extend(sum.to_le_bytes());
    (bytes, sum)
}

/// The value in a file and the file's checksum, or what is wrong with it.
pub fn unseal<T: DeserializeOwned>(
    encoding: Encoding,
    parent: Checksum,
    bytes: &[u8],
) -> Result<(T, Checksum), &'static str> {
    let (body, sum) = bytes.split_last_chunk().ok_or("is damaged: it is cut short")?;
    let sum = Checksum::from_le_bytes(*sum);
    if checksum(parent, body) != sum {
        return Err("does not match its checksum: a file of the run is damaged or was changed");
    }
    let value = match encoding {
        Encoding::Named => rmp_serde::from_slice(body).ok(),
        Encoding::Positional => postcard::from_bytes(body).ok(),
    };
    Ok((value.ok_or("was written by another version of hmm")?, sum))
}

/// The value in a [named](Encoding::Named) file whose parent is lost, so that it cannot be checked.
pub fn peek<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    rmp_serde::from_slice(bytes).ok()
}
