package catalog

import (
	"sync"

	"github.com/mcpgov/mcpgov/internal/shape"
)

// maxValidators bounds the cache. A compiled validator is several times the size
// of its schema, and most tools of a large catalog are seldom called.
const maxValidators = 4096

// validators caches the validators of the tools that were called lately. It has
// two generations: when the young one is full the old one is dropped, so what is
// in use survives with no bookkeeping on a hit.
type validators struct {
	mu         sync.RWMutex
	young, old map[*shape.Shape]*shape.Validator
}

func newValidators() *validators {
	return &validators{young: map[*shape.Shape]*shape.Validator{}}
}

func (c *validators) get(s *shape.Shape) (v *shape.Validator, err error) {
	c.mu.RLock()
	young, old := c.young[s], c.old[s]
	c.mu.RUnlock()
	if young != nil {
		return young, nil
	}
	if v = old; v == nil {
		if v, err = s.Validator(); err != nil {
			return nil, err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.young) >= maxValidators/2 {
		c.young, c.old = map[*shape.Shape]*shape.Validator{}, c.young
	}
	c.young[s] = v
	return v, nil
}
