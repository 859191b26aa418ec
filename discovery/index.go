package discovery

import (
	"math"
	"slices"
	"strings"
)

// The parts of a document, which are weighed apart.
const (
	inName = iota
	// inSummary is the title and the first sentence of the description.
	inSummary
	inDetail
	inFields
	inKeywords
	parts
)

// Besides stems, an index holds two kinds of term under a prefix that no word has.
const (
	// plural marks a plural as it is written, which tells listPets from getPet.
	plural = "="
	// initials marks the first letters of three or four words in a row.
	initials = "^"
)

// An index holds the terms of one document. Nothing in it depends on another
// document, so one index serves every caller, whatever else each may see.
type index struct {
	counts map[string][parts]uint8
	length [parts]float64
	name   []string
}

func (d *Document) indexed() *index {
	d.once.Do(func() {
		line, _, _ := strings.Cut(strings.TrimSpace(d.Description), "\n")
		sentence, _, _ := strings.Cut(line, ". ")
		summary := words(d.Title + " " + sentence)
		name := separate(words(d.Name), summary)

		x := index{counts: map[string][parts]uint8{}, name: terms(name)}
		x.add(inName, x.name)
		x.add(inKeywords, distinct(terms(words(string(d.Keywords)))))
		x.add(inSummary, distinct(terms(summary)))
		x.add(inDetail, terms(words(strings.TrimSpace(d.Description)[len(sentence):])))
		x.add(inFields, distinct(terms(words(strings.Join(d.Fields, " ")))))
		x.addForms(inName, name)
		x.addForms(inSummary, summary)
		d.index = x
	})
	return &d.index
}

func distinct(terms []string) []string { return slices.Compact(slices.Sorted(slices.Values(terms))) }

// separate splits each word of a name that is wholly made of known ones, as
// "getuserlimit" is if the description says "Get a user's limit".
func separate(name, known []string) (separated []string) {
	for _, word := range name {
		var pieces []string
		rest := word
		for rest != "" {
			longest := ""
			for _, k := range known {
				if len(k) > max(len(longest), 2) && strings.HasPrefix(rest, k) {
					longest = k
				}
			}
			if longest == "" {
				pieces = []string{word}
				break
			}
			pieces, rest = append(pieces, longest), rest[len(longest):]
		}
		separated = append(separated, pieces...)
	}
	return separated
}

func (x *index) add(part int, terms []string) {
	x.length[part] = float64(len(terms))
	for _, term := range terms {
		if counts := x.counts[term]; counts[part] < math.MaxUint8 {
			counts[part]++
			x.counts[term] = counts
		}
	}
}

// addForms adds the other ways in which a query may write the words of a part: in
// the plural, with neighbours run together, and by their initials.
func (x *index) addForms(part int, words []string) {
	note := func(part int, term string) {
		counts := x.counts[term]
		counts[part] = max(counts[part], 1)
		x.counts[term] = counts
	}
	for i, word := range words {
		if isPlural(word) {
			note(part, plural+word)
		}
		if i > 0 && part == inName {
			note(part, stem(words[i-1]+word))
		}
	}
	stems := terms(words)
	for i, term := range stems {
		if i > 0 {
			note(part, stems[i-1]+term)
		}
		if i > 1 {
			three := stems[i-2][:1] + stems[i-1][:1] + term[:1]
			note(inSummary, initials+three)
			if i > 2 {
				note(inSummary, initials+stems[i-3][:1]+three)
			}
		}
	}
}
