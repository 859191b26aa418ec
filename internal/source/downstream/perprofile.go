package downstream

import (
	"slices"
	"sync"
	"time"
)

// maxIdle is how long what was made from a profile's secrets outlasts its last
// call. Nothing tells a sender that a profile has been deleted.
const maxIdle = time.Hour

// A perProfile keeps one value for each auth profile in use, and replaces it when
// what it was made from changes, as when a secret is rotated.
type perProfile[T any] struct {
	// release, if set, is given each value that is no longer kept.
	release func(T)

	mu      sync.Mutex
	entries map[profileKey]*profileEntry[T]
	closed  bool
}

// A profileKey has a resource for what depends on a token, since one profile may serve several.
type profileKey struct{ tenant, name, resource string }

type profileEntry[T any] struct {
	value  T
	inputs []string
	used   time.Time
	expiry *time.Timer
}

// get returns the value for a profile, calling build if there is none
// made from these inputs.
func (p *perProfile[T]) get(key profileKey, inputs []string, build func() (T, error)) (T, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e := p.entries[key]; e != nil {
		if slices.Equal(e.inputs, inputs) {
			e.used = time.Now()
			return e.value, nil
		}
		p.drop(key)
	}
	value, err := build()
	if err != nil || p.closed {
		return value, err
	}
	if p.entries == nil {
		p.entries = map[profileKey]*profileEntry[T]{}
	}
	p.entries[key] = &profileEntry[T]{
		value: value, inputs: slices.Clone(inputs), used: time.Now(),
		expiry: time.AfterFunc(maxIdle, func() { p.expire(key) }),
	}
	return value, nil
}

// expire drops an entry that has been idle for too long, or looks again when it may be.
func (p *perProfile[T]) expire(key profileKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	e := p.entries[key]
	if e == nil {
		return
	}
	if left := maxIdle - time.Since(e.used); left > 0 {
		e.expiry.Reset(left)
	} else {
		p.drop(key)
	}
}

func (p *perProfile[T]) drop(key profileKey) {
	e := p.entries[key]
	delete(p.entries, key)
	e.expiry.Stop()
	if p.release != nil {
		p.release(e.value)
	}
}

// close drops every entry, and keeps none from now on.
func (p *perProfile[T]) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for key := range p.entries {
		p.drop(key)
	}
}
