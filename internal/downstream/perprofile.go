package downstream

import (
	"crypto/sha256"
	"fmt"
	"sync"
)

// A perProfile keeps one value for each auth profile, and replaces it when what
// it was made from changes, as when a secret is rotated.
type perProfile[T any] struct {
	mu      sync.Mutex
	entries map[profileKey]madeFrom[T]
}

type profileKey struct{ tenant, name string }

type madeFrom[T any] struct {
	inputs [sha256.Size]byte
	value  T
}

// get returns the value for the route's profile, calling build if there is none
// made from these inputs. Build is given the value that it replaces, or zero.
func (p *perProfile[T]) get(r *Route, inputs []string, build func(old T) (T, error)) (T, error) {
	key, sum := profileKey{r.Tenant, r.Auth.Name}, sha256.Sum256(fmt.Appendf(nil, "%q", inputs))
	p.mu.Lock()
	defer p.mu.Unlock()
	if e := p.entries[key]; e.inputs == sum {
		return e.value, nil
	}
	value, err := build(p.entries[key].value)
	if err != nil {
		return value, err
	}
	if p.entries == nil {
		p.entries = map[profileKey]madeFrom[T]{}
	}
	p.entries[key] = madeFrom[T]{sum, value}
	return value, nil
}

func (p *perProfile[T]) all() (values []T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range p.entries {
		values = append(values, e.value)
	}
	return values
}
