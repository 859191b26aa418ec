package discovery

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"
)

// A collection is the tools of one search, with what BM25 measures across them.
type collection struct {
	indexes    []*index
	meanLength [parts]float64
	// named counts the uses of each term in labels.
	named map[string]int
	// neighbourhoods numbers, for each tool, its group and the part of that with its first tag.
	neighbourhoods [][2]int
}

// newCollection indexes the tools that no search has yet. If ctx ends, it keeps what is done for the next.
func newCollection(ctx context.Context, tools []*Document) (*collection, error) {
	c := &collection{indexes: make([]*index, len(tools)), named: map[string]int{}, neighbourhoods: make([][2]int, len(tools))}
	type place struct {
		group, tag string
		whole      bool
	}
	numbers, indexer := map[place]int{}, newIndexer()
	for i, d := range tools {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		x := indexer.indexOf(d)
		c.indexes[i] = x
		for part, length := range x.length {
			c.meanLength[part] += length
		}
		for _, terms := range x.labels {
			for _, term := range terms {
				c.named[term]++
			}
		}
		for j, p := range [...]place{{group: d.Group, whole: true}, {group: d.Group, tag: cmp.Or(d.Tags...)}} {
			if numbers[p] == 0 {
				numbers[p] = len(numbers) + 1
			}
			c.neighbourhoods[i][j] = numbers[p] - 1
		}
	}
	for part, total := range c.meanLength {
		c.meanLength[part] = max(1, total/float64(max(1, len(tools))))
	}
	return c, nil
}

// related returns terms of labels that are built like the one given, as "approval"
// is like "approv" and "webhook" like "hook". That finds derivations which no stemmer lists.
func (c *collection) related(term string) (found []string) {
	const most = 8
	for other := range c.named {
		if other != term && builtAlike(term, other) {
			found = append(found, other)
		}
	}
	slices.SortFunc(found, func(a, b string) int { return cmp.Or(cmp.Compare(c.named[b], c.named[a]), cmp.Compare(a, b)) })
	return found[:min(most, len(found))]
}

func builtAlike(a, b string) bool {
	const leastWord, leastPrefix = 4, 6
	if len(a) > len(b) {
		a, b = b, a
	}
	return len(a) >= leastWord && (strings.HasPrefix(b, a[:min(len(a), leastPrefix)]) || len(b) > len(a)+1 && strings.HasSuffix(b, a))
}

// A posting is how often one tool has a term, weighed by part as in BM25F.
type posting struct {
	tool      int32
	frequency float32
}

// postings returns those of each term of the concepts, by its hash. It reads each index once.
func (c *collection) postings(concepts []concept) map[uint32][]posting {
	byHash := map[uint32][]posting{}
	for _, concept := range concepts {
		for _, s := range concept.alternatives {
			byHash[hashOf(s.term)] = nil
		}
	}
	hashes := slices.Sorted(maps.Keys(byHash))
	for tool, x := range c.indexes {
		rest := hashes
		for _, e := range x.entries {
			for len(rest) > 0 && rest[0] < e.hash {
				rest = rest[1:]
			}
			if len(rest) > 0 && rest[0] == e.hash {
				byHash[e.hash] = append(byHash[e.hash], posting{int32(tool), float32(c.frequency(x, e))})
			}
		}
	}
	return byHash
}

func (c *collection) frequency(x *index, e entry) (f float64) {
	weights := [parts]float64{inName: 3, inSummary: 2, inDescription: 0.3, inSchemas: 0.3}
	for part, count := range e.counts {
		f += weights[part] * float64(count) / (1 - lengthPenalty + lengthPenalty*x.length[part]/c.meanLength[part])
	}
	return f
}

// rarity is the inverse document frequency of a term that so many tools have.
func (c *collection) rarity(matching float64) float64 {
	n := float64(len(c.indexes))
	return math.Log((n + 1) / (min(max(1, matching), n) + 0.5))
}

// coverage returns the share of a label that was asked for, rare words counting more.
func (c *collection) coverage(name []string, asked map[string]float64) float64 {
	var covered, whole float64
	for i, term := range name {
		share := asked[term]
		if share == 0 && strings.ContainsAny(term, "0123456789") {
			continue // Nobody asks for a version or a hash.
		}
		if i > 0 && asked[name[i-1]+term] > 0 || i+1 < len(name) && asked[term+name[i+1]] > 0 {
			share = 1
		}
		weight := math.Sqrt(c.rarity(float64(c.named[term]) / 2)) // Most terms stand in a name and in its summary.
		covered, whole = covered+share*weight, whole+weight
	}
	if whole == 0 {
		return 0
	}
	return covered / whole
}
