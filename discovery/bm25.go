package discovery

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
)

// BM25 is the built-in [Ranker]. It is lexical, and needs no model. It matches the
// words of a query, their English stems and some everyday synonyms against each
// tool's name, description and fields, and leaves out the tools that match nothing.
//
// How rare a word is, it judges among the tools that it is given, so the result
// tells nothing of any other tool. Ties go by name. The zero value is ready.
type BM25 struct{}

const (
	// saturation is BM25's k1, and lengthPenalty its b.
	saturation    = 0.8
	lengthPenalty = 0.5
	// actionWeight favours the query's verb over a word that is as common.
	actionWeight = 1.2
	// coverageWeight rewards a name that says nothing beyond the query, which
	// puts deleteProject before deleteProjectStatus.
	coverageWeight = 1.15
)

// Rank implements [Ranker]. It fails only if ctx is done.
func (BM25) Rank(ctx context.Context, q Query) ([]string, error) {
	c := newCollection(q.Tools)
	scores, asked := make([]float64, len(q.Tools)), map[string]float64{}
	for _, concept := range parse(q.Text) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for i, score := range c.score(concept) {
			scores[i] += score
		}
		for _, s := range concept.alternatives {
			asked[s.term] = max(asked[s.term], s.weight)
		}
	}
	var order []int
	for i, x := range c.indexes {
		if scores[i] > 0 {
			scores[i] += coverageWeight * c.rarity(1) * c.coverage(x.name, asked)
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(q.Tools[a].Name, q.Tools[b].Name))
	})
	if q.Limit > 0 {
		order = order[:min(q.Limit, len(order))]
	}
	names := make([]string, len(order))
	for i := range names {
		names[i] = q.Tools[order[i]].Name
	}
	return names, nil
}

// A collection is the tools of one search, with what BM25 measures across them.
type collection struct {
	indexes    []*index
	meanLength [parts]float64
	// named counts the uses of each term in names.
	named map[string]int
}

func newCollection(tools []*Document) *collection {
	c := &collection{indexes: make([]*index, len(tools)), named: map[string]int{}}
	for i, d := range tools {
		x := d.indexed()
		c.indexes[i] = x
		for part, length := range x.length {
			c.meanLength[part] += length
		}
		for _, term := range x.name {
			c.named[term]++
		}
	}
	for part, total := range c.meanLength {
		c.meanLength[part] = max(1, total/float64(max(1, len(tools))))
	}
	return c
}

// rarity is the inverse document frequency of a term that so many tools have.
func (c *collection) rarity(matching int) float64 {
	n := len(c.indexes)
	return math.Log(float64(n+1) / (float64(min(matching, n)) + 0.5))
}

// score returns each tool's score for a concept: that of the alternative which suits it best.
func (c *collection) score(concept concept) []float64 {
	scores, frequencies := make([]float64, len(c.indexes)), make([]float64, len(c.indexes))
	ceiling := math.Inf(1)
	for _, s := range concept.alternatives {
		matching := 0
		for i, x := range c.indexes {
			if frequencies[i] = c.frequency(x, s.term); frequencies[i] > 0 {
				matching++
			}
		}
		// A synonym is worth no more than the word itself, however rare it is.
		rarity := min(c.rarity(matching), ceiling)
		if s.weight == 1 && matching > 0 {
			ceiling = rarity
		}
		if concept.fixedRarity > 0 {
			rarity = concept.fixedRarity * c.rarity(max(1, len(c.indexes)/10))
		}
		for i, f := range frequencies {
			scores[i] = max(scores[i], s.weight*rarity*f*(saturation+1)/(f+saturation))
		}
	}
	return scores
}

// frequency is how often a document has a term, weighed by part as in BM25F.
func (c *collection) frequency(x *index, term string) (f float64) {
	weights := [parts]float64{inName: 3, inSummary: 1, inDetail: 0.3, inFields: 0.4, inKeywords: 3}
	for part, count := range x.counts[term] {
		if count > 0 {
			f += weights[part] * float64(count) / (1 - lengthPenalty + lengthPenalty*x.length[part]/c.meanLength[part])
		}
	}
	return f
}

// coverage returns the share of a name that was asked for, rare words counting more.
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
		weight := math.Sqrt(c.rarity(c.named[term]))
		covered, whole = covered+share*weight, whole+weight
	}
	if whole == 0 {
		return 0
	}
	return covered / whole
}
