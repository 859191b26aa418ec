package discovery

import (
	"slices"
	"strings"
)

// How much a term counts that is not the query's own word.
const (
	verbWeight    = 0.9
	synonymWeight = 0.5
	fillerWeight  = 0.3
	pairWeight    = 0.5
	formWeight    = 0.8
	// actionWeight is the fixed rarity of the query's verb. Any telling word is worth more.
	actionWeight = 0.8
)

// actionWithin is among how many words of a clause, stop words aside, a query names its action. Further
// on, or after a word such as "the", one such as "request" or "log" is more likely a noun.
const actionWithin = 2

// A request is what a query asks for.
type request struct {
	concepts []concept
	effect   effect
}

// A concept is one thing that a query says, and the terms that can stand for it.
type concept struct {
	alternatives []weightedTerm
	// fixedRarity, if set, replaces rarity: it is a multiple of what a word in a tenth
	// of the tools is worth. That one API says "retrieve" and ten say "get" does
	// not make that one a better match.
	fixedRarity float64
	// topic is set for what the query is about, as opposed to its action and the forms of its words.
	topic bool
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

// A parser reads a query, word by word.
type parser struct {
	request
	query string
	// related returns the tools' terms that are built like a given one.
	related func(term string) []string

	// acted reports that the action has been read. Until then, ahead counts the clause's words that are none.
	acted bool
	ahead int
	// previous is the last word that was no stop word, and seen holds the stems of all of those.
	previous string
	seen     map[string]bool
}

// parse returns what a query asks for. A question asks for a read. Otherwise its first verb
// is taken for the action, and a personal sentence whose verb is unknown for a wish to change something.
func parse(query string, related func(string) []string) request {
	english, all := vocabulary(), words(query)
	p := parser{query: query, related: related, seen: map[string]bool{}}
	if isQuestion(query, all) {
		p.effect = reads
	}
	for clause := range strings.SplitSeq(query, ", ") {
		p.readClause(words(clause))
	}
	switch {
	case p.acted || p.effect == reads:
	case english.unwanted.MatchString(query):
		p.act(concept{}, english.actions["discard"])
	case slices.ContainsFunc(all, func(word string) bool { return english.personal[word] }):
		p.effect = writes
	}
	for _, v := range english.values {
		if v.pattern.MatchString(query) {
			p.concepts = append(p.concepts, concept{topic: true}.with(synonymWeight, terms(words(v.kinds))...))
		}
	}
	return p.request
}

func isQuestion(query string, words []string) bool {
	if len(words) == 0 {
		return false
	}
	polite := slices.ContainsFunc([]string{"can", "could", "would", "will", "please"}, func(word string) bool { return slices.Contains(words, word) })
	return vocabulary().asking[words[0]] || !polite && strings.HasSuffix(strings.TrimSpace(query), "?")
}

func (p *parser) readClause(written []string) {
	stems := make([]string, len(written))
	for i, word := range written {
		stems[i] = stem(word)
	}
	p.ahead = 0
	for i := 0; i < len(written); {
		if vocabulary().determiners[written[i]] && !slices.Contains(written[i:min(i+2, len(written))], "new") {
			p.ahead = actionWithin
		}
		i += p.read(written[i], stems[i:], i == 0)
	}
}

// read adds the concepts of a word, or of the phrase that it begins, and returns how many words that took.
func (p *parser) read(word string, stems []string, opensClause bool) int {
	english, term := vocabulary(), stems[0]
	stop := english.stop[word] || english.filler[word]
	synonyms, length := english.actions.lookup(stems)
	isAction := length > 0 && !p.acted && p.ahead < actionWithin && (opensClause || !english.asking[word])
	if !isAction {
		synonyms, length = english.synonyms.lookup(stems)
	}
	var own concept
	weight := synonymWeight
	switch {
	case length > 1: // The "get" of "get rid" says nothing by itself.
		own = own.with(1, strings.Join(stems[:length], ""))
	case !stop:
		own = p.forms(word, stems)
	case english.filler[word]:
		own = own.with(fillerWeight, term)
	default:
		weight = fillerWeight
	}
	if isAction {
		p.act(own, synonyms)
	} else if !p.seen[term] {
		p.addTopic(own.with(weight, synonyms...))
	}
	if !stop && length <= 1 {
		p.addExact(word, term)
	}
	return max(1, length)
}

// forms returns the concept of a word, given the stems from it on: as it is, as initials if it is in
// capitals ("PRs"), run together with a particle ("backed up"), and as the tools derive it.
func (p *parser) forms(word string, stems []string) concept {
	c := concept{}.with(1, stems[0])
	for _, letters := range []string{word, strings.TrimSuffix(word, "s")} {
		if strings.Contains(p.query, strings.ToUpper(letters)) {
			c = c.with(1, initials+letters, letters)
			break
		}
	}
	if len(stems) > 1 && slices.Contains([]string{"up", "out", "in", "on", "off", "down", "back"}, stems[1]) {
		c = c.with(formWeight, stems[0]+stems[1])
	}
	return c.with(formWeight, p.related(stems[0])...)
}

func (p *parser) act(own concept, verbs []string) {
	if len(own.alternatives) > 0 && effectOfVerb(own.alternatives[0].term) == anyEffect { // A verb such as "approve" is telling too.
		p.concepts = append(p.concepts, concept{}.with(fillerWeight, own.alternatives[0].term))
	}
	own.fixedRarity, p.acted = actionWeight, true
	p.concepts = append(p.concepts, own.with(verbWeight, verbs...))
	if p.effect == anyEffect {
		p.effect = effectAsked(verbs)
	}
}

func (p *parser) addTopic(c concept) {
	if c.topic = true; len(c.alternatives) > 0 {
		p.concepts = append(p.concepts, c)
	}
}

// addExact rewards a tool that has the word in the same plural, or next to the same word.
func (p *parser) addExact(word, term string) {
	if isPlural(word) {
		p.concepts = append(p.concepts, concept{fixedRarity: 1}.with(formWeight, plural+word))
	}
	if p.previous != "" {
		p.concepts = append(p.concepts, concept{}.with(pairWeight, stem(p.previous)+term, stem(p.previous+word)))
	}
	p.previous, p.seen[term] = word, true
	p.ahead++
}
