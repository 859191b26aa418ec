package catalog

import (
	"sync"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/serve/metatool"
)

// Tokens returns what the tool adds to a list.
func (l Listing) Tokens(t discovery.Tokenizer) (int, error) {
	if l.Discovery == discovery.Search {
		return 0, nil
	}
	entry, err := l.Encode()
	return t.Count(entry), err
}

// MetaTokens returns what the meta-tools add to a list.
func MetaTokens(t discovery.Tokenizer, metas metatool.Set) (tokens int) {
	for _, meta := range metas.Definitions() {
		tokens += t.Count(meta.Entry)
	}
	return tokens
}

// A schemaCost is what an entry costs beyond its lazy form, in the modes that list
// schemas. That is nearly all of the counting, and it is the same whatever the
// tool's name and description, since no token spans the key "inputSchema".
type schemaCost struct{ full, structure int }

func countSchemas(t discovery.Tokenizer, l Listing) (schemaCost, error) {
	var tokens [3]int
	for i, mode := range []discovery.Mode{discovery.Lazy, discovery.Full, discovery.Structure} {
		var err error
		l.Discovery = mode
		if tokens[i], err = l.Tokens(t); err != nil {
			return schemaCost{}, err
		}
	}
	return schemaCost{full: tokens[1] - tokens[0], structure: tokens[2] - tokens[0]}, nil
}

// A variant is all that the schemas of an API's endpoint depend on.
type variant struct {
	endpoint       string
	mappingVersion int64
	supplied       string
	outputSchema   bool
}

// maxVariants bounds what is remembered of one API.
const maxVariants = 8192

// schemaCosts remembers the counts of one API, by a gateway's one tokenizer. The
// zero value is ready.
type schemaCosts struct {
	mu     sync.Mutex
	counts map[variant]schemaCost
}

func (c *schemaCosts) get(v variant, count func() (schemaCost, error)) (schemaCost, error) {
	// Counting under the lock makes the edits that arrive meanwhile share the work.
	c.mu.Lock()
	defer c.mu.Unlock()
	if cost, known := c.counts[v]; known {
		return cost, nil
	}
	cost, err := count()
	if err != nil {
		return cost, err
	}
	if c.counts == nil || len(c.counts) >= maxVariants {
		c.counts = map[variant]schemaCost{}
	}
	c.counts[v] = cost
	return cost, nil
}
