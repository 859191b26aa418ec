package discovery

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// BM25 is the built-in [Ranker]. It is lexical, and needs no model. It matches the words
// of a query, their English stems and some everyday synonyms against all that a [Document]
// holds, and leaves out the tools that match nothing. It favours a tool that does what is
// asked, as a read does for a question, and one whose group has the query's other words.
//
// How rare a word is, it judges among the tools that it is given, so the result
// tells nothing of any other tool. Ties go by name. The zero value is ready.
type BM25 struct{}

const (
	// saturation is BM25's k1, and lengthPenalty its b.
	saturation    = 0.7
	lengthPenalty = 0.5
	// neighbourWeight is a tool's share of the best score for a word in each of its neighbourhoods.
	neighbourWeight = 0.3
	// coverageWeight rewards a label that says nothing beyond the query, which puts
	// deleteProject before deleteProjectStatus. It is worked out for a shortlist of the best tools.
	coverageWeight = 0.8
	shortlist      = 200
	// weakBelow is the strength under which a search is reported as weak. Of the requests that
	// the ranker was tuned on, that is so for half of the misses, and one hit in six.
	weakBelow = 1
)

// Rank implements [Ranker]. It fails only if ctx is done.
func (BM25) Rank(ctx context.Context, q Query) ([]string, error) {
	c, err := newCollection(ctx, q.Tools)
	if err != nil {
		return nil, err
	}
	r := newRanking(c, parse(q.Text, c.related))
	for _, concept := range r.concepts {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		r.add(concept)
	}
	order := r.order(func(a, b int) int { return cmp.Compare(q.Tools[a].Name, q.Tools[b].Name) })
	if q.ReportWeak != nil && (len(order) == 0 || r.strength(order[0]) < weakBelow) {
		q.ReportWeak()
	}
	if q.Limit > 0 {
		order = order[:min(q.Limit, len(order))]
	}
	names := make([]string, len(order))
	for i := range names {
		names[i] = q.Tools[order[i]].Name
	}
	return names, nil
}

// A ranking is the scores of a collection's tools for one request.
type ranking struct {
	*collection
	request
	byHash map[uint32][]posting
	// asked holds the weight of each term of the concepts that have been added, and topics counts theirs.
	asked  map[string]float64
	topics int
	// By tool, own is what it has earned, onTopics the part of that for topics, and scores
	// what it has earned and its share of its neighbours'.
	own, onTopics, scores []float64
	// These are for the concept that is being added: by tool, and the best by neighbourhood.
	current, best []float64
}

func newRanking(c *collection, r request) *ranking {
	n := len(c.indexes)
	return &ranking{
		collection: c, request: r, byHash: c.postings(r.concepts), asked: map[string]float64{},
		own: make([]float64, n), onTopics: make([]float64, n), scores: make([]float64, n),
		current: make([]float64, n), best: make([]float64, 2*n),
	}
}

// add gives each tool its score for a concept, and a share of its neighbours' for a topic. That
// way "parcel" leads to the tools for shipments, if one of those has the word.
func (r *ranking) add(concept concept) {
	r.score(concept)
	clear(r.best)
	if concept.topic {
		r.topics++
		for tool, score := range r.current {
			r.onTopics[tool] += score
			for _, n := range r.neighbourhoods[tool] {
				r.best[n] = max(r.best[n], score)
			}
		}
	}
	for tool, score := range r.current {
		n := r.neighbourhoods[tool]
		r.own[tool] += score
		r.scores[tool] += score + neighbourWeight*(r.best[n[0]]+r.best[n[1]])
	}
}

// score sets each tool's current score to that of the alternative which suits it best.
func (r *ranking) score(concept concept) {
	clear(r.current)
	ceiling := math.Inf(1)
	for _, s := range concept.alternatives {
		r.asked[s.term] = max(r.asked[s.term], s.weight)
		postings, matching := r.byHash[hashOf(s.term)], 0.0
		for _, p := range postings {
			matching += min(1, float64(p.frequency)) // A word is still telling if other tools only mention it.
		}
		// A synonym is worth no more than the word itself, however rare it is.
		rarity := min(r.rarity(matching), ceiling)
		if s.weight == 1 && matching > 0 {
			ceiling = rarity
		}
		if concept.fixedRarity > 0 {
			rarity = concept.fixedRarity * r.rarity(float64(len(r.indexes))/10)
		}
		for _, p := range postings {
			f := float64(p.frequency)
			r.current[p.tool] = max(r.current[p.tool], s.weight*rarity*f*(saturation+1)/(f+saturation))
		}
	}
}

// order completes the scores, and returns the tools that match, the best first.
func (r *ranking) order(tie func(a, b int) int) (tools []int) {
	for tool, x := range r.indexes {
		if r.own[tool] > 0 {
			r.scores[tool] *= r.effect.fit(x.effect)
			tools = append(tools, tool)
		}
	}
	byScore := func(a, b int) int {
		if r.scores[a] == r.scores[b] {
			return tie(a, b)
		}
		return cmp.Compare(r.scores[b], r.scores[a])
	}
	slices.SortFunc(tools, byScore)
	first := tools[:min(shortlist, len(tools))]
	for _, tool := range first {
		r.scores[tool] += coverageWeight * r.rarity(1) * r.covered(tool) * r.effect.fit(r.indexes[tool].effect)
	}
	slices.SortFunc(first, byScore)
	return tools
}

// covered goes by the label that fits best, which is the summary where the name says as little as put_things_id.
func (r *ranking) covered(tool int) (share float64) {
	for _, label := range r.indexes[tool].labels {
		share = max(share, r.coverage(label, r.asked))
	}
	return share
}

// strength says how well a tool answers the query, on a scale that does not depend on the
// number of tools: its score for topics in rare words, less so for a long query, plus its coverage.
func (r *ranking) strength(tool int) float64 {
	return r.onTopics[tool]/r.rarity(1)/math.Sqrt(float64(max(1, r.topics))) + r.covered(tool)
}
