package discovery

import "slices"

// A concept is one thing that a query says: the terms that can stand for it, each
// with how surely it does. A tool scores by the best of them.
type concept struct {
	terms  []sense
	action bool
}

type sense struct {
	term   string
	weight float64
}

func (c *concept) add(weight float64, terms ...string) {
	for _, term := range terms {
		if !slices.ContainsFunc(c.terms, func(s sense) bool { return s.term == term }) {
			c.terms = append(c.terms, sense{term, weight})
		}
	}
}

// parse returns the concepts of a query. Its first verb is taken for the action.
func parse(query string) (concepts []concept) {
	english := vocabulary()
	written := words(query)
	stems := make([]string, len(written))
	for i, word := range written {
		stems[i] = stem(word)
	}
	acted, previous, seen := false, "", map[string]bool{}
	for i := 0; i < len(stems); i++ {
		var c concept
		term, stop := stems[i], english.stop[written[i]]
		if !stop {
			c.add(1, term)
		}
		alike, length := english.actions.lookup(stems[i:])
		if c.action = !acted && length > 0; c.action {
			acted = true
			c.add(P["act"], alike...)
		} else {
			alike, length = english.synonyms.lookup(stems[i:])
			c.add(P["syn"], alike...)
		}
		i += max(length-1, 0)
		if len(c.terms) > 0 && !seen[term] {
			concepts = append(concepts, c)
		}
		if stop {
			continue
		}
		if previous != "" {
			concepts = append(concepts, concept{terms: []sense{{previous + term, P["pair"]}}})
		}
		previous, seen[term] = term, true
	}
	return concepts
}
