package proof

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// An Entry is a leaf of a Merkle tree. A tenant has two trees: one of its records, whose
// oldest entries go with retention, and one of its changes, which stay.
type Entry struct {
	Kind   Kind
	Origin Origin
	// ID is a record's execution ID, or the ID of a change's document.
	ID string
	// At is a time in Unix nanoseconds or, for a change, its revision.
	At     int64
	Digest tlog.Hash
}

// A Kind is what an entry stands for.
type Kind byte

// The kinds of entry.
const (
	Record    Kind = iota // a call that has ended
	Intent                // a call that had not; a later Record may take its place
	Change                // an entry of the change history
	Retention             // the records older than At may be deleted from now on
)

// An Origin is who stored what an entry stands for.
type Origin byte

// The origins.
const (
	Own     Origin = iota // a gateway with the key
	Adopted               // nobody knows: it is from before the ledger, and sealed as it was found
	Foreign               // someone else
)

// EntryOf returns the entry of a record that has the digest.
func EntryOf(r *payloadlog.Record, digest tlog.Hash) Entry {
	e := Entry{Kind: Record, ID: r.ExecutionID, At: r.Time.UnixNano(), Digest: digest}
	if r.Outcome == payloadlog.OutcomeUnknown {
		e.Kind = Intent
	}
	return e
}

// AppendTo appends the entry as it is hashed, stored and exported.
func (e Entry) AppendTo(b []byte) []byte {
	b = append(append(b, byte(e.Kind), byte(e.Origin)), e.Digest[:]...)
	return appendText(binary.BigEndian.AppendUint64(b, uint64(e.At)), e.ID)
}

// Pack appends entries to those in b.
func Pack(b []byte, entries []Entry) []byte {
	for _, e := range entries {
		b = e.AppendTo(b)
	}
	return b
}

var errEntries = errors.New("the entries cannot be read")

// Unpack returns the entries that [Pack] made b of.
func Unpack(b []byte) (entries []Entry, _ error) {
	const digest, at, id = 2, 2 + tlog.HashSize, 2 + tlog.HashSize + 8 // where these begin
	for len(b) > 0 {
		length, n := binary.Uvarint(b[min(id, len(b)):])
		if n <= 0 || length > uint64(len(b)-id-n) {
			return nil, errEntries
		}
		end := id + n + int(length)
		entries = append(entries, Entry{
			Kind: Kind(b[0]), Origin: Origin(b[1]), Digest: tlog.Hash(b[digest:at]),
			At: int64(binary.BigEndian.Uint64(b[at:])), ID: string(b[id+n : end]),
		})
		b = b[end:]
	}
	return entries, nil
}

// Standing returns, for each ID among entries, the index of the one that says what must be
// stored under it: the first that is no intent, or else the first.
func Standing(entries []Entry) map[string]int {
	standing := make(map[string]int, len(entries))
	for i, e := range entries {
		if j, found := standing[e.ID]; e.Kind != Retention && (!found || entries[j].Kind == Intent && e.Kind != Intent) {
			standing[e.ID] = i
		}
	}
	return standing
}

// A Root identifies a tree, and so each of its entries and their order.
type Root struct {
	Size int64     `json:"size"`
	Hash tlog.Hash `json:"hash"`
}

// A Tree is as much of a Merkle tree (RFC 6962) as it takes to extend it.
type Tree struct {
	Size int64 `json:"size"`
	// Peaks are the hashes of its complete subtrees, largest first: one for each bit of Size.
	Peaks []tlog.Hash `json:"peaks"`
}

// Append returns the tree with more entries. The tree must be whole: see [Tree.Has].
func (t Tree) Append(entries ...Entry) Tree {
	t.Peaks = slices.Clone(t.Peaks)
	var leaf []byte
	for _, e := range entries {
		leaf = e.AppendTo(leaf[:0])
		hashes, _ := tlog.StoredHashes(t.Size, leaf, &t) // Only reading could fail.
		merged := len(hashes) - 1
		t.Size, t.Peaks = t.Size+1, append(t.Peaks[:len(t.Peaks)-merged], hashes[merged])
	}
	return t
}

// Root returns the root of a tree that is whole.
func (t Tree) Root() Root {
	hash, _ := tlog.TreeHash(t.Size, &t) // Only reading could fail.
	return Root{t.Size, hash}
}

// Has reports whether the tree is whole, and has the root.
func (t Tree) Has(root Root) bool {
	return t.Size == root.Size && len(t.Peaks) == bits.OnesCount64(uint64(t.Size)) && t.Root() == root
}

// ReadHashes implements [tlog.HashReader] for the peaks, which are all that appending and the root need.
func (t *Tree) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		level, _ := tlog.SplitStoredHashIndex(index)
		hashes[i] = t.Peaks[bits.OnesCount64(uint64(t.Size)>>(level+1))]
	}
	return hashes, nil
}
