//! All signature files merged, with their references to each other resolved.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::schema::{Advice, Because, Effect, File, Kind, Peer, Reason, Signature, ValueRule};

/// An index into [`Database::signatures`].
pub(crate) type SignatureId = usize;

#[derive(Debug, Default)]
pub(crate) struct Database {
    pub signatures: Vec<Signature>,
    pub reasons: Vec<Reason>,
    pub effects: Vec<Effect>,
    pub advice: Vec<Advice>,
    pub values: Vec<ValueRule>,
    pub peers: Vec<Peer>,
    by_id: HashMap<String, SignatureId>,
    peers_by_port: OnceLock<HashMap<u16, usize>>,
    /// Worked out when a signature is first hit.
    consequences: Vec<OnceLock<Consequences>>,
    tried_reasons: Vec<OnceLock<Vec<usize>>>,
}

/// A reason, as one signature words it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum ReasonId {
    /// An index into the signature's `because`.
    Own(usize),
    /// An index into [`Database::reasons`].
    Common(usize),
}

/// One kind of thing that a signature can bring about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Link {
    /// An effect, or a signature's id.
    pub target: String,
    pub shares: Vec<String>,
    /// How many effects lie between.
    pub distance: usize,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Consequences {
    pub links: Vec<Link>,
    pub blocks_ready: bool,
    pub unsettles: bool,
    pub exits: bool,
    /// All of its effects stay.
    pub stays: bool,
    /// The effects that it is or directly causes.
    pub effects: Vec<usize>,
}

/// Adds items, each replacing an earlier one with its id.
fn override_by_id<T>(items: &mut Vec<T>, more: Vec<T>, id: impl Fn(&T) -> &str) {
    for item in more {
        match items.iter_mut().find(|old| id(old) == id(&item)) {
            Some(old) => *old = item,
            None => items.push(item),
        }
    }
}

impl Database {
    /// A later file's definition replaces an earlier one's with the same id.
    pub fn new(files: impl IntoIterator<Item = File>) -> Self {
        let (files, mut database) = (Vec::from_iter(files), Self::default());
        let count = files.iter().map(|file| file.signature.len()).sum();
        database.signatures.reserve(count);
        database.by_id.reserve(count);
        for file in files {
            for signature in file.signature {
                let index = *database.by_id.entry(signature.id.clone()).or_insert(database.signatures.len());
                match database.signatures.get_mut(index) {
                    Some(old) => *old = signature,
                    None => database.signatures.push(signature),
                }
            }
            override_by_id(&mut database.reasons, file.reason, |reason| &reason.id);
            override_by_id(&mut database.effects, file.effect, |effect| &effect.id);
            override_by_id(&mut database.advice, file.advice, |advice| &advice.id);
            database.values.extend(file.value);
            database.peers.splice(..0, file.peer);
        }
        database.consequences.resize_with(database.signatures.len(), OnceLock::new);
        database.tried_reasons.resize_with(database.signatures.len(), OnceLock::new);
        database
    }

    pub fn find(&self, id: &str) -> Option<SignatureId> {
        self.by_id.get(id).copied()
    }

    /// The first peer that is known to listen on `port`.
    pub fn peer_at(&self, port: u16) -> Option<&Peer> {
        let by_port = self.peers_by_port.get_or_init(|| {
            let peers = self.peers.iter().enumerate().rev();
            peers.flat_map(|(place, peer)| peer.ports.iter().map(move |&port| (port, place))).collect()
        });
        self.peers.get(*by_port.get(&port)?)
    }

    pub fn effect(&self, id: &str) -> Option<(usize, &Effect)> {
        self.effects.iter().enumerate().find(|(_, effect)| effect.id == id)
    }

    pub fn advice(&self, id: &str) -> Option<&Advice> {
        self.advice.iter().find(|advice| advice.id == id)
    }

    /// The common reasons that a signature tries, in order.
    pub fn common_reasons(&self, id: SignatureId) -> impl Iterator<Item = (usize, &Reason)> {
        let signature = &self.signatures[id];
        let places = self.tried_reasons[id].get_or_init(|| {
            let is_tried = |reason: &Reason| {
                signature.reasons.iter().any(|name| *name == reason.id || *name == reason.family)
                    || signature.because.iter().any(|own| own.patterns.is_empty() && own.reason == reason.id)
            };
            (0..self.reasons.len()).filter(|&place| is_tried(&self.reasons[place])).collect()
        });
        places.iter().map(|&place| (place, &self.reasons[place]))
    }

    /// A reason's id, clause and steps: the signature's own where it has them, else the common ones.
    pub fn wording(&self, signature: &Signature, reason: ReasonId) -> Because {
        let (own, common) = match reason {
            ReasonId::Own(index) => {
                let own = signature.because.get(index);
                (own, self.reasons.iter().find(|common| own.is_some_and(|own| own.reason == common.id)))
            }
            ReasonId::Common(index) => {
                let common = self.reasons.get(index);
                (signature.because.iter().find(|own| common.is_some_and(|common| own.reason == common.id)), common)
            }
        };
        let mut wording = own.cloned().unwrap_or_default();
        if let Some(common) = common {
            wording.reason.clone_from(&common.id);
            if wording.says.is_empty() {
                wording.says.clone_from(&common.says);
            }
            if wording.steps.is_empty() {
                wording.steps.clone_from(&common.steps);
            }
        }
        wording
    }

    pub fn reason_name(&self, signature: SignatureId, reason: ReasonId) -> &str {
        match reason {
            ReasonId::Own(index) => &self.signatures[signature].because[index].reason,
            ReasonId::Common(index) => &self.reasons[index].id,
        }
    }

    /// Whether a hit says only that a connection could not be made or kept.
    pub fn is_connection_failure(&self, signature: SignatureId, reason: Option<ReasonId>) -> bool {
        let name = reason.map(|reason| self.reason_name(signature, reason));
        matches!(self.signatures[signature].kind, Kind::Operation | Kind::Fallback)
            && self.reasons.iter().any(|common| Some(&*common.id) == name && common.family == "network")
    }

    /// The effects that a hit is: its signature's, and its reason's.
    pub fn effects_of(&self, signature: SignatureId, reason: Option<ReasonId>) -> impl Iterator<Item = &String> {
        let name = reason.map(|reason| self.reason_name(signature, reason));
        let signature = &self.signatures[signature];
        let own = signature.because.iter().filter(move |own| Some(&*own.reason) == name);
        signature.is.iter().chain(own.flat_map(|own| &own.is))
    }

    pub fn consequences(&self, signature: SignatureId) -> &Consequences {
        self.consequences[signature].get_or_init(|| self.follow_links(&self.signatures[signature]))
    }

    fn follow_links(&self, signature: &Signature) -> Consequences {
        let mut all = Consequences::default();
        // Being an effect brings about whatever follows from it.
        let own: Vec<_> = signature.is.iter().filter_map(|id| self.effect(id)).collect();
        let caused = signature
            .causes
            .iter()
            .map(|link| link.split_once('@').map_or((link.as_str(), None), |(id, share)| (id, Some(share))));
        let following = own.iter().flat_map(|(_, effect)| &effect.then).map(|id| (id.as_str(), None));
        let mut queue: std::collections::VecDeque<_> =
            caused.clone().chain(following).map(|(id, share)| (id, share, 0)).collect();
        while let Some((id, share, distance)) = queue.pop_front() {
            let effect = self.effect(id).map(|(_, effect)| effect);
            let mut shares = effect.map_or_else(|| vec!["workload".to_owned()], |effect| effect.shares.clone());
            match share {
                Some(share) if distance == 0 => shares = vec![share.to_owned()],
                // What strikes a node or the cluster goes on to strike the pods there.
                Some(share) if shares.iter().any(|usual| usual == "workload") => shares = vec![share.to_owned()],
                _ => {}
            }
            if !all.links.iter().any(|link| link.target == id && link.shares == shares) {
                all.links.push(Link { target: id.to_owned(), shares, distance });
                queue.extend(
                    effect.iter().flat_map(|effect| &effect.then).map(|next| (next.as_str(), share, distance + 1)),
                );
            }
        }
        let on_own_subject = caused.filter(|(_, share)| share.is_none_or(|share| share == "workload"));
        for (index, effect) in own.into_iter().chain(on_own_subject.filter_map(|(id, _)| self.effect(id))) {
            all.blocks_ready |= effect.blocks_ready;
            all.unsettles |= effect.unsettles;
            all.exits |= effect.exits;
            all.stays = effect.stays && (all.stays || all.effects.is_empty());
            all.effects.push(index);
        }
        all
    }
}
