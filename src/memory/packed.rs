//! A value that is seldom looked at, kept as its serialised bytes.

use std::cmp::Ordering;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Weigh, allocation};

/// Compares by its bytes, which is not the order of `T`. A snapshot of the scan shares them.
#[derive(Clone, Debug)]
pub(crate) struct Packed<T>(Arc<[u8]>, PhantomData<T>);

pub(super) fn pack<T: Serialize>(value: &T) -> Vec<u8> {
    postcard::to_extend(value, Vec::with_capacity(256)).expect("plain data can be serialised")
}

pub(super) fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> T {
    postcard::from_bytes(bytes).expect("these bytes were packed from this type")
}

impl<T: Serialize + DeserializeOwned> Packed<T> {
    pub fn new(value: &T) -> Self {
        Self(pack(value).into(), PhantomData)
    }

    pub fn unpack(&self) -> T {
        unpack(&self.0)
    }
}

impl<T> Weigh for Packed<T> {
    fn weight(&self) -> usize {
        allocation(2 * size_of::<usize>() + self.0.len())
    }
}

impl<T> PartialEq for Packed<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Packed<T> {}

impl<T> PartialOrd for Packed<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for Packed<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}
