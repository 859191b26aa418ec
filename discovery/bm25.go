package discovery

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
)

var P = map[string]float64{"act": .8, "syn": .6, "pair": .4, "k": 1.2, "w0": 3, "w1": 1, "w2": .3, "w3": .2, "b0": .5, "b1": .5, "b2": .75, "b3": .5, "cover": 4, "verb": 1, "cv": .5, "soft": 0, "hard": 1, "flat": .5}

// BM25 is the built-in [Ranker].
type BM25 struct{}

// The parts of a document, which are weighed apart.
const (
	inName = iota
	inSummary
	inDetail
	inFields
	parts
)

type index struct {
	counts map[string][parts]uint8
	length [parts]float64
	name   []string
}

func (d *Document) indexed() *index {
	d.once.Do(func() {
		x := &d.index
		x.counts = map[string][parts]uint8{}
		summary, detail := firstSentence(d.Description)
		x.name = terms(d.Name)
		x.add(inName, x.name)
		x.add(inSummary, terms(d.Title+" "+summary))
		x.add(inDetail, terms(detail))
		x.add(inFields, slices.Compact(slices.Sorted(slices.Values(terms(strings.Join(d.Fields, " "))))))
		for i := range x.name {
			if i > 0 {
				x.count(inName, x.name[i-1]+x.name[i])
			}
			initials := ""
			for _, term := range x.name[i:min(i+4, len(x.name))] {
				if initials += term[:1]; len(initials) >= 3 {
					x.count(inDetail, initials)
				}
			}
		}
	})
	return &d.index
}

func firstSentence(text string) (first, rest string) {
	line, _, _ := strings.Cut(text, "\n")
	first, _, _ = strings.Cut(line, ". ")
	return first, text[len(first):]
}

func (x *index) add(part int, terms []string) {
	x.length[part] = float64(len(terms))
	for _, term := range terms {
		x.count(part, term)
	}
}

func (x *index) count(part int, term string) {
	if counts := x.counts[term]; counts[part] < math.MaxUint8 {
		counts[part]++
		x.counts[term] = counts
	}
}

// Rank implements [Ranker].
func (BM25) Rank(_ context.Context, query string, tools []*Document, limit int) ([]string, error) {
	concepts := parse(query)
	n := float64(len(tools))
	idf := func(df int) float64 { return math.Log(1 + (n-float64(df)+.5)/(float64(df)+.5)) }
	var mean [parts]float64
	named := map[string]int{}
	for _, d := range tools {
		x := d.indexed()
		for p := range parts {
			mean[p] += x.length[p] / n
		}
		for _, t := range x.name {
			named[t]++
		}
	}
	w := [parts]float64{P["w0"], P["w1"], P["w2"], P["w3"]}
	b := [parts]float64{P["b0"], P["b1"], P["b2"], P["b3"]}
	k, verb, cover, cv := P["k"], P["verb"], P["cover"], P["cv"]
	scores := make([]float64, len(tools))
	asked := map[string]float64{}
	for _, c := range concepts {
		best := make([]float64, len(tools))
		for _, s := range c.terms {
			asked[s.term] = max(asked[s.term], s.weight)
			tf := make([]float64, len(tools))
			df := 0.
			for i, d := range tools {
				if counts, ok := d.index.counts[s.term]; ok {
					for p, count := range counts {
						if count > 0 {
							tf[i] += w[p] * float64(count) / (1 - b[p] + b[p]*d.index.length[p]/max(mean[p], 1))
						}
					}
					df += min(1, tf[i]*P["soft"]+P["hard"])
				}
			}
			r := idf(int(math.Ceil(df)))
			if c.action {
				r = verb * (P["flat"]*idf(len(tools)/10) + (1-P["flat"])*r)
			}
			for i := range tools {
				best[i] = max(best[i], s.weight*r*tf[i]*(k+1)/(tf[i]+k))
			}
		}
		for i := range scores {
			scores[i] += best[i]
		}
	}
	var order []int
	for i, d := range tools {
		if scores[i] == 0 {
			continue
		}
		var got, all float64
		for j, t := range d.index.name {
			r := math.Pow(idf(min(named[t], len(tools))), cv)
			a := asked[t]
			if j > 0 && asked[d.index.name[j-1]+t] > 0 || j+1 < len(d.index.name) && asked[t+d.index.name[j+1]] > 0 {
				a = 1
			}
			got, all = got+a*r, all+r
		}
		if all > 0 {
			scores[i] += cover * got / all * idf(1) / 7
		}
		order = append(order, i)
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(tools[a].Name, tools[b].Name))
	})
	var names []string
	for _, i := range order[:max(0, min(limit, len(order)))] {
		names = append(names, tools[i].Name)
	}
	return names, nil
}
