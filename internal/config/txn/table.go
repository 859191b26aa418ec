package txn

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
)

// An Object is the envelope of every stored value.
type Object[T any] struct {
	ID      string `json:"id"`
	Name    string `json:"name,omitempty"`
	Version int64  `json:"version"`
	// Refs are the IDs of the objects that this one keeps from being deleted.
	Refs  []string `json:"refs,omitempty"`
	Value T        `json:"value"`
	// Unknown is what else the document holds. Writing ignores it, and keeps the stored one's.
	Unknown *Unknown `json:"-"`
}

// NewID returns an ID that sorts after those made before it.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }

// NewID returns the ID of an object that the transaction is about to create.
func (tx *Tx) NewID() string {
	id := NewID()
	tx.docs.fresh[id] = true
	return id
}

// A Table reads and writes the objects of one kind. What it is given and what it
// returns are shared for the rest of the transaction, so [Clone] whatever is to
// be changed, comes from a user or goes to one.
type Table[T any] struct {
	Kind Kind
}

// cached holds the decoded objects of one kind.
type cached struct {
	objects  map[string]any // Object[T], by ID
	complete bool
}

func (tx *Tx) cached(kind Kind) *cached {
	if tx.cache[kind] == nil {
		tx.cache[kind] = &cached{objects: map[string]any{}}
	}
	return tx.cache[kind]
}

// Get returns the object with the ID, or an error that wraps [problem.ErrNotFound].
func (t Table[T]) Get(tx *Tx, id string) (Object[T], error) {
	c := tx.cached(t.Kind)
	if o, ok := c.objects[id].(Object[T]); ok {
		return o, nil
	}
	if c.complete && c.objects[id] == nil && uuid.Validate(id) == nil {
		return Object[T]{}, NotFound(t.Kind, id)
	}
	o, err := load[T](tx, t.Kind, id)
	if err == nil {
		c.objects[id] = o
	}
	return o, err
}

// All returns every object, oldest first.
func (t Table[T]) All(tx *Tx) ([]Object[T], error) {
	c := tx.cached(t.Kind)
	if !c.complete {
		docs, err := tx.docs.list(t.Kind, "", store.Page{})
		if err != nil {
			return nil, err
		}
		for _, doc := range docs {
			o, err := DecodeKnown[T](&tx.decoder, doc)
			if err != nil {
				return nil, err
			}
			c.objects[o.ID] = o
		}
		c.complete = true
	}
	all := make([]Object[T], 0, len(c.objects))
	for _, id := range slices.Sorted(maps.Keys(c.objects)) {
		all = append(all, c.objects[id].(Object[T]))
	}
	return all, nil
}

// GetAll returns the objects with the IDs, which must exist, oldest first.
func (t Table[T]) GetAll(tx *Tx, ids []string) ([]Object[T], error) {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	err := tx.docs.prefetch(t.Kind, ids)
	all := make([]Object[T], len(ids))
	for i := 0; i < len(ids) && err == nil; i++ {
		all[i], err = t.Get(tx, ids[i])
	}
	if errors.Is(err, problem.ErrNotFound) {
		err = fmt.Errorf("the stored index is damaged: %s", err.Error()) // It is no answer about what the actor asked for.
	}
	if err != nil {
		return nil, err
	}
	return all, nil
}

// Put writes the object under a new version, and returns it. It keeps the stored
// one's [Unknown] content, or else refuses with a [problem.List].
func (t Table[T]) Put(tx *Tx, o Object[T]) (Object[T], error) {
	o.Version = tx.revision()
	o, data, err := t.encode(tx, o)
	if err != nil {
		return o, err
	}
	tx.cached(t.Kind).objects[o.ID] = o
	return o, tx.write(t.Kind.key(o.ID), data)
}

// Delete removes the object with the ID, if there is one.
func (t Table[T]) Delete(tx *Tx, id string) error {
	delete(tx.cached(t.Kind).objects, id)
	return tx.write(t.Kind.key(id), nil)
}

// Touch gives an object a new version, so that edits made from the old one are refused.
func (tx *Tx) Touch(kind Kind, id string) error {
	if tx.docs.wrote(kind.key(id)) {
		return nil
	}
	defer delete(tx.cache, kind)
	t := Table[json.RawMessage]{Kind: kind}
	o, err := t.Get(tx, id)
	if err == nil {
		_, err = t.Put(tx, o)
	}
	return err
}

// CheckVersion refuses a change made from any version but the current one. Zero passes.
func (o Object[T]) CheckVersion(kind Kind, from int64) error {
	if from != 0 && from != o.Version {
		return fmt.Errorf("%w: %s %q has changed since version %d; read it again", problem.ErrStale, kind, o.Name, from)
	}
	return nil
}

// NotFound returns the error for an object that is missing, or hidden from the actor.
func NotFound(kind Kind, name string) error {
	return fmt.Errorf("%s %.100q: %w", kind, name, problem.ErrNotFound)
}

func load[T any](tx *Tx, kind Kind, id string) (Object[T], error) {
	if uuid.Validate(id) != nil { // IDs come from requests too, and a store need not take any text as a key.
		return Object[T]{}, fmt.Errorf("%w (a UUID is expected)", NotFound(kind, id))
	}
	data, err := tx.docs.get(kind.key(id))
	if data == nil {
		return Object[T]{}, cmp.Or(err, NotFound(kind, id))
	}
	return DecodeKnown[T](&tx.decoder, store.Document{Key: kind.key(id), Data: data})
}

func (tx *Tx) put(key store.Key, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("encoding %s: %w", Kind(key.Kind), err)
	}
	return tx.write(key, data)
}

// Clone returns a deep copy of v, as the store would give it back.
func Clone[T any](v T) (T, error) {
	var copied T
	data, err := json.Marshal(v)
	if err == nil {
		err = json.Unmarshal(data, &copied)
	}
	return copied, err
}

// Same reports whether two values would be stored alike.
func Same[T any](a, b T) bool {
	x, errX := json.Marshal(a)
	y, errY := json.Marshal(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}

// Failed reports whether a lookup went wrong, as opposed to finding nothing.
func Failed(err error) bool { return err != nil && !errors.Is(err, problem.ErrNotFound) }
