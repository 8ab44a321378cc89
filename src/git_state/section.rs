//! A long list of a state, such as its tags. It is cut into buckets by key, so that one change stores one bucket.

use std::collections::BTreeMap;

use anyhow::Result;
use gix::ObjectId;
use gix::object::Kind;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use time::OffsetDateTime;
use xxhash_rust::xxh3::xxh3_64;

use crate::git::tree::{self, Entry};
use crate::git::{ObjectBuffer, Objects, Repo};
use crate::model::BlobId;
use crate::model::commit::encode_commit;
use crate::model::identity::Identity;

/// A list of up to this many items is one bucket.
const MAX_UNDIVIDED: usize = 256;
const BUCKETS: u64 = 64;
/// More objects than this are kept alive through a commit of their own, so that each state need not name them.
const MAX_KEPT_DIRECTLY: usize = 16;
const MAX_BUCKET_SIZE: u64 = 256 << 20;

/// The value of one item of a list.
pub trait Value: Serialize + DeserializeOwned {
    /// Adds the objects that it needs to `kept`, and whatever else takes reading an object to itself.
    fn complete(&mut self, repo: &Repo, kept: &mut Kept) -> Result<()>;

    /// Takes out what `complete` has added to it.
    fn strip(&mut self) {}
}

/// Objects that `git gc` must not delete.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    commits: Vec<BlobId>,
    trees: Vec<BlobId>,
    blobs: Vec<BlobId>,
}

impl Kept {
    /// Nothing but a ref can keep a tag object alive, so its bytes must be stored instead.
    pub fn add(&mut self, kind: Kind, id: ObjectId) {
        match kind {
            Kind::Commit => self.commits.push(BlobId(id)),
            Kind::Tree => self.trees.push(BlobId(id)),
            Kind::Blob => self.blobs.push(BlobId(id)),
            Kind::Tag => {}
        }
    }

    pub fn extend(&mut self, other: &Self) {
        self.commits.extend(&other.commits);
        self.trees.extend(&other.trees);
        self.blobs.extend(&other.blobs);
    }

    pub fn remove(&mut self, other: &Self) {
        self.commits.retain(|id| !other.commits.contains(id));
        self.trees.retain(|id| !other.trees.contains(id));
        self.blobs.retain(|id| !other.blobs.contains(id));
    }

    pub fn all(&self) -> impl Iterator<Item = ObjectId> {
        let all = self.commits.iter().chain(&self.trees).chain(&self.blobs);
        all.map(|id| id.0)
    }

    /// The parents of a commit that is to keep them.
    pub fn parents(&self) -> Vec<ObjectId> {
        let mut parents: Vec<ObjectId> = self.commits.iter().map(|id| id.0).collect();
        parents.sort();
        parents.dedup();
        parents
    }

    /// The entries of that commit's tree, each under its own id.
    pub fn entries(&self) -> Vec<(String, Entry)> {
        let trees = self.trees.iter().map(|id| Entry::tree(id.0));
        let blobs = self.blobs.iter().map(|id| Entry::blob(id.0));
        let by_name: BTreeMap<String, Entry> = trees
            .chain(blobs)
            .map(|entry| (entry.id.to_string(), entry))
            .collect();
        Vec::from_iter(by_name)
    }

    /// The commit has no date, so that it is the same whenever it is made.
    fn behind_one_commit(&self, objects: &ObjectBuffer) -> Result<Self> {
        let tree = tree::write(objects, &self.entries())?;
        let message = "Objects that checkpoints keep\n";
        let time = OffsetDateTime::UNIX_EPOCH;
        let data = encode_commit(tree, self.parents(), time, &Identity::default(), message);
        let mut kept = Self::default();
        kept.add(Kind::Commit, objects.add(Kind::Commit, data)?);
        Ok(kept)
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Bucket {
    /// Which of the list's buckets it is, and how many items it has.
    number: u64,
    items: usize,
    /// Of its items before they were completed.
    digest: u64,
    /// A blob with its items, as a JSON object.
    pub list: BlobId,
    pub kept: Kept,
}

/// Stores `items`. Those of the `earlier` buckets that have not changed are used again.
pub fn store<K: Ord + Serialize, V: Value>(
    objects: &ObjectBuffer,
    items: BTreeMap<K, V>,
    earlier: &[Bucket],
) -> Result<Vec<Bucket>> {
    let count = if items.len() > MAX_UNDIVIDED {
        BUCKETS
    } else {
        1
    };
    let mut divided: BTreeMap<u64, BTreeMap<K, V>> = BTreeMap::new();
    for (key, value) in items {
        let number = hash_of(&key)? % count;
        divided.entry(number).or_default().insert(key, value);
    }

    let mut buckets = Vec::new();
    for (number, items) in divided {
        let digest = hash_of(&items)?;
        match earlier
            .iter()
            .find(|bucket| bucket.digest == digest && bucket.number == number)
        {
            Some(unchanged) => buckets.push(unchanged.clone()),
            None => buckets.push(store_bucket(objects, number, items)?),
        }
    }
    Ok(buckets)
}

/// As `store`, for the list that is `earlier` with a few `edits`. It reads only the buckets that those fall in.
///
/// `None` if the list is not cut into buckets, or may no longer be.
pub fn edit<K: Ord + Serialize + DeserializeOwned, V: Value>(
    objects: &ObjectBuffer,
    earlier: &[Bucket],
    edits: BTreeMap<K, Option<V>>,
) -> Result<Option<Vec<Bucket>>> {
    let count: usize = earlier.iter().map(|bucket| bucket.items).sum();
    if count <= MAX_UNDIVIDED + edits.len() {
        return Ok(None);
    }
    let mut divided: BTreeMap<u64, BTreeMap<K, Option<V>>> = BTreeMap::new();
    for (key, value) in edits {
        divided
            .entry(hash_of(&key)? % BUCKETS)
            .or_default()
            .insert(key, value);
    }

    let mut buckets: BTreeMap<u64, Bucket> = earlier
        .iter()
        .map(|bucket| (bucket.number, bucket.clone()))
        .collect();
    for (number, edits) in divided {
        let old = buckets.remove(&number).map(|bucket| bucket.list);
        let mut items: BTreeMap<K, V> = load(objects, old.as_slice(), &[])?;
        items.values_mut().for_each(V::strip);
        for (key, value) in edits {
            match value {
                Some(value) => items.insert(key, value),
                None => items.remove(&key),
            };
        }
        if !items.is_empty() {
            buckets.insert(number, store_bucket(objects, number, items)?);
        }
    }
    Ok(Some(buckets.into_values().collect()))
}

fn hash_of(value: &impl Serialize) -> Result<u64> {
    Ok(xxh3_64(&serde_json::to_vec(value)?))
}

fn store_bucket<K: Serialize, V: Value>(
    objects: &ObjectBuffer,
    number: u64,
    mut items: BTreeMap<K, V>,
) -> Result<Bucket> {
    let digest = hash_of(&items)?;
    let mut kept = Kept::default();
    for value in items.values_mut() {
        value.complete(objects.repo(), &mut kept)?;
    }
    let list = objects.add(Kind::Blob, serde_json::to_vec(&items)?)?;
    kept.add(Kind::Blob, list);
    if kept.all().count() > MAX_KEPT_DIRECTLY {
        kept = kept.behind_one_commit(objects)?;
    }
    Ok(Bucket {
        number,
        items: items.len(),
        digest,
        list: BlobId(list),
        kept,
    })
}

/// The items of `lists`, without those of the buckets that are also in `except`.
pub fn load<K: Ord + DeserializeOwned, V: Value>(
    objects: &dyn Objects,
    lists: &[BlobId],
    except: &[BlobId],
) -> Result<BTreeMap<K, V>> {
    let mut items = BTreeMap::new();
    for list in lists.iter().filter(|list| !except.contains(list)) {
        let json = objects.read_at_most(list.0, Kind::Blob, MAX_BUCKET_SIZE)?;
        items.extend(serde_json::from_slice::<BTreeMap<K, V>>(&json)?);
    }
    Ok(items)
}
