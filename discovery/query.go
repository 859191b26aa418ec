package discovery

import (
	"slices"
	"strings"
)

// How much a term counts that is not the query's own word.
const (
	verbWeight    = 0.9
	synonymWeight = 0.5
	pronounWeight = 0.3
	pairWeight    = 0.5
	pluralWeight  = 0.5
)

// actionWithin is among how many words, stop words aside, a query names its action.
// Further on, a word such as "request" or "log" is more likely a noun.
const actionWithin = 2

// A concept is one thing that a query says, and the terms that can stand for it.
type concept struct {
	alternatives []weightedTerm
	// fixedRarity, if set, replaces rarity: it is a multiple of what a word in a tenth
	// of the tools is worth. That one API says "retrieve" and ten say "get" does
	// not make that one a better match.
	fixedRarity float64
}

type weightedTerm struct {
	term   string
	weight float64
}

func (c concept) with(weight float64, terms ...string) concept {
	for _, term := range terms {
		if !slices.ContainsFunc(c.alternatives, func(s weightedTerm) bool { return s.term == term }) {
			c.alternatives = append(c.alternatives, weightedTerm{term, weight})
		}
	}
	return c
}

// parse returns the concepts of a query. Its first verb is taken for the action.
func parse(query string) (concepts []concept) {
	english, written := vocabulary(), words(query)
	stems := make([]string, len(written))
	for i, word := range written {
		stems[i] = stem(word)
	}
	acted, previous, seen := false, "", map[string]bool{}
	for i := 0; i < len(written); i++ {
		word, term := written[i], stems[i]
		c, stop, weight := concept{}, english.stop[word], pronounWeight
		if !stop {
			c, weight = c.with(1, term), synonymWeight
			if strings.Contains(query, strings.ToUpper(term)) {
				c = c.with(1, initials+term)
			}
		}
		synonyms, length := english.actions.lookup(stems[i:])
		if !acted && length > 0 && len(seen) < actionWithin {
			acted, weight, c.fixedRarity = true, verbWeight, actionWeight
		} else {
			synonyms, length = english.synonyms.lookup(stems[i:])
		}
		if length > 1 { // The "get" of "get rid" says nothing by itself.
			i, c.alternatives, stop = i+length-1, nil, true
		}
		if c = c.with(weight, synonyms...); len(c.alternatives) > 0 && !seen[term] {
			concepts = append(concepts, c)
		}
		if stop {
			continue
		}
		if isPlural(word) {
			concepts = append(concepts, concept{fixedRarity: 1}.with(pluralWeight, plural+word))
		}
		if previous != "" {
			concepts = append(concepts, concept{}.with(pairWeight, stem(previous)+term, stem(previous+word)))
		}
		previous, seen[term] = word, true
	}
	return concepts
}
