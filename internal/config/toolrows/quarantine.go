package toolrows

import (
	"cmp"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/txn"
)

// A Quarantine is a record of its own, so that it outlives the rows it covers
// and no write to a row can undo it. Its object is named after the tool that
// Security set offline.
type Quarantine struct {
	Reason string `json:"reason"`
	// Actor gave the reason.
	Actor string    `json:"actor"`
	Since time.Time `json:"since"`
	// Tools are the UUIDs that it covers. The first is the tool that was set offline.
	Tools []string `json:"tools"`
	// Follows are the endpoints that those tools have been bound to since they were covered.
	Follows []followedEndpoint `json:"follows"`
	// Operations are all that those endpoints have reached. A tool that comes to reach
	// one of them joins Tools, and any other request for one is caught: see [Coverage].
	Operations []string `json:"operations"`
	// Overrides are the methods that its tools' requests name in a method override.
	// Each operation is caught under those too.
	Overrides []string `json:"overrides,omitempty"`
	// Exempt are the endpoints that fit an operation's template, but that its API
	// described apart from it when it was set offline, as in "GET /users/me". A record
	// that has nil goes by the API as it is: see [PinExemptions].
	Exempt []string `json:"beside"`
	// Spans are those endpoints' paths that have had a variable of several segments, which an
	// operation's name does not show. A record that has nil goes by the API as it is.
	Spans []string `json:"spans,omitzero"`
	// Released are the tools that it would catch, and that Security has let through.
	Released []Release `json:"released,omitempty"`
}

// A Release holds for as long as the tool reaches the operation that Security saw.
type Release struct {
	Tool      string `json:"tool"`
	Operation string `json:"operation"`
}

// A Record is a quarantine as it is stored.
type Record = txn.Object[Quarantine]

// Quarantines returns the table of quarantines.
func Quarantines() txn.Table[Quarantine] { return txn.Table[Quarantine]{Kind: txn.Quarantine} }

// NewRecord returns a quarantine that is named after a tool, and covers nothing yet.
func NewRecord(tx *txn.Tx, t StoredRow) Record {
	return Record{ID: tx.NewID(), Name: t.Name, Value: Quarantine{Since: tx.Now}}
}

// SetOffline adds tools to a quarantine. A new reason comes with the actor's name.
// From is the version that the actor saw, or zero for any.
func SetOffline(tx *txn.Tx, r Record, from int64, reason string, tools ...StoredRow) (err error) {
	q := r.Value
	if q.Reason != reason {
		q.Reason, q.Actor = reason, tx.Actor.Name
	}
	for _, t := range tools {
		if q, err = q.including(tx, t); err != nil {
			return err
		}
	}
	if txn.Same(r.Value, q) {
		return nil
	}
	if err := r.CheckVersion(txn.Quarantine, from); err != nil {
		return err
	}
	return save(tx, "quarantine", r, q)
}

// including returns the quarantine with the tool in it. A tool that is not active
// may have been replaced since Security looked, as when its toolset was made again,
// so those that have taken its name or its operation since are included too.
func (q Quarantine) including(tx *txn.Tx, t StoredRow) (Quarantine, error) {
	if q = q.following(t); t.Value.Active {
		return q, nil
	}
	reached, err := endpointOf(t).reached(tx)
	if err != nil {
		return q, err
	}
	q.Operations = with(q.Operations, reached) // Only an active tool's row is sure to have it.
	named, namedErr := Holders(tx, t.Value.Kind, t.Name)
	before, beforeErr := Reaching(tx, t.Value.Operation)
	now, nowErr := Reaching(tx, reached)
	for _, other := range slices.Concat(named, before, now) {
		if other.Value.Active && other.Version >= t.Version {
			q = q.following(other)
		}
	}
	return q, cmp.Or(namedErr, beforeErr, nowErr)
}

// Lift ends a quarantine.
func Lift(tx *txn.Tx, r Record) error {
	if err := Quarantines().Delete(tx, r.ID); err != nil {
		return err
	}
	return txn.Record(tx, securityChange("lift", r.Name), &r.Value, nil)
}

// ReleaseTool keeps a quarantine from catching one tool.
func ReleaseTool(tx *txn.Tx, r Record, t StoredRow) error {
	q := r.Value
	q.Released = with(q.Released, Release{t.ID, t.Value.Operation})
	return save(tx, "release", r, q)
}

// save gives a record a new value, unless it has it already.
func save(tx *txn.Tx, action string, r Record, q Quarantine) error {
	spans := q.spans(publishedIn(tx))
	if txn.Same(r.Value, q) && len(spans) == len(q.Spans) {
		return nil
	}
	q.Exempt, q.Spans = q.exempt(publishedIn(tx)), spans
	var before *Quarantine
	if r.Version != 0 {
		before = new(r.Value)
	}
	r.Value = q
	if _, err := Quarantines().Put(tx, r); err != nil {
		return err
	}
	return txn.Record(tx, securityChange(action, r.Name), before, &q)
}

// Clear deletes a row. Any quarantine of it stays.
func Clear(tx *txn.Tx, t StoredRow) error {
	if err := Rows().Delete(tx, t.ID); err != nil {
		return err
	}
	rules, err := t.Value.Rules.Named(tx)
	if err != nil {
		return err
	}
	return txn.Record(tx, change("clear", t), &rules, nil)
}

func securityChange(action, name string) txn.Change {
	return txn.Change{Action: action, Kind: txn.Quarantine, Name: name}
}

// with returns a copy of set that also holds the items that are not zero.
func with[T comparable](set []T, items ...T) []T {
	var zero T
	set = slices.Clone(set)
	for _, item := range items {
		if item != zero && !slices.Contains(set, item) {
			set = append(set, item)
		}
	}
	return set
}
